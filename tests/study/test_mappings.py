"""A study as a dict means what its file would."""

import tomllib
from pathlib import Path

import numpy as np
import pint
import pytest

import softmodes as sm
from softmodes.specs.units import LENGTH, quantity
from softmodes.study.mappings import as_toml


def test_python_s_own_values_become_toml():
    tables = {
        "robot": {"length": np.float32(0.5), "tilt": None, "tip_force": (0, np.int64(1), 1e-7)},
        "models": [{"kind": "pcc", "order": range(1, 3), "spatial": np.True_}],
        "sweep": {"table": Path("a b.csv"), "tendons.0.tension": np.array([1.0, 2.0])},
    }
    assert tomllib.loads(as_toml(tables)) == {
        "robot": {"length": 0.5, "tip_force": [0, 1, 1e-7]},
        "models": [{"kind": "pcc", "order": [1, 2], "spatial": True}],
        "sweep": {"table": "a b.csv", "tendons.0.tension": [1.0, 2.0]},
    }


def test_quantities_keep_their_units():
    lengths = tomllib.loads(as_toml({"length": pint.Quantity(np.array([20, 30]), "cm")}))["length"]
    assert [quantity("length", text, LENGTH) for text in lengths] == pytest.approx([0.2, 0.3])


@pytest.mark.parametrize(("value", "words"), [(len, "file.py:function"), ([1, None], "= None"), (1j, "= 1j")])
def test_what_a_file_cannot_hold_is_refused_with_its_key(value, words):
    with pytest.raises(sm.InputError, match=rf"^metrics\.task_space .*{words}"):
        as_toml({"metrics": {"task_space": value}})
