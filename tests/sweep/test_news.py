"""A long branch moves the progress before it ends, and a worker's compilations are announced."""

from collections import Counter
from types import SimpleNamespace

import pytest
from distributed import Event

from softmodes.codec import Key
from softmodes.compiled import ON_COMPILE
from softmodes.sweep import pool, progress
from softmodes.sweep.progress import Progress, Running
from softmodes.sweep.worker import Task
from softmodes.tasks.heartbeat import ON_CELL
from softmodes.tasks.kind import Item, TaskKind
from tests.studies import wait_until


class Halfway(TaskKind):
    """It does two of its four energies, and then waits to be let go."""

    def compute(self, item):
        ON_CELL.get()()
        ON_CELL.get()()
        ON_COMPILE.get()("spatial.dynamics")
        ON_COMPILE.get()(f"own.{item.key.point}")
        return Event(item.request.gate).wait(120)

    def failure(self, item, message):
        return message


@pytest.mark.parametrize(("interval", "expected"), [(0, Running(4, 8, 1.0)), (1000, Running())])
def test_running_tasks_report_no_sooner_than_asked(dask_client, monkeypatch, capsys, interval, expected):
    monkeypatch.setattr(pool, "_NEWS_SECONDS", interval)
    monkeypatch.setattr(pool, "_MOST_NEWS", float("inf"))
    request = SimpleNamespace(energies=(1, 2, 3, 4), gate=f"gate-{interval}")
    printed = []
    ended = []
    with pool.Pool(dask_client) as tasks:

        def listen():
            ended.extend(tasks.collect(0.05))
            printed.extend(capsys.readouterr().err.splitlines())

        tasks.submit([Task([Item(Halfway(), "branch", Key(point, 0, 1), request)]) for point in range(2)])
        wait_until(lambda: listen() or sum("own." in line for line in printed) == 2)
        assert (tasks.running, ended) == (expected, [])
        Event(request.gate, dask_client).set()
        wait_until(lambda: listen() or len(ended) == 2)
        assert tasks.running == Running()
    assert [outcome.results for _, outcome in ended] == [[True], [True]]
    assert sum("spatial.dynamics" in line for line in printed) == 1


def test_a_running_branch_counts_by_its_share_and_progress_never_falls(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_LINE_SECONDS", -1)
    shown = Progress(Counter(branches=2), Counter())
    for running in (Running(5, 10, 0.5), Running(8, 10, 0.8), Running()):
        shown.update(Counter(), running, "1 worker")
    first, second, third = capsys.readouterr().err.splitlines()
    assert "(25%)" in first
    assert "5/10 energies" in first
    assert "(40%)" in second
    assert "left" in second
    assert "(40%)" in third
