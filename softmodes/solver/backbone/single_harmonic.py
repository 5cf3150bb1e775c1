"""A mode's single-harmonic solution, which is smooth in energy because it has no resonances."""

import math

import numpy as np

from softmodes.motion.linear import LinearModes
from softmodes.solver.backbone.harmonic_balance import Balance
from softmodes.solver.backbone.series import Series

_TOLERANCE = 1e-3
_LOWEST_LEVEL = -200


class SingleHarmonic:
    """Continues mode `index` along the energies `unit` · 2^level (J), and from there to any other."""

    def __init__(self, balance: Balance, modes: LinearModes, index: int, unit: float) -> None:
        self.balance, self.unit = balance, unit
        self.linear = Series.linear(modes, index, unit)
        self._levels: dict[int, Series | None] = {}
        self._changes: dict[int, np.ndarray] = {}

    def at(self, energy: float) -> Series | None:
        """The solution in about its own averaged modes, or None if it does not reach this energy."""
        level = math.floor(math.log2(energy / self.unit) + 1e-6)
        below = self._level(level)
        above = self._level(level + 1)
        if not (below and above):
            return below and self._continue(below, energy)
        if level not in self._changes:
            self._changes[level] = above.in_frame(below.frame).at_energy(below.energy).y - below.y
        # Over one doubling, a weak nonlinearity changes the solution in proportion to the energy.
        share = energy / below.energy - 1
        low, high = below.frame.squares, above.frame.squares
        frame = below.frame._replace(squares=low + share * (high - low))
        y = below.y + share * self._changes[level]
        omega = below.omega + share * (above.omega - below.omega)
        between = Series(frame, 0, y, omega, below.energy)
        is_weak = abs(above.omega / below.omega - 1) < 0.1
        return between.at_energy(energy) if is_weak else self._continue(between, energy)

    def level_below(self, energy: float) -> int | None:
        """The highest level up to `energy` (J) that has a solution."""
        top = math.floor(math.log2(energy / self.unit))
        if self.unit * 2.0**top > energy:  # The logarithm was rounded up.
            top -= 1
        return next((level for level in range(top, _LOWEST_LEVEL, -1) if self._level(level)), None)

    def _level(self, level: int) -> Series | None:
        start = level
        while start not in self._levels:
            outcome = self.balance.solve_single(self.linear.at_energy(self.unit * 2.0**start), _TOLERANCE)
            shift = abs(outcome.series.omega / self.linear.omega - 1)
            if outcome.converged and outcome.worst < 0.1 and shift < 0.05:
                self._levels[start] = self.balance.averaged(outcome.series)
            elif start < _LOWEST_LEVEL:
                self._levels[start] = None
            else:
                start -= 1
        for above in range(start + 1, level + 1):
            below = self._levels[above - 1]
            series = below and self._continue(below, self.unit * 2.0**above)
            self._levels[above] = series and self.balance.averaged(series)
        return self._levels[level]

    def _continue(self, series: Series, energy: float, depth: int = 5) -> Series | None:
        outcome = self.balance.solve_single(series.at_energy(energy), _TOLERANCE)
        if outcome.converged and (outcome.worst < 0.5 or not depth):
            return outcome.series
        if not depth:
            return None
        halfway = self._continue(series, math.sqrt(series.energy * energy), depth - 1)
        return halfway and self._continue(halfway, energy, depth - 1)
