"""The paper's continuation: a tangent predictor, Newton shooting, and an energy step that halves on failure.

The unknowns are the generator and the period. The paper's equation 5 asks that the motion from rest be back
after a period, and its equation 6 that it have the energy asked for. A motion from rest is the same backward
in time, so equation 5 holds if it rests again after half the period. If the mode has a mirror symmetry, a
quarter will do: the coordinates that the mirror flips then pass their equilibrium, and the others rest.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from softmodes.motion.flow import Flow, FlowError
from softmodes.motion.linear import LinearModes
from softmodes.records import Orbit
from softmodes.schema import LOST_IN_ROUNDING, Setback
from softmodes.solver.series_fit import Fitter
from softmodes.system import System, at_rest

#: The paper's N_max.
MAX_ITERATIONS = 8
#: The continuation stalls when its step falls below this share of the energy reached.
SMALLEST_STEP = 1e-5
#: Corrections that one requested energy may cost.
MAX_ATTEMPTS = 200
#: A correction of more than this share of the predictor's step has left for another branch.
_MOST_CORRECTION = 0.5
#: A step of over this share of the energy scale could clear a whole resonance.
_SHORT_STEP = 0.25
#: Its correction is held to this share of the amplitude, so far-spaced energies do not end on another branch.
_LONG_STEP_CORRECTION = 0.01
#: The integrator's tolerance near an orbit that is to be stored, and elsewhere. Newton aims for 10 times it.
_FINE, _ROUGH = 1e-11, 1e-7
#: If rounding takes a larger share of a motion that shooting misses, rounding is the cause.
_MOST_NOISE = 1e-7
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


class _Shot(NamedTuple):
    """`x` is the generator's offset in `Flow.norms`, then log(period). `tangent` is dx/d√(2 · energy).

    `path` (m, r) is q at equal steps over the `Fitter`'s share of the period.
    """

    energy: float
    x: np.ndarray
    tangent: np.ndarray
    path: np.ndarray


class Shooting:
    """Mode `index`, counted from 0, continued through the ascending `energies` (J).

    Each may cost `budget` times `MAX_ATTEMPTS` corrections.
    """

    def __init__(
        self, system: System, modes: LinearModes, index: int, energies: Sequence[float], budget: float = 1.0
    ) -> None:
        self.budget = budget
        self.system = system
        self.floor = modes.equilibrium.energy
        odd, even = modes.parities(index)
        self.flow = flow = Flow(system, modes, np.union1d(odd, even))
        self._fitter = Fitter(flow, modes, index)
        self._basis = flow.shapes / flow.omega
        self._rest = flow.rest[flow.rows]
        is_odd = np.isin(flow.rows, odd)
        self._has_rest = len(even) > 0
        #: Picks from (q − equilibrium, speed) what must vanish at the end of a shot.
        self._target = np.hstack([flow.norms[0] * is_odd, flow.norms[1] * ~is_odd])
        tangent = np.append(flow.norms[1] @ modes.shapes[flow.rows, index], 0.0)
        x = np.append(0 * flow.omega, math.log(2 * np.pi / modes.omega[index]))
        self._last = self._origin = _Shot(0.0, x, tangent, self._rest[None])
        self._ahead = sorted(energies, reverse=True)
        self._points: dict[float, _Shot] = {}
        self._hidden: set[float] = set()
        self._stall = self._trouble = ""
        if flow.is_too_stiff(self._fitter.share * math.exp(x[-1])):
            ratio = flow.omega.max() / modes.omega[index]
            self._give_up(f"{Setback.stiffness}, with a mode {ratio:.3g} times as fast")

    def orbit(self, energy: float) -> tuple[Orbit | None, str]:
        """The orbit at one of `energies`, or None and the reason."""
        while energy not in self._points and energy not in self._hidden and not self._stall:
            self._advance(self._ahead.pop())
        if energy in self._hidden:
            return None, LOST_IN_ROUNDING
        point = self._points.get(energy)
        if point is None:
            return None, self._stall
        try:
            return self._fitter.orbit(point.path, math.exp(point.x[-1]), energy), ""
        except FlowError as error:
            return None, f'shooting reached {energy:.6g} J, but {error}. Use method = "backbone"'

    def refine(self, orbit: Orbit, energy: float) -> tuple[Orbit | None, str]:
        """As `orbit`. A coarser result is no help, since each energy follows from the last."""
        return self.orbit(energy)

    def _advance(self, goal: float) -> None:
        step = goal - self._last.energy
        attempts = math.ceil(self.budget * MAX_ATTEMPTS)
        for _ in range(attempts):
            energy = goal if self._last.energy + 1.01 * step >= goal else self._last.energy + step
            step = energy - self._last.energy
            self._trouble = ""
            if point := self._correct(energy, _FINE if energy == goal else _ROUGH):
                self._last = point
                step = 2 * step
                if energy == goal:
                    self._points[goal] = point
                    return
            else:
                step /= 2
                if step < SMALLEST_STEP * self._last.energy:
                    break
        else:
            self._trouble = f"it {Setback.budget} of {attempts} corrections, which the solver's budget raises"
        if self.flow.noise(goal) > _MOST_NOISE:
            # That says nothing against the higher energies.
            self._hidden.add(goal)
            self._last = self._origin
            return
        self._give_up(self._trouble or "the branch probably folds there, which a trace would show")

    def _give_up(self, cause: str) -> None:
        self._stall = (
            f'shooting reached {self._last.energy:.6g} J and stalled: {cause}. Use method = "backbone"'
        )

    def _correct(self, energy: float, goal: float) -> _Shot | None:
        last = self._last
        size = math.sqrt(2 * energy)
        move = last.tangent * (size - math.sqrt(2 * last.energy))
        if not abs(move[-1]) < 0.5:  # The period would change too much.
            return None
        scale = np.append(np.full(len(move) - 1, size), 1.0)
        x = predicted = last.x + move
        reach = max(_MOST_CORRECTION * min(1.0, float(np.linalg.norm(move / scale))), 1e3 * _ROUGH)
        if energy - last.energy > _SHORT_STEP * self.system.energy_scale:
            reach = min(reach, _LONG_STEP_CORRECTION)
        previous = np.inf
        enough = 10 * max(goal, self.flow.noise(energy))
        for _ in range(MAX_ITERATIONS):
            tolerance = goal if previous < 3e-3 else _ROUGH
            try:
                errors, jacobian, path = self._shoot(x, energy, tolerance)
                inverse = np.linalg.inv(jacobian)
            except (FlowError, np.linalg.LinAlgError) as error:
                self._trouble = str(error) if isinstance(error, FlowError) else ""
                return None
            step = -inverse @ errors
            x = x + step * scale
            length = float(np.linalg.norm(step))
            is_within_reach = np.linalg.norm((x - predicted) / scale) < reach
            if not (is_within_reach and length < max(previous, 100 * _ROUGH)):
                return None
            # Convergence is quadratic, so the last two steps tell the error that is left.
            if tolerance == goal and previous < 1 and max(length, length**2 / previous**2) * length < enough:
                path = path[:, 0] + (step * scale) @ path[:, 1:]
                return _Shot(energy, x, inverse[:, -1] * scale / size, path)
            previous = max(length, _ROUGH)
        return None

    def _shoot(
        self, x: np.ndarray, energy: float, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Equations 5 and 6 as shares of the amplitude, and their derivatives by x in the same measure.

        The third result (m, r + 2, r) is q along the way, and its derivatives by x.
        """
        size = math.sqrt(2 * energy)
        samples = self._fitter.samples if tolerance == _FINE else 1
        times = np.arange(samples + 1) * (self._fitter.share * math.exp(x[-1]) / samples)
        start = np.zeros((len(x), 2, len(x) - 1))
        start[0, 0] = self._rest + self._basis @ x[:-1]
        start[1:, 0] = self._basis.T
        height, gradient = self._height(start[0, 0], energy)
        if not abs(height / energy - 1) < 1:
            raise FlowError("Newton's method does not converge, however short the step")
        path = self.flow.integrate(start, times, energy, tolerance)
        # The acceleration matters only for coordinates that must end at rest.
        rate = self.flow.rate(path[-1, :1]) if self._has_rest else path[-1, :1, ::-1]
        end = np.concatenate([path[-1], times[-1] / size * rate])
        end[0, 0] -= self._rest
        measured = self._target @ end.reshape(len(end), -1).T
        errors = np.append(measured[:, 0] / size, (height / energy - 1) / 2)
        jacobian = np.vstack([measured[:, 1:], np.append(gradient @ self._basis / size, 0.0)])
        by_period = times[:, None, None] * path[:, :1, 1]
        return errors, jacobian, np.concatenate([path[:, :, 0], by_period], axis=1)

    def _height(self, generator: np.ndarray, energy: float) -> tuple[float, np.ndarray]:
        """The potential above the equilibrium's, in J, and its gradient (r,)."""
        offset = np.zeros_like(self.flow.rest)
        offset[self.flow.rows] = generator - self._rest
        is_tiny = energy < 1e-4 * self.system.energy_scale
        shares = np.append(1.0, (_NODES + 1) / 2) if is_tiny else np.ones(1)
        forces = self.system.forces(at_rest(self.flow.rest[:, None] + offset[:, None] * shares))
        # A tiny energy is lost in the rounding of the potential, but not in the work along the way.
        height = offset @ forces[:-1, 1:] @ _WEIGHTS / 2 if is_tiny else forces[-1, 0] - self.floor
        return float(height), forces[self.flow.rows, 0]
