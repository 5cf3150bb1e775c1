"""`amplitude_max`: each robot's top energy is the one at which its reference's tip moves that far."""

import json

import numpy as np
import pytest

import softmodes as sm
from softmodes.analysis.amplitude import energy_at_amplitude
from softmodes.store.reader import Store
from softmodes.study import amplitudes, read_study, restore_study
from tests.robots import ARM_KEYS, arm
from tests.studies import write

pytestmark = pytest.mark.filterwarnings("ignore::softmodes.errors.SoftmodesWarning")

STUDY = """
robot = { length = 0.4, radius = 0.02, density = 1062, young_modulus = 0.66e6, poisson_ratio = 0.5 }
models = [{ kind = "pcc", order = 1 }]
reference = { kind = "polynomial", order = 3 }
modes = { count = 1, amplitude_max = "2%", energy_step = "25%" }
sweep = { length = [0.2, 0.4] }
"""


def test_a_cantilevers_energy_is_that_of_its_modal_stiffness():
    bending = ARM_KEYS["young_modulus"] * np.pi * ARM_KEYS["radius"] ** 4 / 4
    stiffness = 1.875104068712**4 / 4 * bending / 0.4**3
    model = sm.Polynomial(arm(gravity=0), 8, theory="euler-bernoulli")
    energy = energy_at_amplitude(model, "5 cm")
    assert energy == pytest.approx(stiffness * 0.05**2 / 2, rel=1e-6)
    assert energy == energy_at_amplitude(model, "12.5%")
    assert energy / 0.05**2 == pytest.approx(float(f"{energy / 0.05**2:.7g}"), rel=1e-14)


@pytest.mark.parametrize(("amplitude", "step"), [("4%", "6.25%"), ("10%", "1%"), ("1%", "100%")])
def test_equal_amplitudes_have_equal_energies(tmp_path, amplitude, step):
    text = STUDY.replace("[0.2, 0.4]", "[0.2, 0.2345678, 0.31, 0.4]")
    old = read_study(write(tmp_path, text))
    new = read_study(write(tmp_path, text.replace('"2%"', f'"{amplitude}"').replace('"25%"', f'"{step}"')))
    for point in range(4):
        was, now = (set(study.requests(point)[0, 1].energies) for study in (old, new))
        assert len(was & now) == min(4, len(now))


def oscillator(**keys):
    return sm.CustomModel(lambda q: np.eye(1), lambda q: 2 * q[0] ** 2, [0], **keys)


def test_a_custom_model_needs_a_tip_that_moves_and_a_distance():
    moving = oscillator(position=lambda q, s: [2 * s * q[0], 0, s])
    assert energy_at_amplitude(moving, 0.1) == pytest.approx(2 * 0.05**2)
    pinned = oscillator(position=lambda q, s: [s * (1 - s) * q[0], 0, s])
    for model, amplitude, words in (
        (moving, "10%", "no length"),
        (oscillator(), 0.1, "no position"),
        (pinned, 0.1, "hardly moves the tip"),
        (sm.PCS(arm(), 2, spatial=True, strains=["twist"]), 0.1, "twists"),
    ):
        with pytest.raises(sm.InputError, match=words):
            energy_at_amplitude(model, amplitude)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("reference = ", "# ", r"no \[reference\]"),
        ("count = 1", "count = 1, energy_max = 1", "energy_max"),
        ("count = 1", "count = 1, energies = [1]", "energies"),
        ("count = 1", 'count = 1, energy_unit = "J"', "energy_unit"),
        ('"2%"', '"2 J"', "wrong kind of unit"),
        ('"2%"', '"-2%"', "positive"),
        ('"2%"', "5", "bare number is in metres"),
        ('"25%"', '"1 mJ"', "share of the top energy"),
        ('"25%"', "2", "energy_step"),
    ],
)
def test_bad_input_is_refused(tmp_path, old, new, words):
    with pytest.raises(sm.InputError, match=words):
        read_study(write(tmp_path, STUDY.replace(old, new)))


def test_a_sweep_runs_verifies_resumes_and_is_reused(tmp_path, dask_client, command, monkeypatch, capsys):
    study, store = write(tmp_path, STUDY), tmp_path / "out.zarr"
    dataset = sm.run(study, store, dask_client).load()
    assert dataset.energy.values.tolist() == [0.25, 0.5, 0.75, 1]
    reached = dataset.tip_amplitude.sel(model="polynomial-3", mode=1) / dataset.length
    np.testing.assert_allclose(reached, np.tile(0.02 * dataset.energy**0.5, (2, 1)), rtol=1e-3)
    assert command("verify", store, "--scheduler", dask_client.scheduler.address)[0] == 0

    longer = tmp_path / "longer.toml"
    longer.write_text(STUDY.replace("[0.2, 0.4]", "[0.2, 0.3, 0.4]"))
    sm.run(longer, tmp_path / "longer.zarr", dask_client, reuse=store)
    assert "Reused 16 orbits, and computed 8." in capsys.readouterr().err

    def headline(energy):
        return command("rank", store, "--tolerance", "5%", "--energy-max", energy)[1].splitlines()[0]

    assert "(tip amplitudes 4 mm to 8 mm)" in headline("1 E_max").replace(".00", "")
    assert "next computed energy" in headline("1e-9 J")
    assert "amplitude" not in headline("1 J") + headline("2 E_max")

    assert "1e-09 J was not computed" in command("rank", store, "--energy-max", "1e-9 J")[1]

    # Going on solves for no energy again.
    monkeypatch.delattr(amplitudes, "energy_at_amplitude")
    assert sm.run(study, store, dask_client).load().equals(dataset)
    assert command("run", study, "-o", store, "--scheduler", dask_client.scheduler.address)[0] == 0
    monkeypatch.undo()

    # A machine that rounds the other way continues with the store's energies.
    study.write_text(f"{STUDY}# With this, they are solved for again.")
    monkeypatch.setattr(amplitudes, "energy_at_amplitude", lambda *given: 1.01 * energy_at_amplitude(*given))
    for segment in (store / "orbits").glob("*.seg"):
        segment.unlink()
    assert sm.run(study, store, dask_client, retry_failed=True).load().equals(dataset)
    study.write_text(STUDY.replace('"2%"', '"3%"'))
    with pytest.raises(sm.InputError, match='amplitude_max was "2%" and is now "3%"'):
        sm.run(study, store, dask_client)


