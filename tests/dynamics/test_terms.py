"""What the terms of the equations of motion must satisfy, for every kind of model."""

import numpy as np
import pytest

import softmodes as sm
from softmodes.analysis.prepared import prepare
from tests.dynamics.cases import MODELS, assert_close, dynamics_of, rate, states
from tests.robots import arm


@pytest.fixture(params=MODELS)
def d(request):
    return dynamics_of(request.param)


def test_the_terms_sum_to_the_inverse_dynamics(d):
    q, v, a = states(d)
    inertial = d.mass(q) @ a + d.coriolis(q, v) @ v
    assert_close(inertial + d.damping(q) @ v + d.gravity(q) + d.elastic(q), d.inverse(q, v, a), 1e-12)


def test_they_are_the_equations_that_the_modes_solve(d):
    q, v, a = states(d)
    expected = d._prepared.system.forces(np.stack([q, v, a])[..., None])[:-1, 0]
    assert_close(d.inverse(q, v, a) - d.damping(q) @ v - d.actuation(q) @ d.nominal, expected, 1e-12)
    np.testing.assert_allclose(d.equilibrium, prepare(d.model).equilibrium.q, atol=1e-7)


def test_the_rate_of_the_mass_less_twice_coriolis_is_skew(d):
    q, v, _ = states(d)
    coriolis = d.coriolis(q, v)
    assert_close(coriolis + coriolis.T, rate(d.mass, q, v, 1e-4), 1e-8)


def test_power_balances(d):
    q, v, _ = states(d)
    u = d.nominal * 1.5
    power = rate(lambda q: d.energy(q, v), q, v, 1e-4) + rate(lambda v: d.energy(q, v), v, d.forward(q, v, u))
    scale = np.abs(v) @ np.abs(d.elastic(q))
    assert power == pytest.approx(v @ (d.actuation(q) @ u - d.damping(q) @ v), abs=1e-8 * scale)
    assert d.energy(d.equilibrium, 0 * v) == pytest.approx(0, abs=1e-15)


def test_the_actuation_is_the_gradient_of_the_actuator_coordinates(d):
    q, _, _ = states(d)
    gradient = rate(d.actuator_coordinates, q, np.eye(d.dofs), 1e-4)
    assert d.actuation(q).shape == (d.dofs, len(d.inputs))
    for found, expected in zip(d.actuation(q).T, gradient.T, strict=True):
        assert_close(found, expected, 1e-8)
    np.testing.assert_allclose(d.actuator_coordinates(d.equilibrium), 0, atol=1e-15)


def test_forward_inverts_inverse(d):
    q, v, _ = states(d, 11)
    u = d.nominal * np.linspace(1, 2, 11)[:, None]
    a = d.forward(q, v, u)
    error = d.inverse(q, v, a) - np.einsum("mij,mj->mi", d.actuation(q), u)
    assert np.abs(error).max() < 1e-10 * np.abs(d.inverse(q, v, 0 * a)).max()
    np.testing.assert_array_equal(d.forward(q[3], v[3], u[3]), a[3])


def test_the_linearization_is_the_derivative_of_forward(d):
    q, v, _ = states(d)
    n = d.dofs

    def flow(x):
        return np.hstack([x[:, n : 2 * n], d.forward(x[:, :n], x[:, n : 2 * n], x[:, 2 * n :])])

    point = np.concatenate([q, v, d.nominal])
    steps = np.concatenate([np.full(n, 0.1), np.full(n, 100), 10 * d.nominal])
    expected = rate(flow, point, np.diag(steps)).T / steps
    by_state, by_input = d.linearize(q, d.nominal, v=v)
    assert_close(by_state[:, :n], expected[:, :n], 1e-7)
    assert_close(by_state[:, n:], expected[:, n : 2 * n], 1e-7)
    assert_close(by_input * d.nominal, expected[:, 2 * n :] * d.nominal, 1e-7)


def test_at_rest_it_has_the_linear_modes(d):
    stiffness = -d.linearize()[0][d.dofs :, : d.dofs]
    omega = np.sqrt(np.sort(np.linalg.eigvals(stiffness).real))
    np.testing.assert_allclose(omega[:2], prepare(d.model).modes.omega[:2], rtol=1e-6)


