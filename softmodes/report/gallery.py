"""The report's figures, as SVG in parts that fit a phone."""

import base64
import gc
import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure

from softmodes.choice.criteria import Criteria
from softmodes.choice.ranking import Decision
from softmodes.errors import InputError, SoftmodesWarning
from softmodes.metrics.declared import METRICS
from softmodes.report.figures import Plots
from softmodes.report.figures.accuracy import ERRORS, error_figure
from softmodes.report.figures.against_energy import metric_figure
from softmodes.report.figures.canvas import Sheets
from softmodes.report.figures.choice_map import choice_figure
from softmodes.report.scene import find_scene
from softmodes.report.swing import swing
from softmodes.results.selection import Selection
from softmodes.results.wording import capitalized, modes_text

#: More than these would not be legible in one figure.
_MAX_MODES = 5
_MAX_MODELS = 20
_PIXELS_PER_INCH = 96

#: By title, what draws a figure on its `ax`.
_Drawings = dict[str, Callable[..., Any]]


def pictures(
    selection: Selection, criteria: Criteria, pictured: Decision, chosen: str | None, has_traces: bool
) -> dict[str, Any]:
    """The template's `figures`, `swing` and `left_out`, which says what could not be drawn."""
    shown, left_out = _legible(selection, criteria, chosen)
    one = shown.only(pictured.robot.index)
    energy = pictured.energy
    robot = Plots(one.dataset)
    mode = pictured.modes[0]
    drawings: _Drawings = {}
    if selection.reference:
        drawings |= _deciding_errors(shown, criteria)
        if criteria.judges and len(selection) > 1:
            drawings["The choice over the sweep"] = partial(choice_figure, selection, criteria, None, None)
    drawings["Frequency"] = robot.frequency
    drawings["Shapes"] = partial(robot.shapes, energy=energy, phases=(0, 0.1, 0.2, 0.3, 0.4, 0.5))
    if has_traces:
        drawings["Connected branches"] = partial(robot.trace, mode=mode)
    if selection.reference:
        for metric in METRICS:
            if metric.name in selection:
                title = capitalized(metric.title)
                drawings[f"{title} at the tip"] = partial(metric_figure, shown, metric.name)
                drawings[f"Integral {metric.title}"] = partial(
                    metric_figure, shown, f"{metric.name}_integral"
                )
    # Outlines look the same everywhere, but only the browser has fonts for every script.
    labels = [str(selection.dataset[key].values.tolist()) for key in selection.keys]
    names = "".join(selection.models + labels)
    settings = {"svg.fonttype": "path" if names.isascii() else "none", "svg.hashsalt": "softmodes"}
    figures = []
    for title, draw in drawings.items():
        try:
            with style.context(["default", settings]):
                figures.append(_figure(title, draw))
        except InputError as error:
            left_out.append(f"{title}: {error}.")
        gc.collect()  # A figure is full of cycles, and would outlive the next one.
    scene = find_scene(one.robot(), mode, energy, run_code=False)
    left_out += [f"Not in the animation or among the shapes: {why}." for why in scene.absent.values()]
    return {"figures": figures, "swing": swing(scene, chosen) if scene.orbits else None, "left_out": left_out}


def _deciding_errors(selection: Selection, criteria: Criteria) -> _Drawings:
    """Each error that has a tolerance, or else the Fréchet distance."""
    limits = {"frechet": criteria.tolerance, "frequency_error": criteria.frequency_tolerance}
    metrics = [metric for metric, limit in limits.items() if limit is not None]
    drawings: _Drawings = {}
    for metric in metrics or ["frechet"]:
        role = "that decides" if metrics else "at its worst"
        for against, words in (("energy", "energy"), ("coordinates", "size")):
            title = f"The {ERRORS[metric]} {role}, by {words}"
            drawings[title] = partial(error_figure, selection, criteria, metric, against)
    return drawings


def _legible(selection: Selection, criteria: Criteria, chosen: str | None) -> tuple[Selection, list[str]]:
    judged_first = list(dict.fromkeys([*criteria.modes, *selection.modes]))
    modes = sorted({*judged_first[:_MAX_MODES], *criteria.modes})
    models = set(np.linspace(0, len(selection.models) - 1, _MAX_MODELS).round().astype(int).tolist())
    if chosen:
        models.add(selection.models.index(chosen))
    notes = []
    if len(modes) < len(selection.modes):
        notes.append(f"The figures show {modes_text(modes)}.")
    if len(models) < len(selection.models):
        notes.append(f"The figures show {len(models)} of the {len(selection.models)} models.")
    if not notes:
        return selection, notes
    return Selection(selection.dataset.sel(mode=modes).isel(model=sorted(models))), notes


def _figure(title: str, draw: Callable[..., Any]) -> dict[str, Any]:
    sheets = Sheets()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SoftmodesWarning)  # The page itself says what is left out.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(ax=sheets)
        first, *others = sheets.title
        is_repeated = first.startswith(title)
        return {
            "title": title,
            "heading": first if is_repeated else title,
            "caption": "; ".join(others if is_repeated else sheets.title),
            "panels": [_svg(panel) for panel in sheets.panels],
            "legend": sheets.legend and _svg(sheets.legend),
        }


def _svg(figure: Figure) -> dict[str, Any]:
    stream = io.BytesIO()
    figure.savefig(
        stream, format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    width, height = (figure.get_size_inches() * _PIXELS_PER_INCH).round().astype(int).tolist()
    return {"data": base64.b64encode(stream.getvalue()).decode(), "width": width, "height": height}
