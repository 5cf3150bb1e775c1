"""`compare` with a list of models, and `run` with a dict, give what a study file gives."""

import tomllib

import numpy as np
import pytest

import softmodes as sm
from tests.robots import arm
from tests.studies import SMALL, write

pytestmark = pytest.mark.filterwarnings("ignore::softmodes.errors.SoftmodesWarning")
TEXT = f"{SMALL}\n[solver]\nstability = true\n"


@pytest.fixture(scope="module")
def store(tmp_path_factory, dask_client):
    path = tmp_path_factory.mktemp("dict") / "out.zarr"
    sm.run(tomllib.loads(TEXT), path, dask_client)
    return path


@pytest.fixture(scope="module")
def listed():
    rod = sm.Rod(**tomllib.loads(TEXT)["robot"])
    models = (sm.PCC(rod, order) for order in (1, 2))
    return sm.compare(models, sm.RigidChain(rod, 3), 2, iter([0.05, 0.1, 0.2]), stability=True)


def test_a_list_gives_the_dataset_of_a_study(listed, store):
    stored = sm.open(store).load().drop_vars(["length", "density", "young_modulus", "poisson_ratio"])
    assert set(listed.variables) == set(stored.variables)
    for name, variable in stored.variables.items():
        assert (listed[name].dims, listed[name].attrs.get("units")) == (
            variable.dims,
            variable.attrs.get("units"),
        ), name
        if variable.dtype.kind == "f":
            np.testing.assert_allclose(listed[name], variable, rtol=1e-9, atol=1e-12, err_msg=name)
        else:
            assert listed[name].values.tolist() == variable.values.tolist(), name


def test_a_list_is_ranked_and_keeps_every_orbit(listed, store):
    stored = sm.open(store)
    for tolerance, choice in (("1 mm", ""), ("50%", "pcc-1")):
        ours, theirs = (dataset.softmodes.rank(tolerance) for dataset in (listed, stored))
        assert ours.choice.item() == theirs.choice.item() == choice
        assert ours.reason.values.tolist() == theirs.reason.values.tolist()
    for label in ("pcc-1", "pcc-2", "rigid-3"):
        ours, theirs = (dataset.softmodes.orbit(label, 1, 0.1).position for dataset in (listed, stored))
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_a_file_continues_the_store_of_a_dict(store, tmp_path, dask_client, capsys):
    sm.run(write(tmp_path, TEXT), store, dask_client)
    assert "complete already" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("orders", "message"), [([], "empty"), ([1, 1], '"pcc-1" stands twice'), ([1, 3], '"pcc-3" stands twice')]
)
def test_a_list_needs_distinct_labels(orders, message):
    with pytest.raises(sm.InputError, match=message):
        sm.compare([sm.PCC(arm(), order) for order in orders], sm.PCC(arm(), 3), 1, [0.1])


def test_a_wrong_entry_or_study_is_named(tmp_path):
    with pytest.raises(sm.InputError, match=r"model\[1\] = .pcc."):
        sm.compare([sm.PCC(arm(), 1), "pcc"], sm.PCC(arm(), 3), 1, [0.1])
    with pytest.raises(sm.InputError, match=r'\[modes\] has no key "cont"'):
        sm.run(tomllib.loads(SMALL) | {"modes": {"cont": 1}}, tmp_path / "out.zarr")
    with pytest.raises(sm.InputError, match="a dict"):
        sm.run([SMALL], tmp_path / "out.zarr")


def test_a_budget_binds_the_models_and_the_reference():
    model, reference = sm.PCC(arm(), 2), sm.PCC(arm(), 3)
    assert "budget" in sm.modes(model, 1, [0.1], budget=1e-6).message.item()
    assert "budget" in sm.compare(model, reference, 1, [0.1], budget=1e-6).message.item()
    messages = sm.compare([model], reference, 1, [0.1], budget=1e-6).message.values.ravel()
    assert ["budget" in message for message in messages] == [True, True]
