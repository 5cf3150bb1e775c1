"""The rod kernel in the x-z plane, where a station's angle is linear in q.

A station's rows are its turn and, unless the table's `width` is 1, its shear and its stretch ratio.
"""

from typing import Any

from softmodes.compiled import LANES
from softmodes.compiled.dense import weighted_sum
from softmodes.compiled.fibres import integrate
from softmodes.compiled.jit import helper, kernel
from softmodes.compiled.packs import (
    buffer,
    cross,
    dot,
    dual,
    parts,
    plain,
    sincos,
    store,
    turned,
    vector2,
    vector3,
)
from softmodes.compiled.rod import Table, carry, gather, row_value, spread, strain


@kernel
def dynamics(table: Table, state: Any, seeds: Any, values: Any, slopes: Any, work: Any) -> None:
    """Inverse dynamics and energy `values` (n + 1, m) at `state` (3, n, m), with m a multiple of `LANES`.

    `slopes` (n + 1, d, m) gets their derivatives along the `seeds` (d, 3, n, m), or (d, 3, n, LANES) if they
    repeat. Empty `values` say that the last call had this state, and `work` with room to keep it.
    """
    dofs = state.shape[1]
    count = len(table.stations)
    size = len(table.offsets)
    zero = plain(0.0)
    origin = vector2(0.0, 0.0)
    still = vector3(0.0, 0.0, 0.0)
    changes = buffer(work, 0, still)
    efforts = buffer(changes, size, dual(0.0, 0.0))
    outputs = buffer(efforts, size, zero)
    nudges = buffer(outputs, dofs + 1, origin)
    tugs = buffer(nudges, count, origin)
    swings = buffer(tugs, count, (zero, zero))
    kept = buffer(swings, count, zero)
    stride = 3 * size + 15 * count
    if len(work) < LANES * (5 * size + dofs + 6 * count + 2) + stride * state.shape[2]:
        stride = 0
    for lane in range(0, state.shape[2], LANES):
        rows = buffer(kept, stride * (lane // LANES), still)
        rotations = buffer(rows, size, still)
        normals = buffer(rotations, count, origin)
        tangents = buffer(normals, count, origin)
        rates = buffer(tangents, count, origin)
        accelerations = buffer(rates, count, origin)
        momenta = buffer(accelerations, count, origin)
        pulls = buffer(momenta, count, origin)
        if len(values):
            spread(table, state, lane, 1.0, rows)
            rotation = still
            for j in range(count):
                rotation += rows[j * table.width]
                normals[j] = sincos(parts(rotation)[0])
                rotations[j] = rotation
                stretch = rows[3 * j + 2] if table.width > 1 else vector3(1.0, 0.0, 0.0)
                shear = rows[3 * j + 1] if table.width > 1 else still
                tangents[j], rates[j], accelerations[j] = _moved(normals[j], rotation, shear, stretch)
            carry(table, rates, momenta, origin)
            carry(table, accelerations, pulls, origin)
            energy = integrate(table, rows)
            moment = zero
            for j in range(count - 1, -1, -1):
                station = table.stations[j]
                row = j * table.width
                _, spin, spin_rate = parts(rotations[j])
                weight = vector2(station.load_x, station.load_z)
                pulls[j] -= weight
                kinetic = 0.5 * (dot(rates[j], momenta[j]) + station.inertia_y * spin * spin)
                energy += kinetic - dot(tangents[j], weight)
                moment += station.inertia_y * spin_rate + cross(tangents[j], pulls[j])
                efforts[row] = dual(moment, 0.0)
                if table.width > 1:
                    efforts[row + 1] = dual(cross(normals[j], pulls[j]), 0.0)
                    efforts[row + 2] = dual(dot(normals[j], pulls[j]), 0.0)
            whole = energy + strain(table, dofs, rows, rows, efforts)
            gather(table, efforts, whole, False, outputs, values, (lane,))

        # These derivatives are written out: dual numbers would repeat all of the above for every seed.
        for seed in range(len(seeds)):
            spread(table, seeds[seed], lane % seeds.shape[3], 0.0, changes)
            rotation = still
            energy = zero
            for j in range(count):
                station = table.stations[j]
                row = j * table.width
                rotation += changes[row]
                angle, spin, spin_rate = parts(rotation)
                shift = angle * turned(tangents[j])
                rate = turned(angle * rates[j] + spin * tangents[j])
                nudge = turned(angle * accelerations[j] + 2.0 * spin * rates[j] + spin_rate * tangents[j])
                if table.width > 1:
                    slide, slide_rate, slide_acceleration = _moved(
                        normals[j], rotations[j], changes[row + 1], changes[row + 2]
                    )
                    shift += slide
                    rate += slide_rate
                    nudge += slide_acceleration
                nudges[j] = nudge
                swings[j] = (angle, station.inertia_y * spin_rate + cross(shift, pulls[j]))
                energy += dot(rate, momenta[j]) + station.inertia_y * parts(rotations[j])[1] * spin
                energy -= dot(shift, vector2(station.load_x, station.load_z))
            carry(table, nudges, tugs, origin)
            moment = zero
            for j in range(count - 1, -1, -1):
                angle, torque = swings[j]
                row = j * table.width
                moment += torque + cross(tangents[j], tugs[j])
                efforts[row] = dual(0.0, moment)
                if table.width > 1:
                    tug = tugs[j] - angle * turned(pulls[j])
                    efforts[row + 1] = dual(0.0, cross(normals[j], tug))
                    efforts[row + 2] = dual(0.0, dot(normals[j], tug))
            change = dual(0.0, energy) + strain(table, dofs, rows, changes, efforts)
            gather(table, efforts, change, True, outputs, slopes, (seed, lane))


@helper
def _moved(normal: Any, rotation: Any, shear: Any, stretch: Any) -> Any:
    """The vector (shear, stretch) of a turning section, its rate and its acceleration, in the base frame."""
    _, spin, spin_rate = parts(rotation)
    across, across_rate, across_acceleration = parts(shear)
    along, along_rate, along_acceleration = parts(stretch)
    vector = across * turned(normal) + along * normal
    sliding = across_rate * turned(normal) + along_rate * normal
    rate = spin * turned(vector) + sliding
    sideways = spin_rate * vector + spin * (rate + sliding) + across_acceleration * normal
    return vector, rate, turned(sideways) + along_acceleration * normal


@kernel
def backbone(table: Table, q: Any, weights: Any, out: Any, work: Any) -> None:
    """Fill `out` (s, 3, m) with `weights` (s, stations) times the tangents at configurations q (n, m)."""
    origin = vector2(0.0, 0.0)
    tangents = buffer(work, 0, origin)
    for lane in range(0, q.shape[1], LANES):
        angle = plain(0.0)
        for j in range(len(table.stations)):
            row = j * table.width
            angle += row_value(table, q, lane, row)
            tangent = sincos(angle)
            if table.width > 1:
                shear = row_value(table, q, lane, row + 1)
                stretch = row_value(table, q, lane, row + 2)
                tangent = shear * turned(tangent) + stretch * tangent
            tangents[j] = tangent
        for point in range(len(weights)):
            x, z = parts(weighted_sum(weights[point], tangents, origin))
            store(out, (point, 0, lane), x)
            store(out, (point, 1, lane), plain(0.0))
            store(out, (point, 2, lane), z)
