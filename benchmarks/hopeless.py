"""A cell far beyond its mode, against an ordinary cell of the same model. Each starts from the spec."""

import sys
from collections.abc import Iterator

import softmodes as sm
from benchmarks.harness import Row, race, report
from softmodes.analysis.branch import compute_branch
from softmodes.analysis.prepared import prepare
from softmodes.records import BranchRequest
from softmodes.schema import Status

MODEL = sm.PCC(sm.Rod(length=0.3, radius=0.015, material="dragon-skin-20"), 60)


def status(energy: float) -> int:
    prepare.cache_clear()
    return compute_branch(BranchRequest(MODEL, None, 1, (energy,))).values["status"].item()


def rows() -> Iterator[Row]:
    status(100.0)  # It fills the caches.
    ordinary, hopeless, *statuses = race(lambda: status(0.02), lambda: status(100.0), rounds=5, repeats=3)
    assert statuses == [Status.converged, Status.not_converged]
    yield Row(
        "giving up on mode 1 of `pcc-60` at 100 J", "its orbit at 20 mJ", hopeless, ordinary, at_most=10
    )


if __name__ == "__main__":
    sys.exit(report(rows()))
