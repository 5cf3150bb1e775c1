"""The strain at the rod's surface."""

import numpy as np

from softmodes.models.rod import section
from softmodes.models.rod.mesh import Mesh
from softmodes.models.rod.rows import BENDS, FIBRE_STRAINS, rest_shape
from softmodes.models.rod.springs import concentration
from softmodes.models.rod.strain_basis import merged
from softmodes.specs.geometry import by_section
from softmodes.specs.model import RodModel


class Gauges:
    """Sections at `s`, on both sides of each break and between."""

    def __init__(self, model: RodModel, mesh: Mesh) -> None:
        rod = model.robot
        is_linear = all(part.law == "linear" for part in rod.sections)
        steps = section.shape_breaks(rod) if is_linear else section.material_breaks(rod)
        breaks = merged(mesh.strain_breaks, steps)
        inside = 0.5 - 0.5 * np.cos(np.linspace(1e-4, np.pi - 1e-4, 2 + 4 * mesh.degree))
        s = (breaks[:-1, None] + np.diff(breaks)[:, None] * inside).ravel()
        self._rest = rest_shape(model, mesh)[:, None]
        self._slices = model.slices
        self._matrices = {strain: mesh.bases[strain].dense(s) / rod.length for strain in model.strains}
        self._centre = section.centre(rod, s)
        reaches = by_section(rod.sections, s, section.reaches)[..., None]
        self._is_round, self._reach_x, self._reach_y, self._arm = reaches
        self._is_hyperelastic = (
            by_section(rod.sections, s, lambda part, s: [0 * s + (part.law != "linear")]).T > 0
        )
        self._concentrations = {
            strain: concentration(rod, mesh, strain, s)[:, None]
            for strain in FIBRE_STRAINS
            if strain in model.strains and not is_linear
        }

    def peak(self, q: np.ndarray) -> np.ndarray:
        """The largest normal or shear strain (m,) at configurations q (n, m)."""
        strains = {name: self._strains(q, name) for name in self._slices}
        stretch, bending = self._normal(strains)
        normal = np.abs(stretch) + bending
        if strains.keys() <= {"bend_x", "bend_y", "stretch"}:
            return normal.max(axis=0)
        shear = np.hypot(strains.get("shear_x", 0), strains.get("shear_y", 0))
        return np.maximum(normal, shear + self._arm * np.abs(strains.get("twist", 0))).max(axis=0)

    def least_stretch(self, q: np.ndarray) -> np.ndarray:
        """The length (m,) of the shortest hyperelastic fibre, as a share of its length at rest."""
        strains = {name: self._strains(q, name) * factor for name, factor in self._concentrations.items()}
        stretch, bending = self._normal(strains)
        return 1 + np.min(stretch - bending, axis=0, initial=0, where=self._is_hyperelastic)

    def _strains(self, q: np.ndarray, strain: str) -> np.ndarray:
        own = self._slices[strain]
        return self._matrices[strain] @ (q[own] - self._rest[own])

    def _normal(self, strains: dict[str, np.ndarray]) -> tuple[np.ndarray | float, np.ndarray]:
        """The backbone's stretch, and the most that bending adds to it or takes from it."""
        stretch = strains.get("stretch", 0.0)
        if self._centre.any():
            for strain in BENDS.keys() & strains:
                stretch = stretch + self._centre[:, BENDS[strain], None] * strains[strain]
        x = self._reach_x * np.abs(strains.get("bend_x", 0))
        if "bend_y" not in strains:
            return stretch, x
        y = self._reach_y * np.abs(strains["bend_y"])
        return stretch, np.where(self._is_round, np.sqrt(x * x + y * y), x + y)
