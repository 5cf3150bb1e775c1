"""Rigid bodies, steps, holes, routes and rest shapes, against closed forms."""

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.optimize import brentq

import softmodes as sm
from softmodes.analysis.prepared import prepare
from softmodes.models import build
from softmodes.system import at_rest
from tests.robots import arm

LENGTH, MODULUS, DENSITY, AREA, SECOND = 0.4, 0.66e6, 1062, np.pi * 0.02**2, np.pi * 0.02**4 / 4
BENDING = MODULUS * SECOND
MASS = DENSITY * AREA * LENGTH
HOLE = {"offset": 0.01, "area": 1.5e-4, "pressure": 0, "hollow": True}


def weightless(**keys):
    return arm(gravity=0, **keys)


def roots(function, top, count):
    grid = np.linspace(top / 200, top, 200)
    changes = np.flatnonzero(np.diff(np.sign([function(x) for x in grid])))
    return np.array([brentq(function, grid[i], grid[i + 1], xtol=1e-14) for i in changes[:count]])


def first_frequency(pieces):
    """By transfer matrices. A piece is (length, radius, and the mass and the inertia at its end)."""

    def determinant(omega):
        transfer = np.eye(4)  # Of deflection, slope, moment and the moment's slope.
        for length, radius, mass, inertia in pieces:
            rates = np.diag([1, 4 / (MODULUS * np.pi * radius**4), 1], 1)
            rates[3, 0] = DENSITY * np.pi * radius**2 * omega**2
            body = np.eye(4)
            body[2, 1], body[3, 0] = -inertia * omega**2, mass * omega**2
            transfer = body @ expm(rates * length) @ transfer
        return np.linalg.det(transfer[2:, 2:])

    return roots(determinant, 15, 1).item()


@pytest.mark.parametrize("spatial", [False, True])
@pytest.mark.parametrize(("mass", "inertia", "reach"), [(0.3, 0, 0), (0.3, 2e-3, 0), (0.2, 1e-3, 0.06)])
def test_a_tip_body_meets_the_frequency_equation(mass, inertia, reach, spatial):
    m, j, e = mass / MASS, (inertia + mass * reach**2) / (MASS * LENGTH**2), reach / LENGTH

    def equation(x):
        c, s, ch, sh = np.cos(x), np.sin(x), np.cosh(x), np.sinh(x)
        linear = m * x * (c * sh - s * ch) - j * x**3 * (c * sh + s * ch) - 2 * m * e * x**2 * s * sh
        return 1 + c * ch + linear + m * (j - m * e**2) * x**4 * (1 - c * ch)

    expected = roots(equation, 8, 3) ** 2 * np.sqrt(BENDING / (MASS * LENGTH**3))
    body = {"mass": mass, "offset": [0, 0, reach], "inertia": [inertia] * 3}
    omega = prepare(
        sm.GVS(weightless(masses=[body]), 12, theory="euler-bernoulli", spatial=spatial)
    ).modes.omega
    np.testing.assert_allclose(omega[: 3 + 3 * spatial], np.repeat(expected, 1 + spatial), rtol=1e-9)


def test_a_tip_disc_twists_as_its_frequency_equation_says():
    robot = weightless(
        poisson_ratio=None, shear_modulus=1e5, masses=[{"mass": 0.1, "inertia": [1e-4, 1e-4, 2e-4]}]
    )
    root = brentq(lambda x: x * np.tan(x) - DENSITY * 2 * SECOND * LENGTH / 2e-4, 0, 1.5)
    omega = prepare(sm.GVS(robot, 8, strains=["twist"], spatial=True)).modes.omega[0]
    assert omega == pytest.approx(root / LENGTH * np.sqrt(1e5 / DENSITY), rel=1e-10)


@pytest.mark.parametrize("kind", [sm.PCC, sm.LumpedChain, sm.DER])
def test_a_stepped_rod_with_discs_meets_its_transfer_matrix(kind):
    sections = [{"end": 0.1, "radius": 0.025}, {"end": 0.3}, {"radius": 0.012}]
    inertia = 0 if kind is sm.DER else 1e-4  # A node has no frame of its own.
    robot = weightless(
        sections=sections, masses=[{"mass": 0.05, "at": [0.2, "75%"], "inertia": [inertia] * 3}]
    )
    pieces = [(0.1, 0.025, 0, 0), (0.1, 0.02, 0.05, inertia), (0.1, 0.02, 0.05, inertia), (0.1, 0.012, 0, 0)]
    coarse, fine = (prepare(kind(robot, n, theory="euler-bernoulli")).modes.omega[0] for n in (40, 80))
    assert (4 * fine - coarse) / 3 == pytest.approx(first_frequency(pieces), rel=1e-6)


