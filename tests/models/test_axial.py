"""The axial force over EA, against closed forms."""

import numpy as np
import pytest

import softmodes as sm
from softmodes.analysis.prepared import prepare
from softmodes.models import build
from softmodes.system import at_rest
from tests.robots import arm

LENGTH, DENSITY, AREA = 0.4, 1062, np.pi * 0.02**2
RIGIDITY = 0.66e6 * AREA
MASS = DENSITY * AREA * LENGTH
KINDS = [sm.PCC, sm.PCS, sm.Polynomial, sm.GVS, sm.RigidChain, sm.LumpedChain, sm.DER]


def resting(model):
    prepared = prepare(model)
    return prepared.system.axial_strain(at_rest(prepared.equilibrium.q)).item()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("keys", "force"),
    [
        ({"tip_mass": 0.2, "tip_force_z": 1}, (MASS + 0.2) * 9.81 + 1),
        ({"gravity": 0, "tendons": [{"offset": 0.01, "tension": 7, "end": 0.13}]}, 7),
        ({"gravity": 0, "chambers": [{"offset": 0.01, "area": 1e-4, "pressure": 5e4}]}, 5),
        ({"tendons": [{"offset": 0, "tension": 20, "end": 0.3}]}, 20 - MASS * 9.81 / 4),
    ],
)
def test_at_rest(kind, keys, force):
    assert resting(kind(arm(**keys), 2)) == pytest.approx(force / RIGIDITY, rel=1e-8)


def test_pretension_is_largest_at_a_thin_tip():
    tendons = [
        {"offset": 0.01, "offset_end": 0.005, "angle": f"{a} deg", "tension": 2} for a in (0, 120, 240)
    ]
    robot = sm.Rod(
        length=0.25, radius=0.014, radius_tip=0.008, material="dragon-skin-10", tip_mass=0.02, tendons=tendons
    )
    force = 6 * np.cos(np.arctan(0.005 / 0.25)) - 0.02 * 9.81
    assert resting(sm.Polynomial(robot, 4)) == pytest.approx(force / (151e3 * np.pi * 0.008**2), rel=1e-8)


@pytest.mark.parametrize("spatial", [False, True])
def test_a_swinging_link_pulls_on_its_base(spatial):
    system = build(sm.RigidChain(arm(tip_mass=0.1), 1, spatial=spatial))
    state = np.zeros((3, system.dofs, 1))
    state[:, 0, 0] = 0.6, 9.0, -40.0
    force = (MASS + 0.1) * 9.81 * np.cos(0.6) + (MASS / 2 + 0.1) * LENGTH * 9.0**2
    assert system.axial_strain(state).item() == pytest.approx(force / RIGIDITY, rel=1e-6)


def test_it_is_the_stretch_of_a_rod_that_vibrates_along_itself():
    tendons = [{"offset": 0, "tension": 3, "stiffness": 800}]
    prepared = prepare(sm.GVS(arm(tendons=tendons), 10, strains=["stretch"]))
    swing = 0.004 * prepared.modes.shapes[:, 0] * np.array([[1], [-1]])
    q = prepared.equilibrium.q + swing
    state = np.stack([q.T, 0 * q.T, -(prepared.modes.omega[0] ** 2) * swing.T])
    np.testing.assert_allclose(prepared.system.axial_strain(state), prepared.system.strain(q.T), rtol=2e-3)
