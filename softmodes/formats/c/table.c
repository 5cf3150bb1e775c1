/* ---- The rod's table ----
 *
 * All that depends on q does so through rows z = offsets + S q. A `Span` holds the entries of S for a few
 * rows, which count from 0 within it, in the order of their columns. */

typedef struct { int row, column; double weight; } Entry;
typedef struct { int first, last; } Span;

/* The stations' rows of S again, for the mass matrix: those that are not zero in BLOCK adjacent columns.
 * A station's `Tile` holds those that turn it and those that slide it, and its `entries` from that block on. */
typedef struct { int row; double weights[BLOCK]; } Strip;
typedef struct { Span turns, slides, entries; } Tile;

enum { WIDTH = TURNS + SLIDES };

/* A cross-section that carries mass. A body beside the backbone is a station of no length whose tangent is
 * its offset. `moment` is the first moment of its element's mass that its tangent carries (kg m), and the
 * potential of gravity and the tip force is minus the sum of load . tangent. */
typedef struct {
    Span span;
    double offsets[WIDTH];
    double length, mass, moment;
    Inertia inertia;
    Vector load;
} Station;

/* A piece of a tendon's or chamber's path, as a vector in m. */
typedef struct { Span span; double offsets[3]; } Piece;

/* A tendon or chamber. Its tension is gain * u + stiffness * (the pieces' lengths - length). */
typedef struct { Span pieces; double gain, stiffness, length; } Cable;

/* A cross-section at which a hyperelastic law adds to the linear springs. Its rows are its stretch and its
 * curvatures. `modulus` is the law's slope at rest, which the springs hold already. */
typedef struct { Span span; double offsets[3]; Span fibres, terms; int is_ogden; double modulus; } Cut;
typedef struct { double x, y, volume; } Fibre;
/* Ogden's mu and alpha, or one of Yeoh's constants. */
typedef struct { double factor, power; } Term;

/* Their values end this file. Element e holds the stations from elements[e] to elements[e + 1]. With its
 * start at rest, twice its kinetic energy is the sum of couplings[j][k] * (the rate of tangent j) . (the
 * rate of the element's k-th tangent). The squares of the springs' rows sum to twice the elastic energy. */
static const Entry entries[ENTRIES];
static const Station stations[STATIONS];
static const Strip strips[STRIPS];
static const Tile tiles[(DOFS + BLOCK - 1) / BLOCK][STATIONS];
static const int elements[ELEMENTS + 1];
static const double couplings[STATIONS][MOST_IN_ELEMENT];
static const Span springs;
static const double spring_offsets[DOFS];
#if INPUTS
static const Cable cables[INPUTS];
static const Piece pieces[PIECES];
#endif
#if CUTS
static const Cut cuts[CUTS];
static const Fibre fibres[FIBRES];
static const Term terms[TERMS];
#endif

static inline void fill(double *x, int count, double value)
{
    for (int i = 0; i < count; i++)
        x[i] = value;
}

static inline void copy(double *to, const double *from, int count)
{
    for (int i = 0; i < count; i++)
        to[i] = from[i];
}

/* z += S x */
static inline void spread(Span span, const double *x, double *z)
{
    for (int i = span.first; i < span.last; i++)
        z[entries[i].row] += entries[i].weight * x[entries[i].column];
}

/* forces += S' efforts */
static inline void gather(Span span, const double *efforts, double *forces)
{
    for (int i = span.first; i < span.last; i++)
        forces[entries[i].column] += entries[i].weight * efforts[entries[i].row];
}
