"""The memory of harmonic balance: one block, which each grid of harmonics divides in its own way."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from softmodes.compiled.dense import take

MAX_KRYLOV = 250
#: Amplitudes of the modes and of the coordinates; the preconditioner's diagonal, its borders for the
#: frequency and for the energy, and a vector that has passed through it.
MODAL, PHYSICAL, INVERSE, LEAN, NORMAL, DIRECTION = range(6)
#: Givens rotations, and the rotated right side, which at last gives each Krylov vector's weight.
COSINES, SINES, WEIGHTS = range(3)


class Scratch(NamedTuple):
    """For n coordinates of which k move, h harmonics, m samples and up to j iterations of GMRES."""

    y: np.ndarray  # (k, h): the amplitudes
    step: np.ndarray  # (k + 1, h)
    equations: np.ndarray  # (k + 1, h): the modal force amplitudes, times `scale`
    scale: np.ndarray  # (k + 1, h): makes squares of equations and of unknowns energies
    vectors: np.ndarray  # (6, k + 1, h): see `MODAL`
    state: np.ndarray  # (3, n, m)
    seed: np.ndarray  # (1, 3, n, m): a change of the state
    forces: np.ndarray  # (n + 1, m)
    change: np.ndarray  # (n + 1, 1, m): of the forces, along `seed`
    motion: np.ndarray  # (k, 3m)
    samples: np.ndarray  # (k, m)
    krylov: np.ndarray  # (j + 1, k + 1, h)
    triangle: np.ndarray  # (j, j + 1)
    rotations: np.ndarray  # (3, j + 1): see `COSINES`


@register_jitable(_nrt=False)
def zeroed_size(n: int, k: int, h: int, m: int) -> int:
    """How many floats at the start of the block, up to `forces`, must be zero when a grid is begun."""
    return k * h + 9 * (k + 1) * h + 6 * n * m


def block_size(n: int, k: int, h: int, m: int) -> int:
    """How many floats `divide` needs."""
    j = min(MAX_KRYLOV, k * h + 1)
    return zeroed_size(n, k, h, m) + (2 * (n + 1) + 4 * k) * m + (j + 1) * ((k + 1) * h + j + 3)


@register_jitable(_nrt=False)
def divide(block: Any, n: int, k: int, h: int, m: int) -> Scratch:
    """Views of a `block` of at least `block_size` floats."""
    j = min(MAX_KRYLOV, k * h + 1)
    y, block = take(block, (k, h))
    step, block = take(block, (k + 1, h))
    equations, block = take(block, (k + 1, h))
    scale, block = take(block, (k + 1, h))
    vectors, block = take(block, (6, k + 1, h))
    state, block = take(block, (3, n, m))
    seed, block = take(block, (1, 3, n, m))
    forces, block = take(block, (n + 1, m))
    change, block = take(block, (n + 1, 1, m))
    motion, block = take(block, (k, 3 * m))
    samples, block = take(block, (k, m))
    krylov, block = take(block, (j + 1, k + 1, h))
    triangle, block = take(block, (j, j + 1))
    rotations, block = take(block, (3, j + 1))
    return Scratch(
        y,
        step,
        equations,
        scale,
        vectors,
        state,
        seed,
        forces,
        change,
        motion,
        samples,
        krylov,
        triangle,
        rotations,
    )
