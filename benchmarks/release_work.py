"""The work that `release.py` times. It runs on either version."""

import json
import sys
import time

import numpy as np
import psutil

import softmodes as sm
from softmodes.analysis import compare
from softmodes.analysis.branch import compute_branch
from softmodes.analysis.prepared import prepare
from softmodes.records import BranchRequest

ARM = sm.Rod(length=0.4, radius=0.02, density=1062, young_modulus=0.66e6, poisson_ratio=0.5)
MODELS = {"pcc-3": sm.PCC(ARM, 3), "rigid-10": sm.RigidChain(ARM, 10)}
ENERGIES = tuple(step / 20 for step in range(1, 21))
TENDONS = [
    {"offset": 0.01, "offset_end": 0.005, "angle": np.radians(angle), "tension": tension}
    for angle, tension in ((90, 2), (210, 0.5), (330, 0.5))
]
BENT = sm.Rod(
    length=0.25,
    radius=0.014,
    radius_tip=0.008,
    material="dragon-skin-20",
    tip_mass=0.02,
    tilt=np.radians(60),
    tendons=TENDONS,
)


def spatial():
    prepare.cache_clear()
    model = sm.GVS(BENT, 6, spatial=True)
    energies = tuple(step / 1000 for step in range(1, 11))
    return [compute_branch(BranchRequest(model, None, mode, energies)) for mode in (1, 2)]


def branch(label, mode):
    return [compute_branch(BranchRequest(MODELS[label], None, int(mode), ENERGIES))]


def measure(metric, request, orbits, others):
    if hasattr(compare, "measure"):
        compare.measure(metric, request, orbits, others, range(len(ENERGIES)))
    else:
        getattr(compare, f"{metric}_block")(request.model, orbits, request.reference, others, request.metrics)


def paper():
    prepare.cache_clear()
    reference = MODELS["rigid-10"]
    others = [compute_branch(BranchRequest(reference, None, mode, ENERGIES)) for mode in range(1, 6)]
    branches = list(others)
    for order in range(1, 6):
        for mode in range(1, order + 1):
            request = BranchRequest(sm.PCC(ARM, order), reference, mode, ENERGIES)
            branches.append(compute_branch(request))
            for metric in ("frechet", "coherence"):
                measure(metric, request, branches[-1].orbits, others[mode - 1].orbits)
    return branches


def timed(name, *arguments):
    work = {"spatial": spatial, "branch": branch, "paper": paper}[name]
    times = []
    for _ in range(5 if work is branch else 1):
        start = time.process_time()
        branches = work(*arguments)
        times.append(time.process_time() - start)
    answer = {
        name: np.concatenate([branch.values[name].ravel() for branch in branches]).tolist()
        for name in ("frequency", "generator")
    }
    return {"seconds": min(times), "answer": answer}


def main():
    for line in sys.stdin:
        words = line.split()
        if words == ["origin"]:
            result = {"answer": sm.__file__}
        elif words == ["memory"]:
            result = {"answer": psutil.Process().memory_info().rss}
        else:
            result = timed(*words)
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
