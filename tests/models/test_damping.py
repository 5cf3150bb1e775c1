"""The damping matrix, and the three keys that set it."""

import numpy as np
import pytest

import softmodes as sm
from softmodes.analysis.prepared import prepare
from tests import oracle
from tests.robots import arm


def damped(model):
    prepared = prepare(model)
    return prepared.system.damped(prepared.modes.omega[0], prepared.modes.shapes[:, 0]), prepared.modes


@pytest.mark.parametrize(
    ("kind", "name"), [(sm.PCC, "pcc"), (sm.Polynomial, "polynomial"), (sm.RigidChain, "rigid")]
)
def test_damping_is_a_multiple_of_the_materials_stiffness_and_of_the_mass(kind, name):
    tendons = [{"offset": 0.01, "tension": 1, "stiffness": 500}]
    robot = arm(damping_time="2 ms", drag="0.5 /s", tendons=tendons)
    system, plain = damped(kind(robot, 3))[0], getattr(oracle, name)(robot, 3)
    state = np.random.default_rng(0).normal(size=(3, 3, 5)) / 2
    q, v, _ = state
    expected = 0.002 * plain.stiffness + 0.5 * plain.mass_and_bias(q.T, v.T)[0]
    np.testing.assert_allclose(system.damping(q[:, 0]), expected[0], rtol=1e-8, atol=1e-14)
    np.testing.assert_allclose(
        system.dissipation(state), np.einsum("im,mij,jm->m", v, expected, v), rtol=1e-8
    )


@pytest.mark.parametrize("kind", [sm.PCC, sm.GVS, sm.DER])
def test_a_damping_ratio_is_that_of_each_models_first_mode(kind):
    system, modes = damped(kind(arm(damping_ratio="2%", tip_mass=0.1, tilt=0.5), 3))
    rest = modes.equilibrium
    lower = -np.linalg.solve(rest.mass, np.hstack([rest.stiffness, system.damping(rest.q)]))
    roots = np.linalg.eigvals(np.vstack([np.eye(len(lower), 2 * len(lower), len(lower)), lower]))
    first = roots[np.argmin(np.abs(roots))]
    assert -first.real / abs(first) == pytest.approx(0.02, rel=1e-3)


def test_a_damping_ratio_is_never_taken_for_no_damping():
    prepared = prepare(sm.PCC(arm(damping_ratio=0.02), 1))
    with pytest.raises(RuntimeError, match="first linear mode"):
        prepared._free.damping(prepared.equilibrium.q)


@pytest.mark.parametrize("other", ["damping_time", "drag"])
def test_a_damping_ratio_stands_alone(other):
    with pytest.raises(sm.InputError, match=f"damping_ratio.*{other}"):
        arm(damping_ratio=0.02, **{other: 0.1})
