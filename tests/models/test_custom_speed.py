"""Constant mass matrices, users' derivatives and batches: the same orbits from fewer calls, or an error."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import quad

import softmodes as sm
from softmodes import models
from softmodes.errors import ModelError
from softmodes.schema import Status
from tests.beam import Beam
from tests.systems import double_pendulum, omega


def mass(q):
    coupling = np.cos(q[..., 0] - q[..., 1])
    return np.diag([2, 1]) + coupling[..., None, None] * (1 - np.eye(2))


def mass_gradient(q):
    return np.multiply.outer(np.sin(q[..., 0] - q[..., 1]), (1 - np.eye(2))[..., None] * [-1, 1])


PENDULUM = sm.CustomModel(
    mass,
    lambda q: -np.cos(q) @ [2, 1],
    [0.1, 0.0],
    lambda q, s: s * np.stack([np.sin(q).sum(axis=-1), np.cos(q).sum(axis=-1)], axis=-1),
    gradient=lambda q: np.sin(q) * [2, 1],
    hessian=lambda q: np.cos(q)[..., None] * np.diag([2, 1]),
    mass_gradient=mass_gradient,
)


def counted(calls, function):
    def wrapper(q):
        calls[function.__name__] += 1
        return function(q)

    return wrapper


def ramp(x):
    """Exactly 0 up to x = 0, and smooth enough for a cosine series."""
    return np.maximum(x, 0) ** 8


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("left_out", [(), ("hessian",), ("hessian", "gradient"), ("mass_gradient",)])
def test_given_derivatives_give_the_dynamics_that_differences_give(left_out, batched):
    system = models.build(replace(PENDULUM, batched=batched, **dict.fromkeys(left_out)))
    plain = models.build(double_pendulum())
    state = np.random.default_rng(0).normal(size=(3, 2, 5))
    np.testing.assert_allclose(system.forces(state), plain.forces(state), atol=1e-10)
    np.testing.assert_allclose(system.slopes(state), plain.slopes(state), atol=1e-8)
    np.testing.assert_allclose(system.scout().slopes(state, (1,)), plain.slopes(state, (1,)), atol=1e-4)


def test_batches_and_derivatives_serve_orbits_stability_and_metrics():
    plain = replace(double_pendulum(), position=PENDULUM.position)
    found = sm.compare(replace(PENDULUM, batched=True), plain, 1, [1], stability=True)
    np.testing.assert_allclose(omega(found), 0.73474595, rtol=1e-8)
    assert found.frechet_max.item() < 1e-8
    assert found.floquet_radius.item() == pytest.approx(1, abs=1e-5)


def test_a_beam_has_one_orbit_with_or_without_its_gradient():
    beam = Beam()
    fast = sm.modes(beam.model(mass=beam.mass, gradient=beam.gradient, batched=True), 1, [400])
    plain = sm.modes(beam.model(mass=beam.mass, batched=True), 1, [400])
    # The first is the root of cos x cosh x = 1, squared; the second is from benchmarks/custom_beam.py.
    assert 2 * np.pi * fast.linear_frequency.item() == pytest.approx(4.7300407449**2, rel=1e-5)
    np.testing.assert_allclose([omega(fast), omega(plain)], 24.10176152, rtol=1e-8)


def test_a_constant_mass_matrix_costs_three_calls_a_sample_and_a_gradient_one():
    beam = Beam(5)
    calls = Counter()
    model = beam.model(
        mass=counted(calls, lambda q: beam.mass * (np.sin(q[0]) ** 2 + np.cos(q[0]) ** 2)),
        potential=counted(calls, beam.potential),
        gradient=counted(calls, beam.gradient),
    )
    scout = models.build(model).scout()
    calls.clear()
    scout.forces(np.random.default_rng(0).normal(size=(3, 8, 10)))
    assert calls == {"<lambda>": 30, "potential": 10, "gradient": 10}


def test_a_mass_that_is_constant_only_near_rest_gives_its_true_period():
    def inertia(x):
        return 1 + ramp(abs(x) - 1)

    found = sm.modes(sm.CustomModel(lambda q: inertia(q[0]), lambda q: q @ q / 2, [0]), 1, [0.4, 1.7])
    quarter = quad(lambda angle: np.sqrt(inertia(3.4**0.5 * np.sin(angle))), 0, np.pi / 2, epsabs=1e-12)[0]
    assert quarter > 1.01 * np.pi / 2
    np.testing.assert_allclose(1 / found.frequency[0], [2 * np.pi, 4 * quarter], rtol=1e-8)


def test_a_mass_that_is_constant_along_a_motion_still_pushes_it_aside():
    model = sm.CustomModel(lambda q: np.diag([1 + q[1] * ramp(q[0] - 1), 1]), lambda q: q @ q / 2, [0, 0])
    state = np.array([[2.0, 0], [3, 0], [0, 0]])[..., None]
    np.testing.assert_allclose(models.build(model).forces(state)[:2, 0], [2, -4.5], rtol=1e-9)


def test_wide_steps_do_not_pass_over_a_narrow_feature():
    beam = Beam()
    q = 3 * np.linalg.solve(beam.stiffness, beam.mass.sum(axis=1)) * 400

    def potential(x):
        return beam.potential(x) + ramp(1 - ((x[..., 18] - q[18] - 0.1) / 0.3) ** 2)

    state = np.array([q, 0 * q, 0 * q])[..., None]
    forces = models.build(beam.model(mass=beam.mass, potential=potential, batched=True)).forces(state)
    assert forces[18, 0] - beam.gradient(q)[18] == pytest.approx(8 * (8 / 9) ** 7 * 0.2 / 0.09, rel=1e-5)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    ("key", "wrong", "entry"),
    [
        ("gradient", lambda q: -np.sin(q) * [2, 1], r"\d"),
        ("gradient", lambda q: np.sin(q) * [2, 1.00001], "1"),
        ("gradient", lambda q: np.sin(q) * [2, 1] + 1e-4 * q[..., ::-1] * [1, -1], r"\d"),
        ("hessian", lambda q: np.cos(q)[..., None] * [[2, 1e-4], [0, 1]], "0, 1"),
        ("mass_gradient", lambda q: mass_gradient(q).swapaxes(-1, -3), r"\d, \d, \d"),
    ],
)
def test_a_wrong_derivative_is_named_with_its_entry(key, wrong, entry, batched):
    model = replace(PENDULUM, batched=batched, **{key: wrong})
    with pytest.raises(
        ModelError, match=rf"^{key}\(q\) is not the derivative of .* \[{entry}\] .* at q = \["
    ):
        sm.linear_modes(model)


@pytest.mark.parametrize(("slip", "method"), [(1e-4, "backbone"), (-300, "backbone"), (1e-4, "shooting")])
def test_a_gradient_that_is_wrong_only_far_from_rest_gives_no_orbit_there(slip, method):
    model = sm.CustomModel(
        1, lambda q: q @ q / 2 + (q @ q) ** 2 / 4, [0], gradient=lambda q: q + q**3 + slip * ramp(q - 1.1)
    )
    assert 1 / sm.modes(model, 1, [0.75], method=method).frequency.item() == pytest.approx(4.7680220291)
    with pytest.raises(ModelError, match=r"^gradient\(q\) is not the derivative of potential"):
        sm.modes(model, 1, [6], method=method)


def test_a_mistake_in_the_softest_mode_alone_is_found():
    beam = Beam()
    model = beam.model(gradient=lambda q: beam.gradient(q) + 0.01 * q @ beam.mass)
    with pytest.raises(ModelError, match=r"^gradient\(q\) is not the derivative"):
        sm.linear_modes(model)


def test_a_right_gradient_is_not_blamed_for_a_kink_or_for_rounding():
    kinked = sm.CustomModel(
        1, lambda q: q @ q / 2 + max(q[0] - 1, 0) ** 2, [0], gradient=lambda q: q + 2 * max(q[0] - 1, 0)
    )
    noisy = sm.CustomModel(1, lambda q: 1e5 - np.cos(q[0]) - 1e5, [0], gradient=np.sin)
    state = np.zeros((3, 1, 2000))
    state[0] = np.random.default_rng(0).uniform(0.95, 1.05, 2000)
    for model in (kinked, noisy):
        assert models.build(model).forces(state)[0].tolist() == [model.gradient(q)[0] for q in state[0].T]


@pytest.mark.parametrize(
    ("key", "function", "message"),
    [
        ("potential", lambda q: np.sum(q * q), r"returned shape \(\), not shape \(\d+,\)"),
        ("mass", lambda q: np.eye(2), r"returned shape \(2, 2\), not shape \(1, 2, 2\)"),
        ("gradient", lambda q: np.sin(q.T), "returned shape"),
        ("gradient", lambda q: np.sin(q) * [2, 1] * (1 + np.std(q[:, 0])), "is batched, .* other rows"),
        ("position", lambda q, s: s * q / np.linalg.norm(q), "is batched, .* other rows"),
        ("hessian", lambda q: PENDULUM.hessian(q) if q[:, 0] < 9 else 0, "is batched, .* raised ValueError"),
    ],
)
def test_a_function_that_cannot_take_a_batch_is_named(key, function, message):
    with pytest.raises(ModelError, match=rf"^{key}\(q.*\) {message}"):
        sm.modes(replace(PENDULUM, batched=True, **{key: function}), 1, [1])


def test_one_row_outside_its_domain_does_not_cost_a_batch():
    def fenced(q):
        if np.abs(q).max() > 1.01:
            raise ValueError("outside the table")
        return q[:, 0] ** 2 / 2 + q[:, 0] ** 4 / 4

    model = sm.CustomModel(1, fenced, [0], batched=True)
    found = sm.modes(model, 1, [0.75])
    assert found.status.item() == Status.converged
    assert 1 / found.frequency.item() == pytest.approx(4.7680220291, rel=1e-8)
    with pytest.raises(ModelError, match=r"outside the table, at q = \[-?1\."):
        sm.modes(model, 1, [2])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gradient": None}, "hessian needs gradient"),
        ({"gradient": [1, 2]}, "gradient = .* a function"),
        ({"batched": "maybe"}, "batched"),
        ({"mass": np.eye(2)}, "no mass_gradient"),
        ({"mass": np.eye(3), "mass_gradient": None}, r"shape \(2, 2\)"),
        ({"mass": None, "mass_gradient": None}, "mass = None"),
        ({"mass": [[1, 2], [2, 1]], "mass_gradient": None}, "not positive definite"),
    ],
)
def test_bad_arguments_are_refused(changes, message):
    with pytest.raises(sm.InputError, match=message):
        sm.linear_modes(replace(PENDULUM, **changes))


def test_a_study_takes_derivatives_and_a_wrong_one_fails_only_its_robot(tmp_path, dask_client):
    (tmp_path / "swing.py").write_text(
        "import numpy as np, softmodes as sm\n"
        "def swing(robot, order):\n"
        "    gradient = lambda q: robot.length * np.sin(q)\n"
        "    return sm.CustomModel(1, lambda q: 1 - np.cos(q[:, 0]), [0], gradient=gradient, batched=True)\n"
    )
    (tmp_path / "study.toml").write_text(
        'robot = { length = 1, radius = 0.02, material = "dragon-skin-20" }\n'
        'models = [{ kind = "custom", order = 1, factory = "swing.py:swing" }]\n'
        "modes = { count = 1, energies = [1] }\n"
        "sweep = { length = [1, 2] }\n"
    )
    with pytest.warns(sm.SoftmodesWarning, match=r"gradient\(q\) is not the derivative"):
        found = sm.run(tmp_path / "study.toml", tmp_path / "out.zarr", dask_client).squeeze()
    assert found.status.values.tolist() == [Status.converged, Status.error]
    assert 1 / found.frequency.values[0] == pytest.approx(7.4162987092, rel=1e-8)
