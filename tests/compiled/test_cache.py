import os
import re
import subprocess
import sys

import pytest

import softmodes as sm
from softmodes.compiled import cache_folder
from tests.robots import arm


@pytest.fixture
def fresh_choice():
    sm.modes(sm.PCC(arm(), 1), 1, [0.1])  # Binds the kernels to the real cache first.
    cache_folder.cache_clear()
    yield
    cache_folder.cache_clear()


def test_a_variable_moves_the_cache(fresh_choice, tmp_path, monkeypatch):
    monkeypatch.setenv("SOFTMODES_CACHE", str(tmp_path))
    assert cache_folder().parent == tmp_path


def test_a_kernel_is_announced_when_it_compiles_and_not_when_it_loads(tmp_path):
    script = (
        "import numba, softmodes as sm; sm.frechet([0, 1, 0], [0, 1]); sm.frechet([0, 2], [0, 1]); "
        "numba.njit(lambda x: x + 1)(1)"
    )
    environment = os.environ | {"SOFTMODES_CACHE": str(tmp_path)}
    cold, warm = (
        subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)
        for _ in range(2)
    )
    assert re.fullmatch(rb"Compiling the kernel curves\.\w+, .*\n", cold.stderr)
    assert cold.stdout == warm.stderr == b""


def test_an_unusable_folder_falls_back_to_a_temporary_one(fresh_choice, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SOFTMODES_CACHE", str(tmp_path / "file"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert cache_folder().is_dir()
    assert cache_folder().is_relative_to(tmp_path)
