"""From a dataset to its models, in Python and on the command line."""

import pytest

import softmodes as sm
from tests.robots import arm
from tests.studies import ROBOT, write

SWEPT = sm.Rod(length=0.4, radius=0.02, density=1062, poisson_ratio=0.5, young_modulus=2e5)
CUSTOM = f"""{ROBOT}
[[models]]
kind = "custom"
order = 1
factory = "mine.py:spring"

[modes]
count = 1
energies = [0.01]
"""
SPRING = """
import softmodes as sm

def spring(robot, order):
    return sm.CustomModel([[1.0]], lambda q: 2 * q[0] ** 2, [0.0])
"""


def test_a_stored_model_is_the_one_that_was_computed(sweep):
    model = sweep.softmodes.model("pcc-3", length="40 cm", young_modulus=2e5)
    assert model == sm.PCC(SWEPT, 3)
    selected = sweep.sel(length=0.4, young_modulus=2e5)
    assert selected.softmodes.model("polynomial-6") == sm.Polynomial(SWEPT, 6)
    cell = selected.sel(model="pcc-3", mode=1)
    assert cell.softmodes.model() == model
    assert sm.linear_modes(model).linear_frequency.values[0] == pytest.approx(
        cell.linear_frequency.item(), rel=1e-9
    )


@pytest.mark.filterwarnings("ignore::softmodes.errors.SoftmodesWarning")
def test_the_choice_of_a_ranking_names_a_model(paper):
    choice = paper.softmodes.rank("5%").choice
    assert paper.softmodes.model(choice).label == choice.item()


def test_results_in_memory_have_their_model():
    model = sm.PCC(arm(), 1)
    assert sm.modes(model, 1, [0.01]).softmodes.model("pcc-1") == model


@pytest.mark.parametrize(
    ("label", "robot", "words"),
    [
        ("pcc-3", {"length": 0.4}, "2 robots.*young_modulus="),
        ("pcc-9", {"length": 0.4, "young_modulus": 2e5}, "pcc-9.*unknown"),
        ("pcc-3", {"lenght": 0.4}, 'Did you mean "length"'),
        ("pcc-3", {"length": 0.5}, "no length"),
    ],
)
def test_a_wrong_label_is_refused(sweep, label, robot, words):
    with pytest.raises(sm.InputError, match=words):
        sweep.softmodes.model(label, **robot)


@pytest.mark.parametrize("suffixes", [["json"], ["c", "h"]])
def test_the_command_writes_what_save_writes(suffixes, sweep_store, command, tmp_path):
    (tmp_path / "python").mkdir()
    name = f"arm.{suffixes[0]}"
    sm.save(sm.PCC(SWEPT, 3), tmp_path / "python" / name)
    selection = "--select", "length=40 cm", "young_modulus=0.2 MPa"
    status, printed, _ = command("export", sweep_store, "--model", "pcc-3", *selection, "-o", tmp_path / name)
    assert status == 0
    for name in (f"arm.{suffix}" for suffix in suffixes):
        assert name in printed
        assert (tmp_path / name).read_text() == (tmp_path / "python" / name).read_text()


@pytest.mark.parametrize(
    ("options", "name", "words"),
    [
        (["--model", "pcc-3"], "a.json", '--select "length=0.2"'),
        (["--model", "pcc-3", "--select", "length=0.2", "young_modulus=2e5"], "a.csv", ".json or .c"),
        (["--model", "pcc-3", "--variables", "frechet"], "a.json", "--variables"),
        ([], "a.c", "--model"),
        (["--select", "length=0.2"], "a.csv", "--model"),
    ],
)
def test_the_command_refuses_what_does_not_fit(options, name, words, sweep_store, command, tmp_path):
    status, _, refusal = command("export", sweep_store, *options, "-o", tmp_path / name)
    assert status == 2
    assert words in refusal
    assert list(tmp_path.iterdir()) == []


def test_a_stores_own_code_runs_only_when_asked(command, tmp_path):
    write(tmp_path, SPRING, "mine.py")
    store = tmp_path / "custom.zarr"
    results = sm.run(write(tmp_path, CUSTOM), store, workers=1)
    with pytest.raises(sm.InputError, match="run_code"):
        results.softmodes.model("custom-1")
    model = results.softmodes.model("custom-1", run_code=True)
    assert sm.dynamics(model).elastic([1.0]) == pytest.approx([4.0])
    status, _, refusal = command("export", store, "--model", "custom-1", "-o", tmp_path / "a.json")
    assert status == 2
    assert "custom model cannot be saved" in refusal
