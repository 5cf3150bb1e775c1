/* ---- Inertia and weight: one pass from base to tip for the motion, and one back for the forces ---- */

static inline Spin turning(const Slice *slice, const double *rows)
{
    Spin spin = spin_times(rows[0], slice->pivots[0]);
    for (int r = 1; r < TURNS; r++)
        spin = spin_plus(spin, spin_times(rows[r], slice->pivots[r]));
    return spin;
}

static inline Vector sliding(const Slice *slice, const double *rows)
{
    Vector sum = no_vector;
    for (int r = 0; r < SLIDES; r++)
        sum = plus(sum, times(rows[TURNS + r], slice->axes[r]));
    return sum;
}

/* The section that the rows `z` give, after the one `before`. */
static inline void advance(const Slice *before, const double *z, Slice *slice)
{
    turn(before, z, slice);
    slice->tangent = SLIDES > 0 ? sliding(slice, z) : slice->axes[AXES - 1];
}

/* Every station's section at q. */
static void place(const double *q, Slice *slices)
{
    for (int j = 0; j < STATIONS; j++) {
        double z[WIDTH];
        copy(z, stations[j].offsets, WIDTH);
        spread(stations[j].span, q, z);
        advance(j ? &slices[j - 1] : &base, z, &slices[j]);
    }
}

/* The mass matrix of the tangents: the forces on them, from their accelerations. */
static void carry(const Vector *motions, Vector *pulls)
{
    Vector starts[ELEMENTS];
    Vector start = no_vector;
    for (int e = 0; e < ELEMENTS; e++) {
        starts[e] = start;
        for (int j = elements[e]; j < elements[e + 1]; j++)
            start = plus(start, times(stations[j].length, motions[j]));
    }
    Vector beyond = times(TIP_MASS, start);
    for (int e = ELEMENTS - 1; e >= 0; e--) {
        const int first = elements[e], last = elements[e + 1];
        Vector own = no_vector;
        for (int j = first; j < last; j++) {
            const Station *station = &stations[j];
            Vector pull = plus(times(station->moment, starts[e]), times(station->length, beyond));
            for (int k = first; k < last; k++)
                pull = plus(pull, times(couplings[j][k - first], motions[k]));
            pulls[j] = pull;
            own = plus(own, plus(times(station->mass, starts[e]), times(station->moment, motions[j])));
        }
        beyond = plus(beyond, own);
    }
}

/* forces = M a + C v + weight * g */
static void newton_euler(const Slice *slices, const double *v, const double *a, double weight, double *forces)
{
    Vector motions[STATIONS], pulls[STATIONS];
    Spin torques[STATIONS];
    Spin spin = no_spin, spin_rate = no_spin;
    for (int j = 0; j < STATIONS; j++) {
        const Slice *slice = &slices[j];
        const Station *station = &stations[j];
        double rates[WIDTH] = {0}, changes[WIDTH] = {0};
        spread(station->span, v, rates);
        spread(station->span, a, changes);
        spin_rate = spin_plus(spin_rate, turning(slice, changes));
        spin_rate = spin_plus(spin_rate, drift(j ? slice - 1 : &base, slice, spin, rates));
        spin = spin_plus(spin, turning(slice, rates));
        const Vector doubled = plus(swept(spin, slice->tangent), times(2, sliding(slice, rates)));
        motions[j] = plus(plus(swept(spin_rate, slice->tangent), swept(spin, doubled)), sliding(slice, changes));
        torques[j] = spin_plus(momentum(slice, station->inertia, spin_rate),
                               gyroscopic(slice, station->inertia, spin));
    }
    carry(motions, pulls);
    fill(forces, DOFS, 0);
    Spin moment = no_spin;
    for (int j = STATIONS - 1; j >= 0; j--) {
        const Slice *slice = &slices[j];
        const Vector pull = plus(pulls[j], times(-weight, stations[j].load));
        double efforts[WIDTH];
        moment = spin_plus(moment, spin_plus(torques[j], leverage(slice->tangent, pull)));
        for (int r = 0; r < TURNS; r++)
            efforts[r] = spin_dot(slice->pivots[r], moment);
        for (int r = 0; r < SLIDES; r++)
            efforts[TURNS + r] = dot(slice->axes[r], pull);
        gather(stations[j].span, efforts, forces);
    }
}

/* ---- The mass matrix: the same passes, for unit accelerations of BLOCK coordinates at a time ---- */

/* A symmetric matrix keeps its lower triangle, row by row. */
enum { TRIANGLE = DOFS * (DOFS + 1) / 2 };
static inline int row_start(int i) { return i * (i + 1) / 2; }

static inline void add_scaled(Vectors *restrict sum, double factor, const Vectors *restrict term)
{
    for (int i = 0; i < BLOCK; i++)
        put(sum, i, plus(get(sum, i), times(factor, get(term, i))));
}

