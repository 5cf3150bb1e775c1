"""A rod's sections: stretches of one material, and of one shape with a linear taper."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from softmodes.errors import InputError, check_keys
from softmodes.specs.materials import LAW_KEYS, MATERIAL_KEYS, overlaid, settled
from softmodes.specs.units import LENGTH, PLACE, quantity, read_place

_BORE = LENGTH._replace(sign="non-negative")
SIZE_KEYS = {
    "radius": LENGTH,
    "radius_tip": LENGTH,
    "inner_radius": _BORE,
    "inner_radius_tip": _BORE,
    "width": LENGTH,
    "width_tip": LENGTH,
    "height": LENGTH,
    "height_tip": LENGTH,
}
SECTION_KEYS = {"end": PLACE, **SIZE_KEYS, **MATERIAL_KEYS, "material": None, **LAW_KEYS}
_ROUND = ("radius", "inner_radius")
_RECTANGULAR = ("width", "height")


@dataclass(frozen=True)
class Section:
    """The rod from `start` to `end`, which are fractions of the length. Its constants are in SI units.

    Sizes hold at `start`, and those named `_tip` at `end`. A round section has no `width` or `height`.
    `poisson_ratio` is None if `shear_modulus` was given, and both are if neither was.
    """

    end: float
    density: float
    young_modulus: float
    poisson_ratio: float | None
    shear_modulus: float | None
    law: str
    law_constants: tuple[Any, ...]
    start: float
    radius: float | None = None
    radius_tip: float | None = None
    inner_radius: float | None = None
    inner_radius_tip: float | None = None
    width: float | None = None
    width_tip: float | None = None
    height: float | None = None
    height_tip: float | None = None

    def sizes(self, s: Any) -> tuple[Any, Any]:
        """The outer and inner radius, or the width and height, in m, at fractions `s` of the rod's length."""
        along = (s - self.start) / (self.end - self.start)
        first, second = (_tapered(vars(self), name, along) for name in _names(vars(self)))
        return first, second

    def moments(self, s: Any) -> tuple[Any, Any, Any]:
        """As `solid_moments`, at `s`."""
        return solid_moments(bool(self.radius), *self.sizes(s))


def solid_moments(is_round: bool, first: Any, second: Any) -> tuple[Any, Any, Any]:
    """The area (m²), and the second moments (m⁴) that resist a bend toward x and toward y."""
    if is_round:
        moment = math.pi * (first**4 - second**4) / 4
        return math.pi * (first**2 - second**2), moment, moment
    return first * second, second * first**3 / 12, first * second**3 / 12


def read_sizes(table: Mapping[str, Any], inherited: Mapping[str, float]) -> dict[str, float]:
    """All four sizes of a round or a rectangular shape. `inherited` fills in those of the same shape."""
    given = {key: quantity(key, table[key], SIZE_KEYS[key]) for key in SIZE_KEYS if key in table}
    circular = [key for key in given if "radius" in key]
    rectangular = [key for key in given if "radius" not in key]
    if circular and rectangular:
        raise InputError(f'has both "{circular[0]}" and "{rectangular[0]}": a rod is round or rectangular')
    is_round = not rectangular and (bool(circular) or "width" not in inherited)
    known = {"inner_radius": 0.0, **inherited}
    sizes = {}
    for name in _ROUND if is_round else _RECTANGULAR:
        tip = f"{name}_tip"
        if name not in given and name not in known:
            raise InputError(
                f'needs "{name}": a round rod has "radius", a rectangular one "width" and "height"'
            )
        source = given if name in given else known
        sizes[name] = source[name]
        sizes[tip] = given.get(tip, source.get(tip, source[name]))
    for outer, inner in (("radius", "inner_radius"), ("radius_tip", "inner_radius_tip")):
        if is_round and sizes[inner] >= sizes[outer]:
            raise InputError(
                f"{inner} = {sizes[inner]:g} m: the bore must be narrower than the rod, "
                f"whose {outer} is {sizes[outer]:g} m"
            )
    return sizes


def read_section(
    table: Mapping[str, Any],
    span: tuple[float, float],
    sizes: Mapping[str, float],
    constants: Mapping[str, Any],
) -> Section:
    """A section over `span`. What its table leaves out comes from the rod's `sizes` and `constants`."""
    start, end = span
    inherited = {}
    for name in _names(sizes) if sizes else ():
        inherited[name] = _tapered(sizes, name, start)
        inherited[f"{name}_tip"] = _tapered(sizes, name, end)
    own: dict[str, Any] = read_sizes(table, inherited) | settled(overlaid(constants, table))
    return Section(start=start, end=end, **own)


def read_end(table: Mapping[str, Any], length: float) -> float:
    """Where a section ends, as a fraction of the length. It also checks the table's keys."""
    check_keys(table, ["name", *SECTION_KEYS])
    return read_place("end", table.get("end", length), length)


def _names(sizes: Mapping[str, Any]) -> tuple[str, str]:
    return _ROUND if sizes.get("radius") else _RECTANGULAR


def _tapered(sizes: Mapping[str, Any], name: str, along: Any) -> Any:
    return sizes[name] * (1 - along) + sizes[f"{name}_tip"] * along
