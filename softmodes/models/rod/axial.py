"""The axial force in the material, from the balance of all that lies beyond a section.

It needs no stretch, so an inextensible model has it too.
"""

from collections.abc import Callable

import numpy as np

from softmodes.models.rod import section
from softmodes.models.rod.cables import add_path
from softmodes.models.rod.rows import SLIDING, SparseRows
from softmodes.models.rod.stations import Stations, dead_loads, placed_bodies
from softmodes.models.rod.strain_basis import merged, quadrature
from softmodes.specs.model import RodModel
from softmodes.specs.robot import strain_breaks

#: The force is read at the ends of this many equal pieces, and on both sides of every jump.
_PIECES = 16
_BESIDE = 1e-11
#: The turn, in rad, over which a second difference gives accelerations to about 1e-7.
_STEP = 1e-3
#: Sums (k, 3, m) of the tangents at configurations (n, m), with weights (k, stations).
_Combine = Callable[[np.ndarray, np.ndarray], np.ndarray]


class LoadCells:
    """Sections along the rod, each with the mass beyond it and the cables that cross it."""

    def __init__(self, model: RodModel, stations: Stations) -> None:
        rod = model.robot
        jumps = merged(strain_breaks(rod), placed_bodies(rod)[0])
        evenly = np.linspace(0, 1, _PIECES + 1)[1:-1]
        s = np.concatenate([jumps[:-1] + _BESIDE, jumps[1:] - _BESIDE, evenly - _BESIDE])
        self._rigidity = section.rigidity(rod, "stretch", s)[:, None]
        self._normals = stations.weights(s, integrate=False)

        places, masses, positions = _masses(model, stations, merged(stations.mesh.breaks, jumps, evenly))
        beyond = (places > s[:, None]) * masses
        gravity, force = dead_loads(rod)
        self._load = (np.outer(beyond.sum(axis=1), gravity) + force)[..., None]
        self._moments = beyond @ positions

        self._paths = []
        for route in rod.tendons + rod.chambers:
            rows = SparseRows(model, stations.mesh)
            add_path(rows, route, s, np.ones(len(s)))
            self._paths.append((route.covers(s)[:, None], *rows.dense()))
        strains = [strain for strain, count in model.counts.items() for _ in range(count)]
        self._is_unsheared = np.array([[not strain.startswith("shear")] for strain in strains])
        self._units = np.array([[rod.length if strain in SLIDING else 1.0] for strain in strains])

    def largest_strain(self, state: np.ndarray, tensions: np.ndarray, combine: _Combine) -> np.ndarray:
        """The largest |force| / EA (m,), given the cables' `tensions` (cables, m) in N."""
        q = state[0]
        load = self._load - self._inertia(state, combine)
        normals = combine(q * self._is_unsheared, self._normals)
        force = _dot(load, normals) / np.sqrt(_dot(normals, normals))
        for tension, (crosses, offsets, matrix) in zip(tensions, self._paths, strict=True):
            path = (offsets[:, None] + matrix @ q).reshape(len(force), 3, -1)
            force -= crosses * tension * path[:, 2] / np.sqrt(_dot(path, path))
        return np.abs(force / self._rigidity).max(axis=0)

    def _inertia(self, state: np.ndarray, combine: _Combine) -> np.ndarray:
        """Σ mass · acceleration (sections, 3, m) beyond each section, in N."""
        q, speed, acceleration = state
        rate = np.sqrt(((speed / self._units) ** 2 + np.abs(acceleration / self._units)).max(axis=0))
        step = _STEP / np.maximum(rate, 1e-30)
        middle = q + step**2 / 2 * acceleration
        moments = combine(np.hstack([middle + step * speed, q, middle - step * speed]), self._moments)
        after, now, before = np.split(moments, 3, axis=2)
        return (after - 2 * now + before) / step**2


def _dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.einsum("sim,sim->sm", one, other)


def _masses(model: RodModel, stations: Stations, breaks: np.ndarray) -> tuple[np.ndarray, ...]:
    """The rod and its bodies as points: their places, their masses, and the weights of their positions."""
    rod = model.robot
    s, shares = (array.ravel() for array in quadrature(breaks, 4))
    at, body_masses, offsets, _ = placed_bodies(rod)
    places = np.concatenate([at, s, [1.0]])
    masses = np.concatenate([body_masses, section.inertia(rod, s)[0] * shares * rod.length, [rod.tip_mass]])
    positions = stations.weights(places, integrate=True)
    positions[np.arange(len(at)), stations.bodies] = offsets.any(axis=1)
    return places, masses, positions
