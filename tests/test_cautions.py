"""Numbers that are right for the models, but would mislead without a word."""

import numpy as np
import pytest

import softmodes as sm
from softmodes.cautions import theory_caution, unit_caution
from softmodes.examples import example_path
from softmodes.specs.plane import leaves_plane
from softmodes.study import read_study
from tests.robots import arm


def said(function, *arguments, **keys):
    with pytest.warns(sm.SoftmodesWarning) as caught:
        result = function(*arguments, **keys)
    return result, " ".join(str(warning.message) for warning in caught)


def test_a_bend_and_a_stretch_that_pair_crosswise_are_marked():
    robot = arm(tilt="45 deg")
    found, words = said(sm.compare, sm.PCS(robot, 4), sm.GVS(robot, 8), 4, [0.001])
    assert found.is_mispaired.values.tolist() == [0, 0, 1, 1]
    assert "unlike motions" in words
    assert "unlike motions" in said(found.softmodes.rank, "2%", modes=3)[1]


def test_a_poor_match_within_a_class_is_no_mispairing():
    assert not sm.compare(sm.PCC(arm(), 5), sm.RigidChain(arm(), 10), 5, [0.001]).is_mispaired.any()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"tip_force_y": 0.1}, True),
        ({"tendons": [{"offset": 0.01, "tension": 1, "angle": "90 deg"}]}, True),
        ({"tendons": [{"offset": 0.01, "tension": 1, "turns": 1, "angle": a} for a in (0, np.pi)]}, True),
        ({"chambers": [{"offset": 0.01, "area": 1e-5, "pressure": 1e4, "angle": 1}]}, True),
        ({"tendons": [{"offset": 0.01, "tension": 1, "angle": f"{a} deg"} for a in (0, 120, 240)]}, False),
        ({"tendons": [{"offset": 0.01, "tension": 1, "angle": 3.14}], "tip_force_x": 1}, False),
    ],
)
def test_loads_across_the_plane(keys, expected):
    assert leaves_plane(arm(**keys)) == expected


def test_a_planar_model_says_that_it_ignores_such_a_load():
    found, words = said(sm.modes, sm.PCC(arm(tip_force_y=0.1), 2), 1, [0.001])
    assert found.ignores_load
    assert "ignores a load across its plane" in words
    assert not sm.modes(sm.PCC(arm(tip_force_y=0.1), 2, spatial=True), 1, [0.001]).ignores_load


def test_the_references_troubles_are_told_too():
    robot = arm(length=0.36, tilt="180 deg")
    assert (
        "buckle the reference rigid-10"
        in said(sm.compare, sm.PCC(robot, 3), sm.RigidChain(robot, 10), 1, [1e-5])[1]
    )
    found = sm.compare(sm.PCC(robot, 3), sm.RigidChain(robot, 10, spatial=True), 1, [1e-5])
    assert "neutral" in found.metric_message.item()


def test_a_twist_passes_any_distance_so_rank_asks_for_a_frequency():
    found = sm.compare(sm.PCC(arm(), 1, spatial=True), sm.PCC(arm(), 4, spatial=True), 5, [0.001])
    assert "Give a frequency tolerance" in said(found.softmodes.rank, "0.001 mm", modes=5)[1]


def test_a_polynomial_reference_across_a_jump_in_material_is_doubted():
    robot = arm(sections=[{"end": "40%", "young_modulus": 1e8}, {}])
    found = sm.compare(
        sm.PCC(robot, 4, segments="sections"), sm.GVS(robot, 12, theory="kirchhoff"), 1, [0.001]
    )
    result, words = said(found.softmodes.convergence)
    fine = sm.modes(sm.PCC(robot, 150, segments="sections"), 1, [0.001]).linear_frequency.item()
    assert result.continuum_frequency.item() == pytest.approx(fine, rel=1e-4)
    assert "no better than the models that it judges" in words


def test_a_reference_with_its_models_label_is_still_the_one_that_is_checked():
    found, _ = said(sm.compare, sm.PCS(arm(), 3, theory="euler-bernoulli"), sm.PCS(arm(), 3), 1, [0.001])
    result, _ = said(found.softmodes.convergence)
    assert 2 * np.pi * result.continuum_frequency.item() == pytest.approx(8.2135278, rel=1e-6)


def test_only_strains_that_both_could_have_make_theories_differ():
    assert not theory_caution("a", ["kirchhoff"] * 2, ["bend_x", "bend_x bend_y twist"])
    assert theory_caution("a", ["kirchhoff"] * 2, ["bend_x bend_y", "bend_x bend_y twist"])
    assert theory_caution("a", ["kirchhoff", "euler-bernoulli"], ["bend_x"] * 2)
    assert not theory_caution("a", ["custom", "cosserat"], ["", "bend_x shear_x stretch"])


def test_a_forgotten_unit_is_noticed(tmp_path):
    text = example_path("paper").read_text()
    (tmp_path / "study.toml").write_text(text.replace("radius = 0.02", "radius = 20\ntilt = 90", 1))
    words = said(read_study, tmp_path / "study.toml")[1]
    assert "thicker than it is long" in words
    assert "tilt = 90 is in radians" in words
    assert not unit_caution(arm(tilt="-180 deg"))


def test_a_tendon_that_is_balanced_only_part_way_leaves_the_plane():
    tendons = [{"offset": 0.01, "angle": f"{angle} deg", "tension": 5} for angle in (90, -90)]
    assert not leaves_plane(arm(tendons=tendons))
    assert leaves_plane(arm(tendons=[tendons[0], tendons[1] | {"start": "12%"}]))
