"""What is doubtful in the description of a study's robots, said once however many have it."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from softmodes.specs.doubts import part_doubts
from softmodes.specs.sections import SIZE_KEYS
from softmodes.study.robots import Robots

#: What `part_doubts` depends on.
_FIELDS = {
    "length",
    "start",
    "end",
    "area",
    "hollow",
    "pressure",
    "max_pressure",
    "shear_modulus",
    *SIZE_KEYS,
}


def robot_doubts(robots: Robots) -> Iterator[str]:
    """A sentence on each doubt, for the first robot that has it."""
    yield from robots.angle_doubts
    indices = []
    for axis in robots.axes:
        fields = [key.rpartition(".")[2] for key in axis.keys]
        matters = any(field in _FIELDS or field.startswith("offset") for field in fields)
        indices.append(range(len(axis.labels) if matters else 1))
    seen: set[str] = set()
    for place in product(*indices):
        point = int(np.ravel_multi_index(place, robots.shape)) if place else 0
        rod = robots[point]
        if not (
            rod.tendons or rod.chambers or rod.masses or robots.sets("shear_modulus") or rod.sections[1:]
        ):
            return
        for kind, sentence in part_doubts(rod).items():
            if kind not in seen:
                seen.add(kind)
                yield f"[robot] {sentence.removesuffix('.')}{robots.where(point)}."
