"""Rates, amplitudes, the run's warnings, and the short form for sweeps."""

import json
import re

import numpy as np
import pytest

import softmodes as sm
from tests.robots import arm

pytestmark = pytest.mark.filterwarnings("ignore::softmodes.errors.SoftmodesWarning")

#: The second robot's tendons shorten a real rod by a fifth, and its tilt lacks its unit.
PRETENSION = """
models = [{ kind = "pcc", order = [1, 2] }]
reference = { kind = "polynomial", order = 5 }
modes = { count = 1, amplitude_max = "10%" }
sweep = { material = ["sylgard-184", "dragon-skin-10"] }

[robot]
length = "25 cm"
radius = "10 mm"
gravity = 0
tilt = 90
tendons = [{ offset = "5 mm", tension = "6 N" }, { offset = "5 mm", angle = "180 deg", tension = "6 N" }]
"""


def test_a_rate_rejects_the_models_whose_top_mode_outruns_it(paper):
    """Without damping, a Runge-Kutta step h is stable while ωh ≤ √8."""
    least = float(2 * np.pi * paper.top_frequency.sel(model="pcc-4") / np.sqrt(8))
    assert paper.softmodes.rank("5%", rate=1.001 * least).choice == "pcc-4"
    ranking = paper.softmodes.rank("5%", rate=f"{0.999 * least} Hz")
    assert (ranking.state, ranking.verdict.sel(model="pcc-4")) == ("none", "rejected")
    for text in (ranking.summary, ranking.reason.sel(model="pcc-4")):
        shown = re.search(r"needs.*?([\d.]+ k?Hz)", text.item())[1]
        assert paper.softmodes.rank("5%", rate=shown).choice == "pcc-4"


def test_damping_can_reject_a_model_that_its_top_frequency_would_pass():
    robot = arm(damping_time="0.2 s")
    dataset = sm.compare(sm.PCC(robot, 3), sm.Polynomial(robot, 5), 1, [0.01])
    rate = 10 * dataset.top_frequency.item()
    assert dataset.softmodes.rank("5%", rate=rate).verdict.item() == "rejected"


def test_a_rate_alone_rejects_but_chooses_nothing(command, paper_store, paper):
    (robot,) = json.loads(command("rank", paper_store, "--rate", "30 Hz", "--json")[1])
    assert (robot["rate"], robot["choice"]) == (30, None)
    assert [row["verdict"] for row in robot["models"]][:3] == ["undecided", "undecided", "rejected"]
    assert [row["top_frequency"] for row in robot["models"]] == paper.top_frequency.values.tolist()


@pytest.mark.parametrize("rate", ["2 ms", "500 rad/s", 0, "fast"])
def test_a_bad_rate_is_refused(paper, rate):
    with pytest.raises(sm.InputError, match="rate"):
        paper.softmodes.rank("5%", rate=rate)


def test_the_tip_amplitude_stands_beside_the_energy(paper):
    tip = paper.tip_amplitude.sel(model="rigid-10", mode=1)
    ranking = paper.softmodes.rank("2 cm", energy_max=0.5)
    two = ranking.sel(model="pcc-2")
    assert (ranking.tip_amplitude, two.holds_to_amplitude) == (tip.loc[0.5], tip.loc[0.45])
    assert re.search(r"0\.5 J.*332 mm", ranking.summary.item())
    assert re.search(r"0\.45 J.*316 mm", two.reason.item())


def test_the_closest_model_is_so_in_both_tolerances(paper):
    summary = paper.softmodes.rank("1 m", frequency_tolerance="1%").summary.item()
    assert re.search(r"closest is pcc-5.* 13\.4 mm.* 6\.62%", summary)


def test_a_sweep_leads_with_the_model_for_all_and_has_a_line_for_each_robot(command, sweep_store, sweep):
    ranking = sweep.softmodes.rank("5%")
    always = ranking.verdict.isin(["chosen", "holds"]).all(["length", "young_modulus"])
    first, *lines = command("rank", sweep_store, "--tolerance", "5%")[1].splitlines()
    chosen = re.match(r"Choose (\S+) for all 6 robots", first)[1]
    assert ranking.dofs.loc[chosen] == ranking.dofs[always].min()
    assert always.loc[chosen]
    robots = [line.split() for line in lines if re.match(r"  0\.\d m", line)]
    assert [words[4] for words in robots] == ranking.choice.values.ravel().tolist()
    assert len(lines) < 26


def test_one_robot_of_a_sweep_is_selected_by_its_labels(command, sweep_store, sweep):
    options = "--tolerance", "1%", "--select", "length=40 cm"
    assert len(json.loads(command("rank", sweep_store, *options, "--json")[1])) == 2
    out = command("rank", sweep_store, *options, "young_modulus=2 MPa")[1]
    assert sweep.softmodes.rank("1%").summary.sel(length=0.4, young_modulus=2e6).item() in out
    for condition, words in (("length", "KEY=VALUE"), ("lenght=1", "length"), ("length=0.3", "0.2 m, 0.4 m")):
        status, _, err = command("rank", sweep_store, "--select", condition)
        assert (status, words in err) == (2, True)


def test_what_the_run_warns_of_reaches_the_robot_that_it_concerns(command, shared_store):
    store = shared_store("pretension-sweep", PRETENSION)
    stiff, soft = (" ".join(robot["warnings"]) for robot in json.loads(command("rank", store, "--json")[1]))
    out = command("rank", store, "--tolerance", "1%", "--energy-max", "0.5 E_max")[1]
    with pytest.warns(sm.SoftmodesWarning) as caught:
        sm.open(store).softmodes.rank()
    for text in (soft, out, " ".join(str(warning.message) for warning in caught)):
        assert all(words in text for words in ("tilt = 90", "cannot stretch", "Cosserat"))
    assert ("tilt = 90" in stiff, "cannot stretch" in stiff) == (True, False)
    assert command("rank", store, "--energy-max", "0.5 EI/L")[0] == 2
