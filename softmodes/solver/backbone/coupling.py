"""A preconditioner for large models, whose lowest modes a large motion couples strongly."""

import numpy as np
from scipy.linalg.lapack import dgbtrf

from softmodes.compiled.band import NO_BAND, Band, assemble
from softmodes.solver.backbone.series import STAGES, Series

#: The band holds the modes below this multiple of the highest harmonic. The others follow their stiffness.
_HEADROOM = 1.5
#: It couples harmonics up to about this far apart,
_REACH = 4
#: and has at most so many entries: 64 MB.
_MOST_ENTRIES = 8e6


def coupled_modes(series: Series, slopes: np.ndarray) -> Band:
    """The band for a series' grid, from its modal `slopes` (3, m, k, k) at the midpoints of m equal steps.

    The steps cover what the series' own grid covers: a quarter period or a half.
    """
    frame = series.frame
    spacing = 2 if frame.split else 1
    columns = 2 * STAGES[series.stage] // spacing
    reach = _REACH // spacing
    top = _HEADROOM * 2 * STAGES[series.stage] * series.omega
    most = int(np.sqrt(_MOST_ENTRIES / (3 * (reach + 1) * columns)))
    lowest = np.argsort(frame.squares)[: min(most, np.count_nonzero(frame.squares < top**2))]
    if not len(lowest):
        return NO_BAND

    samples = slopes.shape[1]
    phase = (np.arange(samples) + 0.5) / samples * np.pi / spacing
    angles = np.outer(np.arange(_REACH + spacing), phase)
    waves = np.array([np.cos(angles), np.sin(angles), np.cos(angles)]) / samples
    terms = np.einsum("pht,ptij->phji", waves, slopes[:, :, lowest[:, None], lowest], order="C")

    harmonics = np.ascontiguousarray(series.harmonics[lowest, :columns].T, dtype=np.int64)
    width = (reach + 1) * len(lowest) - 1
    matrix = np.zeros((harmonics.size, 3 * width + 1))
    assemble(terms, harmonics, series.omega, reach, matrix)
    factors, pivots, is_singular = dgbtrf(matrix.T, width, width, overwrite_ab=True)
    if is_singular or not np.isfinite(factors).all():
        return NO_BAND
    entries = (lowest * series.y.shape[1] + np.arange(columns)[:, None]).ravel()
    return Band(factors.T, pivots, entries, np.empty(len(entries)))
