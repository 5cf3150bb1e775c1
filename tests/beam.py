"""A von Kármán beam of Hermite finite elements between two clamps, which stretch it as it bends."""

import numpy as np

import softmodes as sm


class Beam:
    """Lengths are in units of the span, deflections in radii of gyration, and EI = ρA = 1.

    The coordinates are each inner node's deflection and slope. The functions take q (n,) or (m, n).
    """

    def __init__(self, elements=20):
        h = 1 / elements
        nodes, weights = np.polynomial.legendre.leggauss(4)
        cubics = [[1, 0, -3, 2], [0, h, -2 * h, h], [0, 0, 3, -2], [0, 0, -h, h]]
        matrices = np.zeros((3, 2 * elements + 2, 2 * elements + 2))
        for order, matrix in enumerate(matrices):
            shapes = np.array([np.polynomial.Polynomial(c).deriv(order)((nodes + 1) / 2) for c in cubics])
            element = shapes * weights @ shapes.T * h ** (1 - 2 * order) / 2
            for first in range(0, 2 * elements, 2):
                matrix[first : first + 4, first : first + 4] += element
        inner = matrices[:, 2:-2, 2:-2]
        self.mass, self.stretch, self.stiffness = (inner + inner.transpose(0, 2, 1)) / 2
        self.rest = np.zeros(len(self.mass))

    def potential(self, q):
        return np.vecdot(q @ self.stiffness, q) / 2 + np.vecdot(q @ self.stretch, q) ** 2 / 8

    def gradient(self, q):
        pull = q @ self.stretch
        return q @ self.stiffness + np.vecdot(pull, q)[..., None] / 2 * pull

    def hessian(self, q):
        pull = q @ self.stretch
        tension = np.vecdot(pull, q)[..., None, None] / 2
        return self.stiffness + tension * self.stretch + pull[..., None] * pull[..., None, :]

    def model(self, **keys):
        """With the mass matrix as a function, unless `keys` give another."""
        plain = {"mass": lambda q: self.mass, "potential": self.potential, "guess": self.rest}
        return sm.CustomModel(**plain | keys)
