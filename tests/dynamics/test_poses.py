"""Poses, Jacobians, and the way back from points."""

import numpy as np
import pytest
from scipy.linalg import expm

import softmodes as sm
from tests.dynamics.cases import MODELS, assert_close, dynamics_of, rate, states
from tests.robots import arm

PLACES = [0.0, 0.13, 0.5, 0.77, 1.0]
RODS = [name for name in MODELS if name != "custom"]


def screw(turn, advance):
    """The pose after a constant strain with these integrals."""
    generator = np.zeros((4, 4))
    generator[:3, :3] = np.cross(np.eye(3), turn)
    generator[:3, 3] = advance
    return expm(generator)


@pytest.mark.parametrize("name", MODELS)
def test_positions_are_those_of_the_datasets(name):
    d = dynamics_of(name)
    q, _, _ = states(d, 3)
    expected = d._prepared.system.position(q.T, np.array(PLACES)).transpose(2, 0, 1)
    assert_close(d.position(q, PLACES), expected, 1e-6)
    assert_close(d.position(q), d._prepared.system.position(q.T, np.ones(1))[0].T, 1e-13)


@pytest.mark.parametrize("name", RODS)
def test_the_jacobian_is_the_derivative_of_the_pose(name):
    d = dynamics_of(name)
    q, v, _ = states(d)
    poses = d.pose(q, PLACES)
    change = rate(lambda q: d.pose(q, PLACES), q, v, 1e-4)
    twists = d.jacobian(q, PLACES) @ v
    assert_close(twists[:, :3], change[:, :3, 3], 1e-9)
    assert_close(np.cross(twists[:, 3:, None], poses[:, :3, :3], axis=1), change[:, :3, :3], 1e-9)
    np.testing.assert_array_equal(poses[0], np.eye(4))
    assert_close(poses[:, :3, :3] @ poses[:, :3, :3].transpose(0, 2, 1), np.tile(np.eye(3), (5, 1, 1)), 1e-13)


def test_constant_strains_give_a_product_of_screws():
    d = sm.dynamics(sm.PCS(arm(), 2, spatial=True))
    q = 2 * states(d)[0]
    first, second = (
        np.array([[-bend_y, bend_x, twist], [shear_x, shear_y, 0.2 + stretch]])
        for bend_x, bend_y, twist, shear_x, shear_y, stretch in q.reshape(6, 2).T
    )
    expected = [screw(*0.3 * first), screw(*first), screw(*first) @ screw(*0.62 * second)]
    assert_close(d.pose(q, [0.15, 0.5, 0.81]), np.array(expected), 1e-11)


def test_a_planar_circle_and_a_rod_that_only_stretches():
    circle = sm.dynamics(sm.Polynomial(arm(), 2)).pose([2 * np.pi, 0], 0.7)
    assert_close(circle, screw([0, 1.4 * np.pi, 0], [0, 0, 0.28]), 1e-10)
    bar = sm.dynamics(sm.PCS(arm(), 1, strains=["stretch"])).pose([0.1], 0.5)
    assert_close(bar, screw([0, 0, 0], [0, 0, 0.25]), 1e-14)


def test_a_joint_belongs_to_the_link_before_it():
    d = sm.dynamics(sm.RigidChain(arm(), 2))
    link = screw([0, 0.4, 0], [0, 0, 0]) @ screw([0, 0, 0], [0, 0, 0.2])
    beyond = link @ screw([0, -1.0, 0], [0, 0, 0]) @ screw([0, 0, 0], [0, 0, 0.1])
    assert_close(d.pose([0.4, -1.0], [0.5, 0.75]), np.array([link, beyond]), 1e-14)


def test_a_tip_force_acts_through_the_jacobian():
    force = {"tip_force_x": 0.2, "tip_force_y": -0.1, "tip_force_z": 0.3}
    d = sm.dynamics(sm.GVS(arm(gravity=0, **force), 2, spatial=True))
    q, _, _ = states(d)
    assert_close(d.gravity(q), -d.jacobian(q)[:3].T @ list(force.values()), 1e-13)


def test_mobility_is_the_response_to_a_wrench():
    d = dynamics_of("gvs in space")
    q, _, _ = states(d)
    rows = np.vstack(d.jacobian(q, [0.4, 1]))
    assert_close(d.mobility(q, [0.4, 1]), rows @ np.linalg.inv(d.mass(q)) @ rows.T, 1e-9)
    assert_close(d.mobility(q, 1), d.mobility(q, [0.4, 1])[6:, 6:], 1e-12)
    link = sm.dynamics(sm.RigidChain(arm(), 1, theory="euler-bernoulli"))
    assert link.mobility([0.0])[0, 0] == pytest.approx(3 / (1062 * np.pi * 0.02**2 * 0.4), rel=1e-12)


def test_a_custom_model_has_positions_and_no_orientation():
    d = dynamics_of("custom")
    q = np.array([0.7, -1.2])
    jacobian = d.jacobian(q, 0.75)
    assert_close(jacobian[:3], np.array([np.cos(q), 0 * q, -np.sin(q)]) * [1, 0.5], 1e-10)
    assert np.isnan(jacobian[3:]).all()
    assert np.isnan(d.pose(q)[:3, :3]).all()
    np.testing.assert_array_equal(d.pose(q)[:3, 3], d.position(q))
    linear = d.jacobian(q)[:3]
    assert_close(d.mobility(q)[:3, :3], linear @ np.linalg.inv(d.mass(q)) @ linear.T, 1e-12)


@pytest.mark.parametrize("name", MODELS)
def test_locate_finds_the_shape_that_gave_the_points(name):
    d = dynamics_of(name)
    s = np.linspace(0.05, 1, 12)
    q, _, _ = states(d, 2)
    points = d.position(q, s)
    found = d.locate(points, s)
    assert_close(d.position(found, s), points, 1e-9)
    if "space" not in name:  # In space, a twist can leave the backbone where it is.
        np.testing.assert_allclose(found, q, atol=1e-7)


def test_locate_follows_a_full_curl_and_averages_noise():
    d = sm.dynamics(sm.PCC(arm(), 3))
    s = np.linspace(0.1, 1, 10)
    q = np.array([2.0, 2.2, 1.9])
    points = d.position(q, s) + np.random.default_rng(0).normal(size=(10, 3)) * 1e-3
    found = d.locate(points[:, ::2], s)
    np.testing.assert_allclose(found, q, atol=0.1)
    gradient = np.einsum("sc,scn->n", d.position(found, s) - points, d.jacobian(found, s)[:, :3])
    np.testing.assert_allclose(gradient, 0, atol=1e-10)


def test_what_the_points_leave_open_takes_the_least_energy():
    d = sm.dynamics(sm.PCC(arm(gravity=0), 5))
    tip = d.position([0.5, 0.1, 0.6, -0.2, 0.3])
    q = d.locate(tip)
    assert_close(d.position(q), tip, 1e-10)
    # Such a shape is held by a force at the tip alone.
    linear = d.jacobian(q)[[0, 2]]
    force = np.linalg.lstsq(linear.T, d.elastic(q))[0]
    assert_close(linear.T @ force, d.elastic(q), 1e-3)
    guess = q + np.array([0.2, -0.4, 0, 0.4, -0.2])
    assert_close(d.locate(d.position(guess), guess=guess), guess, 1e-12)
