"""Cells that the search alone does not settle: their orbits, their messages and their budget."""

import re

import numpy as np
import pytest

import softmodes as sm
from softmodes.analysis.branch import compute_branch
from softmodes.analysis.cell import CellSolver
from softmodes.analysis.prepared import prepare
from softmodes.records import BranchRequest
from softmodes.schema import Status
from softmodes.solver.budget import Budget, BudgetSpentError, Shared
from softmodes.specs.settings import SolverSettings
from tests import oracle
from tests.robots import arm, assert_returns_to_rest

pytestmark = pytest.mark.filterwarnings("ignore::softmodes.SoftmodesWarning")

#: Its mode 1 has a resonance of the 19th harmonic within one of the 5th, at 0.8 J.
RESONANT = sm.PCC(arm(radius=0.0196813627254509), 3)
SILICONE = sm.Rod(length=0.3, radius=0.015, material="dragon-skin-20")


def values(model, energies, **solver):
    return compute_branch(BranchRequest(model, None, 1, energies, SolverSettings(**solver))).values


def solver_for(model, energies=(), **solver):
    return CellSolver(BranchRequest(model, None, 1, energies, SolverSettings(**solver)), prepare(model), 0)


def advised(message):
    return float(re.search(r"has an orbit at (\S+) J", message)[1])


def test_an_orbit_that_the_search_misses_is_carried_from_a_neighbour():
    modes = sm.modes(RESONANT, 1, [0.8])
    assert modes.status.item() == Status.converged
    assert_returns_to_rest(oracle.pcc(RESONANT.robot, 3), modes)


def test_a_high_harmonic_in_resonance_does_not_cost_the_orbit():
    found = values(sm.RigidChain(arm(radius=0.01940080160320641), 10), (0.99, 1.0, 1.01))
    assert (found["status"] == Status.converged).all()
    assert found["frequency"][1] == pytest.approx(found["frequency"][::2].mean(), rel=1e-4)


def test_a_gap_names_its_cause_and_an_energy_that_works():
    model = sm.Polynomial(arm(gravity=0), 8)
    scale = prepare(model).system.energy_scale
    (message,) = values(model, (14 * scale,))["message"]
    assert re.search("resonates with|harmonics cannot hold", message)
    assert values(model, (advised(message),))["status"] == Status.converged


@pytest.mark.parametrize("order", [12, 60])
def test_a_hopeless_cell_is_given_up_soon(order):
    model = sm.PCC(SILICONE, order)
    solver = solver_for(model)
    message = solver.solve(100.0).checked.fault
    assert "far beyond the mode" in message
    # A whole search takes 70 times this. `benchmarks/hopeless.py` has the time against an ordinary cell's.
    assert solver.budget.spent * order < 2e6
    assert values(model, (advised(message),))["status"] == Status.converged


def test_a_budget_decides_only_whether_there_is_an_orbit():
    energies = (0.05, 0.7)
    usual = values(RESONANT, energies)
    small = values(RESONANT, energies, budget=1e-4)
    assert small["status"].tolist() == [Status.converged, Status.not_converged]
    assert "budget" in small["message"][1]
    assert small["frequency"][0] == usual["frequency"][0]
    np.testing.assert_array_equal(values(RESONANT, energies, budget=50)["generator"], usual["generator"])


@pytest.mark.parametrize(
    ("model", "energies"),
    [(RESONANT, (0.6, 0.7, 0.8)), (sm.RigidChain(arm(young_modulus=1e3), 1), (1.6, 2.0, 2.05))],
    ids=["resonant", "softening"],
)
def test_the_work_of_a_cell_does_not_depend_on_the_others(model, energies):
    together = solver_for(model)
    for energy in (*energies, *energies[::-1]):
        alone = solver_for(model)
        assert not alone.solve(energy).checked.fault
        together.solve(energy)
        assert together.budget.spent == alone.budget.spent


def test_a_trial_ends_quietly_but_the_budget_does_not():
    budget = Budget(100)
    shared = Shared(budget, lambda cost: budget.charge(cost))
    with budget.trial(30):
        shared[50]
    assert budget.spent == 30
    shared[50], shared[50]
    assert budget.spent == 80
    with pytest.raises(BudgetSpentError), budget.trial(30):
        budget.charge(25)


def test_shooting_has_a_budget_too():
    model = sm.PCC(arm(), 3)
    assert values(model, (0.4,), method="shooting")["status"] == Status.converged
    assert "budget" in values(model, (0.4,), method="shooting", budget=0.005)["message"][0]


@pytest.mark.parametrize("budget", [0, -1, "a lot", float("inf")])
def test_a_bad_budget_is_named(budget):
    with pytest.raises(sm.InputError, match="budget"):
        SolverSettings(budget=budget)


def test_a_large_model_at_a_fold_keeps_the_orbit_of_release_0_1():
    branch = compute_branch(BranchRequest(sm.PCS(arm(), 6), None, 2, (0.45,)))
    assert branch.values["purity"] == pytest.approx(0.7722133232, rel=1e-7)


def test_the_advised_energy_gives_up_little_of_the_range():
    model = sm.PCC(sm.Rod(length=0.3, radius=0.015, material="dragon-skin-20", tilt="90 deg"), 4)
    (message,) = compute_branch(BranchRequest(model, None, 2, (20.0,))).values["message"]
    assert advised(message) > 0.1
