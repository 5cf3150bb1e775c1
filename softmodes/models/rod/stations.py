"""All stations in the kernels' order: those of the mesh, and those that carry a mass beside the backbone.

A mass at an offset is a station of no length whose "tangent" is that offset, so the kernels need no case
for it. It turns with the station before it.
"""

import math
from dataclasses import dataclass

import numpy as np

from softmodes.compiled.rod import STATION
from softmodes.models.rod.mesh import Mesh
from softmodes.models.rod.strain_basis import locate
from softmodes.specs.robot import Rod


@dataclass(frozen=True, eq=False)
class Stations:
    """`records`, `elements` and `couplings` are those of `compiled.rod.Table`.

    `tangents` (stations, 3) hold at rest, in each station's own axes. `own` numbers the mesh's stations
    among all, and `bodies` those of the rigid bodies, in the order of `placed_bodies`.
    """

    mesh: Mesh
    records: np.ndarray
    elements: np.ndarray
    couplings: np.ndarray
    tangents: np.ndarray
    own: np.ndarray
    bodies: np.ndarray

    def weights(self, s: np.ndarray, integrate: bool) -> np.ndarray:
        """As `Mesh.weights`, over all stations."""
        weights = np.zeros((len(s), len(self.records)))
        weights[:, self.own] = self.mesh.weights(s, integrate)
        return weights


def placed_bodies(rod: Rod) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The place (b,), mass (b,), offset (b, 3) and inertia (b, 3) of each body at each of its places."""
    rows = [(at, body.mass, *body.offset, *body.inertia) for body in rod.masses for at in body.at]
    table = np.reshape(rows, (-1, 8))
    return table[:, 0], table[:, 1], table[:, 2:5], table[:, 5:]


def arrange(rod: Rod, mesh: Mesh) -> Stations:
    """Each element has the mesh's stations, each followed by its mass if that is off centre, then bodies."""
    count, each = mesh.lengths.shape
    places, body_masses, offsets, body_inertias = placed_bodies(rod)
    homes = locate(mesh.breaks, places)[0]
    stride = 2 if mesh.centres.any() else 1
    sizes = stride * each + np.bincount(homes, minlength=count)
    shape = (count, sizes.max())
    lengths = np.zeros(shape)
    masses = np.zeros(shape)
    inertias = np.zeros((*shape, 3))
    tangents = np.zeros((*shape, 3))
    levers = np.zeros((*shape, shape[1]))

    own = stride * np.arange(each)
    carriers = own + stride - 1
    lengths[:, own] = mesh.lengths
    tangents[:, own, 2] = 1.0
    masses[:, carriers] = mesh.masses
    inertias[:, carriers] = mesh.inertias
    levers[:, carriers[:, None], own] = mesh.levers
    if stride == 2:
        tangents[:, carriers, :2] = mesh.centres
        levers[:, carriers, carriers] = 1.0

    slots = np.array([stride * each + np.sum(homes[:i] == home) for i, home in enumerate(homes)], dtype=int)
    if len(places):
        reach = mesh.weights(places, integrate=True).reshape(-1, count, each)[np.arange(len(places)), homes]
        masses[homes, slots] = body_masses
        inertias[homes, slots] = body_inertias
        tangents[homes, slots] = offsets
        levers[homes[:, None], slots[:, None], own] = reach
        levers[homes, slots, slots] = offsets.any(axis=1)

    is_used = np.arange(shape[1]) < sizes[:, None]
    elements = np.append(0, np.cumsum(sizes))
    moments = np.einsum("ej,ejk->ek", masses, levers)
    fields = [lengths[..., None], masses[..., None], moments[..., None], inertias]
    fields.append(_loads(rod, lengths, masses, moments))
    return Stations(
        mesh,
        records=np.concatenate(fields, axis=2)[is_used].view(STATION).ravel(),
        elements=elements.astype(np.uint32),
        couplings=np.einsum("ej,ejk,ejl->ekl", masses, levers, levers)[is_used],
        tangents=tangents[is_used],
        own=(elements[:-1, None] + own).ravel(),
        bodies=elements[homes] + slots,
    )


def dead_loads(rod: Rod) -> tuple[np.ndarray, np.ndarray]:
    """Gravity (3,) in m/s² and the tip force (3,) in N, in the base frame."""
    # Rounding must not tip a rod that is meant to be upright or level.
    down = np.array([math.sin(rod.tilt), 0.0, math.cos(rod.tilt)])
    gravity = rod.gravity * np.where(np.abs(down) < 1e-11, 0.0, down)
    return gravity, np.array([rod.tip_force_x, rod.tip_force_y, rod.tip_force_z])


def _loads(rod: Rod, lengths: np.ndarray, masses: np.ndarray, moments: np.ndarray) -> np.ndarray:
    own = masses.sum(axis=1)
    beyond = rod.tip_mass + np.append(np.cumsum(own[:0:-1])[::-1], 0.0)
    gravity, force = dead_loads(rod)
    return (lengths * beyond[:, None] + moments)[..., None] * gravity + lengths[..., None] * force
