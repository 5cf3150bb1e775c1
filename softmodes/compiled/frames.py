"""Frames in space, in packs. A frame is a tuple of its three axes."""

from typing import Any

from softmodes.compiled.jit import helper
from softmodes.compiled.packs import cross, dot, parts, remainders, vector3


@helper
def to_base(frame: Any, local: Any) -> Any:
    x, y, z = parts(local)
    return x * frame[0] + y * frame[1] + z * frame[2]


@helper
def to_local(frame: Any, vector: Any) -> Any:
    return vector3(dot(frame[0], vector), dot(frame[1], vector), dot(frame[2], vector))


@helper
def swing(turn: Any, first: Any, second: Any, vector: Any) -> Any:
    """(I + first · W + second · W²) vector, where W is the cross product with `turn`."""
    once = cross(turn, vector)
    return vector + first * once + second * cross(turn, once)


@helper
def step(frame: Any, turn: Any) -> Any:
    """The frame after a `turn` of angle θ, b = (1 − cos θ)/θ², c = (θ − sin θ)/θ³, and their θ²-slopes."""
    square = dot(turn, turn)
    fourth, fifth = remainders(square)
    b = 0.5 - square * fourth
    c = 1 / 6 - square * fifth
    axis = to_base(frame, turn)
    a = 1.0 - square * c
    after = swing(axis, a, b, frame[0]), swing(axis, a, b, frame[1]), swing(axis, a, b, frame[2])
    return after, b, c, fourth - 0.5 * c, 1.5 * fifth - 0.5 * fourth
