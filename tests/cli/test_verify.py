"""`softmodes verify` passes true stores, and finds what was changed in a copy."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import zarr

import softmodes as sm
from softmodes.analysis.prepared import prepare
from softmodes.analysis.verify import Case, stray, verify_case
from softmodes.cli import main
from softmodes.records import Orbits
from softmodes.store.reader import Store
from softmodes.sweep import audit
from softmodes.sweep.clients import local_cluster
from tests.robots import arm
from tests.stores import reseal
from tests.studies import SMALL, swept
from tests.sweep.plugins import tampering

pytestmark = pytest.mark.filterwarnings("ignore::softmodes.errors.SoftmodesWarning")


@pytest.fixture(scope="module")
def scheduler():
    with local_cluster(2, key=None) as client:
        yield client.scheduler.address


@pytest.fixture
def run(scheduler, capsys):
    def command(store, *flags):
        capsys.readouterr()
        return main(["verify", str(store), "--scheduler", scheduler, *flags]), capsys.readouterr().out

    return command


@pytest.fixture
def small(shared_store, tmp_path):
    """A copy of a store of two robots, with stability and traces."""
    text = swept(2, f"{SMALL}\n[solver]\nstability = true\ntrace = true\n")
    return shutil.copytree(shared_store("verified", text), tmp_path / "copy.zarr")


def change(store, name, index, factor=1.001):
    array = zarr.open_array(store / name, mode="r+")
    assert np.isfinite(array[index])
    array[index] = array[index] * factor
    reseal(store)


def failures(output):
    return [line for line in output.splitlines() if line.startswith("FAILED")]


def test_the_paper_s_store_passes_in_full(paper_store, capsys):
    assert main(["verify", str(paper_store)]) == 0
    output = capsys.readouterr().out
    for words in ("all 400 orbits, in full", "return to rest: 400", "recomputed: 300", "No fault."):
        assert words in output


def test_changes_of_a_thousandth_in_the_paper_s_store_are_named(paper_store, tmp_path, run):
    store = shutil.copytree(paper_store, tmp_path / "copy.zarr")
    change(store, "frechet", (1, 0, 0, 0, 1))  # The smallest there is: at the base, along the rod.
    change(store, "frequency", (2, 1, 4))
    change(store, "generator", (5, 4, 19, 9))
    status, output = run(store)
    assert status == 3
    starts = [
        "pcc-2, mode 1, 0.05 J: frechet[0, 1]",
        "pcc-3, mode 2, 0.25 J: frequency",
        "rigid-10, mode 5, 1 J: generator[9]",
    ]
    assert [line.partition(" is ")[0] for line in failures(output)] == [f"FAILED {start}" for start in starts]


def test_every_orbit_that_shooting_stores_for_the_paper_passes(shared_store, run):
    store = shared_store("paper-shooting")
    dataset = sm.open(store)
    count = int((dataset.status == 1).sum())
    assert count == 399
    assert "reached 0.9927" in dataset.message.sel(model="pcc-3", mode=1, energy=1).values.item()
    status, output = run(store)
    assert status == 0
    assert f"return to rest: {count}" in output


@pytest.mark.parametrize("place", [(1, 1, 1), (1, 2, 2)], ids=["model", "reference"])
def test_a_change_in_any_recomputed_variable_is_found(small, place):
    store = Store(small)
    key, case = next(c for c in audit.Audit(store, None, False).cases() if c[0] == place)
    assert verify_case(case).faults == []
    for name, values in case.stored.items():
        if values.dtype.kind == "f" and np.isfinite(values).any():
            changed = np.array(values)
            largest = np.nanargmax(np.abs(values))
            changed.flat[largest] = changed.flat[largest] * 1.001 or 1e-3
            faults = verify_case(replace(case, stored=case.stored | {name: changed})).faults
            assert any(fault.startswith(name) for _, fault in faults), (key, name)


def test_a_changed_label_is_found(small, run):
    change(small, "energy", (0,))
    status, output = run(small)
    assert status == 3
    assert failures(output) == ["FAILED the coordinate energy: its labels are not the stored study's"]


def test_a_sweep_s_fault_names_its_robot_and_traces_are_checked(small, run):
    change(small, "frechet_total", (1, 0, 0, 0))
    status, output = run(small)
    assert status == 3
    (line,) = failures(output)
    assert line.startswith("FAILED pcc-1, mode 1")
    assert "length = 0.5" in line
    assert "orbits of traces, in full" in output


def test_a_larger_store_is_sampled_unless_all_is_asked(small, run, monkeypatch):
    monkeypatch.setattr(audit, "SAMPLE", 7)
    status, output = run(small)
    assert status == 0
    assert "a sample of 7 of the 30 orbits" in output
    assert "return to rest: 14" in output
    assert "all 30 orbits, in full" in run(small, "--all")[1]


def test_a_lost_journal_is_a_fault(small, run):
    (small / "orbits" / "0-1.seg").write_bytes(b"")
    status, output = run(small)
    assert status == 3
    assert "0-1.seg" in output


def test_a_case_that_kills_its_worker_is_a_fault_and_the_rest_are_checked(shared_store, dask_client, command):
    store = shared_store("two-robots", swept(2))
    with tampering(dask_client, kind="verify", die=[(1, 1, 2, 0.1)]):
        status, output, _ = command("verify", store, "--scheduler", dask_client.scheduler.address)
    (line,) = failures(output)
    assert (status, line.startswith("FAILED pcc-2, mode 2"), "died 3 times" in line) == (3, True, True)
    assert "return to rest: 27" in output


def test_a_path_that_is_no_store_is_refused(tmp_path):
    assert main(["verify", str(tmp_path)]) == 2


def faults_of(dataset, mode, alter=lambda orbit: orbit, energy_factor=1.0):
    """The verdict on an orbit whose stored values agree with it, whatever `alter` made of it."""
    request, branch = dataset.encoding["branches"][mode]
    orbit = alter(branch.orbits[0])
    stored = branch.values | {
        "frequency": np.array([orbit.omega / (2 * np.pi)]),
        "generator": orbit.generator[None],
    }
    del stored["status"]
    return verify_case(
        Case(
            request,
            branch.energies * energy_factor,
            [0],
            stored,
            replace(branch, orbits=Orbits.pack([orbit])),
        )
    )


def test_a_series_that_is_no_orbit_fails_the_integration():
    dataset = sm.modes(sm.PCC(arm(), 3), 1, [0.5])
    for alter in (
        lambda o: replace(o, omega=o.omega * 1.0001),
        lambda o: replace(o, amplitudes=o.amplitudes * 1.001),
    ):
        assert any("strays" in fault for _, fault in faults_of(dataset, 1, alter).faults)
    assert any("it rests at 0.5" in fault for _, fault in faults_of(dataset, 1, energy_factor=1.001).faults)


def test_a_violently_unstable_orbit_passes_in_pieces():
    # Along x alone, y has a negative stiffness for most of the time.
    model = sm.CustomModel(
        lambda q: np.eye(2), lambda q: q[0] ** 2 / 2 + q[1] ** 2 * (1.3 - 60 * q[0] ** 2), [0, 0]
    )
    dataset = sm.modes(model, 1, [0.5], stability=True)
    assert dataset.floquet_radius.item() > 1e15

    def nudged(orbit):
        return replace(orbit, amplitudes=orbit.amplitudes + 1e-12 * np.outer(orbit.harmonics == 1, [0, 1]))

    assert stray(prepare(model), nudged(dataset.encoding["branches"][1][1].orbits[0]), 0.5) > 1e-5
    verdict = faults_of(dataset, 1, nudged)
    assert verdict.faults == []
    assert verdict.counts["in pieces"] == 1
