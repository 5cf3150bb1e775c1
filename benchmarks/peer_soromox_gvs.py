"""The release in SoRoMoX, as one link with a Legendre basis, with the whole simulation compiled."""

from collections.abc import Callable
from functools import cache
from typing import Any

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
from soromox.systems import GVS, GVSSegment, JointSpec, LinkSpec, StrainBasisSpec

from benchmarks.swinging_arm import INTERVAL, TIMES, Run, gravity

jax.config.update("jax_enable_x64", True)

#: SoRoMoX's x, y and z are our z, x and y.
_THEIRS, _OURS = [2, 0, 1], np.array([1, 2, 0])


def release(robot: Any, orders: tuple[int, ...], method: str, setting: float) -> Run:
    """`orders` count the functions for twist, two bends, stretch and two shears.

    For "tsit5" the `setting` is a tolerance, and for "leapfrog" and "rk4" the steps between two outputs.
    """
    compiled = _compiled(robot, orders, method)
    return lambda: np.asarray(compiled(setting))


@cache
def _compiled(robot: Any, orders: tuple[int, ...], method: str) -> Callable[[float], Any]:
    link = LinkSpec.circular(
        length=robot.length,
        radius=robot.radius,
        density=float(robot.density),
        young_modulus=robot.young_modulus,
        shear_modulus=robot.young_modulus / (2 + 2 * robot.poisson_ratio),
        reference_strain=[0.0, -robot.rest_curvature_y, 0.0, 1.0, 0.0, 0.0],
    )
    basis = StrainBasisSpec("legendre", [1] * 6, [order - 1 for order in orders])
    segment = GVSSegment(link, JointSpec.fixed(), basis, num_gauss_points=max(5, max(orders) + 1))
    system = GVS.from_segments([segment], gravity=jnp.array(gravity(robot)[_THEIRS]), base_pose=jnp.eye(7)[3])
    start = jnp.zeros((2, sum(orders)))

    def rate(state: Any) -> Any:
        q, v = state
        mass, coriolis, weight = system.dynamics_terms(q, v)
        force = coriolis + weight + system.elastic_force(q)
        return jnp.stack([v, -jax.scipy.linalg.solve(mass, force, assume_a="pos") - robot.drag * v])

    def leapfrog(state: Any, step: Any) -> Any:
        middle = state[0] + step / 2 * state[1]
        speed = state[1] + step * rate(jnp.stack([middle, state[1]]))[1]
        return jnp.stack([middle + step / 2 * speed, speed])

    def rk4(state: Any, step: Any) -> Any:
        def stage(slope: Any, share: Any) -> Any:
            slope = rate(state + share * step * slope)
            return slope, slope

        slopes = jax.lax.scan(stage, 0 * state, jnp.array([0, 0.5, 0.5, 1]))[1]
        return state + step * jnp.tensordot(jnp.array([1, 2, 2, 1]) / 6, slopes, 1)

    def fixed(substeps: Any) -> Any:
        advance = leapfrog if method == "leapfrog" else rk4

        def interval(state: Any, _: Any) -> Any:
            state = jax.lax.fori_loop(
                0, substeps, lambda _, state: advance(state, INTERVAL / substeps), state
            )
            return state, state[0]

        return jnp.vstack([start[0], jax.lax.scan(interval, start, length=len(TIMES) - 1)[1]])

    def adaptive(tolerance: Any) -> Any:
        return diffrax.diffeqsolve(
            diffrax.ODETerm(lambda _, state, __: rate(state)),
            diffrax.Tsit5(),
            *(0.0, TIMES[-1], 1e-4, start),
            saveat=diffrax.SaveAt(ts=TIMES),
            stepsize_controller=diffrax.PIDController(tolerance, tolerance),
            max_steps=100_000,
            throw=False,
        ).ys[:, 0]

    @jax.jit
    def simulate(setting: Any) -> Any:
        path = adaptive(setting) if method == "tsit5" else fixed(setting)
        return jax.vmap(lambda q: system.forward_kinematics_tips(q)[-1, :3, 3])(path)[:, _OURS]

    return simulate
