"""From measured points to the configuration whose backbone passes closest to them."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import leastsq

from softmodes.motion.plant import Plant

#: The points join from the base on, up to these shares of the farthest one's place. All at once, they would
#: lead a curled rod to a false minimum.
_REACHES = (0.25, 0.5, 0.75, 1.0)
#: The weights of a pull toward the start, as shares of the points' strongest sensitivity. It settles what the
#: points leave open, and fades until it moves nothing else.
_FIRST_PULL, _LATER_PULLS, _LAST_PULL = 3e-2, (1e-3, 1e-6), 1e-9
#: The distance (m) that a trial is charged if the model cannot take it.
_FAR = 1e30


def locate(
    plant: Plant, compliance: np.ndarray, points: np.ndarray, s: tuple[float, ...], start: np.ndarray
) -> np.ndarray:
    """The q (n,) with the least squared distance to `points` (len(s), 3), searched from `start` (n,).

    Among equal matches it takes the least |z|, where q = `start` + `compliance` z.
    """
    order = np.argsort(s)
    places = np.array(s)[order]
    counts = np.searchsorted(places, places[-1] * np.array(_REACHES), side="right")
    z = np.zeros(len(start))
    for count in np.unique(counts[counts > 0]):
        match = _Match(plant, compliance, start, points[order[:count]], tuple(places[:count].tolist()))
        sensitivity = float(np.linalg.norm(match.slopes(0 * z, 0.0), 2))
        z = match.solve(z, _FIRST_PULL * sensitivity, 1e-3)
    for pull in _LATER_PULLS:
        z = match.solve(z, pull * sensitivity, 1e-6)
    return start + compliance @ match.solve(z, _LAST_PULL * sensitivity, 1e-14)


@dataclass(frozen=True)
class _Match:
    """The least-squares problem in z, with `pull` · z as further residuals."""

    plant: Plant
    compliance: np.ndarray
    start: np.ndarray
    points: np.ndarray
    s: tuple[float, ...]

    def misses(self, z: np.ndarray, pull: float) -> np.ndarray:
        gaps = (self.plant.poses(self._q(z), self.s)[0, :, :, 3] - self.points).ravel()
        return np.concatenate([np.where(np.isfinite(gaps), gaps, _FAR), pull * z])

    def slopes(self, z: np.ndarray, pull: float) -> np.ndarray:
        linear = self.plant.jacobians(self._q(z), self.s)[0, :, :3].reshape(-1, len(z))
        return np.vstack([linear @ self.compliance, pull * np.eye(len(z))])

    def solve(self, z: np.ndarray, pull: float, tolerance: float) -> np.ndarray:
        # With `full_output`, an end at the limit of rounding is no warning.
        settings = {"ftol": tolerance, "xtol": tolerance, "diag": np.ones(len(z)), "full_output": True}
        return leastsq(self.misses, z, (pull,), self.slopes, **settings)[0]

    def _q(self, z: np.ndarray) -> np.ndarray:
        return (self.start + self.compliance @ z)[None]
