"""The forces of a small motion, free of the rounding of the large forces that balance at the equilibrium."""

import numpy as np

from softmodes.motion.equilibrium import Equilibrium
from softmodes.system import System, at_rest

#: A motion is small below this share of the system's energy scale.
_SMALL = 1e-3


def is_small(system: System, energy: float) -> bool:
    """Whether `Offsets` serves at this `energy` (J). It needs exact slopes."""
    return system.has_exact_slopes and energy < _SMALL * system.energy_scale


class Offsets:
    """A system in offsets from its equilibrium, as far as harmonic balance needs one.

    A force is the integral of its slopes on the line from rest, by a Gauss rule of so many `points`.
    Its rounding then shrinks with the motion. `energy_scale` (J) is that of the motion.
    """

    def __init__(self, system: System, equilibrium: Equilibrium, energy_scale: float, points: int) -> None:
        self.dofs = system.dofs
        self.energy_scale = energy_scale
        self._system = system
        self._rest = at_rest(equilibrium.q)
        nodes, weights = np.polynomial.legendre.leggauss(points)
        self._rule = list(zip((nodes + 1) / 2, weights / 2, strict=True))

    def forces(self, state: np.ndarray) -> np.ndarray:
        """As `System.forces`, less their values at the equilibrium."""
        forces = np.zeros((self.dofs + 1, state.shape[2]))
        for share, weight in self._rule:
            forces += weight * np.einsum("ijpt,pjt->it", self.slopes(share * state), state)
        return forces

    def slopes(self, state: np.ndarray, columns: tuple[int, ...] | None = None) -> np.ndarray:
        return self._system.slopes(self._rest + state, columns)

    def rough(self) -> "Offsets":
        return self

    def native(self) -> None:
        return None
