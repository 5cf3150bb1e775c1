/* ---- The functions of the header ---- */

static const double zeros[DOFS] = {0};

/* The left side of the equations. With inputs, less their forces. */
static void balance(const Slice *slices, const double *q, const double *v, const double *a, const double *u,
                    double *forces)
{
    double dragged[DOFS];
    for (int i = 0; i < DOFS; i++)
        dragged[i] = a[i] + DRAG * v[i];
    newton_euler(slices, v, dragged, 1, forces);
    add_material(q, v, forces);
    add_cables(q, u, forces);
}

void NAME_forward(const double *q, const double *v, const double *u, double *a)
{
    Slice slices[STATIONS];
    double triangle[TRIANGLE];
#if INPUTS
    u = u ? u : NAME_nominal;
#endif
    place(q, slices);
    balance(slices, q, v, zeros, u, a);
    for (int i = 0; i < DOFS; i++)
        a[i] = -a[i];
    inertia_triangle(slices, triangle);
    factorize(triangle);
    solve(triangle, a);
}

void NAME_inverse(const double *q, const double *v, const double *a, double *forces)
{
    Slice slices[STATIONS];
    place(q, slices);
    balance(slices, q, v, a, 0, forces);
}

void NAME_mass(const double *q, double *matrix)
{
    Slice slices[STATIONS];
    double triangle[TRIANGLE];
    place(q, slices);
    inertia_triangle(slices, triangle);
    for (int i = 0; i < DOFS; i++)
        for (int j = 0; j < DOFS; j++)
            matrix[i * DOFS + j] = triangle[j < i ? row_start(i) + j : row_start(j) + i];
}

/* C is half the slope of C v by v. That force is quadratic in v, so a difference of any size is exact. */
void NAME_coriolis(const double *q, const double *v, double *matrix)
{
    Slice slices[STATIONS];
    double moved[DOFS], ahead[DOFS], behind[DOFS];
    const double speed = sqrt(inner(v, v, DOFS));
    place(q, slices);
    for (int i = 0; i < DOFS; i++)
        moved[i] = speed == 0 ? 0 : v[i] / speed;
    for (int j = 0; j < DOFS; j++) {
        const double own = moved[j];
        moved[j] = own + 1;
        newton_euler(slices, moved, zeros, 0, ahead);
        moved[j] = own - 1;
        newton_euler(slices, moved, zeros, 0, behind);
        moved[j] = own;
        for (int i = 0; i < DOFS; i++)
            matrix[i * DOFS + j] = speed * (ahead[i] - behind[i]) / 4;
    }
}

void NAME_damping(const double *q, double *matrix)
{
    NAME_mass(q, matrix);
    for (int i = 0; i < DOFS; i++) {
        double *row = matrix + i * DOFS;
        double v[DOFS] = {0}, z[DOFS] = {0};
        for (int j = 0; j < DOFS; j++)
            row[j] *= DRAG;
        v[i] = DAMPING_TIME;
        spread(springs, v, z);
        gather(springs, z, row);
    }
}

void NAME_gravity(const double *q, double *forces)
{
    Slice slices[STATIONS];
    place(q, slices);
    newton_euler(slices, zeros, zeros, 1, forces);
}

void NAME_elastic(const double *q, double *forces)
{
    fill(forces, DOFS, 0);
    add_material(q, zeros, forces);
    add_cables(q, 0, forces);
}

void NAME_actuation(const double *q, double *matrix)
{
#if INPUTS
    for (int k = 0; k < INPUTS; k++) {
        double slopes[DOFS];
        path_length(&cables[k], q, slopes);
        for (int i = 0; i < DOFS; i++)
            matrix[i * INPUTS + k] = -cables[k].gain * slopes[i];
    }
#else
    (void)q, (void)matrix;
#endif
}

void NAME_actuator_coordinates(const double *q, double *coordinates)
{
#if INPUTS
    for (int k = 0; k < INPUTS; k++) {
        double slopes[DOFS];
        const double length = path_length(&cables[k], q, slopes);
        coordinates[k] = isnan(slopes[0]) ? NAN : cables[k].gain * (cables[k].length - length);
    }
#else
    (void)q, (void)coordinates;
#endif
}

double NAME_energy(const double *q, const double *v)
{
    Slice slices[STATIONS];
    double momenta[DOFS], unused[DOFS] = {0};
    place(q, slices);
    newton_euler(slices, zeros, v, 0, momenta);
    double potential = add_material(q, zeros, unused) + add_cables(q, 0, unused);
    for (int j = 0; j < STATIONS; j++)
        potential -= dot(stations[j].load, slices[j].tangent);
    return potential - ENERGY_AT_REST + 0.5 * inner(v, momenta, DOFS);
}

void NAME_position(const double *q, double s, double *position)
{
    Walk found;
    walk_to(q, s, 0, &found);
    unpack(found.position, position);
}

void NAME_pose(const double *q, double s, double *matrix)
{
    Walk found;
    double axes[3][3], position[3];
    walk_to(q, s, 0, &found);
    unpack_axes(&found.slice, axes);
    unpack(found.position, position);
    for (int i = 0; i < 3; i++) {
        for (int k = 0; k < 3; k++)
            matrix[4 * i + k] = axes[k][i];
        matrix[4 * i + 3] = position[i];
        matrix[12 + i] = 0;
    }
    matrix[15] = 1;
}

void NAME_jacobian(const double *q, double s, double *matrix)
{
    Walk found;
    walk_to(q, s, 1, &found);
    for (int i = 0; i < DOFS; i++) {
        double six[6];
        velocities(&found, i, six);
        for (int k = 0; k < 6; k++)
            matrix[k * DOFS + i] = six[k];
    }
}

void NAME_mobility(const double *q, double s, double *matrix)
{
    Slice slices[STATIONS];
    double triangle[TRIANGLE], rows[6 * DOFS], response[DOFS];
    NAME_jacobian(q, s, rows);
    place(q, slices);
    inertia_triangle(slices, triangle);
    factorize(triangle);
    for (int i = 0; i < 6; i++) {
        copy(response, rows + i * DOFS, DOFS);
        solve(triangle, response);
        for (int k = 0; k < 6; k++)
            matrix[6 * i + k] = inner(rows + k * DOFS, response, DOFS);
    }
}
