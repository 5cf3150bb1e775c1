"""What a kind of task declares. Scheduling, resuming, reuse, retries and progress follow from it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from softmodes import codec
from softmodes.codec import Key
from softmodes.records import BranchRequest
from softmodes.schema import Variable
from softmodes.specs.robot import Rod
from softmodes.tasks.recipe import Recipe


class Item(NamedTuple):
    """One call of `kind.compute`, in a Dask task whose key starts with `step`.

    It carries the `records` that it needs: had it depended on their tasks, Dask would compute a stored result
    again whenever the worker that held it was lost. `piece` tells it from others of its step and key. Items
    of a step that become ready together share a task if they have one `group`.
    """

    kind: "TaskKind"
    step: str
    key: Key
    request: Any
    records: tuple[bytes, ...] = ()
    piece: tuple[int, ...] = ()
    group: tuple[int, ...] | None = None

    @property
    def identity(self) -> tuple[str, Key, tuple[int, ...]]:
        return self.step, self.key, self.piece


#: Items, each with what `compute` or `failure` returned for it.
Results = Sequence[tuple[Item, Any]]


class TaskKind(ABC):
    """Work that the driver can send out, pack by its cost, and try again when a worker dies."""

    #: Finishing the robots that are open comes before starting others, which bounds the driver's memory.
    priority: ClassVar[int] = 0

    @abstractmethod
    def compute(self, item: Item) -> Any:
        """The item's result, on a worker. It imports what needs Numba, since the driver must not."""

    @abstractmethod
    def failure(self, item: Item, message: str) -> Any:
        """What stands for the result of an item that raised, or that kept killing its worker."""

    def task_size(self, recipe: Recipe, robots: int) -> int | None:
        """The groups of items in one task, or None to pack them by their measured cost."""
        return 1


class ResultKind(TaskKind):
    """Work whose results a store keeps: one record in the journal for each key, made from its items."""

    #: Its records' number in the journal. Stores hold it, so it never changes.
    number: ClassVar[int]
    #: What progress calls them.
    noun: ClassVar[str]
    #: The arrays of a record that go into the dataset. Their dimensions are `model`, then `dim` or none.
    variables: ClassVar[Mapping[str, Variable]] = {}
    dim: ClassVar[str] = "mode"
    #: The variable that is 0 while a result is pending. It is written last, to vouch for the others.
    status: ClassVar[str | None] = None

    @abstractmethod
    def steps(self, recipe: Recipe) -> list[str]:
        """The names of its tasks."""

    @abstractmethod
    def places(self, recipe: Recipe) -> list[tuple[int, int]]:
        """The (model, index along `dim`, from 1) of each record of a robot, in the order to start them."""

    @abstractmethod
    def items(self, robot: "RobotRecords", key: Key) -> list[Item]:
        """What to compute for a record that is due, once all that it `needs` is settled."""

    @abstractmethod
    def assemble(self, robot: "RobotRecords", key: Key, results: Results) -> bytes | None:
        """The record from all its items, of which there may be none. None leaves the store as it is."""

    @abstractmethod
    def has_failed(self, robot: "RobotRecords", key: Key) -> bool:
        """Whether `--retry-failed` should make this stored record again."""

    def needs(self, recipe: Recipe, key: Key) -> list[tuple["ResultKind", Key]]:
        """The same robot's records that come first. Their kinds come no later in `KINDS`."""
        return []

    def is_outdated(self, robot: "RobotRecords", key: Key) -> bool:
        """Whether what it `needs` has since gained something that this stored record lacks."""
        return False

    def request(self, robot: "RobotRecords", key: Key) -> Any:
        """All that determines the record."""
        return robot.requests[key.model, key.mode]

    def can_reuse(self, request: Any, old: Any) -> bool:
        """Whether the record of an `old` request, for the same robot and model, helps with this one."""
        return False

    def split(self, item: Item) -> list[Item]:
        """Smaller items in place of one that killed its worker, so that only the part to blame is lost."""
        return []

    def asked_variables(self, recipe: Recipe) -> Mapping[str, Variable]:
        """Those of `variables` that a new store of this study has."""
        return self.variables if self.places(recipe) else {}

    def derived(self, recipe: Recipe, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Variables to publish in place of those in `arrays` (robot, ...), as other records bear on them."""
        return {}

    def tally(self, record: bytes) -> Counter[str]:
        """What a new record adds to the counts that a run reports."""
        return Counter()


class RobotRecords:
    """One robot of a study, and its latest records. `read` takes a kind's number and a key.

    `old` is the same robot in a store that is being reused.
    """

    def __init__(
        self,
        recipe: Recipe,
        point: int,
        rod: Rod,
        read: Callable[[int, Key], bytes | None],
        old: "RobotRecords | None" = None,
    ) -> None:
        self.recipe = recipe
        self.point = point
        self.rod = rod
        self._read = read
        self._old = old
        self._records: dict[tuple[int, Key], bytes | None] = {}
        self._values: dict[tuple[int, Key], dict[str, np.ndarray]] = {}

    @cached_property
    def requests(self) -> dict[tuple[int, int], BranchRequest]:
        """The request of each (model, mode)."""
        return self.recipe.robot_requests(self.point, self.rod)

    def record(self, kind: ResultKind, key: Key) -> bytes | None:
        if (kind.number, key) not in self._records:
            self._records[kind.number, key] = self._read(kind.number, key)
        return self._records[kind.number, key]

    def values(self, kind: ResultKind, key: Key) -> dict[str, np.ndarray]:
        """The record's arrays, or none if there is no record."""
        if (kind.number, key) not in self._values:
            record = self.record(kind, key)
            self._values[kind.number, key] = codec.decode(record)[0] if record else {}
        return self._values[kind.number, key]

    def put(self, kind: ResultKind, key: Key, record: bytes) -> None:
        self._records[kind.number, key] = record
        self._values.pop((kind.number, key), None)

    def reusable(self, kind: ResultKind, key: Key) -> list[bytes]:
        """The old store's records that help with this one."""
        old = self._old
        if old is None or self._models[key.model] not in old._models:
            return []
        model = old._models.index(self._models[key.model])
        request = kind.request(self, key)
        keys = [Key(old.point, *place) for place in kind.places(old.recipe) if place[0] == model]
        records = [old.record(kind, key) for key in keys if kind.can_reuse(request, kind.request(old, key))]
        return [record for record in records if record]

    @cached_property
    def _models(self) -> list[Any]:
        return [self.requests[model, 1].model for model in range(len(self.recipe.entries))]
