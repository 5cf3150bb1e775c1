"""Descriptions that are valid, and probably not what their author meant."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from softmodes.specs.geometry import by_section, samples
from softmodes.specs.sections import Section

if TYPE_CHECKING:
    from softmodes.specs.robot import Rod

#: Chambers that take more than this share of a section change its stiffness and mass too much to ignore.
FILL_LIMIT = 0.2
#: No solid has a lower Young's modulus, in Pa.
SOFTEST = 200
#: The standard atmosphere, in Pa.
_ATMOSPHERE = 101_325.0


def is_bare_turn(value: object) -> bool:
    """Whether an angle has no unit and exceeds a full turn, as degrees taken for radians do."""
    if hasattr(value, "units") or not isinstance(value, str | int | float | np.number):
        return False
    try:
        return abs(float(value)) > 2 * math.pi + 0.02  # 6.3 is a full turn, rounded.
    except (ValueError, OverflowError):
        return False


def angle_doubt(key: str, value: object) -> str:
    """The sentence on such an angle."""
    return f'{key} = {value} is in radians, and more than a full turn. For degrees, write "{value} deg".'


def angle_doubts(keys: Mapping[str, Any]) -> Iterator[str]:
    """A sentence on each such angle among the keys of a valid robot."""
    if is_bare_turn(keys.get("tilt")):
        yield angle_doubt("tilt", keys["tilt"])
    for kind in ("tendons", "chambers"):
        for number, table in enumerate(keys.get(kind) or (), start=1):
            if is_bare_turn(table.get("angle")):
                yield angle_doubt(f'{kind[:-1]} "{table.get("name", number)}": angle', table["angle"])


def part_doubts(rod: "Rod") -> dict[str, str]:
    """Sentences on the robot's parts and materials, by a name for what each is about."""
    found = {}
    for chamber in rod.chambers:
        for key in ("pressure", "max_pressure"):
            if (pressure := getattr(chamber, key) or 0) < -_ATMOSPHERE:
                found[f"vacuum {chamber.name}"] = (
                    f'chamber "{chamber.name}": {key} = {pressure / 1e3:g} kPa is below a vacuum, which is '
                    f"{-_ATMOSPHERE / 1e3:.0f} kPa at sea level."
                )
    reaches = {f'mass "{part.name}"': part.offset for part in rod.masses}
    reaches |= {f'tendon "{part.name}"': (part.offset, part.offset_end) for part in rod.tendons}
    for name, offsets in reaches.items():
        if (reach := max(map(abs, offsets))) > 2 * rod.length:
            found[f"far {name}"] = (
                f"{name}: an offset of {reach:g} m is over twice the rod's length. A bare number is in m."
            )
    for body in rod.masses:
        if max(body.inertia) > body.mass * (2 * rod.length) ** 2 > 0:
            found[f"wide {body.name}"] = (
                f'mass "{body.name}": with an inertia of {max(body.inertia):g} kg·m², it is over twice as '
                "wide as the rod is long. A bare number is in kg·m²."
            )
    if (rod.damping_ratio or 0) > 1:
        found["overdamped"] = (
            f"damping_ratio = {rod.damping_ratio:g} is more than critical. For a percentage, write "
            f'"{rod.damping_ratio:g}%".'
        )
    for section in rod.sections:
        found |= _material_doubts(section)
    if (fill := _fill(rod)) > FILL_LIMIT:
        found["fill"] = (
            f"chambers fill {fill:.0%} of a section that is taken as solid, so the rod is too stiff and too "
            "heavy. Give them hollow = true."
        )
    return found


def _material_doubts(section: Section) -> dict[str, str]:
    found = {}
    modulus = section.young_modulus
    constants = section.law_constants
    if section.shear_modulus and not 0.1 < modulus / section.shear_modulus < 100:
        found["shear"] = (
            f"a shear_modulus of {section.shear_modulus:g} Pa hardly goes with a Young's modulus of "
            f"{modulus:g} Pa. A bare number is in Pa."
        )
    if constants and modulus < SOFTEST:
        found["law"] = f"the law_constants give a Young's modulus of {modulus:g} Pa. A bare number is in Pa."
    elif section.law == "yeoh" and len(constants) == 2 and 0 < abs(constants[1]) < 1e-4 * modulus:
        found["law"] = (
            f"Yeoh's C2 = {constants[1]:g} Pa has next to no effect. A bare number is in Pa, and an Ogden "
            "pair is written [[mu, alpha]]."
        )
    return found


def _fill(rod: "Rod") -> float:
    """The largest share of the material that lies in chambers. A bore or a measurement accounts for some."""
    solid = [chamber for chamber in rod.chambers if not chamber.hollow]
    if not solid or (rod.bending_stiffness and rod.mass_per_length):
        return 0.0
    s = np.concatenate([samples(rod.sections, chamber) for chamber in solid])
    area = by_section(rod.sections, s, Section.moments)[0]
    bore = by_section(rod.sections, s, lambda at, s: [bool(at.radius) * at.sizes(s)[1]])[0]
    filled = np.zeros(len(s))
    for chamber in solid:
        is_in_wall = np.abs(chamber.polar(s)[0]) >= bore
        filled += chamber.area * (chamber.covers(s) & is_in_wall)
    return float((filled / area).max())
