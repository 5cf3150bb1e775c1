"""What is fixed to a rod: tendons, pressure chambers and rigid bodies."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from softmodes.errors import InputError, check_keys, show
from softmodes.specs.units import (
    ANGLE,
    FORCE,
    LENGTH,
    MASS,
    NUMBER,
    PLACE,
    Measure,
    is_list,
    quantity,
    read_place,
    switch,
)

_OFFSET = LENGTH._replace(sign="any")
_PRESSURE = Measure("Pa", 'pressure, such as 2e4 or "20 kPa"', "any")
_INERTIA = Measure("kg*m^2", 'moment of inertia, such as 2e-6 or "20 g*cm^2"', "non-negative")
_ROUTE_KEYS = {
    "offset": _OFFSET,
    "offset_end": _OFFSET,
    "angle": ANGLE,
    "turns": NUMBER,
    "start": PLACE._replace(sign="non-negative"),
    "end": PLACE,
}
ROUTE_DEFAULTS = {"angle": 0.0, "turns": 0.0, "start": 0.0}
#: A key that holds no single number has no measure.
TENDON_KEYS: dict[str, Measure | None] = {
    **_ROUTE_KEYS,
    "tension": FORCE._replace(sign="non-negative"),
    "stiffness": Measure("N/m", 'stiffness, such as 500 or "0.5 N/mm"', "non-negative"),
    "max_tension": FORCE._replace(sign="positive"),
}
CHAMBER_KEYS: dict[str, Measure | None] = {
    **_ROUTE_KEYS,
    "area": Measure("m^2", 'area, such as 1e-4 or "1 cm^2"'),
    "pressure": _PRESSURE,
    "max_pressure": _PRESSURE,
    "hollow": None,
}
BODY_KEYS: dict[str, Measure | None] = {
    "mass": MASS,
    "at": PLACE,
    "offset": None,
    "inertia": None,
    **{f"offset_{axis}": _OFFSET for axis in "xyz"},
    **{f"inertia_{axis}": _INERTIA for axis in "xyz"},
}
#: A flat body has one moment equal to the sum of the others, which rounded values may pass by this share.
_ROUNDING = 0.01


@dataclass(frozen=True)
class Route:
    """A path from `start` to `end`, which are fractions of the length.

    Its distance from the backbone goes linearly from `offset` to `offset_end` (m), and is negative across
    it. It starts at `angle` (rad, from +x toward +y) and winds `turns` times around the backbone.
    """

    name: str
    offset: float
    offset_end: float
    angle: float
    turns: float
    end: float
    start: float

    @property
    def span(self) -> float:
        """The share of the length that it covers."""
        return self.end - self.start

    def covers(self, s: Any) -> Any:
        """Whether it reaches the sections at `s`. A place where parts meet belongs to the earlier one."""
        return ((s > self.start) | (self.start == 0)) & (s <= self.end)

    def polar(self, s: Any) -> tuple[Any, Any]:
        """Its signed distance from the backbone (m) and its angle (rad), at fractions `s` of the length."""
        widening, winding = self.rates
        return self.offset + widening * (s - self.start), self.angle + winding * (s - self.start)

    @property
    def rates(self) -> tuple[float, float]:
        """The slopes of `polar`."""
        return (self.offset_end - self.offset) / self.span, 2 * math.pi * self.turns / self.span


@dataclass(frozen=True)
class Tendon(Route):
    """A cable with `tension` (N) at the equilibrium, held there through `stiffness` (N/m).

    As an input, its tension runs from 0 to `max_tension`.
    """

    tension: float = 0.0
    stiffness: float = 0.0
    max_tension: float | None = None

    @property
    def pull(self) -> float:
        """The force along the path at the equilibrium, in N."""
        return self.tension


@dataclass(frozen=True)
class Chamber(Route):
    """A channel of cross-section `area` (m²) at a constant gauge `pressure` (Pa).

    As an input, its pressure runs from 0 to `max_pressure`. A `hollow` one is a round hole in the rod.
    """

    area: float
    pressure: float
    max_pressure: float | None = None
    hollow: bool = False

    @property
    def pull(self) -> float:
        """As a tendon's. The work is pressure times volume, so a chamber is a tendon that pushes."""
        return -self.pressure * self.area

    @property
    def radius(self) -> float:
        """That of a circle of its area, in m."""
        return math.sqrt(self.area / math.pi)


