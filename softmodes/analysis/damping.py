"""What a model's damping would do to its undamped orbits, and to an integrator's step."""

from functools import lru_cache

import numpy as np

from softmodes.analysis.prepared import Prepared
from softmodes.records import Orbit
from softmodes.system import System, at_rest

#: In the left half-plane, the edge of the fourth-order Runge-Kutta method's stable region lies between these.
_INSIDE, _OUTSIDE = 2.5, 3.0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)


def orbit_damping(prepared: Prepared, orbit: Orbit) -> float:
    """The energy that the damping would take in one period, over 4π times the orbit's energy."""
    system = _damped(prepared)
    if system is None:
        return 0.0
    # The power is even in time, so the midpoints of half a period give its mean.
    count = 2 * int(orbit.harmonics[-1]) + 16
    power = system.dissipation(orbit.state((np.arange(count) + 0.5) * np.pi / count)).mean()
    return float(power / (2 * orbit.omega * _height(prepared, orbit.generator)))


@lru_cache(maxsize=4)
def least_rate(prepared: Prepared) -> float:
    """The lowest rate (Hz) of stable fourth-order Runge-Kutta steps for the model linearized at rest."""
    omega, shapes = prepared.modes.omega, prepared.modes.shapes
    system = _damped(prepared)
    if system is None:
        return float(omega[-1] / np.sqrt(8))
    damping = shapes.T @ system.damping(prepared.equilibrium.q) @ shapes
    # The state is each mode's amplitude times its frequency, and its speed, which balances the matrix.
    turning = np.diag(omega)
    poles = np.linalg.eigvals(np.block([[0 * turning, turning], [-turning, -damping]]))
    poles = poles[np.abs(poles) >= _INSIDE / _OUTSIDE * np.abs(poles).max()]
    return float((np.abs(poles) / _stable_reach(poles / np.abs(poles))).max())


def _stable_reach(directions: np.ndarray) -> np.ndarray:
    """How far a pole times the step may go in each of these complex unit directions."""
    inside = np.full(len(directions), _INSIDE)
    gap = _OUTSIDE - _INSIDE
    while gap > 1e-14:
        gap /= 2
        z = (inside + gap) * directions
        growth = np.abs(1 + z + z**2 / 2 + z**3 / 6 + z**4 / 24)
        inside[growth <= 1] += gap
    return inside


@lru_cache(maxsize=4)
def _damped(prepared: Prepared) -> System | None:
    """The system with its damping settled, or None if it has none."""
    system = prepared.system.damped(prepared.modes.omega[0], prepared.modes.shapes[:, 0])
    return system if system.damping(prepared.equilibrium.q).any() else None


def _height(prepared: Prepared, q: np.ndarray) -> float:
    """The potential (J) above the equilibrium, as work: a difference of potentials would lose a small one."""
    rest = prepared.equilibrium.q
    path = rest[:, None] + np.outer(q - rest, (_NODES + 1) / 2)
    return float((q - rest) @ prepared.system.forces(at_rest(path))[:-1] @ _WEIGHTS / 2)
