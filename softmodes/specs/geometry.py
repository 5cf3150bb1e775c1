"""A rod's cross-section along its length, less its hollow chambers. `s` holds fractions of the length."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from softmodes.errors import InputError
from softmodes.specs.parts import Chamber, Route
from softmodes.specs.sections import Section


class Moments(NamedTuple):
    """The `area` (m²) and its `centre` (m, with a last axis for x and y).

    The second moments (m⁴) about that centre are the integrals of x², y² and xy.
    """

    area: np.ndarray
    centre: np.ndarray
    toward_x: np.ndarray
    toward_y: np.ndarray
    product: np.ndarray


def by_section(sections: Sequence[Section], s: Any, read: Callable[[Section, Any], Any]) -> np.ndarray:
    """The k values `read(section, places)` from whichever section holds each place, as (k, *s.shape)."""
    s = np.asarray(s, dtype=float)
    if len(sections) == 1:
        return np.array(read(sections[0], s))
    index = np.searchsorted([section.end for section in sections[:-1]], s)
    values = np.empty((len(read(sections[0], np.zeros(1))), *s.shape))
    for number, section in enumerate(sections):
        values[:, index == number] = read(section, s[index == number])
    return values


def place(route: Route, s: Any) -> tuple[Any, Any]:
    """The x and y of a route in the cross-section, in m."""
    distance, angle = route.polar(s)
    return distance * np.cos(angle), distance * np.sin(angle)


def moments(sections: Sequence[Section], chambers: Sequence[Chamber], s: Any) -> Moments:
    """Those of the material at `s`."""
    area, toward_x, toward_y = by_section(sections, s, Section.moments)
    first = np.zeros((*area.shape, 2))
    product = np.zeros(area.shape)
    holes = [chamber for chamber in chambers if chamber.hollow]
    if not holes:
        return Moments(area, first, toward_x, toward_y, product)
    for chamber in holes:
        hole = chamber.area * chamber.covers(np.asarray(s))
        x, y = place(chamber, s)
        area = area - hole
        first -= np.stack([hole * x, hole * y], axis=-1)
        toward_x = toward_x - hole * (x * x + chamber.radius**2 / 4)
        toward_y = toward_y - hole * (y * y + chamber.radius**2 / 4)
        product -= hole * x * y
    # Holes that balance must leave no rounding behind, which would cost time and hide a symmetry.
    first[np.abs(first) < 1e-12 * area[..., None] ** 1.5] = 0
    x, y = np.moveaxis(first, -1, 0) / area
    product = np.where(np.abs(product - area * x * y) < 1e-12 * area**2, 0.0, product - area * x * y)
    return Moments(area, first / area[..., None], toward_x - area * x * x, toward_y - area * y * y, product)


def samples(sections: Sequence[Section], *routes: Route) -> np.ndarray:
    """Places that all `routes` cover: each end of a section from both sides, and each degree of winding."""
    start = max(route.start for route in routes)
    end = min(route.end for route in routes)
    if end - start < 1e-9:
        return np.empty(0)
    evenly = np.linspace(start, end, 17 + math.ceil(360 * sum(abs(route.turns) for route in routes)))
    joints = [section.end + side for section in sections for side in (0, 1e-12)]
    return np.clip(np.sort(np.concatenate([evenly, joints])), start + 1e-12, end)


def check_chamber(sections: Sequence[Section], chamber: Chamber, length: float) -> None:
    """Refuse a chamber, taken as round, that is not inside the material."""
    s = samples(sections, chamber)
    x, y = np.abs(place(chamber, s))
    distance = np.hypot(x, y)
    is_round, first, second = by_section(sections, s, lambda at, s: (bool(at.radius) + 0 * s, *at.sizes(s)))
    beyond = np.where(is_round, distance - first, np.maximum(x - first / 2, y - second / 2)) + chamber.radius
    if (beyond / first).max() > 1e-9:
        worst = np.argmax(beyond)
        room = first[worst] if is_round[worst] else min(first[worst], second[worst]) / 2
        if chamber.radius > room:
            raise InputError(
                f"area = {chamber.area:g} m² is wider than the body, as a round hole. A bare number is in m²"
            )
        raise InputError(
            f"lies outside the body {round(s[worst] * length, 9):.6g} m from the base, at an offset of "
            f'{distance[worst]:g} m. Reduce "offset", or let the route converge with "offset_end"'
        )
    in_bore = (is_round * second > 0) & (distance - chamber.radius < second * (1 - 1e-9))
    if chamber.hollow and in_bore.any():
        raise InputError(
            'is hollow, and overlaps the bore, which is a hole already. Leave out "hollow" if the chamber '
            "is the bore"
        )
    if chamber.hollow and (moments(sections, [chamber], s).area < 1e-6 * chamber.area).any():
        raise InputError('is hollow, and leaves no material around it. Reduce "area"')


def check_holes(sections: Sequence[Section], chambers: Sequence[Chamber]) -> None:
    """Refuse hollow chambers that would take the same material out twice."""
    for one, other in combinations([chamber for chamber in chambers if chamber.hollow], 2):
        s = samples(sections, one, other)
        gaps = np.hypot(*np.subtract(place(one, s), place(other, s)))
        if (gaps < (one.radius + other.radius) * (1 - 1e-9)).any():
            raise InputError(
                f'chambers "{one.name}" and "{other.name}" are hollow, and overlap as round holes. '
                'Move them apart with "offset" or "angle", or reduce their "area"'
            )
