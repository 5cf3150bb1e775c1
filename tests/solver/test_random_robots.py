"""A sample of the robots of `benchmarks/robustness.py`: one of each kind of model."""

import numpy as np
import pytest

from softmodes.analysis.prepared import prepare
from softmodes.schema import Status
from softmodes.solver.backbone import harmonic_balance
from softmodes.solver.backbone.method import Backbone
from tests.random_robots import MODELS, first_mode, random_model


@pytest.mark.parametrize("seed", range(len(MODELS)))
def test_mode_1_has_an_orbit_up_to_a_large_amplitude(seed):
    assert (first_mode(seed)["status"] == Status.converged).all()


@pytest.mark.parametrize("seed", [0, 2, 3, 6])
def test_shooting_finds_the_same_small_orbits(seed):
    ours, theirs = (first_mode(seed, method)["frequency"][:2] for method in ("backbone", "shooting"))
    np.testing.assert_allclose(ours, theirs, rtol=1e-7)


def test_the_band_saves_work_and_keeps_the_orbit(monkeypatch):
    prepared = prepare(random_model(7))
    energy = 0.5 * prepared.system.energy_scale

    def solve():
        backbone = Backbone(prepared.system, prepared.modes, 0)
        orbit, reason = backbone.orbit(energy)
        assert not reason
        return orbit, backbone.budget.spent

    banded, less = solve()
    monkeypatch.setattr(harmonic_balance, "_LEAST_BANDED", 1000)
    plain, more = solve()
    assert less < more / 2
    np.testing.assert_allclose(banded.generator, plain.generator, atol=1e-8)
