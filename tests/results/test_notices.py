"""What a run warns of can be read again from its store."""

import warnings

import pytest

import softmodes as sm
from softmodes.results.notices import notices
from softmodes.results.selection import Selection
from softmodes.study import read_study, restore_study
from tests.studies import MODELS, MODES, write

PRETENSION = """
models = [{ kind = "pcc", order = 2 }, { kind = "pcs", order = 2 }]
reference = { kind = "polynomial", order = 5 }
modes = { count = 1, energies = ["1 mJ"] }
sweep = { young_modulus = [1e7, 151685, 1e8] }
[robot]
length = "25 cm"
radius = "14 mm"
radius_tip = "8 mm"
density = 1070
poisson_ratio = 0.5
tip_mass = "20 g"
tendons = [{ offset = "10 mm", offset_end = "5 mm", angle = "0 deg", tension = "3 N" },
           { offset = "10 mm", offset_end = "5 mm", angle = "180 deg", tension = "3 N" }]
"""


@pytest.fixture(scope="module")
def squeezed(tmp_path_factory, dask_client):
    """The dataset, and the warnings of its run."""
    folder = tmp_path_factory.mktemp("squeezed")
    with pytest.warns(sm.SoftmodesWarning) as caught:
        dataset = sm.run(write(folder, PRETENSION), folder / "out.zarr", dask_client)
    return dataset, " ".join(str(warning.message) for warning in caught)


def test_a_run_and_its_store_give_the_same_warnings_and_figures(squeezed):
    dataset, at_run = squeezed
    found = notices(Selection(dataset))
    for words in (at_run, " ".join(found.values())):
        assert "young_modulus are not sorted" in words
        assert "2 orbits of mode 1 with an `axial_strain`" in words  # Not that of pcs-2, which stretches.
        assert "19% of EA" in words
        assert "1 robot for which" in words
        assert "26 mm away" in words
        assert "6.9% higher" in words
    assert "young_modulus = 0.151685 MPa" in found["theory"]
    assert "unknown" not in found


def test_a_selection_hears_only_of_its_own_robots(squeezed):
    found = notices(Selection(squeezed[0].sel(young_modulus=1e7)))
    assert not found.keys() & {"theory", "stretched"}


def test_a_ranking_warns_of_the_references_theory(squeezed):
    with pytest.warns(sm.SoftmodesWarning) as caught:
        squeezed[0].sel(young_modulus=151685).softmodes.rank("5%")
    assert any("26 mm away" in str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    "sweep",
    ["tilt = [0, 1]", "tilt = [2, 1, 0]", 'material = ["ecoflex-00-50", "sylgard-184", "dragon-skin-10"]'],
)
def test_sorted_values_and_names_pass(tmp_path, sweep):
    robot = 'robot = { length = 0.4, radius = 0.02, material = "sylgard-184" }'
    assert read_study(write(tmp_path, f"{robot}{MODELS}{MODES}[sweep]\n{sweep}")).doubts == []


def test_a_store_that_kept_no_doubts_finds_them_again_in_silence(tmp_path):
    with pytest.warns(sm.SoftmodesWarning):
        study = read_study(write(tmp_path, PRETENSION))
    record = study.source.record()
    record["facts"] = {key: fact for key, fact in record["facts"].items() if key != "doubts"}
    with warnings.catch_warnings(action="error"):
        assert restore_study(record).doubts == study.doubts != []
