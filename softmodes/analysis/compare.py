"""Each metric between two models' orbits, at points along the rod."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from softmodes.analysis.prepared import prepare
from softmodes.analysis.sampling import peak, rest_to_rest
from softmodes.analysis.task_space import task_space
from softmodes.compiled import padded
from softmodes.errors import ModelError
from softmodes.metrics.coherence import PERIODS, SAMPLES, coherence
from softmodes.metrics.frechet import orbit_frechet
from softmodes.records import BranchRequest, Orbit, Orbits
from softmodes.specs.settings import MetricSettings
from softmodes.system import System


class _Side(NamedTuple):
    """One of the two orbits, on its system, to be seen at the fractions `s` of the length."""

    system: System
    orbit: Orbit
    s: np.ndarray
    settings: MetricSettings

    def at(self, q: np.ndarray) -> np.ndarray:
        """The task space (s, component, m) at configurations q (n, m)."""
        return task_space(self.system, q, self.s, self.settings)


def measure(
    name: str,
    request: BranchRequest,
    orbits: Orbits,
    others: Orbits,
    cells: Iterable[int],
    points: slice = slice(None),
) -> dict[int, dict[str, np.ndarray]]:
    """One metric of a branch against the reference's `others`, for each of `cells` that has both orbits.

    The metric's own array has shape (s, component), and each of its peaks (s,). `points` selects from s.
    """
    assert request.reference is not None
    s = request.metrics.points[points]
    found = {}
    for cell in cells:
        own, other = orbits[cell], others[cell]
        if own and other:
            found[cell] = _FUNCTIONS[name](
                _Side(prepare(request.model).system, own, s, request.metrics),
                _Side(prepare(request.reference).system, other, s, request.metrics),
            )
    return found


def _frechet(own: _Side, other: _Side) -> dict[str, np.ndarray]:
    highest = int(max(own.orbit.harmonics[-1], other.orbit.harmonics[-1]))
    count = max(256, padded(2 * highest))
    a = own.at(rest_to_rest(own.orbit, count))
    b = other.at(rest_to_rest(other.orbit, count))
    distances = orbit_frechet(a, b, _noise(a, b))
    return {
        "frechet": distances,
        "frechet_max": distances.max(axis=1),
        "shape_error": np.sqrt(peak(((a - b) ** 2).sum(axis=1))),
    }


def _coherence(own: _Side, other: _Side) -> dict[str, np.ndarray]:
    a = own.at(_on_clock(own.orbit, other.orbit.omega))
    half = other.at(rest_to_rest(other.orbit, SAMPLES // 2 + 1))
    b = np.concatenate([half, half[..., -2:0:-1]], axis=-1)
    return {"coherence": coherence(a, b, own.settings.coherence_floor, _noise(a, b))}


def _on_clock(orbit: Orbit, omega: float) -> np.ndarray:
    """q (n, SAMPLES · PERIODS) at equal steps over periods of the frequency `omega` (rad/s)."""
    turns = 2j * np.pi * orbit.omega / omega * orbit.harmonics
    # A phase is that of its period plus that within it, which spares most of the cosines.
    starts = orbit.amplitudes.T[:, None] * np.exp(np.outer(np.arange(PERIODS), turns))
    within = np.exp(np.outer(turns, np.arange(SAMPLES) / SAMPLES))
    return (starts.reshape(-1, len(turns)) @ within).real.reshape(len(starts), -1)


_FUNCTIONS: dict[str, Callable[[_Side, _Side], dict[str, np.ndarray]]] = {
    "frechet": _frechet,
    "coherence": _coherence,
}


def _noise(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The rounding error (s, 1) of two motions (s, component, m)."""
    size = np.maximum(np.abs(a).max(axis=(1, 2)), np.abs(b).max(axis=(1, 2)))
    if not np.isfinite(size).all():
        raise ModelError("the metrics need each model's position(q, s)")
    return 64 * np.finfo(float).eps * size[:, None]
