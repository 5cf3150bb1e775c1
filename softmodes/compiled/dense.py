"""Linear algebra on small contiguous matrices whose rows are a multiple of `LANES` long."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from softmodes.compiled import LANES
from softmodes.compiled.jit import helper
from softmodes.compiled.packs import load, plain, store, total


def aligned(size: int) -> np.ndarray:
    """Memory for `size` floats that starts on a cache line. A load that straddles two costs twice as much."""
    memory = np.empty(size + LANES)
    skip = -(memory.ctypes.data // memory.itemsize) % LANES
    return memory[skip : skip + size]


@helper
def multiply(a: Any, inner: int, b: Any, split: int, out: Any, rows: int) -> None:
    """out[:rows] = a[:rows, :inner] @ b[:inner], but with the next `inner` rows of b from row `split` on."""
    i = 0
    while i < rows:
        # Four rows at a time keep the multipliers busy. At the end of a group, its last row repeats.
        last = split - 1 if i < split else rows - 1
        shift = 0 if i < split else inner
        i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        for lane in range(0, b.shape[1], LANES):
            s0 = s1 = s2 = s3 = plain(0.0)
            for j in range(inner):
                column = load(b, (shift + j, lane))
                s0 += a[i, j] * column
                s1 += a[i1, j] * column
                s2 += a[i2, j] * column
                s3 += a[i3, j] * column
            store(out, (i, lane), s0)
            store(out, (i1, lane), s1)
            store(out, (i2, lane), s2)
            store(out, (i3, lane), s3)
        i = i3 + 1


@helper
def inner_product(a: Any, b: Any) -> float:
    # Sums that take turns do not wait for each other.
    first = second = third = plain(0.0)
    for i in range(0, a.size, LANES):
        first, second, third = second, third, first + load(a, (0, i)) * load(b, (0, i))
    return total(first + second + third)


@helper
def add(out: Any, factor: float, a: Any) -> None:
    for i in range(0, a.size, LANES):
        store(out, (0, i), load(out, (0, i)) + factor * load(a, (0, i)))


@helper
def weigh(out: Any, factor: float, a: Any, b: Any) -> None:
    for i in range(0, a.size, LANES):
        store(out, (0, i), factor * load(a, (0, i)) * load(b, (0, i)))


@helper
def normalize(a: Any, length: float) -> None:
    for i in range(0, a.size, LANES):
        store(a, (0, i), load(a, (0, i)) * (1 / length))


@helper
def weighted_sum(weights: Any, packs: Any, zero: Any) -> Any:
    """Σ weights[j] · packs[j]. Zeros at the end, as for the stations beyond a point, cost little."""
    count = len(weights)
    while count and not weights[count - 1]:
        count -= 1
    first = second = zero
    for j in range(count):
        first, second = second, first + weights[j] * packs[j]
    return first + second


@register_jitable(_nrt=False)
def take(work: Any, shape: Any) -> Any:
    """An array of this `shape` from the start of `work`, and what is left of that."""
    size = 1
    for length in shape:
        size *= length
    return work[:size].reshape(shape), work[size:]


@helper
def divide_by_cholesky(factor: Any, x: Any) -> None:
    """Divide x (n,) by the matrix with this lower `factor`, whose diagonal is inverted."""
    for i in range(len(x)):
        entry = x[i]
        for k in range(i):
            entry -= factor[i, k] * x[k]
        x[i] = entry * factor[i, i]
    for i in range(len(x) - 1, -1, -1):
        x[i] *= factor[i, i]
        for k in range(i):
            x[k] -= factor[i, k] * x[i]
