"""Check the arrays that users give, since kernels check nothing, and flatten their batches."""

import math
from typing import Any

import numpy as np

from softmodes.errors import InputError, show

_FLOAT = np.dtype(float)
#: Up to this many numbers, Python sums a list sooner than NumPy tests an array.
_FEW = 64


def is_finite(array: np.ndarray) -> bool:
    """Whether all entries are."""
    if array.size <= _FEW and math.isfinite(sum(array.ravel().tolist())):
        return True
    return bool(np.isfinite(array).all())


def numbers(name: str, value: Any) -> np.ndarray:
    """The argument `name` as an array of finite floats."""
    array = value
    if type(value) is not np.ndarray or value.dtype is not _FLOAT:
        try:
            array = np.asarray(value)
        except (TypeError, ValueError):
            array = np.asarray(None)
        if array.dtype.kind not in "iuf" or np.ma.is_masked(value):
            raise InputError(f"{name} = {show(value)}: expected an array of real numbers")
        array = array.astype(float)
    if not is_finite(array):
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise InputError(f"{name}{place or ''} is {array[tuple(place)]}: expected finite numbers")
    return array


def checked(name: str, value: Any, size: int) -> np.ndarray:
    """The argument `name` as finite floats (..., size)."""
    array = numbers(name, value)
    if not array.ndim or array.shape[-1] != size:
        raise InputError(f"{name} has shape {array.shape}: expected ({size},), or (..., {size}) for a batch")
    return array


def flattened(arrays: dict[str, np.ndarray]) -> tuple[tuple[int, ...], list[np.ndarray]]:
    """The batch shape to which arrays (..., any) broadcast, and each as a contiguous (m, any)."""
    try:
        batch = np.broadcast_shapes(*(array.shape[:-1] for array in arrays.values()))
    except ValueError:
        shapes = " and ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"the leading axes of {shapes} do not broadcast to one batch") from None
    count = math.prod(batch)
    if not count:
        raise InputError(f"the batch has shape {batch}: expected at least one state")
    rows = []
    for array in arrays.values():
        size = array.shape[-1]
        whole = array if array.shape[:-1] == batch else np.broadcast_to(array, (*batch, size))
        rows.append(np.ascontiguousarray(whole.reshape(count, size)))
    return batch, rows
