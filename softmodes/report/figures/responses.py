"""Forced responses over the backbone of the undamped modes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray
from matplotlib.figure import Figure

from softmodes.errors import InputError
from softmodes.records import BranchRequest
from softmodes.report.colours import REFERENCE, look_at
from softmodes.report.figures.canvas import GRID, Canvas, plain, stroke
from softmodes.results.wording import listed, number
from softmodes.specs.settings import SolverSettings, read_energies

#: The backbone's energies, as shares of the highest: even steps of amplitude.
_SHARES = np.linspace(0.02, 1, 25) ** 2
_NEEDED = {"frequency", "tip_amplitude", "is_stable", "is_fold", "amplitude"}


def response_figure(curves: Sequence[xarray.Dataset], backbone: Any, target: Any) -> Figure:
    """The tip's amplitude against frequency. `backbone` is a dataset of modes, or whether to compute one."""
    for curve in curves:
        if not (
            isinstance(curve, xarray.Dataset) and set(curve.variables) >= _NEEDED and "point" in curve.dims
        ):
            raise InputError("this figure needs datasets from softmodes.response, each along `point`")
    spines = _backbones(curves, backbone)
    canvas = Canvas(target, (1, 1), (6.4, 4.4))
    axes = canvas.axes[0, 0]
    subjects = [f"{curve['model'].item()}, {curve['input'].item()}" for curve in curves]
    is_mixed = len(set(subjects)) > 1
    stopped = []
    for place, curve in enumerate(curves):
        look = look_at(place)
        label = f"{number(float(curve['amplitude']))} {curve['amplitude'].attrs.get('units', '')}"
        if is_mixed:
            label = f"{subjects[place]}, {label}"
        frequency = curve["frequency"].values
        tip = 1000 * curve["tip_amplitude"].values
        folds = curve["is_fold"].values.astype(bool)
        stable = curve["is_stable"].values.astype(bool)
        solid = np.where(stable | folds, tip, np.nan)
        canvas.name(label, *axes.plot(frequency, solid, label=plain(label), **stroke(look)))
        if not stable.all():
            dotted = np.where(np.convolve(~stable & ~folds, [1, 1, 1])[1:-1], tip, np.nan)
            keys = stroke(look) | {"linestyle": (0, (1, 1.2)), "gid": "unstable"}
            canvas.explain("unstable", *axes.plot(frequency, dotted, **keys))
        canvas.mark(axes, "fold", frequency[folds], tip[folds], look.colour)
        if (ending := curve.attrs.get("ending", "finished")) != "finished":
            stopped.append(f"{label} ({ending})")
            canvas.mark(axes, "missing", frequency[-1:], tip[-1:], look.colour)
    # The responses set the scales.
    axes.set(xlim=axes.get_xlim(), ylim=(0, 1.05 * axes.get_ylim()[1]))
    for frequency, tip in spines:
        line = axes.plot(frequency, 1000 * tip, gid="backbone", zorder=1, **stroke(REFERENCE, 0.9))
        canvas.explain("backbone", *line)
    axes.set(xlabel="frequency (Hz)", ylabel="tip amplitude (mm)")
    axes.grid(**GRID)
    title = ["Forced response" if is_mixed else f"Forced response of {subjects[0].replace(', ', ' to ', 1)}"]
    if stopped:
        title.append(f"ended early: {listed(stopped, 3)}")
    return canvas.finish(title)


def _backbones(curves: Sequence[xarray.Dataset], backbone: Any) -> list[tuple[np.ndarray, np.ndarray]]:
    """The frequencies and the tip's amplitudes along each."""
    if isinstance(backbone, bool):
        return _computed(curves) if backbone else []
    if not isinstance(backbone, xarray.Dataset) or not {"frequency", "tip_amplitude"} <= set(
        backbone.variables
    ):
        raise InputError("backbone: expected True, False, or a dataset of modes or of a trace")
    along = "point" if "point" in backbone.dims else "energy"
    if along not in backbone.dims:
        raise InputError("backbone: the dataset needs its `energy` or `point` dimension")
    frequency, tip = (
        backbone[name].transpose(..., along).values.reshape(-1, backbone.sizes[along])
        for name in ("frequency", "tip_amplitude")
    )
    return list(zip(frequency, tip, strict=True))


def _computed(curves: Sequence[xarray.Dataset]) -> list[tuple[np.ndarray, np.ndarray]]:
    """The first curve's model, in each mode that dominates somewhere, to a little above its energy there."""
    from softmodes.analysis.branch import compute_branch

    model = curves[0].encoding.get("model")
    if model is None:
        raise InputError(
            "this response has lost the link to its model: pass a dataset or False as `backbone`"
        )
    modes = np.concatenate([curve["dominant_mode"].values for curve in curves])
    energies = np.concatenate([curve["energy"].values for curve in curves])
    spines = []
    for mode in np.unique(modes[energies > 0]).tolist():
        levels = read_energies(1.3 * energies[modes == mode].max() * _SHARES)
        values = compute_branch(
            BranchRequest(model, None, mode, tuple(levels.tolist()), SolverSettings())
        ).values
        spines.append((values["frequency"], values["tip_amplitude"]))
    return spines
