/* ---- Geometry in space ---- */

typedef struct { double x, y, z; } Vector;
/* An angular velocity or a moment. */
typedef Vector Spin;
/* Moments of inertia about a section's own axes. */
typedef Vector Inertia;
/* The same for BLOCK motions at once, laid out so that a compiler can use vector instructions. */
typedef struct { double x[BLOCK], y[BLOCK], z[BLOCK]; } Vectors;
typedef Vectors Spins;

static const Vector no_vector = {0, 0, 0};
static const Spin no_spin = {0, 0, 0};

static inline Vector vector(double x, double y, double z) { const Vector v = {x, y, z}; return v; }
static inline Vector plus(Vector a, Vector b) { return vector(a.x + b.x, a.y + b.y, a.z + b.z); }
static inline Vector times(double c, Vector a) { return vector(c * a.x, c * a.y, c * a.z); }
static inline double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline Vector get(const Vectors *all, int i) { return vector(all->x[i], all->y[i], all->z[i]); }
static inline void put(Vectors *all, int i, Vector v) { all->x[i] = v.x; all->y[i] = v.y; all->z[i] = v.z; }
static inline void unpack(Vector v, double *xyz) { xyz[0] = v.x; xyz[1] = v.y; xyz[2] = v.z; }

static inline Vector cross(Vector a, Vector b)
{
    return vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

static inline Spin spin_plus(Spin a, Spin b) { return plus(a, b); }
static inline Spin spin_times(double c, Spin a) { return times(c, a); }
static inline double spin_dot(Spin a, Spin b) { return dot(a, b); }
static inline Spin spin_get(const Spins *all, int i) { return get(all, i); }
static inline void spin_put(Spins *all, int i, Spin spin) { put(all, i, spin); }
static inline void spin_unpack(Spin spin, double *xyz) { unpack(spin, xyz); }

/* The velocity of the end of an `arm` that spins, and the moment of a `force` there. */
static inline Vector swept(Spin spin, Vector arm) { return cross(spin, arm); }
static inline Spin leverage(Vector arm, Vector force) { return cross(arm, force); }

static inline Vector combined(const Vector *three, Vector shares)
{
    return plus(plus(times(shares.x, three[0]), times(shares.y, three[1])), times(shares.z, three[2]));
}

/* A station's rows are the curvature's integral `whole` and its first moment `lean` over the step from
 * the station before, and its tangent in its own axes. The step is a turn by whole + whole x lean: the
 * Magnus expansion of fourth order. Without LEANS or SLIDES, those rows are left out. */
enum { SPINS = 3, TURNS = LEANS ? 6 : 3, AXES = 3 };

/* A cross-section. Each of its rows turns it about one of `pivots`, or moves its tangent along one of
 * its `axes`. Those and `spins` are in the base frame, and the rest in that of the section before. */
typedef struct {
    Vector axes[AXES];
    Spin pivots[TURNS];
    Vector tangent;
    Spin spins[3]; /* the angular velocity for a unit rate of each component of `step` */
    Vector whole, lean, step;
    double c, b_slope, c_slope; /* with b = (1 - cos t)/t^2 and c = (t - sin t)/t^3, slopes are by t^2 */
} Slice;

static const Slice base = {.axes = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

/* Turn the section `before` by the rows `z`. */
static inline void turn(const Slice *before, const double *z, Slice *slice)
{
    const Vector whole = vector(z[0], z[1], z[2]);
#if LEANS
    const Vector lean = vector(z[3], z[4], z[5]);
    const Vector step = plus(whole, cross(whole, lean));
#else
    const Vector step = whole;
#endif
    const Vector axis = combined(before->axes, step);
    const double square = dot(step, step);
    double fourth, fifth;
    remainders(square, &fourth, &fifth);
    const double b = 0.5 - square * fourth;
    const double c = 1 / 6.0 - square * fifth;
    for (int k = 0; k < 3; k++) {
        const Vector once = cross(axis, before->axes[k]);
        const Vector twice = cross(axis, once);
        slice->axes[k] = plus(before->axes[k], plus(times(1 - square * c, once), times(b, twice)));
        slice->spins[k] = plus(before->axes[k], plus(times(b, once), times(c, twice)));
    }
    const Spin *spins = slice->spins;
#if LEANS
    slice->pivots[0] = plus(spins[0], plus(times(lean.y, spins[2]), times(-lean.z, spins[1])));
    slice->pivots[1] = plus(spins[1], plus(times(lean.z, spins[0]), times(-lean.x, spins[2])));
    slice->pivots[2] = plus(spins[2], plus(times(lean.x, spins[1]), times(-lean.y, spins[0])));
    slice->pivots[3] = plus(times(whole.z, spins[1]), times(-whole.y, spins[2]));
    slice->pivots[4] = plus(times(whole.x, spins[2]), times(-whole.z, spins[0]));
    slice->pivots[5] = plus(times(whole.y, spins[0]), times(-whole.x, spins[1]));
    slice->whole = whole;
    slice->lean = lean;
#else
    for (int k = 0; k < 3; k++)
        slice->pivots[k] = spins[k];
#endif
    slice->step = step;
    slice->c = c;
    slice->b_slope = fourth - 0.5 * c;
    slice->c_slope = 1.5 * fifth - 0.5 * fourth;
}

/* What the rates of a turn's rows add to the angular acceleration, where the section before has `spin`. */
static inline Spin drift(const Slice *before, const Slice *slice, Spin spin, const double *rates)
{
    const Vector whole_rate = vector(rates[0], rates[1], rates[2]);
#if LEANS
    const Vector lean_rate = vector(rates[3], rates[4], rates[5]);
    const Vector speed = plus(whole_rate, plus(cross(whole_rate, slice->lean), cross(slice->whole, lean_rate)));
    const Spin coupled = combined(slice->spins, times(2, cross(whole_rate, lean_rate)));
#else
    const Vector speed = whole_rate;
    const Spin coupled = no_spin;
#endif
    const Vector lead = cross(slice->step, speed);
    const Vector growing = plus(times(slice->b_slope, lead), times(slice->c_slope, cross(slice->step, lead)));
    const Vector own = plus(times(2 * dot(slice->step, speed), growing), times(slice->c, cross(speed, lead)));
    const Spin carried = cross(spin, combined(slice->spins, speed));
    return plus(plus(carried, coupled), combined(before->axes, own));
}

/* Angular momentum, and the moment that keeps it turning with the section. */
static inline Spin momentum(const Slice *slice, Inertia inertia, Spin spin)
{
    const Vector *axes = slice->axes;
    return combined(axes, vector(inertia.x * dot(axes[0], spin), inertia.y * dot(axes[1], spin),
                                 inertia.z * dot(axes[2], spin)));
}

static inline Spin gyroscopic(const Slice *slice, Inertia inertia, Spin spin)
{
    return cross(spin, momentum(slice, inertia, spin));
}

/* The section's three axes, as the rows of a matrix. */
static inline void unpack_axes(const Slice *slice, double axes[3][3])
{
    for (int k = 0; k < 3; k++)
        unpack(slice->axes[k], axes[k]);
}
