"""The parts of Newton's step for harmonic balance, by GMRES. The caller differentiates the model.

The preconditioner solves the modes as if they were uncoupled, except for those that a `Band` holds.
"""

from typing import Any

import numpy as np

from softmodes.compiled import LANES
from softmodes.compiled.balance import Frame, Grid
from softmodes.compiled.band import Band, substitute
from softmodes.compiled.dense import add, inner_product, multiply, normalize, weigh
from softmodes.compiled.jit import helper, kernel
from softmodes.compiled.packs import load, plain, store, total
from softmodes.compiled.scratch import (
    COSINES,
    DIRECTION,
    INVERSE,
    LEAN,
    MODAL,
    NORMAL,
    PHYSICAL,
    SINES,
    WEIGHTS,
    Scratch,
)

# Harmonics this close to a resonance are left to the iteration, not divided by their detuning.
_LEAST_DETUNING = 0.01


@kernel
def begin(
    frame: Frame, grid: Grid, scratch: Scratch, band: Band, omega: float, size: float, excess: float
) -> float:
    """Set up the preconditioner and the first Krylov vector, and return the length of the right side.

    `size` is the root of the energy that is sought, and `excess` the mean energy above that.
    """
    y = scratch.y
    scale = scratch.scale
    inverse = scratch.vectors[INVERSE]
    lean = scratch.vectors[LEAN]
    normal = scratch.vectors[NORMAL]
    pull = scratch.vectors[DIRECTION]
    first = scratch.krylov[0]
    k = len(y)
    for i in range(k):
        for j in range(y.shape[1]):
            rate = (grid.harmonics[int(i >= frame.split), j] * omega) ** 2
            detuning = (frame.squares[i] - rate) * scale[i, j] ** 2
            inverse[i, j] = 1 / (detuning if abs(detuning) > _LEAST_DETUNING else _LEAST_DETUNING)
            pull[i, j] = 2 * rate * y[i, j] * scale[i, j] / size
            normal[i, j] = y[i, j] / (2 * size * scale[i, j]) if scale[i, j] else 0.0
    _solve_modes(scratch, band, pull, lean)
    lean[k, 0] = normal[k, 0] = 1.0

    weigh(first, 0.0, scale, scale)
    add(first, -1.0, scratch.equations)
    first[k, 0] = -excess / size
    length = scratch.rotations[WEIGHTS, 0] = np.sqrt(inner_product(first, first))
    normalize(first, length)
    return length


@kernel
def propose(
    frame: Frame, grid: Grid, scratch: Scratch, band: Band, omega: float, size: float, count: int
) -> None:
    """Fill `scratch.seed` with the change of the state along Krylov vector `count`, preconditioned."""
    state = scratch.state
    seed = scratch.seed
    motion = scratch.motion
    u = scratch.vectors[DIRECTION]
    modal = scratch.vectors[MODAL]
    physical = scratch.vectors[PHYSICAL]
    k, m = len(frame.rows), state.shape[2]
    _precondition(scratch, band, scratch.krylov[count], u)
    stretch = u[k, 0] / size
    weigh(modal, 1.0, scratch.scale, u)
    multiply(frame.shapes, k, modal, k, physical, k)
    multiply(physical, u.shape[1], grid.waves, frame.split, motion, k)
    for i in range(k):
        row = frame.rows[i]
        for lane in range(0, m, LANES):
            speed = omega * load(motion, (i, m + lane)) + stretch * load(state, (1, row, lane))
            acceleration = omega * omega * load(motion, (i, 2 * m + lane))
            store(seed, (0, 0, row, lane), load(motion, (i, lane)))
            store(seed, (0, 1, row, lane), speed)
            store(seed, (0, 2, row, lane), acceleration + 2 * stretch * load(state, (2, row, lane)))


@kernel
def absorb(frame: Frame, grid: Grid, scratch: Scratch, size: float, count: int) -> float:
    """Make the next Krylov vector from `scratch.change`, and return the length of the error that is left."""
    change = scratch.change
    modal = scratch.vectors[MODAL]
    physical = scratch.vectors[PHYSICAL]
    fresh = scratch.krylov[count + 1]
    k, m = scratch.samples.shape
    energy = plain(0.0)
    for lane in range(0, m, LANES):
        energy += load(change, (len(change) - 1, 0, lane))
        for i in range(k):
            store(scratch.samples, (i, lane), load(change, (frame.rows[i], 0, lane)))
    multiply(scratch.samples, m, grid.analysis, frame.split, physical, k)
    multiply(frame.transposed, k, physical, k, modal, k)
    weigh(fresh, 1.0, scratch.scale, modal)
    fresh[k, 0] = total(energy) / m / size
    for j in range(count + 1):
        scratch.triangle[count, j] = inner_product(fresh, scratch.krylov[j])
        add(fresh, -scratch.triangle[count, j], scratch.krylov[j])
    length = np.sqrt(inner_product(fresh, fresh))
    normalize(fresh, length)
    _rotate(scratch, count, length)
    return abs(scratch.rotations[WEIGHTS, count + 1])


@kernel
def finish(scratch: Scratch, band: Band, size: float, count: int) -> float:
    """Fill `scratch.step` with the change in y after `count` iterations, and return the change in ln ω."""
    scale = scratch.scale
    step = scratch.step
    triangle = scratch.triangle
    u = scratch.vectors[DIRECTION]
    weights = scratch.rotations[WEIGHTS]
    weigh(step, 0.0, scale, scale)
    for i in range(count - 1, -1, -1):
        for j in range(i + 1, count):
            weights[i] -= triangle[j, i] * weights[j]
        weights[i] /= triangle[i, i]
        add(step, weights[i], scratch.krylov[i])
    _precondition(scratch, band, step, u)
    weigh(step, 1.0, scale, u)
    return u[len(u) - 1, 0] / size


@helper
def _solve_modes(scratch: Scratch, band: Band, v: Any, out: Any) -> None:
    scale = scratch.scale
    weigh(out, 1.0, scratch.vectors[INVERSE], v)
    # Rows are contiguous and bounds are not checked, so a flat index can stand in the last place.
    for i in range(len(band.entries)):
        band.spare[i] = v[0, band.entries[i]] / scale[0, band.entries[i]]
    substitute(band)
    for i in range(len(band.entries)):
        out[0, band.entries[i]] = band.spare[i] / scale[0, band.entries[i]]


@helper
def _precondition(scratch: Scratch, band: Band, v: Any, out: Any) -> None:
    """Solve the modes' equations, bordered by the frequency and the energy."""
    lean = scratch.vectors[LEAN]
    normal = scratch.vectors[NORMAL]
    _solve_modes(scratch, band, v, out)
    missing = v[len(v) - 1, 0] - inner_product(normal, out)
    add(out, missing / inner_product(normal, lean), lean)


@helper
def _rotate(scratch: Scratch, count: int, below: float) -> None:
    """Make column `count` of the triangle, which has one entry `below` the diagonal, triangular."""
    cosines = scratch.rotations[COSINES]
    sines = scratch.rotations[SINES]
    weights = scratch.rotations[WEIGHTS]
    column = scratch.triangle[count]
    for j in range(count):
        upper, lower = column[j], column[j + 1]
        column[j] = cosines[j] * upper + sines[j] * lower
        column[j + 1] = cosines[j] * lower - sines[j] * upper
    radius = np.sqrt(column[count] ** 2 + below**2)
    cosines[count] = column[count] / radius
    sines[count] = below / radius
    column[count] = radius
    weights[count + 1] = -sines[count] * weights[count]
    weights[count] *= cosines[count]
