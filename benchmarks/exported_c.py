"""One state's forward dynamics in exported C, against the compiled kernel that Python calls.

Each side loops in compiled code, so neither pays for a call from Python.
"""

import ctypes
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import softmodes as sm
from benchmarks.harness import Row, race, report, same
from softmodes.analysis.plant import prepare_plant
from tests.c_programs import shell
from tests.robots import arm

STATES = 200
FLAGS = (("-O2",), ("-O3", "-march=native"))
LOOP = """
#include "arm.h"

void each(int count, const double *q, const double *v, const double *u, double *a)
{
    for (int i = 0; i < count; i++)
        arm_forward(q + i * ARM_DOFS, v + i * ARM_DOFS, u + i * ARM_INPUTS, a + i * ARM_DOFS);
}
"""
TENDONS = [{"offset": 0.01, "angle": angle, "tension": 1 + angle} for angle in (0.0, 2.0, 4.0)]


def forward(model: Any, flags: tuple[str, ...]) -> Row:
    plant = prepare_plant(model).plant
    noise = np.random.default_rng(0).uniform(-1, 1, (2, STATES, model.dofs))
    sizes = [1.0 if name.startswith(("bend", "twist")) else 0.01 for name in plant.coordinates]
    q = plant.rest + noise[0] * sizes / model.order
    v = noise[1] * sizes
    u = np.tile(plant.nominal, (STATES, 1))
    a = np.empty_like(q)
    with tempfile.TemporaryDirectory() as folder:
        sm.save(model, Path(folder, "arm.c"))
        Path(folder, "loop.c").write_text(LOOP)
        shell(
            "cc",
            "-std=c99",
            *flags,
            "-shared",
            "-fPIC",
            "arm.c",
            "loop.c",
            "-o",
            "arm.so",
            "-lm",
            folder=folder,
        )
        library = ctypes.CDLL(str(Path(folder, "arm.so")))
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (q, v, u, a)]
    plant.forward(q, v, u)
    ours, theirs, _, expected = race(
        lambda: library.each(STATES, *pointers), lambda: plant.forward(q, v, u), rounds=15, repeats=1
    )
    same(a, expected, 1e-10)
    work = f"one state's forward dynamics of {'spatial ' * model.spatial}`{model.label}`"
    work += f" with {len(plant.inputs)} tendons" if plant.inputs else ""
    work += f", {model.robot.law}" if model.robot.law != "linear" else ""
    return Row(
        f"{work}, in C at `{' '.join(flags)}`", "our kernel", ours / STATES, theirs / STATES, at_most=1
    )


def rows() -> Iterator[Row]:
    for model in (
        sm.PCC(arm(), 3),
        sm.RigidChain(arm(), 30),
        sm.PCC(arm(tendons=TENDONS), 3, spatial=True),
        sm.PCC(arm(law="ogden", young_modulus=None, law_constants=[[0.15e6, 3.0]]), 3, spatial=True),
        sm.GVS(arm(tendons=TENDONS), 6, spatial=True),
    ):
        for flags in FLAGS:
            yield forward(model, flags)


if __name__ == "__main__":
    sys.exit(report(rows()))
