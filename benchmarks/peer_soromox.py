"""Hanging `pcc` and `pcs` rods in SoRoMoX, whose x axis runs along the rod, with Diffrax to integrate."""

from collections.abc import Sequence
from typing import Any

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
from soromox.systems import PCS, LinkSpec, PCSStructure, PlanarPCS, PlanarPCSStructure

from benchmarks.baseline import Peer

jax.config.update("jax_enable_x64", True)

#: SoRoMoX's strains in its own order, under our names. Its x, y and z are our z, x and y.
PLANAR = ("bend_x", "stretch", "shear_x")
SPATIAL = ("twist", "bend_y", "bend_x", "stretch", "shear_x", "shear_y")


def rod(robot: Any, order: int, spatial: bool, strains: Sequence[str], points: int = 5, **more: Any) -> Any:
    """The model with these `strains` free, and this many Gauss points in a segment.

    In space, `more` goes to its constructor.
    """
    names = SPATIAL if spatial else PLANAR
    link = LinkSpec.circular(
        length=robot.length / order,
        radius=robot.radius,
        density=float(robot.density),
        young_modulus=robot.young_modulus,
        shear_modulus=robot.young_modulus / (2 + 2 * robot.poisson_ratio),
        reference_strain=[float(name == "stretch") for name in names],
    )
    selector = jnp.array([name in strains for name in names] * order)
    structure = (PCSStructure if spatial else PlanarPCSStructure)(points, selector)
    gravity = robot.gravity * jnp.array([np.cos(robot.tilt), np.sin(robot.tilt), 0.0])
    if spatial:
        upright = jnp.eye(7)[3]  # Its quaternion has the scalar last.
        return PCS.from_links([link] * order, structure=structure, gravity=gravity, base_pose=upright, **more)
    return PlanarPCS.from_links(
        [link] * order, structure=structure, gravity=gravity[:2], base_pose=jnp.zeros(3)
    )


def coordinates(model: Any) -> np.ndarray:
    """T such that SoRoMoX's strains are T q, for the q of one of our `pcs` or `pcc` models."""
    names = [name for name in (SPATIAL if model.spatial else PLANAR) if name in model.strains]
    matrix = np.zeros((model.order, len(names), len(names), model.order))
    for row, name in enumerate(names):
        sense = -1 if name == "bend_y" else 1
        matrix[:, row, model.strains.index(name)] = (
            sense * np.eye(model.order) * model.order / model.robot.length
        )
    return matrix.reshape(model.dofs, model.dofs)


def inverse_dynamics(system: Any, q: Any, v: Any, a: Any) -> Any:
    """τ at one state."""
    mass, coriolis, gravity = system.dynamics_terms(q, v)
    return mass @ a + coriolis + gravity + system.elastic_force(q)


def soromox_peer(system: Any, dofs: int) -> Peer:
    """With the whole shot compiled: Dormand-Prince 8, differentiated in forward mode."""

    def rate(_: Any, state: Any, __: Any = None) -> Any:
        mass, coriolis, gravity = system.dynamics_terms(*state)
        return state[1], -jnp.linalg.solve(mass, coriolis + gravity + system.elastic_force(state[0]))

    @jax.jit
    def shot(q: Any, time: Any, tolerance: Any) -> Any:
        def speed(start: Any) -> Any:
            ends = diffrax.diffeqsolve(
                diffrax.ODETerm(rate),
                diffrax.Dopri8(),
                *(0.0, time, time / 100, (start, jnp.zeros(dofs))),
                stepsize_controller=diffrax.PIDController(tolerance, tolerance),
                adjoint=diffrax.ForwardMode(),
                max_steps=100_000,
            ).ys
            return ends[1][0], (ends[0][0], ends[1][0])

        sensitivity, end = jax.jacfwd(speed, has_aux=True)(q)
        return end[1], sensitivity, rate(0.0, end)[1]

    def force(q: Any) -> Any:
        return system.gravitational_force(q) + system.elastic_force(q)

    static, stiffness = jax.jit(lambda q: (system.potential_energy(q), force(q))), jax.jit(jax.jacfwd(force))
    rest = np.zeros(dofs)
    for _ in range(30):
        step = np.linalg.solve(stiffness(rest), static(rest)[1])
        rest = rest - step / max(1.0, np.abs(step).max())
    return Peer(
        lambda q, time, tolerance: tuple(map(np.asarray, shot(q, float(time), tolerance))),
        lambda q: tuple(map(np.asarray, static(q))),
        rest,
        np.asarray(stiffness(rest)),
        np.asarray(system.inertia_matrix(rest)),
    )
