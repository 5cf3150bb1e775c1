"""A user's strain basis, turned into plain numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from softmodes.errors import InputError, ModelError

NAMED_BASES = ("legendre", "chebyshev", "piecewise-linear")
_POINTS = 12
_CHECKS = np.linspace(-1, 1, 2 * _POINTS + 2)[1:-1]
_TOLERANCE = 1e-10
_MAX_PIECES = 64


@dataclass(frozen=True)
class SampledBasis:
    """Basis functions as Legendre series on equal pieces of the rod: `series[piece][degree][function]`.

    Numbers travel to workers and into stores, where a function could not be opened without running it.
    """

    series: tuple[tuple[tuple[float, ...], ...], ...]


def sample_basis(function: Callable[..., Any], order: int) -> SampledBasis:
    """Fit `function(s, order)` on the fewest equal pieces that reproduce it, and check its columns."""
    nodes = legendre.leggauss(_POINTS)[0]
    for pieces in range(1, _MAX_PIECES + 1):
        values, truth = (_evaluate(function, order, pieces, x) for x in (nodes, _CHECKS))
        series = np.linalg.solve(legendre.legvander(nodes, _POINTS - 1), values)
        size = np.abs(truth).max(axis=(0, 1))
        if (np.abs(legendre.legvander(_CHECKS, _POINTS - 1) @ series - truth) <= _TOLERANCE * size).all():
            _check_independent(truth.reshape(-1, order))
            return _frozen(series)
    raise InputError(f"basis: the functions must be smooth on up to {_MAX_PIECES} equal pieces of the rod")


def read_series(given: Any, order: int) -> SampledBasis:
    """The basis whose `series` a file holds, with the same checks."""
    try:
        series = np.array(given)
    except ValueError:
        series = np.empty(0)
    is_shaped = series.shape[1:-1] == (_POINTS,) and len(series) <= _MAX_PIECES and series.shape[2] >= order
    if not is_shaped or series.dtype.kind not in "if" or not np.isfinite(series).all():
        raise InputError(
            f"basis: expected a series of finite numbers, of shape (pieces, {_POINTS}, {order}) with up to "
            f"{_MAX_PIECES} pieces"
        )
    values = legendre.legvander(_CHECKS, _POINTS - 1) @ series
    _check_independent(values.reshape(-1, series.shape[2]))
    return _frozen(series.astype(float))


def _frozen(series: np.ndarray) -> SampledBasis:
    return SampledBasis(tuple(tuple(map(tuple, piece)) for piece in series.tolist()))


def _evaluate(function: Callable[..., Any], order: int, pieces: int, x: np.ndarray) -> np.ndarray:
    s = ((np.arange(pieces)[:, None] + (x + 1) / 2) / pieces).ravel()
    try:
        values = np.asarray(function(s, order), dtype=float)
    except Exception as error:
        raise ModelError(f"basis(s, {order}) raised {type(error).__name__}: {error}") from error
    if values.shape != (len(s), order):
        raise ModelError(f"basis(s, {order}) returned shape {values.shape}; expected {(len(s), order)}")
    if not np.isfinite(values).all():
        raise ModelError(f"basis(s, {order}) is not finite at s = {s[~np.isfinite(values).all(1)][0]:g}")
    return values.reshape(pieces, len(x), order)


def _check_independent(values: np.ndarray) -> None:
    norms = np.linalg.norm(values, axis=0)
    for column in range(values.shape[1]):
        leading = values[:, : column + 1] / np.maximum(norms[: column + 1], 1e-300)
        # Stiffness and mass square this ratio, which leaves no digits much below it.
        if np.linalg.matrix_rank(leading, tol=1e-6) <= column:
            raise InputError(
                f"basis has dependent columns: function {column + 1} is zero, or (nearly) a combination of "
                "those before it"
            )
