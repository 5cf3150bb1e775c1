"""The check of a reference's theory against a Cosserat rod."""

import numpy as np
import pytest

import softmodes as sm
from softmodes.analysis.theory import theory_values
from softmodes.cautions import model_cautions
from tests.robots import ARM_KEYS, arm

LENGTH = ARM_KEYS["length"]
EA = ARM_KEYS["young_modulus"] * np.pi * ARM_KEYS["radius"] ** 2


def warning(model):
    values = theory_values(model)
    return " ".join(model_cautions("it", lambda name: np.array(values.get(name, np.nan))).values())


def test_the_tip_is_off_by_the_stretch_under_a_pull():
    values = theory_values(sm.Polynomial(arm(gravity=0, tip_force_z=40), 6))
    assert values["cosserat_tip_shift"] == pytest.approx(40 * LENGTH / EA, rel=1e-9)


def test_a_soft_section_stretches_alone():
    robot = arm(gravity=0, tip_force_z=0.5, sections=[{"end": "30%", "young_modulus": 0.66e4}, {}])
    found = theory_values(sm.RigidChain(robot, 10))["cosserat_tip_shift"]
    assert found == pytest.approx(0.5 * LENGTH * (30 + 0.7) / EA, rel=1e-9)


@pytest.mark.parametrize("poisson_ratio", [0.5, None])
def test_a_stubby_rod_is_lowered_by_shear_as_a_fine_cosserat_rod_is(poisson_ratio):
    stubby = {"length": 0.1, "gravity": 0}
    fine = [sm.GVS(arm(**stubby), 12, theory=theory) for theory in ("euler-bernoulli", "cosserat")]
    own, full = (sm.linear_modes(model, 1).linear_frequency.item() for model in fine)
    model = sm.PCC(arm(**stubby, poisson_ratio=poisson_ratio), 3, theory="euler-bernoulli")
    assert theory_values(model)["cosserat_frequency_shift"] == pytest.approx(full / own - 1, rel=1e-3)
    assert "lower" in warning(model)


@pytest.mark.parametrize("keys", [{}, {"tilt": "90 deg", "radius": 0.005}, {"tip_force_y": 0.5}])
def test_a_slender_rod_passes_however_coarse_the_reference(keys):
    models = [kind(arm(**keys), 1, spatial="tip_force_y" in keys) for kind in (sm.RigidChain, sm.Polynomial)]
    coarse, other = map(theory_values, models)
    assert coarse == other
    assert 0 < coarse["theory_error"] < 0.02
    assert not warning(models[0])


def test_a_cosserat_reference_has_no_error_and_a_custom_one_is_unknown():
    assert theory_values(sm.PCS(arm(length=0.05), 1))["theory_error"] == 0
    assert theory_values(sm.CustomModel(lambda q: np.eye(1), lambda q: q[0] ** 2, [0])) == {}


def test_a_load_that_would_crush_a_cosserat_rod_is_warned_of():
    model = sm.PCC(arm(tendons=[{"offset": 0, "tension": 2 * EA}]), 2)
    assert "too poor" in warning(model)


def test_a_hyperelastic_rod_is_checked_with_its_own_law():
    stretch = 1.3
    robot = arm(
        gravity=0, law="neo-hookean", shear_coefficient=10, tip_force_z=EA * (stretch - stretch**-2) / 3
    )
    assert theory_values(sm.PCC(robot, 2))["cosserat_tip_shift"] == pytest.approx(0.3 * LENGTH, rel=1e-6)
