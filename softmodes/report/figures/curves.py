"""One panel with a curve against energy for each model, with its marks and its gaps."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from softmodes.cautions import MARKED
from softmodes.errors import InputError
from softmodes.report.colours import looks
from softmodes.report.figures.canvas import GRID, Canvas, plain, stroke
from softmodes.results.selection import Selection
from softmodes.results.wording import number

#: The marks of cells that have no value.
GAPS = ("missing", "lacking")


def labelled_energies(selection: Selection) -> np.ndarray:
    if "energy" not in selection:
        raise InputError("the selection has lost its `energy` label: select without drop=True")
    return selection.energies


def draw_curves(
    canvas: Canvas,
    axes: Axes,
    selection: Selection,
    energies: np.ndarray,
    values: np.ndarray,
    marks: Mapping[str, np.ndarray],
    models: Iterable[int],
) -> float:
    """Draw `values` (model, energy), and return the points that the marks of gaps take above the panel.

    `marks` (model, cell) are of the last energies, since a frequency also has a value at zero.
    """
    styles = looks(selection)
    cells = slice(-marks["missing"].shape[1], None)
    gaps = []
    for model in models:
        look = styles[model]
        label = selection.models[model]
        kinds = [kind for kind in GAPS if kind in marks and marks[kind][model].any()]
        if np.isnan(values[model]).all() and not kinds:
            continue
        # A line alone would hide a value between two gaps.
        known = np.pad(np.isfinite(values[model]), 1)
        alone = np.flatnonzero(known[1:-1] & ~known[:-2] & ~known[2:]).tolist()
        dots: dict[str, Any] = {"marker": "o", "markersize": 3, "markevery": alone} if alone else {}
        (line,) = axes.plot(energies, values[model], label=plain(label), **stroke(look), **dots)
        canvas.name(label, line)
        for caution in MARKED:
            marked = marks[caution.name][model]
            canvas.mark(
                axes, caution.name, energies[cells][marked], values[model, cells][marked], look.colour
            )
        gaps += [(kind, energies[cells][marks[kind][model]], look.colour) for kind in kinds]
    axes.set_xlim(0, 1.04 * energies[-1])
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3))
    axes.xaxis.set_major_formatter(lambda value, _: number(value))
    axes.grid(**GRID)
    axes.set_axisbelow(True)
    return canvas.mark_gaps(axes, gaps)
