"""The energies of any built-in model of a round rod, in plain NumPy. It reads only the spec's attributes.

Poses come from integrating the strains, speeds from a complex step, and all that depends on the cross-section
from a cloud of fibres. `s` is in m. Segments are uniform, and a basis is Legendre's.
"""

from itertools import pairwise

import numpy as np
from numpy.polynomial import legendre
from scipy.integrate import solve_ivp
from scipy.linalg import expm

BENDS = ("bend_x", "bend_y", "twist")
STRAINS = (*BENDS, "shear_x", "shear_y", "stretch")
Z = np.array([0, 0, 1.0])
STEP = 1e-20


def fibre_energy(section, stretch):
    """Per volume at rest."""
    invariant = stretch**2 + 2 / stretch - 3
    if section.law == "linear":
        return section.young_modulus / 2 * (stretch - 1) ** 2
    if section.law == "neo-hookean":
        return section.young_modulus / 6 * invariant
    if section.law == "yeoh":
        return sum(c * invariant ** (i + 1) for i, c in enumerate(section.law_constants))
    return sum(mu / a * (stretch**a + 2 * stretch ** (-a / 2) - 3) for mu, a in section.law_constants)


class Rod:
    def __init__(self, model):
        self.model, self.robot = model, model.robot
        robot, length = self.robot, model.robot.length
        self.orders = {name: dict(model.orders).get(name, model.order) for name in model.strains}
        self.is_chain = model.kind in ("rigid", "lumped", "der")
        self.links = self.cells = np.linspace(0, length, model.order + 1)
        middles = (self.links[1:] + self.links[:-1]) / 2
        if model.kind == "lumped":
            self.links = np.concatenate([[0], middles, [length]])
        if model.kind == "der":
            self.cells = np.append(0, middles)
        self.curved = np.array([robot.rest_curvature, robot.rest_curvature_y, robot.rest_twist, 0, 0, 0])
        self.curved[1:] *= model.spatial
        parts = (*robot.sections, *robot.tendons, *robot.chambers)
        breaks = [self.links, self.cells, *([length * p.start, length * p.end] for p in parts)]
        breaks += [np.linspace(0, length, n + 1) for n in self.orders.values()]
        self.breaks = np.unique(np.concatenate(breaks).round(13))
        x, w = legendre.leggauss(8)
        spans = np.diff(self.breaks)[:, None] / 2
        self.points, self.weights = (self.breaks[:-1, None] + spans * (x + 1)).ravel(), (spans * w).ravel()
        self.clouds = [self._cloud(s) for s in self.points]
        self.rest = np.concatenate([self._rest(name, order) for name, order in self.orders.items()])

    def tip(self, q):
        return self._poses(q)(self.robot.length)[1].real

    def kinetic(self, q, v):
        pose, total = self._poses(q + 1j * STEP * v), 0
        for s, mass, offset, inertia in self._masses():
            frame, place = pose(s)
            rate = frame.real.T @ frame.imag / STEP
            spin = np.array([rate[2, 1], rate[0, 2], rate[1, 0]])
            total += mass * np.sum(((place + frame @ offset).imag / STEP) ** 2) + inertia @ spin**2
        return total / 2

    def potential(self, q):
        """Held tendons are anchored at rest."""
        robot, pose = self.robot, self._poses(q)
        gravity = robot.gravity * np.array([np.sin(robot.tilt), 0, np.cos(robot.tilt)])
        total = self._elastic(q) - self.tip(q) @ [robot.tip_force_x, robot.tip_force_y, robot.tip_force_z]
        for s, mass, offset, _ in self._masses():
            frame, place = pose(s)
            total -= mass * gravity @ (place + frame @ offset).real
        for tendon in robot.tendons:
            change = self._path(tendon, q) - self._path(tendon, self.rest)
            total += tendon.tension * change + tendon.stiffness * change**2 / 2
        return total - sum(c.pressure * c.area * self._path(c, q) for c in robot.chambers)

    def _rest(self, name, order):
        value = self.curved[STRAINS.index(name)]
        if self.model.kind in ("polynomial", "gvs"):
            return value * self.robot.length * np.eye(order)[0]
        return value * np.diff(self._edges(name))

    def _edges(self, name):
        if self.is_chain:
            return self.cells if name in BENDS else self.links
        return np.linspace(0, self.robot.length, self.orders[name] + 1)

    def _split(self, q):
        return dict(zip(self.orders, np.split(q, np.cumsum(list(self.orders.values()))[:-1]), strict=True))

    def _strains(self, q, s):
        """All six, less those at rest."""
        values = np.zeros(6, q.dtype)
        for name, own in self._split(q - self.rest).items():
            if self.model.kind in ("polynomial", "gvs"):
                value = legendre.legval(2 * s / self.robot.length - 1, own) / self.robot.length
            else:
                edges = self._edges(name)
                value = np.append(own / np.diff(edges), 0)[np.searchsorted(edges[1:], s)]
            values[STRAINS.index(name)] = value
        return values

    def _twist(self, q, s, centre):
        """The curvature vector and the backbone's tangent, in the section's axes."""
        change = self._strains(q, s)
        x, y, z = (change + self.curved)[:3]
        return np.array([-y, x, z]), change[3:] + Z * (1 + centre @ change[:2])

    def _poses(self, q):
        return self._chain_poses(q) if self.is_chain else self._smooth_poses(q)

    def _smooth_poses(self, q):
        def rate(s, flat, low, high):
            s = np.clip(s, low + 1e-12, high - 1e-12)
            frame, (turn, tangent) = flat[:9].reshape(3, 3), self._twist(q, s, self._centre(s))
            return np.append(frame @ _skew(turn), frame @ tangent)

        pieces, flat = [], np.append(np.eye(3), np.zeros(3)).astype(q.dtype)
        for span in pairwise(self.breaks):
            keys = {"dense_output": True, "rtol": 1e-11, "atol": 1e-12, "args": span}
            pieces.append(solve_ivp(rate, span, flat, "DOP853", **keys).sol)
            flat = pieces[-1](span[1])

        def pose(s):
            flat = pieces[np.searchsorted(self.breaks[1:-1], s)](s)
            return flat[:9].reshape(3, 3), flat[9:]

        return pose

    def _chain_poses(self, q):
        links, frame, place = [], np.eye(3), np.zeros(3)
        joints = [None] * (len(self.links) - len(self.cells)) + list(pairwise(self.cells))
        for (low, high), cell in zip(pairwise(self.links), joints, strict=True):
            if cell:
                frame = frame @ expm(_skew(self._twist(q, np.mean(cell), np.zeros(2))[0] * np.ptp(cell)))
            tangent = frame @ self._twist(q, (low + high) / 2, np.zeros(2))[1]
            links.append((frame, place - low * tangent, tangent))
            place = place + (high - low) * tangent

        def pose(s):
            frame, origin, tangent = links[np.searchsorted(self.links[1:-1], s)]
            return frame + 0j, origin + s * tangent + 0j

        return pose

    def _holes(self, s):
        length = self.robot.length
        holes = [c for c in self.robot.chambers if c.hollow and c.start * length < s < c.end * length]
        return [(_offset(c, s / length)[:2], c.area) for c in holes]

    def _outline(self, s):
        section = next(part for part in self.robot.sections if s <= part.end * self.robot.length)
        ends = np.array([section.start, section.end]) * self.robot.length
        return section, np.interp(s, ends, [section.radius, section.radius_tip])

    def _centre(self, s):
        holes = self._holes(s)
        area = np.pi * self._outline(s)[1] ** 2 - sum(area for _, area in holes)
        return -sum((place * hole for place, hole in holes), np.zeros(2)) / area

    def _cloud(self, s):
        """The section, its centre, and its fibres' places (k, 2) from there and areas (k,)."""
        section, radius = self._outline(s)
        (x, w), angles = legendre.leggauss(10), np.linspace(0, 2 * np.pi, 32, endpoint=False)
        disc = np.outer(np.sqrt((x + 1) / 2), np.exp(1j * angles)).ravel().view(float).reshape(-1, 2)
        shares = np.repeat(w / 64, 32)
        places = np.vstack([radius * disc, *(at + np.sqrt(a / np.pi) * disc for at, a in self._holes(s))])
        areas = np.concatenate([np.pi * radius**2 * shares, *(-a * shares for _, a in self._holes(s))])
        centre = areas @ places / areas.sum()
        return section, centre, places - centre, areas

    def _masses(self):
        """Each as its place, mass, offset and three moments of inertia."""
        plane = np.array([1, self.model.spatial, 1])
        yield self.robot.length, self.robot.tip_mass, 0 * Z, 0 * Z
        for body in self.robot.masses:
            for at in body.at:
                yield at * self.robot.length, body.mass, plane * body.offset, np.array(body.inertia)
        for s, weight, (section, centre, places, areas) in zip(
            self.points, self.weights, self.clouds, strict=True
        ):
            masses = weight * section.density * areas
            xx, yy = masses @ places**2 * (self.model.theory != "euler-bernoulli")
            yield s, 0, 0 * Z, np.array([yy, xx, xx + yy])
            node = self.links[np.argmin(np.abs(self.links - s))] if self.model.kind == "der" else s
            yield node, masses.sum(), plane * np.append(centre, 0), 0 * Z

    def _elastic(self, q):
        strains = np.array([self._strains(q, s) for s in self.points])
        rigidities = []
        for section, _, places, areas in self.clouds:
            xx, yy = areas @ places**2
            shapes = np.array([xx, yy, xx + yy, areas.sum(), areas.sum(), areas.sum()])
            rigidities.append(
                shapes
                * np.repeat([section.young_modulus, section.shear_modulus, section.young_modulus], [2, 3, 1])
            )
        rigidities = np.array(rigidities)
        for name in self.orders if self.is_chain else ():
            # Springs in series: the softer part of a cell takes more of its strain.
            cell, column = np.searchsorted(self._edges(name)[1:], self.points), STRAINS.index(name)
            mean = np.bincount(cell, self.weights / rigidities[:, column]) / np.bincount(cell, self.weights)
            strains[:, column] /= rigidities[:, column] * mean[cell]
        total = self.weights @ (rigidities * strains**2)[:, 2:5].sum(axis=1) / 2
        for weight, strain, (section, _, places, areas) in zip(
            self.weights, strains, self.clouds, strict=True
        ):
            total += weight * areas @ fibre_energy(section, 1 + strain[5] - places @ strain[:2])
        return total

    def _path(self, route, q):
        total, length = 0, self.robot.length
        for s, weight, cloud in zip(self.points, self.weights, self.clouds, strict=True):
            if route.start < s / length < route.end:
                turn, tangent = self._twist(q, s, cloud[1])
                offset = _offset(route, (s + 1j * STEP) / length)
                total += weight * np.linalg.norm(tangent + np.cross(turn, offset.real) + offset.imag / STEP)
        return total


def _offset(route, share):
    along = (share - route.start) / (route.end - route.start)
    angle = route.angle + 2 * np.pi * route.turns * along
    return (route.offset + (route.offset_end - route.offset) * along) * np.array(
        [np.cos(angle), np.sin(angle), 0]
    )


def _skew(vector):
    return np.cross(np.eye(3), vector)
