"""`orbit_damping`, `least_rate` and `axial_strain`, against closed forms."""

import numpy as np
import pytest
from scipy.integrate import quad

import softmodes as sm
from tests.robots import ARM_KEYS, arm

pytestmark = pytest.mark.filterwarnings("ignore::softmodes.errors.SoftmodesWarning")

LENGTH = ARM_KEYS["length"]
AREA = np.pi * ARM_KEYS["radius"] ** 2
EA = ARM_KEYS["young_modulus"] * AREA
MASS = ARM_KEYS["density"] * AREA * LENGTH


def link(**keys):
    """One rigid link on a spring: without gravity, a linear oscillator at every amplitude."""
    return sm.RigidChain(arm(**{"gravity": 0} | keys), 1, theory="euler-bernoulli")


def growth(z):
    return abs(1 + z + z**2 / 2 + z**3 / 6 + z**4 / 24)


def test_small_orbits_have_rayleighs_damping_ratios():
    found = sm.modes(sm.PCC(arm(gravity=0, damping_time=2e-3, drag=0.5), 3), 3, [1e-12])
    omega = 2 * np.pi * found.linear_frequency.values
    np.testing.assert_allclose(found.orbit_damping[:, 0], 2e-3 * omega / 2 + 0.5 / (2 * omega), rtol=1e-7)


def test_a_damping_ratio_is_that_of_the_first_mode_under_load_too():
    found = sm.modes(sm.Polynomial(arm(damping_ratio=0.05, tilt="60 deg"), 3), 1, [1e-10])
    assert found.orbit_damping.item() == pytest.approx(0.05, rel=1e-6)


def test_a_large_swing_loses_its_drag_times_its_action():
    energy, drag = 1.5, 0.4
    found = sm.modes(link(gravity=9.81, drag=drag), 1, [energy])
    top = found.generator.item()
    weight = MASS * 9.81 * LENGTH / 2
    inertia = MASS * LENGTH**2 / 3
    spring = inertia * (2 * np.pi * found.linear_frequency.item()) ** 2 - weight

    def momentum(angle):
        return np.sqrt(2 * inertia * (energy - spring * angle**2 / 2 - weight * (1 - np.cos(angle))))

    action = 4 * quad(momentum, 0, top)[0]
    assert top > 1
    assert found.orbit_damping.item() == pytest.approx(drag * action / (4 * np.pi * energy), rel=1e-6)


def test_without_damping_the_step_is_limited_on_the_imaginary_axis():
    found = sm.modes(sm.PCC(arm(), 4), 1, [0.01])
    assert found.orbit_damping.item() == 0
    assert found.least_rate.item() == pytest.approx(2 * np.pi * found.top_frequency.item() / 8**0.5)


def test_an_overdamped_mode_limits_the_step_on_the_real_axis():
    found = sm.modes(link(damping_ratio=5), 1, [0.01])
    pole = 2 * np.pi * found.top_frequency.item() * (5 + 24**0.5)
    reach = -min(np.roots([1, 4, 12, 24]).real)  # Where the growth is 1 again: 2.785.
    assert found.least_rate.item() == pytest.approx(pole / reach, rel=1e-9)


@pytest.mark.parametrize("damping_time", [1e-5, 1e-3, 3e-3, 0.1])
def test_the_least_rate_parts_stable_steps_from_unstable_ones(damping_time):
    found = sm.modes(sm.PCC(arm(gravity=0, damping_time=damping_time, drag=2), 4), 4, [1e-6])
    omega = 2 * np.pi * found.linear_frequency.values
    poles = np.concatenate([np.roots([1, 2 + damping_time * w**2, w**2]) for w in omega])
    rate = found.least_rate.item()
    assert growth(poles / (rate * (1 + 1e-6))).max() < 1 < growth(poles / (rate * (1 - 1e-6))).max()


def test_a_swinging_link_pulls_on_its_base_as_it_passes_the_middle():
    energy = 0.3
    found = sm.modes(link(), 1, [energy])
    spin_squared = 2 * energy / (MASS * LENGTH**2 / 3)
    assert found.axial_strain.item() == pytest.approx(MASS * spin_squared * LENGTH / 2 / EA, rel=1e-5)


def test_a_custom_model_has_no_damping_and_no_known_axial_force():
    found = sm.modes(sm.CustomModel(lambda q: np.eye(1), lambda q: 2 * q[0] ** 2, [0]), 1, [0.1])
    assert (found.orbit_damping.item(), found.is_inextensible.item()) == (0, 0)
    assert np.isnan(found.axial_strain.item())
    assert found.least_rate.item() == pytest.approx(2 / 8**0.5, rel=1e-6)
