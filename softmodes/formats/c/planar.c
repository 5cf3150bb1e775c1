/* ---- Geometry in the x-z plane ---- */

typedef struct { double x, z; } Vector;
/* An angular velocity or a moment, about y. */
typedef double Spin;
typedef double Inertia;
/* The same for BLOCK motions at once, laid out so that a compiler can use vector instructions. */
typedef struct { double x[BLOCK], z[BLOCK]; } Vectors;
typedef struct { double y[BLOCK]; } Spins;

static const Vector no_vector = {0, 0};
static const Spin no_spin = 0;

static inline Vector vector(double x, double z) { const Vector v = {x, z}; return v; }
static inline Vector plus(Vector a, Vector b) { return vector(a.x + b.x, a.z + b.z); }
static inline Vector times(double c, Vector a) { return vector(c * a.x, c * a.z); }
static inline double dot(Vector a, Vector b) { return a.x * b.x + a.z * b.z; }
static inline Vector get(const Vectors *all, int i) { return vector(all->x[i], all->z[i]); }
static inline void put(Vectors *all, int i, Vector v) { all->x[i] = v.x; all->z[i] = v.z; }
static inline void unpack(Vector v, double *xyz) { xyz[0] = v.x; xyz[1] = 0; xyz[2] = v.z; }

static inline Spin spin_plus(Spin a, Spin b) { return a + b; }
static inline Spin spin_times(double c, Spin a) { return c * a; }
static inline double spin_dot(Spin a, Spin b) { return a * b; }
static inline Spin spin_get(const Spins *all, int i) { return all->y[i]; }
static inline void spin_put(Spins *all, int i, Spin spin) { all->y[i] = spin; }
static inline void spin_unpack(Spin spin, double *xyz) { xyz[0] = 0; xyz[1] = spin; xyz[2] = 0; }

/* The velocity of the end of an `arm` that spins, and the moment of a `force` there. */
static inline Vector swept(Spin spin, Vector arm) { return vector(spin * arm.z, -spin * arm.x); }
static inline Spin leverage(Vector arm, Vector force) { return arm.z * force.x - arm.x * force.z; }

/* A station's rows are its turn and, if the rod slides, its shear and its stretch. */
enum { SPINS = 1, TURNS = 1, AXES = 2 };

/* A cross-section. Each of its rows turns it about one of `pivots`, or moves its tangent along one of
 * its `axes`. All are in the base frame. */
typedef struct {
    Vector axes[AXES];
    Spin pivots[TURNS];
    Vector tangent;
} Slice;

static const Slice base = { {{1, 0}, {0, 1}}, {1}, {0, 1} };

/* Turn the section `before` by the rows `z`. */
static inline void turn(const Slice *before, const double *z, Slice *slice)
{
    const double square = z[0] * z[0];
    double fourth, fifth;
    remainders(square, &fourth, &fifth);
    const double sine = z[0] * (1 - square * (1 / 6.0 - square * fifth));
    const double cosine = 1 - square * (0.5 - square * fourth);
    const Vector normal = plus(times(cosine, before->axes[1]), times(sine, before->axes[0]));
    slice->axes[0] = swept(1, normal);
    slice->axes[1] = normal;
    slice->pivots[0] = 1;
}

/* What the rates of a turn's rows add to the angular acceleration: in a plane, nothing. */
static inline Spin drift(const Slice *before, const Slice *slice, Spin spin, const double *rates)
{
    (void)before, (void)slice, (void)spin, (void)rates;
    return 0;
}

/* Angular momentum, and the moment that keeps it turning with the section. */
static inline Spin momentum(const Slice *slice, Inertia inertia, Spin spin)
{
    (void)slice;
    return inertia * spin;
}

static inline Spin gyroscopic(const Slice *slice, Inertia inertia, Spin spin)
{
    (void)slice, (void)inertia, (void)spin;
    return 0;
}

/* The section's three axes, as the rows of a matrix. */
static inline void unpack_axes(const Slice *slice, double axes[3][3])
{
    unpack(slice->axes[0], axes[0]);
    spin_unpack(1, axes[1]);
    unpack(slice->axes[1], axes[2]);
}
