"""A clock that stands still while kernels compile or load, for timing the work itself."""

import time

from numba.core import event


class WorkClock(event.Listener):
    """It starts at 0. One thread may compile while any other reads it."""

    def __init__(self) -> None:
        self._depth = 0
        #: The clock's origin, and its reading if it stands still. One tuple, so both change at once.
        self._state: tuple[float, float | None] = time.perf_counter(), None
        event.register("numba:compiler_lock", self)

    def seconds(self) -> float:
        origin, stopped = self._state
        return time.perf_counter() - origin if stopped is None else stopped

    def on_start(self, _: event.Event) -> None:
        self._depth += 1
        self._state = self._state[0], self.seconds()

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if not self._depth:
            self._state = time.perf_counter() - self.seconds(), None
