"""The least magnitude-squared coherence over the frequencies that both motions contain."""

import numpy as np

#: Samples in a period of the reference.
SAMPLES = 64
#: Periods in the record. A Welch segment spans two.
PERIODS = 9


def _transform() -> np.ndarray:
    """The matrix that centres a segment, applies Hann's window, and gives the spectrum above zero frequency.

    The real parts come first. So short a transform is faster as one product than as an FFT after two passes.
    """
    size = 2 * SAMPLES
    spectra = np.fft.rfft((np.eye(size) - 1 / size) * np.hanning(size + 1)[:-1])[:, 1:]
    return np.hstack([spectra.real, spectra.imag])


_FIRST, _SECOND = np.split(_transform(), 2)
#: What one period adds to the segment that it begins, and to the one that it ends.
_HALVES = np.hstack([_FIRST, _SECOND])
_PERIODIC = _FIRST + _SECOND


def coherence(motion: np.ndarray, reference: np.ndarray, floor: float, noise: np.ndarray) -> np.ndarray:
    """Values (...) for a `motion` (..., SAMPLES · PERIODS) and one period of the `reference` (..., SAMPLES).

    Only bins where each spectrum reaches `floor` times its peak count. A signal whose range is within
    `noise` (...) is constant.
    """
    # A large constant would cost digits in the sums.
    halves = (motion - motion[..., :1]).reshape(-1, SAMPLES) @ _HALVES
    halves = halves.reshape(*motion.shape[:-1], PERIODS, 2, -1)
    spectra = halves[..., :-1, 0, :] + halves[..., 1:, 1, :]
    power = _pairs(np.einsum("...sb,...sb->...b", spectra, spectra)) / (PERIODS - 1)
    # Segments start one reference period apart, so the reference's are all alike and cancel from the ratio.
    shared = _pairs((spectra.sum(axis=-2) / (PERIODS - 1)) ** 2)
    ratio = np.divide(shared, power, out=np.zeros_like(power), where=power > 0)

    powers = np.stack([power, _pairs(((reference - reference[..., :1]) @ _PERIODIC) ** 2)])
    powers[..., -1] /= 2  # A one-sided spectrum doubles every bin but this.
    peaks = powers.max(axis=-1, keepdims=True)
    strong = (powers >= floor * peaks).all(axis=0)
    share_peaks = (strong & (powers == peaks)).any(axis=-1).all(axis=0)
    value = np.where(share_peaks, ratio.min(axis=-1, initial=1.0, where=strong), 0.0)
    still, reference_still = (np.ptp(signal, axis=-1) <= noise for signal in (motion, reference))
    value = np.where(still | reference_still, 0.0, value)
    return np.where(still & reference_still, 1.0, value)


def _pairs(squares: np.ndarray) -> np.ndarray:
    """Add the squares of the real and the imaginary parts."""
    return squares[..., :SAMPLES] + squares[..., SAMPLES:]
