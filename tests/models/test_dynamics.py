"""Identities that every kind of model must obey, on a robot with every feature."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import softmodes as sm
from softmodes.models import build
from softmodes.system import at_rest
from tests import oracle, spatial_oracle
from tests.robots import arm

ROBOT = arm(
    radius_tip=0.014,
    inner_radius=0.003,
    tilt=0.7,
    tip_mass=0.03,
    tip_force_x=0.2,
    tip_force_y=-0.1,
    rest_curvature=1.5,
    sections=[{"end": 0.17}, {"young_modulus": 1e6, "density": 900}],
    tendons=[
        {"offset": 0.012, "offset_end": 0.006, "angle": 0.4, "turns": 0.6, "tension": 2, "stiffness": 300},
        {"offset": 0.01, "angle": 2, "end": 0.25, "tension": 1},
    ],
    chambers=[{"offset": 0.008, "angle": 3, "area": 2e-5, "pressure": 3e4}],
)
#: It has every part that `ROBOT` lacks. Its holes balance; `LOPSIDED` has one that winds, and ends part-way.
HARDWARE_KEYS = {
    "poisson_ratio": None,
    "shear_modulus": 0.3e6,
    "tilt": 0.7,
    "rest_curvature": 1.0,
    "rest_curvature_y": -0.8,
    "rest_twist": 1.2,
    "sections": [
        {
            "end": 0.11,
            "radius": 0.022,
            "radius_tip": 0.02,
            "law": "yeoh",
            "law_constants": [1e5, 4e4, 9e3],
            "shear_modulus": 0.3e6,
        },
        {"end": 0.17},
        {
            "radius": 0.016,
            "density": 900,
            "law": "ogden",
            "law_constants": [[1e5, 4.5], [-2e4, -2.5]],
            "shear_modulus": 0.3e6,
        },
    ],
    "masses": [
        {"mass": 0.05, "offset": [0.01, -0.02, 0.03], "inertia": [2e-5, 3e-5, 4e-5]},
        {"mass": 0.02, "at": [0.11, 0.17, 0.4], "inertia": [1e-5, 1e-5, 2e-5]},
    ],
    "tendons": [
        {"offset": 0.03, "offset_end": -0.02, "angle": 0.4, "start": 0.11, "tension": 2, "stiffness": 300},
        {"offset": 0.025, "turns": 0.3, "start": 0.05, "end": 0.3, "tension": 1},
    ],
    "chambers": [
        {"offset": side * 0.008, "area": 5e-5, "pressure": 3e4 + side * 1e4, "start": 0.11, "hollow": True}
        for side in (-1, 1)
    ],
}
HOLE = {"offset": 0.009, "angle": 1, "turns": 0.2, "area": 1e-4, "pressure": 2e4, "end": 0.3, "hollow": True}
HARDWARE = arm(**HARDWARE_KEYS)
LOPSIDED = arm(**HARDWARE_KEYS | {"chambers": [HOLE]}, law="neo-hookean")
KINDS = [sm.PCC, sm.PCS, sm.Polynomial, sm.GVS, sm.RigidChain, sm.LumpedChain, sm.DER]
SPECS = [kind(ROBOT, 3, spatial=spatial) for kind in KINDS for spatial in (False, True)] + [
    sm.DER(ROBOT, 3, theory="cosserat", spatial=True),
    sm.GVS(ROBOT, 3, theory="timoshenko", basis="piecewise-linear"),
    sm.PCC(ROBOT, 2, theory="euler-bernoulli", spatial=True),
]
BUILT = [
    kind(HARDWARE, 3, spatial=flag, name=f"hardware-{kind.kind}") for kind in KINDS for flag in (False, True)
] + [
    sm.DER(HARDWARE, 3, theory="cosserat", spatial=True, name="hardware-der"),
    sm.PCC(HARDWARE, 2, theory="euler-bernoulli", spatial=True, name="hardware-pcc"),
    sm.GVS(LOPSIDED, 3, orders={"twist": 2, "stretch": 4, "shear_y": 1}, spatial=True, name="lopsided-gvs"),
    sm.PCS(LOPSIDED, 3, orders={"shear_x": 1, "stretch": 2}, name="lopsided-pcs"),
    sm.Polynomial(LOPSIDED, 3, name="lopsided-polynomial"),
    sm.PCC(LOPSIDED, 3, orders={"twist": 1}, spatial=True, name="lopsided-pcc"),
]
SYSTEMS = {f"{s.label}-{s.theory}{'-spatial' * s.spatial}": s for s in SPECS + BUILT}
seeded = settings(derandomize=True, max_examples=5, deadline=None, database=None)


@pytest.fixture(scope="module", params=SYSTEMS)
def system(request):
    free = build(SYSTEMS[request.param])
    return free.anchored(free.guess)


def random_state(system, seed, samples=5):
    """Bends of about half a radian and strains of a few percent, at natural speeds."""
    counts = system.spec.counts
    size = np.repeat(
        [0.5 if s.startswith(("bend", "twist")) else 0.005 for s in counts], list(counts.values())
    )
    state = np.random.default_rng(seed).normal(size=(3, system.dofs, samples))
    return state * size[:, None] * np.array([1, 10, 100])[:, None, None]


@seeded
@given(seed=st.integers(0, 2**32))
def test_the_mass_matrix_is_symmetric_and_positive(system, seed):
    mass = system.slopes(random_state(system, seed))[:-1, :, 2].transpose(2, 0, 1)
    scale = np.sqrt(np.einsum("mii->mi", mass))
    mass /= scale[:, :, None] * scale[:, None]
    np.testing.assert_allclose(mass, mass.transpose(0, 2, 1), atol=1e-13)
    assert np.linalg.eigvalsh(mass).min() > 0


@seeded
@given(seed=st.integers(0, 2**32))
def test_derivatives_match_differences(system, seed):
    state, step = random_state(system, seed), 1e-5 * random_state(system, seed + 1)
    for order in range(3):
        alone = step * (np.arange(3) == order)[:, None, None]
        change = (system.forces(state + alone) - system.forces(state - alone)) / 2
        exact = np.einsum("ijom,ojm->im", system.slopes(state), alone)
        np.testing.assert_allclose(exact, change, rtol=1e-6, atol=1e-8 * np.abs(change).max())


@seeded
@given(seed=st.integers(0, 2**32))
def test_the_forces_follow_from_the_energy_by_lagranges_equations(system, seed):
    state, step = random_state(system, seed), 1e-6
    q, v, a = state

    def momentum(time):
        return system.slopes(np.stack([q + time * v, v + time * a, a]))[-1, :, 1]

    moving, resting = system.slopes(state)[-1, :, 0], system.slopes(at_rest(q))[-1, :, 0]
    expected = (momentum(step) - momentum(-step)) / (2 * step) - (moving - resting) + resting
    np.testing.assert_allclose(system.forces(state)[:-1], expected, atol=1e-8 * np.abs(expected).max())


@pytest.mark.parametrize("system", [*list(SYSTEMS)[: len(SPECS)], "lopsided-pcs-3-cosserat"], indirect=True)
def test_free_motion_conserves_energy(system):
    def rate(_, flat):
        state = np.append(flat, np.zeros(system.dofs)).reshape(3, -1, 1)
        mass = system.slopes(state)[:-1, :, 2, 0]
        return np.append(state[1], np.linalg.solve(mass, -system.forces(state)[:-1, 0]))

    start = 0.3 * random_state(system, 0, samples=1)[:2].ravel()
    motion = solve_ivp(rate, (0, 0.01), start, "DOP853", rtol=1e-10, atol=1e-12).y.reshape(2, system.dofs, -1)
    energy, potential = (
        system.forces(np.stack([*motion, 0 * motion[0]]))[-1],
        system.forces(at_rest(motion[0]))[-1],
    )
    assert np.ptp(energy) < 1e-8 * np.ptp(potential)


@pytest.mark.parametrize("kind", KINDS)
def test_the_planar_kernel_is_the_spatial_one_in_its_plane(kind):
    planar, spatial = (build(kind(ROBOT, 3, spatial=flag)) for flag in (False, True))
    rows = np.flatnonzero(np.repeat([s in planar.spec.strains for s in spatial.spec.strains], 3))
    state, lifted, s = random_state(planar, 0), np.zeros((3, spatial.dofs, 5)), np.array([0, 0.3, 1])
    lifted[:, rows] = state
    outputs = np.append(rows, spatial.dofs)
    np.testing.assert_allclose(planar.forces(state), spatial.forces(lifted)[outputs], rtol=1e-11)
    slopes = spatial.slopes(lifted, tuple(rows))[outputs]
    np.testing.assert_allclose(planar.slopes(state), slopes, rtol=1e-10, atol=1e-13)
    np.testing.assert_allclose(planar.position(state[0], s), spatial.position(lifted[0], s), atol=1e-15)


@pytest.mark.parametrize(
    ("kind", "name"), [(sm.PCC, "pcc"), (sm.Polynomial, "polynomial"), (sm.RigidChain, "rigid")]
)
def test_agrees_with_plain_numpy(kind, name):
    robot = arm(tilt=1.0, tip_mass=0.2)
    system, plain = build(kind(robot, 4)), getattr(oracle, name)(robot, 4)
    q, v, a = state = random_state(system, 3)
    mass, bias = plain.mass_and_bias(q.T, v.T)
    energy = plain.potential(q.T) + np.einsum("im,mij,jm->m", v, mass, v) / 2
    expected = np.vstack([np.einsum("mij,jm->im", mass, a) + bias.T, energy])
    np.testing.assert_allclose(system.forces(state), expected, rtol=1e-8, atol=1e-9)
    np.testing.assert_allclose(system.position(q, np.ones(1))[0, ::2], plain.tip(q.T).T, atol=1e-12)


@pytest.mark.parametrize("spec", BUILT, ids=list(SYSTEMS)[len(SPECS) :])
def test_the_energies_of_every_part_agree_with_plain_numpy(spec):
    system, plain = build(spec).refined().refined(), spatial_oracle.Rod(spec)
    system = system.anchored(system.guess)
    q, v, _ = state = random_state(system, 5, samples=1)
    resting, moving, floor = (system.forces(x)[-1, 0] for x in (at_rest(q), state, at_rest(system.guess)))
    assert moving - resting == pytest.approx(plain.kinetic(q[:, 0], v[:, 0]), rel=2e-7)
    assert resting - floor == pytest.approx(plain.potential(q[:, 0]) - plain.potential(plain.rest), rel=2e-7)
    np.testing.assert_allclose(system.position(q, np.ones(1)).ravel(), plain.tip(q[:, 0]), atol=2e-8)


def test_constant_strain_is_a_helix():
    system, s = build(sm.PCS(arm(), 1, theory="kirchhoff", spatial=True)), np.linspace(0, 1, 7)
    bend, twist = 2.0, 1.5
    rate = np.hypot(bend, twist)
    axis, along = np.array([0, bend, twist]) / rate, np.array([0, 0, 1.0])
    across = along - axis * (axis @ along)
    expected = np.outer(s, axis * (axis @ along)) + np.outer(np.sin(rate * s), across) / rate
    expected += np.outer(1 - np.cos(rate * s), np.cross(axis, across)) / rate
    position = system.position(np.array([[bend], [0], [twist]]), s)[..., 0]
    np.testing.assert_allclose(position, 0.4 * expected, atol=1e-12)


def test_the_magnus_step_is_of_fourth_order():
    coarse = build(sm.GVS(arm(), 3, theory="kirchhoff", spatial=True)).refined()
    systems = [coarse, coarse.refined(), coarse.refined().refined(), coarse.refined().refined().refined()]
    tips = [system.position(random_state(coarse, 1)[0], np.ones(1)) for system in systems]
    errors = np.abs(np.diff(tips, axis=0)).max(axis=(1, 2, 3))
    assert np.log2(errors[1] / errors[2]) == pytest.approx(4, abs=0.1)


def test_a_state_of_the_wrong_shape_never_reaches_a_kernel():
    with pytest.raises(ValueError, match="expected an array of shape"):
        build(sm.PCC(arm(), 3)).forces(np.zeros((3, 2, 8)))
