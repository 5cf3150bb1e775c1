/* ---- From measured points to q ----
 *
 * Levenberg and Marquardt's method minimizes |misses|^2 + pull * |L'(q - start)|^2, where L L' is the
 * stiffness at rest. The pull settles what the points leave open, and fades to nothing. Rotations solve
 * each step, since normal equations would round a small pull away. */

static const double stiffness_factor[TRIANGLE];

/* Only the points up to the fraction `reach` count. */
typedef struct { const double *points, *s, *start; int count; double reach; } Markers;

/* The equations R step = right, where `factor` holds R' as a triangle. */
typedef struct { double factor[TRIANGLE], right[DOFS]; } Equations;

/* Rotate one more equation, row . step = right, into them. */
static void absorb(Equations *equations, double *row, double right)
{
    for (int j = 0; j < DOFS; j++) {
        if (row[j] == 0)
            continue;
        const double diagonal = equations->factor[row_start(j) + j];
        const double size = sqrt(diagonal * diagonal + row[j] * row[j]);
        const double c = diagonal / size, s = row[j] / size;
        for (int i = j; i < DOFS; i++) {
            double *own = &equations->factor[row_start(i) + j];
            const double old = *own;
            *own = c * old + s * row[i];
            row[i] = c * row[i] - s * old;
        }
        const double old = equations->right[j];
        equations->right[j] = c * old + s * right;
        right = c * right - s * old;
    }
}

/* What is minimized, at q. With `equations`, also fill in those of a step with this `damping`. */
static double misfit(Markers markers, const double *q, double pull, double damping, Equations *equations)
{
    double strain[DOFS] = {0};
    for (int i = 0; i < DOFS; i++)
        for (int j = 0; j <= i; j++)
            strain[j] += stiffness_factor[row_start(i) + j] * (q[i] - markers.start[i]);
    double total = pull * inner(strain, strain, DOFS);
    if (equations) {
        const double root = sqrt(pull + damping);
        for (int i = 0; i < TRIANGLE; i++)
            equations->factor[i] = root * stiffness_factor[i];
        for (int i = 0; i < DOFS; i++)
            equations->right[i] = -pull / root * strain[i];
    }
    Walk whole, found;
    start_walk(&whole, equations != 0);
    for (int k = 0; k < markers.count; k++) {
        double position[3], rows[3][DOFS];
        if (markers.s[k] > markers.reach)
            continue;
        reach(&whole, q, markers.s[k], &found);
        unpack(found.position, position);
        for (int i = 0; i < DOFS; i++) {
            double six[6];
            velocities(&found, i, six);
            for (int axis = 0; axis < 3; axis++)
                rows[axis][i] = six[axis];
        }
        for (int axis = 0; axis < 3; axis++) {
            const double miss = markers.points[3 * k + axis] - position[axis];
            total += miss * miss;
            if (equations)
                absorb(equations, rows[axis], miss);
        }
    }
    return total;
}

/* Take one damped step from q, in place. Returns the gain that it promises on the misfit `before` it. */
static double take_step(Markers markers, double pull, double damping, double *q, double *before)
{
    Equations equations;
    *before = misfit(markers, q, pull, damping, &equations);
    const double promised = inner(equations.right, equations.right, DOFS);
    for (int i = DOFS - 1; i >= 0; i--) {
        const double *row = equations.factor + row_start(i);
        const double step = equations.right[i] / row[i];
        for (int k = 0; k < i; k++)
            equations.right[k] -= row[k] * step;
        q[i] += step;
    }
    return promised;
}

/* Improve q until a step would gain less than the share `enough`. Returns 0 if it got so near a minimum
 * that a step would hardly move the points. */
static int descend(Markers markers, double pull, double enough, double *damping, double *q)
{
    const double blur = 2e-15 * LENGTH * sqrt(markers.count); /* what rounding leaves of the misses, in m */
    int status = 1;
    for (int iteration = 0; iteration < 200; iteration++) {
        double trial[DOFS], before, between;
        *damping = fmax(*damping, 1e-18 * COMPLIANCE);
        copy(trial, q, DOFS);
        const double promised = take_step(markers, pull, *damping, trial, &before);
        const double noise = blur * (blur + 2 * sqrt(before));
        if (!isfinite(before))
            return 1;
        double gained = before - misfit(markers, trial, pull, 0, 0);
        /* Where the points hardly tell shapes apart, the minimum lies in a curved valley. A long step
         * leaves it, and shorter ones lead back. */
        for (int tries = 0; tries < 2 && gained < 0.75 * promised - noise; tries++) {
            take_step(markers, pull, 100 * *damping, trial, &between);
            gained = before - misfit(markers, trial, pull, 0, 0);
        }
        if (gained >= -noise)
            copy(q, trial, DOFS);
        if (promised <= enough * before + blur * blur)
            return 0;
        status = promised > 1e-10 * before + 1e-16 * LENGTH * LENGTH;
        if (!(gained >= 0.25 * promised - noise))
            *damping = 4 * (*damping + pull);
        else if (gained >= 0.75 * promised + noise)
            *damping /= 10;
    }
    return status;
}

int NAME_locate(const double *points, const double *s, int count, const double *guess, double *q)
{
    double start[DOFS], farthest = 0;
    double damping = guess ? 1e-6 * COMPLIANCE : 0;
    Markers markers = {points, s, start, count, 0};
    copy(start, guess ? guess : NAME_equilibrium, DOFS);
    copy(q, start, DOFS);
    if (count < 1)
        return 1;
    for (int k = 0; k < count; k++)
        farthest = fmax(farthest, s[k]);
    if (!guess) {
        /* The points join from the base on. All at once, they would lead a curled rod to a false minimum. */
        double pull = 0;
        for (int quarters = 1; quarters <= 4; quarters++) {
            markers.reach = farthest * quarters / 4;
            pull = 1e-3 * COMPLIANCE * markers.reach * markers.reach * markers.reach;
            descend(markers, pull, 1e-3, &damping, q);
        }
        for (int stage = 0; stage < 3; stage++) {
            pull /= 1000;
            descend(markers, pull, 1e-6, &damping, q);
        }
    }
    markers.reach = farthest;
    return descend(markers, 0, 1e-24, &damping, q);
}
