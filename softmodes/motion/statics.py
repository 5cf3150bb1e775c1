"""A plant's stable shape under constant inputs."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from softmodes.motion.equilibrium import find_equilibrium
from softmodes.motion.plant import Plant
from softmodes.system import System


def find_statics(plant: Plant, u: np.ndarray) -> np.ndarray:
    """The q (n,) that the plant reaches as its inputs go slowly from `nominal` to u (k,).

    It raises `UnstableEquilibriumError` if there is none.
    """
    if np.array_equal(u, plant.nominal):
        return plant.rest.copy()
    ramp = _Ramp(plant, u, plant.rest, plant.system.energy_scale, plant.system.precision)
    return find_equilibrium(cast(System, ramp)).q


@dataclass(frozen=True)
class _Ramp:
    """As much of a `System` as the search for an equilibrium needs. Its load is the change of the inputs."""

    plant: Plant
    u: np.ndarray
    guess: np.ndarray
    energy_scale: float
    precision: float

    def loaded(self, share: float) -> "_Ramp":
        return replace(self, u=(1 - share) * self.plant.nominal + share * self.u)

    def anchored(self, q: np.ndarray) -> "_Ramp":
        return self

    def forces(self, state: np.ndarray) -> np.ndarray:
        q, v, a = np.ascontiguousarray(state.transpose(0, 2, 1))
        u = np.tile(self.u, (len(q), 1))
        return np.vstack([self.plant.residual(q, v, a, u).T, self.plant.potential(q, u)])

    def slopes(self, state: np.ndarray) -> np.ndarray:
        q, v, a = np.ascontiguousarray(state.transpose(0, 2, 1))
        slopes = self.plant.slopes(q, v, a, np.tile(self.u, (len(q), 1)))
        # The search does not read the energy's row.
        return np.pad(np.transpose(slopes[:3], (2, 3, 0, 1)), [(0, 1), (0, 0), (0, 0), (0, 0)])
