"""How much work goes into one task, from what earlier items were measured to cost."""

import math
from collections import deque

from softmodes.sweep.backlog import Backlog
from softmodes.sweep.batches import Bundle
from softmodes.sweep.worker import Task
from softmodes.tasks import BRANCHES, kinds_of
from softmodes.tasks.kind import Item

#: Tasks in flight for each worker thread: enough to bridge the driver's pauses for writing.
WINDOW = 3
#: A task costs the scheduler and the driver a few milliseconds. If each lasts this long for every thread
#: of the cluster, they spend under a tenth of their time on that.
TASK_SECONDS_PER_THREAD = 0.06
MAX_ITEMS = 512
#: A batch is stored only when all of it is done, so it must be short.
BATCH_SECONDS = 10.0
#: A far shorter task counts for this share of one in the window, or workers would wait on each round trip.
LEAST_WEIGHT = 0.15


class Packer:
    """Makes tasks of a backlog's ready items, for a cluster of `threads`."""

    def __init__(self, backlog: Backlog) -> None:
        self.threads = 1
        self._backlog = backlog
        study = backlog.study
        self._branches_per_robot = len(study.entries) * study.count
        self._branch_keys = {
            (step, *place) for step in BRANCHES.steps(study) for place in BRANCHES.places(study)
        }
        self._may_batch = not any(kind.task_size(study, len(study.robots)) for kind in kinds_of(study))
        #: Seconds for one item, by its step, model and mode; and for a whole robot.
        self._costs: dict[tuple[str, int, int], float] = {}
        self._robot_cost: float | None = None

    def next_task(self, must_be_full: bool) -> Task | None:
        """A task of the most urgent step. Steps of one kind take turns, or one would pile up."""
        queues = [groups for groups in self._backlog.ready.values() if groups]
        queues.sort(key=lambda groups: (groups[0][0].kind.priority, len(groups)), reverse=True)
        for groups in queues:
            count, seconds, is_full = self._fit(groups)
            if is_full or not must_be_full:
                items = [item for _ in range(count) for item in groups.popleft()]
                return Task(items, min(1.0, max(LEAST_WEIGHT, seconds / self._target)))
        return None

    def batch_size(self) -> int:
        """The robots in a batch, or 0 if branches are costly enough to be stored one by one."""
        cost = self._robot_cost
        # Waiting for the later steps' costs too would let single items fill the whole window first.
        if cost is None and self._branch_keys <= self._costs.keys():
            cost = sum(self._costs.values())
        if not self._may_batch or cost is None:
            return 0
        share = self._fair_share(0) / self._branches_per_robot
        if cost > min(BATCH_SECONDS, self._target * self._branches_per_robot) or share < 0.25:
            return 0
        wanted = math.ceil(min(2 * self._target, BATCH_SECONDS) / cost)
        return max(1, min(wanted, int(share)))

    def learn(self, item: Item, seconds: float) -> None:
        key = _cost_key(item)
        self._costs[key] = _estimate(self._costs.get(key), seconds)

    def learn_batch(self, bundle: Bundle) -> None:
        if bundle.seconds:  # Robots that needed no work say nothing of the others' cost.
            self._robot_cost = _estimate(self._robot_cost, bundle.seconds / len(bundle.rows.points))

    @property
    def _target(self) -> float:
        return TASK_SECONDS_PER_THREAD * self.threads

    def _fair_share(self, ready: int) -> int:
        """The most items in a task. It shrinks toward the end, so that all workers finish together."""
        left = max(ready, self._backlog.branches_left)
        return min(MAX_ITEMS, left // (2 * WINDOW * self.threads))

    def _fit(self, groups: deque[list[Item]]) -> tuple[int, float, bool]:
        """How many of the first groups make a task, its seconds, and whether it has no room for more."""
        study = self._backlog.study
        fixed = groups[0][0].kind.task_size(study, len(study.robots))
        most = fixed or max(1, self._fair_share(len(groups)))
        seconds = 0.0
        for count, group in enumerate(groups):
            # What has not been measured yet is taken to fill a task by itself.
            cost = sum(self._costs.get(_cost_key(item), self._target) for item in group)
            if count and not fixed and seconds + cost > self._target:
                return count, seconds, True
            seconds += cost
            if count + 1 == most:
                return most, seconds, True
        return len(groups), seconds, not fixed and seconds >= self._target


def _cost_key(item: Item) -> tuple[str, int, int]:
    return item.step, item.key.model, item.key.mode


def _estimate(old: float | None, seconds: float) -> float:
    """A running mean that falls at once, since a worker's first item includes compiling."""
    return seconds if old is None else min((old + seconds) / 2, 2 * seconds)
