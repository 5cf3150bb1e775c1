"""Find a custom model's own scales, whatever its units, by probing its functions along lines."""

from typing import NamedTuple

import numpy as np

from softmodes.models.custom.differences import Function

#: A model is strongly nonlinear where this share of its potential departs from linear theory.
_NONLINEAR = 0.1
#: A potential counts as quadratic once it has been so, to this share, over four doublings of the distance.
_QUADRATIC = 1e-2
_DOUBLINGS = 110


class Scales(NamedTuple):
    """`lengths` (n,) each store about `energy`, at which the model turns nonlinear unless it `is_linear`.

    `is_flat` (n,) marks the coordinates along which the potential shows no stiffness.
    """

    energy: float
    lengths: np.ndarray
    is_flat: np.ndarray
    is_linear: bool


class _Line(NamedTuple):
    """The potential's curvature, the distance at which it clears rounding, and that of nonlinearity."""

    stiffness: float
    clear: float
    nonlinear: float


def measure_scales(function: Function, q: np.ndarray) -> Scales:
    """The scales about q (n,) of a function that gives the flat mass matrix and then the potential."""
    size = len(q)
    sizes = np.where(q == 0, 1.0, np.abs(q))
    starts = np.maximum(np.abs(q) * 2.0**-40, 2.0**-60)
    lines = _probe(function, q, np.eye(size), starts)
    stiffness = np.array([line.stiffness for line in lines])
    is_flat = stiffness == 0
    if is_flat.all():
        return Scales(1.0, np.minimum([line.nonlinear for line in lines], sizes), is_flat, False)
    units = np.divide(1, np.sqrt(stiffness), out=np.zeros(size), where=~is_flat)
    clear = max(line.stiffness * line.clear**2 for line in lines if line.stiffness)
    energy = min(line.stiffness * line.nonlinear**2 for line in lines if line.stiffness)
    # Terms such as x² y show on no axis.
    mixes = np.sin(np.arange(1.0, 2 * size + 1) ** 2).reshape(2, size) if size > 1 else ()
    for mix in mixes:
        start = np.array([min(clear, energy) ** 0.5 * 2.0**-20])
        (line,) = _probe(function, q, units * mix[None] / np.linalg.norm(mix), start)
        if line.stiffness:
            energy = min(energy, line.nonlinear**2)
    is_linear = energy == np.inf
    if is_linear:  # Any scale will do that dwarfs the rounding of q and of the potential.
        energy = max(1e6 * clear, float((stiffness * q**2).max()))
    flat = np.minimum([line.nonlinear for line in lines], sizes)
    return Scales(energy, np.where(is_flat, flat, units * np.sqrt(energy)), is_flat, is_linear)


def _probe(function: Function, q: np.ndarray, directions: np.ndarray, starts: np.ndarray) -> list[_Line]:
    """Walk outward in doublings, so that the function is not called far beyond where it is needed."""
    centre = function(q[None])[0]
    root = np.sqrt(np.abs(centre[: -1 : len(q) + 1]))
    most_change = 3 * _NONLINEAR * np.outer(root, root).ravel()
    # An irrational start keeps rounding errors from looking like an exact parabola.
    walks = [_Walk(start * 2**-0.5) for start in starts.tolist()]
    for _ in range(_DOUBLINGS):
        going = [index for index, walk in enumerate(walks) if walk.nonlinear == np.inf]
        if not going:
            break
        moves = directions[going] * [[walks[index].distance] for index in going]
        sides = function(np.vstack([q + moves, q - moves])).reshape(2, len(going), -1)
        sides -= centre
        aheads, behinds = sides[:, :, -1].tolist()
        has_same_mass = (np.abs(sides[:, :, :-1]) <= most_change).all(axis=(0, 2))
        may_go_on = has_same_mass & np.isfinite(sides[:, :, -1]).all(axis=0)
        for index, *sample in zip(going, aheads, behinds, may_go_on.tolist(), strict=True):
            walks[index].step(*sample)
    return [_Line(walk.stiffness, walk.clear, walk.nonlinear) for walk in walks]


class _Walk:
    """A `_Line` in the making, which has come as far as `distance`."""

    def __init__(self, distance: float) -> None:
        self.distance = distance
        self.stiffness = 0.0
        self.clear = self.nonlinear = np.inf
        self._even = self._odd = 0.0
        self._run = 0
        self._best = np.inf

    def step(self, ahead: float, behind: float, may_go_on: bool) -> None:
        """Take in the potential's rise to each side."""
        even = ahead + behind
        odd = ahead - behind
        bend = abs(even - 4 * self._even) + abs(odd - 2 * self._odd)
        self._even, self._odd = even, odd
        share = bend / abs(even) if even else np.inf
        has_bent = self.stiffness and share > _NONLINEAR
        if has_bent or not may_go_on:
            self.nonlinear = self.distance / 2
            return
        self._run = self._run + 1 if share < _QUADRATIC else 0
        if self._run >= 4 and share < self._best and self._best > 1e-10:
            self.stiffness = abs(even) / self.distance**2
            self.clear = self.distance
            self._best = share
        self.distance *= 2
