"""Cross-sections, materials along the rod, tendons and chambers, against closed forms."""

import numpy as np
import pytest
from scipy.optimize import brentq

import softmodes as sm
from softmodes.analysis.prepared import prepare
from tests import oracle
from tests.robots import arm

LENGTH, MODULUS, DENSITY, AREA, SECOND = 0.4, 0.66e6, 1062, np.pi * 0.02**2, np.pi * 0.02**4 / 4
BENDING = MODULUS * SECOND
#: βL of a cantilever's first mode.
ROOT = brentq(lambda x: 1 + np.cos(x) * np.cosh(x), 1, 3, xtol=1e-15)


def weightless(**keys):
    return arm(gravity=0, **keys)


def tip(model):
    return prepare(model).tip[:, 0]


def cantilever(rigidity, mass_per_length):
    return ROOT**2 * np.sqrt(rigidity / mass_per_length) / LENGTH**2


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"inner_radius": 0.01}, [cantilever(BENDING * 15 / 16, DENSITY * AREA * 3 / 4)] * 2),
        ({"bending_stiffness": 0.05, "mass_per_length": 2}, [cantilever(0.05, 2)] * 2),
        (
            {"radius": None, "width": 0.02, "height": 0.03},
            [cantilever(MODULUS * size**2 / 12, DENSITY) for size in (0.02, 0.03)],
        ),
    ],
)
def test_cross_sections(keys, expected):
    rod = prepare(sm.GVS(weightless(**keys), 8, theory="euler-bernoulli", spatial=True))
    np.testing.assert_allclose(rod.modes.omega[:2], expected, rtol=1e-10)
    assert rod.classes[:2].tolist() == [1, 2]


def test_a_square_twists_with_saint_venants_constant():
    rod = sm.GVS(weightless(radius=None, width=0.03, height=0.03), 8, strains=["twist"], spatial=True)
    expected = np.pi / (2 * LENGTH) * np.sqrt(MODULUS / 3 * 0.140577 / (DENSITY / 6))
    assert prepare(rod).modes.omega[0] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("kind", "order", "error"), [(sm.GVS, 14, 1e-8), (sm.LumpedChain, 60, 5e-4), (sm.DER, 60, 5e-4)]
)
def test_a_tapered_rod_deflects_as_beam_theory_says(kind, order, error):
    rod = kind(weightless(radius_tip=0.01, tip_force_x=1e-6), order, theory="kirchhoff")
    assert tip(rod)[0] == pytest.approx(1e-6 * LENGTH**3 / (3 * BENDING) * 2, rel=error)


def test_segments_that_follow_the_sections_are_exact_for_a_tendon():
    sections, tendon = [{"end": 0.13}, {"young_modulus": 3 * MODULUS}], {"offset": 0.01, "tension": 5}
    model = sm.PCC(weightless(sections=sections, tendons=[tendon]), 2, segments="sections")
    np.testing.assert_allclose(prepare(model).equilibrium.q, 0.05 / BENDING * np.array([0.13, 0.27 / 3]))


@pytest.mark.parametrize("kind", [sm.PCC, sm.PCS, sm.Polynomial, sm.GVS])
@pytest.mark.parametrize(
    ("keys", "curvature"),
    [
        ({"tendons": [{"offset": 0.015, "tension": 30}]}, 30 * 0.015 / BENDING),
        ({"tendons": [{"offset": 0.015, "tension": 30, "stiffness": 900}]}, 30 * 0.015 / BENDING),
        ({"chambers": [{"offset": 0.01, "area": 1e-4, "pressure": "50 kPa"}]}, -5 * 0.01 / BENDING),
        ({"rest_curvature": 4}, 4),
    ],
)
def test_loads_that_bend_the_rod_into_an_arc(kind, keys, curvature):
    angle = curvature * LENGTH
    expected = np.array([1 - np.cos(angle), 0, np.sin(angle)]) / curvature
    np.testing.assert_allclose(tip(kind(weightless(**keys), 3, theory="kirchhoff")), expected, atol=1e-11)


def test_a_tendon_bends_the_rod_toward_itself_and_shortens_it():
    robot = weightless(tendons=[{"offset": 0.01, "angle": "120 deg", "tension": 10}])
    q = prepare(sm.PCS(robot, 1, spatial=True)).equilibrium.q
    bend = 0.1 / BENDING
    np.testing.assert_allclose(
        q / LENGTH, [-bend / 2, bend * 3**0.5 / 2, 0, 0, 0, -10 / (MODULUS * AREA)], atol=1e-12
    )


def test_a_tendon_bends_nothing_beyond_its_end():
    robot = weightless(tendons=[{"offset": 0.01, "tension": 10, "end": "50%"}])
    np.testing.assert_allclose(prepare(sm.PCC(robot, 2)).equilibrium.q, [0.02 / BENDING, 0], atol=1e-13)


def test_a_converging_tendon_bends_by_its_mean_offset():
    robot = weightless(tendons=[{"offset": 0.018, "offset_end": 0.002, "tension": 1e-4}])
    expected = 1e-4 * 0.01 * LENGTH / BENDING * np.cos(np.arctan(0.016 / LENGTH))
    assert prepare(sm.PCC(robot, 1)).equilibrium.q == pytest.approx(expected, rel=1e-6)


def test_a_helical_tendon_untwists_the_rod():
    robot = weightless(tendons=[{"offset": 0.015, "turns": 2, "tension": 1e-4}])
    pitch = np.arctan(2 * 2 * np.pi * 0.015 / LENGTH)
    expected = -1e-4 * np.sin(pitch) * 0.015 * LENGTH / (MODULUS / 3 * 2 * SECOND)
    np.testing.assert_allclose(
        prepare(sm.PCC(robot, 1, spatial=True)).equilibrium.q, [0, 0, expected], rtol=1e-6, atol=1e-13
    )


def test_a_held_tendon_adds_its_stiffness_and_goes_slack_where_it_should():
    tendons = [{"offset": 0.015, "angle": angle, "tension": 4, "stiffness": 500} for angle in (0, np.pi)]
    stiffness = BENDING / LENGTH + 2 * 500 * 0.015**2
    slack = 0.5 * stiffness * (4 / 500 / 0.015) ** 2
    with pytest.warns(sm.SoftmodesWarning, match="tendon would go slack"):
        modes = sm.modes(sm.PCC(weightless(tendons=tendons), 1), 1, [0.99 * slack, 1.01 * slack])
    mass = oracle.pcc(weightless(), 1).mass_and_bias(np.zeros(1), np.zeros(1))[0].item()
    assert 2 * np.pi * modes.linear_frequency.item() == pytest.approx(np.sqrt(stiffness / mass), rel=1e-12)
    assert modes.is_slack.values.tolist() == [[0, 1]]


def test_peak_strain_is_that_of_the_surface_and_warns_when_large():
    energies = np.array([0.5, 12.0])
    with pytest.warns(sm.SoftmodesWarning, match="law holds that far"):
        modes = sm.modes(sm.PCC(weightless(), 1), 1, energies)
    np.testing.assert_allclose(
        modes.peak_strain[0], 0.02 * np.sqrt(2 * energies / (BENDING * LENGTH)), rtol=1e-8
    )
