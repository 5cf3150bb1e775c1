"""How a model at rest differs from the reference at rest."""

import math

import numpy as np

from softmodes.choice.strains import Theories
from softmodes.results.selection import Robot

#: Fewer points along the rod do not give its length.
_LEAST_POINTS = 8


def static_offset(robot: Robot, model: int, point: tuple[int, int], limit: float) -> float:
    """The distance between the equilibria at these places along `s` and `component`, or NaN.

    Without the reference's values, only the largest distance is known. It stands in if it is over `limit`.
    """
    selection = robot.selection
    if selection.is_reference.any():
        positions = robot["equilibrium_position"][:, *point]
        return abs(float(positions[model] - positions[selection.is_reference.argmax()]))
    largest = float(robot["static_error"][model])
    return largest if _is_backbone(robot) and largest > limit else math.nan


def extension(robot: Robot, theories: Theories, model: int) -> float:
    """By how much the reference at rest is longer than a model that lacks its stretch, in m. Or NaN."""
    selection = robot.selection
    if (
        "stretch" not in theories.lacking(model)
        or not selection.is_reference.any()
        or not _is_backbone(robot)
    ):
        return math.nan
    backbones = robot["equilibrium_position"]
    return _length(robot, backbones[selection.is_reference.argmax()]) - _length(robot, backbones[model])


def axial_offsets(robot: Robot, extension: float) -> np.ndarray:
    """How far a change of length moves the backbone (s, component) at rest, if it scales it evenly."""
    backbone = robot["equilibrium_position"][robot.selection.is_reference.argmax()]
    if math.isnan(extension):
        return np.full_like(backbone, np.nan)
    return np.abs(extension * backbone) / _length(robot, backbone)


def _length(robot: Robot, backbone: np.ndarray) -> float:
    """Of the line from the base through the points (s, component)."""
    ordered = backbone[np.argsort(robot.selection.labels("s"))]
    return float(np.linalg.norm(np.diff(ordered, axis=0, prepend=0), axis=1).sum())


def _is_backbone(robot: Robot) -> bool:
    """Whether the selection holds whole positions, from near the base to the tip."""
    selection = robot.selection
    components = "".join(sorted(selection.labels("component")))
    s = selection.labels("s")
    is_whole = len(s) >= _LEAST_POINTS and s.max() == 1
    return selection.units("frechet") == "m" and components in ("xz", "xyz") and is_whole
