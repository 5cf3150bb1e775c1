import signal
import tracemalloc

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.integrate import cumulative_simpson, solve_ivp
from scipy.special import ellipj

import softmodes as sm
from softmodes.api import waiting
from softmodes.compiled import stepping
from softmodes.motion.stepper import Stepper
from tests import oracle
from tests.dynamics.cases import MODELS, assert_close, dynamics_of
from tests.robots import arm

PAIR = [
    {"name": "left", "offset": 0.015, "tension": 2.0},
    {"name": "right", "offset": -0.015, "tension": 2.0},
]
TIMES = np.linspace(0, 1, 51)


def driven(order=3, **changes):
    return sm.dynamics(sm.PCC(arm(**{"tendons": PAIR, "damping_time": 2e-3} | changes), order))


def pendulum(potential=lambda q: -np.cos(q[0])):
    return sm.dynamics(sm.CustomModel(np.eye(1), potential, [0.0]))


def piston(**changes):
    """A rod that only stretches is a linear oscillator; with its mass, stiffness and damping."""
    rod = arm(chambers=[{"offset": 0.0, "area": 1e-4, "pressure": 0.0}], gravity=0, **changes)
    area = np.pi * rod.radius**2
    mass = rod.density * area * rod.length / 3
    stiffness = rod.young_modulus * area / rod.length
    d = sm.dynamics(sm.PCS(rod, 1, strains=["stretch"]))
    return d, mass, stiffness, rod.damping_time * stiffness + rod.drag * mass


@pytest.mark.parametrize("damping", [{}, {"damping_time": 1e-3, "drag": 2.0}, {"damping_time": 50.0}])
def test_a_step_of_pressure_has_its_closed_form(damping):
    d, mass, stiffness, viscosity = piston(**damping)
    motion = d.simulate(3 + TIMES, inputs=[2e4], tolerance=1e-9)
    first, second = np.roots([mass, viscosity, stiffness]).astype(complex)
    exact = (
        2
        / stiffness
        * (1 - ((second * np.exp(first * TIMES) - first * np.exp(second * TIMES)) / (second - first)).real)
    )
    assert_close(motion.q[:, 0], exact, 1e-8)
    assert_close(motion.position.sel(s=1, component="z") - 0.4, exact, 1e-8)
    assert_close(motion.velocity.sel(s=0.5, component="z"), motion.speed.values[:, 0] / 2, 1e-12)


def test_a_slow_input_is_followed_between_long_steps():
    d, mass, stiffness, viscosity = piston(damping_time=1e-2)
    times = np.linspace(0, 60, 41)
    gain = 1 / (stiffness - mass * 0.5**2 + 0.5j * viscosity)
    motion = d.simulate(times, [gain.real], [(0.5j * gain).real], lambda t, q, v: 1e4 * np.cos(0.5 * t))
    assert_close(motion.q[:, 0], (gain * np.exp(0.5j * times)).real, 2e-6)


def test_a_custom_pendulum_follows_jacobis_function():
    times = np.linspace(0, 20, 41)
    motion = pendulum().simulate(times, v0=[1.9], tolerance=1e-8)
    assert_close(motion.q[:, 0], 2 * np.arcsin(0.95 * ellipj(times, 0.95**2)[0]), 1e-7)
    assert "position" not in motion


def test_the_error_follows_the_tolerance_against_plain_numpy():
    robot = arm(tilt=1.0, damping_time=1e-3, drag=0.3, tendons=PAIR)
    rod = oracle.pcc(robot, 3)

    def law(t, q, v):
        return np.array([2 + 3 * np.sin(9 * t), 2 + 4 * q.sum()])

    def rate(t, state):
        q, v = state.reshape(2, 3)
        mass, bias = rod.mass_and_bias(q, v)
        force = 0.015 * law(t, q, v) @ [1, -1] - bias - (1e-3 * rod.stiffness + 0.3 * mass) @ v
        return np.append(v, np.linalg.solve(mass, force))

    start = np.array([0.5, -0.6, 0.4, 1.0, 0.0, -3.0])
    exact = solve_ivp(rate, (0, 1), start, "DOP853", TIMES, rtol=1e-11, atol=1e-11).y[:3].T
    d = sm.dynamics(sm.PCC(robot, 3))
    for tolerance in (1e-2, 1e-4, 1e-6, 1e-8):
        motion = d.simulate(TIMES, start[:3], start[3:], law, tolerance=tolerance)
        assert_close(motion.q, exact, tolerance)
    assert_close(motion.position.sel(s=1), rod.tip(exact), 1e-8)
    assert_close(motion.acceleration, rod_accelerations(rate, motion), 1e-7)


