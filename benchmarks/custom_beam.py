"""A custom beam of 38 coordinates with its own gradient, against Newton shooting with SciPy's `solve_ivp`.

Both sides get the same constant mass matrix, potential and gradient, and both call them in batches.
"""

import sys
from typing import Any

import numpy as np

import softmodes as sm
from benchmarks.baseline import Peer, scipy_flow, shoot
from benchmarks.harness import Row, race, report, same
from tests.beam import Beam

#: At the last, the middle of the beam swings by 1.9 radii of gyration.
ENERGIES = tuple(40.0 * step for step in range(1, 11))


def ours(beam: Beam) -> tuple[np.ndarray, np.ndarray]:
    """From the functions to the frequencies and generators of checked and measured orbits."""
    found = sm.modes(beam.model(mass=beam.mass, gradient=beam.gradient, batched=True), 1, ENERGIES)
    return found.frequency.values[0], found.generator.values[0]


def theirs(beam: Beam) -> tuple[np.ndarray, np.ndarray]:
    """The mass matrix is inverted once. The variations are one batch of forward differences."""
    compliance = -np.linalg.inv(beam.mass)
    step = 1e-7

    def linearized(q: np.ndarray, v: np.ndarray, dq: np.ndarray, dv: np.ndarray) -> tuple[Any, Any]:
        accelerations = beam.gradient(np.vstack([q, q + step * dq])) @ compliance
        return accelerations[0], (accelerations[1:] - accelerations[0]) / step

    def potential(q: np.ndarray) -> tuple[float, np.ndarray]:
        return beam.potential(q), beam.gradient(q)

    peer = Peer(scipy_flow(linearized), potential, beam.rest, beam.stiffness, beam.mass)
    points = shoot(peer, 1, ENERGIES, 1e-7)
    return 0.5 / points[:, -1], points[:, :-1]


def custom_beam() -> Row:
    beam = Beam()
    fast, slow, (frequency, generator), (other_frequency, other_generator) = race(
        lambda: ours(beam), lambda: theirs(beam), rounds=2, repeats=3
    )
    same(frequency, other_frequency, 1e-7)
    # Either end of the swing may be the start.
    same(np.abs(generator), np.abs(other_generator), 1e-6)
    work = "a custom beam of 38 coordinates with its own gradient, 10 energies"
    return Row(work, "shooting with `solve_ivp`", fast, slow, at_least=30)


if __name__ == "__main__":
    sys.exit(report([custom_beam()]))
