"""A damped spatial arm released for 2 s, against PyElastica, SoRoMoX and MuJoCo.

Each side takes the fastest of its settings that keeps the tip within 0.1% of the length. The settings and
their errors go to standard error.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

import softmodes as sm
from benchmarks.harness import Row, best, race, report
from benchmarks.swinging_arm import TIMES, Run, curved_arm, miss

ROBOT = curved_arm()
ACCURACY = 1e-3
WORK = "a damped spatial arm for 2 s"


def ours(robot: Any, theory: str, order: int, tolerance: float) -> Run:
    d = sm.dynamics(sm.GVS(robot, order, spatial=True, theory=theory))
    unstressed = d._plant.system.guess
    return lambda: d.simulate(TIMES, unstressed, tolerance=tolerance, s=1).position.values[:, 0]


@cache
def truth(theory: str) -> np.ndarray:
    """Far finer than any setting in the race."""
    return ours(ROBOT, theory, 10, 1e-4)()


def cheapest(
    name: str, build: Callable[..., Run], ladders: Iterable[Iterable[Any]], exact: np.ndarray
) -> Run:
    """The fastest run that is accurate. Each ladder of settings is climbed until one is."""
    found = []
    for ladder in ladders:
        for setting in ladder:
            run = build(*setting)
            error = miss(ROBOT, run(), exact)
            seconds = best(run, 1)[0] if error <= ACCURACY else np.nan
            print(f"{name} {setting}: {error:.3%}, {seconds:.3g} s", file=sys.stderr, flush=True)
            if error <= ACCURACY:
                found.append((seconds, run))
                break
    if not found:
        raise AssertionError(f"no setting of {name} reaches the accuracy")
    return min(found, key=lambda pair: pair[0])[1]


@cache
def our_cheapest(theory: str) -> Run:
    ladders = [[(order, tolerance) for tolerance in (2e-2, 1e-2, 7e-3, 5e-3, 2e-3)] for order in (5, 6, 7)]
    return cheapest("softmodes", partial(ours, ROBOT, theory), ladders, truth(theory))


def row(against: str, theory: str, theirs: Run, goal: float) -> Row:
    fast, slow, _, _ = race(our_cheapest(theory), theirs, rounds=2, repeats=5)
    return Row(WORK, against, fast, slow, at_least=goal)


def pyelastica() -> Row:
    """Its stiffness changes with stretch, so it is held to its own limit, which is extrapolated."""
    from benchmarks.peer_pyelastica import release

    coarse, fine = (release(ROBOT, elements, 3 * elements)() for elements in (80, 160))
    exact = fine + (fine - coarse) / ((159.5 / 79.5) ** 2 - 1)
    ladders = [[(n, round(share * n)) for n in range(50, 100, 5)] for share in (1.3, 1.45, 1.6, 2)]
    return row("PyElastica", "cosserat", cheapest("PyElastica", partial(release, ROBOT), ladders, exact), 30)


def soromox() -> Row:
    from benchmarks.peer_soromox_gvs import release

    steps = {"leapfrog": (25, 27, 28, 29, 30, 40), "rk4": (14, 17, 20, 30), "tsit5": (1e-2, 1e-3, 1e-4)}
    ladders = [[((6,) * 6, method, setting) for setting in steps[method]] for method in steps]
    return row(
        "SoRoMoX", "cosserat", cheapest("SoRoMoX", partial(release, ROBOT), ladders, truth("cosserat")), 10
    )


def mujoco() -> Row:
    from benchmarks.peer_mujoco import release

    counts = range(36, 66, 4)
    ladders = [[(n, round(n**2 / share), "euler") for n in counts] for share in (32, 24, 16)]
    ladders.append([(n, round(n**2 / 32), "rk4") for n in counts])
    return row(
        "MuJoCo", "kirchhoff", cheapest("MuJoCo", partial(release, ROBOT), ladders, truth("kirchhoff")), 3
    )


def rows() -> Iterator[Row]:
    peers = {peer.__name__: peer for peer in (pyelastica, soromox, mujoco)}
    for name in sys.argv[1:] or peers:
        yield peers[name]()


if __name__ == "__main__":
    sys.exit(report(rows()))
