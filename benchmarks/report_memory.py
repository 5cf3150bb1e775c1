"""The peak memory of `rank` and `report` on 10,000 branches, against a tenth of them.

The stores hold the paper's study, swept over the Poisson ratio and the shear coefficient. Its planar models
depend on neither, so one robot's records are the true results of every robot, and are written for each.

    python -m benchmarks.report_memory
"""

import contextlib
import io
import subprocess
import sys
import tempfile
from pathlib import Path

import softmodes as sm
from softmodes import codec
from softmodes.codec import Key
from softmodes.examples import example_path
from softmodes.store.creation import ensure_store
from softmodes.store.reader import Store
from softmodes.store.writer import Writer
from softmodes.study import read_study
from softmodes.tasks import KINDS

GOAL = 2
SIZES = ((10, 5), (25, 20))


def write_sweep(paper: Store, shape: tuple[int, int], path: Path) -> int:
    """Fill a new store with the paper's results, and return its number of branches."""
    study = path.with_suffix(".toml")
    study.write_text(
        f"{example_path('paper').read_text()}\n[sweep]\n"
        f"poisson_ratio = {{ start = 0.26, stop = 0.5, count = {shape[0]} }}\n"
        f"shear_coefficient = {{ start = 0.81, stop = 1, count = {shape[1]} }}\n"
    )
    store = ensure_store(path, read_study(study))
    keys = [(kind.number, Key(0, *place)) for kind in KINDS for place in kind.places(paper.study)]
    records = {(number, key): record for number, key in keys if (record := paper.record(number, key))}
    with Writer(store) as writer:
        for block in range(len(store.layout)):
            writer.open(block)
            for point in store.layout.points(block):
                for (_, key), record in records.items():
                    writer.put(block, codec.with_key(record, key._replace(point=point)))
            writer.close(block)
    return int((store.dataset().own_mode > 0).sum())


def measure(*arguments: object) -> tuple[float, float, str]:
    """A command's peak resident memory in MB, its processor seconds, and what it printed."""
    # Linux hands a process's peak on to its child, so a small process stands between.
    starter = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(used.ru_maxrss, used.ru_utime + used.ru_stime, file=sys.stderr)"
    )
    command = [sys.executable, "-c", starter, sys.executable, "-m", "softmodes", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    peak, seconds = map(float, done.stderr.split()[-2:])
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024), seconds, done.stdout


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with contextlib.redirect_stderr(io.StringIO()):
            sm.run("paper", folder / "paper.zarr")
        stores = [folder / f"sweep-{index}.zarr" for index in range(len(SIZES))]
        counts = [
            write_sweep(Store(folder / "paper.zarr"), *pair) for pair in zip(SIZES, stores, strict=True)
        ]
        ratios = []
        for verb, options in (("rank", []), ("report", ["-o", folder / "report.html"])):
            peaks = []
            for store, count, (rows, columns) in zip(stores, counts, SIZES, strict=True):
                peak, seconds, printed = measure(verb, store, "--tolerance", "5%", *options)
                if f"pcc-4 for all {rows * columns}" not in printed:
                    raise SystemExit(f"{verb} did not choose pcc-4 for every robot")
                print(f"{verb:6} {count:6,} branches: {peak:4.0f} MB, {seconds:4.1f} s of processor time")
                peaks.append(peak)
            ratios.append(peaks[1] / peaks[0])
            print(f"{verb:6} memory grows by {ratios[-1]:.2f}  (goal: under {GOAL})")
    return int(max(ratios) >= GOAL)


if __name__ == "__main__":
    sys.exit(main())
