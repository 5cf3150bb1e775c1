"""The choice of steps for `radau`. For a model or inputs that are not compiled, the loop runs in Python."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload, register_jitable

from softmodes.compiled import LANES
from softmodes.compiled.jit import call, kernel
from softmodes.compiled.radau import (
    MIDDLE,
    NODES,
    Stages,
    accelerate,
    accept,
    correct,
    estimate,
    factorize,
    predict,
    repeat,
    take_mass,
)

FINISHED, PAUSED, STUCK = range(3)
#: What the loop remembers between calls: the time; the step that it would like; the step of the factors,
#: or 0; the largest size of the motion so far; Newton's iterations that a fresh Jacobian might have saved;
#: the row of the path that is due; the time before which a jump or a kink seems to lie; and
#: whether the last attempt converged slowly, and whether it met forces that are not finite.
TIME, WISH, FACTORED, SIZE, WASTE, DUE, SUSPECT, IS_SLOW, IS_OUTSIDE = range(9)
#: A `WASTE` that asks for a Jacobian at the start of the next step, since no guess can be trusted.
LOST = math.inf
_MOST_ITERATIONS = 16
#: Above this ratio of successive corrections, the next step gets its own mass matrix. That is a third
#: of the Jacobian, and the part that changes most.
_SLOW = 0.1
#: An error so many times too large comes from a jump or a kink. Across one, an estimate can be small by
#: chance, so there it must be that much smaller.
_ROUGH = 100.0
#: A step below this share of the time is lost in its rounding.
_INSTANT = 1e-14


class Accuracy(NamedTuple):
    """A step may err by `tolerance` times the size of the motion, or by `noise` if that is more.

    Newton's errors add up, so all those within `horizon` (s) share that allowance. No step is `shortest` (s).
    """

    tolerance: float
    noise: float
    horizon: float
    shortest: float


class Course(NamedTuple):
    """The `times` (k,) to report, and the `inputs` (k, m) there, which are linear in between.

    No step that begins before `times[i]` passes `times[stops[i]]`. `path` (k, 2, n) gets q and its speed.
    """

    times: np.ndarray
    inputs: np.ndarray
    stops: np.ndarray
    path: np.ndarray


@kernel
def advance(model: Any, stages: Stages, pace: Any, accuracy: Accuracy, course: Course, attempts: int) -> int:
    """Attempt so many steps, or fewer if the course ends first or no step succeeds.

    `model` is (address, drive, drive for Jacobians, work), or an object with the methods `drive`, `evaluate`,
    `weigh` and `differentiate` for `advance.py_func`.
    """
    times = course.times
    for _ in range(attempts):
        due = int(pace[DUE])
        if due == len(times):
            break
        time = pace[TIME]
        if not pace[WISH] > max(accuracy.shortest, _INSTANT * time):
            return STUCK
        stop = times[course.stops[due]]
        pieces = np.ceil((stop - time) / pace[WISH])
        step = (stop - time) / pieces
        end = stop if pieces == 1 else time + step
        _prepare(model, stages, pace, course, step)
        iterations, rate, size = _converge(model, stages, pace, accuracy, course, step)
        pace[IS_OUTSIDE] = not math.isfinite(rate)
        if not iterations:
            pace[WISH] = step / 2
            pace[WASTE] = LOST
            continue
        allowed = accuracy.tolerance * size / (_ROUGH if time < pace[SUSPECT] else 1.0)
        error = estimate(stages, step, times[due] < end) / max(allowed, accuracy.noise)
        if step < 10 * _INSTANT * time:
            error = min(error, 1.0)  # No jump can be located more closely.
        pace[WASTE] += max(iterations - 2, 0)
        pace[IS_SLOW] = rate > _SLOW
        growth = min(0.85 / (error + 1e-7) ** 0.125, 0.45 / (rate + 0.05))
        if error <= 1:
            pace[DUE] = accept(stages, time, step, end, times, course.path, due)
            pace[TIME] = end
            pace[SIZE] = size
            # A step that a stop cut short says nothing against a longer one.
            pace[WISH] = max(step * growth, pace[WISH] if growth > 1 else 0.0)
        elif error < _ROUGH and time >= pace[SUSPECT]:
            pace[WISH] = step * growth
        else:
            pace[WISH] = step / 4
            pace[SUSPECT] = end
    return FINISHED if pace[DUE] == len(times) else PAUSED


@register_jitable(_nrt=False, error_model="numpy")
def _prepare(model: Any, stages: Stages, pace: Any, course: Course, step: float) -> None:
    """Renew the Jacobian and its factors as needed, and guess the stages."""
    if pace[WASTE] > 2 * len(stages.seeds):
        lane = 0
        if pace[WASTE] < LOST:
            _guess(stages, pace, step)
            lane = MIDDLE
        else:
            repeat(stages, 0)
        _drive(model, stages, pace, course, step)
        repeat(stages, lane)
        _differentiate(model, stages, pace[TIME] + step * NODES[0, lane])
        pace[WASTE] = 0.0
        pace[FACTORED] = 0.0
    elif pace[IS_SLOW]:
        _guess(stages, pace, step)
        repeat(stages, MIDDLE)
        _weigh(model, stages)
        pace[FACTORED] = 0.0
    _guess(stages, pace, step)


@register_jitable(_nrt=False, error_model="numpy")
def _guess(stages: Stages, pace: Any, step: float) -> None:
    if abs(pace[FACTORED] - step) > 1e-6 * step:
        factorize(stages, step)
        pace[FACTORED] = step
    predict(stages, step)
    correct(stages, step)


@register_jitable(_nrt=False, error_model="numpy")
def _converge(
    model: Any, stages: Stages, pace: Any, accuracy: Accuracy, course: Course, step: float
) -> tuple[int, float, float]:
    """Newton's iterations, or 0 if they failed; the mean ratio of corrections; the size of the motion."""
    share = min(max(step / accuracy.horizon, 1e-5), 0.05)
    first = before = rate = 0.0
    # The share of a correction that may be left as error. The first ratios flatter, being mostly linear.
    doubt = 0.1
    for count in range(_MOST_ITERATIONS):
        _drive(model, stages, pace, course, step)
        _evaluate(model, stages)
        change, size = correct(stages, step)
        if not math.isfinite(change + size):
            return 0, math.nan, 0.0
        size = max(size, pace[SIZE])
        goal = max(share * accuracy.tolerance * size, 0.1 * accuracy.noise)
        if count:
            rate = (change / first) ** (1 / count)
            doubt = min(max(doubt, 2 * change / before), 1.0)
        else:
            first = change
        if change * (doubt if count else 1.0) <= goal:
            return count + 1, rate, size
        if rate > 3 or (count > 2 and change * rate ** (_MOST_ITERATIONS - count) > goal):
            break
        before = change
        accelerate(stages, count)
    return 0, 1.0, 0.0