def rod_accelerations(rate, motion):
    states = np.hstack([motion.q, motion.speed])
    return np.array([rate(t, state)[3:] for t, state in zip(motion.time.values, states, strict=True)])


def test_a_step_has_order_thirteen():
    d, mass, stiffness, _ = piston()
    omega = np.sqrt(stiffness / mass)

    def error(steps):
        stepper = Stepper(d._plant, d._prepared.modes, np.array([0.01]), np.zeros(1), 0.1, 1.0)
        for _ in range(steps):
            stepper._pace[stepping.WISH] = 1.0
            q, v = stepper.hold(np.zeros(1), 48 / omega / steps)[:, 0]
        return abs(q - 1j * v / omega - 0.01 * np.exp(48j))

    assert np.log2(error(16) / error(32)) == pytest.approx(13, abs=0.3)


@pytest.mark.parametrize("name", MODELS)
def test_power_balances(name):
    d = dynamics_of(name)
    modes = d._prepared.modes
    times = np.linspace(0, 1.5 / modes.omega[0], 201)
    speed = 0.3 * np.sqrt(d._plant.system.energy_scale) * modes.shapes[:, 0]
    motion = d.simulate(times, v0=speed, inputs=lambda t, q, v: d.nominal * (1 + t / times[-1]), s=1)
    q, v, u = motion.q.values, motion.speed.values, motion.input.values
    force = d.actuation(q) @ u[..., None] - d.damping(q) @ v[..., None]
    work = cumulative_simpson((force[..., 0] * v).sum(axis=1), x=times, initial=0)
    assert_close(motion.energy, motion.energy.values[0] + work, 2e-5)
    assert_close(motion.velocity[:, 0, 0], np.einsum("tj,tj->t", d.jacobian(q, 1.0)[:, 0], v), 1e-8)


@pytest.mark.parametrize("tolerance", [1e-3, 1e-6])
def test_an_undamped_rod_keeps_its_energy_for_a_minute(tolerance):
    d = sm.dynamics(sm.PCC(arm(), 3))
    energy = d.simulate(np.linspace(0, 60, 61), [0.6, 0.3, 0.1], tolerance=tolerance).energy.values
    assert np.abs(energy / energy[0] - 1).max() < tolerance


def test_an_undamped_rod_keeps_its_energy_through_slack():
    d = sm.dynamics(sm.PCC(arm(tendons=[{"offset": 0.015, "stiffness": 500.0}]), 2))
    motion = d.simulate(np.linspace(0, 60, 61), [0.3, 0.3])
    slack = np.maximum(d.actuator_coordinates(motion.q)[:, 0], 0)
    assert 0 < np.count_nonzero(slack) < len(slack)
    energy = motion.energy.values - 500 * slack**2 / 2
    assert np.abs(energy / energy[0] - 1).max() < 1e-6


def test_a_stiff_rod_needs_few_steps():
    d = sm.dynamics(sm.Polynomial(arm(tendons=PAIR, damping_time=5e-2), 12))
    assert np.abs(np.linalg.eigvals(d.linearize()[0])).max() > 1e6
    calls = []
    motion = d.simulate([0, 20], inputs=lambda t, q, v: calls.append(t) or np.array([6.0, 2.0]))
    assert len(calls) < 20_000
    assert_close(motion.q[-1], d.statics([6.0, 2.0]), 1e-5)


def test_a_generator_gives_its_orbit_back():
    model = sm.GVS(arm(tilt=0.6, tendons=[PAIR[0] | {"angle": 1.0, "stiffness": 50.0}]), 2, spatial=True)
    orbit = sm.modes(model, 1, [0.02]).softmodes.orbit(samples=21)
    motion = sm.dynamics(model).simulate(orbit.time, orbit.q[0])
    for name in ("q", "speed", "position", "velocity"):
        assert motion[name].dims == orbit[name].dims
        assert_close(motion[name], orbit[name].values, 1e-5)


def test_rest_stays_at_rest_at_any_tolerance():
    d = dynamics_of("gvs in space")
    for tolerance in (1e-1, 1e-12):
        motion = d.simulate([0, 50, 100], tolerance=tolerance)
        assert_close(motion.q, np.tile(d.equilibrium, (3, 1)), 1e-9)
    assert d.simulate([2.0]).sizes["time"] == 1


