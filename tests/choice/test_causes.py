"""The causes that a ranking names, and its advice, which these tests follow."""

import json
import re
import tomllib

import numpy as np
import pytest

import softmodes as sm
from softmodes.choice.trends import has_jumped, level
from softmodes.specs.model import KINDS
from tests.robots import arm

pytestmark = pytest.mark.filterwarnings("ignore::softmodes.errors.SoftmodesWarning")

#: Three tendons pull this arm, and one harder than the others.
SPATIAL_ARM = """
models = [
  { kind = "pcc", order = [1, 2], spatial = true, theory = "euler-bernoulli" },
  { kind = "pcs", order = 2, spatial = true },
]
reference = { kind = "gvs", order = 6, spatial = true }
modes = { count = 2, energy_max = "40 mJ", energy_step = "10 mJ" }

[robot]
length = "25 cm"
radius = "14 mm"
radius_tip = "8 mm"
material = "dragon-skin-20"
tip_mass = "20 g"
tendons = [
  { offset = "10 mm", offset_end = "5 mm", angle = "0 deg", tension = "2 N" },
  { offset = "10 mm", offset_end = "5 mm", angle = "120 deg", tension = "0.5 N" },
  { offset = "10 mm", offset_end = "5 mm", angle = "240 deg", tension = "0.5 N" },
]
"""


@pytest.fixture(scope="module")
def spatial_store(shared_store):
    return shared_store("spatial-arm", SPATIAL_ARM)


def followed(advice, model):
    """The model with the keys that the advice gives it."""
    keys = tomllib.loads(f"keys = {{ {re.search(r' with (.*)[.]$', advice)[1]} }}")["keys"]
    kind = KINDS[keys.pop("kind", model.kind)]
    return kind(
        model.robot, **{"order": model.order, "theory": model.theory, "spatial": model.spatial} | keys
    )


def row(dataset, label, *arguments, **keys):
    found = dataset.softmodes.rank(*arguments, **keys).sel(model=label)
    return found.causes.item().split(), found.advice.item()


def holds(model, reference, energies, *arguments, count=1, **keys):
    dataset = sm.compare(model, reference, count, energies)
    return dataset.softmodes.rank(*arguments, **keys).choice == model.label


def test_both_planes_of_a_spatial_arm_are_judged(command, spatial_store):
    (robot,) = json.loads(command("rank", spatial_store, "--tolerance", "2.2%", "--json")[1])
    assert (robot["choice"], robot["modes"], robot["mode_classes"]) == ("pcs-2", [1, 2], ["bend_y", "bend_x"])
    assert robot["linear_frequencies"] == pytest.approx([1.597, 1.601], abs=1e-3)
    dataset = sm.open(spatial_store)
    assert dataset.softmodes.rank("2.2%", modes=1).choice == "pcc-2"
    # The reference's modes decide, also once it is left out.
    assert dataset.sel(model=["pcc-2"]).softmodes.rank("2.2%").attrs["modes"] == [1, 2]


def test_static_shortening_is_named_and_stretch_mends_it(command, spatial_store):
    out = command("rank", spatial_store, "--tolerance", "2.2%")[1]
    assert re.search(r"bend_y.*bend_x", out.splitlines()[0])
    assert re.search(r"shortening.* 4\.1 mm.* pcc ", out)
    dataset = sm.open(spatial_store)
    causes, advice = row(dataset, "pcc-2", "2.2%")
    assert causes == ["static_offset", "missing_strain"]
    assert "pcs-2" in advice
    # The single arc is as far off at rest, but sideways, which no stretch would mend.
    assert row(dataset, "pcc-1", "2.2%")[0] == ["static_offset", "too_few_coordinates"]
    robot = sm.Rod(**tomllib.loads(SPATIAL_ARM)["robot"])
    mended = followed(advice, sm.PCC(robot, 2, spatial=True, theory="euler-bernoulli"))
    assert mended.dofs < 12
    assert holds(mended, sm.GVS(robot, 6, spatial=True), dataset.energy.values, "2.2%", count=2)


def test_a_stout_rod_needs_shear_and_no_order_gives_it():
    robot = arm(length=0.12, gravity=0)
    models, reference = [sm.Polynomial(robot, order) for order in (1, 3, 4)], sm.GVS(robot, 8)
    dataset = sm.compare(models, reference, 1, [0.01])
    causes, advice = row(dataset, "polynomial-4", frequency_tolerance="0.5%")
    assert causes == ["missing_strain"]
    assert row(dataset, "polynomial-1", frequency_tolerance="0.5%")[0] == [
        "missing_strain",
        "too_few_coordinates",
    ]
    assert holds(followed(advice, models[-1]), reference, [0.01], frequency_tolerance="0.5%")
    assert not holds(sm.Polynomial(robot, 9), reference, [0.01], frequency_tolerance="0.5%")


