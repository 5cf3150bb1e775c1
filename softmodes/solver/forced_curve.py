"""Follow a forced response by pseudo-arclength: first up to its amplitude, then along the frequency.

Lengths are relative, as in `arclength`.
"""

import math
import warnings
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgWarning, lu_factor, lu_solve
from scipy.optimize import brentq

from softmodes.motion.stepper import modal_terms
from softmodes.solver.arclength import MAX_POINTS, RESOLUTION, EndOfBranch
from softmodes.solver.forced_balance import AMPLITUDE, FREQUENCY, ForcedBalance, Forcing

#: The share of the motion that neglected harmonics should stay below, and the most that is accepted.
GOAL, BOUND = 1e-6, 1e-3
_COUNTS = (3, 5, 7, 11, 15, 23, 31, 47, 63)
_MAX_UNKNOWNS = 2400
#: Where a tendon goes slack, the series converges slowly. Past so many unknowns, a looser goal will do.
_CHEAP_UNKNOWNS, _LOOSE_GOAL = 300, 1e-4
_LONGEST, _SHORTEST = 0.05, 1e-7
_MOST_TURN = 0.25
#: However narrow the range of frequencies is, it gets about so many points.
_LEAST_POINTS = 50


class Steady(NamedTuple):
    """A periodic motion z of `balance`, which errs by the share `error`.

    `tangent` is dz/ds along the curve, and `scale` · dz a relative change. `sign` is that of the Jacobian's
    determinant, which flips when a step has crossed to another branch.
    """

    balance: ForcedBalance
    z: np.ndarray
    error: float
    scale: np.ndarray
    tangent: np.ndarray
    sign: bool
    is_fold: bool = False


