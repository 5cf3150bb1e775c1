"""The plain data that solvers return, tasks exchange and stores keep."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from softmodes.specs.model import ModelSpec
from softmodes.specs.settings import MetricSettings, SolverSettings


@dataclass(frozen=True, eq=False)
class Orbit:
    """q(t) = Σ amplitudes[i] cos(harmonics[i] · omega · t), in the model's own coordinates.

    `omega` is in rad/s. `harmonics` (k,) ascend from 0, whose row of `amplitudes` (k, n) includes the
    equilibrium.
    """

    omega: float
    harmonics: np.ndarray
    amplitudes: np.ndarray

    @property
    def generator(self) -> np.ndarray:
        """q(0), shape (n,)."""
        return self.amplitudes.sum(axis=0)

    def configuration(self, phase: np.ndarray) -> np.ndarray:
        """q at the phases omega · t (m,), shape (n, m)."""
        return self.amplitudes.T @ np.cos(np.outer(self.harmonics, phase))

    def state(self, phase: np.ndarray) -> np.ndarray:
        """q, its speed and its acceleration at the phases (m,), shape (3, n, m)."""
        angle = np.outer(self.harmonics, phase)
        rate = self.harmonics[:, None] * self.omega
        cosine = np.cos(angle)
        return self.amplitudes.T @ np.stack([cosine, -rate * np.sin(angle), -(rate**2) * cosine])

    def half_period_later(self) -> "Orbit":
        """The same motion, started from its other rest point."""
        signs = np.where(self.harmonics % 2, -1, 1)
        return Orbit(self.omega, self.harmonics, self.amplitudes * signs[:, None])


@dataclass(frozen=True, eq=False)
class Orbits:
    """A list of orbits, some of them missing, in four flat arrays that are cheap to send and to store.

    Orbit i owns rows `offsets[i]` to `offsets[i + 1]` of `harmonics` and `amplitudes`; a missing one, none.
    """

    omega: np.ndarray
    offsets: np.ndarray
    harmonics: np.ndarray
    amplitudes: np.ndarray

    @classmethod
    def pack(cls, orbits: Sequence[Orbit | None]) -> "Orbits":
        present = [orbit for orbit in orbits if orbit is not None]
        return cls(
            np.array([orbit.omega if orbit else np.nan for orbit in orbits]),
            np.cumsum([0] + [len(orbit.harmonics) if orbit else 0 for orbit in orbits]),
            np.concatenate([orbit.harmonics for orbit in present] or [np.empty(0, int)]).astype(np.int32),
            np.concatenate([orbit.amplitudes for orbit in present] or [np.empty((0, 0))]),
        )

    def __len__(self) -> int:
        return len(self.omega)

    def __getitem__(self, index: int) -> Orbit | None:
        rows = slice(self.offsets[index], self.offsets[index + 1])
        if rows.start == rows.stop:
            return None
        return Orbit(float(self.omega[index]), self.harmonics[rows], self.amplitudes[rows])


@dataclass(frozen=True)
class BranchRequest:
    """All that determines one branch. `mode` is numbered as the reference numbers it; `energies` are in J."""

    model: ModelSpec
    reference: ModelSpec | None
    mode: int
    energies: tuple[float, ...]
    solver: SolverSettings = field(default_factory=SolverSettings)
    metrics: MetricSettings = field(default_factory=MetricSettings)
    #: Whether other models are judged by this one, so that its theory is checked. No orbit depends on it.
    is_reference: bool = field(default=False, compare=False)


@dataclass(frozen=True, eq=False)
class Branch:
    """One mode of one model, with an orbit or a reason for each of `energies` (J).

    `values` holds the schema's branch variables without their `model` and `mode` dimensions. `dof` and
    `multiplier` have the model's own length, and a variable with no result at all may be absent.
    `timing` holds measured seconds, which stay out of the dataset so that it is reproducible: "solve" for
    the branch and "dynamics_call" for the inverse dynamics of one state.

    A traced branch has one entry for each point met, and other `values`.
    """

    energies: np.ndarray
    values: dict[str, np.ndarray]
    orbits: Orbits
    timing: dict[str, float] = field(default_factory=dict)
