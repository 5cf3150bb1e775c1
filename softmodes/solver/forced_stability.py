"""The stability of a forced motion, from its variational equations over one period."""

import math

import numpy as np

from softmodes.compiled.radau import NODES, ONCE
from softmodes.solver.forced_balance import FREQUENCY, ForcedBalance

_MOST_DOUBLINGS = 4


def floquet_radius(balance: ForcedBalance, z: np.ndarray) -> float:
    """The largest modulus of a multiplier, to 0.1%. The motion is stable if it is below 1."""
    slowest = balance.forcing.modes.omega[0] / math.exp(z[FREQUENCY])
    steps = 2 + math.ceil(max(balance.count / 4, min(slowest, 100)))
    radius = _radius(balance, z, steps)
    for _ in range(_MOST_DOUBLINGS):
        steps *= 2
        coarse, radius = radius, _radius(balance, z, steps)
        if abs(radius - coarse) < min(1e-3 * max(radius, 1), 1e-6 + 0.3 * abs(radius - 1)):
            break
    return radius


def _radius(balance: ForcedBalance, z: np.ndarray, steps: int) -> float:
    """By Radau collocation, under which modes that damping makes stiff die away as they should."""
    _, rough, modes, _ = balance.forcing
    dofs = len(modes.omega)
    step = 2 * np.pi / math.exp(z[FREQUENCY]) / steps
    nodes = NODES[0, 1:]
    once = step * ONCE[1:, 1:].T
    integrals = np.array([once @ once, once, np.eye(len(nodes))])
    ends = np.kron(integrals[:2, -1], np.eye(dofs))
    drift = np.kron([[1, step], [0, 1]], np.eye(dofs))
    changes = np.eye(2 * dofs)
    batch = max(1, 4000 // dofs**2)
    for first in range(0, steps, batch):
        phases = (np.arange(first, min(first + batch, steps))[:, None] + nodes) * 2 * np.pi / steps
        (q, v, a), inputs = balance.motion(z, phases.ravel())
        slopes = modes.shapes.T @ np.stack(rough.slopes(q, v, a, inputs)[:3], axis=1) @ modes.shapes
        slopes = slopes.reshape(*phases.shape, 3, dofs, dofs)
        # The unknowns are the accelerations at the nodes.
        matrix = integrals.transpose(1, 2, 0)[:, None] @ slopes.transpose(0, 1, 3, 2, 4)
        stiffness, damping = slopes[:, :, 0], slopes[:, :, 1]
        sides = np.concatenate([stiffness, step * nodes[:, None, None] * stiffness + damping], axis=3)
        shape = len(phases), len(nodes) * dofs, -1
        for transition in drift - ends @ np.linalg.solve(matrix.reshape(shape), sides.reshape(shape)):
            changes = transition @ changes
    return float(np.abs(np.linalg.eigvals(changes)).max()) if np.isfinite(changes).all() else math.inf
