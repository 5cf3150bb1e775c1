"""Traces: a mode's connected branch, up to the study's highest energy. They stay in the journal."""

from dataclasses import replace

import numpy as np

from softmodes import codec
from softmodes.codec import Key
from softmodes.records import Branch, BranchRequest, Orbits
from softmodes.schema import TRACE_VARIABLES
from softmodes.tasks.branches import BRANCHES
from softmodes.tasks.kind import Item, ResultKind, Results, RobotRecords
from softmodes.tasks.recipe import Recipe


class Traces(ResultKind):
    """A trace waits for its branch, which tells whether the mode exists.

    A reused trace that is older than some variable is only measured again, in a far cheaper step.
    """

    number = 3
    noun = "traces"
    priority = 1

    def steps(self, recipe: Recipe) -> list[str]:
        return ["trace"]  # A robot that has anything to reuse is never sent in a batch.

    def places(self, recipe: Recipe) -> list[tuple[int, int]]:
        return BRANCHES.places(recipe) if recipe.solver.trace else []

    def needs(self, recipe: Recipe, key: Key) -> list[tuple[ResultKind, Key]]:
        return [(BRANCHES, key)]

    def can_reuse(self, request: BranchRequest, old: BranchRequest) -> bool:
        return replace(old, energies=old.energies[-1:]) == replace(request, energies=request.energies[-1:])

    def items(self, robot: RobotRecords, key: Key) -> list[Item]:
        if "own_mode" not in robot.values(BRANCHES, key):
            return []
        old = self._reused(robot, key)
        if old is None:
            return [Item(self, "trace", key, self.request(robot, key))]
        if codec.decode(old)[0].keys() >= TRACE_VARIABLES.keys():
            return []
        return [Item(self, "measure", key, self.request(robot, key), (old,))]

    def compute(self, item: Item) -> bytes:
        from softmodes.analysis.trace import completed_trace, trace_branch

        if item.step == "measure":
            old = codec.decode_branch(item.records[0], writable=True)
            return codec.encode_branch(self.number, item.key, completed_trace(item.request, old))
        return codec.encode_branch(self.number, item.key, trace_branch(item.request))

    def failure(self, item: Item, message: str) -> bytes:
        nothing = Branch(np.empty(0), {"error": np.array(message)}, Orbits.pack([]))
        return codec.encode_branch(self.number, item.key, nothing)

    def assemble(self, robot: RobotRecords, key: Key, results: Results) -> bytes | None:
        return results[0][1] if results else self._reused(robot, key)

    def has_failed(self, robot: RobotRecords, key: Key) -> bool:
        return "error" in robot.values(self, key)

    def _reused(self, robot: RobotRecords, key: Key) -> bytes | None:
        for record in robot.reusable(self, key):
            if "error" not in codec.decode(record)[0]:
                return codec.with_key(record, key)
        return None


TRACES = Traces()
