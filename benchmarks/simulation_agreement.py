"""A simulation and PyElastica's approach each other as both are refined.

PyElastica's stiffness changes with stretch, and ours does not. So the arm is made slender at the same ratio
of bending stiffness to weight, where it stretches by 0.01%.
"""

import sys

from benchmarks.peer_pyelastica import release
from benchmarks.simulation import ours
from benchmarks.swinging_arm import curved_arm, miss

ROBOT = curved_arm(radius=0.0025, young_modulus=64 * 0.66e6)
#: Our order, and PyElastica's elements and steps between two outputs.
LEVELS = ((3, 10, 1300), (4, 20, 1300), (6, 40, 1400), (8, 80, 1600))


def main() -> int:
    print("| softmodes | PyElastica | largest distance between the tips, over the length |\n|---|---|---|")
    distances = []
    for order, elements, substeps in LEVELS:
        tips = ours(ROBOT, "cosserat", order, 1e-3)(), release(ROBOT, elements, substeps)()
        distances.append(miss(ROBOT, *tips))
        print(f"| `gvs-{order}` | {elements} elements | {distances[-1]:.3%} |", flush=True)
    return int(distances != sorted(distances, reverse=True) or distances[-1] > 1e-3)


if __name__ == "__main__":
    sys.exit(main())