@pytest.mark.parametrize("kind", [sm.PCC, sm.GVS, sm.RigidChain, sm.LumpedChain, sm.DER])
def test_a_point_body_at_the_tip_is_a_tip_mass(kind):
    one, other = (
        prepare(kind(arm(tilt=1, **keys), 3)) for keys in ({"tip_mass": 0.1}, {"masses": [{"mass": 0.1}]})
    )
    np.testing.assert_allclose(one.modes.omega, other.modes.omega, rtol=1e-10)


@pytest.mark.parametrize(("stiffness", "hertz"), [("10 kN/m", 1.44715), (0, 0.92333)])
def test_a_wire_with_a_tendon_on_spacer_discs(stiffness, hertz):
    keys = {
        "length": "714.4 mm",
        "radius": "0.675 mm",
        "young_modulus": "207 GPa",
        "mass_per_length": 0.034 / 0.7144,
    }
    robot = sm.Rod(
        **keys, gravity=0, tendons=[{"offset": "15.06 mm", "angle": "180 deg", "stiffness": stiffness}]
    )
    omega = prepare(sm.Polynomial(robot, 8, theory="euler-bernoulli")).modes.omega[0]
    assert omega / (2 * np.pi) == pytest.approx(hertz, abs=5e-6)


def test_a_tendon_bends_only_between_its_ends_and_both_ways_if_it_crosses():
    tendon = {"offset": 0.03, "offset_end": -0.03, "start": "25%", "end": "75%", "tension": 1e-5}
    bend = 1e-5 * 0.015 * 0.1 / BENDING * np.cos(np.arctan(0.06 / 0.2))
    q = prepare(sm.PCC(weightless(tendons=[tendon]), 4)).equilibrium.q
    np.testing.assert_allclose(q, [0, bend, -bend, 0], rtol=1e-6, atol=1e-16)


def test_segments_end_where_a_part_starts():
    robot = weightless(chambers=[{"offset": 0.01, "area": 1e-4, "pressure": 5e4, "start": 0.13}])
    q = prepare(sm.PCC(robot, 2, segments="sections")).equilibrium.q
    np.testing.assert_allclose(q, [0, -0.05 * 0.27 / BENDING], atol=1e-13)


def test_balanced_holes_take_their_area_and_moments_out():
    robot = weightless(chambers=[HOLE | {"angle": f"{angle} deg"} for angle in (10, 130, 250)])
    second = SECOND - 3 * 1.5e-4 * (0.01**2 / 2 + 1.5e-4 / (4 * np.pi))
    expected = 1.875104068712**2 * np.sqrt(MODULUS * second / (DENSITY * (AREA - 4.5e-4))) / LENGTH**2
    model = sm.GVS(robot, 8, theory="euler-bernoulli", spatial=True)
    np.testing.assert_allclose(prepare(model).modes.omega[:2], expected, rtol=1e-10)
    assert not sm.GVS(robot, 2).ignores_load


@pytest.mark.parametrize("kind", [sm.PCC, sm.GVS, sm.RigidChain, sm.LumpedChain])
def test_one_hole_bends_the_rod_about_the_centre_of_what_is_left(kind):
    shift = 1.5e-4 * 0.01 / (AREA - 1.5e-4)
    second = SECOND - 1.5e-4 * (0.01**2 + 1.5e-4 / (4 * np.pi)) - (AREA - 1.5e-4) * shift**2
    curvature = 2e4 * 1.5e-4 * (0.01 + shift) / (MODULUS * second)
    model = kind(weightless(chambers=[HOLE | {"angle": 1, "pressure": 2e4}]), 1, spatial=True)
    expected = -curvature * LENGTH * np.array([np.cos(1), np.sin(1)])
    np.testing.assert_allclose(prepare(model).equilibrium.q[:2], expected, rtol=1e-9)


@pytest.mark.parametrize("kind", [sm.LumpedChain, sm.DER])
def test_a_chain_with_one_hole_converges_to_the_smooth_rod(kind):
    robot = arm(tilt=0.4, chambers=[HOLE | {"angle": 1, "pressure": 4e4}])

    def limit(kind):
        coarse, fine = (prepare(kind(robot, n, spatial=True)) for n in (8, 16))
        return (4 * fine.tip - coarse.tip) / 3, (4 * fine.modes.omega[:2] - coarse.modes.omega[:2]) / 3

    (tip, omega), (smooth_tip, smooth_omega) = limit(kind), limit(sm.PCC)
    np.testing.assert_allclose(tip, smooth_tip, atol=2e-5)
    np.testing.assert_allclose(omega, smooth_omega, rtol=2e-4)


