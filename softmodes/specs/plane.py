"""Whether a robot, left to itself, would leave the x-z plane."""

import math
from collections import defaultdict
from itertools import pairwise

import numpy as np

from softmodes.specs.geometry import moments, samples
from softmodes.specs.robot import Rod, strain_breaks

#: Parts balance if their sum is within this share of their sizes. It is loose enough for an angle of 3.14.
_BALANCE = 0.01


def leaves_plane(rod: Rod) -> bool:
    """Whether its rest shape, or the net effect of its loads and parts, bends or twists it out of plane."""
    if rod.tip_force_y or rod.rest_curvature_y or rod.rest_twist:
        return True
    return _pulls_across(rod) or _leans_across(rod) or _is_lopsided(rod)


def _pulls_across(rod: Rod) -> bool:
    routes = rod.tendons + rod.chambers
    scale = sum(abs(route.pull) * max(abs(route.offset), abs(route.offset_end)) for route in routes)
    # Each stretch between breaks has its own routes. Uneven shares do not fall in step with their winding.
    spans = pairwise(strain_breaks(rod))
    places = [end - (end - start) * share for start, end in spans for share in (0.87, 0.43, 0.0)]
    for s in places:
        bend = twist = 0.0
        for route in routes:
            if route.covers(s):
                offset, angle = route.polar(s)
                bend += route.pull * offset * math.sin(angle)
                twist += route.pull * offset**2 * route.rates[1] / rod.length
        if math.hypot(bend, twist) > _BALANCE * scale:
            return True
    return False


def _leans_across(rod: Rod) -> bool:
    """Whether the bodies on some section have a centre beside the plane, or a product of inertia with y."""
    terms = defaultdict(list)
    for body in rod.masses:
        x, y, z = body.offset
        for at in body.at:
            terms[at].append(body.mass * y * np.array([1, x, z]))
    return any((np.abs(sum(own)) > _BALANCE * np.abs(own).sum(axis=0)).any() for own in terms.values())


def _is_lopsided(rod: Rod) -> bool:
    """Whether hollow chambers move the section's centre out of the plane, or turn its principal axes."""
    for chamber in rod.chambers:
        if chamber.hollow:
            net = moments(rod.sections, rod.chambers, samples(rod.sections, chamber))
            reach = max(abs(chamber.offset), abs(chamber.offset_end), chamber.radius)
            lean = np.abs(net.area * net.centre[:, 1]) + np.abs(net.product) / reach
            if lean.max() > 2 * _BALANCE * chamber.area * reach:
                return True
    return False
