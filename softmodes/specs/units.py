"""Read users' values: quantities with units, counts and switches."""

import math
import numbers
import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple, cast

from softmodes.errors import InputError, show

_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(.*)", re.DOTALL)
_FACTOR = r"(?:[^\W\d]|[°%])+(?:(?:\^|\*\*)?-?\d|⁻?[¹²³⁴])?"
_UNIT = re.compile(rf"(?:1?\s*/\s*)?{_FACTOR}(?:(?:\s*[*/·]\s*|\s+){_FACTOR})*")
#: Other signs of a product, as in N.m and N-m.
_TIMES = re.compile(r"(?<=\w)\s*[-.⋅∙×]\s*(?=[^\W\d])")
#: Two units with no sign between them, as in Nmm^2, kgm^-3 and ms^-2. The power belongs to the second.
_GLUED = re.compile(
    r"\b(?:([µμumckMG]?N|[mk]?g)([µμumcd]?m)|([mc]?m)(s))(?![A-Za-z_])(\^?-?\d|⁻?[¹²³⁴])?",
)


class Measure(NamedTuple):
    """What a key holds: its SI unit, how a message describes it, and its allowed sign."""

    unit: str
    expected: str
    sign: Literal["positive", "non-negative", "any"] = "positive"


LENGTH = Measure("m", 'length, such as 0.4 or "40 cm"')
ANGLE = Measure("rad", 'angle, such as 1.57 or "90 deg"', "any")
ENERGY = Measure("J", 'energy, such as 0.25 or "250 mJ"')
FORCE = Measure("N", 'force, such as 2 or "2 N"', "any")
MASS = Measure("kg", 'mass, such as 0.1 or "100 g"', "non-negative")
NUMBER = Measure("1", "number", "any")
#: A distance from the base, which `read_place` also takes as a share of the length.
PLACE = Measure("m", 'length, such as 0.2 or "20 cm", or a share of the rod such as "50%"')


def quantity(key: str, value: object, measure: Measure) -> float:
    """`value` in SI units. It may be a bare SI number, a text such as "40 cm", or a Pint quantity."""
    if measure.sign == "any":
        article = "an" if measure.expected[0] in "aeiou" else "a"
        expected = f"{article} {measure.expected}"
    else:
        expected = f"a {measure.sign} {measure.expected}"
    try:
        number = _in_si(value, measure.unit)
    except InputError as error:
        raise InputError(f"{key} = {show(value)}: {error}; expected {expected}") from None
    too_low = {"positive": number <= 0, "non-negative": number < 0, "any": False}[measure.sign]
    if too_low or not math.isfinite(number):
        raise InputError(f"{key} = {show(value)}: expected {expected}")
    return number


def read_place(key: str, value: object, length: float, may_be_base: bool = False) -> float:
    """A distance from the base, or a percentage of the length, as a fraction of the length."""
    distance = PLACE._replace(sign="non-negative") if may_be_base else PLACE
    fraction = quantity(key, value, NUMBER) if is_share(value) else quantity(key, value, distance) / length
    if not 0 <= fraction <= 1 + 1e-12 or (fraction == 0 and not may_be_base):
        raise InputError(
            f"{key} = {show(value)} is not on the rod: expected a distance from the base of up to "
            f'{length:g} m, or a share of the length such as "50%"'
        )
    return min(round(fraction, 12), 1.0) + 0.0


def is_place(measure: Measure | None) -> bool:
    """Whether it is `PLACE`, with any sign."""
    return measure is not None and measure.expected == PLACE.expected


def is_share(value: object) -> bool:
    """Whether `value` is a percentage."""
    return isinstance(value, str) and value.strip().endswith("%")


def is_list(value: object) -> bool:
    """Whether `value` holds several values: a list, a tuple or an array, with or without a unit."""
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


@lru_cache(maxsize=256)
def is_unit(text: str) -> bool:
    """Whether `text` is a unit of any kind."""
    try:
        _readings(text)
    except InputError:
        return False
    return True


def count(key: str, value: object, most: int) -> int:
    """`value` as a whole number from 1 to `most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{key} = {show(value)}: expected a whole number from 1 to {most}")
    return int(value)


def switch(key: str, value: object) -> bool:
    """`value` as a boolean. Texts are refused, since "false" would count as true."""
    if isinstance(value, str) or is_list(value) or value not in (True, False):
        raise InputError(f"{key} = {show(value)}: expected true or false")
    return bool(value)


def rounded(number: float) -> float:
    """`number` to 12 significant digits, so that a label matches what a user types."""
    return float(f"{number:.12g}") + 0.0


def _in_si(value: Any, unit: str) -> float:
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return float(value) if -1e300 < cast(float, value) < 1e300 else math.inf
    if hasattr(value, "magnitude") and hasattr(value, "units"):
        return _scaled(_in_si(value.magnitude, unit), f"{value.units:D}", unit)
    if not isinstance(value, str):
        raise InputError("this is not a number")
    # Pint sees the unit alone: it would read "0,66 MPa" as 66 MPa, and evaluate arithmetic.
    match = _QUANTITY.fullmatch(value.strip().replace("−", "-"))
    if match is None:
        raise InputError("this does not start with a number")
    if re.match(r"[,'’]\d", match[2]):
        raise InputError("write the number with a decimal point and no thousands separator")
    return _scaled(float(match[1]), match[2], unit) if match[2] else float(match[1])


def _scaled(number: float, given: str, unit: str) -> float:
    # Rounding makes "70 cm" the same robot as 0.7, which reuse depends on.
    return float(f"{number * _factor(given, unit):.15g}")


@lru_cache(maxsize=256)
def _factor(given: str, unit: str) -> float:
    if given == unit:
        return 1.0
    sources = _readings(given)
    registry = _registry()
    target = registry.Quantity(1.0, "" if unit == "1" else unit).to_base_units()
    for source in sources:
        # Base units keep the radian, which tells an angle from a plain number. A curvature may carry one.
        if source.units == target.units or (unit == "1/m" and source.units == registry.Unit("rad/m")):
            return float(source.magnitude / target.magnitude)
    raise InputError(f'"{given}" is the wrong kind of unit')


def _readings(given: str) -> list[Any]:
    """What a unit may mean, in base units. Pint's own reading comes first, though its Nm is a yarn count."""
    text = _TIMES.sub("*", re.sub(r"\s*\*\*\s*", "^", given))
    if len(text) > 60 or not _UNIT.fullmatch(text):
        raise InputError(f'"{given}" is not a unit')
    readings = []
    for spelling in (text, _GLUED.sub(r"(\1\3*\2\4\5)", text)):
        spelling = re.sub(r"^/", "1/", spelling)
        spelling = re.sub(r"(?<=[^\W\d])(-?\d)", r"^\1", spelling)
        with suppress(Exception):  # Pint's parser raises many unrelated types.
            readings.append(_registry().Quantity(1.0, spelling).to_base_units())
    if not readings:
        raise InputError(f'"{given}" is not a known unit (letter case matters)')
    return readings


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
