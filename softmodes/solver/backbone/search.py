"""The search among the orbits of one energy, which a resonance makes several."""

import math
from typing import NamedTuple

import numpy as np

from softmodes.compiled.balance import survey
from softmodes.solver.backbone.harmonic_balance import Balance
from softmodes.solver.backbone.series import STAGES, Series

#: An orbit is near the mode within this share of its frequency,
NEAR_FREQUENCY = 0.25
#: and above this modal assurance criterion.
NEAR_SHAPE = 0.9
#: The residual at which rival orbits are compared,
COARSE = 1e-3
#: and the stage that must do for it.
_LAST_COARSE_STAGE = 6
#: The parts of an orbit that are flipped: the few with the highest risk, above the least.
FLIPS = 3
LEAST_RISK = 0.03
#: So many rivals may fail at the full tolerance, which is costly, before the energy is given up.
_MAX_FAILURES = 5
#: A harmonic meets a mode if their squared frequencies differ by less than this share.
_TUNED = 0.3


class Candidate(NamedTuple):
    """An `Outcome`, with what `compiled.balance.survey` says of it."""

    series: Series
    converged: bool
    worst: float
    purity: float
    is_near: bool
    risks: np.ndarray

    def resonance(self) -> tuple[int, np.ndarray] | None:
        """The harmonic at which Newton's method stalled, and the shape (k,) of the mode that it meets."""
        series = self.series
        row, column = np.unravel_index(np.argmax(self.risks), self.risks.shape)
        harmonic = int(series.harmonics[row, column])
        is_tuned = (
            abs(series.frame.squares[row] - (harmonic * series.omega) ** 2)
            < _TUNED * series.frame.squares[row]
        )
        return (
            (harmonic, series.frame.shapes[:, row])
            if harmonic > 1 and is_tuned and not self.converged
            else None
        )


class Search:
    """`found` holds the orbits near a `single`-harmonic solution, the purest by `mass` (k, k) first."""

    def __init__(self, balance: Balance, mass: np.ndarray, single: Series) -> None:
        self.balance, self.single = balance, single
        self.mass = single.frame.transposed @ mass @ single.frame.shapes
        self.found: list[Candidate] = []
        #: Whether `found` has ever held one.
        self.has_found = False
        #: The first orbit that was found, but could not be solved to the full tolerance.
        self.unpolished: Candidate | None = None
        self._varied = 0.0
        self._failures = 0

    def attempt(self, seed: Series, tolerance: float, first_stage: int = 0) -> Candidate:
        """Solve from a seed, and keep the orbit if it is near the mode."""
        candidate = self.solve(seed, tolerance, first_stage)
        if candidate.converged and candidate.is_near and not any(_is_same(candidate, k) for k in self.found):
            self.has_found = True
            self.found.append(candidate)
            self.found.sort(key=lambda kept: -kept.purity)
        return candidate

    def approach(self, seed: Series, ratio: float) -> None:
        """Walk another energy's orbit to this one, in steps of at most this `ratio` of energies."""
        start, goal = seed.energy, self.single.energy
        seed = seed.in_frame(self.single.frame)
        steps = math.ceil(abs(math.log(goal / start, ratio)) - 1e-3)
        for step in range(1, steps):
            energy = start * (goal / start) ** (step / steps)
            seed, converged, _ = self.balance.solve(seed.at_energy(energy), COARSE, _LAST_COARSE_STAGE)
            if not converged:
                return
        self.vary(self.attempt(seed.at_energy(goal), COARSE))

    def vary(self, attempt: Candidate) -> None:
        """Flip the resonant parts of an `attempt` that stalled, then the best orbit's while that pays."""
        if not attempt.converged and attempt.purity > (self.found[0].purity if self.found else 0):
            # Just past a fold Newton stalls where the orbit vanished. The other root has the opposite sign.
            self._flip(attempt, (-2.0, -1.0))
        while self.found and self.found[0].purity > self._varied:
            self._varied = self.found[0].purity
            self._flip(self.found[0], (-1.0, 0.0))

    def polished(self, tolerance: float) -> Series | None:
        """The purest orbit that can be solved to `tolerance`. Those that cannot are dropped."""
        best = None
        while self.found and self._failures < _MAX_FAILURES:
            # A coarse purity is only so exact, so close rivals are solved too.
            if best and not self.found[0].purity > best.purity - 2 * COARSE:
                break
            candidate = self.solve(self.found.pop(0).series, tolerance)
            if not candidate.converged:
                self._failures += 1
                self.unpolished = self.unpolished or candidate
            elif candidate.is_near and (best is None or candidate.purity > best.purity):
                best = candidate
        self._varied = 0.0
        return best.series if best else None

    def _flip(self, candidate: Candidate, factors: tuple[float, ...]) -> None:
        for part in np.argsort(-candidate.risks, axis=None)[:FLIPS]:
            if candidate.risks.flat[part] > LEAST_RISK:
                row, column = divmod(int(part), candidate.risks.shape[1])
                for factor in factors:
                    seed = candidate.series.holding(column)
                    seed.y[row, column] *= factor
                    if self.attempt(seed, COARSE).converged and not candidate.converged:
                        break

    def solve(self, seed: Series, tolerance: float, first_stage: int = 0) -> Candidate:
        """As `attempt`, but keep nothing."""
        last_stage = max(seed.stage, _LAST_COARSE_STAGE) if tolerance == COARSE else len(STAGES) - 1
        series, converged, worst = self.balance.solve(seed, tolerance, last_stage, first_stage)
        risks = np.empty_like(series.y)
        purity, match = survey(
            series.frame, series.grid, self.mass, series.y, series.omega, self.single.y, risks
        )
        if not converged:
            # Newton stalls on a singular matrix, so its last step points at the part that resonates.
            pull = np.abs(self.balance.last_step(series)) * series.harmonics * (series.harmonics > 1)
            risks.flat[np.argmax(pull)] = np.inf
        is_near = abs(series.omega / self.single.omega - 1) <= NEAR_FREQUENCY and match >= NEAR_SHAPE
        # Without a fundamental it is another mode's orbit, run through several times.
        return Candidate(series, converged, worst, purity, is_near and purity > 1e-3, risks)


def _is_same(a: Candidate, b: Candidate) -> bool:
    width = min(a.risks.shape[1], b.risks.shape[1])
    gap = (a.series.y[:, :width] - b.series.y[:, :width]) * np.arange(1, 2 * width, 2)
    return bool((gap * gap).sum() < 1e-4 * (a.series.y * a.series.y).sum())
