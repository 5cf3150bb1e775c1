"""Mass and stiffness along the rod. `s` is an array of fractions of the length."""

import math
from itertools import pairwise

import numpy as np

from softmodes.specs.geometry import Moments, by_section, moments
from softmodes.specs.robot import Rod
from softmodes.specs.sections import Section


def material_breaks(rod: Rod) -> list[float]:
    """Where the cross-section or its material changes, with both ends."""
    return sorted({0.0, *(section.end for section in rod.sections), *hole_breaks(rod)})


def hole_breaks(rod: Rod) -> list[float]:
    """Where hollow chambers start and end, and each quarter turn of theirs."""
    breaks = []
    for chamber in rod.chambers:
        if chamber.hollow:
            breaks += np.linspace(chamber.start, chamber.end, 2 + math.ceil(4 * abs(chamber.turns))).tolist()
    return breaks


def shape_breaks(rod: Rod) -> list[float]:
    """Where the outline of the cross-section jumps, or its centre may."""
    steps = [
        before.end
        for before, after in pairwise(rod.sections)
        if (before.sizes(before.end), not before.radius) != (after.sizes(before.end), not after.radius)
    ]
    return steps + hole_breaks(rod)


def centre(rod: Rod, s: np.ndarray) -> np.ndarray:
    """The centre of the material in the cross-section, in m, with a last axis for x and y."""
    if not any(chamber.hollow for chamber in rod.chambers):
        return np.zeros((*s.shape, 2))
    return _moments(rod, s).centre


def inertia(rod: Rod, s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mass per length (kg/m), and rotary inertia per length (kg·m) about x, y and z, stacked last."""
    area, _, toward_x, toward_y, _ = _moments(rod, s)
    density = _constant(rod, "density", s)
    return density * area, density[..., None] * np.stack([toward_y, toward_x, toward_x + toward_y], axis=-1)


def rigidity(rod: Rod, strain: str, s: np.ndarray) -> np.ndarray:
    """EI or GJ (N·m²), or kGA or EA (N), against the named strain."""
    area, _, toward_x, toward_y, _ = _moments(rod, s)
    modulus = _constant(rod, "young_modulus", s)
    if strain.startswith("bend"):
        measured = (
            rod.bending_stiffness / rod.sections[0].moments(0.0)[1] if rod.bending_stiffness else modulus
        )
        return measured * (toward_x if strain == "bend_x" else toward_y)
    if strain == "stretch":
        return modulus * area
    shear_modulus = _constant(rod, "shear_modulus", s)
    if strain == "twist":
        return shear_modulus * (toward_x + toward_y) * by_section(rod.sections, s, _torsion_share)[0]
    return rod.shear_coefficient * shear_modulus * area


def bending_rigidities(rod: Rod, s: np.ndarray) -> np.ndarray:
    """EI (len(s), 2, 2) against the bends toward x and y together, in N·m²."""
    _, _, toward_x, toward_y, product = _moments(rod, s)
    matrix = _constant(rod, "young_modulus", s) * np.array([[toward_x, product], [product, toward_y]])
    return np.moveaxis(matrix, -1, 0)


def reaches(section: Section, s: np.ndarray) -> tuple[np.ndarray, ...]:
    """Whether it is round; how far it reaches along x and y (m); its peak shear strain per unit twist (m)."""
    first, second = section.sizes(s)
    if section.radius:
        return np.ones_like(s), first, first, first
    return np.zeros_like(s), first / 2, second / 2, _rectangle_torsion(first, second)[1]


def _torsion_share(section: Section, s: np.ndarray) -> list[np.ndarray]:
    """The torsion constant over the polar moment. Holes are taken to leave this as it is."""
    if section.radius:
        return [np.ones_like(s)]
    _, toward_x, toward_y = section.moments(s)
    return [_rectangle_torsion(*section.sizes(s))[0] / (toward_x + toward_y)]


def _rectangle_torsion(width: np.ndarray, height: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Saint-Venant's series: the torsion constant (m⁴), and the peak shear strain per unit twist (m)."""
    long, short = np.maximum(width, height), np.minimum(width, height)
    odd = np.arange(1.0, 400, 2)
    decay = np.exp(-np.pi / 2 * (long / short)[..., None] * odd)
    tanh, sech = (1 - decay**2) / (1 + decay**2), 2 * decay / (1 + decay**2)
    constant = long * short**3 * (1 / 3 - 64 / np.pi**5 * short / long * (tanh @ odd**-5))
    return constant, short * (1 - 8 / np.pi**2 * (sech @ odd**-2))


def _moments(rod: Rod, s: np.ndarray) -> Moments:
    return moments(rod.sections, rod.chambers, s)


def _constant(rod: Rod, name: str, s: np.ndarray) -> np.ndarray:
    values = np.array([getattr(section, name) for section in rod.sections])
    return values[np.searchsorted([section.end for section in rod.sections[:-1]], s)]
