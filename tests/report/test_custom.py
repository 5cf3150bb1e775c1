"""Traces and users' own models, whose stored code must not run unasked."""

import re

import numpy as np
import pytest
from matplotlib.figure import Figure

import softmodes as sm
from tests.robots import arm
from tests.systems import pendulum

CODE = """
from pathlib import Path

import numpy as np

import softmodes as sm

Path({witness!r}).touch()


def stick(robot, order):
    Path({witness!r}).touch()
    if robot.length > 0.45:
        raise ValueError("too long <for> a stick")
    return sm.CustomModel(
        lambda q: np.array([[0.03]]),
        lambda q: 0.4 * q[0] ** 2 - np.cos(q[0]),
        [0.0],
        lambda q, s: s * robot.length * np.array([np.sin(q[0]), np.cos(q[0])]),
    )
"""
STUDY = """
robot = { radius = 0.02, density = 1062, young_modulus = 0.66e6 }
models = [{ kind = "custom", name = "stick", order = 1, factory = "stick.py:stick" }]
reference = { kind = "pcc", order = 2 }
modes = { count = 1, energies = [0.05, 0.1] }
solver = { trace = true, stability = true }
sweep = { length = [0.4, 0.5] }
"""


@pytest.fixture(scope="module")
def custom_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("custom")
    (folder / "stick.py").write_text(CODE.format(witness=str(folder / "ran")))
    (folder / "study.toml").write_text(STUDY)
    with pytest.warns(sm.SoftmodesWarning, match="too long"):
        sm.run(folder / "study.toml", folder / "custom.zarr", workers=1)
    (folder / "stick.py").unlink()
    return folder / "custom.zarr"


def test_stored_code_runs_only_on_request(command, custom_store, tmp_path):
    witness = custom_store.with_name("ran")
    witness.unlink()
    assert "stick-1 for 1 robot" in command("rank", custom_store, "--tolerance", "50%")[1]
    for verb, name in (("export", "out.nc"), ("report", "out.html")):
        assert command(verb, custom_store, "-o", tmp_path / name)[0] == 0
    page = (tmp_path / "out.html").read_text()
    assert "too long &lt;for&gt; a stick" in page
    assert re.search("stick-1.* run_code=True", page)
    assert 'alt="Connected branches"' in page
    robot = sm.open(custom_store).sel(length=0.4, model="stick-1", energy=0.1)
    with pytest.warns(sm.SoftmodesWarning, match="run_code=True"):
        assert "position" not in robot.softmodes.orbit()
    with pytest.raises(sm.InputError, match="run_code=True"):
        robot.softmodes.plot.shapes(ax=Figure())
    assert not witness.exists()
    orbit = robot.softmodes.orbit(run_code=True)
    assert witness.exists()
    assert orbit.position.sel(s=1, component="x").values == pytest.approx(0.4 * np.sin(orbit.q.values[:, 0]))


def test_a_model_without_a_backbone_has_an_orbit():
    orbit = sm.modes(pendulum(), 1, [1.0]).softmodes.orbit()
    assert "position" not in orbit
    assert (orbit.speed**2 / 2 - np.cos(orbit.q)).values == pytest.approx(0, abs=1e-6)


def test_a_stored_trace_is_read_and_drawn(custom_store):
    dataset = sm.open(custom_store)
    trace, fresh = dataset.softmodes.trace("pcc-2", 1, length=0.4), sm.trace(sm.PCC(arm(), 2), 1, 0.1)
    assert trace.frequency.values == pytest.approx(fresh.frequency.values)
    lines = dataset.softmodes.plot.trace(ax=Figure()).axes[0].lines
    assert [line.get_label() for line in lines] == ["stick-1", "pcc-2"]
    assert lines[1].get_ydata() == pytest.approx(trace.frequency.values)
    assert trace.softmodes.plot.trace(ax=Figure()).axes[0].lines[0].get_color() == lines[1].get_color()
    failed = dataset.sel(length=0.5).softmodes.plot.trace(ax=Figure())
    assert "no trace of stick-1" in failed.get_suptitle()


def test_a_traces_orbit_is_that_of_its_point():
    trace = sm.trace(sm.PCC(arm(), 2), 1, 0.1)
    for orbit in (trace.softmodes.orbit(point=7), trace.isel(point=7).softmodes.orbit()):
        assert orbit.q[0].values == pytest.approx(trace.generator[7].values)
    for keys, words in (({}, "point is needed"), ({"point": 9999}, "not in this trace")):
        with pytest.raises(sm.InputError, match=words):
            trace.softmodes.orbit(**keys)


def test_a_trace_marks_its_folds_and_its_unstable_stretch():
    trace = sm.trace(sm.PCC(arm(), 2), 1, 0.1).copy(deep=True)
    trace["is_fold"][[3, 8]], trace["floquet_radius"][4:8] = True, 2
    lines = {line.get_gid(): line for line in trace.softmodes.plot.trace(ax=Figure()).axes[0].lines}
    assert lines["fold"].get_xdata() == pytest.approx(trace.energy[[3, 8]].values)
    assert np.flatnonzero(np.isfinite(lines["unstable"].get_ydata())).tolist() == list(range(3, 9))
    assert np.flatnonzero(np.isnan(lines[None].get_ydata())).tolist() == list(range(4, 8))
