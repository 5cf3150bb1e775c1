"""The backbones of a robot's models in one mode and at one energy, for pictures and animations."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from softmodes.cautions import MARKED
from softmodes.errors import InputError
from softmodes.records import Orbit
from softmodes.results.orbits import backbone, find_orbit
from softmodes.results.selection import Robot
from softmodes.schema import ModeClass, Status
from softmodes.specs.model import ModelSpec

_POINTS = np.linspace(0, 1, 61)


@dataclass
class Scene:
    """`orbits` and `flags` are keyed by a model's place. `absent` says why each of the others has none."""

    robot: Robot
    mode: int
    #: The energy's place in the selection.
    level: int
    run_code: bool
    orbits: dict[int, tuple[ModelSpec, Orbit]] = field(default_factory=dict)
    flags: dict[int, list[str]] = field(default_factory=dict)
    absent: dict[int, str] = field(default_factory=dict)
    #: The axis that is drawn across the rod: y for a mode that bends out of the plane.
    across: str = "x"

    @property
    def energy(self) -> float:
        return float(self.robot.selection.energies[self.level])

    @property
    def clock(self) -> float:
        """The period, in s, of the reference, or else of the last model."""
        references = [model for model in self.orbits if self.robot.selection.is_reference[model]]
        _, orbit = self.orbits[(references or list(self.orbits))[-1]]
        return 2 * np.pi / orbit.omega

    def shapes(self, model: int, phases: np.ndarray, s: np.ndarray = _POINTS) -> np.ndarray:
        """The backbone (phase, s, 2), across and along the straight rod, in m. Phases are in rad."""
        spec, orbit = self.orbits[model]
        positions = backbone(spec, orbit.configuration(phases), s, self.run_code)
        return positions[:, ["xy".index(self.across), 2]].transpose(2, 0, 1)

    def bounds(self) -> np.ndarray:
        """The lowest and the highest (2, 2) that any backbone reaches, with a margin."""
        half = np.linspace(0, np.pi, 33)
        points = np.concatenate([self.shapes(model, half).reshape(-1, 2) for model in self.orbits])
        low = points.min(axis=0)
        high = points.max(axis=0)
        size = (high - low).max()
        margin = np.maximum(0.06 * size, (0.7 * size - (high - low)) / 2)
        return np.array([low - margin, high + margin])

    @property
    def tilt(self) -> float:
        """The angle of gravity from z toward x, in rad; 0 if there is none."""
        spec, _ = next(iter(self.orbits.values()))
        rod = spec.robot
        return rod.tilt if rod is not None and rod.gravity else 0.0

    @property
    def is_upright(self) -> bool:
        """Whether gravity points toward the base, so that z is drawn upward."""
        return bool(np.cos(self.tilt) < -1e-6)

    @property
    def gravity(self) -> np.ndarray | None:
        """Gravity's direction on the page, rightward and upward, unless it is plainly down."""
        across = np.sin(self.tilt)
        if self.across != "x" or abs(across) <= 1e-6:
            return None
        return np.array([across, -abs(np.cos(self.tilt))])


def find_scene(robot: Robot, mode: int, energy: Any, run_code: bool) -> Scene:
    """The orbits in a mode, at an energy label (default: the highest)."""
    selection = robot.selection
    level = -1 if energy is None else selection.energy_index(energy, robot.energy_scale)
    scene = Scene(robot, mode, level, run_code)
    column = selection.modes.index(mode)
    for model in range(len(selection.models)):
        cell = model, column, level
        if robot["status"][cell] == Status.no_such_mode:
            continue
        try:
            spec, orbit = find_orbit(robot, *cell)
            backbone(spec, orbit.generator[:, None], np.ones(1), run_code)
        except InputError as error:
            scene.absent[model] = str(error)
            continue
        scene.orbits[model] = spec, orbit
        scene.flags[model] = [caution.name for caution in MARKED if caution.where(robot)[cell]]
        if robot["mode_class"][model, column] == ModeClass.bend_y:
            scene.across = "y"
    return scene
