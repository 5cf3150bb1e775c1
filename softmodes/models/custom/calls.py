"""Call a user's functions, and say exactly what is wrong with what they return."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from softmodes.errors import ModelError
from softmodes.specs.custom import CustomModel

_ASYMMETRY = 1e-9
#: How many axes of length n each function's result has.
_AXES = {"mass": 2, "mass_gradient": 3, "potential": 0, "gradient": 1, "hessian": 2}
#: A batched function gets at most so many configurations, so that its own arrays stay small.
_MOST_ROWS = 1024
#: How far, as a share of their spread, the results of a batch may be from those of its rows.
_BATCH_ROUNDING = 1e-7


class Calls:
    """A custom model's functions over configurations q (m, n). `fault` is the latest, at `fault_place`."""

    def __init__(self, model: CustomModel) -> None:
        self.model = model
        self.dofs = model.dofs
        self.fault: ModelError | None = None
        self.fault_place = model.guess
        #: The latest flat mass matrix that passed its tests, which a constant one need not take again.
        self._sound_mass = np.full(self.dofs**2, np.nan)
        self._batch_error: BaseException | None = None

    def flat(self, key: str, q: np.ndarray) -> np.ndarray:
        """The results (m, k) of the model's function `key`, each flattened, with NaN where it fails."""
        function = getattr(self.model, key)
        if not callable(function):
            return np.broadcast_to(function.ravel(), (len(q), function.size))
        return self._each(f"{key}(q)", function, q, self.shape(key))

    def shape(self, key: str) -> tuple[int, ...]:
        """The shape of one result of the function `key`."""
        return (self.dofs,) * _AXES[key]

    def nearby(self, q: np.ndarray) -> np.ndarray:
        """Rows (m, n² + 1) of the flat mass matrix and then the potential, with NaN where either fails."""
        return np.hstack([self.flat("mass", q), self.flat("potential", q)])

    def checked(self, q: np.ndarray) -> np.ndarray:
        """As `nearby`, and also NaN where the mass matrix is not symmetric and positive definite."""
        values = self.nearby(q)
        is_new = (values[:, :-1] != self._sound_mass).any(axis=1)
        rows = np.flatnonzero(is_new & np.isfinite(values).all(axis=1))
        if not len(rows):
            return values
        mass = values[rows, :-1].reshape(-1, self.dofs, self.dofs)
        root = np.sqrt(np.abs(np.diagonal(mass, axis1=1, axis2=2)))
        root[root == 0] = 1
        mass = mass / root[:, None] / root[:, :, None]
        is_lopsided = np.abs(mass - mass.transpose(0, 2, 1)).max(axis=(1, 2)) > _ASYMMETRY
        for index in np.flatnonzero(is_lopsided | (np.linalg.eigvalsh(mass)[:, 0] < 1e-15)):
            flaw = "symmetric" if is_lopsided[index] else "positive definite"
            self._blame("mass(q)", f"is not {flaw}", q[rows[index]])
            values[rows[index]] = np.nan
        self._sound_mass = values[rows[0], :-1].copy()
        return values

    def position(self, q: np.ndarray, s: float, size: int) -> np.ndarray:
        """Points (m, size) of the backbone at the fraction `s` of its length. It raises any fault."""
        function = self.model.position
        assert function is not None
        points = self._each(f"position(q, {s:g})", lambda q: function(q, s), q, (size,))
        return self.required(points, q)

    def check_batches(self, q: np.ndarray) -> None:
        """Refuse a batched function that cannot take the rows of q (m, n) together, or that mixes them."""
        functions = {
            f"{key}(q)": partial(self.flat, key) for key in _AXES if getattr(self.model, key) is not None
        }
        if self.model.position is not None:
            size = 3 if self.model.spatial else 2
            functions["position(q, 1)"] = partial(self.position, s=1.0, size=size)
        for name, function in functions.items():
            self._batch_error = None
            together = function(q)
            alone = np.vstack([function(row[None]) for row in q])
            if not np.isfinite(alone).all():
                continue
            if error := self._batch_error:
                what = f"is batched, but on {len(q)} rows it raised {type(error).__name__}: {error}"
                raise refusal(name, what, q[0]) from error
            bound = _BATCH_ROUNDING * np.ptp(alone, axis=0).max() + 1e-12 * np.abs(alone).max()
            gaps = np.abs(together - alone).max(axis=1)
            if not gaps.max() <= bound:
                what = "is batched, but its result for one row of q depends on the other rows"
                raise refusal(name, what, q[np.argmax(gaps)])

    def required(self, values: np.ndarray, q: np.ndarray) -> np.ndarray:
        """`values` (m, ...) that came from calls at or near q (m, n), unless one of those calls failed."""
        if self.fault and not np.isfinite(values[np.isfinite(q).all(axis=1)]).all():
            raise self.fault
        return values

    def _each(
        self, name: str, function: Callable[..., Any], q: np.ndarray, shape: tuple[int, ...]
    ) -> np.ndarray:
        values = np.full((len(q), *shape), np.nan)
        returned = np.isfinite(q).all(axis=1)
        rows = np.flatnonzero(returned)
        is_batched = self.model.batched
        with np.errstate(all="ignore"):
            if is_batched:
                rows = self._in_batches(name, function, q, rows, values)
            own = q[rows, None] if is_batched else q[rows]
            expected = (1, *shape) if is_batched else shape
            for row, argument in zip(rows.tolist(), own, strict=True):
                try:
                    value = np.asarray(function(argument))
                except (Exception, SystemExit) as error:
                    self._blame(name, f"raised {type(error).__name__}: {error}", q[row], error)
                    returned[row] = False
                    continue
                if value.shape != expected or value.dtype != np.float64:
                    value = _converted(name, value, expected, q[row])
                values[row] = value[0] if is_batched else value
        values = values.reshape(len(q), math.prod(shape))
        if np.isfinite(values).all():
            return values
        broken = np.flatnonzero(returned & ~np.isfinite(values).all(axis=1))
        if len(broken):
            what = "NaN" if np.isnan(values[broken[0]]).any() else "infinity"
            self._blame(name, f"returned {what}", q[broken[0]])
            values[broken] = np.nan
        return values

    def _in_batches(
        self, name: str, function: Callable[..., Any], q: np.ndarray, rows: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        """Fill these `rows` of `values`. Return those whose batch raised: one of them may be to blame."""
        left = [rows[:0]]
        for first in range(0, len(rows), _MOST_ROWS):
            batch = rows[first : first + _MOST_ROWS]
            try:
                value = np.asarray(function(q[batch]))
            except (Exception, SystemExit) as error:
                self._batch_error = error
                left.append(batch)
            else:
                values[batch] = _converted(name, value, (len(batch), *values.shape[1:]), q[batch[0]])
        return np.concatenate(left)

    def _blame(self, name: str, what: str, q: np.ndarray, cause: BaseException | None = None) -> None:
        fault = refusal(name, what, q)
        fault.__cause__ = cause
        self.fault = fault
        self.fault_place = q.copy()


def refusal(name: str, what: str, q: np.ndarray) -> ModelError:
    """The error for a function that did `what` at the configuration q (n,)."""
    return ModelError(f"{name} {what}, at q = {spelled(q)}")


def spelled(q: np.ndarray) -> str:
    """A vector (n,) on one line, ready to paste into Python."""
    return f"[{', '.join(f'{value + 0.0:.9g}' for value in q.tolist())}]"


def _converted(name: str, value: np.ndarray, shape: tuple[int, ...], q: np.ndarray) -> np.ndarray:
    """A wrong type or shape is a mistake wherever it happens, so it is raised at once."""
    if value.dtype.kind not in "iuf":
        what = "None" if value.shape == () and value.item() is None else f"values of type {value.dtype}"
        raise refusal(name, f"returned {what}, not real numbers", q)
    if value.dtype.kind == "f" and value.dtype.itemsize < 8:
        raise refusal(name, f"returned {value.dtype}, and its derivatives need float64", q)
    # Only axes of length 1 may be left out or added, and only where they cannot be mistaken for others.
    is_column = value.size == math.prod(shape) == max(shape, default=1) == max(value.shape, default=1)
    if value.shape != shape and not is_column:
        expected = f"shape {shape}" if shape else "one number"
        raise refusal(name, f"returned shape {value.shape}, not {expected}", q)
    return value.reshape(shape)
