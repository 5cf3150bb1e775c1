"""What a hyperelastic law adds to the rod's linear springs, summed over the fibres of some cross-sections.

With λ = 1 + e a fibre's stretch, all formulas are written in e, so that a small strain keeps its digits.
"""

from typing import Any

import numpy as np

from softmodes.compiled.jit import helper
from softmodes.compiled.packs import dot, dual, expm1, least, log1p, parts, plain, sqrt, vector3

#: A cross-section owns three rows from `row`: its stretch, and its curvatures toward x and y (1/m), all less
#: those at rest. Its fibres run from `first` to `last`, and its law's terms from `first_term` to `last_term`.
#: `modulus` (Pa) is the law's slope at rest, which the springs account for.
CUT = np.dtype(
    [(name, "i8") for name in ("row", "first", "last", "first_term", "last_term", "is_ogden")]
    + [("modulus", float)]
)


@helper
def _yeoh(terms: Any, cut: Any, e: Any, inverse: Any) -> Any:
    """A fibre's energy per volume, its stress and that stress's slope, from Σ Cₖ (I₁ − 3)ᵏ."""
    invariant = e * e * (e + 3.0) * inverse
    rate = 2.0 * e * (1.0 + inverse * (1.0 + inverse))
    value = plain(terms[cut.last_term - 1, 0])
    first = second = plain(0.0)
    for term in range(cut.last_term - 2, cut.first_term - 2, -1):
        second = second * invariant + 2.0 * first
        first = first * invariant + value
        value = value * invariant + (terms[term, 0] if term >= cut.first_term else 0.0)
    return vector3(
        value, first * rate, second * rate * rate + first * (2.0 + 4.0 * inverse * inverse * inverse)
    )


@helper
def _ogden(terms: Any, cut: Any, e: Any, inverse: Any) -> Any:
    """Likewise from Σ μ/α (y² + 2/y − 3), where y = λ^(α/2)."""
    logarithm = log1p(e)
    value = first = second = plain(0.0)
    for term in range(cut.first_term, cut.last_term):
        mu = terms[term, 0]
        alpha = terms[term, 1]
        excess = expm1(0.5 * alpha * logarithm)
        y = 1.0 + excess
        over_y = 1.0 / y
        value += mu / alpha * excess * excess * (excess + 3.0) * over_y
        first += mu * excess * (y + 1.0 + over_y)
        second += mu * alpha * (y * y + 0.5 * over_y)
    return vector3(value, first * inverse, (second - first) * inverse * inverse)


@helper
def integrate(table: Any, rows: Any) -> Any:
    """Return the added energy, and overwrite each cut's rows with its efforts and their exact slopes.

    The slopes are symmetric, so six numbers hold them. Every seed then costs one small product in `respond`.
    Where a fibre has no length left, all is NaN.
    """
    total = plain(0.0)
    for index in range(len(table.cuts)):
        cut = table.cuts[index]
        stretch = parts(rows[cut.row])[0]
        toward_x = parts(rows[cut.row + 1])[0]
        toward_y = parts(rows[cut.row + 2])[0]
        efforts = axial = bending = vector3(0.0, 0.0, 0.0)
        shortest = plain(1.0)
        for fibre in range(cut.first, cut.last):
            x = table.fibres[fibre, 0]
            y = table.fibres[fibre, 1]
            volume = table.fibres[fibre, 2]
            e = stretch - x * toward_x - y * toward_y
            shortest = least(shortest, 1.0 + e)
            inverse = 1.0 / (1.0 + e)
            if cut.is_ogden:
                energy, stress, slope = parts(_ogden(table.terms, cut, e, inverse))
            else:
                energy, stress, slope = parts(_yeoh(table.terms, cut, e, inverse))
            linear = cut.modulus * e
            total += volume * (energy - 0.5 * linear * e)
            arm = vector3(volume, -volume * x, -volume * y)
            efforts += arm * (stress - linear)
            axial += arm * (slope - cut.modulus)
            bending += vector3(volume * x * x, volume * x * y, volume * y * y) * (slope - cut.modulus)
        guard = 0.0 * sqrt(shortest)
        total += guard
        rows[cut.row] = efforts + guard
        rows[cut.row + 1] = axial
        rows[cut.row + 2] = bending
    return total


@helper
def respond(table: Any, rows: Any, changes: Any, efforts: Any) -> Any:
    """After `integrate`, fill the cuts' `efforts` with their derivatives, and return that of the energy."""
    work = plain(0.0)
    for index in range(len(table.cuts)):
        row = table.cuts[index].row
        change = vector3(parts(changes[row])[0], parts(changes[row + 1])[0], parts(changes[row + 2])[0])
        force, moment_x, moment_y = parts(rows[row])
        _, along_x, along_y = parts(rows[row + 1])
        xx, xy, yy = parts(rows[row + 2])
        efforts[row] = dual(force, dot(rows[row + 1], change))
        efforts[row + 1] = dual(moment_x, dot(vector3(along_x, xx, xy), change))
        efforts[row + 2] = dual(moment_y, dot(vector3(along_y, xy, yy), change))
        work += dot(rows[row], change)
    return work
