"""The robot: one rod, its material and its loads."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

from softmodes.errors import InputError, check_keys, located, show
from softmodes.specs import parts
from softmodes.specs.parts import Chamber, Route, Section, Tendon
from softmodes.specs.units import ANGLE, FORCE, LENGTH, Measure, quantity

_BORE = LENGTH._replace(sign="non-negative")

#: Every key that holds one number. "material" and the lists in `PART_KEYS` are the only others.
ROBOT_KEYS = {
    "length": LENGTH,
    "radius": LENGTH,
    "radius_tip": LENGTH,
    "inner_radius": _BORE,
    "inner_radius_tip": _BORE,
    "width": LENGTH,
    "width_tip": LENGTH,
    "height": LENGTH,
    "height_tip": LENGTH,
    **parts.MATERIAL_KEYS,
    "shear_coefficient": Measure("1", "number, such as 0.9"),
    "bending_stiffness": Measure("N*m^2", 'bending stiffness, such as 0.08 or "0.08 N*m^2"'),
    "mass_per_length": Measure("kg/m", 'mass per length, such as 1.3 or "13 g/cm"'),
    "rest_curvature": Measure("1/m", 'curvature, such as 2 or "2 /m"', "any"),
    "gravity": Measure("m/s^2", "acceleration, such as 9.81", "non-negative"),
    "tilt": ANGLE,
    "tip_mass": Measure("kg", 'mass, such as 0.1 or "100 g"', "non-negative"),
    "tip_force_x": FORCE,
    "tip_force_y": FORCE,
    "tip_force_z": FORCE,
    "damping_time": Measure("s", 'time, such as 0.002 or "2 ms"', "non-negative"),
    "drag": Measure("1/s", 'rate, such as 0.5 or "0.5 /s"', "non-negative"),
    "damping_ratio": Measure("1", 'ratio, such as 0.05 or "5%"', "non-negative"),
}
PART_KEYS = {"sections": parts.SECTION_KEYS, "tendons": parts.TENDON_KEYS, "chambers": parts.CHAMBER_KEYS}
MAX_PARTS = 64

DEFAULTS = {"shear_coefficient": 1.0, "gravity": 9.81} | dict.fromkeys(
    [
        "rest_curvature",
        "tilt",
        "tip_mass",
        "tip_force_x",
        "tip_force_y",
        "tip_force_z",
        "damping_time",
        "drag",
    ],
    0.0,
)
_Part = TypeVar("_Part")


@dataclass(frozen=True, init=False)
class Rod:
    """A robot, made from the keys of a study's `[robot]` table. Its attributes are in SI units.

    A value is a bare SI number, a text such as "40 cm", or a Pint quantity. `sections`, `tendons` and
    `chambers` are lists of dicts. A round rod has no `width` or `height`, and a rectangular one no `radius`.
    `density`, `young_modulus` and `poisson_ratio` read back as the values at the base.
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
    shear_coefficient: float
    bending_stiffness: float | None
    mass_per_length: float | None
    rest_curvature: float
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

    def __init__(self, /, **keys: Any) -> None:
        with located("[robot]"):
            check_keys(keys, [*ROBOT_KEYS, "material", *PART_KEYS])
            keys = {key: value for key, value in keys.items() if value is not None}
            if "length" not in keys:
                raise InputError(f'needs "length", a {LENGTH.expected}')
            values = {key: quantity(key, keys[key], ROBOT_KEYS[key]) for key in ROBOT_KEYS if key in keys}
            vars(self).update(dict.fromkeys(ROBOT_KEYS), **(DEFAULTS | values | _cross_section(values)))
            if self.damping_ratio is not None and (self.damping_time or self.drag):
                raise InputError('has "damping_ratio", so it cannot have "damping_time" or "drag" too')
            sections = _sections(self, keys)
            vars(self).update({key: getattr(sections[0], key) for key in parts.MATERIAL_KEYS})
            vars(self).update(
                sections=sections,
                tendons=_parts(keys, "tendons", lambda table: self._inside(parts.read_tendon, table)),
                chambers=_parts(keys, "chambers", lambda table: self._inside(parts.read_chamber, table)),
            )

    def _inside(self, read: Callable[[Mapping[str, Any], float], Any], table: Mapping[str, Any]) -> Any:
        route = read(table, self.length)
        _check_inside(self, route)
        return route


def sizes(rod: Rod, s: Any) -> tuple[Any, Any]:
    """The outer and inner radius, or the width and height, in m, at fractions `s` of the length."""
    names = ("radius", "inner_radius") if rod.radius else ("width", "height")
    first, second = (getattr(rod, name) * (1 - s) + getattr(rod, f"{name}_tip") * s for name in names)
    return first, second


