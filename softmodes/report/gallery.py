"""The report's figures as SVG, and its animation as shapes that the browser moves."""

import base64
import gc
import io
import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib import style

from softmodes.choice.criteria import Criteria
from softmodes.choice.ranking import Decision
from softmodes.errors import InputError, SoftmodesWarning
from softmodes.metrics.declared import METRICS
from softmodes.report.colours import looks
from softmodes.report.figures import Plots, accuracy, choice_map
from softmodes.report.figures.against_energy import metric_figure
from softmodes.report.figures.canvas import Page
from softmodes.report.scene import Scene, find_scene
from softmodes.results.selection import Selection
from softmodes.results.wording import capitalized, energy_text, measure, mode_title, modes_text, number

#: More than these would not be legible in one figure.
_MAX_MODES = 5
_MAX_MODELS = 20
#: The animation's frames in half a period.
_FRAMES = 24
#: The seconds that a period takes on screen.
_SECONDS = 2.5
#: The pixels along the animation's longer side.
_WIDTH = 1000


def pictures(
    selection: Selection, criteria: Criteria, pictured: Decision, has_traces: bool
) -> dict[str, Any]:
    """The template's `figures`, `swing` and `left_out`, which says what could not be drawn."""
    shown, left_out = _legible(selection, criteria, pictured)
    one = shown.only(pictured.robot.index)
    energy = pictured.energy
    robot = Plots(one.dataset)
    mode = criteria.modes[0]
    drawings: dict[str, Callable[..., Any]] = {}
    if selection.reference:
        drawings["Error against size"] = partial(accuracy.error_figure, shown, criteria, "frechet")
        if criteria.judges and len(selection) > 1:
            drawings["The choice over the sweep"] = partial(
                choice_map.choice_figure, selection, criteria, x=None, y=None
            )
    drawings["Frequency"] = robot.frequency
    drawings["Shapes"] = partial(robot.shapes, energy=energy, phases=(0, 0.1, 0.2, 0.3, 0.4, 0.5))
    if has_traces:
        drawings["Connected branches"] = partial(robot.trace, mode=mode)
    if selection.reference:
        for metric in METRICS:
            if metric.name in selection:
                title = capitalized(metric.title)
                drawings[f"{title} at the tip"] = partial(metric_figure, shown, metric.name)
                drawings[f"{title} along the rod"] = partial(metric_figure, shown, f"{metric.name}_integral")
    # Outlines look the same everywhere, but only the browser has fonts for every script.
    labels = [str(selection.dataset[key].values.tolist()) for key in selection.keys]
    names = "".join(selection.models + labels)
    settings = {"svg.fonttype": "path" if names.isascii() else "none", "svg.hashsalt": "softmodes"}
    figures = []
    for title, draw in drawings.items():
        try:
            with style.context(["default", settings]):
                figures.append({"title": title, **_svg(draw)})
        except InputError as error:
            left_out.append(f"{title}: {error}.")
        gc.collect()  # A figure is full of cycles, and would outlive the next one.
    scene = find_scene(one.robot(), mode, energy, run_code=False)
    left_out += [f"Not in the animation or among the shapes: {why}." for why in scene.absent.values()]
    return {"figures": figures, "swing": _animation(scene) if scene.orbits else None, "left_out": left_out}


def _legible(selection: Selection, criteria: Criteria, pictured: Decision) -> tuple[Selection, list[str]]:
    judged_first = list(dict.fromkeys([*criteria.modes, *selection.modes]))
    modes = sorted(judged_first[:_MAX_MODES])
    models = set(np.linspace(0, len(selection.models) - 1, _MAX_MODELS).round().astype(int).tolist())
    if pictured.best:
        models.add(selection.models.index(pictured.best.model))
    notes = []
    if len(modes) < len(selection.modes):
        notes.append(f"The figures show {modes_text(modes)}.")
    if len(models) < len(selection.models):
        notes.append(f"The figures show {len(models)} of the {len(selection.models)} models.")
    if not notes:
        return selection, notes
    shown = selection.dataset.sel(mode=sorted({*modes, *criteria.modes})).isel(model=sorted(models))
    return Selection(shown), notes


def _svg(draw: Callable[..., Any]) -> dict[str, Any]:
    page = Page()
    stream = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SoftmodesWarning)  # The page itself says what is left out.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(ax=page)
        page.savefig(
            stream, format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    width, height = (page.get_size_inches() * 96).round().astype(int).tolist()
    return {"data": base64.b64encode(stream.getvalue()).decode(), "width": width, "height": height}


def _animation(scene: Scene) -> dict[str, Any]:
    """Each model loops at its own period, so that they drift apart as they would."""
    selection = scene.robot.selection
    styles = looks(selection)
    low, high = scene.bounds()
    size = high - low
    scale = _WIDTH / size.max()
    # Pixels count rightward and downward from this corner.
    corner = low
    direction = [1, 1]
    if scene.is_upright:
        corner = np.array([low[0], high[1]])
        direction = [1, -1]
    lines = []
    # The reference goes first, and so lies beneath the others.
    for model in sorted(scene.orbits, key=lambda model: not selection.is_reference[model]):
        _, orbit = scene.orbits[model]
        shapes = scene.shapes(model, np.linspace(0, np.pi, _FRAMES + 1), np.linspace(0, 1, 41))
        pixels = ((shapes - corner) * direction * scale).round(1)
        frames = [" ".join(f"{x:g},{y:g}" for x, y in shape) for shape in pixels]
        lines.append(
            {
                "label": selection.models[model],
                "note": ", ".join([measure(orbit.omega / (2 * np.pi), "Hz", 4), *scene.flags[model]]),
                "colour": styles[model].colour,
                "dashes": " ".join(f"{3 * dash:g}" for dash in styles[model].dashes) or "none",
                "width": 5 if selection.is_reference[model] else 2.5,
                # The second half of a period retraces the first.
                "frames": frames + frames[-2::-1],
                "seconds": f"{_SECONDS * 2 * np.pi / orbit.omega / scene.clock:.6f}",
                "place": model,
            }
        )
    bar = 10 ** math.floor(math.log10(size[0] / 2))
    gravity = ""
    if scene.gravity is not None:
        rightward, upward = scene.gravity
        angle = np.degrees(np.arctan2(abs(rightward), -upward))
        side = "right" if rightward > 0 else "left"
        gravity = f" Gravity points {number(angle)}° {side} of straight down."
    slowing = _SECONDS / scene.clock
    return {
        "lines": lines,
        "size": (size * scale).round().astype(int).tolist(),
        "base": pixels[0, 0].tolist(),
        "bar": (round(bar * scale, 1), measure(bar, "m")),
        "caption": f"{mode_title(scene.mode)} at {energy_text(selection, scene.energy)}. The "
        f"models are released together, so an error in frequency shows as a drift. One second of the motion "
        f"takes {number(slowing, 2)} s here.{gravity}",
    }
