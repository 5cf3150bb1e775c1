"""Harmonic balance: from cosine amplitudes to time samples, and from forces back to amplitudes.

With k moving coordinates, h harmonics and m samples, a vector of unknowns or equations has shape (k + 1, h).
Its last row holds one number: the frequency's unknown, or the energy's equation.
"""

from typing import Any, NamedTuple

import numpy as np

from softmodes.compiled import LANES
from softmodes.compiled.dense import inner_product, multiply
from softmodes.compiled.jit import kernel
from softmodes.compiled.packs import load, plain, store, total
from softmodes.compiled.scratch import PHYSICAL, Scratch


class Frame(NamedTuple):
    """The k coordinates that move, and the modes in which their motion is expressed.

    q[rows] = rest[rows] + shapes @ y. The `shapes` (k, k) have unit mass, `transposed` is their transpose,
    and `squares` (k,) are their squared frequencies. The first `split` of `rows` and of the modes use the
    grid's first list of harmonics, and the others its second.
    """

    rest: np.ndarray
    rows: np.ndarray
    split: int
    shapes: np.ndarray
    transposed: np.ndarray
    squares: np.ndarray


class Grid(NamedTuple):
    """Two lists of `harmonics` (2, h), padded with −1, and m samples; h and m are multiples of `LANES`.

    `waves` (2h, 3m) holds each cosine and its two derivatives by phase. `analysis` (2m, h) turns samples into
    amplitudes. The two lists' tables are stacked.
    """

    harmonics: np.ndarray
    waves: np.ndarray
    analysis: np.ndarray


@kernel
def synthesize(frame: Frame, grid: Grid, scratch: Scratch, stride: float, omega: float) -> None:
    """Move `scratch.y` by `stride` times `scratch.step`, and fill `scratch.state`."""
    y = scratch.y
    state = scratch.state
    motion = scratch.motion
    physical = scratch.vectors[PHYSICAL]
    k, m = len(frame.rows), state.shape[2]
    if stride:
        for i in range(0, y.size, LANES):
            store(y, (0, i), load(y, (0, i)) + stride * load(scratch.step, (0, i)))
    multiply(frame.shapes, k, y, k, physical, k)
    multiply(physical, y.shape[1], grid.waves, frame.split, motion, k)
    for lane in range(0, m, LANES):
        for row in range(state.shape[1]):
            store(state, (0, row, lane), plain(frame.rest[row]))
        for i in range(k):
            row = frame.rows[i]
            store(state, (0, row, lane), load(motion, (i, lane)) + frame.rest[row])
            store(state, (1, row, lane), load(motion, (i, m + lane)) * omega)
            store(state, (2, row, lane), load(motion, (i, 2 * m + lane)) * (omega * omega))


@kernel
def analyze(
    frame: Frame,
    grid: Grid,
    scratch: Scratch,
    omega: float,
    energy: float,
    floor: float,
    noise: float,
) -> Any:
    """Fill `scratch.equations` and `scale` from its `forces`.

    The mean `energy` is to lie above the potential `floor`, whose rounding error is `noise`; all in J.

    Return the excess of the mean energy, and four relative errors. As shares of the amplitude: that of the
    balanced equations, and that of the harmonics left out. As shares of the inertial force: the whole force,
    and the part of it that those harmonics hold.
    """
    y = scratch.y
    forces = scratch.forces
    modal = scratch.motion
    equations = scratch.equations
    scale = scratch.scale
    k, m = len(frame.rows), forces.shape[1]
    energies = squares = plain(0.0)
    for lane in range(0, m, LANES):
        energies += load(forces, (len(forces) - 1, lane)) - floor
        for i in range(k):
            store(scratch.samples, (i, lane), load(forces, (frame.rows[i], lane)))
    multiply(frame.transposed, k, scratch.samples, k, modal, k)
    multiply(modal, m, grid.analysis, frame.split, equations, k)
    linear = inside = inertial = top = 0.0
    for i in range(k):
        for lane in range(0, m, LANES):
            squares += load(modal, (i, lane)) * load(modal, (i, lane))
        for j in range(y.shape[1]):
            harmonic = grid.harmonics[int(i >= frame.split), j]
            rate = (harmonic * omega) ** 2
            top = max(top, harmonic)
            linear += 0.5 * rate * y[i, j] ** 2
            inertial += 0.5 * (rate * y[i, j]) ** 2
            inside += (0.5 if harmonic else 1.0) * equations[i, j] ** 2
            scale[i, j] = (harmonic >= 0) / np.sqrt(abs(frame.squares[i]) + max(rate, omega * omega))
            equations[i, j] *= scale[i, j]
    mean = total(energies) / m
    whole = total(squares) / m
    # The energy of a tiny motion is lost in the rounding of the potential, but linear theory has it.
    excess = linear - energy if abs(mean - linear) < noise else mean - energy
    if abs(mean - linear) >= noise and abs(excess) < 2 * noise:
        excess = 0.0
    error = np.sqrt(inner_product(equations, equations) / energy + (excess / energy) ** 2)
    outside = max(whole - inside, 0.0)
    neglect = np.sqrt(outside / energy) / ((top + 1) * omega)
    return excess, error, neglect, np.sqrt(whole / inertial), np.sqrt(outside / inertial)


@kernel
def survey(frame: Frame, grid: Grid, mass: Any, y: Any, omega: float, other: Any, risks: Any) -> Any:
    """Return the purity of `y` in the metric `mass` (k, k), and its fundamental's match with `other`'s.

    `risks` (k, h) gets each higher harmonic's share of the speed over its detuning from its mode.
    """
    k = len(y)
    first = int(frame.split == 0)
    whole = own = mixed = others = 0.0
    for i in range(k):
        for j in range(y.shape[1]):
            harmonic = grid.harmonics[int(i >= frame.split), j]
            momentum = 0.0
            for row in range(k):
                is_same_group = (row < frame.split) == (i < frame.split)
                momentum += mass[i, row] * y[row, j] if is_same_group else 0.0
            whole += harmonic**2 * y[i, j] * momentum
            if harmonic == 1:
                own += y[i, j] * momentum
                mixed += other[i, j] * momentum
            rate = (harmonic * omega) ** 2
            square = frame.squares[i]
            power = (harmonic * y[i, j]) ** 2
            risks[i, j] = (harmonic > 1) * power * abs((square + rate) / (square - rate))
    for i in range(frame.split or k):
        for row in range(frame.split or k):
            others += other[i, first] * mass[i, row] * other[row, first]
    for i in range(0, risks.size, LANES):
        store(risks, (0, i), load(risks, (0, i)) / whole)
    return own / whole, mixed**2 / (own * others)
