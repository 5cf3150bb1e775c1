"""Batches, refusals, and what a `Dynamics` promises as an object."""

import inspect
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import softmodes as sm
from softmodes.analysis import plant
from softmodes.analysis.prepared import prepare
from tests.docs.pages import read
from tests.dynamics.cases import assert_close, dynamics_of, states
from tests.robots import arm
from tests.systems import duffing

#: Each method's states.
METHODS = dict.fromkeys(["mass", "damping", "gravity", "elastic", "actuation", "actuator_coordinates"], "q")
METHODS |= dict.fromkeys(["position", "pose", "jacobian", "mobility", "linearize"], "q")
METHODS |= {"coriolis": "qv", "energy": "qv", "forward": "qv", "inverse": "qva"}
BAD = {
    "short": np.zeros(2),
    "a column": np.zeros((3, 1)),
    "one number": 0.5,
    "NaN": np.array([0, np.nan, 0]),
    "infinity in a batch": np.vstack([np.zeros((40, 3)), [0, 0, np.inf]]),
    "no states": np.zeros((0, 3)),
    "text": ["a", "b", "c"],
    "ragged": [[0, 0, 0], [0]],
    "complex": np.zeros(3, complex),
    "masked": np.ma.masked_equal([0.0, 1.0, 0.0], 1),
}


def call(d, method, arguments):
    result = getattr(d, method)(*arguments)
    return np.concatenate(result, axis=-1) if method == "linearize" else result


@pytest.mark.parametrize("name", ["pcc", "der in space", "custom"])
@pytest.mark.parametrize("method", METHODS)
def test_a_batch_is_its_states_one_by_one(name, method):
    d = dynamics_of(name)
    q, *others = states(d, 3, 4)[: len(METHODS[method])]
    together = call(d, method, [q, *(other[0] for other in others)])
    alone = call(d, method, [q[2, 1], *(other[0, 1] for other in others)])
    assert together.shape == (3, 4, *alone.shape)
    np.testing.assert_allclose(together[2, 1], alone, rtol=1e-9, atol=1e-15)


def test_a_long_batch_is_taken_in_parts():
    d = dynamics_of("rigid")
    q, _, _ = states(d, 5000)
    assert_close(d.mass(q)[-1], d.mass(q[-1]), 1e-15)
    assert_close(d.jacobian(q, [0.5, 1])[-1], d.jacobian(q[-1], [0.5, 1]), 1e-15)


def test_any_layout_of_numbers_will_do():
    d = dynamics_of("pcc")
    expected = d.forward(np.array([1.0, 0, -1]), np.array([2.0, 0, 3]), np.array([4.0, 1]))
    strided = np.array([[-1, 3], [0, 0], [1, 2.0]])[::-1].T
    frozen = np.broadcast_to(np.array([4.0, 1], ">f8"), 2)
    for arguments in (
        [[1, 0, -1], (2, 0, 3), {"held": 4}],
        [*strided, frozen],
        [*strided.astype("f4"), [4, 1]],
    ):
        np.testing.assert_array_equal(d.forward(*arguments), expected)


@pytest.mark.parametrize("method", METHODS)
def test_a_bad_state_is_refused_before_any_kernel(method, monkeypatch):
    d = dynamics_of("pcc")
    for kernel in ("_residual", "_actuators", "_forward", "_poses"):
        monkeypatch.setitem(vars(d._plant), kernel, lambda *_: pytest.fail("a kernel ran"))
    for name in METHODS[method]:
        for value in BAD.values():
            with pytest.raises(sm.InputError, match=f"^({name}|the batch)"):
                getattr(d, method)(*(value if key == name else np.zeros(3) for key in METHODS[method]))


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda d, q: d.forward(q, q, [1.0]), r"u has shape \(1,\)"),
        (lambda d, q: d.forward(q, q, [1.0, np.nan]), r"u\[1\] is nan"),
        (lambda d, q: d.forward(q, q, {"hold": 1}), 'no input "hold".*"held"'),
        (lambda d, q: d.statics({"held": np.nan}), "held.* is nan"),
        (lambda d, q: d.statics({"held": [1, 2], "short": [1, 2, 3]}), "broadcast"),
        (lambda d, q: d.linearize(q, {7: 1}), "no input 7"),
        (lambda d, q: d.forward(np.zeros((2, 3)), np.zeros((5, 3))), "broadcast"),
        (lambda d, q: d.position(q, 1.01), "from 0 to 1"),
        (lambda d, q: d.pose(q, [0.5, -0.1]), "from 0 to 1"),
        (lambda d, q: d.jacobian(q, []), "from 0 to 1"),
        (lambda d, q: d.mobility(q, [[0.5]]), "from 0 to 1"),
        (lambda d, q: d.position(q, np.nan), "s is nan"),
        (lambda d, q: d.position(q, "tip"), "real numbers"),
        (lambda d, q: d.locate(np.zeros((3, 3)), [0.5, 1]), r"expected \(2, 3\)"),
        (lambda d, q: d.locate([0, np.nan, 0.3]), r"points\[1\] is nan"),
        (lambda d, q: d.locate([0, 0, 0.3], guess=[0]), "guess has shape"),
        (lambda d, q: d.forward(q, q + 1e200), "beyond its range"),
        (lambda d, q: sm.dynamics(d.model.robot), "expected a model"),
        (lambda d, q: sm.dynamics(duffing()).position([0]), "no backbone"),
        (lambda d, q: sm.dynamics(duffing()).forward([0], [0], {"force": 1}), "has none"),
        (lambda d, q: sm.dynamics(sm.PCC(arm(law="neo-hookean"), 1)).elastic([30]), "fibre"),
        (lambda d, q: sm.dynamics(sm.PCC(arm(tip_force_z=-20, gravity=0), 2, spatial=True)), "no rest"),
    ],
)
def test_a_refusal_names_its_cause(use, cause):
    with pytest.raises(sm.InputError, match=cause):
        use(dynamics_of("pcc"), np.zeros(3))


