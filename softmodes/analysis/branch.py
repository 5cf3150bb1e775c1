"""One mode of one model over a list of energies: the work of one task."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from softmodes.analysis.check import Check, check
from softmodes.analysis.measures import describe_all, from_generator
from softmodes.analysis.pairing import Pair, pair
from softmodes.analysis.prepared import Prepared, prepare
from softmodes.analysis.rest import linear_values, numbering
from softmodes.analysis.stability import stability
from softmodes.errors import ModelError, UnstableEquilibriumError
from softmodes.motion.offsets import is_small
from softmodes.records import Branch, BranchRequest, Orbit, Orbits
from softmodes.schema import CELL, Status, branch_variables
from softmodes.solver.backbone.method import LOST_IN_ROUNDING, Backbone
from softmodes.solver.backbone.small_motion import small_orbit
from softmodes.system import System

_BATCH = 10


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
    """Finds the orbits of one mode, on as fine a quadrature as each needs."""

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
        self._methods: dict[Prepared, tuple[Any, System]] = {}

    def fill(self, cells: _BranchCells, on_cell: Callable[[], object]) -> int:
        """Fill every cell, and return how many orbits were reused."""
        reused = 0
        solved = defaultdict(list)
        for cell, energy in enumerate(self.request.energies):
            with cells.guard(cell):
                orbit = self.known.get(energy)
                if orbit and not (checked := check(self.prepared, orbit, energy)).fault:
                    reused += 1
                else:
                    orbit, checked = self._solve(energy)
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

    def _solve(self, energy: float) -> tuple[Orbit | None, Check]:
        orbit, checked = self._search(energy)
        if not checked.fault:
            return orbit, checked
        # What follows comes after the whole search, so it replaces no orbit that the search finds.
        system = self.prepared.system
        if is_small(system, energy) and energy < (least := self.prepared.least_energy):
            return None, checked._replace(fault=f"{LOST_IN_ROUNDING} than {1.1 * least:.2g} J")
        if self.request.solver.method != "backbone":
            return orbit, checked
        if is_small(system, energy) and (found := self._small(energy)):
            return found
        return self._follow(energy, checked)

    def _search(self, energy: float) -> tuple[Orbit | None, Check]:
        prepared = self.prepared
        coarse = None
        while True:
            method, system = self._method_on(prepared)
            orbit, reason = method.refine(coarse, energy) if coarse else method.orbit(energy)
            if reason:
                reason += system.explain(energy)
            if orbit is None:
                return None, Check(prepared, np.nan, reason)
            checked = check(prepared, orbit, energy)
            if checked.prepared is prepared or np.isnan(checked.residual):
                return orbit, checked._replace(fault=reason or checked.fault)
            prepared = checked.prepared
            coarse = None if reason else orbit

    def _small(self, energy: float) -> tuple[Orbit, Check] | None:
        prepared = self.prepared
        while orbit := small_orbit(prepared.system, prepared.modes, self.index, energy):
            checked = check(prepared, orbit, energy)
            if checked.prepared is prepared or np.isnan(checked.residual):
                return None if checked.fault else (orbit, checked)
            prepared = checked.prepared
        return None

    def _follow(self, energy: float, failed: Check) -> tuple[Orbit | None, Check]:
        """The orbit that continues the mode from below, or the best reason why there is none."""
        prepared = self.prepared
        while True:
            orbit, reason = self._method_on(prepared)[0].follow(energy)
            if orbit is None:
                return None, failed._replace(fault=reason or failed.fault)
            checked = check(prepared, orbit, energy)
            if checked.prepared is prepared or np.isnan(checked.residual):
                return orbit, checked
            prepared = checked.prepared

    def _method_on(self, prepared: Prepared) -> tuple[Any, System]:
        if prepared not in self._methods:
            self._methods[prepared] = self._method(prepared)
        return self._methods[prepared]

    def _method(self, prepared: Prepared) -> tuple[Any, System]:
        system = prepared.system.scout()
        if self.request.solver.method == "backbone":
            return Backbone(system, prepared.modes, self.index), system
        from softmodes.solver.shooting import Shooting  # It loads SciPy's integrators.

        return Shooting(system, prepared.modes, self.index, self.request.energies), system
