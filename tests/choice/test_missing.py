"""What was not computed is no failure, and gives no verdict that it could change."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import softmodes as sm

pytestmark = pytest.mark.filterwarnings("ignore::softmodes.errors.SoftmodesWarning")

GO_ON = r"\d+% done.*`softmodes run`"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """It holds one study's store finished, cut off by a kill, and with two branches that failed."""
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(Path(__file__).parents[1] / "data" / "release-0.1.tar.xz", folder)
    return folder


def blanked(dataset, model, status=0, **cells):
    """A copy in which these cells of a model have no orbit, as a run would leave them."""
    dataset = dataset.copy(deep=True)
    place = {"model": model, **cells}
    dataset.status.loc[place] = status
    dataset.tip_amplitude.loc[place] = np.nan
    is_reference = bool(dataset.is_reference.loc[model])
    affected = cells if is_reference else place
    dataset.metric_status.loc[affected] = status and (4 if is_reference else 3)
    for name in ("frechet", "frequency_error"):
        dataset[name].loc[affected] = np.nan
    return dataset


def test_every_command_says_how_far_a_killed_run_is(command, released, tmp_path):
    store = released / "unfinished.zarr"
    dataset = sm.open(store)
    percent = int(100 * (dataset.metric_status != 0).mean())
    assert 0 < percent < 100
    for verb, *options in (
        ("rank",),
        ("rank", "--tolerance", "2%"),
        ("export", "-o", tmp_path / "out.csv"),
        ("status",),
        ("cancel",),
    ):
        out = command(verb, store, *options)[1]
        assert re.search(rf"(?s)\b{percent}%.*`softmodes run`", out), verb
    for robot in json.loads(command("rank", store, "--json")[1]):
        assert re.search(GO_ON, robot["warnings"][0])


def test_every_method_says_it_too(released):
    dataset = sm.open(released / "unfinished.zarr")
    methods = dataset.softmodes
    for method in (methods.rank, methods.by_order):
        with pytest.warns(sm.SoftmodesWarning, match=GO_ON):
            method()
    last = np.argwhere(dataset.status.values == 0)[-1]
    cell = dataset.isel(dict(zip(dataset.status.dims, last, strict=True)))
    with pytest.warns(sm.SoftmodesWarning, match=GO_ON):
        assert cell.softmodes.convergence().basis.item() == "not computed yet"
    for method in (cell.softmodes.orbit, cell.softmodes.trace):
        with pytest.raises(sm.InputError, match=GO_ON):
            method()


def test_no_verdict_of_a_killed_run_differs_from_the_finished_one(released):
    killed, finished = (sm.open(released / f"{name}.zarr").load() for name in ("unfinished", "finished"))
    states = set()
    for tolerance in ("0.1%", "2%", "20%"):
        early, final = (ds.softmodes.rank(tolerance, modes=1) for ds in (killed, finished))
        states |= set(early.state.values.flat)
        assert ((early.choice == final.choice) | (early.state == "pending")).all()
        assert ((early.verdict == "rejected") <= (final.verdict == "rejected")).all()
    assert {"pending", "chosen"} <= states


def test_any_cut_keeps_the_final_verdict_or_gives_none(paper):
    random, states = np.random.default_rng(1), set()
    few = paper.isel(mode=[0, 1], s=[-1])
    for _ in range(25):
        tolerance = random.uniform(0.005, 0.07)
        cut = few
        for model in random.choice(few.model.values, 2):
            cut = blanked(cut, model, mode=random.integers(1, 3))
        early, final = (ds.softmodes.rank(tolerance, modes=[1, 2]) for ds in (cut, few))
        states.add(early.state.item())
        assert early.state == "pending" or (early.state, early.choice) == (final.state, final.choice)
    assert states == {"pending", "chosen", "none"}


def test_a_robot_with_nothing_computed_has_no_failures(command, empty_store):
    out = command("rank", empty_store, "--tolerance", "2%")[1]
    assert "no verdict yet for 6 robots" in out
    assert not re.search("fails|none|rejected", out)
    ranking = sm.open(empty_store).softmodes.rank("2%")
    assert set(ranking.verdict.values.flat) == {"undecided", "reference"}
    assert ranking.holds_to.isnull().all()


def test_only_gaps_that_could_change_the_choice_hold_it_back(paper):
    def outcome(model, **cells):
        ranking = blanked(paper, model, **cells).softmodes.rank("5%")
        return ranking.state.item(), ranking.verdict.sel(model=model).item()

    assert outcome("pcc-2", mode=1) == ("pending", "undecided")
    assert outcome("pcc-5", mode=1) == ("chosen", "undecided")
    assert outcome("pcc-4", mode=2) == ("chosen", "chosen")
    # It fails at a higher energy, whatever the first cell holds.
    assert outcome("pcc-2", mode=1, energy=0.05) == ("chosen", "rejected")


def test_a_model_is_undecided_where_the_reference_has_no_orbit(paper):
    dataset = blanked(paper, "rigid-10", status=3, mode=1, energy=[0.95, 1.0])
    # The model's own failure in the same cell says nothing either.
    dataset = blanked(dataset, "pcc-5", status=3, mode=1, energy=1.0)
    ranking = dataset.softmodes.rank("5%")
    assert ranking.verdict.values.tolist() == ["rejected"] * 3 + ["undecided"] * 2 + ["reference"]
    assert (ranking.state, ranking.choice) == ("undecided", "")
    energy = re.search(r"--energy-max ([\d.]+)", ranking.summary.item())[1]
    assert (energy, dataset.softmodes.rank("5%", energy_max=energy).choice) == ("0.9", "pcc-4")


def test_a_reference_without_an_equilibrium_rejects_no_model():
    robot = sm.Rod(
        length=0.36, radius=0.02, density=1062, young_modulus=0.66e6, poisson_ratio=0.5, tilt=np.pi
    )
    dataset = sm.compare(sm.PCC(robot, 3), sm.RigidChain(robot, 10, spatial=True), 1, [1e-5])
    ranking = dataset.softmodes.rank("1 mm")
    assert (ranking.state, ranking.verdict.item()) == ("undecided", "undecided")


def test_a_masked_selection_is_not_taken_for_an_unfinished_run(paper):
    with pytest.warns(sm.SoftmodesWarning, match="run has ended"):
        blanked(paper, "pcc-2", mode=1).softmodes.rank("5%")


def test_a_model_that_lacks_a_mode_misses_no_cell(command, paper_store):
    out = command("rank", paper_store, "--modes", "1,2")[1]
    assert "pcc-1 has no mode 2" in out
    assert not re.search(r"pcc-1 .*\*", out)


def test_an_old_store_passes_no_model_at_a_rate_until_it_is_reused(command, released, dask_client, tmp_path):
    store = released / "finished.zarr"
    with pytest.warns(sm.SoftmodesWarning, match="least_rate.*--reuse"):
        ranking = sm.open(store).softmodes.rank("20%", rate="1 MHz")
    assert (ranking.state == "undecided").all()
    assert ranking.top_frequency.isnull().all()
    new = sm.run(released / "study.toml", tmp_path / "new.zarr", dask_client, reuse=store)
    assert (new.softmodes.rank("20%", rate="1 MHz").state == "chosen").all()
