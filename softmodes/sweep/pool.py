"""Tasks in flight on a Dask client. No call here waits on the network, so a run can always be stopped."""

import asyncio
import queue
import time
import uuid
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from distributed import Client, Event, KilledWorker
from distributed.client import FutureCancelledError

from softmodes.errors import InputError
from softmodes.sweep.batches import Batch, Bundle, advance, bundle
from softmodes.sweep.news import News
from softmodes.sweep.progress import Running
from softmodes.sweep.worker import Computed, Task, VersionError, run_task

_CENSUS_SECONDS = 0.5
_SILENCE_SECONDS = 300
#: A long branch reports at most this often, and a whole cluster at most so many times a second.
_NEWS_SECONDS = 0.5
_MOST_NEWS = 20


@dataclass(frozen=True)
class Lost:
    """A task's worker died, or a connection broke. Whether the task was running on a worker that died, and
    not just waiting there, is known only for a task with a witness."""

    was_running: bool


class Pool:
    """`threads` is the number of tasks that the cluster can run at once, as last counted."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._finished: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._flying: dict[str, tuple[Any, Task | Batch]] = {}
        # Keys are unique to a run, or a shared scheduler would answer with another run's results.
        self._run = uuid.uuid4().hex[:8]
        self._news = News(client, self._run)
        self._count = 0
        self.threads = 0
        self._heard = time.monotonic()
        self._census = self._spawn(self._count_threads())

    def __len__(self) -> int:
        return len(self._flying)

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *exception: object) -> None:
        self._census.cancel()
        self._news.close()
        for future, _ in self._flying.values():
            future.release()

    @property
    def weight(self) -> float:
        """The places in the driver's window that are taken."""
        return sum(work.weight if isinstance(work, Task) else 1 for _, work in self._flying.values())

    @property
    def running(self) -> Running:
        """How far the long branches are, as of the last `collect`."""
        return self._news.running

    def submit(self, tasks: Sequence[Task], witnessed: bool = False) -> None:
        """Send tasks, with one message for each step."""
        news_seconds = max(_NEWS_SECONDS, self.threads / _MOST_NEWS)
        steps = defaultdict(list)
        for task in tasks:
            steps[task.items[0].step, task.items[0].kind.priority].append(task)
        for (step, priority), alike in steps.items():
            keys = self._keys(step, len(alike))
            marked = [
                replace(task, run=self._run, news_seconds=news_seconds, witness=key if witnessed else None)
                for task, key in zip(alike, keys, strict=True)
            ]
            self._follow(self._map(run_task, keys, priority, marked), marked)

    def submit_batches(self, batches: Sequence[Batch]) -> None:
        """Send batches, each as a chain of tasks of which only the last is fetched."""
        if not batches:
            return
        batches = [replace(batch, run=self._run) for batch in batches]
        futures: Sequence[Any] = batches
        for step, priority in batches[0].steps:
            futures = self._map(partial(advance, step), self._keys(step, len(batches)), priority, futures)
        self._follow(self._map(bundle, self._keys("bundle", len(batches)), priority + 1, futures), batches)

    def collect(self, timeout: float) -> list[tuple[Task | Batch, Computed | Bundle | Lost]]:
        """The tasks that have ended, after waiting up to `timeout` seconds for the first."""
        ended: list[tuple[Task | Batch, Computed | Bundle | Lost]] = []
        with suppress(queue.Empty):
            while True:
                key, outcome = self._finished.get(timeout=0 if ended else timeout)
                if isinstance(outcome, BaseException):
                    if ended:  # The results that came first are kept first.
                        self._finished.put((key, outcome))
                        break
                    self._check()
                    raise InputError(_explain(outcome))
                ended.append((self._flying.pop(key)[1], outcome))
        self._news.read(self._flying)
        if not ended:
            self._check()
        return ended

    def _keys(self, step: str, count: int) -> list[str]:
        # Dask groups tasks by the words before the first part that starts with a digit.
        self._count += count
        return [f"{step}-{number}-{self._run}" for number in range(self._count - count, self._count)]

    def _map(self, function: Any, keys: list[str], priority: int, arguments: Sequence[Any]) -> list[Any]:
        self._check()
        return self._client.map(function, arguments, key=keys, priority=priority, pure=False)

    def _follow(self, futures: list[Any], works: Sequence[Task | Batch]) -> None:
        watched = []
        for future, work in zip(futures, works, strict=True):
            self._flying[future.key] = future, work
            watched.append((future, work.witness if isinstance(work, Task) else None))
        self._spawn(self._watch(watched))

    def _check(self) -> None:
        if not self._is_open() or time.monotonic() - self._heard > _SILENCE_SECONDS:
            raise InputError(_explain(ConnectionError()))

    def _is_open(self) -> bool:
        # A client that loses its scheduler tries to connect again, and closes if its timeout passes.
        return self._client.status in ("running", "connecting")

    def _spawn(self, step: Any) -> Any:
        return asyncio.run_coroutine_threadsafe(step, self._client.loop.asyncio_loop)  # type: ignore[union-attr]

    async def _watch(self, tasks: list[tuple[Any, str | None]]) -> None:
        # One coroutine each, so that a task that has ended is not kept in memory by a slow neighbour.
        while tasks:
            asyncio.ensure_future(self._fetch(*tasks.pop()))  # noqa: RUF006 - the future's waiter holds it

    async def _fetch(self, future: Any, witness: str | None) -> None:
        outcome: Any
        try:
            outcome = await future
        except KilledWorker:
            outcome = Lost(await self._has_begun(witness))
        except BaseException as error:
            outcome = Lost(was_running=False) if _is_cut_off(future, error) else error
        if witness:
            with suppress(OSError, RuntimeError):
                await Event(witness, self._client).clear()
        self._finished.put((future.key, outcome))

    async def _has_begun(self, witness: str | None) -> bool:
        if witness:
            with suppress(OSError, RuntimeError):
                return await Event(witness, self._client).is_set()
        return False

    async def _count_threads(self) -> None:
        while self._is_open():
            if self._client.status == "running":
                with suppress(OSError):
                    self.threads = sum((await self._client.nthreads()).values())
                    self._heard = time.monotonic()
            await asyncio.sleep(_CENSUS_SECONDS)


def _is_cut_off(future: Any, error: BaseException) -> bool:
    """Whether a connection failed, and not the task. A client that reconnects cancels all its futures."""
    if isinstance(error, FutureCancelledError):
        return error.reason == "scheduler-connection-lost"
    return isinstance(error, OSError) and future.status != "error"


def _explain(error: BaseException) -> str:
    if isinstance(error, VersionError):
        cause = f"{error}. Install the same version everywhere"
    elif isinstance(error, ConnectionError):
        cause = "the connection to the Dask scheduler was lost"
    else:
        cause = f"Dask could not run a task: {type(error).__name__}: {error}"
    return f"{cause}. Finished work is kept, and the same command continues it"
