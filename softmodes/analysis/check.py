"""Check an orbit apart from the solver that found it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from softmodes.analysis.prepared import MAX_REFINEMENTS, Prepared
from softmodes.analysis.sampling import off_grid_state
from softmodes.compiled import LANES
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
    return check_all(prepared, [orbit], [energy])[0]


def check_all(
    prepared: Prepared, orbits: Sequence[Orbit], energies: Sequence[float], levels: int = MAX_REFINEMENTS
) -> list[Check]:
    """As `check`, for several orbits at the overhead of one, on up to so many `levels` of quadrature."""
    if not orbits:
        return []
    states = [off_grid_state(orbit) for orbit in orbits]
    sizes = np.array([state.shape[2] for state in states])
    starts = np.cumsum(sizes) - sizes
    state = np.concatenate(states, axis=2)
    forces = prepared.system.forces(state)
    few = starts[:, None] + sizes[:, None] // LANES * np.arange(LANES)
    are_resolved = prepared.resolves(state[:, :, few], forces[-1, few], np.array(energies)).tolist()
    residuals = _residuals(prepared, prepared.modes.shapes.T @ forces[:-1], state, starts).tolist()
    heights = forces[-1] - prepared.equilibrium.energy
    misses = np.maximum.reduceat(np.abs(heights - np.repeat(energies, sizes)), starts).tolist()

    checks = []
    for index, (orbit, energy) in enumerate(zip(orbits, energies, strict=True)):
        if fault := prepared.system.fault(states[index][0]):
            checks.append(Check(prepared, np.nan, f"in the motion that was found, {fault}"))
        elif are_resolved[index]:
            checks.append(_judge(prepared, orbit, energy, residuals[index], misses[index]))
        elif levels > 1:
            checks += check_all(prepared.finer, [orbit], [energy], levels - 1)
        else:
            checks.append(
                Check(prepared, np.nan, "the rod curls more sharply than its quadrature can follow")
            )
    return checks


def _judge(prepared: Prepared, orbit: Orbit, energy: float, residual: float, miss: float) -> Check:
    """`miss` is the largest error of the energy, in J."""
    if not residual < RESIDUAL_BOUND:
        if (exact := _small_residual(prepared, orbit, energy)) < RESIDUAL_BOUND:
            return Check(prepared, exact, "")
        return Check(prepared, residual, f"the residual, {residual:.1e}, is not below {RESIDUAL_BOUND:g}")
    if not miss <= 10 * RESIDUAL_BOUND * energy + prepared.energy_noise:
        return Check(prepared, residual, f"the orbit misses its energy by {miss:.1e} J")
    return Check(prepared, residual, "")


def _residuals(prepared: Prepared, error: np.ndarray, state: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each orbit whose samples begin at one of `starts`."""
    inertia = prepared.to_modal @ state[2]
    worst, largest = (np.maximum.reduceat((force * force).sum(axis=0), starts) for force in (error, inertia))
    return np.sqrt(worst / largest)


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
    (swinging,) = _residuals(prepared, error - constant[:, None], state, np.zeros(1, int))
    return float(max(swinging, shift))
