"""The backbone of one motion in time, from `simulate` or `orbit`."""

from typing import Any

import numpy as np
import xarray
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from softmodes.errors import InputError
from softmodes.report.colours import look_at
from softmodes.report.figures.canvas import GREY, Canvas, plain
from softmodes.results.wording import number

_FRAME_RATE = 25
#: A motion whose backbone stays within this share of its size of the x-z plane is drawn in that alone.
_FLAT = 1e-6


def is_motion(dataset: xarray.Dataset) -> bool:
    return "time" in dataset.coords and ("position" in dataset.variables or "q" in dataset.variables)


class _Film:
    """The `times` (k,) that have a backbone, and its `views` (k, s, 2) by the axis that runs across each."""

    def __init__(self, dataset: xarray.Dataset) -> None:
        if "position" not in dataset.variables:
            raise InputError("there is no backbone to draw: this motion has no `position`")
        position = dataset["position"]
        if set(position.dims) != {"time", "s", "component"} or not {"x", "z"} <= set(
            position.component.values
        ):
            raise InputError(
                "there is no backbone to draw: keep `time`, `s` and `component` in the selection"
            )
        position = position.transpose("time", "s", "component").dropna("time")
        if not position.size:
            raise InputError("there is no backbone to draw: the motion ended before these times")
        self.times = position["time"].values
        self.label = str(dataset["model"].item()) if "model" in dataset.coords else "model"
        self.look = look_at(0)
        self.is_upright = bool(dataset.encoding.get("is_upright"))
        self.views = {"x": position.sel(component=["x", "z"]).values}
        size = float(np.abs(position).max())
        if "y" in position.component and np.abs(position.sel(component="y")).max() > _FLAT * size:
            self.views["y"] = position.sel(component=["y", "z"]).values

    def nearest(self, shares: np.ndarray) -> np.ndarray:
        """The rows nearest to these shares of the duration."""
        wanted = self.times[0] + shares * (self.times[-1] - self.times[0])
        return np.rint(np.interp(wanted, self.times, np.arange(len(self.times)))).astype(int)

    def canvas(self, target: Any) -> Canvas:
        """A panel for each view, with the base and the tip's path."""
        canvas = Canvas(target, (1, len(self.views)), (1.4 + 4 * len(self.views), 5.0))
        points = np.concatenate([view.reshape(-1, 2) for view in self.views.values()])
        low = points.min(axis=0)
        high = points.max(axis=0)
        size = (high - low).max() or 1.0
        margin = np.maximum(0.06 * size, (0.7 * size - (high - low)) / 2)
        across, along = np.array([low - margin, high + margin]).T
        for axes, (name, view) in zip(canvas.axes[0], self.views.items(), strict=True):
            axes.set(xlim=across, ylim=along if self.is_upright else along[::-1], aspect="equal")
            axes.set(xlabel=f"{name} (m)", ylabel="z (m)")
            axes.plot(*view[0, 0], marker="_", markersize=14, markeredgewidth=2, color=GREY, zorder=5)
            canvas.explain("the tip's path", *axes.plot(*view[:, -1].T, color=GREY, linewidth=0.5, alpha=0.5))
        return canvas

    def draw(self, axes: Axes, shape: np.ndarray, alpha: float = 1.0) -> Any:
        keys: dict[str, Any] = {"color": self.look.colour, "linewidth": 2, "solid_capstyle": "round"}
        return axes.plot(*shape.T, label=plain(self.label), alpha=alpha, **keys)[0]


def strobe_figure(dataset: xarray.Dataset, phases: np.ndarray, target: Any) -> Figure:
    """The backbones at these shares of the duration, the later ones darker."""
    if phases.min() < 0 or phases.max() > 1:
        raise InputError("phases: expected shares of the motion's duration, from 0 to 1")
    film = _Film(dataset)
    canvas = film.canvas(target)
    rows = film.nearest(phases)
    for axes, view in zip(canvas.axes[0], film.views.values(), strict=True):
        for row, phase in zip(rows, phases, strict=True):
            line = film.draw(axes, view[row], 0.2 + 0.8 * phase)
            canvas.name(f"t = {number(film.times[row])} s", line)
    return canvas.finish([f"The backbone of {film.label}"])


def motion_animation(dataset: xarray.Dataset, frames: int, target: Any) -> FuncAnimation:
    """At most so many `frames`, at even steps of time."""
    film = _Film(dataset)
    canvas = film.canvas(target)
    rows = film.nearest(np.linspace(0, 1, min(frames, len(film.times))))
    views = list(film.views.values())
    lines = [film.draw(axes, view[0]) for axes, view in zip(canvas.axes[0], views, strict=True)]
    axes = canvas.axes[0, 0]
    clock = axes.text(0.02, 0.98, "", transform=axes.transAxes, va="top", fontsize="small", color=GREY)
    figure = canvas.finish([f"The backbone of {film.label}"])
    interval = abs(film.times[-1] - film.times[0]) / len(rows) or 1.0
    decimals = max(0, -int(np.floor(np.log10(interval))))

    def show(frame: int) -> list[Any]:
        for line, view in zip(lines, views, strict=True):
            line.set_data(*view[rows[frame]].T)
        clock.set_text(f"t = {film.times[rows[frame]]:.{decimals}f} s")
        return [clock, *lines]

    return FuncAnimation(figure, show, len(rows), interval=1000 / _FRAME_RATE)
