"""Follow a mode with all its harmonics, where the single-harmonic solution has ended or is a poor guide.

A path starts on a fixed grid and chooses its own steps, so an orbit is a function of its energy alone.
"""

import math
from dataclasses import replace

import numpy as np

from softmodes.motion.equilibrium import find_saddle
from softmodes.motion.linear import LinearModes
from softmodes.records import Orbit
from softmodes.solver.backbone.harmonic_balance import Balance
from softmodes.solver.backbone.search import COARSE, NEAR_SHAPE, Search
from softmodes.solver.backbone.series import Series

#: Steps in the logarithm of the energy.
_LONGEST_STEP, _SHORTEST_STEP = 0.2, 1e-4
#: Those that may clear the gap of a resonance, once short ones have failed.
_LEAPS = (0.01, 0.03, 0.1)
#: A path ends after so many steps, those that failed included.
_MAX_STEPS = 80
#: An orbit that misses its prediction by this share of the amplitude or frequency is on another branch.
_MOST_CORRECTION = 0.1
#: The share of the mean squared speed that must keep to the shape of the first harmonic.
_LEAST_UNISON = 0.9
#: A saddle ends a path that stalls within this share of its energy, and this share of the swing from it.
_NEAR_ENERGY, _NEAR_SADDLE = 0.05, 0.2


class Continuation:
    """The branch above the orbit `start`, for as long as it keeps that orbit's shape.

    `mass` (k, k) is for the moving coordinates. `separatrix` is the energy (J) of a saddle at the path's end.
    """

    def __init__(self, balance: Balance, modes: LinearModes, mass: np.ndarray, start: Series) -> None:
        self.balance = balance
        self.equilibrium = modes.equilibrium
        self.mass = mass
        self.points = [start]
        self.separatrix: float | None = None
        self._shape = _fundamental(start.orbit())
        self._step = _LONGEST_STEP
        self._steps_left = _MAX_STEPS
        self._has_ended = False
        #: The work that led to each point, and last to the path's end.
        self._costs = [0.0]

    def orbit(self, energy: float, tolerance: float) -> Orbit | None:
        """The orbit at an `energy` (J) no lower than the start's, if the branch has one.

        After a `BudgetSpentError` the path is of no more use.
        """
        budget = self.balance.budget
        # As for any result that cells share, each pays for what it needs.
        reached = sum(point.energy <= energy for point in self.points)
        budget.charge(self._costs[min(reached, len(self._costs) - 1)])
        while self.points[-1].energy <= energy and not self._has_ended:
            before = budget.spent
            self._advance()
            self._costs.append(self._costs[-1] + budget.spent - before)
        above = next((i for i, point in enumerate(self.points) if point.energy > energy), None)
        if above is None:
            return None
        guess = _on_line(self.points[above], self.points[above - 1], energy)
        search = Search(self.balance, self.mass, guess)
        first = search.attempt(guess, COARSE)
        search.vary(first)
        best = search.polished(tolerance)
        if best and self._continues(best, guess):
            return best.orbit()
        return None

    def _advance(self) -> None:
        """Add a point, or end the path."""
        while self._step >= _SHORTEST_STEP and self._steps_left > 0:
            last = self.points[-1]
            energy = last.energy * math.exp(self._step)
            guess = _on_line(self.points[-2], last, energy) if self.points[1:] else last.at_energy(energy)
            if self._take(guess):
                # Toward a separatrix the frequency falls ever faster, and a longer step would only fail.
                if abs(self.points[-1].omega / last.omega - 1) < _MOST_CORRECTION / 4:
                    self._step = min(2 * self._step, _LONGEST_STEP)
                return
            self._step /= 2
        last = self.points[-1]
        if self._steps_left > 0:
            for leap in _LEAPS:
                if self._take(last.at_energy(last.energy * math.exp(leap)), may_vary=True):
                    self._step = leap
                    return
        self._has_ended = True
        self.separatrix = self._saddle_energy(last)

    def _take(self, guess: Series, may_vary: bool = False) -> bool:
        self._steps_left -= 1
        if abs(guess.omega / self.points[-1].omega - 1) > _MOST_CORRECTION:
            return False
        search = Search(self.balance, self.mass, guess)
        first = search.attempt(guess, COARSE)
        if may_vary:
            search.vary(first)
        if not search.found or not self._continues(search.found[0].series, guess):
            return False
        self.points.append(self.balance.averaged(search.found[0].series))
        return True

    def _continues(self, series: Series, guess: Series) -> bool:
        """Whether an orbit is close to its prediction, and still the same mode."""
        orbit = series.orbit()
        mass = self.equilibrium.mass
        shape = _fundamental(orbit)
        size = shape @ mass @ shape
        correction = shape - _fundamental(guess.orbit())
        match = (shape @ mass @ self._shape) ** 2 / (size * (self._shape @ mass @ self._shape))
        speeds = orbit.harmonics[:, None] * orbit.amplitudes
        unison = ((speeds @ mass @ shape) ** 2).sum() / (size * (speeds @ mass * speeds).sum())
        return bool(
            abs(series.omega / guess.omega - 1) < _MOST_CORRECTION
            and correction @ mass @ correction < _MOST_CORRECTION**2 * size
            and match >= NEAR_SHAPE
            and unison >= _LEAST_UNISON
        )

    def _saddle_energy(self, series: Series) -> float | None:
        """The energy (J) of an unstable equilibrium at which this orbit nearly comes to rest."""
        mass = self.equilibrium.mass
        ends = series.orbit().configuration(np.array([0.0, np.pi])).T
        swing = ends[0] - ends[1]
        for end in ends:
            saddle = find_saddle(self.balance.system, self.equilibrium, end)
            if saddle is None:
                continue
            q, energy = saddle
            is_close = (q - end) @ mass @ (q - end) < _NEAR_SADDLE**2 * (swing @ mass @ swing)
            if is_close and abs(series.energy / energy - 1) < _NEAR_ENERGY:
                return energy
        return None


def _fundamental(orbit: Orbit) -> np.ndarray:
    return orbit.amplitudes[1]


def _on_line(other: Series, base: Series, energy: float) -> Series:
    """A guess for `energy` from two orbits, in the modes and harmonics of `base`."""
    share = math.log(energy / base.energy) / math.log(other.energy / base.energy)
    other = other.in_frame(base.frame).at_stage(base.stage)
    y = base.y + share * (other.y - base.y)
    return replace(base, y=y, omega=base.omega * (other.omega / base.omega) ** share, energy=energy)
