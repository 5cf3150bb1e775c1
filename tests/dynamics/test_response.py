from functools import cache

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.integrate import solve_ivp

import softmodes as sm
from softmodes.analysis.response import describe
from softmodes.models.custom.plant import CustomPlant
from softmodes.motion.plant import Slopes
from softmodes.solver import forced_curve
from softmodes.solver.forced_balance import Forcing
from softmodes.solver.forced_curve import ForcedCurve
from tests.dynamics.cases import assert_close
from tests.robots import arm

TENDON = {"name": "pull", "offset": 0.015, "tension": 5.0}
#: Its first mode softens, so that a strong input folds the response.
FOLDING = sm.PCC(arm(tendons=[TENDON, TENDON | {"name": "back", "offset": -0.015}], damping_time=4e-3), 2)


class Duffing(CustomPlant):
    """x″ + c x′ + x + x³ = u."""

    def __init__(self, damping):
        model = sm.CustomModel(
            np.eye(1), lambda q: q[0] ** 2 / 2 + q[0] ** 4 / 4, [0.0], lambda q, s: (q[0], s)
        )
        d = sm.dynamics(model)
        super().__init__(d._plant.system, d.equilibrium)
        self.modes = d._prepared.modes
        self.nominal = np.zeros(1)
        self.c = damping

    def residual(self, q, v, a, u):
        return a + self.c * v + q + q**3 - u

    def slopes(self, q, v, a, u):
        one = np.ones((len(q), 1, 1))
        return Slopes(1 + 3 * q[..., None] ** 2, self.c * one, one, -one)


def duffing_curve(damping, force, first, last):
    plant = Duffing(damping)
    curve = ForcedCurve(Forcing(plant, plant, plant.modes, 0), force, first, last)
    points = [describe(motion, curve.push) for motion in curve]
    return {key: np.array([point[key] for point in points]) for key in points[0]}


def test_a_weak_duffing_oscillator_has_the_textbook_curve():
    curve = duffing_curve(0.002, 2e-4, 0.99, 1.01)
    omega, size = 2 * np.pi * curve["frequency"], curve["tip_amplitude"]
    # The relation is that of one harmonic. The third adds size² / 32 to the amplitude.
    size = size - size**3 / 32
    detuning = 1 - omega**2 + 0.75 * size**2
    np.testing.assert_allclose(size * np.hypot(detuning, 0.002 * omega), 2e-4, rtol=1e-3)
    np.testing.assert_allclose(curve["phase"], np.arctan2(0.002 * omega, detuning), atol=2e-3)
    first, second = np.flatnonzero(curve["is_fold"])
    assert (~curve["is_stable"]).nonzero()[0].tolist() == list(range(first, second + 1))
    edge = detuning * (detuning + 1.5 * size**2) + (0.002 * omega) ** 2
    np.testing.assert_allclose(edge[[first, second]] / 0.002**2, 0, atol=0.02)
    np.testing.assert_allclose(curve["floquet_radius"][[first, second]], 1, atol=1e-6)


def test_a_strong_duffing_oscillator_returns_after_a_period_on_every_branch():
    curve = duffing_curve(0.1, 0.5, 0.7, 3.0)
    assert curve["is_fold"].sum() == 2
    for index in range(0, len(curve["q"]), 12):
        omega = 2 * np.pi * curve["frequency"][index]

        def rate(t, y, omega=omega):
            x, v = y.reshape(2, 3)
            spring = np.append(x[0] + x[0] ** 3 - 0.5 * np.cos(omega * t), (1 + 3 * x[0] ** 2) * x[1:])
            return np.append(v, -0.1 * v - spring)

        start = np.array([curve["q"][index, 0], 1, 0, curve["speed"][index, 0], 0, 1])
        end = solve_ivp(rate, (0, 2 * np.pi / omega), start, "DOP853", rtol=1e-10, atol=1e-12).y[:, -1]
        assert_close(end[::3], start[::3], 2e-5)
        radius = np.abs(np.linalg.eigvals(end.reshape(2, 3)[:, 1:])).max()
        assert curve["floquet_radius"][index] == pytest.approx(radius, rel=1e-3)


def test_a_start_beyond_a_fold_in_amplitude_is_reached():
    """At 1.3 rad/s the small motion ends at a force of 0.27, so this one lies on the upper branch."""
    curve = duffing_curve(0.1, 0.5, 1.3, 1.2)
    assert curve["tip_amplitude"][0] == pytest.approx(1.22, abs=0.03)
    assert curve["is_stable"].all()


def test_a_linear_rod_has_its_transfer_function_through_a_narrow_peak():
    rod = arm(chambers=[{"name": "air", "offset": 0.0, "area": 1e-4, "pressure": 0.0}], gravity=0, drag=0.05)
    curve = sm.response(sm.PCS(rod, 1, strains=["stretch"]), "air", "10 Pa", ("40 Hz", 5))
    area = np.pi * rod.radius**2
    mass = rod.density * area * rod.length / 3
    omega = 2 * np.pi * curve.frequency.values
    natural = np.sqrt(rod.young_modulus * area / rod.length / mass)
    gain = 1e-3 / mass / (natural**2 - omega**2 + 0.05j * omega)
    np.testing.assert_allclose(curve.tip_amplitude, np.abs(gain), rtol=1e-6)
    np.testing.assert_allclose(curve.phase, -np.angle(gain), atol=1e-6)
    assert curve.frequency[[0, -1]].values.tolist() == [40, 5]
    assert float(curve.tip_amplitude.max()) == pytest.approx(1e-3 / mass / (0.05 * natural), rel=1e-3)
    assert curve.is_stable.all()


