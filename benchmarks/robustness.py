"""Does the default solver find mode 1 wherever shooting does, on 200 seeded random robots?

python -m benchmarks.robustness
"""

import sys

import numpy as np

from softmodes.schema import Status
from tests.random_robots import SHARES, first_mode

ROBOTS = 200


def converged(seed: int, method: str) -> np.ndarray:
    return first_mode(seed, method)["status"] == Status.converged


def main() -> int:
    found = np.array([converged(seed, "backbone") for seed in range(ROBOTS)])
    lost = np.zeros_like(found)
    for seed in np.flatnonzero(~found.all(axis=1)).tolist():
        lost[seed] = converged(seed, "shooting") & ~found[seed]
    print("| tip amplitude | cells | converged | found only by shooting |\n|---|---|---|---|")
    for share, own, other in zip(SHARES, found.sum(axis=0), lost.sum(axis=0), strict=True):
        print(f"| {share:.0%} of the length | {ROBOTS} | {own} | {other} |")
    return int(lost.any())


if __name__ == "__main__":
    sys.exit(main())
