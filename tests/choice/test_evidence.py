"""A ranking claims no more than its evidence: on length, on fixed orders, and where the solver gave up."""

import numpy as np
import pytest

import softmodes as sm
from softmodes.analysis.prepared import prepare
from softmodes.choice.fixed_orders import FixedOrders
from softmodes.choice.statics import change_of_length
from softmodes.choice.strains import Theories
from softmodes.results.selection import Selection
from softmodes.schema import Setback
from tests.robots import arm

pytestmark = pytest.mark.filterwarnings("ignore::softmodes.errors.SoftmodesWarning")

TAPERED = sm.Rod(length=0.3, radius=0.015, radius_tip=0.008, material="ecoflex-00-50", tip_mass=0.02)
FIXED = {"stretch": 1, "shear_x": 1}


@pytest.mark.parametrize(
    "model",
    [
        sm.PCC(arm(), 3, theory="extensible"),
        sm.PCS(arm(), 3, segments=[0.1, 0.15, 0.4]),
        sm.DER(arm(), 3, theory="extensible"),
        sm.Polynomial(arm(), 3, theory="extensible"),
        sm.GVS(arm(), 2, orders={"stretch": 5}, basis="chebyshev"),
        sm.GVS(arm(), 4, basis="piecewise-linear"),
        sm.GVS(arm(), 3, orders={"stretch": 2}, basis=lambda s, n: np.abs(s[:, None] - 0.5) ** np.arange(n)),
    ],
    ids=lambda model: model.label,
)
def test_the_change_of_length_is_how_far_a_straight_rods_tip_moves(model):
    q = np.zeros((model.dofs, 2))
    q[model.slices["stretch"], 1] = np.random.default_rng(0).uniform(0, 0.01, model.counts["stretch"])
    before, after = prepare(model).system.position(q, np.ones(1))[0].T
    assert change_of_length(model, q[:, 1]) == pytest.approx(np.linalg.norm(after - before), rel=1e-9)


def test_a_chains_corners_are_no_change_of_length():
    wire = sm.Rod(
        length=0.4, radius=0.001, material="nitinol", gravity=0, tendons=[{"offset": 0.01, "tension": 50}]
    )
    dataset = sm.compare([sm.LumpedChain(wire, 4)], sm.GVS(wire, 4), 1, [1e-4])
    ranking = dataset.softmodes.rank("5 mm")
    assert ranking.causes.sel(model="lumped-4") == "static_offset"
    assert "Static" not in ranking.notes.item()
    shortening = 50 * 0.4 / (wire.young_modulus * np.pi * 0.001**2)
    assert f"{1e3 * shortening:.2g} mm shorter" in dataset.softmodes.rank("0.1 mm").notes.item()
    assert "Static" not in dataset.isel(dof=slice(1, None)).softmodes.rank("0.1 mm").notes.item()


def test_a_family_with_fixed_orders_is_not_the_continuum():
    models = [sm.GVS(TAPERED, order, orders=FIXED) for order in (3, 4, 5, 6)]
    dataset = sm.compare(models, sm.GVS(TAPERED, 10, name="fine"), 1, [1e-4])
    continuum = sm.linear_modes(sm.GVS(TAPERED, 20), 1).linear_frequency.item()
    adrift = dataset.copy()
    adrift.encoding = {}
    assert not adrift.softmodes.convergence().reference_is_doubtful
    found = dataset.softmodes.convergence()
    assert found.continuum_frequency.item() == pytest.approx(continuum, rel=1e-5)
    assert not found.reference_is_doubtful
    finest = dataset.softmodes.rank(frequency_tolerance="0.01%").sel(model="gvs-6")
    assert (finest.verdict, finest.causes, finest.advice) == ("rejected", "", "")

    # Nor does it clear a reference that has the same fault.
    dataset = sm.compare(models, sm.GVS(TAPERED, 10, orders=FIXED), 1, [1e-4])
    assert dataset.softmodes.convergence().continuum_frequency.item() == pytest.approx(continuum, rel=1e-5)


def test_fixed_orders_part_families_and_twins():
    models = [
        sm.Polynomial(TAPERED, 3),
        *(sm.GVS(TAPERED, order, orders={"stretch": 3}) for order in (3, 4)),
        sm.GVS(TAPERED, 3, orders={"bend_x": 5, "stretch": 1}, name="other"),
        sm.GVS(TAPERED, 5),
    ]
    selection = Selection(sm.compare(models, sm.GVS(TAPERED, 6), 1, [1e-5]))
    fixed = FixedOrders(selection)
    assert fixed.models[1] == fixed.models[2] == (("stretch", 3),)
    assert fixed.models[4] == fixed.reference == ()
    theories = Theories(selection.robot(), [], fixed)
    assert theories.richer_twins(0) == [1]
    assert [theories.is_same(model) for model in range(5)] == [False] * 4 + [True]


