"""Rods of straight links with springs in the joints: `rigid`, `lumped` and `der`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from softmodes.models.rod import section
from softmodes.models.rod.mesh import Mesh, Turns
from softmodes.models.rod.rows import SLIDING, TURNING
from softmodes.models.rod.strain_basis import locate, merged, piecewise_constant, quadrature
from softmodes.specs.model import RodModel, segment_ends


class _Integrals(NamedTuple):
    """Each piece's mass, its first and second moment about the piece's base, and its sections' inertia.

    `aside` (pieces, 2) is the mass's first moment along x and y.
    """

    mass: np.ndarray
    first: np.ndarray
    second: np.ndarray
    rotary: np.ndarray
    aside: np.ndarray


def rigid(model: RodModel, level: int) -> Mesh:
    """Each segment is a link, with its flexibility at its base."""
    ends = np.array(segment_ends(model))
    return _chain(model, links=ends, cells=ends)


def lumped(model: RodModel, level: int) -> Mesh:
    """Each segment has its flexibility in its middle, so the first half segment is part of the base."""
    ends = np.array(segment_ends(model))
    return _chain(model, links=np.concatenate([[0], _middles(ends), [1]]), cells=ends)


def discrete(model: RodModel, level: int) -> Mesh:
    """Each node takes the mass and the flexibility of the half edges beside it. The tip has no joint."""
    ends = np.array(segment_ends(model))
    cells = np.concatenate([[0], _middles(ends), [1]])
    mesh = _chain(model, links=ends, cells=cells[:-1])
    edges = _integrals(model, ends)
    masses = _integrals(model, cells).mass[1:, None]
    return replace(
        mesh,
        masses=masses,
        inertias=edges.rotary[:, None],
        levers=mesh.lengths[..., None],
        # A node has no frame, so each keeps the sideways moment of the edge that it turns with.
        centres=(edges.aside / masses)[:, None],
    )


def _chain(model: RodModel, links: np.ndarray, cells: np.ndarray) -> Mesh:
    """Rigid bodies between `links`. The last joints get the flexibility of the rod between `cells`."""
    joints = np.arange(model.order)
    ones = np.ones((model.order, 1))
    moments = dict.fromkeys(TURNING, (joints[:, None], ones, 0 * ones))
    turns = Turns(joints + len(links) - len(cells), moments, np.diff(cells))
    bending = piecewise_constant(cells)
    sliding = piecewise_constant(links)
    mass, first, second, rotary, aside = _integrals(model, links)
    inertias = rotary + np.outer(second - first**2 / mass, [1, 1, 0])
    return Mesh(
        bases=dict.fromkeys(TURNING, bending) | dict.fromkeys(SLIDING, sliding),
        turns=turns,
        breaks=links,
        nodes=1,
        places=_middles(links)[:, None],
        lengths=model.robot.length * np.diff(links)[:, None],
        masses=mass[:, None],
        inertias=inertias[:, None],
        levers=(first / mass)[:, None, None],
        centres=(aside / mass[:, None])[:, None],
        exact=True,
    )


def _integrals(model: RodModel, ends: np.ndarray) -> _Integrals:
    rod = model.robot
    s, shares = (array.ravel() for array in quadrature(merged(ends, section.material_breaks(rod)), 3))
    piece = locate(ends, s)[0]
    mass, rotary = section.inertia(rod, s)
    if model.theory == "euler-bernoulli":
        rotary = np.zeros_like(rotary)
    arm = rod.length * (s - ends[piece])
    terms = np.column_stack([mass, mass * arm, mass * arm**2, rotary, mass[:, None] * section.centre(rod, s)])
    sums = np.zeros((len(ends) - 1, 8))
    np.add.at(sums, piece, terms * (rod.length * shares)[:, None])
    return _Integrals(sums[:, 0], sums[:, 1], sums[:, 2], sums[:, 3:6], sums[:, 6:])


def _middles(ends: np.ndarray) -> np.ndarray:
    return (ends[:-1] + ends[1:]) / 2
