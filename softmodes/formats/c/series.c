/* ---- Turns without loss of digits ---- */

/* (cos t - 1 + t^2/2)/t^4 and (sin t - t + t^3/6)/t^5, from the square of t. */
static inline void remainders(double square, double *fourth, double *fifth)
{
    if (square < 0.25) {
        const double x = square;
        const double xx = x * x;
        *fourth = (1 / 24.0 - x * (1 / 720.0))
                  + xx * ((1 / 40320.0 - x * (1 / 3628800.0)) + xx * (1 / 479001600.0 - x * (1 / 87178291200.0)));
        *fifth = (1 / 120.0 - x * (1 / 5040.0))
                 + xx * ((1 / 362880.0 - x * (1 / 39916800.0))
                         + xx * (1 / 6227020800.0 - x * (1 / 1307674368000.0)));
    } else {
        const double angle = sqrt(square);
        *fourth = (cos(angle) - 1 + square / 2) / (square * square);
        *fifth = (sin(angle) / angle - 1 + square / 6) / (square * square);
    }
}
