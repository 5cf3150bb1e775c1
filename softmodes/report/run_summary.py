"""The words with which a run ends: the models' errors, what failed, and what deserves caution."""

from operator import itemgetter

import numpy as np

from softmodes.cautions import unknown_caution
from softmodes.report.error_table import ERROR_COLUMNS, aligned, error_cells, starred
from softmodes.results.notices import theory_notes
from softmodes.results.summary import Summary
from softmodes.results.wording import counted, distance
from softmodes.store.reader import Store
from softmodes.study import Study
from softmodes.tasks.recipe import NO_ENERGY_ADVICE

_SHOWN_CAUSES = 5


def run_summary(store: Store, summary: Summary) -> str:
    """All that the command line prints at the end of a run."""
    counts = ", ".join(f"{count:,} {name}" for name, count in summary.cells.items() if count)
    notes = cautions(summary, remarks=True)
    if summary.traces:
        notes.append(f"{counted(summary.traces, 'trace')} stored.")
    notes += theory_notes(store.study, store.study.labels["model"]).values()
    notes += filter(None, [unknown_caution(store.lacking)])
    notes += [f"Warning: {text}" for text in cautions(summary)]
    parts = [
        _errors(store.study, summary),
        [f"Cells: {counts}.", *failures(summary)],
        notes,
        ["Open the results in Python:", f"    import softmodes as sm; ds = sm.open({store.name!r})"],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def failures(summary: Summary) -> list[str]:
    """Lines on the commonest causes of failure, each with one cell as an example."""
    if not summary.failures:
        return []
    lines = [f"Failed cells: {summary.failures:,}. `message` holds each cause."]
    if summary.cells["error"] > summary.without_energy or summary.metric_cells["error"]:
        lines[0] += " --retry-failed tries again, which helps if memory or a walltime ran out."
    if summary.without_energy:
        lines[0] += f" {NO_ENERGY_ADVICE}"
    causes = [(count, kind, example) for (kind, _), (count, example) in summary.causes.items()]
    causes.sort(key=itemgetter(0), reverse=True)
    for count, kind, example in causes[:_SHOWN_CAUSES]:
        lines.append(f"  {count:,} {kind}, such as {example}")
    if len(causes) > _SHOWN_CAUSES:
        lines.append("  and others.")
    return lines


def cautions(summary: Summary, remarks: bool = False) -> list[str]:
    """A sentence with the count of each warning that has any cases, or of each remark."""
    return list(summary.cautions.sentences(remarks).values())


def _errors(study: Study, summary: Summary) -> list[str]:
    if study.reference is None:
        return ["The study has no [reference], so there are no metrics."]
    unit = study.metrics.unit
    table = [[*ERROR_COLUMNS, "Fréchet, all its modes"]]
    for model in study.candidates:
        is_complete = ~summary.incomplete[model]
        errors = [worst[model, 0] for worst in summary.worst.values()]
        row = error_cells(
            study.labels["model"][model], study.labels["dofs"][model], errors, unit, is_complete[0]
        )
        overall = np.fmax.reduce(summary.worst["frechet_max"][model])
        table.append([*row, starred(distance(overall, unit), overall, is_complete.all())])
    if study.count == 1:
        table = [row[:-1] for row in table]
    over = "energies and robots" if len(study.robots) > 1 else "energies"
    lines = [f"Worst errors in mode 1 against {study.reference_label}, over all {over}:", *aligned(table)]
    if summary.incomplete[study.candidates].any():
        lines.append("  * Some cells are missing, so the worst may be larger.")
    return lines
