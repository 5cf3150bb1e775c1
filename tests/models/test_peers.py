"""Agreement with other libraries. `pip install ".[peers]"` brings them."""

import numpy as np
import pytest
from scipy.linalg import eigh

import softmodes as sm
from softmodes.analysis.prepared import prepare
from tests.dynamics.cases import assert_close, states
from tests.robots import arm


def test_a_rigid_chain_agrees_with_pinocchio():
    pinocchio = pytest.importorskip("pinocchio")
    from benchmarks.peer_pinocchio import chain, pinocchio_peer

    (model, spring), ours = chain(arm(tilt=0.6), 10), prepare(sm.RigidChain(arm(tilt=0.6), 10)).system
    data, state = model.createData(), np.random.default_rng(0).normal(size=(3, 10))
    forces = pinocchio.rnea(model, data, *state) + spring * state[0]
    np.testing.assert_allclose(ours.forces(state[..., None])[:-1, 0], forces, rtol=1e-11)
    by_q, by_speed, mass = pinocchio.computeRNEADerivatives(model, data, *state)
    expected = np.stack([by_q + spring * np.eye(10), by_speed, mass], axis=-1)
    np.testing.assert_allclose(ours.slopes(state[..., None])[:-1, ..., 0], expected, atol=1e-13)
    peer = pinocchio_peer(arm(), 10)
    omega = np.sqrt(eigh(peer.stiffness, peer.mass)[0])
    np.testing.assert_allclose(prepare(sm.RigidChain(arm(), 10)).modes.omega, omega, rtol=1e-10)


def exact_gauss(count, a=0.0, b=1.0):
    """SoRoMoX 0.5 finds its Gauss points to single precision only, which shows as 1e-7 in the forces."""
    import jax.numpy as jnp

    nodes, weights = np.polynomial.legendre.leggauss(count)
    return a + (b - a) * jnp.r_[0, (nodes + 1) / 2, 1], (b - a) * jnp.r_[0, weights / 2, 0], count + 2


@pytest.mark.parametrize("spatial", [False, True])
def test_pcs_agrees_with_soromox(spatial, monkeypatch):
    pytest.importorskip("soromox")
    for module in ("pcs", "planar_pcs"):
        monkeypatch.setattr(f"soromox.systems.pcs.{module}.gauss_quadrature", exact_gauss)
    from benchmarks.peer_soromox import coordinates, inverse_dynamics, rod, soromox_peer

    model = sm.PCS(arm(), 2, spatial=spatial)
    ours, theirs, to_theirs = prepare(model), rod(arm(), 2, spatial, model.strains, 10), coordinates(model)
    size = np.repeat([0.6 if s.startswith(("bend", "twist")) else 0.01 for s in model.strains], 2)
    state = np.random.default_rng(0).normal(size=(3, model.dofs)) * size * [[1], [10], [100]]
    forces = to_theirs.T @ inverse_dynamics(theirs, *(state @ to_theirs.T))
    np.testing.assert_allclose(ours.system.forces(state[..., None])[:-1, 0], forces, rtol=1e-9)
    mass = to_theirs.T @ theirs.inertia_matrix(to_theirs @ state[0]) @ to_theirs
    np.testing.assert_allclose(ours.system.slopes(state[..., None])[:-1, :, 2, 0], mass, atol=1e-11)
    peer = soromox_peer(theirs, model.dofs)
    np.testing.assert_allclose(ours.modes.omega, np.sqrt(eigh(peer.stiffness, peer.mass)[0]), rtol=1e-7)


def test_the_terms_of_the_dynamics_agree_with_soromox(monkeypatch):
    pytest.importorskip("soromox")
    monkeypatch.setattr("soromox.systems.pcs.pcs.gauss_quadrature", exact_gauss)
    from soromox.actuation import ThreadlikeActuator, ThreadlikeRouting

    from benchmarks.peer_soromox import coordinates, rod

    tendon = {"offset": 0.015, "offset_end": 0.007, "angle": 0.6}
    chamber = {"offset": -0.008, "area": 2e-4, "pressure": 0, "end": 0.2}
    model = sm.PCS(arm(tilt=0.7, tendons=[tendon], chambers=[chamber]), 2, spatial=True)
    outward = np.array([[0, np.cos(0.6), np.sin(0.6)]])
    pulling = ThreadlikeRouting.linear(intercept=0.015 * outward, slope=-0.02 * outward, end_segment_index=1)
    pushing = ThreadlikeRouting.linear(intercept=np.array([[0, -0.008, 0]]))
    actuators = (
        ThreadlikeActuator.tendons(pulling),
        ThreadlikeActuator.pressure_chambers(pushing, effective_areas=np.array([2e-4])),
    )
    theirs = rod(model.robot, 2, True, model.strains, 12, actuators=actuators)
    to_theirs = coordinates(model)
    d = sm.dynamics(model)
    q, v, _ = states(d)
    strain, speed = to_theirs @ q, to_theirs @ v

    assert_close(d.mass(q), to_theirs.T @ theirs.inertia_matrix(strain) @ to_theirs, 1e-8)
    # A Coriolis matrix is not unique, and SoRoMoX's is not Christoffel's.
    coriolis = to_theirs.T @ theirs.coriolis_matrix(strain, speed) @ to_theirs
    assert_close(d.coriolis(q, v) @ v, coriolis @ v, 1e-8)
    assert_close(d.gravity(q), to_theirs.T @ theirs.gravitational_force(strain), 1e-8)
    assert_close(d.elastic(q), to_theirs.T @ theirs.elastic_force(strain), 1e-8)
    u = np.array([4.0, 2e4])
    actuation = to_theirs.T @ theirs.actuation_matrix(strain)
    assert_close(d.actuation(q) * u, actuation * u, 1e-8)
    travel = theirs.actuator_coordinates(strain) - theirs.actuator_coordinates(to_theirs @ d.equilibrium)
    assert_close(d.actuator_coordinates(q) * u, travel * u, 1e-8)
    mass, bias, gravity = theirs.dynamics_terms(strain, speed)
    force = theirs.actuation_matrix(strain) @ u - bias - gravity - theirs.elastic_force(strain)
    assert_close(to_theirs @ d.forward(q, v, u), np.linalg.solve(mass, force), 1e-8)

    axes = [1, 2, 0]  # Our x, y and z among theirs.
    pose = np.asarray(theirs.forward_kinematics(strain, 0.31))
    assert_close(d.pose(q, 0.775), pose[np.ix_([*axes, 3], [*axes, 3])], 1e-8)
    angular, linear = np.split(np.asarray(theirs.jacobian(strain, 0.31)) @ to_theirs, 2)
    assert_close(d.jacobian(q, 0.775), np.vstack([linear[axes], angular[axes]]), 1e-8)
