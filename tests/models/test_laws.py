"""The hyperelastic laws, against their closed forms."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq

import softmodes as sm
from softmodes.analysis.prepared import prepare
from softmodes.errors import UnstableEquilibriumError
from softmodes.models import build
from softmodes.system import at_rest
from tests.robots import arm

LENGTH, RADIUS, AREA = 0.4, 0.02, np.pi * 0.02**2
#: All have the arm's Young's modulus of 0.66 MPa.
LAWS = {
    "neo-hookean": {},
    "yeoh": {"young_modulus": None, "law_constants": [0.11e6, -1e4, 6e3]},
    "ogden": {"young_modulus": None, "law_constants": [[0.1e6, 3.4], [-0.05e6, -2]]},
}
pytestmark = pytest.mark.filterwarnings("ignore::softmodes.errors.SoftmodesWarning")
each_law = pytest.mark.parametrize("law", LAWS)


def stress(law, stretch):
    """Per area at rest."""
    if law == "ogden":
        return sum(
            mu * (stretch ** (a - 1) - stretch ** (-a / 2 - 1)) for mu, a in LAWS[law]["law_constants"]
        )
    excess = stretch**2 + 2 / stretch - 3
    slope = 0.11e6 + (law == "yeoh") * (-2e4 * excess + 18e3 * excess**2)
    return 2 * slope * (stretch - stretch**-2)


def rubber(law, **keys):
    return arm(**{"gravity": 0, "law": law} | LAWS[law] | keys)


def resultants(law, stretch, curvature, width, reach):
    """The axial force and the moment of a section that has `width(x)`."""

    def integral(power):
        def integrand(x):
            return stress(law, stretch - curvature * x) * (-x) ** power * width(x)

        return quad(integrand, -reach, reach, epsabs=1e-11, epsrel=1e-12, limit=200)[0]

    return integral(0), integral(1)


def chord(x, radius=RADIUS):
    return 2 * np.sqrt(max(radius**2 - x**2, 0))


@each_law
@pytest.mark.parametrize("stretch", [0.6, 2.5])
@pytest.mark.parametrize("kind", [sm.PCS, sm.GVS, sm.DER])
def test_stretch(law, kind, stretch):
    model = kind(rubber(law, tip_force_z=AREA * stress(law, stretch)), 2, strains=["stretch"])
    prepared = prepare(model)
    assert prepared.tip[2, 0] == pytest.approx(stretch * LENGTH, rel=1e-12)
    slope = stress(law, stretch + 1e-20j).imag / 1e-20
    linear = prepare(kind(arm(gravity=0), 2, strains=["stretch"]))
    np.testing.assert_allclose(prepared.modes.omega, linear.modes.omega * np.sqrt(slope / 0.66e6), rtol=1e-11)


@each_law
@pytest.mark.parametrize(
    ("keys", "width"),
    [
        ({}, chord),
        ({"inner_radius": 0.012}, lambda x: chord(x) - chord(x, 0.012)),
        ({"radius": None, "width": 0.04, "height": 0.03}, lambda x: 0.03),
    ],
    ids=["round", "tube", "rectangle"],
)
def test_pure_bending(law, keys, width):
    moment = resultants(law, 1, 25, width, RADIUS)[1]
    tendon = {"offset": 0.01, "tension": moment / 0.01}
    q = prepare(sm.PCC(rubber(law, length=0.1, tendons=[tendon], **keys), 2)).equilibrium.q
    np.testing.assert_allclose(q, 25 * 0.05, rtol=2e-8)


def test_a_neo_hookean_strip_has_its_moment_in_closed_form():
    strain = 0.4
    moment = (
        0.22e6
        * 0.03
        * 0.02**2
        * (2 * strain / 3 + 2 / (strain * (1 - strain**2)) - 2 * np.arctanh(strain) / strain**2)
    )
    system = build(sm.PCC(rubber("neo-hookean", radius=None, width=0.04, height=0.03), 1)).refined().refined()
    assert system.forces(at_rest(np.array([strain / 0.02 * LENGTH])))[0, 0] == pytest.approx(
        moment, rel=1e-10
    )


@each_law
def test_a_rod_bent_by_a_couple_lengthens_until_it_has_no_axial_force(law):
    stretch = brentq(lambda stretch: resultants(law, stretch, 20, chord, RADIUS)[0], 0.8, 1.3, xtol=1e-14)
    pull = resultants(law, stretch, 20, chord, RADIUS)[1] / 0.02
    route = {"offset": 0.01, "angle": 0.7}
    parts = {
        "tendons": [route | {"tension": pull}],
        "chambers": [route | {"offset": -0.01, "area": 1e-4, "pressure": pull / 1e-4}],
    }
    q = prepare(sm.PCS(rubber(law, length=0.05, **parts), 1, spatial=True)).equilibrium.q / 0.05
    np.testing.assert_allclose(
        q, [20 * np.cos(0.7), 20 * np.sin(0.7), 0, 0, 0, stretch - 1], rtol=1e-6, atol=1e-7
    )


@each_law
def test_small_strains_follow_the_linear_law(law):
    ours, linear = (sm.modes(sm.GVS(robot, 3), 2, [1e-9]) for robot in (rubber(law), arm(gravity=0)))
    np.testing.assert_allclose(ours.linear_frequency, linear.linear_frequency, rtol=1e-12)
    np.testing.assert_allclose(ours.frequency, linear.frequency, rtol=1e-8)


@each_law
def test_a_large_orbit_has_the_period_of_its_energy_integral(law):
    def energy(stretch):
        return AREA * LENGTH * quad(lambda x: stress(law, x), 1, stretch, epsrel=1e-13)[0]

    top = energy(1.5)
    low = brentq(lambda x: energy(x) - top, 0.3, 1, xtol=1e-15)
    phases = (np.arange(40) + 0.5) * np.pi / 40
    stretches = (1.5 + low) / 2 + (1.5 - low) / 2 * np.cos(phases)
    speeds = np.sqrt([2 * (top - energy(x)) / (1062 * AREA * LENGTH**3 / 3) for x in stretches])
    period = 2 * np.pi * np.mean((1.5 - low) / 2 * np.sin(phases) / speeds)
    modes = sm.modes(sm.PCS(rubber(law), 1, strains=["stretch"]), 1, [top])
    assert modes.frequency.item() == pytest.approx(1 / period, rel=1e-8)


@pytest.mark.parametrize("method", ["backbone", "shooting"])
def test_a_crushed_fibre_gives_a_marked_cell(method):
    model = sm.RigidChain(rubber("neo-hookean", length=0.05), 1)

    def energy(strain):
        return 0.05 * quad(lambda k: resultants("neo-hookean", 1, k, chord, RADIUS)[1], 0, strain / RADIUS)[0]

    modes = sm.modes(model, 1, [energy(0.6), energy(0.93), 1e3], method=method).squeeze()
    assert modes.peak_strain[0].item() == pytest.approx(0.6, rel=1e-6)
    assert np.isnan(modes.frequency[1:]).all()
    assert all("fibre is pressed" in message for message in modes.message.values[1:])


@pytest.mark.parametrize("tension", [1e3, 1e6])
def test_loads_that_crush_a_fibre_leave_no_equilibrium(tension):
    robot = rubber("neo-hookean", length=0.05, tendons=[{"offset": 0.015, "tension": 2 * tension}])
    with pytest.raises(UnstableEquilibriumError, match="fibre is pressed"):
        prepare(sm.PCC(robot, 2))
