"""What the decisions of a sweep add up to, and the notes that follow them."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from softmodes.cautions import unknown_caution
from softmodes.choice.convergence import Convergence
from softmodes.choice.criteria import Criteria
from softmodes.choice.overall import Overall
from softmodes.choice.ranking import Decision, decisions
from softmodes.report import doubts
from softmodes.results.completion import unfinished
from softmodes.results.selection import Chunk, Robot, Selection
from softmodes.results.wording import counted, robot_text
from softmodes.schema import FAILED, MetricStatus


class Tally:
    """`choices` counts the robots of each `Decision.outcome`, and `overall` is the verdict on them all."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.checks = Convergence(selection)
        self.choices: Counter[str | None] = Counter()
        self.overall = Overall(Criteria(()))
        #: It is read first, so that a run which ends meanwhile leaves no gap unexplained.
        self.unfinished = unfinished(selection)
        self._failed = 0
        #: For each kind of caution, the first robot's words and the count of robots.
        self._cautions: dict[str, str] = {}
        self._cautioned: Counter[str] = Counter()

    def decisions(self, criteria: Criteria) -> Iterator[Decision]:
        """Each robot's decision, counted as it passes."""
        self.overall = Overall(criteria)
        for decision in decisions(self.selection, criteria, self.checks):
            self.choices[decision.outcome] += 1
            self.overall.add(decision)
            self.count_cells(decision.robot)
            for kind, text in doubts.cautions(decision).items():
                if kind not in self._cautions and len(self.selection) > 1:
                    text += f" That is at {robot_text(decision.robot)}."
                self._cautions.setdefault(kind, text)
                self._cautioned[kind] += 1
            yield decision

    def count_cells(self, part: Robot | Chunk) -> None:
        has_failed = np.isin(part["status"], FAILED) | (part["metric_status"] == MetricStatus.error)
        self._failed += int(has_failed.sum())

    def shared(self) -> list[str]:
        """What is said of the run, whichever the robot."""
        return [self.unfinished] if self.unfinished else []

    def warnings(self) -> list[str]:
        """Each kind of caution, once."""
        lines = []
        for kind, text in self._cautions.items():
            if more := self._cautioned[kind] - 1:
                text += f" Likewise for {counted(more, 'more robot')}."
            lines.append(text)
        return lines

    def missing(self) -> list[str]:
        """What the results lack, over all modes and energies."""
        lines = [self.unfinished] if self.unfinished else []
        if self._failed:
            lines.append(f"{counted(self._failed, 'cell')} failed. The store keeps each one's message.")
        if unknown := unknown_caution(self.selection.origin.lacking):
            lines.append(unknown)
        return lines
