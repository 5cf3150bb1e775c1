"""A store of each released format must keep opening, whole. These archives are never made again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray

import softmodes as sm
from softmodes.cli import main
from softmodes.results.notices import notices
from softmodes.results.selection import Selection
from softmodes.store.files import FORMAT_VERSION
from softmodes.store.reader import Store


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def old(request, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "data" / f"format-{request.param}.tar.xz", tmp_path)
    return tmp_path / "old.zarr"


def test_its_arrays_open(old):
    for dataset in (xarray.open_zarr(old), sm.open(old)):
        cell = dataset.load().sel(design="paper", tilt=0, model="pcc-2", mode=1, energy=0.25)
        assert cell.frequency == pytest.approx(1.345032475, rel=1e-9)
        assert (cell.status, cell.metric_status, cell.floquet_radius) == (1, 1, 1)
        assert cell.frechet.sel(s=1.0, component="x") == pytest.approx(0.009871358, abs=1e-9)


def test_its_orbits_traces_and_ranking_are_read(old):
    robot = sm.open(old).sel(design="paper", tilt=0)
    orbit = robot.softmodes.orbit(model="pcc-2", mode=1, energy=0.25)
    np.testing.assert_allclose(orbit.q[0], [0.7355900632, 0.1397687342], atol=1e-9)
    assert robot.softmodes.trace(model="pcc-2", mode=1).energy[-1] == pytest.approx(0.25)
    with pytest.warns(sm.SoftmodesWarning, match="reference"):
        assert robot.softmodes.rank("20 mm").choice == "pcc-2"
    assert Store(old).study.robots[1].tilt == 0.3


def test_it_still_passes_verify(old):
    assert main(["verify", str(old), "--workers", "1"]) == 0


def study_of(store):
    """The user's files that made a store, written beside it."""
    record = json.loads((store / "study.json").read_text())
    for name, text in {"study.toml": record["text"], **record["files"]}.items():
        (store.parent / name).write_text(text)
    return store.parent / "study.toml"


def test_it_says_what_it_cannot_know_and_reuse_finds_out(old, dask_client, capsys):
    unknown = notices(Selection(sm.open(old)))["unknown"]
    assert "axial_strain, theory_error" in unknown
    new = sm.run(study_of(old), old.with_name("new.zarr"), dask_client, reuse=old)
    assert "Reused 12 orbits, and computed 0." in capsys.readouterr().err
    assert "unknown" not in notices(Selection(new))
    assert (new.axial_strain > 0).all()
    assert (new.theory_error.sel(model="rigid-10") > 0).all()
    cell = {"design": "paper", "tilt": 0, "model": "pcc-2", "mode": 1}
    before, after = (dataset.sel(cell).softmodes.trace() for dataset in (sm.open(old), new))
    assert before.axial_strain.isnull().all()
    assert after.frequency.equals(before.frequency)
    assert after.axial_strain[-1] == pytest.approx(new.axial_strain.sel(cell).values[-1])


@pytest.mark.parametrize("old", [2], indirect=True)
def test_the_users_files_mend_its_lost_study_though_there_are_more_defaults_now(old, dask_client):
    study = study_of(old)
    before = sm.open(old).load()
    (old / "study.json").unlink()
    assert sm.run(study, old, dask_client, retry_failed=True).load().equals(before)
