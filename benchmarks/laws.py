"""Whole branches of a hyperelastic rod, against the same rod with the linear law."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

import softmodes as sm
from benchmarks.harness import Row, race, report, same
from softmodes.analysis.branch import compute_branch
from softmodes.records import BranchRequest
from tests.robots import arm

#: All have the arm's Young's modulus, and stiffen about as the library's silicones do.
LAWS: dict[str, dict[str, Any]] = {
    "neo-hookean": {},
    "yeoh": {"young_modulus": None, "law_constants": [0.11e6, 1e4]},
    "ogden": {"young_modulus": None, "law_constants": [[0.12e6, 3.0], [-0.04e6, -2.0]]},
}
#: No mirror is left, so every coordinate moves.
SKEWED = {"tilt": 0.5, "tendons": [{"offset": 0.01, "angle": 1.0, "tension": 3}]}


def branch(kind: Any, order: int, keys: dict[str, Any], top: float) -> Row:
    """The costliest law's mode 1, at ten energies up to `top` (J)."""
    energies = tuple(np.linspace(top / 10, top, 10).tolist())
    models = {law: kind(arm(law=law, **own, **keys), order, spatial=bool(keys)) for law, own in LAWS.items()}
    linear = BranchRequest(kind(arm(**keys), order, spatial=bool(keys)), None, 1, energies)
    compute_branch(linear, strict=True)
    rows = []
    for law, model in models.items():
        request = BranchRequest(model, None, 1, energies)
        compute_branch(request, strict=True)
        ours, theirs, found, expected = race(
            lambda request=request: compute_branch(request),
            lambda: compute_branch(linear),
            rounds=5,
            repeats=1,
        )
        same(found.values["frequency"], expected.values["frequency"], 0.05)
        work = f"mode 1 of {'spatial ' * model.spatial}`{model.label}` to {top:g} J, at worst ({law})"
        rows.append(Row(work, "the linear law", ours, theirs, at_most=3))
    return max(rows, key=lambda row: row.ours / row.theirs)


def rows() -> Iterator[Row]:
    yield branch(sm.PCC, 3, {}, 0.25)
    yield branch(sm.RigidChain, 10, {}, 1)
    yield branch(sm.GVS, 6, {}, 0.5)
    yield branch(sm.GVS, 4, SKEWED, 0.1)


if __name__ == "__main__":
    sys.exit(report(rows()))
