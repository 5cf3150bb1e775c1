"""The reference's linear modes, and which of them are judged unless the user says."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from softmodes.errors import InputError
from softmodes.results.selection import Robot
from softmodes.schema import ModeClass, Status

#: Whatever excites the first mode also excites those within this share of its frequency.
NEAR = 0.1


class JudgedMode(NamedTuple):
    """`frequency` is in Hz. It is infinite if the reference has no such mode, and NaN if it is unknown."""

    number: int
    frequency: float = math.nan
    motion: ModeClass = ModeClass.unknown


def near_modes(robot: Robot) -> tuple[int, ...]:
    """Mode 1, and each selected mode whose frequency is not known to be more than `NEAR` above it."""
    higher = sorted(set(robot.selection.modes) - {1})
    if not higher or not math.isfinite(first := linear_mode(robot, 1).frequency):
        return (1,)
    modes = [1]
    for mode in higher:
        if linear_mode(robot, mode).frequency > (1 + NEAR) * first:
            break
        modes.append(mode)
    return tuple(modes)


def linear_mode(robot: Robot, mode: int) -> JudgedMode:
    """The reference's mode. Without a reference in reach, it is the largest model's."""
    selection = robot.selection
    if selection.is_reference.any():
        return _selected(robot, leading_model(robot), mode) or _solved(robot, mode) or JudgedMode(mode)
    found = (_stored(robot, mode) or _solved(robot, mode)) if selection.reference else None
    return found or _selected(robot, leading_model(robot), mode) or JudgedMode(mode)


def leading_model(robot: Robot) -> int:
    """The place of the reference, or of the largest model if the selection has no reference."""
    selection = robot.selection
    return int((selection.is_reference if selection.is_reference.any() else selection.dofs).argmax())


def _selected(robot: Robot, model: int, mode: int) -> JudgedMode | None:
    branch = model, robot.selection.modes.index(mode)
    if robot["status"][branch][0] == Status.no_such_mode:
        return JudgedMode(mode, math.inf)
    if math.isnan(frequency := float(robot["linear_frequency"][branch])):
        return None
    return JudgedMode(mode, frequency, ModeClass(robot["mode_class"][branch]))


def _stored(robot: Robot, mode: int) -> JudgedMode | None:
    origin = robot.selection.origin
    with suppress(InputError):
        branch = origin.branch(robot.labels, origin.reference or "", mode) if origin.store else None
        if branch and math.isfinite(frequency := float(branch.values.get("linear_frequency", math.nan))):
            return JudgedMode(mode, frequency, ModeClass(int(branch.values["mode_class"])))
    return None


def _solved(robot: Robot, mode: int) -> JudgedMode | None:
    """Solved here, for a robot that has orbits while this branch of its reference is out of reach."""
    if not mode or Status.converged not in robot["status"]:
        return None
    status = robot["status"][robot.selection.is_reference]
    if Status.unstable_equilibrium in status:
        return None
    with suppress(ArithmeticError, InputError, np.linalg.LinAlgError):
        spec = robot.selection.origin.reference_spec(robot.labels)
        if spec.holds_code:
            return None
        if mode > spec.dofs:
            return JudgedMode(mode, math.inf)
        from softmodes.analysis.prepared import prepare

        reference = prepare(spec)
        frequency = float(reference.modes.omega[mode - 1]) / (2 * np.pi)
        return JudgedMode(mode, frequency, ModeClass(reference.classes[mode - 1]))
    return None
