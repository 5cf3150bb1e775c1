/* ---- Poses: a walk along the backbone, an element at a time ----
 *
 * An element's rows are NODES + 1 groups. The first holds the turn of a joint at its start. The others hold
 * the curvature and the tangent at its Gauss points, between which both are polynomials. */

enum { GROUP = SPINS + SLIDES, MOMENTS = TURNS / SPINS };

/* It ends at the fraction `end` of the rod, and has a `length` in m. */
typedef struct { Span span; double end, length, offsets[(NODES + 1) * GROUP]; } Element;
/* `scale` makes the product of the distances from all other points 1 at this one. */
typedef struct { double place, weight, scale; } Node;

static const Element curve[ELEMENTS];
static const Node nodes[NODES];
/* Weights on the points' curvatures for their integral and first moment over each step, from the start
 * through the points to the end. */
static const double step_moments[NODES + 1][MOMENTS][NODES];

/* An angular velocity, and the velocity of the point that moves with it at the base. */
typedef struct { Spin spin; Vector velocity; } Twist;

/* The section reached, after `elements` whole ones. If wanted, its twist for a unit rate of each q. */
typedef struct {
    int elements, has_twists;
    Slice slice;
    Vector position;
    Twist twists[DOFS];
} Walk;

static inline void add_twist(Twist *sum, double factor, Twist term)
{
    sum->spin = spin_plus(sum->spin, spin_times(factor, term.spin));
    sum->velocity = plus(sum->velocity, times(factor, term.velocity));
}

static inline Twist about(Spin pivot, Vector point)
{
    const Twist twist = {pivot, times(-1, swept(pivot, point))};
    return twist;
}

static void start_walk(Walk *walk, int has_twists)
{
    walk->elements = 0;
    walk->has_twists = has_twists;
    walk->slice = base;
    walk->position = no_vector;
    for (int i = 0; i < DOFS; i++)
        walk->twists[i] = about(no_spin, no_vector);
}

/* Lagrange's weights on an element's groups, for the groups of its first `share`. */
static void resampling(double share, double weights[NODES + 1][NODES + 1])
{
    for (int k = 0; k <= NODES; k++) {
        fill(weights[k], NODES + 1, 0);
        weights[k][k] = 1;
    }
    if (share == 1)
        return;
    for (int k = 0; k < NODES; k++) {
        const double x = share * nodes[k].place;
        double before = 1, after = 1;
        for (int m = 0; m < NODES; m++) {
            weights[k + 1][m + 1] = nodes[m].scale * before;
            before *= x - nodes[m].place;
        }
        for (int m = NODES - 1; m >= 0; m--) {
            weights[k + 1][m + 1] *= after;
            after *= x - nodes[m].place;
        }
    }
}

/* Step through `groups` over a `length`, and add to `effects` the twist for a unit rate of each row. */
static void take_steps(Walk *walk, double length, double groups[][GROUP], Twist effects[][GROUP])
{
    double z[WIDTH] = {0};
    Slice slice;
    copy(z, groups[0], SPINS);
    turn(&walk->slice, z, &slice);
    for (int r = 0; r < SPINS; r++)
        effects[0][r] = about(slice.pivots[r], walk->position);
    for (int j = 0; j <= NODES; j++) {
        fill(z, WIDTH, 0);
        for (int r = 0; r < TURNS; r++)
            for (int k = 0; k < NODES; k++)
                z[r] += length * step_moments[j][r / SPINS][k] * groups[k + 1][r % SPINS];
        for (int r = 0; r < SLIDES && j < NODES; r++)
            z[TURNS + r] = groups[j + 1][SPINS + r];
        walk->slice = slice;
        advance(&walk->slice, z, &slice);
        for (int r = 0; r < TURNS && walk->has_twists; r++) {
            const Twist twist = about(slice.pivots[r], walk->position);
            for (int k = 0; k < NODES; k++)
                add_twist(&effects[k + 1][r % SPINS], length * step_moments[j][r / SPINS][k], twist);
        }
        if (j < NODES) {
            const double piece = length * nodes[j].weight;
            walk->position = plus(walk->position, times(piece, slice.tangent));
            for (int r = 0; r < SLIDES; r++)
                effects[j + 1][SPINS + r].velocity = times(piece, slice.axes[r]);
        }
    }
    walk->slice = slice;
}

/* Go through the first `share` of the next element. */
static void traverse(Walk *walk, const double *q, double share)
{
    const Element *element = &curve[walk->elements++];
    double rows[(NODES + 1) * GROUP], groups[NODES + 1][GROUP], weights[NODES + 1][NODES + 1];
    Twist effects[NODES + 1][GROUP], by_row[(NODES + 1) * GROUP];
    copy(rows, element->offsets, (NODES + 1) * GROUP);
    spread(element->span, q, rows);
    resampling(share, weights);
    for (int k = 0; k <= NODES; k++)
        for (int r = 0; r < GROUP; r++) {
            groups[k][r] = 0;
            for (int m = 0; m <= NODES; m++)
                groups[k][r] += weights[k][m] * rows[m * GROUP + r];
            effects[k][r] = by_row[k * GROUP + r] = about(no_spin, no_vector);
        }
    take_steps(walk, share * element->length, groups, effects);
    if (!walk->has_twists)
        return;
    for (int k = 0; k <= NODES; k++)
        for (int m = 0; m <= NODES; m++)
            for (int r = 0; r < GROUP && weights[k][m] != 0; r++)
                add_twist(&by_row[m * GROUP + r], weights[k][m], effects[k][r]);
    for (int i = element->span.first; i < element->span.last; i++)
        add_twist(&walk->twists[entries[i].column], entries[i].weight, by_row[entries[i].row]);
}

/* The section at the fraction s, or NaN off the rod. `whole` stays at its element's start, for the next s. */
static void reach(Walk *whole, const double *q, double s, Walk *found)
{
    int e = 0;
    while (e < ELEMENTS - 1 && s - 1e-14 > curve[e].end) /* A joint belongs to the element after it. */
        e++;
    if (whole->elements > e)
        start_walk(whole, whole->has_twists);
    while (whole->elements < e)
        traverse(whole, q, 1);
    *found = *whole;
    const double start = e ? curve[e - 1].end : 0;
    if (s < 0 || s > 1 || isnan(s)) {
        found->position = times(NAN, no_vector);
        for (int k = 0; k < AXES; k++)
            found->slice.axes[k] = found->position;
        for (int i = 0; i < DOFS; i++)
            found->twists[i] = about(spin_times(NAN, no_spin), no_vector);
    } else if (s > start) {
        traverse(found, q, (s - start) / (curve[e].end - start));
    }
}

static void walk_to(const double *q, double s, int has_twists, Walk *found)
{
    Walk whole;
    start_walk(&whole, has_twists);
    reach(&whole, q, s, found);
}

/* One column of the Jacobian: the section's linear velocity, then its angular one. */
static inline void velocities(const Walk *walk, int i, double *six)
{
    const Twist twist = walk->twists[i];
    unpack(plus(twist.velocity, swept(twist.spin, walk->position)), six);
    spin_unpack(twist.spin, six + 3);
}
