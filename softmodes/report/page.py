"""The HTML report: one file, with no request to anything."""

import base64
import hashlib
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files

import jinja2

from softmodes._version import __version__
from softmodes.choice.convergence import ReferenceCheck
from softmodes.choice.criteria import Criteria
from softmodes.choice.overall import Overall
from softmodes.choice.ranking import Decision, decide, tightened
from softmodes.report import gallery, reasons, sweep_verdicts, verdicts
from softmodes.report.colours import looks
from softmodes.report.run_summary import cautions
from softmodes.report.tables import LEGEND
from softmodes.report.tally import Tally
from softmodes.results.selection import Selection
from softmodes.results.summary import summarize
from softmodes.results.wording import (
    choices_text,
    counted,
    distance,
    label_text,
    modes_text,
    number,
    percent,
    robot_text,
    size_text,
)
from softmodes.schema import Status
from softmodes.store.reader import Store

#: Tolerances, as shares of the length, whose choices the report lists. One from `_DEFAULTS` stands in for
#: a tolerance that was not given.
_LADDER = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1)
_DEFAULTS = _LADDER[2:]
_MAX_ROBOTS = 2000
_MAX_LINES = 300
_SCRIPT = """
const swing = document.getElementById("swing"), pause = document.getElementById("pause");
if (swing) {
  const hold = on => {
    on ? swing.pauseAnimations() : swing.unpauseAnimations();
    pause.textContent = on ? "Play" : "Pause";
  };
  pause.onclick = () => hold(!swing.animationsPaused());
  document.getElementById("restart").onclick = () => swing.setCurrentTime(0);
  hold(matchMedia("(prefers-reduced-motion: reduce)").matches);
}
const filter = document.getElementById("filter");
if (filter) filter.oninput = () => {
  const words = filter.value.toLowerCase().split(/\\s+/);
  for (const row of document.querySelectorAll("#robots tbody tr"))
    row.hidden = !words.every(word => row.textContent.toLowerCase().includes(word));
};
"""


class _Survey:
    """One walk over the robots. `hardest` has no choice or the largest, and is the one that is pictured."""

    def __init__(self, selection: Selection, criteria: Criteria) -> None:
        self.overall = Overall(criteria)
        self.tally = Tally(selection)
        self.robots: list[list[str]] = []
        self.hardest = max(self._walk(criteria), key=_hardness)

    def _walk(self, criteria: Criteria) -> Iterator[Decision]:
        for decision in self.tally.decisions(criteria):
            self.overall.add(decision)
            if len(self.robots) < _MAX_ROBOTS:
                self.robots.append(_robot_row(decision))
            yield decision


def render(store: Store, selection: Selection, criteria: Criteria) -> tuple[str, list[str]]:
    """The page, and its recommendation and warnings as lines for a terminal."""
    ladder = _ladder(selection, criteria)
    is_default = bool(ladder) and not criteria.judges
    if is_default:
        # The tightest tolerance that leaves the fewest robots without a choice.
        share = min(_DEFAULTS, key=lambda share: ladder[share][None])
        criteria = replace(criteria, tolerance=share, is_relative=True)
    survey = _Survey(selection, criteria)
    hardest = survey.hardest
    tally = survey.tally
    is_sweep = len(selection) > 1
    if is_sweep:
        headline = sweep_verdicts.headline(selection, tally.overall, tally.choices)
        rows = survey.overall.rows
        legend = f"{LEGEND} Each value is the worst over the robots."
    else:
        headline = verdicts.headline(hardest)
        rows = hardest.rows
        legend = LEGEND
    warnings = list(filter(None, [*tally.missing(), tally.checks.warning(), *tally.warnings()]))
    summary = summarize(store)
    source = store.study.source
    causes = [(count, example, kind) for (kind, _), (count, example) in summary.causes.items()]
    context = {
        "name": store.path.name,
        "version": __version__,
        "size": size_text(
            len(selection), len(selection.models), len(selection.modes), len(selection.energies)
        ),
        "headline": headline,
        "has_choice": bool(survey.overall.choice),
        "is_default": is_default,
        "warnings": warnings,
        "columns": verdicts.COLUMNS,
        "legend": legend,
        "models": [
            {
                "cells": verdicts.cells(selection, row),
                "colour": look.colour,
                "is_chosen": row.model == survey.overall.choice,
                "verdict": _verdict(survey, index),
                "reason": reasons.reason(selection, row),
            }
            for index, (row, look) in enumerate(zip(rows, looks(selection), strict=True))
        ],
        "ladder": [(_rung(share, hardest), choices_text(counts)) for share, counts in ladder.items()],
        "keys": [key.replace("_", " ") for key in selection.keys],
        "robots": survey.robots if is_sweep and criteria.judges else [],
        "robot_count": len(selection),
        "pictured": robot_text(hardest.robot) if is_sweep else "",
        "estimates": list(_estimate_rows(hardest)),
        "checks": [_check_text(check, selection.reference) for check in hardest.checks if check.is_checked],
        "coverage": tally.checks.coverage(),
        "cells": [(name, count) for name, count in summary.cells.items() if count],
        "cautions": [text.replace("`", "") for text in cautions(summary, remarks=True) + cautions(summary)],
        "causes": sorted(causes, reverse=True),
        "sources": [
            (name, _excerpt(text)) for name, text in {source.name: source.text, **source.files}.items()
        ],
        "attributes": store.attributes,
        "script": _SCRIPT,
        "script_hash": base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode(),
        **gallery.pictures(selection, criteria, hardest, store.study.solver.trace),
    }
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    return template.render(context), [headline, *(f"Warning: {text}" for text in warnings)]