@cache
def folded():
    return sm.response(FOLDING, "pull", 3.0, (1.0, 1.6))


def swung(model, point, periods, **start):
    """The simulation's last period under the input of one point of a response."""
    d = sm.dynamics(model)
    frequency = float(point.frequency)
    push = float(point.amplitude) * (np.array(d.inputs) == point.input.item())
    times = np.append(0, periods - 1 + np.linspace(1e-9, 1, 201)) / frequency
    motion = d.simulate(
        times, inputs=lambda t, q, v: d.nominal + push * np.cos(2 * np.pi * frequency * t), s=1, **start
    )
    return motion, np.linalg.norm(
        d.position(motion.q[1:], 1.0) - d.position(d.equilibrium, 1.0), axis=1
    ).max()


def test_long_simulations_settle_on_the_stable_parts_and_leave_the_unstable_one():
    curve = folded()
    first, second = np.flatnonzero(curve.is_fold.values)
    for index in (first // 2, (first + second) // 2, (second + curve.sizes["point"]) // 2):
        point = curve.isel(point=index)
        periods = int(6 / abs(np.log(float(point.floquet_radius))))
        _, amplitude = swung(
            FOLDING, point, periods, q0=0.99 * point.q, v0=0.99 * point.speed, tolerance=1e-5
        )
        assert bool(point.is_stable) == (not first < index < second)
        assert bool(point.is_stable) == (amplitude == pytest.approx(float(point.tip_amplitude), rel=1e-3))


def test_a_slack_tendon_in_space_gives_periodic_motions():
    tendon = TENDON | {"angle": 0.8, "tension": 0.5, "stiffness": 100.0}
    model = sm.PCC(arm(tendons=[tendon], tilt=0.5, damping_ratio=0.05), 1, spatial=True)
    curve = sm.response(model, 0, 2.0, (1.3, 1.55))
    assert curve.attrs["ending"] == "finished"
    point = curve.isel(point=int(curve.tip_amplitude.values.argmax()))
    motion, amplitude = swung(model, point, 1, q0=point.q, v0=point.speed)
    pull = motion.input.values - 100 * sm.dynamics(model).actuator_coordinates(motion.q)
    assert pull.min() < -0.2 * pull.max() < 0
    assert_close(motion.q[-1], point.q.values, 1e-3)
    assert amplitude == pytest.approx(float(point.tip_amplitude), rel=1e-3)


def test_a_curve_that_ends_early_keeps_its_points(monkeypatch):
    monkeypatch.setattr(forced_curve, "MAX_POINTS", 10)
    with pytest.warns(sm.SoftmodesWarning, match="ends early"):
        curve = sm.response(FOLDING, "pull", 0.1, (1.0, 1.6))
    assert curve.attrs["ending"] == "budget"
    assert curve.sizes["point"] == 11


def test_a_tendon_that_would_push_is_flagged():
    with pytest.warns(sm.SoftmodesWarning, match="pushes"):
        sm.response(FOLDING, "pull", 6.0, (3.0, 3.1))


def test_the_figure_lays_curves_over_the_backbone(tmp_path):
    strong, weak = folded(), sm.response(FOLDING, "pull", 0.3, (1.0, 1.6))
    (axes,) = weak.softmodes.plot.response([strong], ax=Figure()).axes
    lines = {line.get_gid() or line.get_label(): line.get_xydata() for line in axes.lines}
    assert {"0.3 N", "3 N", "unstable", "fold", "backbone"} == set(lines)
    frequency, size = lines["backbone"].T
    peak = weak.isel(point=int(weak.tip_amplitude.values.argmax()))
    on_backbone = np.interp(1000 * float(peak.tip_amplitude), size, frequency)
    assert on_backbone == pytest.approx(float(peak.frequency), rel=2e-3)
    given = sm.modes(FOLDING, 1, [0.01, 0.02])
    (axes,) = weak.softmodes.plot.response(backbone=given, ax=Figure()).axes
    assert axes.lines[-1].get_xdata().tolist() == given.frequency[0].values.tolist()
    with pytest.raises(sm.InputError, match="response"):
        given.softmodes.plot.response()
    weak.to_netcdf(tmp_path / "curve.nc")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"input": "pul"}, "pull"),
        ({"input": 2}, "input"),
        ({"amplitude": np.nan}, "amplitude"),
        ({"amplitude": "2 kPa"}, "amplitude"),
        ({"frequencies": 1.0}, "frequencies"),
        ({"frequencies": (0, 1)}, "frequencies"),
        ({"frequencies": (1, 1)}, "differ"),
        ({"model": sm.PCC(arm(tendons=[TENDON]), 1)}, "damping"),
        ({"model": sm.PCC(arm(drag=1), 1)}, "no inputs"),
        ({"model": sm.PCC(arm(drag=1, tendons=[TENDON | {"offset": 0.0}]), 1)}, "no force"),
    ],
)
def test_bad_arguments_are_refused(changes, words):
    with pytest.raises(sm.InputError, match=words):
        sm.response(**{"model": FOLDING, "input": "pull", "amplitude": 1.0, "frequencies": (1, 2)} | changes)