def moments(rod: Rod, s: Any) -> tuple[Any, Any, Any]:
    """The area (m²), and the second moments (m⁴) that resist a bend toward x and toward y, at `s`."""
    if rod.radius:
        outer, inner = sizes(rod, s)
        second = math.pi * (outer**4 - inner**4) / 4
        return math.pi * (outer**2 - inner**2), second, second
    width, height = sizes(rod, s)
    return width * height, height * width**3 / 12, width * height**3 / 12


def bending_energy(rod: Rod) -> float:
    """EI/L in J, with EI at the base: the unit of `energy_unit = "EI/L"`."""
    return (rod.bending_stiffness or rod.young_modulus * moments(rod, 0.0)[1]) / rod.length


def leaves_plane(rod: Rod) -> bool:
    """Whether the loads have a net part that pushes, bends or twists the rod out of the x-z plane."""
    routes = rod.tendons + rod.chambers
    scale = sum(abs(route.pull) * max(route.offset, route.offset_end) for route in routes)
    places = [route.end * share for route in routes for share in (0.13, 0.57, 1.0)]
    for s in places:
        bend = twist = 0.0
        for route in routes:
            if s > route.end:
                continue
            offset = route.offset + (route.offset_end - route.offset) * s / route.end
            winding = 2 * math.pi * route.turns / route.end
            bend += route.pull * offset * math.sin(route.angle + winding * s)
            twist += route.pull * offset**2 * winding / rod.length
        # Loose enough for an angle typed as 3.14.
        if math.hypot(bend, twist) > 0.01 * scale:
            return True
    return rod.tip_force_y != 0


def _cross_section(values: Mapping[str, float]) -> dict[str, float]:
    circular = [key for key in values if "radius" in key]
    rectangular = [key for key in values if key.startswith(("width", "height"))]
    if circular and rectangular:
        raise InputError(f'has both "{circular[0]}" and "{rectangular[0]}": a rod is round or rectangular')
    for key in ("width", "height") if rectangular else ("radius",):
        if key not in values:
            raise InputError(
                f'needs "{key}": a round rod has "radius", a rectangular one "width" and "height"'
            )
    if rectangular:
        return {f"{key}_tip": values.get(f"{key}_tip", values[key]) for key in ("width", "height")}
    bore = values.get("inner_radius", 0.0)
    full = {"radius_tip": values["radius"], "inner_radius": bore, "inner_radius_tip": bore, **values}
    for outer, inner in (("radius", "inner_radius"), ("radius_tip", "inner_radius_tip")):
        if full[inner] >= full[outer]:
            raise InputError(
                f"{inner} = {full[inner]:g} m: the bore must be narrower than the rod, "
                f"whose {outer} is {full[outer]:g} m"
            )
    return full


def _sections(rod: Rod, keys: Mapping[str, Any]) -> tuple[Section, ...]:
    area, second, _ = moments(rod, 0.0)
    constants = parts.read_material(keys)
    if rod.bending_stiffness:
        constants.setdefault("young_modulus", rod.bending_stiffness / second)
    if rod.mass_per_length:
        constants["density"] = rod.mass_per_length / area
    sections = _parts(keys, "sections", lambda table: parts.read_section(table, rod.length, constants))
    if not sections:
        return (parts.read_section({}, rod.length, constants),)
    if rod.bending_stiffness or rod.mass_per_length:
        raise InputError(
            "has sections, so one measured bending_stiffness or mass_per_length cannot describe it"
        )
    ends = [section.end for section in sections]
    if ends[-1] != 1 or any(a >= b for a, b in pairwise(ends)):
        listed = ", ".join(f"{end * rod.length:g} m" for end in ends)
        raise InputError(f"sections end at {listed}: expected ascending ends, the last at the tip")
    return sections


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
        with located(f'{key[:-1]} "{name}":'):
            found[name] = read({**table, "name": name})
    return tuple(found.values())


def _check_inside(rod: Rod, route: Route) -> None:
    # A chamber needs room for its own cross-section, taken as round.
    margin = math.sqrt(route.area / math.pi) if isinstance(route, Chamber) else 0.0
    steps = 1 + math.ceil(360 * abs(route.turns))
    for along in (step / steps for step in range(steps + 1)):
        offset = route.offset + (route.offset_end - route.offset) * along
        angle = route.angle + 2 * math.pi * route.turns * along
        first, second = sizes(rod, along * route.end)
        reach_x = abs(offset * math.cos(angle)) + margin
        reach_y = abs(offset * math.sin(angle)) + margin
        fill = (offset + margin) / first if rod.radius else 2 * max(reach_x / first, reach_y / second)
        if fill > 1 + 1e-9:
            raise InputError(
                f"lies outside the body {along * route.end * rod.length:g} m from the base, at an offset of "
                f'{offset:g} m. Reduce "offset", or let the route converge with "offset_end"'
            )
