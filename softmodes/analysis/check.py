"""Check an orbit apart from the solver that found it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from softmodes.analysis.prepared import MAX_REFINEMENTS, Prepared
from softmodes.analysis.sampling import off_grid_state
from softmodes.motion.offsets import Offsets, is_small
from softmodes.records import Orbit
from softmodes.specs.settings import RESIDUAL_BOUND

#: One more than the solver's, so that a rule too short for the motion shows as a residual.
_GAUSS_POINTS = 5
#: A small motion has fewer harmonics than this. Slopes at the samples of a longer series would be costly.
_FEW_HARMONICS = 32


class Check(NamedTuple):
    """An orbit's `residual` on `prepared`, the coarsest quadrature that resolves it, and any `fault`."""

    prepared: Prepared
    residual: float
    fault: str


def check(prepared: Prepared, orbit: Orbit, energy: float) -> Check:
    """Test the full equations of motion, with no symmetry assumed, and that the energy is `energy` (J).

    The residual is the largest force error over the largest inertial force, both in the norm of the inverse
    mass matrix at the equilibrium.
    """
    state = off_grid_state(orbit)
    if fault := prepared.system.fault(state[0]):
        return Check(prepared, np.nan, f"in the motion that was found, {fault}")
    for _ in range(MAX_REFINEMENTS):
        forces = prepared.system.forces(state)
        if prepared.resolves(state, forces[-1], energy):
            break
        prepared = prepared.finer
    else:
        return Check(prepared, np.nan, "the rod curls more sharply than its quadrature can follow")
    residual = _residual(prepared, prepared.modes.shapes.T @ forces[:-1], state)
    if not residual < RESIDUAL_BOUND:
        if (exact := _small_residual(prepared, orbit, energy)) < RESIDUAL_BOUND:
            return Check(prepared, exact, "")
        return Check(prepared, residual, f"the residual, {residual:.1e}, is not below {RESIDUAL_BOUND:g}")
    miss = np.abs(forces[-1] - prepared.equilibrium.energy - energy).max()
    if not miss <= 10 * RESIDUAL_BOUND * energy + prepared.energy_noise:
        return Check(prepared, residual, f"the orbit misses its energy by {miss:.1e} J")
    return Check(prepared, residual, "")


def _residual(prepared: Prepared, error: np.ndarray, state: np.ndarray) -> float:
    inertia = prepared.to_modal @ state[2]
    return float(np.sqrt((error * error).sum(axis=0).max() / (inertia * inertia).sum(axis=0).max()))


def _small_residual(prepared: Prepared, orbit: Orbit, energy: float) -> float:
    """The residual of a small motion without the forces' rounding; infinite if it fails another test.

    In a stiff model, even the last digit of the mean configuration makes a large constant force. So the
    error's constant part is judged by the displacement that would remove it, as a share of the amplitude.
    """
    is_resolved = energy >= prepared.least_energy
    if not (is_small(prepared.system, energy) and is_resolved and orbit.harmonics[-1] < _FEW_HARMONICS):
        return np.inf
    amplitudes = orbit.amplitudes.copy()
    amplitudes[0] -= prepared.equilibrium.q
    state = off_grid_state(replace(orbit, amplitudes=amplitudes))
    forces = Offsets(prepared.system, prepared.equilibrium, energy, _GAUSS_POINTS).forces(state)
    if not np.abs(forces[-1] - energy).max() <= 10 * RESIDUAL_BOUND * energy:
        return np.inf
    error = prepared.modes.shapes.T @ forces[:-1]
    constant = error.mean(axis=1)
    shift = np.linalg.norm((constant + prepared.imbalance) / prepared.modes.omega) / np.sqrt(2 * energy)
    return max(_residual(prepared, error - constant[:, None], state), float(shift))