@pytest.mark.parametrize("theory", ["euler-bernoulli", "cosserat"])
def test_a_rest_shape_that_bends_and_twists_is_a_helix(theory):
    twist = np.zeros((4, 4))
    twist[:3, :3], twist[2, 3] = np.cross(np.eye(3), [-2, 3, 4]), 1
    robot = weightless(rest_curvature=3, rest_curvature_y="2 /m", rest_twist="4 rad/m")
    tip = prepare(sm.GVS(robot, 3, theory=theory, spatial=True)).tip[:, 0]
    np.testing.assert_allclose(tip, expm(twist * LENGTH)[:3, 3], atol=1e-9)


def test_each_strain_converges_by_its_own_order():
    mixed = prepare(sm.GVS(weightless(), 8, strains=["bend_x", "stretch"], orders={"stretch": 1}))
    bending = prepare(sm.GVS(weightless(), 8, strains=["bend_x"])).modes.omega
    stretching = np.sqrt(3 * MODULUS / DENSITY) / LENGTH
    np.testing.assert_allclose(mixed.modes.omega, np.sort([*bending, stretching]), rtol=1e-9)
    assert mixed.classes[np.argmin(np.abs(mixed.modes.omega - stretching))] == 4


@pytest.mark.parametrize(
    ("kind", "keys", "message"),
    [
        (sm.DER, {"orders": {"bend_x": 2}}, "all its strains in each joint"),
        (sm.PCC, {"orders": {"twist": 2}}, "has no twist"),
        (sm.GVS, {"orders": {"stretch": 0}}, "orders.stretch = 0"),
        (sm.GVS, {"orders": [1, 2, 3]}, "an order by strain"),
        (sm.GVS, {"orders": {"stretch": 1}, "basis": "piecewise-linear"}, "at least 2"),
        (sm.PCS, {"orders": {"stretch": 1}, "segments": [0.1, 0.2, 0.4]}, "cannot give stretch 1"),
    ],
)
def test_bad_orders_are_refused(kind, keys, message):
    with pytest.raises(sm.InputError, match=message):
        kind(arm(), 3, **keys)


def body(*offset):
    return {"mass": 0.1, "offset": offset}


@pytest.mark.parametrize(
    ("keys", "leaves"),
    [
        ({"rest_twist": 1, "rest_curvature": 2}, True),
        ({"rest_curvature_y": 1}, True),
        ({"masses": [body(0, 0.01, 0)]}, True),
        ({"masses": [body(0.02, 0.01, 0), body(-0.02, -0.01, 0)]}, True),
        ({"masses": [body(0.02, 0.01, 0.03), body(0.02, -0.01, 0.03)]}, False),
        ({"chambers": [HOLE | {"angle": 1, "start": 0.3}]}, True),
        ({"chambers": [HOLE | {"angle": 1}, HOLE | {"angle": 1 + np.pi}]}, True),
        ({"chambers": [HOLE]}, False),
        ({"tendons": [{"offset": -0.03, "angle": 1, "start": 0.39, "tension": 1}]}, True),
        ({"tendons": [{"offset": 0.03, "offset_end": -0.03, "tension": 1}]}, False),
    ],
)
def test_a_planar_model_knows_when_its_robot_leaves_the_plane(keys, leaves):
    robot = arm(tilt=0.5, **keys)
    assert sm.PCC(robot, 2).ignores_load == leaves
    state = np.zeros((3, 6, 1))
    state[:, :2, 0] = [[0.3, -0.2], [2, 1], [-5, 9]]
    across = build(sm.PCC(robot, 2, spatial=True)).forces(state)[2:6]
    assert (np.abs(across).max() > 1e-9) == leaves


def test_the_axial_force_counts_bodies_steps_and_holes():
    sections = [{"end": 0.3}, {"radius": 0.01}]
    hole = HOLE | {"offset": 0, "start": 0.32, "pressure": 1e4}
    prepared = prepare(sm.PCC(arm(sections=sections, chambers=[hole], masses=[body(0, 0, 0.05)]), 2))
    area = np.pi * 0.01**2 - 1.5e-4
    force = (0.1 + DENSITY * area * 0.08) * 9.81 + 1.5
    strain = prepared.system.axial_strain(at_rest(prepared.equilibrium.q))
    assert strain.item() == pytest.approx(force / (MODULUS * area), rel=1e-8)
