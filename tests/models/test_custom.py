"""Models made from M(q) and V(q): their dynamics, their orbits in any units, and their bad input."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import ellipk

import softmodes as sm
from softmodes import models
from softmodes.errors import ModelError
from softmodes.schema import ModeClass, Status
from tests import oracle
from tests.robots import arm
from tests.systems import double_pendulum, duffing, omega, pendulum, two_masses


def unit(size):
    return lambda q: np.eye(size)


def copy_of_pcc(order, **changes):
    rod = oracle.pcc(arm(**changes), order)
    return sm.CustomModel(lambda q: rod.mass_and_bias(q, 0 * q)[0], rod.potential, np.zeros(order))


@pytest.mark.parametrize("method", ["backbone", "shooting"])
@pytest.mark.parametrize(
    ("system", "energies", "expected"),
    [
        (pendulum, [1], [[2 * np.pi / 7.4162987092]]),
        (duffing, [0.75], [[2 * np.pi / 4.7680220291]]),
        (
            two_masses,
            [1, 10, 100],
            [[1.06590677, 1.20690547, 1.31643598], [1.75150118, 2.02958583, 3.29521333]],
        ),
        (double_pendulum, [1], [[0.73474595], [1.13370686]]),
    ],
)
def test_small_systems_match_their_known_frequencies(system, energies, expected, method):
    found = sm.modes(system(), len(expected), energies, method=method)
    np.testing.assert_allclose(omega(found), expected, rtol=1e-8)
    assert (found.residual < 1e-7).all()


def test_differences_give_the_exact_dynamics_of_a_rod():
    custom, rod = models.build(copy_of_pcc(3, tilt=0.5)), models.build(sm.PCC(arm(tilt=0.5), 3)).refined()
    state = np.random.default_rng(0).normal(size=(3, 3, 5)) * np.array([0.5, 5, 50])[:, None, None]
    exact, slopes = rod.forces(state), rod.slopes(state)
    np.testing.assert_allclose(custom.forces(state)[:-1], exact[:-1], atol=1e-10 * np.abs(exact).max())
    np.testing.assert_allclose(np.diff(custom.forces(state)[-1]), np.diff(exact[-1]), atol=1e-10)
    for system, tolerance in ((custom, 1e-8), (custom.scout(), 1e-4)):
        for order in range(3):
            bound = tolerance * np.abs(slopes[:, :, order]).max()
            np.testing.assert_allclose(system.slopes(state)[:, :, order], slopes[:, :, order], atol=bound)


@pytest.mark.parametrize(("length", "energy"), [(1e-6, 1e-18), (1e3, 1e9), (1e-9, 1.0), (1.0, 1e-20)])
def test_units_do_not_matter(length, energy):
    model = sm.CustomModel(
        lambda q: energy / length**2, lambda q: energy * (1 - np.cos(q[0] / length)), [0.3 * length]
    )
    shares = np.array([1e-6, 1.0])
    found = sm.modes(model, 1, energy * shares)
    np.testing.assert_allclose(omega(found)[0], np.pi / 2 / ellipk(shares / 2), rtol=1e-9)
    np.testing.assert_allclose(found.generator[0, -1], np.pi / 2 * length, rtol=1e-8)


@pytest.mark.parametrize(("guess", "bottom"), [(np.pi / 2, 0), (np.pi, 2 * np.pi), (100.0, 32 * np.pi)])
def test_the_equilibrium_is_found_from_an_inflection_a_summit_or_afar(guess, bottom):
    found = sm.modes(sm.CustomModel(unit(1), lambda q: 50 - np.cos(q[0]), [guess]), 1, [1])
    np.testing.assert_allclose(found.equilibrium, bottom, atol=1e-9)
    np.testing.assert_allclose(1 / found.frequency, 7.4162987092, rtol=1e-8)


def test_a_linear_system_has_its_linear_frequencies_at_any_energy():
    model = sm.CustomModel(unit(2), lambda q: q @ q - q[0] * q[1] - 3 * q[0], [0, 0])
    found = sm.modes(model, 2, [1e-6, 1, 1e9])
    np.testing.assert_allclose(omega(found), np.sqrt([[1] * 3, [3] * 3]), rtol=1e-9)
    np.testing.assert_allclose(found.equilibrium, [2, 1], rtol=1e-10)


def test_steps_shrink_near_a_wall():
    found = sm.modes(sm.CustomModel(unit(1), lambda q: -np.log(1 - q[0] ** 2), [0]), 1, [3])
    reach = np.sqrt(1 - np.exp(-3))
    quarter = quad(
        lambda a: reach * np.cos(a) / np.sqrt(6 + 2 * np.log(1 - (reach * np.sin(a)) ** 2)), 0, np.pi / 2
    )
    np.testing.assert_allclose(1 / found.frequency, 4 * quarter[0], rtol=1e-8)


def fenced(q):
    if abs(q[0]) > 1.01:
        raise ValueError("outside the table")
    return q[0] ** 2 / 2 + q[0] ** 4 / 4


@pytest.mark.parametrize("method", ["backbone", "shooting"])
def test_a_function_need_only_cover_the_orbit(method):
    model = sm.CustomModel(unit(1), fenced, [0])
    np.testing.assert_allclose(
        1 / sm.modes(model, 1, [0.75], method=method).frequency, 4.7680220291, rtol=1e-8
    )
    with pytest.raises(
        ModelError, match=r"potential\(q\) raised ValueError: outside the table, at q = \[-?1\."
    ):
        sm.modes(model, 1, [2], method=method)


def test_a_function_may_overwrite_its_argument_and_reuse_its_result():
    shared = np.empty((2, 2))

    def mass(q):
        shared[:] = double_pendulum().mass(q)
        q[:] = np.nan
        return shared

    found = sm.modes(sm.CustomModel(mass, double_pendulum().potential, [0, 0]), 1, [1])
    np.testing.assert_allclose(omega(found), 0.73474595, rtol=1e-8)


@pytest.mark.parametrize(
    ("mass", "potential", "message"),
    [
        (lambda q: [[1, 0.1], [0, 1]], None, r"mass\(q\) is not symmetric"),
        (lambda q: [[1, 2], [2, 1]], None, r"mass\(q\) is not positive definite"),
        (lambda q: np.diag([1, 0]), None, r"mass\(q\) is not positive definite"),
        (lambda q: np.diag([1 - q[0] ** 2, 1]), None, r"mass\(q\) is not positive definite"),
        (lambda q: np.ones(2), None, r"mass\(q\) returned shape \(2,\), not shape \(2, 2\)"),
        (lambda q: np.eye(2) * np.nan, None, r"mass\(q\) returned NaN"),
        (lambda q: np.eye(2) * 1j, None, r"mass\(q\) returned values of type complex128"),
        (lambda q: 1 / 0, None, r"mass\(q\) raised ZeroDivisionError"),
        (None, lambda q: q * q, r"potential\(q\) returned shape \(2,\), not one number"),
        (None, lambda q: None, r"potential\(q\) returned None"),
        (None, lambda q: np.inf, r"potential\(q\) returned infinity"),
        (None, lambda q: np.float32(q @ q), r"potential\(q\) returned float32"),
        (None, lambda q: q[2], r"potential\(q\) raised IndexError"),
        (None, lambda q: q[0] ** 2, r"potential\(q\) .* along \[0, 1\], as in a rigid-body mode"),
        (
            None,
            lambda q: 1 - np.cos(q[0] - 0.7 * q[1]),
            r"potential\(q\) .* along \[0.7, 1\], as in a rigid-body",
        ),
        (None, lambda q: (q @ q - 1) ** 2, r"potential\(q\) .* as in a rigid-body mode"),
        (None, lambda q: q @ q + abs(q[0]) ** 3, r"potential\(q\) is not smooth at its minimum"),
    ],
)
def test_bad_functions_are_named_with_the_configuration(mass, potential, message):
    model = sm.CustomModel(mass or unit(2), potential or (lambda q: q[0] ** 2 + 5 * q[1] ** 2), [0.1, 0.2])
    with pytest.raises(ModelError, match=message + r".*, at q = \[[-\d.e]+, [-\d.e]+\]$"):
        sm.modes(model, 1, [2])


@pytest.mark.parametrize(
    ("position", "message"),
    [
        (lambda q, s: [1, 2, 3, 4], "returned shape"),
        (lambda q, s: [q[0] * s, np.sqrt(s - 0.5)], "returned NaN"),
    ],
)
def test_a_bad_position_is_named(position, message):
    with pytest.raises(ModelError, match=rf"position\(q, [\d.]+\) {message}.*at q = \["):
        sm.modes(sm.CustomModel(unit(1), lambda q: q @ q, [0], position), 1, [1])


@pytest.mark.parametrize("potential", [lambda q: q @ q, lambda q: -np.cos(q[0])])
def test_a_link_in_space_bends_whether_or_not_its_spring_is_linear(potential):
    link = sm.CustomModel(1, potential, [0], lambda q, s: [s * np.sin(q[0]), 0, s * np.cos(q[0])])
    assert sm.linear_modes(link).mode_class.item() == ModeClass.bend_x


def test_a_potential_without_a_minimum_is_an_unstable_equilibrium():
    found = sm.modes(sm.CustomModel(unit(1), lambda q: -q @ q, [0]), 1, [1])
    assert found.status.item() == Status.unstable_equilibrium
    assert "potential(q) has no minimum" in found.message.item()


def test_a_huge_offset_is_named_as_the_cause():
    found = sm.modes(sm.CustomModel(unit(1), lambda q: 1e8 - np.cos(q[0]), [0]), 1, [1])
    assert found.status.item() == Status.not_converged
    assert "rounding hides" in found.message.item()


@pytest.mark.parametrize(("task_space", "bound"), [("position", 1e-9), ("orientation", 1e-8)])
def test_a_custom_copy_of_a_model_has_no_distance_from_it(task_space, bound):
    def position(q, s):
        return (
            0.4
            * s
            * np.array([np.sin(q[0] * s / 2) * np.sinc(q[0] * s / 2 / np.pi), np.sinc(q[0] * s / np.pi)])
        )

    plain = copy_of_pcc(1)
    model = sm.CustomModel(plain.mass, plain.potential, [0.0], position)
    found = sm.compare(model, sm.PCC(arm(), 1), 1, [0.3], task_space=task_space)
    assert found.frechet_max.item() < bound
    assert abs(found.frequency_error.item()) < 1e-9
    assert found.coherence.min() > 1 - 1e-6


def test_two_custom_models_compare_in_space_over_their_own_length():
    def swing(stiffness, position):
        return sm.CustomModel(unit(1), lambda q: stiffness * q @ q / 2, [0], position)

    flat, askew = swing(1, lambda q, s: [q[0] * s, 2 * s]), swing(4, lambda q, s: [q[0] * s, q[0] * s, 2 * s])
    found = sm.compare(flat, askew, 1, [0.5]).squeeze()
    np.testing.assert_allclose(found.frechet.sel(s=1), [0.5, 0.5, 0], atol=1e-9)
    np.testing.assert_allclose(found.frechet_integral, [0.5, 0.5, 0], atol=1e-9)
    assert found.frequency_error == pytest.approx(-0.5)
