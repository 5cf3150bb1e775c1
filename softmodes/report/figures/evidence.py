"""What a figure may show: the robots that are computed, and values that stand above rounding."""

from collections.abc import Sequence

import numpy as np

from softmodes.results.completion import pending_cells
from softmodes.results.selection import Chunk, Robot, Selection
from softmodes.results.wording import measure, robot_text

#: Below this share of a quantity's size, a difference is rounding, or what the solver's tolerance leaves.
ROUNDING = 1e-9


class DrawnRobots:
    """The robots whose worst case is drawn: those with no pending cell in `modes`, or else all."""

    def __init__(self, selection: Selection, modes: Sequence[int]) -> None:
        self._selection = selection
        columns = [selection.modes.index(mode) for mode in modes]
        is_whole = np.zeros(len(selection), bool)
        for chunk in selection.chunks():
            is_whole[chunk.indices] = ~pending_cells(chunk)[:, :, columns].any(axis=(1, 2, 3))
        #: By a robot's flat index.
        self.is_drawn = is_whole if is_whole.any() else ~is_whole

    def subject(self) -> str:
        """The robots in words, for a title."""
        total = len(self._selection)
        drawn = int(self.is_drawn.sum())
        if total == 1:
            robot = self._selection.robot()
            unit = self._selection.units("energy")
            has_scale = unit != "J" and np.isfinite(robot.energy_scale)
            scale = f"1 {unit} = {measure(robot.energy_scale, 'J')}" if has_scale else ""
            return ", ".join(filter(None, [robot_text(robot), scale]))
        if drawn == total:
            return f"worst of {total:,} robots"
        return f"worst of the robots computed so far: {drawn:,} of {total:,}"


def distance_floor(part: Chunk | Robot, unit: str) -> np.ndarray:
    """Each robot's smallest distance that is no rounding, in the task space's `unit`."""
    sizes = [
        np.fmax.reduce(np.abs(part["equilibrium_position"]), axis=(-3, -2, -1)),
        np.fmax.reduce(part["frechet_max"], axis=(-3, -2, -1)),
    ]
    if unit == "m":
        sizes.append(part["length"])
    return ROUNDING * np.nan_to_num(np.fmax.reduce(sizes))


def without_rounding(values: np.ndarray, floor: np.ndarray | float) -> np.ndarray:
    """`values`, with zero for those below `floor`, which runs along their leading axes."""
    floor = np.reshape(floor, np.shape(floor) + (1,) * (values.ndim - np.ndim(floor)))
    return np.where(np.abs(values) < floor, 0.0, values)