def test_a_higher_mode_that_swings_far_past_the_amplitude_is_warned_of():
    body = {"mass": "40 g", "offset": ["15 mm", 0, "10 mm"], "inertia": [1.5e-4, 1.5e-4, 3e-4]}
    study = {
        "robot": {"length": 0.1, "radius": 0.008, "material": "dragon-skin-30", "masses": [body]},
        "models": [{"kind": "pcc", "order": 1}],
        "reference": {"kind": "polynomial", "order": 3, "spatial": True},
        "modes": {"count": 3, "amplitude_max": "10%"},
    }
    assert any("times as far" in doubt for doubt in read_study(study).doubts)
    body["inertia"] = [1e-6] * 3
    assert not read_study(study).doubts


def test_a_robot_without_modes_costs_no_other(tmp_path, dask_client):
    # Upright, a round rod of 0.6 m buckles in space and can then turn freely.
    text = STUDY.replace("order = 3", "order = 2, spatial = true").replace("[0.2, 0.4]", "[0.6, 0.2]")
    text = text.replace("0.5 }", '0.5, tilt = "180 deg" }')
    dataset = sm.run(write(tmp_path, text), tmp_path / "out.zarr", dask_client)
    fallen, standing = dataset.sel(length=0.6), dataset.sel(length=0.2)
    assert (standing.status == 1).all()
    assert (fallen.status == 4).all()
    assert np.isnan(fallen.energy_scale)
    assert all("amplitude_max" in message and "neutral" in message for message in fallen.message.values.flat)
    assert Store(tmp_path / "out.zarr").has_study_labels("energy_scale")


def test_a_stored_study_solves_nothing_and_a_long_wait_is_explained(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(amplitudes, "_PATIENCE", -1)
    study = read_study(write(tmp_path, STUDY.replace("[0.2, 0.4]", "[0.2, 0.3, 0.4]")))
    assert "2 of 3" in capsys.readouterr().err
    monkeypatch.delattr(amplitudes, "energy_at_amplitude")
    assert restore_study(json.loads(json.dumps(study.source.record()))).requests(1) == study.requests(1)
    assert study.recipe_for([1]).top_energies == {
        1: pytest.approx(study.requests(1)[0, 1].energies[-1], 1e-9)
    }


def test_a_custom_reference_that_fails_for_one_robot_says_so_there(tmp_path):
    factory = """
import softmodes as sm
def make(robot, order):
    assert robot.length < 0.3, "too long"
    position = lambda q, s: [s * q[0], 0, s]
    return sm.CustomModel(lambda q: [[1.0]], lambda q: 2 * q[0] ** 2, [0], position=position)
"""
    write(tmp_path, factory, "ours.py")
    text = STUDY.replace('"polynomial", order = 3', '"custom", order = 1, factory = "ours.py:make"')
    short, long = read_study(write(tmp_path, text)).top_energies.values()
    assert short == pytest.approx(2 * (0.02 * 0.2) ** 2)
    assert "amplitude_max" in long.message
    assert "too long" in long.message


def test_a_reference_that_failed_once_gets_advice_that_works(tmp_path, dask_client, command):
    factory = f"""
import os
import softmodes as sm
def make(robot, order):
    assert robot.length < 0.3 or os.path.exists({str(tmp_path / "mounted")!r})
    return sm.CustomModel(1, lambda q: 2 * q[0] ** 2, [0], position=lambda q, s: [s * q[0], s])
"""
    write(tmp_path, factory, "ours.py")
    text = STUDY.replace('"polynomial", order = 3', '"custom", order = 1, factory = "ours.py:make"')
    study, store = write(tmp_path, text.replace('"25%"', '"100%"')), tmp_path / "out.zarr"
    texts = [
        command("run", study, "-o", store, "--scheduler", dask_client.scheduler.address)[1],
        command("rank", store, "--tolerance", "2%")[1],
        sm.open(store).softmodes.rank("2%").summary.sel(length=0.4).item(),
    ]
    for text in texts:
        assert "new store with --reuse" in text
        assert "--retry-failed" not in text
        assert "AssertionError" in text
    (tmp_path / "mounted").touch()
    assert (sm.run(study, tmp_path / "new.zarr", dask_client, reuse=store).status == 1).all()