def test_a_spent_budget_rejects_no_model():
    models, reference = [sm.PCC(arm(), 3), sm.PCC(arm(), 4)], sm.Polynomial(arm(), 2)
    spent = sm.compare(models, reference, 1, [0.05, 0.7], budget=1e-4)
    enough = sm.compare(models, reference, 1, [0.05, 0.7])
    for dataset in (spent, spent.where(spent.s > 0.5, drop=True)):
        ranking = dataset.softmodes.rank("20 cm")
        found = ranking.sel(model="pcc-3")
        assert (ranking.state, found.verdict, found.holds_to) == ("undecided", "undecided", 0.05)
        assert "`budget`" in found.advice.item()
        assert "`budget`" in ranking.summary.item()
    assert enough.softmodes.rank("20 cm").choice == "pcc-3"


def test_a_motion_that_is_lost_in_rounding_rejects_no_model():
    def pendulum(constant, name):
        return sm.CustomModel(
            1, lambda q: constant - np.cos(q[0]), [0], position=lambda q, s: [s * q[0], s], name=name
        )

    ranking = sm.compare([pendulum(1e8, "high")], pendulum(1, "low"), 1, [1]).softmodes.rank("1 m")
    assert (ranking.state, ranking.verdict.values[0]) == ("undecided", "undecided")
    assert "rounding" in ranking.summary.item()


@pytest.mark.parametrize(
    ("setback", "model", "energy", "keys"),
    [
        (Setback.budget, sm.PCC(arm(), 3), 0.4, {"method": "shooting", "budget": 0.005}),
        (Setback.rounding, sm.PCC(arm(tilt=1), 2), 1e-40, {}),
        (Setback.rounding, sm.PCC(arm(tilt=1), 2), 1e-40, {"method": "shooting"}),
        (
            Setback.stiffness,
            sm.CustomModel(np.diag([1, 1e-12]), lambda q: q @ q + (q[0] + q[1]) ** 4, [0, 0]),
            1,
            {"method": "shooting"},
        ),
    ],
)
def test_each_solvers_setbacks_are_told_apart(setback, model, energy, keys):
    message = sm.modes(model, 1, [energy], **keys).message.item()
    assert [other for other in Setback if other.explains(message)] == [setback]


def test_a_smooth_reference_on_a_stepped_rod_is_sent_to_segments():
    rod = sm.Rod(length=0.3, radius=7e-4, material="nitinol", sections=[{"end": "40%"}, {"radius": 4e-4}])
    models = [sm.PCC(rod, 6, segments="sections")]
    with pytest.warns(sm.SoftmodesWarning) as caught:
        sm.compare(models, sm.Polynomial(rod, 4), 1, [1e-6]).softmodes.rank("2%")
    texts = [str(warning.message) for warning in caught if "polynomial-4" in str(warning.message)]
    assert [('segments = "sections"' in text, "finer" in text) for text in texts] == [(True, False)] * 2
    advised = sm.compare(models, sm.PCC(rod, 24, segments="sections"), 1, [1e-6]).softmodes.convergence()
    assert advised.reference_is_checked
    assert not advised.reference_is_doubtful


def test_a_model_that_was_computed_is_not_advised_again():
    rod = sm.Rod(length=0.3, radius=0.01, material="ecoflex-00-50")
    models = [sm.PCC(rod, 3), sm.PCC(rod, 3, theory="extensible", name="long")]
    dataset = sm.compare(models, sm.GVS(rod, 5), 1, [1e-6])
    assert "theory" in dataset.drop_sel(model="long-3").softmodes.rank("2%").advice.sel(model="pcc-3").item()
    advice = dataset.softmodes.rank("2%").advice.sel(model="pcc-3").item()
    assert ("long-3" in advice, "theory" in advice) == (True, False)


def test_a_sweeps_warning_gives_its_worst_robot(tmp_path, dask_client):
    study = {
        "robot": {"radius": 0.01, "material": "ecoflex-00-50"},
        "models": [{"kind": "pcc", "order": 1}],
        "reference": {"kind": "polynomial", "order": 3},
        "modes": {"count": 1, "energies": [1e-6]},
        "sweep": {"length": [0.3, 0.4]},
    }
    dataset = sm.run(study, tmp_path / "out.zarr", dask_client)
    first, second = dataset.theory_error.sel(model="polynomial-3").values
    assert 0.02 < first < second
    with pytest.warns(sm.SoftmodesWarning, match=r"too poor.*length = 0\.4.*1 more robot"):
        dataset.softmodes.rank("2%")
