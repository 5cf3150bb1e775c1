"""The release in MuJoCo, as a chain with a spring in the middle of each segment."""

from typing import Any

import mujoco
import numpy as np

from benchmarks.swinging_arm import INTERVAL, TIMES, Run, gravity

mujoco.set_mju_user_warning(lambda _: None)  # A step that is too long is a result here.


def release(robot: Any, springs: int, substeps: int, integrator: str) -> Run:
    """With so many steps between two outputs. The rod neither shears nor stretches.

    MuJoCo has no damping in proportion to the mass, so the speeds are scaled after each step.
    """
    size = robot.length / springs
    density = float(robot.density)
    second_moment = np.pi * robot.radius**4 / 4
    stiffness = robot.young_modulus * second_moment / size

    spec = mujoco.MjSpec()
    spec.option.timestep = INTERVAL / substeps
    spec.option.gravity = gravity(robot)
    spec.option.integrator = getattr(mujoco.mjtIntegrator, f"mjINT_{integrator.upper()}")
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT | mujoco.mjtDisableBit.mjDSBL_AUTORESET
    half_turn = robot.rest_curvature_y * size / 2
    body = spec.worldbody
    length = size / 2
    for index in range(springs):
        body = body.add_body(pos=[0, 0, length], quat=[np.cos(half_turn), -np.sin(half_turn), 0, 0])
        length = size if index < springs - 1 else size / 2
        mass = density * np.pi * robot.radius**2 * length
        across = mass * (robot.radius**2 / 4 + length**2 / 12)
        body.explicitinertial = True
        body.mass = mass
        body.ipos = [0, 0, length / 2]
        body.inertia = [across, across, mass * robot.radius**2 / 2]
        body.add_joint(type=mujoco.mjtJoint.mjJNT_BALL, stiffness=stiffness)
    body.add_site(pos=[0, 0, length])
    model = spec.compile()
    data = mujoco.MjData(model)
    decay = np.exp(-robot.drag * model.opt.timestep)

    def run() -> np.ndarray:
        mujoco.mj_resetData(model, data)
        speeds = data.qvel
        tip = np.full((len(TIMES), 3), np.nan)
        for row in range(len(TIMES)):
            for _ in range(substeps if row else 0):
                mujoco.mj_step(model, data)
                speeds *= decay
            mujoco.mj_kinematics(model, data)
            tip[row] = data.site_xpos[0]
            if not np.abs(speeds).max() < 1e3:
                break
        return tip

    return run
