"""One model of each kind, on robots that have all the hardware between them."""

from functools import cache

import numpy as np

import softmodes as sm
from tests.robots import arm

TENDONS = [
    {"name": "held", "offset": 0.012, "tension": 3.0, "stiffness": 40.0},
    {"name": "short", "offset": -0.01, "offset_end": -0.006, "start": 0.1, "end": 0.3, "tension": 1.0},
]
CHAMBER = {"name": "air", "offset": 0.009, "area": 1e-4, "pressure": 5e3, "hollow": True}
BODY = {"mass": 0.05, "at": [0.25, 0.4], "offset": [0.01, 0, 0.005], "inertia": [2e-5, 3e-5, 4e-5]}
FLAT = {"tilt": 0.7, "tendons": TENDONS, "damping_time": 2e-3, "drag": 0.4, "tip_force_x": 0.1}
HARDWARE = FLAT | {"chambers": [CHAMBER], "masses": [BODY], "rest_curvature": 1.0, "tip_mass": 0.02}
IN_SPACE = HARDWARE | {
    "tendons": [*TENDONS, {"name": "helix", "offset": 0.01, "angle": 1.0, "turns": 0.5, "tension": 2.0}],
    "rest_curvature_y": 0.5,
    "rest_twist": 1.0,
    "tip_force_y": 0.05,
}
OGDEN = {"law": "ogden", "law_constants": [[3e5, 1.5], [-1e4, -2.0]], "young_modulus": None}
YEOH = {"law": "yeoh", "law_constants": [1.1e5, 2e4], "young_modulus": None}


def double_pendulum():
    def mass(q):
        coupling = np.cos(q[0] - q[1])
        return np.array([[2, coupling], [coupling, 1]])

    def position(q, s):
        reach = np.clip([2 * s, 2 * s - 1], 0, 1)
        return reach @ np.sin(q), reach @ np.cos(q)

    return sm.CustomModel(mass, lambda q: -2 * np.cos(q[0]) - np.cos(q[1]), [0.0, 0.0], position)


MODELS = {
    "pcc": lambda: sm.PCC(arm(**FLAT), 3),
    "pcc in space": lambda: sm.PCC(arm(**IN_SPACE, law="neo-hookean"), 3, spatial=True),
    "pcs": lambda: sm.PCS(arm(**HARDWARE, **OGDEN), 2),
    "polynomial": lambda: sm.Polynomial(arm(**HARDWARE, **YEOH), 8),
    "gvs in space": lambda: sm.GVS(arm(**IN_SPACE), 2, spatial=True),
    "rigid": lambda: sm.RigidChain(arm(**HARDWARE), 4),
    "lumped in space": lambda: sm.LumpedChain(arm(**IN_SPACE), 4, spatial=True, theory="euler-bernoulli"),
    "der in space": lambda: sm.DER(arm(**IN_SPACE), 3, spatial=True, theory="cosserat"),
    "custom": double_pendulum,
}


@cache
def dynamics_of(name):
    return sm.dynamics(MODELS[name]())


def states(d, *batch):
    """q, v and a, each (*batch, n), of a large motion."""
    is_length = np.array([name.startswith(("shear", "stretch")) for name in d.coordinates])
    q, v, a = np.random.default_rng(1).normal(size=(3, *batch, d.dofs)) * np.where(is_length, 0.004, 0.4)
    return d.equilibrium + q, 10 * v, 100 * a


def rate(function, q, direction, step=1e-3):
    """The derivative along `direction`, by fourth-order differences."""
    near, far = (function(q + k * step * direction) - function(q - k * step * direction) for k in (1, 2))
    return (8 * near - far) / (12 * step)


def assert_close(found, expected, tolerance):
    """Relative to the largest entry."""
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(
        found, expected, rtol=0, atol=tolerance * np.abs(expected).max(initial=0), equal_nan=False
    )