def test_a_held_tendon_goes_slack_instead_of_pushing():
    """On a rod that only stretches, a cycle is half a swing with the tendon and half a swing without."""
    rod = arm(tendons=[{"offset": 0.0, "stiffness": 6000.0}], gravity=0)
    d = sm.dynamics(sm.PCS(rod, 1, strains=["stretch"]))
    _, mass, stiffness, _ = piston()
    taut, slack = np.sqrt(np.array([stiffness + 6000, stiffness]) / mass)
    times = np.linspace(0, 0.5, 201)
    since = times % (np.pi / taut + np.pi / slack) - np.pi / taut
    exact = -np.where(since < 0, np.sin(taut * since) / taut, np.sin(slack * since) / slack)
    assert_close(d.simulate(times, v0=[1.0], tolerance=1e-8).q[:, 0], exact, 1e-7)


def test_the_forms_of_inputs_agree():
    d = driven()
    left = 2 + np.random.default_rng(0).uniform(0, 3, len(TIMES))
    by_rows = d.simulate(TIMES, inputs=np.column_stack([left, 2 + 0 * left]))
    assert by_rows.input.sel(actuator="left").values.tolist() == left.tolist()
    assert_close(d.simulate(TIMES, inputs={"left": left}).q, by_rows.q.values, 0)
    by_law = d.simulate(TIMES, inputs=lambda t, q, v: {"left": np.interp(t, TIMES, left)})
    assert_close(by_law.q, by_rows.q.values, 1e-5)


def test_a_short_pulse_after_a_long_rest_is_not_missed():
    d = driven()
    times = np.linspace(0, 10, 501)
    late = d.simulate(times, inputs=lambda t, q, v: np.array([2 + 5.0 * (9 <= t < 9.02), 2]))
    pushed = d.simulate([0, 0.02], inputs=[7, 2]).isel(time=-1)
    assert_close(late.q[451:], d.simulate(times[451:], pushed.q, pushed.speed).q.values, 1e-5)


def test_high_gains_do_not_shorten_the_steps():
    d = driven()
    calls = []

    def law(t, q, v):
        calls.append(t)
        return np.array([2 + 1e6 * (0.5 - q.sum()) - 1e5 * v.sum(), 2])

    assert float(d.simulate([0, 2], inputs=law).q[-1].sum()) == pytest.approx(0.5, abs=1e-4)
    assert len(calls) < 20_000


