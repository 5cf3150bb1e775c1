"""`softmodes verify --strict` fails where the plain command only says what it could not check."""

import pytest
import zarr

import softmodes as sm
from softmodes.cli import main
from softmodes.schema import Status
from tests.stores import reseal
from tests.studies import ROBOT

pytestmark = pytest.mark.filterwarnings("ignore::softmodes.errors.SoftmodesWarning")
CODE = """
import softmodes as sm

def soft(robot, order):
    return sm.CustomModel(1, lambda q: q @ q, [0])

def stiff(robot, order):
    return sm.CustomModel([[1, 0], [0, 1e-12]], lambda q: q @ q, [0, 0])

def blurred(robot, order):
    return sm.CustomModel([[1, 0], [0, 1e-13]], lambda q: q @ q, [0, 0])
"""


@pytest.fixture
def store_of(tmp_path, dask_client):
    def compute(model):
        (tmp_path / "mine.py").write_text(CODE)
        text = f"{ROBOT}\n[[models]]\norder = 1\n{model}\n[modes]\ncount = 1\nenergies = [0.1, 0.2]\n"
        (tmp_path / "study.toml").write_text(text)
        sm.run(tmp_path / "study.toml", tmp_path / "out.zarr", dask_client)
        return tmp_path / "out.zarr"

    return compute


@pytest.fixture
def verify(dask_client, capsys):
    def command(store, *flags):
        status = main(["verify", str(store), "--scheduler", dask_client.scheduler.address, *flags])
        return status, capsys.readouterr().out.splitlines()[-1]

    return command


def test_code_that_was_not_run_fails(store_of, verify):
    store = store_of('kind = "custom"\nfactory = "mine.py:soft"')
    assert verify(store)[0] == 0
    status, line = verify(store, "--strict")
    assert (status, "--run-code" in line) == (3, True)
    assert verify(store, "--strict", "--run-code") == (0, "No fault.")


def test_an_orbit_that_was_not_integrated_fails(store_of, verify):
    store = store_of('kind = "custom"\nfactory = "mine.py:stiff"\nname = "stiff"')
    assert verify(store, "--run-code")[0] == 0
    status, line = verify(store, "--strict", "--run-code")
    assert (status, "stiff" in line) == (3, True)


def test_a_value_that_rounding_blurs_counts_as_unchecked(store_of, verify):
    store = store_of('kind = "custom"\nfactory = "mine.py:blurred"')
    assert verify(store, "--run-code") == (0, "No fault in what could be checked.")
    status, line = verify(store, "--strict", "--run-code")
    assert (status, "ill-conditioned" in line) == (3, True)


def test_an_unfinished_or_empty_store_fails(store_of, empty_store, verify):
    store = store_of('kind = "pcc"')
    assert verify(store, "--strict")[0] == 0
    zarr.open_array(store / "status", mode="r+")[0, 0, 1] = Status.pending
    reseal(store)
    status, line = verify(store, "--strict")
    assert (status, "not finished" in line) == (3, True)
    assert (verify(empty_store)[0], verify(empty_store, "--strict")[0]) == (0, 3)
