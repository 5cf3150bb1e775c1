"""How a long item tells whoever runs it that it is getting on."""

from collections.abc import Callable
from contextvars import ContextVar

#: Called after each energy of a branch. Each thread has its own.
ON_CELL: ContextVar[Callable[[], object]] = ContextVar("ON_CELL", default=lambda: None)