@pytest.mark.parametrize("tolerance", ["1 mm", "0.3 mm"])
def test_the_order_that_is_advised_holds_and_is_not_wasteful(tolerance):
    models, reference = [sm.PCC(arm(), order) for order in (2, 3)], sm.Polynomial(arm(), 8)
    causes, advice = row(sm.compare(models, reference, 1, [0.05]), "pcc-3", tolerance)
    assert causes == ["too_few_coordinates"]
    finer = followed(advice, models[-1])
    assert holds(finer, reference, [0.05], tolerance)
    assert not holds(sm.PCC(arm(), finer.order // 2), reference, [0.05], tolerance)


def test_a_resonance_of_the_reference_fails_every_order_alike():
    robot = sm.Rod(length=0.3, radius=0.02, material="dragon-skin-30")
    models = [sm.PCC(robot, order) for order in (1, 3, 5)]
    dataset = sm.compare(models, sm.Polynomial(robot, 8), 1, [0.1, 0.15, 0.2, 0.255])
    causes, advice = row(dataset, "pcc-5", "2%")
    assert causes == row(dataset, "pcc-3", "2%")[0] == ["reference_resonance"]
    assert row(dataset, "pcc-1", "2%")[0] == ["too_few_coordinates"]
    # Without the reference's own cells, nothing tells its resonance from coarseness.
    assert row(dataset.sel(model=["pcc-3", "pcc-5"]), "pcc-5", "2%") == ([], "")
    energy = re.search(r"--energy-max ([\d.]+)", advice)[1]
    assert dataset.softmodes.rank("2%", energy_max=energy).choice == "pcc-3"


def test_a_models_own_resonance_is_told_from_coarseness(paper):
    causes, advice = row(paper, "pcc-3", "3 cm")
    assert (causes, "pcc-2" in advice) == (["own_resonance"], True)
    assert row(paper, "pcc-1", "3 cm")[0] == ["too_few_coordinates"]


def test_no_higher_order_is_advised_against_a_coarse_reference(paper):
    causes, advice = row(paper, "pcc-5", "0.5%")
    assert (causes, "finer reference" in advice) == (["coarse_reference"], True)
    assert holds(sm.PCC(arm(), 5), sm.Polynomial(arm(), 8), paper.energy.values[:5], "0.5%")


def test_one_order_of_another_theory_shows_no_cause():
    dataset = sm.compare(sm.PCC(arm(gravity=0), 2), sm.GVS(arm(gravity=0), 8), 1, [0.05])
    assert row(dataset, "pcc-2", "1 mm") == ([], "")


def test_a_planar_model_lacks_the_other_plane_of_a_round_rod():
    model, reference = sm.PCC(arm(), 3), sm.Polynomial(arm(), 5, spatial=True)
    for dataset in (sm.compare([model], reference, 2, [0.01]), sm.compare(model, reference, 2, [0.01])):
        found = dataset.softmodes.rank("2%").sel(model="pcc-3")
        assert (found.verdict, found.lacks_mode, found.causes) == ("rejected", 2, "missing_strain")
    assert holds(followed(found.advice.item(), model), reference, [0.01], "2%", count=2)


def test_a_spatial_study_with_one_mode_is_warned_of():
    with pytest.warns(sm.SoftmodesWarning, match="one plane"):
        sm.compare([sm.PCC(arm(), 2)], sm.Polynomial(arm(), 4, spatial=True), 1, [0.01]).softmodes.rank("2%")


@pytest.mark.parametrize(("height", "modes"), [("21 mm", [1, 2]), ("23 mm", [1])])
def test_modes_within_a_tenth_are_judged(height, modes):
    """Without gravity, a rectangular rod's two frequencies are as its sides."""
    robot = sm.Rod(length=0.3, width="20 mm", height=height, material="dragon-skin-30", gravity=0)
    dataset = sm.compare(sm.PCC(robot, 1, spatial=True), sm.PCC(robot, 2, spatial=True), 3, [1e-4])
    assert dataset.softmodes.rank().attrs["modes"] == modes


def test_errors_level_off_only_where_the_orders_show_it():
    orders = np.array([2, 3, 4])
    assert level(orders, 1 + 9 / orders**2, 2) == pytest.approx(1)
    assert np.isnan(level(orders, 9 / orders**2.5, 2))
    assert np.isnan(level(orders[:2], 1 + 9 / orders[:2] ** 2, 2))
    assert np.isnan(level([1, 2], np.ones(2), 2))


def test_an_error_that_grows_with_the_amplitude_has_not_jumped():
    energies, resonant = np.array([1.0, 2.0, 3.0]), np.array([False, False, True])
    assert not has_jumped(energies, np.sqrt(energies), resonant, 2, limit=1.6)
    assert has_jumped(energies, np.array([1.0, 1.2, 3.0]), resonant, 2, limit=1.6)
