/* ---- The material, the tendons and the chambers ---- */

#if CUTS
/* A fibre's energy per volume and its stress, at the stretch 1 + e. Both keep their digits at a small e. */
static inline double yeoh(Span own, double e, double *stress)
{
    const double inverse = 1 / (1 + e);
    const double invariant = e * e * (e + 3) * inverse;
    double value = 0, slope = 0;
    for (int k = own.last - 1; k >= own.first; k--) {
        slope = slope * invariant + (k - own.first + 1) * terms[k].factor;
        value = (value + terms[k].factor) * invariant;
    }
    *stress = slope * 2 * e * (1 + inverse * (1 + inverse));
    return value;
}

static inline double ogden(Span own, double e, double *stress)
{
    const double logarithm = log1p(e);
    double value = 0, slope = 0;
    for (int k = own.first; k < own.last; k++) {
        const double excess = expm1(0.5 * terms[k].power * logarithm);
        const double inverse = 1 / (1 + excess);
        value += terms[k].factor / terms[k].power * excess * excess * (excess + 3) * inverse;
        slope += terms[k].factor * excess * (excess + 2 + inverse);
    }
    *stress = slope / (1 + e);
    return value;
}

/* Add what a cut's law adds to the forces, and return what it adds to the energy. */
static double add_cut(const Cut *cut, const double *q, double *forces)
{
    double z[3], efforts[3] = {0}, energy = 0;
    copy(z, cut->offsets, 3);
    spread(cut->span, q, z);
    for (int i = cut->fibres.first; i < cut->fibres.last; i++) {
        const Fibre fibre = fibres[i];
        const double strain = z[0] - fibre.x * z[1] - fibre.y * z[2];
        const double e = strain > -1 ? strain : NAN; /* No law holds for a fibre with no length. */
        double stress;
        const double density = cut->is_ogden ? ogden(cut->terms, e, &stress) : yeoh(cut->terms, e, &stress);
        const double force = fibre.volume * (stress - cut->modulus * e);
        energy += fibre.volume * (density - 0.5 * cut->modulus * e * e);
        efforts[0] += force;
        efforts[1] -= force * fibre.x;
        efforts[2] -= force * fibre.y;
    }
    gather(cut->span, efforts, forces);
    return energy;
}
#endif

/* Add the material's forces, with its viscous ones at the speeds v, and return its energy. */
static double add_material(const double *q, const double *v, double *forces)
{
    double z[DOFS], viscous[DOFS];
    copy(z, spring_offsets, DOFS);
    spread(springs, q, z);
    double energy = 0.5 * inner(z, z, DOFS);
    for (int i = 0; i < DOFS; i++)
        viscous[i] = DAMPING_TIME * v[i];
    spread(springs, viscous, z);
    gather(springs, z, forces);
#if CUTS
    for (int i = 0; i < CUTS; i++)
        energy += add_cut(&cuts[i], q, forces);
#endif
    return energy;
}

#if INPUTS
/* The length of a cable's path in m, and its `slopes` by q. Those are NaN if the path passes the centre of
 * the bend and folds back, since it would then pull the wrong way. */
static double path_length(const Cable *cable, const double *q, double *slopes)
{
    double total = 0;
    int is_folded = 0;
    fill(slopes, DOFS, 0);
    for (int i = cable->pieces.first; i < cable->pieces.last; i++) {
        double z[3];
        copy(z, pieces[i].offsets, 3);
        spread(pieces[i].span, q, z);
        const double length = sqrt(z[0] * z[0] + z[1] * z[1] + z[2] * z[2]);
        const double inverse = 1 / length;
        const double direction[3] = {z[0] * inverse, z[1] * inverse, z[2] * inverse};
        gather(pieces[i].span, direction, slopes);
        total += length;
        is_folded |= z[2] <= 0;
    }
    if (is_folded)
        fill(slopes, DOFS, NAN);
    return total;
}
#endif

/* Add the forces of the held tendons' springs, and return their energy. With inputs, add those too: a held
 * tendon then goes slack instead of pushing. */
static double add_cables(const double *q, const double *u, double *forces)
{
    double energy = 0;
#if INPUTS
    for (int i = 0; i < INPUTS; i++) {
        const Cable *cable = &cables[i];
        double slopes[DOFS];
        if (cable->stiffness == 0 && (!u || u[i] == 0))
            continue;
        const double extension = path_length(cable, q, slopes) - cable->length;
        double tension = cable->stiffness * extension;
        energy += 0.5 * tension * extension;
        if (u) {
            tension += cable->gain * u[i];
            if (cable->stiffness > 0 && tension < 0)
                tension = 0;
        }
        for (int k = 0; k < DOFS && tension != 0; k++)
            forces[k] += tension * slopes[k];
    }
#else
    (void)q, (void)u, (void)forces;
#endif
    return energy;
}
