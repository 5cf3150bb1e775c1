"""The motion that the simulators race on. Each gives the tip (len(TIMES), 3), in m and in our base frame.

An arm that is curved toward y at rest is tilted toward x and let go unstressed, so it bends both ways and
twists. Its damping is drag, which is the only kind that PyElastica has. Its Poisson's ratio is 0, so
that it is as stiff in twist as in bending, as MuJoCo's ball joints are.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tests.robots import arm

TIMES = np.linspace(0, 2, 101)
INTERVAL = TIMES[1]

#: A simulation that is built and compiled, and starts afresh at each call.
Run = Callable[[], np.ndarray]


def curved_arm(**changes: Any) -> Any:
    return arm(**({"tilt": "60 deg", "rest_curvature_y": 2.5, "drag": 1.0, "poisson_ratio": 0} | changes))


def gravity(robot: Any) -> np.ndarray:
    return robot.gravity * np.array([np.sin(robot.tilt), 0.0, np.cos(robot.tilt)])


def miss(robot: Any, tip: np.ndarray, truth: np.ndarray) -> float:
    """The largest distance between two tips as a share of the length; inf if one blew up."""
    return float(np.nan_to_num(np.linalg.norm(tip - truth, axis=1), nan=np.inf).max() / robot.length)