def _ladder(selection: Selection, criteria: Criteria) -> dict[float, Counter[str | None]]:
    if "frechet" not in selection or selection.units("frechet") != "m":
        return {}
    ladder: dict[float, Counter[str | None]] = {share: Counter() for share in _LADDER}
    for robot in selection.robots():
        # What fails the loosest tolerance fails them all.
        loosest = decide(robot, replace(criteria, tolerance=max(_LADDER), is_relative=True))
        for share, counts in ladder.items():
            counts[tightened(loosest, share * robot.length)] += 1
    return ladder


def _estimate_rows(decision: Decision) -> Iterator[tuple[object, ...]]:
    for mode, estimates in decision.estimates.items():
        for family, (basis, order, limit, uncertainty) in estimates.items():
            yield family, mode, number(order), number(limit, 6), number(uncertainty, 2), basis


def _check_text(check: ReferenceCheck, reference: str | None) -> str:
    error = round(check.error, 8) + 0.0  # Adding zero turns -0.0 into 0.0.
    return (
        f"In {modes_text([check.mode])}, the linear frequency of {reference} differs from the "
        f"continuum's {number(check.continuum, 6)} Hz ({check.source}) by {percent(error, 2)}."
    )


def _hardness(decision: Decision) -> tuple[bool, float, float]:
    """A robot with results comes before one without, since there must be something to picture."""
    robot = decision.robot
    errors = [row.frechet / robot.length for row in decision.rows if math.isfinite(row.frechet)]
    has_results = bool(errors if robot.selection.reference else Status.converged in robot["status"])
    size = decision.best.dofs if decision.best else math.inf
    return has_results, size, min(errors, default=0.0)


def _robot_row(decision: Decision) -> list[str]:
    selection = decision.robot.selection
    labels = [label_text(label, selection.units(key)) for key, label in decision.robot.labels.items()]
    best = decision.best if decision.choice else None
    nearest = max(decision.smaller_than(best), key=lambda row: (row.holds_to, row.dofs), default=None)
    why = f"{nearest.model} {reasons.reason(selection, nearest)}" if nearest else ""
    if decision.excess < 0:
        why = f"computed only up to {verdicts.energy_text(selection, decision.energy)}"
    frechet = shape = frequency = "-"
    if best:
        _, _, frechet, shape, frequency, *_ = verdicts.cells(selection, best)
    return [*labels, decision.choice or "none", frechet, shape, frequency, why]


def _rung(share: float, decision: Decision) -> str:
    if len(decision.robot.selection) > 1:
        return percent(share)
    return f"{percent(share)} ({distance(share * decision.robot.length, 'm')})"


def _verdict(survey: _Survey, index: int) -> str:
    row = survey.hardest.rows[index]
    overall = survey.overall
    if row.verdict == "reference":
        return row.verdict
    if not (overall.criteria.judges and survey.tally.selection.reference):
        return ""
    if overall.robots == 1:
        return row.verdict
    chosen = survey.tally.choices[row.model]
    return f"holds for {counted(overall.holding[index], 'robot')}, chosen for {chosen:,}"


def _excerpt(text: str) -> str:
    lines = text.rstrip().split("\n")
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES:] = [f"… and {len(lines) - _MAX_LINES:,} more lines, which the store holds"]
    return "\n".join(lines)