def test_a_tendon_that_passes_the_centre_of_the_bend_is_refused():
    d = sm.dynamics(sm.PCC(arm(gravity=0, tendons=[{"name": "far", "offset": 0.08}]), 1))
    assert d.actuation([4.9]) == pytest.approx(0.08)
    for use in (d.actuation, d.actuator_coordinates, d.linearize, lambda q: d.forward(q, q, [1.0])):
        with pytest.raises(sm.InputError, match=r'"far".*folds'):
            use([5.1])
    assert d.forward([5.1], [0.0]) < 0  # With no tension, its path does not matter.
    with pytest.raises(sm.InputError, match="cannot rest"):
        d.statics([100.0])


def test_a_folded_tendon_gives_no_modes():
    def model(tension):
        tendon = {"name": "far", "offset": 0.08, "tension": tension}
        return sm.PCC(arm(gravity=0, rest_curvature=15, tendons=[tendon]), 2)

    with pytest.raises(sm.InputError, match=r'"far".*folds'):
        sm.linear_modes(model(0.05))
    np.testing.assert_allclose(sm.linear_modes(model(0)).equilibrium, 3)


def test_an_orbit_in_which_a_tendon_folds_has_no_number():
    tendon = {"name": "far", "offset": 0.2, "tension": 0.01}
    modes = sm.modes(sm.PCC(arm(gravity=0, tendons=[tendon]), 1), 1, [0.1, 0.6]).squeeze()
    assert np.isfinite(modes.frequency).values.tolist() == [True, False]
    assert "folds" in str(modes.message.values[1])


def test_a_planar_model_warns_of_a_load_across_its_plane():
    with pytest.warns(sm.SoftmodesWarning, match="plane"):
        sm.dynamics(sm.PCC(arm(tip_force_y=0.1), 2))


def test_the_quadrature_holds_in_a_large_motion():
    model = sm.Polynomial(arm(), 3, spatial=True)
    d = sm.dynamics(model)
    q = np.array([2.0, -1, 0.5, 1.5, 1, -0.5, 1, 0.5, 0.2])
    state = np.stack([q, 5 * q[::-1], -50 * q])
    finest = d._prepared.finer.finer.system.forces(state[..., None])[:-1, 0]
    assert_close(d.inverse(*state), finest, 2e-7)
    assert np.abs(prepare(model).system.forces(state[..., None])[:-1, 0] - finest).max() > 1e-6


def test_a_quadrature_that_falls_short_is_told(monkeypatch):
    monkeypatch.setattr(plant, "MAX_REFINEMENTS", 1)
    with pytest.warns(sm.SoftmodesWarning, match="quadrature"):
        sm.dynamics(sm.Polynomial(arm(length=0.41), 3, spatial=True))


def test_its_arrays_are_the_callers_own():
    d = dynamics_of("pcc")
    before = d.forward(d.equilibrium, np.ones(3))
    for array in (d.equilibrium, d.nominal, d.statics(), d.damping(d.equilibrium)):
        array += 1
    np.testing.assert_array_equal(d.forward(d.equilibrium, np.ones(3)), before)


def test_threads_can_share_it():
    d = dynamics_of("gvs in space")
    q, v, _ = states(d, 8, 30)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(d.forward, q, v)), d.forward(q, v))


def test_it_can_be_sent_to_another_process():
    d = dynamics_of("pcc")
    q, v, _ = states(d)
    expected = d.forward(q, v).tolist()
    script = "import pickle, sys; d, q, v = pickle.load(sys.stdin.buffer); print(d.forward(q, v).tolist())"
    done = subprocess.run([sys.executable, "-c", script], input=pickle.dumps((d, q, v)), capture_output=True)
    assert done.stdout.decode().strip() == str(expected), done.stderr


def test_the_reference_has_each_member_with_its_arguments():
    page = read("reference/dynamics.md")
    d = dynamics_of("pcc")
    for name in (name for name in dir(d) if not name.startswith("_")):
        shown = name
        if callable(member := getattr(d, name)):
            parameters = inspect.signature(member).parameters.values()
            shown += str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))
        assert f"`{shown}`" in page
