"""The rod kernel in space: a Newton-Euler recursion in the base frame.

A station has nine rows: the curvature's integral b0 and first moment b1 over the step from the station
before, and its tangent in its own frame. The step turns the frame by b0 + b0 × b1, which is the
fourth-order Magnus expansion.
"""

from typing import Any

from softmodes.compiled import LANES
from softmodes.compiled.dense import weighted_sum
from softmodes.compiled.fibres import integrate
from softmodes.compiled.frames import step, swing, to_base, to_local
from softmodes.compiled.jit import helper, kernel
from softmodes.compiled.packs import buffer, cross, dot, dual, parts, plain, store, vector3
from softmodes.compiled.rod import Table, carry, gather, row_value, spread, strain, vectors


@kernel
def dynamics(table: Table, state: Any, seeds: Any, values: Any, slopes: Any, work: Any) -> None:
    """As `planar.dynamics`, but it keeps nothing: empty `values` are only not written."""
    dofs = state.shape[1]
    count = len(table.stations)
    zero = dual(0.0, 0.0)
    one = dual(1.0, 0.0)
    origin = vector3(zero, zero, zero)
    base = vector3(one, zero, zero), vector3(zero, one, zero), vector3(zero, zero, one)
    rows = buffer(work, 0, plain(origin))
    # Without seeds, any finite numbers will do for the changes.
    changes = buffer(rows, len(table.offsets) if len(seeds) else 0, plain(origin))
    efforts = buffer(changes, len(table.offsets), zero)
    outputs = buffer(efforts, len(table.offsets), plain(zero))
    frames = buffer(outputs, dofs + 1, base)
    factors = buffer(frames, count + 1, (zero, zero))
    torques = buffer(factors, count, origin)
    tangents = buffer(torques, count, origin)
    rates = buffer(tangents, count, origin)
    accelerations = buffer(rates, count, origin)
    momenta = buffer(accelerations, count, origin)
    pulls = buffer(momenta, count, origin)
    frames[0] = base
    for lane in range(0, state.shape[2], LANES):
        spread(table, state, lane, 1.0, rows)
        stored = integrate(table, rows)
        for seed in range(max(1, len(seeds))):
            if len(seeds):
                spread(table, seeds[seed], lane % seeds.shape[3], 0.0, changes)
            spin = origin
            spin_rate = origin
            energy = dual(stored, 0.0)
            for j in range(count):
                station = table.stations[j]
                before = frames[j]
                b0, b0_rate, b0_change = vectors(rows, changes, 9 * j)
                b1, b1_rate, b1_change = vectors(rows, changes, 9 * j + 3)
                turn = b0 + cross(b0, b1)
                speed = b0_rate + cross(b0_rate, b1) + cross(b0, b1_rate)
                change = b0_change + cross(b0_change, b1) + 2.0 * cross(b0_rate, b1_rate)
                change += cross(b0, b1_change)
                frame, b, c, b_slope, c_slope = step(before, turn)
                lead = cross(turn, speed)
                growth = 2.0 * dot(turn, speed)
                drift = growth * (b_slope * lead + c_slope * cross(turn, lead)) + c * cross(speed, lead)
                relative = to_base(before, swing(turn, b, c, speed))
                spin_rate += cross(spin, relative) + to_base(before, swing(turn, b, c, change) + drift)
                spin += relative

                own, own_rate, own_change = vectors(rows, changes, 9 * j + 6)
                tangent = to_base(frame, own)
                sliding = to_base(frame, own_rate)
                rate = cross(spin, tangent) + sliding
                turning = cross(spin_rate, tangent) + cross(spin, rate + sliding)
                accelerations[j] = turning + to_base(frame, own_change)
                inertia = vector3(station.inertia_x, station.inertia_y, station.inertia_z)
                local = to_local(frame, spin)
                momentum = inertia * local
                torques[j] = to_base(frame, inertia * to_local(frame, spin_rate) + cross(local, momentum))
                frames[j + 1] = frame
                factors[j] = (b, c)
                tangents[j] = tangent
                rates[j] = rate
                energy += 0.5 * dot(local, momentum)
                energy -= dot(tangent, vector3(station.load_x, station.load_y, station.load_z))
            carry(table, rates, momenta, origin)
            carry(table, accelerations, pulls, origin)
            moment = origin
            for j in range(count - 1, -1, -1):
                station = table.stations[j]
                row = 9 * j
                pull = pulls[j] - vector3(station.load_x, station.load_y, station.load_z)
                energy += 0.5 * dot(rates[j], momenta[j])
                moment += torques[j] + cross(tangents[j], pull)
                whole = vectors(rows, changes, row)[0]
                lean = vectors(rows, changes, row + 3)[0]
                b, c = factors[j]
                effort = swing(whole + cross(whole, lean), 0.0 - b, c, to_local(frames[j], moment))
                efforts[row], efforts[row + 1], efforts[row + 2] = parts(effort + cross(lean, effort))
                efforts[row + 3], efforts[row + 4], efforts[row + 5] = parts(cross(effort, whole))
                efforts[row + 6], efforts[row + 7], efforts[row + 8] = parts(to_local(frames[j + 1], pull))
            energy += strain(table, dofs, rows, changes, efforts)
            if seed == 0 and len(values):
                gather(table, efforts, energy, False, outputs, values, (lane,))
            if len(seeds):
                gather(table, efforts, energy, True, outputs, slopes, (seed, lane))


@helper
def _vector(table: Table, q: Any, lane: int, row: int) -> Any:
    x = row_value(table, q, lane, row)
    y = row_value(table, q, lane, row + 1)
    z = row_value(table, q, lane, row + 2)
    return vector3(x, y, z)


@kernel
def backbone(table: Table, q: Any, weights: Any, out: Any, work: Any) -> None:
    """As `planar.backbone`."""
    origin = vector3(0.0, 0.0, 0.0)
    tangents = buffer(work, 0, origin)
    for lane in range(0, q.shape[1], LANES):
        frame = vector3(1.0, 0.0, 0.0), vector3(0.0, 1.0, 0.0), vector3(0.0, 0.0, 1.0)
        for j in range(len(table.stations)):
            whole = _vector(table, q, lane, 9 * j)
            frame = step(frame, whole + cross(whole, _vector(table, q, lane, 9 * j + 3)))[0]
            tangents[j] = to_base(frame, _vector(table, q, lane, 9 * j + 6))
        for point in range(len(weights)):
            x, y, z = parts(weighted_sum(weights[point], tangents, origin))
            store(out, (point, 0, lane), x)
            store(out, (point, 1, lane), y)
            store(out, (point, 2, lane), z)
