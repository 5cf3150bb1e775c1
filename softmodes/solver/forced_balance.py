"""Harmonic balance for a damped system with one input that swings as a cosine."""

from typing import NamedTuple

import numpy as np

from softmodes.compiled import padded
from softmodes.motion.linear import LinearModes
from softmodes.motion.plant import Plant

#: Where a vector z keeps the logarithms of the angular frequency and of the input's amplitude.
FREQUENCY, AMPLITUDE = -2, -1


class Forcing(NamedTuple):
    """The `plant`'s input number `driven` swings about its nominal value. `rough` gives its derivatives."""

    plant: Plant
    rough: Plant
    modes: LinearModes
    driven: int


class ForcedBalance:
    """The equations for `count` harmonics, in a vector z.

    It holds the modes' amplitudes (2 · count + 1, n) for the mean, and for each harmonic's cosine and sine;
    then `FREQUENCY` and `AMPLITUDE`.
    """

    def __init__(self, forcing: Forcing, count: int) -> None:
        self.forcing = forcing
        self.count = count
        # Enough samples to see twice the harmonics, and so the force that the series neglects.
        samples = padded(4 * count + 8)
        self._phases = 2 * np.pi * (np.arange(samples) + 0.3) / samples
        self._waves = _waves(count, self._phases)
        self._analysis = _waves(2 * count, self._phases)[0] * 2 / samples
        self._analysis[0] /= 2
        self._terms = 2 * count + 1

    def rates(self, z: np.ndarray) -> np.ndarray:
        """For each amplitude, the rate (rad/s) that turns it into the root of twice its linear energy."""
        return self._rates(z, self.count).ravel()

    def size(self, z: np.ndarray) -> float:
        """The root of twice the motion's mean energy, as in linear theory."""
        return float(np.linalg.norm(self.rates(z) * z[:FREQUENCY]))

    def carried(self, z: np.ndarray) -> np.ndarray:
        """A vector for another count, with harmonics added or dropped."""
        amplitudes = np.zeros(self._terms * len(self.forcing.modes.omega))
        shared = min(len(amplitudes), len(z) - 2)
        amplitudes[:shared] = z[:shared]
        return np.append(amplitudes, z[FREQUENCY:])

    def motion(self, z: np.ndarray, phases: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The state (3, k, n) and the inputs (k, m) at k `phases` of the input; by default at the samples."""
        plant, _, modes, driven = self.forcing
        waves = self._waves if phases is None else _waves(self.count, phases)
        state = waves.transpose(0, 2, 1) @ (z[:FREQUENCY].reshape(self._terms, -1) @ modes.shapes.T)
        state *= np.exp(z[FREQUENCY] * np.arange(3))[:, None, None]
        state[0] += modes.equilibrium.q
        inputs = np.tile(plant.nominal, (waves.shape[2], 1))
        inputs[:, driven] += np.exp(z[AMPLITUDE]) * waves[0, 1]
        return state, inputs

    def errors(self, z: np.ndarray) -> tuple[np.ndarray, float]:
        """The balanced equations, and the share of the motion that the neglected forces would add."""
        (q, v, a), inputs = self.motion(z)
        forces = self._spectrum(self.forcing.plant.residual(q, v, a, inputs))
        neglected = (forces / self._rates(z, 2 * self.count))[self._terms :]
        return forces[: self._terms].ravel(), float(np.linalg.norm(neglected)) / self.size(z)

    def jacobian(self, z: np.ndarray) -> np.ndarray:
        """The derivatives of the equations by z."""
        _, rough, modes, driven = self.forcing
        state, inputs = self.motion(z)
        q, v, a = state
        *by_state, by_input = rough.slopes(q, v, a, inputs)
        slopes = np.array(by_state)
        modal = modes.shapes.T @ slopes @ modes.shapes
        waves = self._waves * np.exp(z[FREQUENCY] * np.arange(3))[:, None, None]
        dofs = len(modes.omega)
        jacobian = np.empty((self._terms, dofs, len(z)))
        for mode in range(dofs):
            # This mode's force at each time: (time, term, order) times (time, order, moved mode).
            changes = waves.transpose(2, 1, 0) @ modal[:, :, mode].transpose(1, 0, 2)
            jacobian[:, mode, :FREQUENCY] = self._analysis[: self._terms] @ changes.reshape(len(changes), -1)
        by_frequency = np.einsum("ptij,p,ptj->ti", slopes, np.arange(3.0), state)
        jacobian[:, :, FREQUENCY] = self._spectrum(by_frequency)[: self._terms]
        by_amplitude = by_input[:, :, driven] * np.exp(z[AMPLITUDE]) * self._waves[0, 1, :, None]
        jacobian[:, :, AMPLITUDE] = self._spectrum(by_amplitude)[: self._terms]
        return jacobian.reshape(-1, len(z))

    def _spectrum(self, forces: np.ndarray) -> np.ndarray:
        return self._analysis @ forces @ self.forcing.modes.shapes

    def _rates(self, z: np.ndarray, count: int) -> np.ndarray:
        harmonics = (np.arange(2 * count + 1) + 1) // 2
        return np.hypot(harmonics[:, None] * np.exp(z[FREQUENCY]), self.forcing.modes.omega) / np.sqrt(2)


def _waves(count: int, phases: np.ndarray) -> np.ndarray:
    """1, cos θ, sin θ, cos 2θ and so on, with their first two derivatives: (3, 2 · count + 1, k)."""
    terms = np.arange(2 * count + 1)[:, None]
    harmonics = (terms + 1) // 2
    is_sine = (terms > 0) & (terms % 2 == 0)
    angles = harmonics * phases - is_sine * np.pi / 2
    return np.array([np.cos(angles), -harmonics * np.sin(angles), -(harmonics**2) * np.cos(angles)])
