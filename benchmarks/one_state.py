"""One state's forward dynamics, called from Python as a controller would, against compiled SoRoMoX."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import softmodes as sm
from benchmarks import peer_soromox
from benchmarks.harness import Row, best, race, report, same
from tests.robots import arm

CALLS = 200
#: SoRoMoX takes the fewest Gauss points that come this close. Its points have single precision.
ACCURACY = 1e-6


def peer(model: Any, points: int, state: np.ndarray) -> Callable[[], np.ndarray]:
    """SoRoMoX's compiled forward dynamics at its own `state` (2, n), called in the fastest of four ways."""
    rod = peer_soromox.rod(model.robot, model.order, True, model.strains, points)

    def acceleration(state: jax.Array) -> jax.Array:
        mass, coriolis, gravity = rod.dynamics_terms(*state)
        return -jnp.linalg.solve(mass, coriolis + gravity + rod.elastic_force(state[0]))

    def own(state: jax.Array) -> jax.Array:
        return rod.forward_dynamics(0.0, state.ravel())[model.dofs :]

    def way(compiled: Any, argument: Any) -> Callable[[], np.ndarray]:
        return lambda: np.asarray(compiled(argument))

    functions = jax.jit(acceleration), jax.jit(own)
    ways = [way(compiled, given) for compiled in functions for given in (state, jax.device_put(state))]
    return min(ways, key=lambda call: best(call, 200)[0])


def repeated(function: Callable[[], np.ndarray]) -> Callable[[], np.ndarray]:
    return lambda: [function() for _ in range(CALLS)][-1]


def rows() -> Iterator[Row]:
    model = sm.PCC(arm(), 3, spatial=True)
    d = sm.dynamics(model)
    to_theirs = peer_soromox.coordinates(model)
    state = np.random.default_rng(0).normal(size=(2, d.dofs)) * [[0.5], [5.0]]
    q, v = state
    u = d.nominal
    expected = to_theirs @ d.forward(q, v, u)
    for points in range(2, 11):
        theirs = peer(model, points, state @ to_theirs.T)
        if np.abs(theirs() - expected).max() <= ACCURACY * np.abs(expected).max():
            break
    fast, slow, ours, answer = race(
        repeated(lambda: d.forward(q, v, u)), repeated(theirs), rounds=30, repeats=1
    )
    same(to_theirs @ ours, answer, ACCURACY)
    work = "one state's forward dynamics, spatial `pcc-3`"
    yield Row(work, f"SoRoMoX, {points} Gauss points", fast / CALLS, slow / CALLS, at_least=5)


if __name__ == "__main__":
    sys.exit(report(rows()))
