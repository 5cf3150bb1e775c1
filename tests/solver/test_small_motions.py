import re
from dataclasses import replace

import numpy as np
import pytest

import softmodes as sm
from softmodes.analysis.check import check
from softmodes.analysis.prepared import prepare
from softmodes.analysis.verify import MOTION_TOLERANCE, stray
from softmodes.schema import Status
from softmodes.solver.backbone.method import Backbone
from softmodes.solver.backbone.small_motion import small_orbit
from tests.beam import Beam

pytestmark = pytest.mark.filterwarnings("ignore::softmodes.SoftmodesWarning")


def horizontal(stiffness=None):
    """A silicone arm, held by a tendon if that has a `stiffness` (N/m)."""
    tendon = {"offset": "12 mm", "angle": "180 deg", "tension": 2, "stiffness": stiffness}
    tendons = [tendon] if stiffness else []
    return sm.PCC(
        sm.Rod(length=0.3, radius=0.015, material="dragon-skin-20", tilt="90 deg", tendons=tendons), 4
    )


@pytest.mark.parametrize("stiffness", [1e4, 1e7])
def test_a_held_tendon_has_its_linear_modes_at_small_energies(stiffness):
    model = horizontal(stiffness)
    modes = sm.modes(model, 2, [1e-11, 1e-10, 1e-8])
    linear = sm.linear_modes(model, 2, s=[1])
    np.testing.assert_allclose(modes.frequency / linear.linear_frequency, 1, rtol=1e-7)
    tip = np.linalg.norm(linear.displacement.sel(s=1), axis=1) / (2 * np.pi * linear.linear_frequency)
    np.testing.assert_allclose(modes.tip_amplitude / (tip * np.sqrt(2 * modes.energy)), 1, rtol=1e-3)


def test_offsets_give_the_ordinary_orbit_where_both_work():
    prepared = prepare(horizontal(1e4))
    energy = 5e-5
    ordinary = Backbone(prepared.system, prepared.modes, 0).orbit(energy)[0]
    small = small_orbit(prepared.system, prepared.modes, 0, energy)
    assert small.omega != pytest.approx(prepared.modes.omega[0], rel=1e-6)
    assert small.omega == pytest.approx(ordinary.omega, rel=1e-9)
    np.testing.assert_allclose(small.generator, ordinary.generator, atol=1e-9)


def test_the_check_of_a_small_orbit_notices_each_kind_of_error():
    prepared = prepare(horizontal(1e7))
    energy = 1e-9
    orbit = small_orbit(prepared.system, prepared.modes, 0, energy)
    assert not check(prepared, orbit, energy).fault
    assert check(prepared, orbit, energy * (1 + 1e-5)).fault
    assert check(prepared, replace(orbit, omega=orbit.omega * (1 + 3e-7)), energy).fault
    other_mode = prepared.modes.shapes[:, 1] * np.sqrt(2 * energy) / prepared.modes.omega[1]
    for harmonic in (0, 1, 2):
        amplitudes = orbit.amplitudes.copy()
        amplitudes[harmonic] += 1e-6 * other_mode
        assert check(prepared, replace(orbit, amplitudes=amplitudes), energy).fault


def test_time_integration_confirms_a_small_orbit():
    prepared = prepare(horizontal(1e7))
    orbit = small_orbit(prepared.system, prepared.modes, 0, 1e-10)
    assert stray(prepared, orbit, 1e-10) < MOTION_TOLERANCE


@pytest.mark.parametrize("stiffness", [None, 1e5, 1e7])
def test_a_motion_that_rounding_hides_gets_advice_that_works(stiffness):
    model = horizontal(stiffness)
    for message in sm.modes(model, 1, [1e-30, 1e-20]).message.values.ravel():
        advised = float(re.search(r"more energy than (\S+) J", message)[1])
        assert (sm.modes(model, 2, [advised]).status == Status.converged).all()


def test_a_hidden_motion_does_not_stop_shooting():
    mode = sm.modes(horizontal(), 1, [1e-30, 1e-4], method="shooting").sel(mode=1)
    assert mode.status.values.tolist() == [Status.not_converged, Status.converged]
    assert "more energy" in mode.message[0].item()


def test_a_custom_model_with_its_own_gradient_has_small_motions_too():
    beam = Beam()
    load = 2000 * beam.mass.sum(axis=1)
    model = sm.CustomModel(
        beam.mass,
        lambda q: beam.potential(q) - q @ load,
        beam.rest,
        gradient=lambda q: beam.gradient(q) - load,
        batched=True,
    )
    modes = sm.modes(model, 1, [1e-7])
    np.testing.assert_allclose(modes.frequency.item(), modes.linear_frequency.item(), rtol=1e-7)
