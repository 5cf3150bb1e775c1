"""Branches: one mode of one model, at each of the study's energies."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from softmodes import codec, schema
from softmodes.codec import Key
from softmodes.records import Branch, BranchRequest, Orbits
from softmodes.schema import FAILED, Status, Variable
from softmodes.tasks.heartbeat import ON_CELL
from softmodes.tasks.kind import Item, ResultKind, Results, RobotRecords
from softmodes.tasks.recipe import NoEnergy, Recipe

#: In a study of so few branches, the overhead of a task for each adds up to less than a second.
UNPACKED_BRANCHES = 200


class Branches(ResultKind):
    """An item's `records` are earlier branches, whose converged orbits need no solving."""

    number = 1
    noun = "branches"
    variables = schema.BRANCH_VARIABLES | schema.REFERENCE_VARIABLES | schema.STABILITY_VARIABLES
    status = "status"

    def asked_variables(self, recipe: Recipe) -> Mapping[str, Variable]:
        return schema.branch_variables(recipe.solver, recipe.reference is not None)

    def steps(self, recipe: Recipe) -> list[str]:
        return ["branch"]

    def places(self, recipe: Recipe) -> list[tuple[int, int]]:
        # The reference goes first, since every metric waits for it, and then the likely costliest.
        models = sorted(range(len(recipe.entries)), key=lambda model: (model != recipe.reference, -model))
        return [(model, mode) for model in models for mode in range(1, recipe.count + 1)]

    def task_size(self, recipe: Recipe, robots: int) -> int | None:
        is_small = robots * len(recipe.entries) * recipe.count <= UNPACKED_BRANCHES
        return recipe.tasks.branch_block or (1 if is_small else None)

    def can_reuse(self, request: BranchRequest, old: BranchRequest) -> bool:
        # Another reference may have given the mode another number.
        return old.mode == request.mode or old.reference != request.reference

    def items(self, robot: RobotRecords, key: Key) -> list[Item]:
        if isinstance(robot.recipe.top_energies.get(key.point), NoEnergy):
            return []
        known = filter(None, [robot.record(self, key), *robot.reusable(self, key)])
        return [Item(self, "branch", key, self.request(robot, key), tuple(known))]

    def compute(self, item: Item) -> bytes:
        from softmodes.analysis.branch import compute_branch

        known = [codec.decode_branch(record, writable=True) for record in item.records]
        branch = compute_branch(item.request, known, on_cell=ON_CELL.get())
        return codec.encode_branch(self.number, item.key, branch)

    def failure(self, item: Item, message: str) -> bytes:
        return self._without_orbits(item.key, item.request, Status.error, message)

    def split(self, item: Item) -> list[Item]:
        # A backbone's orbits do not depend on each other. Shooting reaches each energy from the one before.
        if item.request.solver.method != "backbone" or len(item.request.energies) == 1:
            return []
        return [
            item._replace(request=replace(item.request, energies=(energy,)), piece=(index,))
            for index, energy in enumerate(item.request.energies)
        ]

    def assemble(self, robot: RobotRecords, key: Key, results: Results) -> bytes | None:
        if isinstance(top := robot.recipe.top_energies.get(key.point), NoEnergy):
            return self._without_orbits(key, self.request(robot, key), *top)
        record = results[0][1] if len(results) == 1 else self._joined(key, results)
        if earlier := robot.values(self, key):
            # A retry that fails outright must not cost the orbits that the first attempt found.
            status = codec.decode(record)[0]["status"]
            if np.isin(status[earlier["status"] == Status.converged], FAILED).any():
                return None
        return record

    def has_failed(self, robot: RobotRecords, key: Key) -> bool:
        return bool(np.isin(robot.values(self, key)["status"], FAILED).any()) or self._is_unpaired(robot, key)

    def tally(self, record: bytes) -> Counter[str]:
        values, timing = codec.decode(record)
        reused = int(timing.get("reused", 0))
        return Counter(reused=reused, solved=int((values["status"] == Status.converged.value).sum()) - reused)

    def _is_unpaired(self, robot: RobotRecords, key: Key) -> bool:
        """Whether the mode was numbered and signed without the reference, as building that had failed."""
        if robot.recipe.reference is None:
            return False
        own = robot.values(self, key)
        if "own_mode" not in own or not np.isnan(own["mode_match"]):
            return False
        reference = robot.values(self, key._replace(model=robot.recipe.reference))
        return bool(reference) and "own_mode" not in reference and reference["status"][0] == Status.error

    def _without_orbits(self, key: Key, request: BranchRequest, status: int, message: str) -> bytes:
        size = len(request.energies)
        values = {"status": np.full(size, status, np.int8), "message": np.full(size, message, object)}
        branch = Branch(np.array(request.energies), values, Orbits.pack([None] * size))
        return codec.encode_branch(self.number, key, branch)

    def _joined(self, key: Key, results: Results) -> bytes:
        """The record of a branch that was `split`."""
        ordered = sorted(results, key=lambda result: result[0].piece)
        pieces = [codec.decode_branch(record) for _, record in ordered]
        values = {name: value for piece in pieces for name, value in piece.values.items()}
        for name, value in values.items():
            variable = self.variables[name]
            if "energy" in variable.dims:
                blank = variable.blank(value.shape)
                values[name] = np.concatenate([piece.values.get(name, blank) for piece in pieces])
        timing = {name: value for piece in pieces for name, value in piece.timing.items()}
        for name in ("solve", "reused"):
            timing[name] = sum(piece.timing.get(name, 0) for piece in pieces)
        energies = np.concatenate([piece.energies for piece in pieces])
        orbits = Orbits.pack([piece.orbits[0] for piece in pieces])
        return codec.encode_branch(self.number, key, Branch(energies, values, orbits, timing))


BRANCHES = Branches()