def test_statics_is_stable_and_at_rest(d):
    u = d.nominal * np.linspace(3, 0.5, len(d.inputs))
    q = d.statics(u)
    balance = d.gravity(q) + d.elastic(q) - d.actuation(q) @ u
    np.testing.assert_allclose(balance, 0, atol=1e-10)
    assert np.linalg.eigvals(d.linearize(q, u)[0][d.dofs :, : d.dofs]).real.max() < 0
    np.testing.assert_array_equal(d.statics(d.nominal), d.equilibrium)


def test_statics_is_the_equilibrium_of_a_robot_with_those_inputs():
    def model(tension, pressure):
        chamber = {"name": "air", "offset": 0.01, "area": 1e-4, "pressure": pressure}
        return sm.PCS(arm(tilt=1.0, tendons=[{"offset": -0.015, "tension": tension}], chambers=[chamber]), 3)

    d = sm.dynamics(model(0, 0))
    assert d.inputs == ("1", "air")
    found = d.statics({"1": [5, 60], "air": 3e4})
    for q, tension in zip(found, [5, 60], strict=True):
        np.testing.assert_allclose(q, prepare(model(tension, 3e4)).equilibrium.q, atol=1e-7)


def test_a_straight_tendon_and_chamber_have_their_closed_forms():
    parts = {"tendons": [{"offset": 0.01}], "chambers": [{"offset": 0.005, "area": 2e-4, "pressure": 0}]}
    d = sm.dynamics(sm.PCC(arm(gravity=0, **parts), 1, theory="extensible"))
    assert d.inputs == ("tendons.1", "chambers.1")
    assert d.coordinates == ("bend_x_1", "stretch_1")
    q = np.array([0.8, 0.02])
    assert_close(d.actuation(q), np.array([[0.01, -0.005 * 2e-4], [-1, 2e-4]]), 1e-14)
    assert_close(d.actuator_coordinates(q), q @ d.actuation(q), 1e-13)
    assert_close(d.elastic(q), 0.66e6 * np.pi * np.array([0.02**4 / 4, 0.02**2]) / 0.4 * q, 1e-13)
    assert not d.gravity(q).any()


@pytest.mark.parametrize("spatial", [False, True])
def test_a_held_tendon_goes_slack_and_never_pushes(spatial):
    held = sm.dynamics(
        sm.PCC(arm(tendons=[{"offset": 0.01, "tension": 2, "stiffness": 500}]), 2, spatial=spatial)
    )
    free = sm.dynamics(sm.PCC(arm(tendons=[{"offset": 0.01}]), 2, spatial=spatial))
    q, v, _ = states(held, 20)
    whole = 2 - 500 * held.actuator_coordinates(q)
    assert 3 < (whole < 0).sum() < 17
    pull = np.maximum(whole, 0)
    assert_close(held.forward(q, v), free.forward(q, v, pull), 1e-10)
    assert_close(
        held.elastic(q), free.elastic(q) + (held.actuation(q) @ (2 - whole)[..., None])[..., 0], 1e-12
    )

    slack = np.argmin(whole)
    by_state, by_input = held.linearize(q[slack])
    assert_close(by_state, free.linearize(q[slack])[0], 1e-10)
    assert not by_input.any()
    np.testing.assert_allclose(held.statics([-50.0]), free.equilibrium, atol=1e-12)


def test_a_held_tendon_with_no_tension_is_taut_at_rest():
    model = sm.PCC(arm(tilt=0.9, tendons=[{"offset": 0.01, "stiffness": 5000}]), 2)
    by_state, by_input = sm.dynamics(model).linearize()
    omega = np.sort(np.linalg.eigvals(by_state).imag)[2:]
    np.testing.assert_allclose(omega, prepare(model).modes.omega, rtol=1e-8)
    assert by_input.any()


def test_a_damping_ratio_is_that_of_the_first_mode():
    poles = np.linalg.eigvals(sm.dynamics(sm.PCC(arm(gravity=0, damping_ratio=0.03), 3)).linearize()[0])
    first = poles[np.abs(poles).argmin()]
    assert -first.real / abs(first) == pytest.approx(0.03, rel=1e-9)


def test_a_stored_generator_has_its_energy():
    model = sm.Polynomial(arm(tendons=[{"offset": 0.01, "tension": 3, "stiffness": 50}]), 3)
    d = sm.dynamics(model)
    q = sm.modes(model, 1, [0.01, 0.3]).generator.values[0]
    np.testing.assert_allclose(
        d.energy(q, 0 * q) - d.actuator_coordinates(q) @ d.nominal, [0.01, 0.3], rtol=1e-7
    )
