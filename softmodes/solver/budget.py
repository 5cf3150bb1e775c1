"""The work that one cell may take. It is counted, not timed, so that every machine gives the same result."""

import math
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

_Value = TypeVar("_Value")
#: The evaluations that a cell has made, and the shared results that it has paid for.
Account = tuple[float, set[Hashable]]


class BudgetSpentError(Exception):
    """The work has passed a limit."""


class Budget:
    """Counts evaluations of a model's dynamics, or of one derivative of them, at one instant.

    A cell may make `total` of them.
    """

    def __init__(self, total: float = math.inf) -> None:
        self.total = total
        self.renew()

    def renew(self) -> None:
        """Begin a cell."""
        self.resume((0.0, set()))

    def resume(self, account: Account) -> None:
        """Go on with the cell that had this `account`."""
        self.spent, self.paid = account
        self._limit = self.total

    @property
    def account(self) -> Account:
        return self.spent, self.paid

    @property
    def left(self) -> float:
        return self._limit - self.spent

    def charge(self, evaluations: float) -> None:
        """Raises `BudgetSpentError` past the limit."""
        self.spent += evaluations
        if self.spent > self._limit:
            self.spent = self._limit  # By how much it was passed depends on what earlier cells have left.
            raise BudgetSpentError

    @contextmanager
    def trial(self, evaluations: float) -> Iterator[None]:
        """Leave the block quietly once it has made so many `evaluations`."""
        outer = self._limit
        self._limit = min(outer, self.spent + evaluations)
        try:
            yield
        except BudgetSpentError:
            if self._limit == outer:
                raise
        finally:
            self._limit = outer


class Shared(Generic[_Value]):
    """Results that the cells of a branch share.

    Each cell that uses one pays what it cost, so that no cell's fate depends on which others were asked for.
    """

    def __init__(self, budget: Budget, compute: Callable[[int], _Value]) -> None:
        self._budget = budget
        self._compute = compute
        self._known: dict[int, tuple[_Value, float]] = {}

    def __getitem__(self, key: int) -> _Value:
        budget = self._budget
        if key not in self._known:
            before = budget.spent
            value = self._compute(key)
            self._known[key] = value, budget.spent - before
        elif (self, key) not in budget.paid:
            budget.charge(self._known[key][1])
        budget.paid.add((self, key))
        return self._known[key][0]
