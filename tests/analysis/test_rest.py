"""The variables of a model at rest, against closed forms."""

import numpy as np
import pytest

import softmodes as sm
from tests.robots import ARM_KEYS, arm

pytestmark = pytest.mark.filterwarnings("ignore::softmodes.errors.SoftmodesWarning")

LENGTH = ARM_KEYS["length"]
AREA = np.pi * ARM_KEYS["radius"] ** 2
EA = ARM_KEYS["young_modulus"] * AREA
EI = EA * ARM_KEYS["radius"] ** 2 / 4


def test_the_top_frequency_is_that_of_a_mode_which_was_not_asked_for():
    # Two unit masses in a chain of unit springs: ω is the golden ratio, or its inverse.
    chain = sm.CustomModel(lambda q: np.eye(2), lambda q: (q[0] ** 2 + (q[1] - q[0]) ** 2) / 2, [0, 0])
    found = sm.modes(chain, 1, [1e-3])
    assert 2 * np.pi * found.top_frequency.item() == pytest.approx((1 + 5**0.5) / 2, rel=1e-6)
    assert "static_error" not in found


@pytest.mark.parametrize("task_space", ["position", "orientation"])
def test_an_inextensible_model_misses_the_stretch_of_a_hanging_rod(task_space):
    weight = ARM_KEYS["density"] * AREA * LENGTH * 9.81
    found = sm.compare(sm.PCC(arm(), 2), sm.GVS(arm(), 3), 1, [1e-3], task_space=task_space)
    assert found.static_error.item() == pytest.approx(weight * LENGTH / (2 * EA), rel=1e-9)


def test_one_arc_misses_a_quarter_of_a_cantilevers_deflection():
    force = 1e-4
    robot = arm(gravity=0, tip_force_y=force)
    models = sm.PCC(robot, 1, spatial=True), sm.Polynomial(robot, 3, spatial=True)
    found = sm.compare(*models, 1, [1e-3])
    assert found.static_error.item() == pytest.approx(force * LENGTH**3 / (12 * EI), rel=1e-6)


def test_the_references_own_static_error_is_blank(paper_store):
    errors = sm.open(paper_store).static_error
    assert errors.isnull().values.tolist() == errors.is_reference.values.tolist()
