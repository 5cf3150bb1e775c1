"""The equations of the lowest modes, each coupled to the others' nearest harmonics, as a band matrix.

Over a large motion the mass matrix changes by as much as its own size, so the modes are far from uncoupled.
But it changes slowly, and so couples only harmonics that lie close together.
"""

from typing import Any, NamedTuple

import numpy as np

from softmodes.compiled.jit import helper, kernel


class Band(NamedTuple):
    """LAPACK's LU `factors` (size, 3 · width + 1), transposed, with their `pivots` (size,).

    Unknown i is entry `entries[i]` of a flattened vector of amplitudes. `spare` (size,) is scratch memory.
    """

    factors: np.ndarray
    pivots: np.ndarray
    entries: np.ndarray
    spare: np.ndarray


NO_BAND = Band(np.empty((0, 1)), np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0))


@kernel
def assemble(terms: Any, harmonics: Any, omega: float, reach: int, matrix: Any) -> None:
    """Fill a zeroed `matrix`, laid out as `Band.factors`, for r modes with `harmonics` (columns, r).

    `terms` (3, any, r, r) are means over time. For each harmonic, they hold the stiffness times its cosine,
    the forces' slopes by the speeds times its sine, and the mass times its cosine; each transposed. A column
    is coupled to those within `reach`.
    """
    columns, r = harmonics.shape
    middle = 2 * (matrix.shape[1] // 3)
    for column in range(columns):
        for mode in range(r):
            j = harmonics[column, mode]
            rate = j * omega
            unknown = column * r + mode
            for row in range(max(0, column - reach), min(columns, column + reach + 1)):
                for other in range(r):
                    i = harmonics[row, other]
                    entry = 0.0
                    for beat in (j - i, j + i):
                        if abs(beat) < terms.shape[1]:
                            stiffness = terms[0, abs(beat), mode, other]
                            damping = terms[1, abs(beat), mode, other] * (1 if beat > 0 else -1)
                            mass = terms[2, abs(beat), mode, other]
                            entry += stiffness - rate * (damping + rate * mass)
                    matrix[unknown, middle + row * r + other - unknown] = entry if i else entry / 2


@helper
def substitute(band: Band) -> None:
    """Replace `band.spare` by the solution for that right side, as LAPACK's dgbtrs does."""
    x = band.spare
    width = band.factors.shape[1] // 3
    for j in range(len(x)):
        pivot = band.pivots[j]
        x[j], x[pivot] = x[pivot], x[j]
        _subtract(x[j + 1 : j + 1 + width], x[j], band.factors[j, 2 * width + 1 :])
    for j in range(len(x) - 1, -1, -1):
        x[j] /= band.factors[j, 2 * width]
        count = min(j, 2 * width)
        _subtract(x[j - count : j], x[j], band.factors[j, 2 * width - count :])


@helper
def _subtract(out: Any, factor: float, a: Any) -> None:
    for i in range(len(out)):
        out[i] -= factor * a[i]
