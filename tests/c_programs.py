"""Compile exported C, and call it."""

import ctypes
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import softmodes as sm

STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]


def require_compiler():
    if not (shutil.which("cc") and shutil.which("c++")):
        (pytest.fail if os.environ.get("SOFTMODES_REQUIRE_C") else pytest.skip)("this needs cc and c++")


def shell(*command, folder):
    """What a command prints. It must succeed."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Library:
    """A model's C. Each method takes the function's arguments, after the shape of its result."""

    def __init__(self, model, folder, flags=("-O0",)):
        sm.save(model, Path(folder) / "arm.c")
        shell("cc", *STRICT, *flags, "-shared", "-fPIC", "arm.c", "-o", "arm.so", "-lm", folder=folder)
        self.library = ctypes.CDLL(str(Path(folder) / "arm.so"))
        self.library.arm_energy.restype = ctypes.c_double
        self.dofs = model.dofs

    def raw(self, name, *arguments):
        kept = [np.ascontiguousarray(x) if isinstance(x, np.ndarray) else x for x in arguments]
        return getattr(self.library, f"arm_{name}")(*map(_argument, kept))

    def call(self, name, shape, *arguments):
        result = np.full(shape, 1e300)
        self.raw(name, *arguments, result)
        return result

    def locate(self, points, s, guess=None):
        q = np.full(self.dofs, 1e300)
        return self.raw("locate", points, s, len(s), guess, q), q

    def constant(self, name, count):
        return np.array((ctypes.c_double * count).in_dll(self.library, f"arm_{name}"))


def _argument(value):
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    return ctypes.c_double(value) if isinstance(value, float) else value
