"""What a store holds, in counts and worst cases. It is read a block at a time."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from itertools import product

import numpy as np

from softmodes.cautions import CAUTIONS
from softmodes.codec import Key
from softmodes.results.notices import CautionCases
from softmodes.schema import FAILED, MetricStatus, Status
from softmodes.store.reader import Store
from softmodes.tasks import TRACES
from softmodes.tasks.recipe import NoEnergy

_MAX_CAUSES = 100
_ERRORS = ("frechet_max", "shape_error", "frequency_error")
_NUMBER = re.compile(r"[-+]?\d[\d.]*(?:e[-+]?\d+)?")


@dataclass
class Summary:
    """`worst[name]` (model, mode) is the largest magnitude of an error over the sweep and the energies.

    `incomplete` (model, mode) marks where a cell that failed or is pending might have been worse still.
    `causes` maps a kind of failure to its count of cells, and to one message with the cell that it came from.
    """

    cells: Counter[str] = field(default_factory=Counter)
    metric_cells: Counter[str] = field(default_factory=Counter)
    #: The cases of each caution whose variable the store has.
    cautions: CautionCases = field(default_factory=CautionCases)
    #: The cells with an `error` whose robot has `NoEnergy`.
    without_energy: int = 0
    traces: int = 0
    failed_traces: int = 0
    causes: dict[tuple[str, str], tuple[int, str]] = field(default_factory=dict)
    worst: dict[str, np.ndarray] = field(default_factory=dict)
    incomplete: np.ndarray = field(default_factory=lambda: np.zeros((), bool))

    @property
    def failures(self) -> int:
        """The number of cells whose orbit or metrics failed, and of traces that did."""
        return (
            sum(self.cells[status.name] for status in FAILED)
            + self.metric_cells["error"]
            + self.failed_traces
        )


def summarize(store: Store) -> Summary:
    """Count the cells by status and by caution, and find the worst errors and the causes of failures."""
    study = store.study
    summary = Summary()
    wanted = ["status", "metric_status", *_ERRORS, *(name for c in CAUTIONS for name in c.variables)]
    held = [name for name in wanted if name in study.variables]
    for block, (points, data) in enumerate(store.blocks(held)):
        summary.cells.update({status.name: int((data["status"] == status).sum()) for status in Status})
        lacking = [isinstance(study.top_energies.get(point), NoEnergy) for point in points]
        summary.without_energy += int((data["status"][lacking] == Status.error).sum())
        summary.cautions.add(data, range(1, study.count + 1), partial(_place, store, points))
        for status in FAILED:
            _add_causes(summary, store, block, data["status"] == status, "message", status.name)
        for point, place in product(points, TRACES.places(study)):
            _add_trace(summary, store, Key(point, *place))
        if study.reference is not None:
            _add_metrics(summary, store, block, data)
    return summary


def _place(store: Store, points: list[int], row: int) -> str:
    return store.study.robots.where(points[row])


def _add_metrics(summary: Summary, store: Store, block: int, data: dict[str, np.ndarray]) -> None:
    verdicts = data["metric_status"]
    summary.metric_cells.update({status.name: int((verdicts == status).sum()) for status in MetricStatus})
    _add_causes(summary, store, block, verdicts == MetricStatus.error, "metric_message", "metric error")
    absent = data["status"] == Status.no_such_mode
    missing = (verdicts != MetricStatus.done) & ~absent & ~absent[:, store.study.reference][:, None]
    summary.incomplete = summary.incomplete | missing.any(axis=(0, 3))
    for name in _ERRORS:
        worst = np.fmax.reduce(np.abs(data[name]), axis=(0, 3))
        summary.worst[name] = np.fmax(summary.worst.get(name, np.nan), worst)


def _add_causes(summary: Summary, store: Store, block: int, failed: np.ndarray, name: str, kind: str) -> None:
    if not failed.any():
        return
    messages = store.read(block, [name])[name][failed].tolist()
    points = store.layout.points(block)
    cells = np.argwhere(failed)
    for message, count in Counter(messages).items():
        row, model, mode, energy = cells[messages.index(message)]
        place = f"{store.study.energies[energy]:g} {store.study.energy_unit}"
        _add_cause(summary, store, kind, count, Key(points[row], model, mode + 1), place, message)


def _add_trace(summary: Summary, store: Store, key: Key) -> None:
    if (trace := store.trace(*key)) is None:
        return
    summary.traces += 1
    if "error" in trace.values:
        summary.failed_traces += 1
        _add_cause(summary, store, "trace error", 1, key, "traced", trace.values["error"].item())


def _add_cause(
    summary: Summary, store: Store, kind: str, count: int, key: Key, place: str, message: str
) -> None:
    # Messages that differ only in their numbers have one cause.
    cause = kind, _NUMBER.sub("#", message)
    if cause in summary.causes:
        before, example = summary.causes[cause]
        summary.causes[cause] = before + count, example
    elif len(summary.causes) < _MAX_CAUSES:
        label = store.study.labels["model"][key.model]
        where = store.study.robots.where(key.point)
        summary.causes[cause] = count, f"{label}, mode {key.mode}, {place}{where}: {message}"
