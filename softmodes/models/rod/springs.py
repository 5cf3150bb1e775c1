"""The material's stiffness at small strain."""

import numpy as np

from softmodes.models.rod import section
from softmodes.models.rod.mesh import Mesh
from softmodes.models.rod.strain_basis import Basis, merged, quadrature
from softmodes.specs.model import RodModel
from softmodes.specs.robot import Rod


def stiffness_root(model: RodModel, mesh: Mesh) -> np.ndarray:
    """The upper triangular factor R (n, n) of the stiffness matrix RᵀR."""
    root = np.zeros((model.dofs, model.dofs))
    slices = model.slices
    for strain, own in slices.items():
        basis = mesh.bases[strain]
        if mesh.exact:
            root[own, own] = np.diag(_compliances(model.robot, strain, basis) ** -0.5)
        else:
            root[own, own] = np.linalg.cholesky(_galerkin(model.robot, strain, basis)).T
    # Only holes turn a section's principal axes, which couples the two bends.
    if {"bend_x", "bend_y"} <= slices.keys() and len(section.hole_breaks(model.robot)):
        both = slice(0, slices["bend_y"].stop)
        root[both, both] = np.linalg.cholesky(_both_bends(model.robot, mesh)).T
    return root


def concentration(rod: Rod, mesh: Mesh, strain: str, s: np.ndarray) -> np.ndarray:
    """The material's strain at `s` over the basis's. In a chain's spring, the softer part takes more."""
    if not mesh.exact:
        return np.ones(len(s))
    basis = mesh.bases[strain]
    spring = basis.at(s)[0][:, 0]
    mean = _compliances(rod, strain, basis)[spring] / (rod.length * basis.uniform[spring])
    return 1 / (mean * section.rigidity(rod, strain, s))


def _compliances(rod: Rod, strain: str, basis: Basis) -> np.ndarray:
    """That of each spring (order,) of a chain: its share of the rod, in series."""
    s, shares = _points(rod, basis.breaks, basis.degree)
    columns, values = basis.at(s)
    flexibility = np.where(values[..., 0] > 0, rod.length * shares / section.rigidity(rod, strain, s), 0.0)
    return np.bincount(columns.ravel(), flexibility.ravel())


def _galerkin(rod: Rod, strain: str, basis: Basis) -> np.ndarray:
    s, shares = _points(rod, basis.breaks, basis.degree)
    columns, values = basis.at(s)
    matrix = np.zeros((basis.order, basis.order))
    weights = section.rigidity(rod, strain, s) * shares / rod.length
    blocks = np.einsum("pg,pgi,pgj->pij", weights, values, values)
    np.add.at(matrix, (columns[:, 0, :, None], columns[:, 0, None, :]), blocks)
    return matrix


def _both_bends(rod: Rod, mesh: Mesh) -> np.ndarray:
    bases = mesh.bases["bend_x"], mesh.bases["bend_y"]
    s, shares = (array.ravel() for array in _points(rod, mesh.strain_breaks, mesh.degree))
    rigidity = section.bending_rigidities(rod, s)
    values = [basis.dense(s) for basis in bases]
    if not mesh.exact:
        weights = rigidity * (shares / rod.length)[:, None, None]
        return np.block([[values[i].T * weights[:, i, j] @ values[j] for j in (0, 1)] for i in (0, 1)])
    joints = np.linalg.inv(
        np.einsum("s,sk,sij->kij", rod.length * shares, values[0] > 0, np.linalg.inv(rigidity))
    )
    return np.block([[np.diag(joints[:, i, j]) for j in (0, 1)] for i in (0, 1)])


def _points(rod: Rod, breaks: np.ndarray, degree: int) -> tuple[np.ndarray, np.ndarray]:
    return quadrature(merged(breaks, section.material_breaks(rod)), degree + 8)
