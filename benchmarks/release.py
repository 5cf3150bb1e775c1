"""The solver against that of release 0.1, which is unpacked from the repository's history into `.tools/`.

Each side is a process of `release_work.py`. They take turns on one core.
"""

import json
import os
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, report, same

RELEASE = "9aec189"
ROOT = Path(__file__).parents[1]
ROUNDS = 7


class Side:
    """One version of softmodes, which does a named piece of work when asked."""

    def __init__(self, folder: Path) -> None:
        command = [sys.executable, "-P", str(ROOT / "benchmarks" / "release_work.py")]
        environment = os.environ | {"PYTHONPATH": str(folder)}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True)
        if not Path(self.ask("origin")["answer"]).is_relative_to(folder):
            raise RuntimeError(f"the package was not imported from {folder}")

    def ask(self, work: str) -> dict:
        print(work, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


def release_folder() -> Path:
    folder = ROOT / ".tools" / f"release-{RELEASE}"
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE, "softmodes"], cwd=ROOT)
        with tarfile.open(fileobj=BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder


def row(sides: list[Side], work: str, title: str, goal: float, rounds: int = ROUNDS) -> Row:
    turns = [[side.ask(work) for side in sides] for _ in range(1 + rounds)]
    ours, theirs = turns[0]  # It fills the caches, and is not timed.
    for name, tolerance in (("frequency", 1e-8), ("generator", 1e-6)):
        same(ours["answer"][name], theirs["answer"][name], tolerance)
    fast, slow = np.min([[result["seconds"] for result in turn] for turn in turns[1:]], axis=0)
    return Row(title, "release 0.1", fast, slow, at_least=goal)


def rows() -> Iterator[Row]:
    sides = [Side(ROOT), Side(release_folder())]
    try:
        yield row(sides, "spatial", "two modes of a bent spatial `gvs-6` to 10 mJ", 5, rounds=3)
        for label in ("pcc-3", "rigid-10"):
            for mode in (1, 2, 3):
                yield row(sides, f"branch {label} {mode}", f"mode {mode} of `{label}` to 1 J", 2)
        yield row(sides, "paper", "the paper's study: every branch and metric", 2)
        memory = sides[0].ask("memory")["answer"]
        yield Row("the process that did all of these", "a limit", memory, 500e6, at_most=1, unit="B")
    finally:
        for side in sides:
            side.process.communicate()


if __name__ == "__main__":
    sys.exit(report(rows()))
