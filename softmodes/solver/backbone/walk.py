"""Carry an orbit to a nearby energy with all its harmonics.

The search compares orbits on few harmonics. It can miss one that a resonance of a high harmonic has shaped.
"""

from softmodes.solver.backbone.search import Candidate, Search
from softmodes.solver.backbone.series import Series

_FIRST_STEPS = 4
#: The walk ends when its step is below this share of the energy.
_SHORTEST_STEP = 1e-4


def walk(search: Search, start: Series, tolerance: float) -> Candidate:
    """The last attempt on the way from `start` to the energy of `search`. One that converged has arrived."""
    goal = search.single.energy
    step = (goal - start.energy) / _FIRST_STEPS
    while True:
        is_last = abs(goal - start.energy) < 1.01 * abs(step)
        attempt = search.solve(start.at_energy(goal if is_last else start.energy + step), tolerance)
        if not attempt.converged:
            step /= 2
        elif not is_last:
            start = attempt.series
        if (attempt.converged and is_last) or abs(step) < _SHORTEST_STEP * goal:
            return attempt
