"""What an error's course over the orders, or over the energies, shows."""

import math
from collections.abc import Sequence

import numpy as np

#: Two values agree if they differ by less than this share.
_AGREE = 0.2
#: An error has jumped if it is this many times what its growth so far leads one to expect.
_JUMP = 1.25
#: Two lower orders can both be too coarse, and be alike by chance.
_LEAST_ORDER = 3


def limit_of(orders: Sequence[int], errors: np.ndarray, power: float) -> float:
    """The error at infinite order, if it falls by this `power` of the order from the last two. Or NaN."""
    known = [(order, error) for order, error in zip(orders, errors, strict=True) if math.isfinite(error)]
    if len(known) < 2 or known[-1][0] <= known[-2][0]:
        return math.nan
    (coarse, before), (fine, last) = known[-2:]
    return float(min(last, last - (before - last) / ((fine / coarse) ** power - 1)))


def level(orders: Sequence[int], errors: np.ndarray, power: float) -> float:
    """The error at which ascending `orders` level off, or NaN if they are not seen to.

    They do if the last two have nearly reached their limit, or if the two before point to the same one.
    """
    known = np.isfinite(errors)
    orders = np.array(orders)[known].tolist()
    errors = errors[known]
    limit = limit_of(orders, errors, power)
    if not limit > 0 or orders[-1] < _LEAST_ORDER:
        return math.nan
    is_flat = _agree(limit, errors[-1]) and _agree(errors[-2], errors[-1])
    is_steady = _agree(limit_of(orders[:-1], errors[:-1], power), limit)
    return limit if is_flat or is_steady else math.nan


def has_jumped(energies: np.ndarray, errors: np.ndarray, resonant: np.ndarray, at: int, limit: float) -> bool:
    """Whether the error at the place `at` exceeds `limit` only because of a resonance there.

    It does if it is within the limit again beyond the resonance. It also does if it has jumped from the last
    calm energy, while growing with the amplitude would have kept it within.
    """
    calm = ~resonant & np.isfinite(errors)
    if (errors[at:][calm[at:]] <= limit).any():
        return True
    if not calm[:at].any():
        return False
    last = np.flatnonzero(calm[:at])[-1]
    expected = errors[last] * math.sqrt(energies[at] / energies[last])
    return bool(expected <= limit and errors[at] >= _JUMP * expected)


def _agree(first: float, second: float) -> bool:
    return abs(first - second) < _AGREE * second
