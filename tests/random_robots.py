"""Seeded robots as users have them: tilted, curved, tapered, loaded and pulled by tendons."""

import numpy as np

import softmodes as sm
from softmodes.analysis.amplitude import Amplitude, energy_at_amplitude
from softmodes.analysis.branch import compute_branch
from softmodes.records import BranchRequest
from softmodes.specs.settings import SolverSettings

#: The tip's amplitudes in linear theory, as shares of the length.
SHARES = (0.05, 0.1, 0.2, 0.3)
MODELS = (
    lambda robot: sm.PCC(robot, 3),
    lambda robot: sm.PCC(robot, 6),
    lambda robot: sm.RigidChain(robot, 8),
    lambda robot: sm.Polynomial(robot, 4),
    lambda robot: sm.PCS(robot, 3),
    lambda robot: sm.GVS(robot, 5),
    lambda robot: sm.PCC(robot, 3, spatial=True),
    lambda robot: sm.GVS(robot, 3, spatial=True),
)


def random_model(seed):
    """Each kind in turn. A spatial one has its tendons at any angle, so that no symmetry is left."""
    uniform = np.random.default_rng(seed).uniform
    kind = seed % len(MODELS)
    length = uniform(0.15, 0.4)
    radius = length / uniform(12, 24)
    taper = uniform(0.5, 1)
    modulus = 10 ** uniform(5.5, 6.3)
    bending = modulus * np.pi * radius**4 / 4
    offset = 0.7 * radius
    tendons = [
        {
            "offset": offset,
            "offset_end": offset * taper,
            "angle": uniform(0, 2 * np.pi) if kind >= 6 else np.pi * number,
            "tension": uniform(0, 0.6) * taper**2 * bending / (offset * length),
        }
        for number in range(2)
    ]
    robot = sm.Rod(
        length=length,
        radius=radius,
        radius_tip=radius * taper,
        density=1070,
        young_modulus=modulus,
        poisson_ratio=0.49,
        tilt=uniform(0, np.pi / 2),
        rest_curvature=uniform(-1, 1) / length,
        tip_mass=uniform(0, 0.3) * 1070 * np.pi * radius**2 * length,
        tendons=tendons,
    )
    return MODELS[kind](robot)


def first_mode(seed, method="backbone"):
    """The values of a random model's mode 1 at each of `SHARES`."""
    model = random_model(seed)
    energies = tuple(energy_at_amplitude(model, Amplitude(share, is_share=True)) for share in SHARES)
    return compute_branch(BranchRequest(model, None, 1, energies, SolverSettings(method))).values
