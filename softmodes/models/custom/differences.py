"""Derivatives of a function that can only be called, by central differences.

A `Function` maps configurations (m, n) to values (m, k), with NaN in the rows that it cannot evaluate.
"""

from collections.abc import Callable

import numpy as np

Function = Callable[[np.ndarray], np.ndarray]

#: For 1 and 3 steps to each side, the weights of f(+j) − f(−j) and of f(+j) + f(−j) − 2 f(0).
_FIRST = {1: np.array([1 / 2]), 3: np.array([3 / 4, -3 / 20, 1 / 60])}
_SECOND = {1: np.array([1.0]), 3: np.array([3 / 2, -3 / 20, 1 / 90])}
#: The sixth-order first difference less the fourth-order one.
_DOUBT = _FIRST[3] - [2 / 3, -1 / 12, 0]
#: With this much doubt, as a share of the change over a step, the sixth-order difference errs by 1e-11.
_MOST_DOUBT = 5e-8
_MAX_HALVINGS = 10


def gradient(
    function: Function, q: np.ndarray, steps: np.ndarray, least: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sixth-order derivatives (m, n, k) at q (m, n), and the `steps` (m, n) that they took.

    `least` and `noise` (m, k) are as for `along`.
    """
    size = q.shape[1]
    moves = (steps[:, None] * np.eye(size)).reshape(-1, size)
    changes, shares = along(function, q.repeat(size, 0), moves, least.repeat(size, 0), noise.repeat(size, 0))
    return changes.reshape(*q.shape, -1) / steps[..., None], steps * shares.reshape(q.shape)


def along(
    function: Function, q: np.ndarray, moves: np.ndarray, least: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sixth-order derivatives (m, k) at q (m, n) along `moves` (m, n), and the share (m,) of each in a step.

    A step halves where the function is too sharp for it, or ends within its reach. `least` (m, k) is a change
    over one move that is small for each value, and `noise` (m, k) is the values' rounding error.
    """
    rows = np.arange(len(q))
    slopes = np.full(least.shape, np.nan)
    best = np.full(len(q), np.inf)
    shares = np.ones(len(q))
    for halvings in range(_MAX_HALVINGS + 1):
        share = 0.5**halvings
        ahead, behind = _around(function, q[rows], share * moves[rows], 3)
        change = _FIRST[3] @ (ahead - behind)
        doubt = np.abs(_DOUBT @ (ahead - behind))
        excess = (doubt / (_MOST_DOUBT * (np.abs(change) + share * least[rows]) + noise[rows])).max(axis=1)
        better = excess < best[rows]
        slopes[rows[better]] = change[better] / share
        best[rows[better]] = excess[better]
        shares[rows[better]] = share
        rows = rows[~(excess <= 1)]
        if not len(rows):
            break
    return slopes, shares


def fixed(function: Function, q: np.ndarray, moves: np.ndarray, reach: int) -> np.ndarray:
    """Derivatives (m, k) of order 2 · `reach` at q (m, n) along `moves` (m, n), each of which is one step."""
    ahead, behind = _around(function, q, moves, reach)
    return _FIRST[reach] @ (ahead - behind)


def generic(count: int, size: int) -> np.ndarray:
    """Fixed vectors (count, size) that favour no direction. No entry is above 1 in size, or below a half."""
    waves = np.sin(np.arange(1.0, count * size + 1) ** 2).reshape(count, size)
    return (waves + np.sign(waves)) / 2


def curvature(
    function: Function, q: np.ndarray, centre: np.ndarray, steps: np.ndarray, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """First (m, n, k) and second (m, n, n, k) derivatives of order 2 · `reach` at q (m, n).

    `centre` (m, k) is the function at q.
    """
    count, size = q.shape
    rows, columns = np.triu_indices(q.shape[1], 1)
    directions = np.vstack([np.eye(size), np.eye(size)[rows] + np.eye(size)[columns]])
    moves = (steps[:, None] * directions).reshape(-1, size)
    ahead, behind = (
        side.reshape(count, len(directions), reach, -1) - centre[:, None, None]
        for side in _around(function, q.repeat(len(directions), axis=0), moves, reach)
    )
    bends = _SECOND[reach] @ (ahead + behind)
    second = np.empty((count, size, size, centre.shape[1]))
    second[:, range(size), range(size)] = bends[:, :size]
    second[:, rows, columns] = (bends[:, size:] - bends[:, rows] - bends[:, columns]) / 2
    second[:, columns, rows] = second[:, rows, columns]
    first = _FIRST[reach] @ (ahead - behind)[:, :size] / steps[..., None]
    return first, second / (steps[:, :, None] * steps[:, None])[..., None]


def _around(function: Function, q: np.ndarray, move: np.ndarray, reach: int) -> np.ndarray:
    """The function (2, m, reach, k) at 1 to `reach` times `move` (m, n) ahead of q (m, n), and behind."""
    multiples = np.outer([1.0, -1.0], np.arange(1, reach + 1))[:, None, :, None]
    points = q[:, None] + multiples * move[:, None]
    return function(points.reshape(-1, q.shape[1])).reshape(2, len(q), reach, -1)
