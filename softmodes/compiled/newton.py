"""Damped Newton steps on grids of harmonics. For a model that is not compiled, the loops run in Python."""

import math
from typing import Any, NamedTuple

from numba.extending import overload, register_jitable

from softmodes.compiled.balance import Frame, Grid, analyze, synthesize
from softmodes.compiled.band import Band
from softmodes.compiled.jit import call, kernel
from softmodes.compiled.krylov import absorb, begin, finish, propose
from softmodes.compiled.scratch import Scratch, divide, zeroed_size

FAILED, CONVERGED, NEEDS_HARMONICS, NEEDS_BAND = range(4)
_MAX_STEPS = 20
_KRYLOV_TOLERANCE = 1e-3
#: GMRES is slow if after this many iterations it is less than a third of the way.
_TRIAL = 10


class Goal(NamedTuple):
    """What to solve for. `energy`, `floor` and `noise` are as for `analyze`.

    The error must fall below `largest_error` and, if the grid may grow, the residual below `tolerance`. A
    residual below `acceptable` is reported before the grid grows. Where the error is below `banded`, a slow
    GMRES asks for a `Band`. The solve fails once it has made `allowance` evaluations.
    """

    energy: float
    floor: float
    noise: float
    largest_error: float
    tolerance: float
    acceptable: float
    banded: float
    allowance: float


@kernel
def solve(
    model: Any,
    frame: Frame,
    grids: Any,
    usable: int,
    growth: int,
    band: Band,
    block: Any,
    y: Any,
    omega: float,
    goal: Goal,
) -> tuple[int, int, float, float, float, float, int]:
    """Improve the amplitudes `y` (k, h) on the first of `grids`, and on the first `usable` ones as needed.

    The caller could grow the first grid `growth` times. `model` is (address, table, table for derivatives,
    work), or an object with the methods `evaluate` and `differentiate` for `solve.py_func`.

    The amplitudes are left at the start of `block`. Return a verdict, the last grid's index, ω, the error,
    the residual, the poorest ratio of errors, and the number of samples at which the model was evaluated.
    """
    n, k = len(frame.rest), len(frame.rows)
    index = spent = 0
    worst = 0.0
    while True:
        grid = grids[index]
        h, m = grid.harmonics.shape[1], len(grid.analysis) // 2
        scratch = divide(block, n, k, h, m)
        _start(y, scratch.y, block[k * h : zeroed_size(n, k, h, m)])
        y = scratch.y
        verdict, omega, error, residual, ratio, spent = _solve_stage(
            model, frame, grid, scratch, band, omega, goal, index < growth, spent
        )
        worst = max(worst, ratio)
        if verdict != NEEDS_HARMONICS or index + 1 == usable or max(error, residual) < goal.acceptable:
            return verdict, index, omega, error, residual, worst, spent
        index += 1


@kernel
def _start(y: Any, wider: Any, rest: Any) -> None:
    """Copy `y` into `wider`, which may begin at the same place, and clear the `rest`."""
    for i in range(len(y) - 1, -1, -1):
        for j in range(wider.shape[1] - 1, -1, -1):
            wider[i, j] = y[i, j] if j < y.shape[1] else 0.0
    for i in range(len(rest)):
        rest[i] = 0.0


@register_jitable(_nrt=False, error_model="numpy")
def _solve_stage(
    model: Any,
    frame: Frame,
    grid: Grid,
    scratch: Scratch,
    band: Band,
    omega: float,
    goal: Goal,
    may_grow: bool,
    spent: int,
) -> tuple[int, float, float, float, float, int]:
    samples = scratch.state.shape[2]
    error = residual = math.inf
    length = stride = stretch = worst = 0.0
    steps = 0
    while True:
        synthesize(frame, grid, scratch, stride, omega)
        _evaluate(model, scratch)
        spent += samples
        excess, tried, neglect, force, tail = analyze(
            frame, grid, scratch, omega, goal.energy, goal.floor, goal.noise
        )
        if tried < (1 - 0.1 * length) * error:
            worst = max(worst, tried / error)
            error = tried
            residual = force
            if error < goal.largest_error and (residual < goal.tolerance or not may_grow):
                return CONVERGED, omega, error, residual, worst, spent
            # To solve a stage more exactly than its harmonics allow would be wasted.
            is_exhausted = error < (0.5 if steps else 0.03) * neglect
            if may_grow and is_exhausted and tail > 0.5 * goal.tolerance:
                return NEEDS_HARMONICS, omega, error, residual, worst, spent
            # Where one step could finish, a few more Krylov iterations cost less than another step.
            needed = 0.1 * goal.tolerance / residual
            share = min(_KRYLOV_TOLERANCE, needed) if needed > 0.01 * error else _KRYLOV_TOLERANCE
            stretch, count, is_slow = _newton_step(
                model, frame, grid, scratch, band, omega, goal.energy, excess, share, error < goal.banded
            )
            spent += count * samples
            if is_slow:
                return NEEDS_BAND, omega, error, residual, worst, spent
            length = stride = 0.2 / max(abs(stretch), 0.2)
            steps += 1
        else:
            stride = -0.6 * length
            length = 0.4 * length
        if steps > _MAX_STEPS or spent > goal.allowance or not (length > 0.005 and math.isfinite(stretch)):
            return FAILED, omega, error, residual, 1.0, spent
        omega *= math.exp(stride * stretch)


@register_jitable(_nrt=False, error_model="numpy")
def _newton_step(
    model: Any,
    frame: Frame,
    grid: Grid,
    scratch: Scratch,
    band: Band,
    omega: float,
    energy: float,
    excess: float,
    share: float,
    may_give_up: bool,
) -> tuple[float, int, bool]:
    """Fill `scratch.step`, which may leave a `share` of the error.

    Return the change in ln ω, the number of iterations, and whether it gave up instead, since it was slow.
    """
    size = math.sqrt(energy)
    start = left = begin(frame, grid, scratch, band, omega, size, excess)
    count = 0
    while count < len(scratch.triangle) and left > share * start:
        if may_give_up and count == _TRIAL and left > share ** (1 / 3) * start:
            return 0.0, count, True
        propose(frame, grid, scratch, band, omega, size, count)
        _differentiate(model, scratch)
        left = absorb(frame, grid, scratch, size, count)
        count += 1
    return finish(scratch, band, size, count), count, False


def _evaluate(model: Any, scratch: Scratch) -> None:
    """Fill `scratch.forces` at `scratch.state`."""
    model.evaluate(scratch)


def _differentiate(model: Any, scratch: Scratch) -> None:
    """Fill `scratch.change` along `scratch.seed`, at the state that was evaluated last."""
    model.differentiate(scratch)


@overload(_evaluate, jit_options={"_nrt": False}, strict=False)
def _evaluate_natively(model: Any, scratch: Any) -> Any:
    def evaluate(model: Any, scratch: Scratch) -> None:
        where, table, _, work = model
        call(where, (table, scratch.state, scratch.seed[:0], scratch.forces, scratch.change, work))

    return evaluate


@overload(_differentiate, jit_options={"_nrt": False}, strict=False)
def _differentiate_natively(model: Any, scratch: Any) -> Any:
    def differentiate(model: Any, scratch: Scratch) -> None:
        where, _, table, work = model
        call(where, (table, scratch.state, scratch.seed, scratch.forces[:0], scratch.change, work))

    return differentiate
