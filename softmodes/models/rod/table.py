"""Assemble the kernels' table from a mesh: the stations' rows, the springs, the cables and the loads."""

import math

import numpy as np

from softmodes.compiled.rod import CABLE, STATION, Table
from softmodes.models.rod import section
from softmodes.models.rod.mesh import Mesh
from softmodes.models.rod.strain_basis import Basis, merged, quadrature
from softmodes.specs.model import RodModel
from softmodes.specs.parts import Chamber, Tendon
from softmodes.specs.robot import Rod

#: The axis and the sense of each strain's vector, in a cross-section's own frame.
_TURNING = {"bend_x": (1, 1.0), "bend_y": (0, -1.0), "twist": (2, 1.0)}
_SLIDING = {"shear_x": 0, "shear_y": 1, "stretch": 2}
#: Where a planar station keeps them, after its turn.
_PLANAR_ROWS = {"shear_x": 1, "stretch": 2}


class _SparseRows:
    """Collects z = offsets + S (q − rest)."""

    def __init__(self, model: RodModel) -> None:
        self.model = model
        self.offsets = np.empty(0)
        self.entries: list[np.ndarray] = []

    def append(self, offsets: np.ndarray) -> np.ndarray:
        """Add rows, and return their numbers in the shape of `offsets`."""
        numbers = len(self.offsets) + np.arange(offsets.size).reshape(offsets.shape)
        self.offsets = np.append(self.offsets, offsets)
        return numbers

    def put(self, rows: np.ndarray, strain: str, columns: np.ndarray, weights: np.ndarray) -> None:
        """Let `rows` (m,) depend on a strain's `columns` (m, w)."""
        first = self.model.strains.index(strain) * self.model.order
        self.entries.append(np.reshape(np.broadcast_arrays(rows[:, None], first + columns, weights), (3, -1)))

    def compressed(self, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        entries = np.hstack(self.entries)
        entries = entries[:, entries[2] != 0]
        rows, columns, weights = entries[:, np.argsort(entries[0], kind="stable")]
        rows = rows.astype(int)
        columns = columns.astype(np.uint32)
        starts = np.searchsorted(rows, np.arange(len(self.offsets) + 1)).astype(np.uint32)
        shift = np.bincount(rows, weights * rest[columns], len(self.offsets))
        return starts, columns, weights.copy(), self.offsets - shift


def basis_of(mesh: Mesh, strain: str) -> Basis:
    """The functions that discretize a strain."""
    return mesh.bending if strain in _TURNING else mesh.sliding


def rest_shape(model: RodModel, mesh: Mesh) -> np.ndarray:
    """The q (n,) that has no elastic energy."""
    bend = model.robot.rest_curvature * model.robot.length * mesh.bending.uniform
    return np.concatenate([bend if strain == "bend_x" else np.zeros_like(bend) for strain in model.strains])


def stiffness_roots(model: RodModel, mesh: Mesh) -> np.ndarray:
    """For each strain a factor R (order, order) of its stiffness matrix RᵀR."""
    rod = model.robot
    roots = []
    for strain in model.strains:
        basis = basis_of(mesh, strain)
        s, shares = quadrature(merged(basis.breaks, section.material_breaks(rod)), basis.degree + 8)
        columns, values = basis.at(s)
        rigidity = section.rigidity(rod, strain, s)
        if mesh.exact:
            flexibility = np.where(values[..., 0] > 0, rod.length * shares / rigidity, 0.0)
            compliance = np.bincount(columns.ravel(), flexibility.ravel())
            roots.append(np.diag(compliance**-0.5))
        else:
            matrix = np.zeros((model.order, model.order))
            blocks = np.einsum("pg,pgi,pgj->pij", rigidity * shares / rod.length, values, values)
            np.add.at(matrix, (columns[:, 0, :, None], columns[:, 0, None, :]), blocks)
            roots.append(np.linalg.cholesky(matrix).T)
    return np.array(roots)


def build_table(model: RodModel, mesh: Mesh, roots: np.ndarray, level: int) -> Table:
    """The rod under its full loads, with every cable at constant tension."""
    rod = model.robot
    rows = _SparseRows(model)
    width = _add_stations(rows, mesh)
    for strain, root in zip(model.strains, roots, strict=True):
        rows.put(rows.append(np.zeros(model.order)), strain, np.arange(model.order), root)
    cables = [_add_cable(rows, mesh, route, level) for route in rod.tendons + rod.chambers]
    count = mesh.lengths.size
    each = mesh.lengths.shape[1]
    couplings = np.einsum("ej,ejk,ejl->ekl", mesh.masses, mesh.levers, mesh.levers)
    return Table(
        *rows.compressed(rest_shape(model, mesh)),
        width=width,
        stations=_stations(rod, mesh),
        elements=np.arange(0, count + 1, each, dtype=np.uint32),
        couplings=couplings.reshape(count, each).copy(),
        tip_mass=rod.tip_mass,
        cables=np.array(cables, CABLE),
    )


def _add_stations(rows: _SparseRows, mesh: Mesh) -> int:
    model = rows.model
    turns = mesh.turns
    if model.spatial:
        width = 9
    elif any(strain in _SLIDING for strain in model.strains):
        width = 3
    else:
        width = 1
    offsets = np.zeros((mesh.places.size, width))
    if width > 1:
        offsets[:, -1] = 1.0  # The tangent's own length at rest.
    rest_turns = model.robot.rest_curvature * model.robot.length * turns.spans
    about_y = 1 if model.spatial else 0
    np.add.at(offsets[:, about_y], turns.stations, rest_turns)
    first = rows.append(offsets)[:, 0]
    for strain in model.strains:
        if strain in _SLIDING:
            columns, values = mesh.sliding.at(mesh.places.ravel())
            row = 6 + _SLIDING[strain] if model.spatial else _PLANAR_ROWS[strain]
            rows.put(first + row, strain, columns, values / model.robot.length)
        elif model.spatial:
            axis, sense = _TURNING[strain]
            rows.put(first[turns.stations] + axis, strain, turns.columns, sense * turns.whole)
            if mesh.bending.degree:
                rows.put(first[turns.stations] + 3 + axis, strain, turns.columns, sense * turns.lean)
        else:
            rows.put(first[turns.stations], strain, turns.columns, turns.whole)
    return width


def _add_cable(
    rows: _SparseRows, mesh: Mesh, route: Tendon | Chamber, level: int
) -> tuple[int, int, float, float, float]:
    """Add the pieces of a path at offset d, whose own tangent is tangent + curvature × d + d′."""
    length = rows.model.robot.length
    evenly = np.linspace(0, route.end, 1 + (1 + math.ceil(4 * abs(route.turns))) * 2**level)
    breaks = merged(mesh.bending.breaks, mesh.sliding.breaks, evenly)
    breaks = breaks[breaks < route.end + 1e-9]
    s, shares = (array.ravel() for array in quadrature(breaks, mesh.bending.degree + 4))
    numbers = _add_path(rows, mesh, route, s, shares)
    return numbers[0, 0], numbers[-1, -1] + 1, route.pull, 0.0, route.end * length


def path_tangents(
    model: RodModel, mesh: Mesh, route: Tendon | Chamber, s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A path's tangent at `s` in the section's axes, as offsets (len(s), 3) and a matrix (len(s), 3, n)."""
    rows = _SparseRows(model)
    _add_path(rows, mesh, route, s, np.ones(len(s)))
    starts, columns, weights, offsets = rows.compressed(rest_shape(model, mesh))
    matrix = np.zeros((len(offsets), model.dofs))
    np.add.at(matrix, (np.repeat(np.arange(len(offsets)), np.diff(starts)), columns), weights)
    return offsets.reshape(-1, 3), matrix.reshape(len(s), 3, -1)


def _add_path(
    rows: _SparseRows, mesh: Mesh, route: Tendon | Chamber, s: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    model = rows.model
    length = rows.model.robot.length
    widening = (route.offset_end - route.offset) / route.end
    winding = 2 * np.pi * route.turns / route.end
    radius = (route.offset + widening * s)[:, None]
    angle = route.angle + winding * s
    outward = np.column_stack([np.cos(angle), np.sin(angle), 0 * s])
    offset = radius * outward
    axes = np.eye(3)
    along = widening * outward + winding * np.cross(axes[2], offset)
    along += length * (axes[2] + np.cross(model.robot.rest_curvature * axes[1], offset))
    numbers = rows.append(shares[:, None] * along)
    for strain in model.strains:
        columns, values = basis_of(mesh, strain).at(s)
        if strain in _SLIDING:
            effect = shares[:, None] * axes[_SLIDING[strain]]
        else:
            axis, sense = _TURNING[strain]
            effect = shares[:, None] * np.cross(sense * axes[axis], offset)
        for component in range(3):
            rows.put(numbers[:, component], strain, columns, effect[:, component, None] * values)
    return numbers


def _stations(rod: Rod, mesh: Mesh) -> np.ndarray:
    own = mesh.masses.sum(axis=1)
    beyond = rod.tip_mass + np.append(np.cumsum(own[:0:-1])[::-1], 0.0)
    moments = np.einsum("ej,ejk->ek", mesh.masses, mesh.levers)
    # Rounding must not tip a rod that is meant to be upright or level.
    down = np.array([math.sin(rod.tilt), 0.0, math.cos(rod.tilt)])
    gravity = rod.gravity * np.where(np.abs(down) < 1e-11, 0.0, down)
    force = [rod.tip_force_x, rod.tip_force_y, rod.tip_force_z]
    loads = np.outer(mesh.lengths * beyond[:, None] + moments, gravity) + np.outer(mesh.lengths, force)
    fields = [mesh.lengths.ravel(), mesh.masses.ravel(), moments.ravel(), mesh.inertias.reshape(-1, 3), loads]
    return np.column_stack(fields).view(STATION).ravel()