class ForcedCurve:
    """The motions at the input's `amplitude`, from the angular frequency `first` to `last` (rad/s)."""

    def __init__(self, forcing: Forcing, amplitude: float, first: float, last: float) -> None:
        self._forcing = forcing
        self._amplitude = math.log(amplitude)
        self._first = math.log(first)
        self._last = math.log(last)
        self._balance = cache(lambda count: ForcedBalance(forcing, count))
        self._damping, pushes = modal_terms(forcing.plant, forcing.modes)
        #: The modal forces (n,) of a unit of the input, at rest.
        self.push = pushes[:, forcing.driven]
        #: The parameter that varies.
        self._axis = AMPLITUDE

    def __iter__(self) -> Iterator[Steady]:
        """The last motion has the last frequency, unless `EndOfBranch` is raised."""
        self._axis = AMPLITUDE
        here = self._start()
        if here.z[AMPLITUDE] < self._amplitude:
            *_, here = self._follow(here, self._amplitude)
        self._axis = FREQUENCY
        start = self._pinned(here.balance, here.z, self._last - self._first)
        if start is None:
            raise EndOfBranch("stalled", "the first frequency lies on a fold")
        yield start
        yield from self._follow(start, self._last)

    def _start(self) -> Steady:
        """The motion at the amplitude, or at a smaller one at which it is nearly linear."""
        modes = self._forcing.modes
        omega = math.exp(self._first)
        unit = np.linalg.solve(np.diag(modes.omega**2 - omega**2) + 1j * omega * self._damping, self.push)
        balance = self._balance(_COUNTS[0])
        for level in self._amplitude - np.arange(30.0):
            swing = unit * math.exp(level)
            z = balance.carried(
                np.concatenate([0 * swing.real, swing.real, -swing.imag, [self._first, level]])
            )
            # A tendon that is just slack at rest is nonlinear however small the motion is.
            is_tiny = balance.size(z) ** 2 < 1e-6 * self._forcing.plant.system.energy_scale
            found = self._solve(balance, z, self._unit(z), reach=math.inf if is_tiny else 0.1)
            if found:
                while self._is_poor(found) and (richer := self._recounted(found, 1)):
                    found = richer
                return self._pinned(found.balance, found.z, 1.0) or found
        raise EndOfBranch("stalled", "no steady motion was found at the first frequency")

    def _follow(self, here: Steady, target: float) -> Iterator[Steady]:
        """The motions after `here`, up to the first whose parameter is `target`."""
        axis = self._axis
        sense = math.copysign(1.0, target - here.z[axis])
        step = _LONGEST / 2
        for _ in range(MAX_POINTS):
            here, there, step, turn = self._step(here, min(step, self._longest(here)))
            stops = [(step, there)]
            if here.tangent[axis] * there.tangent[axis] < 0:
                stops = [*self._fold(here, step), *stops]
            for length, stop in stops:
                if sense * (stop.z[axis] - target) >= 0:
                    yield self._land(here, length, target)
                    return
                yield stop
            if there.z[FREQUENCY] < min(self._first, self._last) - math.log(10):
                raise EndOfBranch("escaped", "the curve has turned back, to a tenth of the lower frequency")
            here = self._lighter(there)
            step *= min(2.0, 0.6 * _MOST_TURN / (turn + 1e-9))
        raise EndOfBranch("budget", f"the curve has reached its limit of {MAX_POINTS} steps")

    def _longest(self, here: Steady) -> float:
        """A step does not leap over a linear resonance, however narrow that is."""
        if self._axis == AMPLITUDE:
            return 4 * _LONGEST
        omega = self._forcing.modes.omega
        poles = np.hypot(np.log(omega) - here.z[FREQUENCY], np.diag(self._damping) / (2 * omega))
        change = min(max(poles.min(), RESOLUTION) / 2, abs(self._last - self._first) / _LEAST_POINTS)
        return min(_LONGEST, change / (abs(here.tangent[FREQUENCY]) + 1e-300))

    def _step(self, here: Steady, step: float) -> tuple[Steady, Steady, float, float]:
        """`here`, with more harmonics if the step needed them; the next motion; the step; its turn."""
        shortest = _SHORTEST * step
        while step > shortest:
            there = self._along(here, step)
            turn = _turn(here, there) if there else math.inf
            is_careful = step <= RESOLUTION
            # Slack puts small corners into the curve, which no short step smooths.
            is_sharp = turn > _MOST_TURN and step > RESOLUTION / 100
            if there is None or is_sharp or (there.sign != here.sign and not is_careful):
                step /= 2
            elif self._is_poor(there) and (richer := self._recounted(here, 1)):
                here = richer
            elif there.error < BOUND:
                return here, there, step, min(turn, _MOST_TURN)
            elif is_careful:
                raise EndOfBranch("resolution", f"the motion needs more than {here.balance.count} harmonics")
            else:
                step /= 2
        raise EndOfBranch("stalled", "no step, however short, leads to another steady motion")

    def _fold(self, here: Steady, step: float) -> list[tuple[float, Steady]]:
        """The motion at which the parameter turns back, with its distance; nothing if it cannot be found."""
        try:
            length = brentq(lambda s: self._reach(here, s).tangent[self._axis], 0, step, xtol=1e-6 * step)
            return [(length, self._reach(here, length)._replace(is_fold=True))]
        except (EndOfBranch, ValueError):  # Newton fails where a fold is also a crossing of branches.
            return []

    def _land(self, here: Steady, step: float, target: float) -> Steady:
        length = brentq(lambda s: self._reach(here, s).z[self._axis] - target, 0, step, xtol=1e-10 * step)
        found = self._reach(here, length)
        found.z[self._axis] = target
        return found

    def _reach(self, here: Steady, step: float) -> Steady:
        found = self._along(here, step)
        if found is None:
            raise EndOfBranch("stalled", "the last steady motion could not be located")
        return found

    def _along(self, here: Steady, step: float) -> Steady | None:
        return self._solve(here.balance, here.z + step * here.tangent, here.tangent * here.scale**2)

    def _pinned(self, balance: ForcedBalance, z: np.ndarray, sense: float) -> Steady | None:
        """The motion at the parameters of z, with a tangent that changes the free one in this sense."""
        return self._solve(balance, z, math.copysign(1.0, sense) * self._unit(z))

    def _unit(self, z: np.ndarray) -> np.ndarray:
        unit = np.zeros(len(z))
        unit[self._axis] = 1.0
        return unit

    def _is_poor(self, motion: Steady) -> bool:
        return motion.error > (GOAL if len(motion.z) < _CHEAP_UNKNOWNS or self._is_smooth else _LOOSE_GOAL)

    @property
    def _is_smooth(self) -> bool:
        system = self._forcing.plant.system
        return bool(np.isinf(system.tension(system.guess[:, None])[0]))

    def _recounted(self, motion: Steady, change: int) -> Steady | None:
        """The same motion with more or fewer harmonics, if there is such a level."""
        level = _COUNTS.index(motion.balance.count) + change
        dofs = len(self.push)
        if not 0 <= level < len(_COUNTS) or (change > 0 and (2 * _COUNTS[level] + 1) * dofs > _MAX_UNKNOWNS):
            return None
        balance = self._balance(_COUNTS[level])
        normal = motion.tangent * motion.scale**2
        return self._solve(balance, balance.carried(motion.z), balance.carried(normal))

    def _lighter(self, motion: Steady) -> Steady:
        """The motion with fewer harmonics, if the highest have died away."""
        level = _COUNTS.index(motion.balance.count)
        if level == 0:
            return motion
        balance = self._balance(_COUNTS[level - 1])
        if not balance.errors(balance.carried(motion.z))[1] < GOAL / 10:
            return motion
        lighter = self._recounted(motion, -1)
        return lighter if lighter and lighter.tangent[self._axis] * motion.tangent[self._axis] > 0 else motion

    def _solve(
        self, balance: ForcedBalance, z: np.ndarray, normal: np.ndarray, reach: float = 0.1
    ) -> Steady | None:
        """Newton's method in the plane through z with this `normal`. No step may be longer than `reach`."""
        rates = balance.rates(z)
        size = balance.size(z)
        scale = np.append(rates / size, [1.0, 1.0])
        rows = 1 / (rates * size)
        borders = np.zeros((2, len(z)))
        borders[0, FREQUENCY + AMPLITUDE - self._axis] = 1.0
        borders[1] = normal / scale / np.linalg.norm(normal / scale)
        system = self._forcing.plant.system
        enough = max(1e-9, 1000 * system.precision * math.sqrt(system.energy_scale) / size)
        for _ in range(12):
            matrix = np.vstack([balance.jacobian(z) * rows[:, None] / scale, borders])
            with warnings.catch_warnings(action="ignore", category=LinAlgWarning):
                factors = lu_factor(matrix, overwrite_a=True, check_finite=False)
            # The factors serve for as long as they converge quickly.
            moved = 0.0
            before = math.inf
            while True:
                equations, error = balance.errors(z)
                step = lu_solve(factors, np.append(equations * rows, [0, 0]), check_finite=False)
                length = float(np.linalg.norm(step))
                if length > before / 4:
                    break
                if not length < reach:
                    return None
                z = z - step / scale
                moved += length
                before = length
                if length < enough:
                    break
            # The tangent needs a Jacobian from close by.
            if length < enough and moved < max(1e-6, 2 * enough):
                tangent = lu_solve(factors, np.arange(len(z)) == len(z) - 1, check_finite=False)
                flips = np.sum(factors[1] != np.arange(len(z))) + np.sum(np.diag(factors[0]) < 0)
                return Steady(
                    balance, z, error, scale, tangent / np.linalg.norm(tangent) / scale, flips % 2 == 1
                )
        return None


def _turn(here: Steady, there: Steady) -> float:
    """The angle by which the tangent turns, or twice that between it and the chord if that is more."""
    heading = here.tangent * here.scale
    tangent = there.tangent * here.scale
    chord = (there.z - here.z) * here.scale
    turned = np.linalg.norm(tangent / np.linalg.norm(tangent) - heading)
    return float(max(turned, 2 * np.linalg.norm(chord / np.linalg.norm(chord) - heading)))
