"""One orbit of a spatial arm with no symmetry, against Newton shooting on SoRoMoX's own `GVS` model."""

import sys
from collections.abc import Iterator
from typing import Any

import jax.numpy as jnp
import numpy as np
from soromox.actuation import ThreadlikeActuator, ThreadlikeRouting
from soromox.systems import GVS, GVSSegment, JointSpec, LinearProfile, LinkSpec, StrainBasisSpec

import softmodes as sm
from benchmarks.baseline import shoot
from benchmarks.harness import Row, best, race, report, same
from benchmarks.peer_soromox import soromox_peer
from benchmarks.release_work import BENT
from softmodes.analysis.branch import compute_branch
from softmodes.records import BranchRequest

ORDER = 6
ENERGIES = (0.001,)
TOLERANCE = 1e-9
GAUSS_POINTS = 12


class Arm:
    """SoRoMoX's rod with the pull of its tendons. It has no tip mass, which is added through its Jacobian."""

    def __init__(self, robot: Any) -> None:
        self.robot = robot
        link = LinkSpec.circular(
            length=robot.length,
            radius=LinearProfile(robot.radius, robot.radius_tip),
            density=float(robot.density),
            young_modulus=robot.young_modulus,
            shear_modulus=robot.young_modulus / (2 + 2 * robot.poisson_ratio),
            reference_strain=[0, 0, 0, 1, 0, 0],
        )
        basis = StrainBasisSpec("legendre", [1] * 6, ORDER - 1)
        outward = np.array([[0, np.cos(tendon.angle), np.sin(tendon.angle)] for tendon in robot.tendons])
        first, last = np.array([[tendon.offset, tendon.offset_end] for tendon in robot.tendons]).T[..., None]
        routing = ThreadlikeRouting.linear(
            intercept=first * outward, slope=(last - first) / robot.length * outward
        )
        self.gravity = robot.gravity * jnp.array([np.cos(robot.tilt), np.sin(robot.tilt), 0.0])
        self.tensions = jnp.array([tendon.tension for tendon in robot.tendons])
        self.rod = GVS.from_segments(
            [GVSSegment(link, JointSpec.fixed(), basis, GAUSS_POINTS)],
            gravity=self.gravity,
            base_pose=jnp.eye(7)[3],  # The quaternion ends with its scalar.
            actuators=ThreadlikeActuator.tendons(routing),
        )

    def dynamics_terms(self, q: Any, v: Any) -> tuple[Any, Any, Any]:
        mass, coriolis, gravity = self.rod.dynamics_terms(q, v)
        tip, change = (rows[3:] for rows in self.rod.jacobian_and_time_derivative(q, v, self.robot.length))
        momentum = self.robot.tip_mass * tip.T
        return mass + momentum @ tip, coriolis + momentum @ change @ v, gravity - momentum @ self.gravity

    def inertia_matrix(self, q: Any) -> Any:
        return self.dynamics_terms(q, 0 * q)[0]

    def gravitational_force(self, q: Any) -> Any:
        return self.dynamics_terms(q, 0 * q)[2]

    def elastic_force(self, q: Any) -> Any:
        return self.rod.elastic_force(q) - self.rod.actuation_matrix(q) @ self.tensions

    def potential_energy(self, q: Any) -> Any:
        tip = self.rod.forward_kinematics(q, self.robot.length)[:3, 3]
        work = self.robot.tip_mass * self.gravity @ tip + self.tensions @ self.rod.actuator_coordinates(q)
        return self.rod.potential_energy(q) - work


def rows() -> Iterator[Row]:
    request = BranchRequest(sm.GVS(BENT, ORDER, spatial=True), None, 1, ENERGIES)
    compute_branch(request, strict=True)

    def build() -> Any:
        peer = soromox_peer(Arm(BENT), 6 * ORDER)
        peer.flow(peer.rest, 1e-4, TOLERANCE)
        return peer

    seconds, peer = best(build, 1)
    fast, slow, ours, theirs = race(
        lambda: compute_branch(request), lambda: shoot(peer, 1, ENERGIES, TOLERANCE), rounds=1
    )
    # SoRoMoX's coarser quadrature limits the agreement.
    same(ours.values["frequency"], 0.5 / theirs[:, -1], 1e-4)
    against = f"SoRoMoX, Diffrax (and {seconds:.0f} s to compile)"
    yield Row("mode 1 of a bent spatial `gvs-6` at 1 mJ", against, fast, slow, at_least=300)


if __name__ == "__main__":
    sys.exit(report(rows()))
