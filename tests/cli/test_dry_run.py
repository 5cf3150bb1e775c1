"""`--dry-run` scales a timed sample up to a range, and counts what `--reuse` would take."""

import math
import re
import tomllib

import pytest

import softmodes as sm
from softmodes.report.forecast import cost_lines, size_lines
from softmodes.store.reader import Store
from softmodes.study import read_study
from softmodes.sweep import rehearsal
from softmodes.tasks.costs import Timing, study_cost
from tests.studies import ROBOT, SMALL, swept, write

pytestmark = pytest.mark.filterwarnings("ignore::softmodes.errors.SoftmodesWarning")
CODE = """
import os, time
import softmodes as sm

def model(robot, order):
    def potential(q):
        if abs(q[0]) > 1e3:
            print("noise")
            {trouble}
        return q @ q / 2 + (q @ q) ** 2 / 4
    return sm.CustomModel(1, potential, [0])
"""
CUSTOM = f"""{ROBOT}
[[models]]
kind = "custom"
order = 1
factory = "mine.py:model"
[modes]
count = 1
energies = [1e14]
"""


def study(orders, energies=20):
    modes = {"count": 1, "energies": range(1, energies + 1)}
    return read_study(tomllib.loads(ROBOT) | {"models": [{"kind": "pcc", "order": orders}], "modes": modes})


def branch(cells, point=0, model=0, **changes):
    return Timing(point, model, 1, "branch", len(cells), sum(cells), cells)._replace(**changes)


def test_a_whole_study_s_range_holds_its_time_and_supersedes_a_thin_sample():
    low, high = study_cost(study(1), 1, [branch([50, 50, 50]), branch([1] * 20)])
    assert low < 20 < high < 2.5 * low


def test_a_thin_sample_counts_its_setup_once_and_allows_for_its_slowest_cell():
    low, high = study_cost(study(1), 1, [branch([100, 1, 10])])
    assert low < 111 + 17 * 1
    assert 111 + 17 * 10 < high < 1000


def test_unseen_robots_widen_the_range():
    few, many = (
        study_cost(study(1), 1000, [branch([1] * 20, point) for point in range(seen)]) for seen in (1, 100)
    )
    assert few.low < many.low < 20_000 < many.high < few.high


def test_a_model_that_was_not_reached_is_scaled_by_its_size():
    barely_begun = branch([], model=1, seconds=0.1, is_cut=True)
    low, high = study_cost(study([2, 20]), 1, [branch([1] * 20), barely_begun])
    assert 20 < low < 200
    assert 20_000 < high < math.inf


@pytest.mark.parametrize("cells", [[], [0.1, 0.1]])
def test_a_cell_that_outlasts_the_sample_leaves_no_upper_bound(cells):
    low, high = study_cost(
        study([1, 2]), 1, [branch([0.01] * 20), branch(cells, 0, 1, seconds=15, is_cut=True)]
    )
    assert (low > 9, high) == (True, math.inf)


def test_the_sample_holds_every_kind_of_task_and_names_a_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(rehearsal, "SECONDS", 300)
    text = SMALL.replace("count = 2", "count = 1").replace("0.05, 0.1, 0.2", "1e-40, 0.05, 0.1, 0.2")
    text = text.replace("[robot]", "[robot]\ntilt = 1")
    parsed = read_study(write(tmp_path, swept(2, f"{text}\n[solver]\ntrace = true\n")))
    timings, status = rehearsal.rehearse(parsed)
    assert status == 0
    assert {timing.step for timing in timings} == {"branch", "trace", "frechet", "coherence"}
    assert {(t.point, t.energies, len(t.cells)) for t in timings if t.step == "branch"} == {
        (point, count, count) for point in (0, 1) for count in (3, 4)
    }
    printed = "\n".join(cost_lines(parsed, timings, status))
    assert re.search(
        r"Core-hours: +[\d.]+ to [\d.]+ .*\n.* 24 cells .*\n6 of those failed.*more energy", printed
    )


@pytest.mark.parametrize(("trouble", "words"), [("time.sleep(1e4)", "ran out"), ("os._exit(9)", "died")])
def test_a_sample_that_hangs_or_crashes_is_reported(tmp_path, command, monkeypatch, trouble, words):
    monkeypatch.setattr(rehearsal, "LONGEST_SECONDS", 1 if "sleep" in trouble else 300)
    write(tmp_path, CODE.format(trouble=trouble), "mine.py")
    status, printed, _ = command("run", write(tmp_path, CUSTOM), "-o", tmp_path / "out.zarr", "--dry-run")
    assert status == 0
    assert "at least" in printed
    assert f"{words} in custom-1, mode 1" in printed
    assert not (tmp_path / "out.zarr").exists()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("0.05, 0.1, 0.2", "0.1, 0.2, 0.3", "20 orbits"),
        ("order = [1, 2]", "order = [2, 4]", "24 orbits"),
        ("stop = 0.5", "stop = 0.6", "15 orbits"),
        ("order = 3", "order = 4", "about 18 orbits"),
        ("[modes]", '[solver]\nmethod = "shooting"\n[modes]', "nothing"),
    ],
)
def test_the_orbits_to_reuse_are_those_that_the_run_takes(
    shared_store, tmp_path, dask_client, capsys, old, new, expected
):
    earlier = shared_store("two-robots", swept(2))
    path = write(tmp_path, swept(2).replace(old, new))
    assert f"  {expected} from" in size_lines(read_study(path), None, Store(earlier))[-1]
    if expected != "nothing":
        sm.run(path, tmp_path / "new.zarr", dask_client, reuse=earlier)
        assert f"Reused {expected.removeprefix('about ')}," in capsys.readouterr().err
        assert " 0 orbits" in size_lines(read_study(path), Store(tmp_path / "new.zarr"), Store(earlier))[-1]
