"""Quadrature of a hyperelastic rod: cross-sections along it, and fibres in each."""

from functools import cache

import numpy as np

from softmodes.compiled.fibres import CUT
from softmodes.models.rod import section
from softmodes.models.rod.rows import FIBRE_STRAINS, SparseRows
from softmodes.models.rod.springs import concentration
from softmodes.models.rod.strain_basis import gauss, merged, quadrature
from softmodes.specs.geometry import place
from softmodes.specs.model import RodModel
from softmodes.specs.sections import Section

#: Gauss points across a section. They give the energy to about 1e-8 where its surface is strained by 30%.
_ACROSS = 6


def add_fibres(rows: SparseRows, level: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add the rows of the cuts, and return the `cuts`, `fibres` and `terms` of `compiled.rod.Table`."""
    model = rows.model
    strains = [strain for strain in FIBRE_STRAINS if strain in model.strains]
    cuts = []
    fibres = [np.empty((0, 3))]
    terms: list[tuple[float, float]] = []
    for part in model.robot.sections:
        if part.law == "linear" or not strains:
            continue
        s, shares = _places(rows, part, level)
        numbers = rows.append(np.zeros((len(s), 3)))
        for strain in strains:
            columns, values = rows.mesh.bases[strain].at(s)
            scale = concentration(model.robot, rows.mesh, strain, s) / model.robot.length
            rows.put(numbers[:, FIBRE_STRAINS.index(strain)], strain, columns, scale[:, None] * values)
        points = _points(model, part, s, _ACROSS + 2 * level)
        points[..., 2] *= model.robot.length * shares[:, None]
        is_there = points[..., 2] != 0
        ends = sum(map(len, fibres)) + np.append(0, np.cumsum(is_there.sum(axis=1)))
        own = _terms(part)
        law = (len(terms), len(terms) + len(own), part.law == "ogden", part.young_modulus)
        cuts += [(row, ends[i], ends[i + 1], *law) for i, row in enumerate(numbers[:, 0])]
        fibres.append(points[is_there])
        terms += own
    return np.array(cuts, CUT), np.vstack(fibres), np.array(terms, float).reshape(-1, 2)


def _terms(part: Section) -> list[tuple[float, float]]:
    """Ogden's (μ, α), or Yeoh's (Cₖ, 0), of which the neo-Hookean law is the first term."""
    if part.law == "ogden":
        return list(part.law_constants)
    return [(constant, 0.0) for constant in part.law_constants or [part.young_modulus / 6]]


def _places(rows: SparseRows, part: Section, level: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss points along one section, and their shares of the length."""
    rod = rows.model.robot
    breaks = merged(rows.mesh.strain_breaks, section.material_breaks(rod))
    breaks = breaks[(breaks > part.start - 1e-9) & (breaks < part.end + 1e-9)]
    degree = rows.mesh.degree
    is_uniform = part.sizes(part.start) == part.sizes(part.end) and not section.hole_breaks(rod)
    if degree == 0 and is_uniform:
        count = 1
    else:
        count = degree + 3 + round(3 * np.diff(breaks).max()) + level * (2 + degree // 2)
    s, shares = quadrature(breaks, count)
    return s.ravel(), shares.ravel()


def _points(model: RodModel, part: Section, s: np.ndarray, count: int) -> np.ndarray:
    """The x and y (m) from the section's centre, and the area (m²), of each fibre: (len(s), fibres, 3).

    A hole is a disc of negative area.
    """
    rod = model.robot
    first, second = part.sizes(s)
    if part.radius:
        shapes = [(True, 0.0, 0.0, first, first, 1.0, count)]
        if part.inner_radius or part.inner_radius_tip:
            shapes.append((True, 0.0, 0.0, second, second, -1.0, count))
    else:
        shapes = [(False, 0.0, 0.0, first / 2, second / 2, 1.0, count)]
    for hole in rod.chambers:
        if hole.hollow:
            # Strain varies less across a hole than across the rod.
            shapes.append((True, *place(hole, s), hole.radius, hole.radius, -1.0 * hole.covers(s), count - 2))
    centre = section.centre(rod, s)
    points = []
    for is_round, x, y, half_x, half_y, sign, nodes in shapes:
        # Along an axis with no bend, all fibres have one strain.
        along_x, along_y = (nodes if bend in model.strains else 1 for bend in ("bend_x", "bend_y"))
        if is_round and along_y > 1:
            along_x = nodes  # A disc's chords differ in length.
        unit = _rule(is_round, along_x, along_y)
        scales = np.stack(np.broadcast_arrays(half_x, half_y, sign * half_x * half_y + 0 * s), axis=-1)
        shifts = np.column_stack([x - centre[:, 0], y - centre[:, 1], 0 * s])
        points.append(scales[:, None] * unit + shifts[:, None])
    return np.concatenate(points, axis=1)


@cache
def _rule(is_round: bool, along_x: int, along_y: int) -> np.ndarray:
    """Gauss points (x, y, area) of the unit disc, or of the square around it: chords, and points on each."""
    if is_round:
        angles = np.pi * np.arange(1, along_x + 1) / (along_x + 1)
        x = np.cos(angles)
        reach = np.sin(angles)
        areas = 2 * np.pi / (along_x + 1) * reach**2
    else:
        nodes, weights = gauss(along_x)
        x = 2 * nodes - 1
        reach = np.ones(along_x)
        areas = 4 * weights
    nodes, weights = gauss(along_y)
    columns = np.repeat(x, along_y), np.outer(reach, 2 * nodes - 1).ravel(), np.outer(areas, weights).ravel()
    return np.column_stack(columns)