/* As `carry`. */
static void carry_block(const Vectors *restrict motions, Vectors *restrict pulls)
{
    Vectors start = {.x = {0}}, beyond = {.x = {0}};
    for (int e = 0; e < ELEMENTS; e++) {
        pulls[elements[e]] = start; /* It waits there for the way back. */
        for (int j = elements[e]; j < elements[e + 1]; j++)
            add_scaled(&start, stations[j].length, &motions[j]);
    }
    add_scaled(&beyond, TIP_MASS, &start);
    for (int e = ELEMENTS - 1; e >= 0; e--) {
        const int first = elements[e], last = elements[e + 1];
        const Vectors outer = beyond;
        start = pulls[first];
        for (int j = first; j < last; j++) {
            const Station *station = &stations[j];
            Vectors pull;
            for (int i = 0; i < BLOCK; i++)
                put(&pull, i, plus(times(station->moment, get(&start, i)), times(station->length, get(&outer, i))));
            for (int k = first; k < last; k++)
                add_scaled(&pull, couplings[j][k - first], &motions[k]);
            pulls[j] = pull;
            add_scaled(&beyond, station->mass, &start);
            add_scaled(&beyond, station->moment, &motions[j]);
        }
    }
}

/* The columns of M from `first` on, in the rows from `first` on. */
static void inertia_columns(const Slice *restrict slices, int first, double (*restrict columns)[BLOCK])
{
    const Tile *own = tiles[first / BLOCK];
    Vectors motions[STATIONS], pulls[STATIONS];
    Spins torques[STATIONS];
    Spins spins = {.y = {0}}, moments = {.y = {0}};
    for (int j = 0; j < STATIONS; j++) {
        const Slice *slice = &slices[j];
        for (int k = own[j].turns.first; k < own[j].turns.last; k++) {
            const Spin pivot = slice->pivots[strips[k].row];
            for (int i = 0; i < BLOCK; i++)
                spin_put(&spins, i, spin_plus(spin_get(&spins, i), spin_times(strips[k].weights[i], pivot)));
        }
        for (int i = 0; i < BLOCK; i++) {
            put(&motions[j], i, swept(spin_get(&spins, i), slice->tangent));
            spin_put(&torques[j], i, momentum(slice, stations[j].inertia, spin_get(&spins, i)));
        }
        for (int k = own[j].slides.first; SLIDES > 0 && k < own[j].slides.last; k++) {
            const Vector axis = slice->axes[strips[k].row];
            for (int i = 0; i < BLOCK; i++)
                put(&motions[j], i, plus(get(&motions[j], i), times(strips[k].weights[i], axis)));
        }
    }
    carry_block(motions, pulls);
    for (int row = first; row < DOFS; row++)
        fill(columns[row], BLOCK, 0);
    for (int j = STATIONS - 1; j >= 0; j--) {
        const Slice *slice = &slices[j];
        double efforts[WIDTH][BLOCK];
        for (int i = 0; i < BLOCK; i++) {
            const Spin added = spin_plus(spin_get(&torques[j], i), leverage(slice->tangent, get(&pulls[j], i)));
            spin_put(&moments, i, spin_plus(spin_get(&moments, i), added));
        }
        if (own[j].entries.first == own[j].entries.last)
            continue;
        for (int r = 0; r < TURNS; r++)
            for (int i = 0; i < BLOCK; i++)
                efforts[r][i] = spin_dot(slice->pivots[r], spin_get(&moments, i));
        for (int r = 0; r < SLIDES; r++)
            for (int i = 0; i < BLOCK; i++)
                efforts[TURNS + r][i] = dot(slice->axes[r], get(&pulls[j], i));
        for (int k = own[j].entries.first; k < own[j].entries.last; k++)
            for (int i = 0; i < BLOCK; i++)
                columns[entries[k].column][i] += entries[k].weight * efforts[entries[k].row][i];
    }
}

static void inertia_triangle(const Slice *slices, double *triangle)
{
    double columns[DOFS][BLOCK];
    for (int first = 0; first < DOFS; first += BLOCK) {
        inertia_columns(slices, first, columns);
        for (int row = first; row < DOFS; row++)
            for (int i = 0; i < BLOCK && first + i <= row; i++)
                triangle[row_start(row) + first + i] = columns[row][i];
    }
}

static inline double inner(const double *a, const double *b, int count)
{
    double sums[4] = {0}; /* Four, so that no addition waits for the last. */
    int i = 0;
    for (; i + 4 <= count; i += 4)
        for (int k = 0; k < 4; k++)
            sums[k] += a[i + k] * b[i + k];
    for (; i < count; i++)
        sums[0] += a[i] * b[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Cholesky's factor L, in place and with its diagonal inverted. NaN if the matrix is not positive. */
static void factorize(double *triangle)
{
    for (int j = 0; j < DOFS; j++) {
        double *pivot = triangle + row_start(j);
        pivot[j] = 1 / sqrt(pivot[j] - inner(pivot, pivot, j));
        for (int i = j + 1; i < DOFS; i++) {
            double *row = triangle + row_start(i);
            row[j] = (row[j] - inner(row, pivot, j)) * pivot[j];
        }
    }
}

/* Solve L L' x = b, in place. */
static void solve(const double *factor, double *x)
{
    for (int i = 0; i < DOFS; i++)
        x[i] = (x[i] - inner(factor + row_start(i), x, i)) * factor[row_start(i) + i];
    for (int i = DOFS - 1; i >= 0; i--) {
        const double *row = factor + row_start(i);
        x[i] *= row[i];
        for (int k = 0; k < i; k++)
            x[k] -= row[k] * x[i];
    }
}