@kernel
def interpolate(stages: Stages, pace: Any, course: Course, step: float) -> None:
    """Fill `stages.inputs` from the course."""
    due = int(pace[DUE])
    since = pace[TIME] - course.times[due - 1]
    interval = course.times[due] - course.times[due - 1]
    for i in range(len(stages.inputs)):
        first = course.inputs[due - 1, i]
        slope = (course.inputs[due, i] - first) / interval
        for lane in range(LANES):
            stages.inputs[i, lane] = first + slope * (since + step * NODES[0, lane])


def _drive(model: Any, stages: Stages, pace: Any, course: Course, step: float) -> None:
    """Fill `stages.inputs` for `stages.state`."""
    model.drive(stages, pace, course, step)


def _evaluate(model: Any, stages: Stages) -> None:
    """Fill `stages.values`."""
    model.evaluate(stages)


def _weigh(model: Any, stages: Stages) -> None:
    """Renew the mass matrix in `stages.jacobian`. All lanes hold one state."""
    model.weigh(stages)


def _differentiate(model: Any, stages: Stages, time: float) -> None:
    """Fill `stages.jacobian`. All lanes hold one state, of this `time`."""
    model.differentiate(stages, time)


@overload(_drive, jit_options={"_nrt": False}, strict=False)
def _drive_natively(model: Any, stages: Any, pace: Any, course: Any, step: Any) -> Any:
    def drive(model: Any, stages: Stages, pace: Any, course: Course, step: float) -> None:
        interpolate(stages, pace, course, step)

    return drive


@overload(_evaluate, jit_options={"_nrt": False}, strict=False)
def _evaluate_natively(model: Any, stages: Any) -> Any:
    def evaluate(model: Any, stages: Stages) -> None:
        where, rod, _, work = model
        call(where, (rod, stages.state, stages.inputs, stages.seeds[:0], stages.values, stages.slopes, work))

    return evaluate


@overload(_weigh, jit_options={"_nrt": False}, strict=False)
def _weigh_natively(model: Any, stages: Any) -> Any:
    def weigh(model: Any, stages: Stages) -> None:
        where, _, rod, work = model
        call(
            where,
            (rod, stages.state, stages.inputs, stages.mass_seeds, stages.values, stages.mass_slopes, work),
        )
        take_mass(stages)

    return weigh


@overload(_differentiate, jit_options={"_nrt": False}, strict=False)
def _differentiate_natively(model: Any, stages: Any, time: Any) -> Any:
    def differentiate(model: Any, stages: Stages, time: float) -> None:
        where, _, rod, work = model
        call(where, (rod, stages.state, stages.inputs, stages.seeds, stages.values, stages.slopes, work))

    return differentiate
