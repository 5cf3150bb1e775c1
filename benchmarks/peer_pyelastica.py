"""The release in PyElastica, by its position Verlet method."""

import copy
from typing import Any

import elastica
import numpy as np

from benchmarks.swinging_arm import INTERVAL, TIMES, Run, gravity

#: PyElastica's own factor on the shear stiffness.
_SHEAR_COEFFICIENT = 27 / 28


class _Simulator(elastica.BaseSystemCollection, elastica.Constraints, elastica.Forcing, elastica.Damping):
    pass


def release(robot: Any, elements: int, substeps: int) -> Run:
    """With so many steps between two outputs.

    Its clamp holds the whole first element, which would cost an order of convergence. So that element's
    middle lies at the base.
    """
    size = robot.length / (elements - 0.5)
    step = INTERVAL / substeps
    curvature = robot.rest_curvature_y
    angles = curvature * size * np.arange(elements)
    zero = 0 * angles
    tangents = np.array([zero, np.sin(angles), np.cos(angles)])
    directors = np.array([[zero + 1, zero, zero], [zero, np.cos(angles), -np.sin(angles)], tangents])
    nodes = size * (np.cumsum(np.pad(tangents, ((0, 0), (1, 0))), axis=1) - tangents[:, :1] / 2)

    simulator = _Simulator()
    rod = elastica.CosseratRod.straight_rod(
        elements,
        *(nodes[:, 0], tangents[:, 0], directors[0, :, 0]),
        *(size * elements, robot.radius, float(robot.density)),
        youngs_modulus=robot.young_modulus,
        shear_modulus=robot.young_modulus / (2 + 2 * robot.poisson_ratio),
    )
    rod.position_collection[:] = nodes
    rod.director_collection[:] = directors
    rod.rest_kappa[0] = -curvature
    for axis in range(2):
        rod.shear_matrix[axis, axis] *= robot.shear_coefficient / _SHEAR_COEFFICIENT
    simulator.append(rod)
    fixed = {"constrained_position_idx": (0,), "constrained_director_idx": (0,)}
    simulator.constrain(rod).using(elastica.OneEndFixedBC, **fixed)
    simulator.add_forcing_to(rod).using(elastica.GravityForces, acc_gravity=gravity(robot))
    simulator.dampen(rod).using(
        elastica.AnalyticalLinearDamper, uniform_damping_constant=robot.drag, time_step=step
    )
    simulator.finalize()
    stepper = elastica.PositionVerlet()
    state = [rod.position_collection, rod.director_collection, rod.velocity_collection, rod.omega_collection]
    start = copy.deepcopy(state)

    def run() -> np.ndarray:
        for array, values in zip(state, start, strict=True):
            array[:] = values
        tip = np.full((len(TIMES), 3), np.nan)
        time = np.float64(0)
        for row in range(len(TIMES)):
            for _ in range(substeps if row else 0):
                time = stepper.step(simulator, time, step)
            tip[row] = rod.position_collection[:, -1]
            if not np.abs(tip[row]).max() < 2 * robot.length:
                break
        return tip

    return run
