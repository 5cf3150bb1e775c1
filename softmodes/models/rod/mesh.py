"""What a kind of model must supply: its strain bases, and stations that carry the mass."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from softmodes.models.rod.strain_basis import Basis, interpolation, locate, merged


@dataclass(frozen=True, eq=False)
class Turns:
    """Steps that turn the frame on the way to `stations` (m,).

    `moments` gives each bend and the twist its columns, whole and lean, all (m, w). With that strain's
    coordinates q, a step turns by Σ whole · q[columns], and lean gives the strain's first moment likewise.
    A step covers `spans` (m,) of the rod's rest curvature.
    """

    stations: np.ndarray
    moments: Mapping[str, tuple[np.ndarray, np.ndarray, np.ndarray]]
    spans: np.ndarray


@dataclass(frozen=True, eq=False)
class Mesh:
    """Elements between `breaks`, with p stations each.

    The tangent is interpolated through the first `nodes` stations of an element, at its Gauss points.
    `places` (elements, p) are fractions of the length. Stations have `lengths` (m), `masses` (kg) and
    `inertias` (kg·m², with a last axis for x, y, z). Station j of element e lies at the element's start
    plus Σ levers[e, j, k] · tangent k, and its mass lies beside that by `centres` (m, last axis x and y).
    A rigid body turns with the last station of the element that holds it. `bases` are by strain.
    An `exact` mesh has no quadrature error, and takes its springs in series along the rod.
    """

    bases: Mapping[str, Basis]
    turns: Turns
    breaks: np.ndarray
    nodes: int
    places: np.ndarray
    lengths: np.ndarray
    masses: np.ndarray
    inertias: np.ndarray
    levers: np.ndarray
    centres: np.ndarray
    exact: bool

    @property
    def degree(self) -> int:
        """The highest of any basis."""
        return max(basis.degree for basis in self.bases.values())

    @property
    def strain_breaks(self) -> np.ndarray:
        """The breaks of all bases."""
        return merged(*(basis.breaks for basis in self.bases.values()))

    def weights(self, s: np.ndarray, integrate: bool) -> np.ndarray:
        """Weights (len(s), stations) on the stations' tangents for the tangent at `s`, or its integral."""
        element, x = locate(self.breaks, s)
        weights = np.zeros((len(s), *self.lengths.shape))
        local = interpolation(self.nodes, x, integrate)
        if integrate:
            weights += (np.arange(len(self.lengths)) < element[:, None])[..., None] * self.lengths
            local *= self.lengths.sum(axis=1)[element, None]
        weights[np.arange(len(s)), element, : self.nodes] = local
        return weights.reshape(len(s), -1)
