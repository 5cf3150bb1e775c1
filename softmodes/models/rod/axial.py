"""The axial force in the material, from the balance of all that lies beyond a section.

It needs no stretch, so an inextensible model has it too.
"""

from collections.abc import Callable

import numpy as np

from softmodes.models.rod import section
from softmodes.models.rod.mesh import Mesh
from softmodes.models.rod.strain_basis import merged, quadrature
from softmodes.models.rod.table import path_tangents
from softmodes.specs.model import RodModel

#: The force is read at the ends of this many equal pieces, and on both sides of every jump.
_PIECES = 16
_BESIDE = 1e-11
#: The turn, in rad, over which a second difference gives accelerations to about 1e-7.
_STEP = 1e-3


class LoadCells:
    """Sections along the rod, each with the mass beyond it and the cables that cross it."""

    def __init__(self, model: RodModel, mesh: Mesh, rest: np.ndarray) -> None:
        rod = model.robot
        routes = rod.tendons + rod.chambers
        jumps = merged(section.material_breaks(rod), [route.end for route in routes])
        evenly = np.linspace(0, 1, _PIECES + 1)[1:-1]
        s = np.sort(np.concatenate([jumps[:-1] + _BESIDE, jumps[1:] - _BESIDE, evenly]))
        self._rod = rod
        self._rigidity = section.rigidity(rod, "stretch", s)[:, None]
        self._normals = mesh.weights(s, integrate=False)

        points, shares = (array.ravel() for array in quadrature(merged(mesh.breaks, jumps, evenly), 4))
        masses = np.append(section.inertia(rod, points)[0] * shares * rod.length, rod.tip_mass)
        points = np.append(points, 1.0)
        beyond = (points > s[:, None]) * masses
        self._weight = np.outer(
            beyond.sum(axis=1), rod.gravity * np.array([np.sin(rod.tilt), 0, np.cos(rod.tilt)])
        )
        self._moments = beyond @ mesh.weights(points, integrate=True)
        self._paths = [(s < route.end, *path_tangents(model, mesh, route, s)) for route in routes]
        self._is_kept = np.repeat([not name.startswith("shear") for name in model.strains], model.order)
        is_length = np.repeat([name.startswith(("shear", "stretch")) for name in model.strains], model.order)
        self._units = np.where(is_length, rod.length, 1.0)[:, None]

    def largest_strain(
        self, state: np.ndarray, tensions: np.ndarray, combine: Callable[..., np.ndarray]
    ) -> np.ndarray:
        """The largest |force| / EA (m,), given the cables' `tensions` (cables, m) in N."""
        q, speed, acceleration = state
        rod = self._rod
        load = (self._weight + np.array([rod.tip_force_x, rod.tip_force_y, rod.tip_force_z]))[..., None]
        rate = np.sqrt(((speed / self._units) ** 2 + np.abs(acceleration / self._units)).max(axis=0))
        step = _STEP / np.maximum(rate, 1e-30)
        middle = q + step**2 / 2 * acceleration
        after, before, now = (
            combine(x, self._moments) for x in (middle + step * speed, middle - step * speed, q)
        )
        load = load - (after - 2 * now + before) / step**2
        normals = combine(q * self._is_kept[:, None], self._normals)
        force = (load * normals).sum(axis=1) / np.linalg.norm(normals, axis=1)
        for tension, (crosses, offsets, matrix) in zip(tensions, self._paths, strict=True):
            path = offsets[..., None] + matrix @ q
            force -= crosses[:, None] * tension * path[:, 2] / np.linalg.norm(path, axis=1)
        return np.abs(force / self._rigidity).max(axis=0)
