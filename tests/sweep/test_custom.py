"""Users' code in a study: it sweeps, travels to workers, fails only its own cells, and can go stale."""

from dataclasses import replace

import numpy as np
import pytest

import softmodes as sm
from softmodes.analysis.prepared import prepare
from softmodes.analysis.verify import verify_case
from softmodes.cli import main
from softmodes.schema import MetricStatus, Status
from softmodes.specs.code import UserCode
from softmodes.store.reader import Store
from softmodes.study import read_study
from softmodes.sweep.audit import Audit
from softmodes.sweep.clients import local_cluster
from tests.robots import ARM_KEYS, arm
from tests.studies import ROBOT, write

CODE = '''
import numpy as np
import softmodes as sm


def link(robot, order):
    """The one-link `rigid` model."""
    length, radius = robot.length, robot.radius
    mass = robot.density * np.pi * radius**2 * length
    spring = robot.young_modulus * np.pi * radius**4 / 4 / length
    if length == 0.5:
        raise RuntimeError("too long")
    inertia = mass * (length**2 / 3 + radius**2 / 4) * (-1 if length == 0.45 else 1)
    return sm.CustomModel(
        mass=lambda q: np.array([[inertia]]),
        potential=lambda q: spring * q[0] ** 2 / 2 - mass * robot.gravity * length / 2 * np.cos(q[0]),
        guess=[0.0],
        position=lambda q, s: length * s * np.array([np.sin(q[0]), np.cos(q[0])]),
    )


def reach(q, s, backbone):
    return backbone[0]
'''
STUDY = f"""{ROBOT}
[[models]]
kind = "custom"
name = "link"
order = 1
factory = "mine.py:link"

[[models]]
kind = "pcc"
order = 1

[reference]
kind = "rigid"
order = 1

[modes]
count = 1
energies = [0.05, 0.2]

[metrics]
task_space = "mine.py:reach"
components = ["reach"]
units = "m"

[solver]
trace = true
stability = true

[sweep]
length = [0.4, 0.45, 0.5]
"""


@pytest.fixture(scope="module")
def scheduler():
    """Workers that start before the user's file exists, and never have its folder on their path."""
    with local_cluster(2, key=None) as client:
        yield client.scheduler.address


@pytest.fixture(scope="module")
def folder(tmp_path_factory, scheduler):
    folder = tmp_path_factory.mktemp("custom")
    write(folder, CODE, "mine.py")
    assert (
        main(["run", str(write(folder, STUDY)), "-o", str(folder / "a.zarr"), "--scheduler", scheduler]) == 3
    )
    return folder


def test_a_factory_s_model_sweeps_like_any_other(folder):
    found = sm.open(folder / "a.zarr").sel(length=0.4, model="link-1").load()
    assert (found.metric_status == MetricStatus.done).all()
    assert found.frechet_max.max() < 1e-9
    assert np.abs(found.frequency_error).max() < 1e-9
    assert (found.floquet_radius == 1).all()


def test_bad_code_fails_only_its_own_cells(folder):
    found = sm.open(folder / "a.zarr").load()
    broken = (found.model == "link-1") & (found.length > 0.4)
    assert (found.status == broken * Status.error + ~broken * Status.converged).all()
    messages = found.message.sel(model="link-1", mode=1, energy=0.2).values
    assert messages[1] == "mass(q) is not positive definite, at q = [0]"
    assert messages[2] == "mine.py:link raised RuntimeError for order 1: too long"


def test_a_stored_trace_is_the_one_that_trace_returns(folder):
    stored = sm.open(folder / "a.zarr").softmodes.trace(model="pcc-1", mode=1, length=0.45)
    fresh = sm.trace(sm.PCC(arm(length=0.45), 1), 1, 0.2, stability=True)
    assert stored.attrs["ending"] == "energy_max"
    for name in ("energy", "frequency", "generator", "is_fold", "floquet_radius"):
        np.testing.assert_allclose(stored[name], fresh[name], rtol=1e-12)


def test_verify_runs_a_store_s_code_only_when_told_to(folder, scheduler, capsys):
    command = ["verify", str(folder / "a.zarr"), "--scheduler", scheduler]
    assert main(command) == 0
    output = capsys.readouterr().out
    for words in ("NOT integrated", "NOT recomputed", "--run-code", "No fault in what could be checked."):
        assert words in output
    assert main([*command, "--run-code"]) == 0
    output = capsys.readouterr().out
    assert "NOT" not in output
    assert "recomputed: 8" in output


def test_without_leave_no_check_loads_the_code(folder, monkeypatch):
    monkeypatch.setattr(UserCode, "load", lambda _: pytest.fail("the store's code was loaded"))
    prepare.cache_clear()
    cases = [case for _, case in Audit(Store(folder / "a.zarr"), None, False).cases()]
    assert {case.request.model.label for case in cases} == {"link-1", "pcc-1", "rigid-1"}
    assert not any(verify_case(replace(case, cells=case.cells[-2:])).faults for case in cases)


def test_an_edit_to_the_file_makes_its_results_stale(folder, scheduler, tmp_path, capsys):
    write(tmp_path, CODE.replace("spring * q[0]", "2 * spring * q[0]"), "mine.py")
    command = ["run", str(write(tmp_path, STUDY)), "--scheduler", scheduler]
    assert main([*command, "-o", str(folder / "a.zarr")]) == 2
    assert "mine.py" in capsys.readouterr().err
    assert main([*command, "-o", str(tmp_path / "b.zarr"), "--reuse", str(folder / "a.zarr")]) == 3
    old, new = (
        sm.open(path).frequency.sel(length=0.4).load() for path in (folder / "a.zarr", tmp_path / "b.zarr")
    )
    assert (new.sel(model="link-1") > 1.05 * old.sel(model="link-1")).all()
    assert (new.sel(model="pcc-1") == old.sel(model="pcc-1")).all()


def test_a_study_warns_that_custom_models_lack_its_damping(tmp_path):
    (tmp_path / "link.py").write_text(CODE)
    study = {
        "robot": ARM_KEYS | {"damping_time": "5 ms"},
        "models": [{"kind": "custom", "order": 1, "factory": f"{tmp_path / 'link.py'}:link"}],
        "modes": {"count": 1, "energies": [0.01]},
    }
    with pytest.warns(sm.SoftmodesWarning, match="custom models have none"):
        read_study(study)
