"""One mode of one model over a list of energies: the work of one task."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from softmodes.analysis.cell import CellSolver
from softmodes.analysis.check import check
from softmodes.analysis.measures import describe_all, from_generator
from softmodes.analysis.pairing import Pair, pair
from softmodes.analysis.prepared import Prepared, prepare
from softmodes.analysis.rest import linear_values, numbering
from softmodes.analysis.stability import stability
from softmodes.errors import ModelError, UnstableEquilibriumError
from softmodes.records import Branch, BranchRequest, Orbits
from softmodes.schema import CELL, Status, branch_variables

#: Orbits that are checked, and measured, at once.
_BATCH = 20


def compute_branch(
    request: BranchRequest,
    known: Sequence[Branch] = (),
    strict: bool = False,
    on_cell: Callable[[], object] = lambda: None,
) -> Branch:
    """Every failure becomes a status, unless it is an exception in code and `strict` is set.

    `known` are earlier branches of the same model and solver settings. Their orbits are checked and reused.
    `on_cell` is called after each energy that was solved, reused or given up.
    """
    start = time.perf_counter()
    cells = _BranchCells(request, strict)
    timing = {"reused": 0.0}
    with cells.guard(slice(None)):
        prepared = prepare(request.model)
        partner = pair(prepared, numbering(request, strict), request.mode)
        cells.values |= linear_values(request, prepared, partner)
        timing["dynamics_call"] = prepared.call_time
        if partner is None:
            cells.fill(slice(None), {"status": Status.no_such_mode})
        else:
            timing["reused"] = _Solver(request, prepared, partner, known).fill(cells, on_cell)
    timing["solve"] = time.perf_counter() - start
    return Branch(np.array(request.energies), cells.values, Orbits.pack(cells.orbits.tolist()), timing)


class _BranchCells:
    """A branch's `values` and `orbits`, as they are filled in."""

    def __init__(self, request: BranchRequest, strict: bool) -> None:
        self.strict = strict
        dofs = request.model.dofs
        sizes = {"energy": len(request.energies), "dof": dofs, "multiplier": 2 * dofs}
        variables = branch_variables(request.solver)
        self._variables = {
            name: variable for name, variable in variables.items() if variable.dims[:3] == CELL
        }
        self.values = {
            name: variable.blank(tuple(sizes[dim] for dim in variable.dims[2:]))
            for name, variable in self._variables.items()
        }
        self.orbits = np.full(len(request.energies), None)

    def fill(self, where: Any, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            self.values[name][where] = value

    @contextmanager
    def guard(self, where: Any) -> Iterator[None]:
        """An exception inside empties these cells, and becomes their status and message."""
        try:
            yield
        except Exception as error:
            is_unstable = isinstance(error, UnstableEquilibriumError)
            if self.strict and not is_unstable:
                raise
            is_worded = is_unstable or isinstance(error, ModelError)
            self.fill(where, {name: variable.fill for name, variable in self._variables.items()})
            self.values["status"][where] = Status.unstable_equilibrium if is_unstable else Status.error
            self.values["message"][where] = str(error) if is_worded else f"{type(error).__name__}: {error}"
            self.orbits[where] = None


class _Solver:
    """Reuses or finds the orbits of one mode, and measures them."""

    def __init__(
        self, request: BranchRequest, prepared: Prepared, partner: Pair, known: Sequence[Branch]
    ) -> None:
        self.request = request
        self.prepared = prepared
        self.index = partner.position
        self.shape = partner.sign * prepared.modes.shapes[:, self.index]
        self.known = {
            energy: orbit
            for branch in known
            if branch.values.get("own_mode") == self.index + 1
            for position, energy in enumerate(branch.energies.tolist())
            if (orbit := branch.orbits[position])
        }
        self.cells = CellSolver(request, prepared, self.index)

    def fill(self, cells: _BranchCells, on_cell: Callable[[], object]) -> int:
        """Fill every cell, and return how many orbits were reused."""
        reused = 0
        solved = defaultdict(list)
        energies = self.request.energies
        for cell, energy in enumerate(energies):
            with cells.guard(cell):
                orbit = self.known.get(energy)
                if orbit and not (checked := check(self.prepared, orbit, energy)).fault:
                    reused += 1
                else:
                    upcoming = () if self.known else energies[cell + 1 : cell + _BATCH]
                    orbit, checked = self.cells.solve(energy, upcoming)
                status = Status.converged if orbit and not checked.fault else Status.not_converged
                cells.fill(cell, {"status": status, "message": checked.fault, "residual": checked.residual})
                if orbit and not checked.fault:
                    cells.orbits[cell] = orbit = from_generator(self.prepared, orbit, self.shape)
                    if self.request.solver.stability:
                        cells.fill(cell, stability(checked.prepared, orbit))
                    solved[checked.prepared].append(cell)
            on_cell()
        # A user's position function may fail on one orbit, which must not cost the others.
        size = 1 if self.prepared.system.calls_user else _BATCH
        for prepared, every in solved.items():
            for batch in (every[first : first + size] for first in range(0, len(every), size)):
                with cells.guard(batch):
                    cells.fill(batch, describe_all(prepared, self.index, cells.orbits[batch].tolist()))
        return reused
