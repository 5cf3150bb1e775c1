"""The derivatives of M(q) and V(q): the user's own, held against differences, or else differences alone."""

import copy
from functools import partial
from typing import Self

import numpy as np

from softmodes.errors import ModelError
from softmodes.models.custom import differences
from softmodes.models.custom.calls import Calls, refusal
from softmodes.models.custom.scales import Scales
from softmodes.specs.settings import RESIDUAL_BOUND

#: A difference's step, as a share of the distance over which the model turns nonlinear.
STEP = 2.0**-6
_ROUNDING = 8 * float(np.finfo(float).eps)
#: The name of each function's derivative.
_DERIVATIVES = {"potential": "gradient", "gradient": "hessian", "mass": "mass_gradient"}
#: A derivative is wrong if differences with these shares of a step agree far better with each other.
_SECOND_OPINIONS = 0.66 ** np.arange(6)
_FAR_BETTER = 10
#: Steps widen where the potential is this many times smaller than the terms that cancel in it.
_CANCELLATION = 1000


class Term:
    """The model's function `key`, flattened to k values of about these `sizes` (k,).

    It turns nonlinear within `lengths` (n,) of `rest` (n,). A `centre` (m, k) is the function at q (m, n).
    """

    def __init__(self, calls: Calls, key: str, rest: np.ndarray, lengths: np.ndarray, sizes: np.ndarray):
        self._calls = calls
        self._key = key
        self._rest = rest
        self._lengths = lengths
        self._sizes = sizes
        self._is_rough = False
        #: The user's own derivative, with the coordinate as its last index.
        self._own: Term | None = None
        own_key = _DERIVATIVES.get(key)
        if own_key and getattr(calls.model, own_key) is not None:
            self._own = Term(calls, own_key, rest, lengths, np.outer(sizes, 1 / lengths).ravel())

    def rough(self, calls: Calls) -> Self:
        """A copy on other `calls`, which trusts the user's derivatives and has cheap second ones."""
        term = copy.copy(self)
        term._calls = calls
        term._is_rough = True
        term._own = self._own and self._own.rough(calls)
        return term

    def values(self, q: np.ndarray) -> np.ndarray:
        return self._calls.flat(self._key, q)

    def first(self, q: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """The derivatives (m, n, k)."""
        if self._own is None:
            return self._differences(q, centre)[0]
        slopes = self._claimed(q)
        if not self._is_rough:
            self._verify(q, centre, slopes)
        return slopes

    def second(self, q: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first (m, n, k) and second (m, n, n, k) derivatives."""
        if self._own is None and self._is_rough:
            return differences.curvature(self.values, q, centre, self._steps(q) / 8, 1)
        if self._own is None:
            return differences.curvature(self.values, q, centre, self._differences(q, centre)[1], 3)
        count, size = q.shape
        first = self.first(q, centre)
        if self._is_rough and self._own._own is None:
            second = self._own._central(q, self._steps(q) / 512, 1)
        else:
            second = self._own.first(q, first.transpose(0, 2, 1).reshape(count, -1))
        second = second.reshape(count, size, -1, size).transpose(0, 1, 3, 2)
        return first, (second + second.transpose(0, 2, 1, 3)) / 2

    def check(self, q: np.ndarray) -> None:
        """Raise if a derivative that the user gave is wrong at any of q (m, n)."""
        if self._own is not None and len(q):
            self._verify(q, self.values(q), self._claimed(q))
            self._own.check(q)

    def _claimed(self, q: np.ndarray) -> np.ndarray:
        assert self._own is not None
        return self._own.values(q).reshape(len(q), -1, q.shape[1]).transpose(0, 2, 1)

    def _verify(self, q: np.ndarray, centre: np.ndarray, slopes: np.ndarray) -> None:
        wrong = np.flatnonzero(self._is_wrong(q, centre, slopes))
        if len(wrong):
            raise self._accusation(q[wrong[0]], centre[wrong[0]], slopes[wrong[0]])

    def _is_wrong(self, q: np.ndarray, centre: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Where (m,) differences contradict `slopes` (m, n, k): on the line from rest, or on another."""
        outward = (q - self._rest) / self._lengths
        outward /= np.maximum(np.abs(outward).max(axis=1, keepdims=True), np.finfo(float).tiny)
        directions = np.stack([outward, differences.generic(*q.shape)], axis=1)
        moves = directions * self._steps(q)[:, None]
        claimed = (moves @ slopes).reshape(2 * len(q), -1)
        noise = self._noise(q, centre).repeat(2, axis=0)
        allowed = RESIDUAL_BOUND * (np.abs(moves) @ np.abs(slopes)).reshape(claimed.shape) + noise
        least = self._least(q, centre).repeat(2, axis=0)
        places = q.repeat(2, axis=0)
        moves = moves.reshape(places.shape)
        measured, shares = differences.along(self.values, places, moves, least, noise)
        doubted = np.flatnonzero((np.abs(measured - claimed) > allowed).any(axis=1))
        is_wrong = np.zeros(len(places), bool)
        if len(doubted):
            # Rounding or a kink may have misled the difference. Then other steps give other answers.
            differ = partial(differences.fixed, self.values, places[doubted], reach=3)
            steps = _SECOND_OPINIONS[:, None, None] * shares[doubted, None]
            opinions = np.array([differ(step * moves[doubted]) / step for step in steps])
            margin = allowed[doubted] / shares[doubted, None] + _FAR_BETTER * np.ptp(opinions, axis=0)
            is_wrong[doubted] = (np.abs(measured - claimed)[doubted] > margin).any(axis=1)
        return is_wrong[::2] | is_wrong[1::2]

    def _accusation(self, q: np.ndarray, centre: np.ndarray, slopes: np.ndarray) -> ModelError:
        """The error that names the worst entry of the user's `slopes` (n, k) at q (n,)."""
        measured = self._differences(q[None], centre[None])[0][0].T.ravel()
        claimed = slopes.T.ravel()
        assert self._own is not None
        worst = int(np.argmax(np.nan_to_num(np.abs(claimed - measured) / self._own._sizes)))
        entry = ", ".join(map(str, np.unravel_index(worst, self._calls.shape(self._own._key))))
        what = (
            f"is not the derivative of {self._key}(q): its entry [{entry}] is {claimed[worst] + 0.0:.9g}, "
            f"and differences give {measured[worst] + 0.0:.9g}"
        )
        return refusal(f"{self._own._key}(q)", what, q)

    def _differences(self, q: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        least = self._least(q, centre)
        return differences.gradient(self.values, q, self._steps(q), least, self._noise(q, centre))

    def _central(self, q: np.ndarray, steps: np.ndarray, reach: int) -> np.ndarray:
        """Derivatives (m, n, k) with exactly these `steps` (m, n)."""
        size = q.shape[1]
        moves = (steps[:, None] * np.eye(size)).reshape(-1, size)
        changes = differences.fixed(self.values, q.repeat(size, axis=0), moves, reach)
        return changes.reshape(*q.shape, -1) / steps[..., None]

    def _least(self, q: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """A change (m, k) over one step that is small for each value."""
        return np.broadcast_to(STEP * self._sizes, centre.shape)

    def _noise(self, q: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """The rounding error (m, k) of the values."""
        return _ROUNDING * (np.abs(centre) + self._sizes)

    def _swing(self, q: np.ndarray) -> np.ndarray:
        """The farthest (m, 1) that any coordinate is from rest, in `lengths`."""
        return np.abs((q - self._rest) / self._lengths).max(axis=1, keepdims=True)

    def _steps(self, q: np.ndarray) -> np.ndarray:
        """Steps (m, n). They grow in a motion far beyond the model's scales."""
        return _exact(STEP * self._lengths * np.fmax(1, self._swing(q) / 16))


class MassTerm(Term):
    """The mass matrix, which is `at_rest` (n²,) at `rest`."""

    def __init__(self, calls: Calls, rest: np.ndarray, lengths: np.ndarray, at_rest: np.ndarray) -> None:
        root = np.sqrt(at_rest[:: len(rest) + 1])
        super().__init__(calls, "mass", rest, lengths, np.outer(root, root).ravel())
        self._at_rest = at_rest

    def is_constant(self, q: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """Where (m,) the matrix is as at rest, and stays so for a step to each side.

        Each configuration is tested, since a matrix may be constant only near the equilibrium, or only
        along a motion that its slope would then bend.
        """
        if not callable(self._calls.model.mass):
            return np.ones(len(q), bool)
        is_constant = self._is_as_at_rest(centre)
        if is_constant.any():
            places = q[is_constant]
            moves = self._steps(places) * differences.generic(*places.shape)
            sides = self._is_as_at_rest(self.values(np.vstack([places + moves, places - moves])))
            is_constant[is_constant] = sides.reshape(2, -1).all(axis=0)
        return is_constant

    def _is_as_at_rest(self, values: np.ndarray) -> np.ndarray:
        return (np.abs(values - self._at_rest) <= _ROUNDING * self._sizes).all(axis=1)


class PotentialTerm(Term):
    """The potential, which is `floor` (J) at `rest`.

    In a smooth motion of a fine mesh, it is a small sum of large terms. Their rounding would swamp
    differences with the usual steps, so such a motion takes steps of about its own size.
    """

    def __init__(self, calls: Calls, rest: np.ndarray, scales: Scales, floor: float) -> None:
        super().__init__(calls, "potential", rest, scales.lengths, np.array([scales.energy]))
        self._floor = floor

    def first(self, q: np.ndarray, centre: np.ndarray) -> np.ndarray:
        if self._own is not None:
            return super().first(q, centre)
        is_wide = (self._cancels(q, centre) & (self._swing(q) > 4 * STEP))[:, 0]
        if not is_wide.any():
            return super().first(q, centre)
        slopes = np.empty((*q.shape, 1))
        places = q[is_wide]
        steps = _exact(self._lengths * self._swing(places) / 2)
        noise = self._noise(places, centre[is_wide])
        least = self._least(places, centre[is_wide])
        slopes[is_wide] = differences.gradient(self.values, places, steps, least, noise)[0]
        # A wide step may pass over a narrow feature, or out of the function's domain.
        is_lost = ~np.isfinite(slopes[is_wide]).all(axis=(1, 2))
        is_wide[is_wide] = ~(is_lost | self._is_wrong(places, centre[is_wide], slopes[is_wide]))
        if not is_wide.all():
            slopes[~is_wide] = super().first(q[~is_wide], centre[~is_wide])
        return slopes

    def finer_hessian(self) -> np.ndarray:
        """The Hessian (n, n) at rest with a quarter of the usual steps, which changes it only at a kink."""
        q = self._rest[None]
        steps = self._steps(q) / 4
        if self._own is not None:
            return self._own._central(q, steps, 3)[0]
        return differences.curvature(self.values, q, self.values(q), steps, 3)[1][0, ..., 0]

    def _cancels(self, q: np.ndarray, centre: np.ndarray) -> np.ndarray:
        return self._gross(q) > _CANCELLATION * np.abs(centre - self._floor)

    def _least(self, q: np.ndarray, centre: np.ndarray) -> np.ndarray:
        # A change that is small for the stiff coordinates may be all the energy of a smooth motion.
        rise = np.minimum(np.abs(centre - self._floor), self._sizes)
        return STEP * np.where(self._cancels(q, centre), rise, self._sizes)

    def _gross(self, q: np.ndarray) -> np.ndarray:
        """Twice the energy (m, 1) that the coordinates would store, if each moved alone."""
        return self._sizes * (((q - self._rest) / self._lengths) ** 2).sum(axis=1, keepdims=True)

    def _noise(self, q: np.ndarray, centre: np.ndarray) -> np.ndarray:
        return super()._noise(q, centre) + _ROUNDING * self._gross(q)


def _exact(steps: np.ndarray) -> np.ndarray:
    """The nearest powers of two, so that q ± step is exact."""
    return 2.0 ** np.round(np.log2(steps))
