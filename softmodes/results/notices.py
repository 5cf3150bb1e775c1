"""All that a run warns of, in the words that rankings and reports repeat."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from softmodes.cautions import CAUTIONS, Caution, theory_caution, unknown_caution
from softmodes.results.wording import counted, modes_text, robot_text
from softmodes.study import Study

if TYPE_CHECKING:
    from softmodes.results.selection import Chunk, Selection


class CautionCases:
    """How often each caution holds, and its worst case if it has figures to tell."""

    def __init__(self) -> None:
        self.counts: Counter[Caution] = Counter()
        self._modes: dict[Caution, set[int]] = defaultdict(set)
        self._worst: dict[Caution, tuple[float, str]] = {}

    def add(self, data: Mapping[str, np.ndarray], modes: Sequence[int], place: Callable[[int], str]) -> None:
        """Count in variables that have a row for each robot. `place` words a row, for a sentence's end."""
        for caution in CAUTIONS:
            if not data.keys() >= set(caution.variables):
                continue
            holds = caution.where(data)
            self.counts[caution] += int(holds.sum())
            if holds.ndim > 2:
                self._modes[caution].update(modes[index] for index in np.unique(np.nonzero(holds)[2]))
            if caution.figures is None or not holds.any():
                continue
            values = np.where(holds, data[caution.variable], -np.inf)
            index = np.unravel_index(values.argmax(), values.shape)
            if caution not in self._worst or values[index] > self._worst[caution][0]:
                case = {name: float(data[name][index[: data[name].ndim]]) for name in caution.variables}
                self._worst[caution] = values[index], caution.figures(case) + place(int(index[0]))

    def sentences(self, remarks: bool = False) -> dict[str, str]:
        """By name, the count of each warning that has any cases, or of each remark."""
        found = {}
        for caution in CAUTIONS:
            if (count := self.counts[caution]) and caution.is_remark == remarks:
                figures = self._worst[caution][1] if caution in self._worst else ""
                if count > 1:
                    figures = f"at worst, {figures}"
                modes = modes_text(sorted(self._modes[caution]))
                rest = caution.counted.format(figures=figures, modes=modes)
                found[caution.name] = counted(count, caution.noun) + rest
        return found


def notices(selection: "Selection") -> dict[str, str]:
    """By kind: the doubts on the study, the cautions counted over the selection, and what is unknown."""
    found: dict[str, str] = {}
    if study := selection.origin.study:
        found |= {f"study {number}": _sentence(doubt) for number, doubt in enumerate(study.doubts, start=1)}
        found |= theory_notes(study, selection.models)
    cases = CautionCases()
    warned = {name for caution in CAUTIONS if not caution.is_remark for name in caution.variables}
    for chunk in selection.chunks():
        data = {name: chunk[name] for name in warned if name in selection}
        cases.add(data, selection.modes, partial(_place, chunk))
    found |= cases.sentences()
    if unknown := unknown_caution(selection.origin.lacking):
        found["unknown"] = unknown
    return found


def theory_notes(study: Study, models: Collection[str]) -> dict[str, str]:
    """By kind, a sentence on each family among `models` whose theory is not the reference's."""
    if study.reference is None:
        return {}
    labels = study.labels
    found = []
    for model in study.candidates:
        if labels["model"][model] in models:
            pair = [model, study.reference]
            family = labels["family"][model]
            found.append(theory_caution(family, labels["theory"][pair], labels["strains"][pair]))
    distinct = filter(None, dict.fromkeys(found))
    return {f"other theory {number}": text for number, text in enumerate(distinct, start=1)}


def _place(chunk: "Chunk", row: int) -> str:
    selection = chunk.selection
    if len(selection) == 1:
        return ""
    return f" (at {robot_text(selection.robot(int(chunk.indices[row])))})"


def _sentence(doubt: str) -> str:
    return f"In the study, {doubt.removesuffix('.')}."