def test_held_steps_continue_one_motion():
    d = driven()
    stepper = Stepper(d._plant, d._prepared.modes, d.equilibrium, np.zeros(3), 1e-8, 1.0)
    levels = 2 + np.outer(np.sin(np.arange(10)), [2, -1])
    held = [stepper.hold(levels[step // 50], 2e-3)[0] for step in range(500)]
    whole = d.simulate(TIMES, inputs=lambda t, q, v: levels[min(int(10 * t), 9)], tolerance=1e-9)
    assert_close(held[9::10], whole.q.values[1:], 1e-7)


def test_memory_does_not_grow_with_the_steps():
    d = driven(damping_time=0)

    def peak(duration):
        tracemalloc.start()
        d.simulate([0, duration], [0.5, 0.2, 0.1])
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    # One state for each of its steps would take over 500 kB.
    assert peak(600) < peak(1) + 100_000


def stopped(d, ending, words, *arguments, **keys):
    with pytest.warns(sm.SoftmodesWarning) as caught:
        motion = d.simulate(*arguments, **keys)
    assert motion.attrs["ending"] == ending
    assert words in motion.attrs["message"]
    assert motion.attrs["message"] in str(caught[0].message)
    time = float(motion.attrs["message"].split("t = ")[1].split()[0])
    is_kept = np.isfinite(motion.q).all("dof").values
    assert is_kept[motion.time < time - 1e-6].all()
    assert not is_kept[motion.time > time + 1e-6].any()
    return time, motion


def test_an_input_that_turns_nan_ends_the_motion_there():
    d = driven()
    time, motion = stopped(
        d, "outside", "inputs", TIMES, inputs=lambda t, q, v: [3, 2 if t < 0.31 else np.nan]
    )
    assert time == pytest.approx(0.31, abs=1e-6)
    assert_close(motion.q[:16], d.simulate(TIMES[:16], inputs=[3, 2]).q.values, 1e-6)


def test_a_custom_model_stops_at_the_edge_of_its_domain():
    def potential(q):
        if q[0] > 1.5:
            raise ValueError("off the table")
        return q[0] ** 2 / 2

    time, _ = stopped(pendulum(potential), "outside", "off the table", TIMES, v0=[3.0])
    assert time == pytest.approx(np.pi / 6, abs=0.05)


def test_a_crushed_rod_stops():
    rod = arm(law="neo-hookean", gravity=0, tendons=[{"offset": 0.0}], damping_time=0.1)
    stopped(sm.dynamics(sm.PCS(rod, 1, strains=["stretch"])), "outside", "fibre", TIMES, inputs=[5e4])


def test_a_tendon_that_folds_back_stops_the_motion():
    d = driven(1, tendons=[{"offset": 0.019}], damping_time=0.1)
    stopped(d, "outside", "tendon", TIMES, inputs=[400])


def test_an_unstable_loop_stops():
    d, _, stiffness, _ = piston()
    stopped(d, "diverged", "diverged", TIMES, [1e-3], inputs=lambda t, q, v: 1.1e4 * stiffness * q)


def test_an_input_that_chatters_stops():
    d, *_ = piston()
    stopped(d, "stalled", "step", TIMES, [1e-3], inputs=lambda t, q, v: -1e4 * np.sign(v))


def test_a_motion_beyond_the_quadrature_is_flagged():
    d = sm.dynamics(sm.PCC(arm(radius=0.002, gravity=0), 1))
    with pytest.warns(sm.SoftmodesWarning, match="quadrature"):
        d.simulate([0, 1e-3], [60.0], [10.0])


def test_a_long_run_shows_progress_and_hears_an_interrupt(monkeypatch, capsys):
    d = driven(damping_time=0)
    d.simulate(TIMES, [0.5, 0.2, 0.1])
    assert "simulated" not in capsys.readouterr().err
    monkeypatch.setattr(waiting, "_DELAY", 0.0)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
    try:
        with pytest.raises(KeyboardInterrupt):
            d.simulate([0, 1e5], [0.5, 0.2, 0.1])
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert "of 100000 s simulated" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"times": [0, 1, 1]}, r"times\[2\]"),
        ({"times": [0, np.nan]}, "times"),
        ({"times": 2.0}, "times"),
        ({"times": []}, "times"),
        ({"q0": [0, 0]}, "q0"),
        ({"q0": np.zeros((2, 3))}, "q0"),
        ({"v0": [0, np.inf, 0]}, "v0"),
        ({"inputs": [1, 2, 3]}, "inputs"),
        ({"inputs": np.ones((5, 2))}, "inputs"),
        ({"inputs": [1, np.nan]}, "inputs"),
        ({"inputs": {"lefd": 1}}, "left"),
        ({"inputs": lambda t, q, v: [np.nan, 1]}, "inputs"),
        ({"inputs": lambda t, q, v: None}, "inputs"),
        ({"inputs": lambda t, q, v: np.ones(2 if t < 0.5 else 3)}, "at t = "),
        ({"tolerance": 0}, "tolerance"),
        ({"tolerance": 1}, "tolerance"),
        ({"s": 2}, "s = 2"),
    ],
)
def test_bad_arguments_are_refused(keys, words):
    with pytest.raises(sm.InputError, match=words):
        driven().simulate(**{"times": TIMES} | keys)


def test_a_motion_is_drawn_and_animated(tmp_path):
    d = dynamics_of("pcc in space")
    motion = d.simulate(TIMES[:11], inputs=2 * d.nominal)
    front, side = motion.softmodes.plot.shapes(phases=[0, 1], ax=Figure()).axes
    assert_close(front.lines[-1].get_xydata(), motion.position.values[-1, :, ::2], 0)
    assert_close(side.lines[-2].get_xydata(), motion.position.values[0, :, 1:], 0)
    figure = Figure(figsize=(3, 2), dpi=40)
    motion.softmodes.plot.animation(periods=1, frames=3, ax=figure).save(tmp_path / "motion.gif", "pillow")
    assert_close(figure.axes[0].lines[-1].get_xydata(), motion.position.values[-1, :, ::2], 0)
    motion.to_netcdf(tmp_path / "motion.nc")
    with pytest.raises(sm.InputError, match="position"):
        pendulum().simulate(TIMES).softmodes.plot.animation()