@dataclass(frozen=True)
class Body:
    """A rigid body of `mass` (kg), fixed to the section at each fraction of the length in `at`.

    In that section's axes, its centre lies at `offset` (m), and `inertia` (kg·m²) is about that centre.
    """

    name: str
    mass: float
    at: tuple[float, ...]
    offset: tuple[float, ...]
    inertia: tuple[float, ...]


def read_tendon(table: Mapping[str, Any], length: float) -> Tendon:
    """A tendon from its table."""
    tendon = Tendon(**_read_route(table, length, TENDON_KEYS, required=["offset"]))
    _check_range("tension", tendon.tension, tendon.max_tension, "N")
    return tendon


def read_chamber(table: Mapping[str, Any], length: float) -> Chamber:
    """A pressure chamber from its table."""
    if "max_pressure" in table:
        table = {"pressure": 0.0, **table}
    values = _read_route(table, length, CHAMBER_KEYS, required=["offset", "area", "pressure"])
    chamber = Chamber(**values, hollow=switch("hollow", table.get("hollow", Chamber.hollow)))
    _check_range("pressure", chamber.pressure, chamber.max_pressure, "Pa")
    return chamber


def read_body(table: Mapping[str, Any], length: float) -> Body:
    """A rigid body from its table."""
    check_keys(table, ["name", *BODY_KEYS])
    if "mass" not in table:
        raise InputError(f'needs "mass", a {MASS.expected}')
    mass = quantity("mass", table["mass"], MASS)
    given = table.get("at", length)
    places = given if is_list(given) else [given]
    if not len(places):
        raise InputError("at = []: expected a place on the rod, or a list of them")
    at = tuple(sorted(read_place("at", place, length) for place in places))
    inertia = _read_vector("inertia", table, _INERTIA)
    if 2 * max(inertia) > sum(inertia) + _ROUNDING * max(inertia):
        raise InputError(
            f"inertia = {list(inertia)} kg·m² is impossible: no moment of a body exceeds the sum of the "
            "other two. Give all three, for a planar model too"
        )
    return Body(table["name"], mass, at, _read_vector("offset", table, _OFFSET), inertia)


def _read_vector(key: str, table: Mapping[str, Any], measure: Measure) -> tuple[float, ...]:
    """Three components. One that has its own key, as a sweep gives it, wins."""
    given = table.get(key, (0.0, 0.0, 0.0))
    if not is_list(given) or len(given) != 3:
        raise InputError(f"{key} = {show(given)}: expected [x, y, z], each a {measure.expected}")
    vector = [quantity(key, value, measure) for value in given]
    for index, name in enumerate(f"{key}_{axis}" for axis in "xyz"):
        if name in table:
            vector[index] = quantity(name, table[name], measure)
    return tuple(vector)


def _check_range(key: str, value: float, limit: float | None, unit: str) -> None:
    if limit == 0:
        raise InputError(f"max_{key} = 0: expected the far end of a range that starts at 0")
    if limit is not None and not 0 <= value / limit <= 1 + 1e-12:
        raise InputError(f"{key} = {value:g} {unit} is not between 0 and max_{key} = {limit:g} {unit}")


def _read_route(
    table: Mapping[str, Any], length: float, keys: Mapping[str, Measure | None], required: list[str]
) -> dict[str, Any]:
    check_keys(table, ["name", *keys])
    measures = {key: measure for key, measure in keys.items() if measure and key not in ("start", "end")}
    for key in required:
        if key not in table:
            raise InputError(f'needs "{key}", a {measures[key].expected}')
    values = {key: quantity(key, table[key], measures[key]) for key in measures if key in table}
    if abs(values.get("turns", 0)) > 20:
        raise InputError(f"turns = {show(table['turns'])}: expected at most 20 turns either way")
    start = read_place("start", table.get("start", ROUTE_DEFAULTS["start"]), length, may_be_base=True)
    end = read_place("end", table.get("end", length), length)
    if start and end - start < 1e-9:
        raise InputError(f"start = {start * length:g} m must come before end = {end * length:g} m")
    defaults = {"offset_end": values["offset"], **ROUTE_DEFAULTS}
    return {"name": table["name"], **defaults, **values, "start": start, "end": end}
