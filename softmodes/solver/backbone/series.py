"""A cosine series in modal coordinates, and the time samples on which it is balanced."""

from bisect import bisect
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.linalg.lapack import dgesv

from softmodes.compiled import padded
from softmodes.compiled.balance import Frame, Grid
from softmodes.compiled.dense import aligned
from softmodes.motion.linear import LinearModes
from softmodes.records import Orbit

#: The number of odd harmonics in each stage. A motion with even harmonics has as many again.
STAGES = (1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192, 256)
TOP_HARMONIC = 2 * STAGES[-1] - 1
_WINDOW = 5
_LAST_SMALL_STAGE = 6


@dataclass(frozen=True, eq=False)
class Series:
    """An orbit in the making, meant to have `energy` (J): amplitudes `y` (k, h) of the modes of `frame`."""

    frame: Frame
    stage: int
    y: np.ndarray
    omega: float
    energy: float

    @classmethod
    def linear(cls, modes: LinearModes, index: int, energy: float) -> "Series":
        """The linear mode, on the coordinates that its symmetry lets move."""
        groups = modes.parities(index)
        rows = np.concatenate(groups)
        columns = np.concatenate([np.flatnonzero(modes.shapes[group].any(axis=0)) for group in groups])
        shapes = modes.shapes[np.ix_(rows, columns)]
        omega = float(modes.omega[index])
        frame = Frame(
            modes.equilibrium.q, rows, len(groups[0]), shapes, shapes.T.copy(), modes.omega[columns] ** 2
        )
        y = np.zeros((len(rows), padded(2)))
        y[columns == index, 0 if frame.split else 1] = np.sqrt(2 * energy) / omega
        return cls(frame, 0, y, omega, energy)

    @property
    def grid(self) -> Grid:
        return _grid(self.stage, self.frame.split > 0)

    @property
    def harmonics(self) -> np.ndarray:
        """The harmonic of each entry of `y`, or −1 for padding."""
        return self.grid.harmonics.repeat((self.frame.split, len(self.y) - self.frame.split), axis=0)

    def at_stage(self, stage: int) -> "Series":
        """A copy, with harmonics added or dropped."""
        kept = STAGES[min(stage, self.stage)] * (1 if self.frame.split else 2)
        y = np.zeros((len(self.y), _grid(stage, self.frame.split > 0).harmonics.shape[1]))
        y[:, :kept] = self.y[:, :kept]
        return Series(self.frame, stage, y, self.omega, self.energy)

    def holding(self, column: int) -> "Series":
        """A copy with few harmonics beyond a column of `y`."""
        needed = bisect(STAGES, max(4, column // (1 if self.frame.split else 2) + 1))
        return self.at_stage(min(needed, self.stage))

    def at_energy(self, energy: float) -> "Series":
        """A guess for a nearby energy. Even harmonics are of second order in the amplitude."""
        ratio = energy / self.energy
        if self.frame.split == len(self.y):
            y = self.y * ratio**0.5
        else:
            y = self.y * np.where(self.harmonics % 2, ratio**0.5, ratio)
        return Series(self.frame, self.stage, y, self.omega, energy)

    def in_frame(self, frame: Frame) -> "Series":
        """The same motion in other modes."""
        y = self.y
        if frame.shapes is not self.frame.shapes:
            y = _solve(frame.shapes, self.frame.shapes @ y)
        return Series(frame, self.stage, y, self.omega, self.energy)

    def like(self, orbit: Orbit) -> "Series":
        """An `orbit` of this mode and energy, solved on a slightly different model, in this frame."""
        series = self.at_stage(STAGES.index((orbit.harmonics[-1] + 1) // 2))
        amplitudes = np.zeros((orbit.harmonics[-1] + 2, len(self.frame.rest)))  # The last row is for padding.
        amplitudes[orbit.harmonics] = orbit.amplitudes
        amplitudes[0] -= self.frame.rest
        physical = amplitudes[series.harmonics.astype(int), self.frame.rows[:, None]]
        return replace(series, y=_solve(self.frame.shapes, physical), omega=orbit.omega)

    def state(self) -> np.ndarray:
        """The state (3, n, m) at the samples of its grid."""
        frame = self.frame
        waves = self.grid.waves
        physical = frame.shapes @ self.y
        width = physical.shape[1]
        motion = np.concatenate(
            [physical[: frame.split] @ waves[:width], physical[frame.split :] @ waves[width:]]
        )
        state = np.zeros((3, len(frame.rest), waves.shape[1] // 3))
        state[:, frame.rows] = motion.reshape(len(motion), 3, -1).transpose(1, 0, 2)
        state[0] += frame.rest[:, None]
        state[1] *= self.omega
        state[2] *= self.omega**2
        return state

    def orbit(self) -> Orbit:
        """In the model's coordinates."""
        frame = self.frame
        count = STAGES[self.stage]
        physical = (frame.shapes @ self.y).T
        is_odd = frame.split == len(frame.rows)
        amplitudes = np.zeros((count + 1 if is_odd else 2 * count, len(frame.rest)))
        if is_odd:
            amplitudes[1:, frame.rows] = physical[:count]
        elif frame.split:
            amplitudes[1::2, frame.rows[: frame.split]] = physical[:count, : frame.split]
            amplitudes[::2, frame.rows[frame.split :]] = physical[:count, frame.split :]
        else:
            amplitudes[:, frame.rows] = physical[: 2 * count]
        amplitudes[0] += frame.rest
        return Orbit(self.omega, _harmonics(self.stage, is_odd), amplitudes)


@cache
def grids_from(stage: int, has_parity: bool) -> tuple[Grid, ...]:
    """A fixed number of grids for the solver's kernel, from `stage` up. Large ones repeat, and so wait."""
    stages = (min(stage + index, max(stage, _LAST_SMALL_STAGE)) for index in range(_WINDOW))
    return tuple(_grid(each, has_parity) for each in stages)


@cache
def _grid(stage: int, has_parity: bool) -> Grid:
    """Midpoints of a quarter period where parity allows it, or else of a half.

    There are more samples than harmonics, so that the force which the series neglects can be seen.
    """
    count = STAGES[stage] * (1 if has_parity else 2)
    samples = padded(count + max(4, count // 4))
    phase = (np.arange(samples) + 0.5) / samples * (np.pi / 2 if has_parity else np.pi)
    harmonics = np.full((2, padded(count)), -1.0)
    harmonics[:, :count] = 2 * np.arange(count) + [[1], [0]] if has_parity else np.arange(count)
    k = harmonics[:, :, None]
    cosine = np.where(k >= 0, np.cos(k * phase), 0.0)
    sine = np.where(k >= 0, np.sin(k * phase), 0.0)
    waves = np.concatenate([cosine, -k * sine, -k * k * cosine], axis=2).reshape(-1, 3 * samples)
    analysis = (cosine * np.where(k, 2.0, 1.0) / samples).transpose(0, 2, 1)
    return Grid(harmonics, _aligned(waves), _aligned(analysis.reshape(2 * samples, -1)))


def _solve(shapes: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
    # NumPy's own wrapper takes far longer than so small a solve.
    return np.ascontiguousarray(dgesv(shapes, amplitudes)[2])


@cache
def _harmonics(stage: int, is_odd: bool) -> np.ndarray:
    """Those of an `Orbit`."""
    every = np.arange(2 * STAGES[stage])
    harmonics = np.append(0, every[1::2]) if is_odd else every
    harmonics.flags.writeable = False
    return harmonics


def _aligned(array: np.ndarray) -> np.ndarray:
    copy = aligned(array.size).reshape(array.shape)
    copy[:] = array
    return copy
