"""The pose of any cross-section of a rod, and its exact derivative."""

from typing import Any, NamedTuple

import numpy as np

from softmodes.compiled import LANES
from softmodes.compiled.frames import step, to_base
from softmodes.compiled.jit import helper, kernel
from softmodes.compiled.packs import buffer, cross, derivative, dual, load, parts, plain, store, vector3


class Curve(NamedTuple):
    """A rod's strains in space, in rows laid out as a `rod.Table`'s. Its elements have `lengths` (m).

    Each owns 3 + 6p rows: the rotation vector of a joint at its start, and then for each of its p Gauss
    points the curvature (rad/m) and the tangent, in the section's own axes.
    """

    starts: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    lengths: np.ndarray


class Stops(NamedTuple):
    """k places on a `Curve`, each a share in `shares` (k,) of the way through one of `elements` (k,).

    `rules` (k + 1, 3, p + 1, p) weigh an element's Gauss points for each of the p + 1 steps to a place: they
    give the curvature's integral and its first moment, and the advance, for an element of unit length. The
    last rule is that of a whole element.
    """

    elements: np.ndarray
    shares: np.ndarray
    rules: np.ndarray


def pose_scratch(curve: Curve, dofs: int) -> np.ndarray:
    """The `work` of `poses`."""
    return np.empty(LANES * (2 * dofs + 2 * len(curve.offsets) + 24 * (len(curve.lengths) + 1) + 1))


@helper
def _vector(rows: Any, row: int) -> Any:
    return vector3(rows[row], rows[row + 1], rows[row + 2])


@helper
def _weighed(weights: Any, rows: Any, first: int, origin: Any) -> Any:
    """The sum over an element's Gauss points of the vector that starts at the row `first`."""
    total = origin
    for node in range(len(weights)):
        total += weights[node] * _vector(rows, first + 6 * node)
    return total


@helper
def _write(out: Any, stop: int, lane: int, column: int, vector: Any) -> None:
    x, y, z = parts(vector)
    store(out, (0, stop, 0, column, lane), plain(x))
    store(out, (0, stop, 1, column, lane), plain(y))
    store(out, (0, stop, 2, column, lane), plain(z))
    store(out, (1, stop, 0, column, lane), derivative(x))
    store(out, (1, stop, 1, column, lane), derivative(y))
    store(out, (1, stop, 2, column, lane), derivative(z))


@kernel
def poses(curve: Curve, stops: Stops, motion: Any, out: Any, work: Any) -> None:
    """Fill `out` (2, k, 3, 4, m) with each stop's [frame | position] and its rate, for q and its speed.

    Those are `motion` (2, n, m), with m a multiple of `LANES`.
    """
    dofs = motion.shape[1]
    nodes = stops.rules.shape[3]
    zero = dual(0.0, 0.0)
    one = dual(1.0, 0.0)
    origin = vector3(zero, zero, zero)
    base = vector3(one, zero, zero), vector3(zero, one, zero), vector3(zero, zero, one)
    q = buffer(work, 0, zero)
    rows = buffer(q, dofs, zero)
    frames = buffer(rows, len(curve.offsets), base)
    places = buffer(frames, len(curve.lengths), origin)
    frames[0] = base
    places[0] = origin
    passed = 0
    for element in stops.elements:
        passed = max(passed, element)
    for lane in range(0, motion.shape[2], LANES):
        for i in range(dofs):
            q[i] = dual(load(motion, (0, i, lane)), load(motion, (1, i, lane)))
        for row in range((passed + 1) * (3 + 6 * nodes)):
            value = zero + curve.offsets[row]
            for entry in range(curve.starts[row], curve.starts[row + 1]):
                value += curve.weights[entry] * q[curve.columns[entry]]
            rows[row] = value
        # The whole elements come first, numbered below zero, so that each stop starts from its own element.
        for stop in range(-passed, len(stops.elements)):
            element = stop + passed if stop < 0 else stops.elements[stop]
            rule = stops.rules[max(stop, -1)]
            first = element * (3 + 6 * nodes)
            length = curve.lengths[element]
            frame = frames[element]
            place = places[element]
            if stop < 0 or stops.shares[stop] > 0:
                frame = step(frame, _vector(rows, first))[0]
            for j in range(nodes + 1):
                whole = length * _weighed(rule[0, j], rows, first + 3, origin)
                lean = length * _weighed(rule[1, j], rows, first + 3, origin)
                frame = step(frame, whole + cross(whole, lean))[0]
                place += to_base(frame, length * _weighed(rule[2, j], rows, first + 6, origin))
            if stop < 0:
                frames[element + 1] = frame
                places[element + 1] = place
                continue
            _write(out, stop, lane, 0, frame[0])
            _write(out, stop, lane, 1, frame[1])
            _write(out, stop, lane, 2, frame[2])
            _write(out, stop, lane, 3, place)
