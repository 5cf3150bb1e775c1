"""The robot: one rod, its material and its loads."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

from softmodes.errors import InputError, SoftmodesWarning, check_keys, located, show
from softmodes.specs import geometry, parts
from softmodes.specs.doubts import angle_doubts, part_doubts
from softmodes.specs.materials import LAW_KEYS, MATERIAL_KEYS, overlaid
from softmodes.specs.parts import Body, Chamber, Tendon
from softmodes.specs.sections import (
    SECTION_KEYS,
    SIZE_KEYS,
    Section,
    read_end,
    read_section,
    read_sizes,
    solid_moments,
)
from softmodes.specs.units import ANGLE, FORCE, LENGTH, MASS, Measure, quantity

_CURVATURE = Measure("1/m", 'curvature, such as 2 or "2 /m"', "any")
_OWN_KEYS = {
    "length": LENGTH,
    "shear_coefficient": Measure("1", "number, such as 0.9"),
    "bending_stiffness": Measure("N*m^2", 'bending stiffness, such as 0.08 or "0.08 N*m^2"'),
    "mass_per_length": Measure("kg/m", 'mass per length, such as 1.3 or "13 g/cm"'),
    "rest_curvature": _CURVATURE,
    "rest_curvature_y": _CURVATURE,
    "rest_twist": Measure("1/m", 'twist per length, such as 2 or "90 deg/m"', "any"),
    "gravity": Measure("m/s^2", "acceleration, such as 9.81", "non-negative"),
    "tilt": ANGLE,
    "tip_mass": MASS,
    "tip_force_x": FORCE,
    "tip_force_y": FORCE,
    "tip_force_z": FORCE,
    "damping_time": Measure("s", 'time, such as 0.002 or "2 ms"', "non-negative"),
    "drag": Measure("1/s", 'rate, such as 0.5 or "0.5 /s"', "non-negative"),
    "damping_ratio": Measure("1", 'ratio, such as 0.05 or "5%"', "non-negative"),
}
#: Every key that holds one number.
ROBOT_KEYS = {"length": LENGTH, **SIZE_KEYS, **MATERIAL_KEYS, **_OWN_KEYS}
#: With those that hold a name or a list, and so have no measure. The lists of parts are the only others.
VALUE_KEYS: dict[str, Measure | None] = {**ROBOT_KEYS, "material": None, **LAW_KEYS}
PART_KEYS: dict[str, Mapping[str, Measure | None]] = {
    "sections": SECTION_KEYS,
    "tendons": parts.TENDON_KEYS,
    "chambers": parts.CHAMBER_KEYS,
    "masses": parts.BODY_KEYS,
}
PART_NOUNS = {"sections": "section", "tendons": "tendon", "chambers": "chamber", "masses": "mass"}
MAX_PARTS = 64
MAX_BODIES = 256

DEFAULTS = {
    "shear_coefficient": 1.0,
    "gravity": 9.81,
    **dict.fromkeys(["rest_curvature", "rest_curvature_y", "rest_twist", "tilt", "tip_mass"], 0.0),
    **dict.fromkeys(["tip_force_x", "tip_force_y", "tip_force_z", "damping_time", "drag"], 0.0),
}
_Part = TypeVar("_Part")


@dataclass(frozen=True, init=False)
class Rod:
    """A robot, made from the keys of a study's `[robot]` table. Its attributes are in SI units.

    A value is a bare SI number, a text such as "40 cm", or a Pint quantity. `sections`, `tendons`,
    `chambers` and `masses` are lists of dicts. A round rod has no `width` or `height`, and a rectangular one
    no `radius`. The material's constants and the sizes read back as the values at the base, or at the tip.
    """

    length: float
    radius: float | None
    radius_tip: float | None
    inner_radius: float | None
    inner_radius_tip: float | None
    width: float | None
    width_tip: float | None
    height: float | None
    height_tip: float | None
    density: float
    young_modulus: float
    poisson_ratio: float | None
    shear_modulus: float | None
    law: str
    law_constants: tuple[Any, ...]
    shear_coefficient: float
    bending_stiffness: float | None
    mass_per_length: float | None
    rest_curvature: float
    rest_curvature_y: float
    rest_twist: float
    gravity: float
    tilt: float
    tip_mass: float
    tip_force_x: float
    tip_force_y: float
    tip_force_z: float
    damping_time: float
    drag: float
    damping_ratio: float | None
    sections: tuple[Section, ...]
    tendons: tuple[Tendon, ...]
    chambers: tuple[Chamber, ...]
    masses: tuple[Body, ...]

    def __init__(self, /, **keys: Any) -> None:
        _read(self, keys)
        for doubt in (*angle_doubts(keys), *part_doubts(self).values()):
            warnings.warn(f"[robot] {doubt}", SoftmodesWarning, stacklevel=2)


def quiet_rod(keys: Mapping[str, Any]) -> Rod:
    """`Rod(**keys)` without its warnings, which a study gives once for all its robots."""
    rod = Rod.__new__(Rod)
    _read(rod, keys)
    return rod


def sizes(rod: Rod, s: Any) -> tuple[Any, Any]:
    """The outer and inner radius, or the width and height, in m, at fractions `s` of the length."""
    first, second = geometry.by_section(rod.sections, s, Section.sizes)
    return first, second


def bending_energy(rod: Rod) -> float:
    """EI/L in J, with EI at the base: the unit of `energy_unit = "EI/L"`."""
    if any(chamber.hollow for chamber in rod.chambers):
        second = float(geometry.moments(rod.sections, rod.chambers, 0.0).toward_x)
    else:
        second = rod.sections[0].moments(0.0)[1]
    return (rod.bending_stiffness or rod.young_modulus * second) / rod.length


def strain_breaks(rod: Rod) -> list[float]:
    """The fractions of the length at which a section, tendon or chamber starts or ends, with 0 and 1."""
    return sorted(
        {end for part in rod.sections + rod.tendons + rod.chambers for end in (part.start, part.end)}
    )


def _read(rod: Rod, keys: Mapping[str, Any]) -> None:
    with located("[robot]"):
        check_keys(keys, [*VALUE_KEYS, *PART_KEYS])
        keys = _given(keys)
        if "length" not in keys:
            raise InputError(f'needs "length", a {LENGTH.expected}')
        values = {key: quantity(key, keys[key], measure) for key, measure in _OWN_KEYS.items() if key in keys}
        vars(rod).update(dict.fromkeys(_OWN_KEYS), **(DEFAULTS | values))
        if rod.damping_ratio is not None and (rod.damping_time or rod.drag):
            raise InputError('has "damping_ratio", so it cannot have "damping_time" or "drag" too')
        sections = _sections(rod, keys)
        for key in (*SIZE_KEYS, *MATERIAL_KEYS, *LAW_KEYS):
            vars(rod)[key] = getattr(sections[-1 if key.endswith("_tip") else 0], key)
        vars(rod).update(sections=sections)
        vars(rod).update(
            tendons=_parts(keys, "tendons", lambda table: parts.read_tendon(table, rod.length)),
            chambers=_parts(keys, "chambers", lambda table: _chamber(rod, table)),
            masses=_parts(keys, "masses", lambda table: parts.read_body(table, rod.length)),
        )
        geometry.check_holes(sections, rod.chambers)
        if (bodies := sum(len(body.at) for body in rod.masses)) > MAX_BODIES:
            raise InputError(f"has masses at {bodies} places; the limit is {MAX_BODIES}")


def _given(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value is not None}


def _sections(rod: Rod, keys: Mapping[str, Any]) -> tuple[Section, ...]:
    ends = _parts(keys, "sections", lambda table: read_end(table, rod.length))
    constants = overlaid({}, keys)
    if not ends:
        return (_only_section(rod, read_sizes(keys, {}), constants),)
    if rod.bending_stiffness or rod.mass_per_length:
        raise InputError(
            "has sections, so one measured bending_stiffness or mass_per_length cannot describe it"
        )
    if ends[-1] != 1 or any(a >= b for a, b in pairwise(ends)):
        listed = ", ".join(f"{end * rod.length:g} m" for end in ends)
        raise InputError(f"sections end at {listed}: expected ascending ends, the last at the tip")
    outline = read_sizes(keys, {}) if SIZE_KEYS.keys() & keys else {}
    spans = pairwise((0.0, *ends))
    return _parts(keys, "sections", lambda table: read_section(table, next(spans), outline, constants))


def _only_section(rod: Rod, outline: Mapping[str, float], constants: dict[str, Any]) -> Section:
    """The whole rod, with the constants that its measured values imply."""
    is_round = "radius" in outline
    names = ("radius", "inner_radius") if is_round else ("width", "height")
    area, second, _ = solid_moments(is_round, *(outline[name] for name in names))
    if rod.bending_stiffness:
        law = constants.get("law", "linear")
        if law != "linear" and "young_modulus" in constants:
            raise InputError(
                f'has "bending_stiffness", but under law = "{law}" the material decides how the rod bends. '
                'Leave it out, or give it with law = "neo-hookean", a "density" and no modulus or material'
            )
        constants.setdefault("young_modulus", rod.bending_stiffness / second)
    if rod.mass_per_length:
        constants["density"] = rod.mass_per_length / area
    return read_section({}, (0.0, 1.0), outline, constants)


def _chamber(rod: Rod, table: Mapping[str, Any]) -> Chamber:
    chamber = parts.read_chamber(table, rod.length)
    geometry.check_chamber(rod.sections, chamber, rod.length)
    if chamber.hollow and (rod.bending_stiffness or rod.mass_per_length):
        raise InputError(
            "is hollow, but a measured bending_stiffness or mass_per_length counts its hole already. "
            'Leave out "hollow"'
        )
    return chamber


def _parts(
    keys: Mapping[str, Any], key: str, read: Callable[[Mapping[str, Any]], _Part]
) -> tuple[_Part, ...]:
    tables = keys.get(key, ())
    if not isinstance(tables, Sequence) or not all(isinstance(table, Mapping) for table in tables):
        raise InputError(f"{key} = {show(tables)}: expected a list of tables, each headed [[robot.{key}]]")
    if len(tables) > MAX_PARTS:
        raise InputError(f"has {len(tables)} {key}; the limit is {MAX_PARTS}")
    found: dict[str, _Part] = {}
    for number, table in enumerate(tables, start=1):
        name = str(table.get("name", number))
        if name in found:
            raise InputError(f'has two {key} named "{name}"')
        with located(f'{PART_NOUNS[key]} "{name}":'):
            found[name] = read({**_given(table), "name": name})
    return tuple(found.values())
