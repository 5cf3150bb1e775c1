"""The checked orbit of one mode at one energy, or the reason why there is none and what to do about it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from softmodes.analysis.check import Check, check_all
from softmodes.analysis.prepared import Prepared
from softmodes.motion.offsets import is_small
from softmodes.records import BranchRequest, Orbit
from softmodes.schema import LOST_IN_ROUNDING, Setback
from softmodes.solver.backbone.method import FAR_BEYOND, TOO_JERKY, Backbone
from softmodes.solver.backbone.series import TOP_HARMONIC
from softmodes.solver.backbone.small_motion import small_orbit
from softmodes.solver.budget import Account, Budget, BudgetSpentError
from softmodes.specs.settings import RESIDUAL_BOUND
from softmodes.system import System

#: The evaluations that a `budget` of 1 allows the backbone's solver for a cell.
EVALUATIONS = 2e7
#: Multiples of a cell's energy from which an orbit may be carried to it.
_NEIGHBOURS = (0.95, 1.05, 0.8, 1.25, 1.6)
#: The evaluations for each of them. They do not grow with the budget, which must not decide the orbit.
_NEIGHBOUR_WORK = 5e5
#: So many lower energies are tried as advice, each with so many evaluations times coordinates.
_ADVICE_TRIALS, _ADVICE_WORK = 12, 1.2e5
_MOST_HALVINGS = 60
#: A batch ends after this many evaluations times coordinates, some milliseconds, so that progress shows.
_BATCH_WORK = 2e5

_Attempt = tuple[Orbit | None, str]


class Found(NamedTuple):
    """An `orbit` is good only if its `checked.fault` is empty."""

    orbit: Orbit | None
    checked: Check

    def because(self, fault: str) -> "Found":
        return Found(None, self.checked._replace(fault=fault))


class _Draft(NamedTuple):
    """What a solver gave on one quadrature, with its `reason` if it knows that it failed."""

    orbit: Orbit | None
    reason: str
    checked: Check


class CellSolver:
    """For the model's own mode `index`, from 0, on as fine a quadrature as each orbit needs."""

    def __init__(self, request: BranchRequest, prepared: Prepared, index: int) -> None:
        self.request = request
        self.prepared = prepared
        self.index = index
        self.budget = Budget(EVALUATIONS * request.solver.budget)
        self._methods: dict[Prepared, tuple[Any, System]] = {}
        #: None where the budget ran out.
        self._begun: dict[float, tuple[_Draft | None, Account]] = {}
        self._may_batch = request.solver.method == "backbone" and not prepared.system.calls_user

    def solve(self, energy: float, upcoming: Sequence[float] = ()) -> Found:
        """At an `energy` (J) of the request. Cheap `upcoming` ones are begun too, to be checked together."""
        if self._may_batch and upcoming and energy not in self._begun:
            try:
                self._begin([energy, *upcoming])
            except Exception:
                # It must cost only its own cell, which will meet it again.
                self._may_batch = False
        if energy not in self._begun:
            self._begin([energy])
        draft, account = self._begun.pop(energy)
        self.budget.resume(account)
        found = None
        with suppress(BudgetSpentError):
            found = draft and self._completed(energy, draft)
        if found is None:
            fault = (
                f"the search {Setback.budget} of {self.budget.total:.3g} evaluations of the dynamics. "
                f"Raise the solver's budget above {self.request.solver.budget:g}"
            )
            found = Found(None, Check(self.prepared, np.nan, fault + self._remark(energy)))
        return self._with_crushing(energy, found) if found.checked.fault else found

    def _begin(self, energies: Sequence[float]) -> None:
        """Search at the first few of these energies, on the coarsest quadrature."""
        method = self._method_on(self.prepared)
        attempts = {}
        accounts = {}
        work = 0.0
        for energy in energies:
            self.budget.renew()
            with suppress(BudgetSpentError):
                attempts[energy] = method.orbit(energy)
            accounts[energy] = self.budget.account
            work += self.budget.spent * self.prepared.system.dofs
            if work > _BATCH_WORK:
                break
        drafts = _drafts(self.prepared, attempts)
        self._begun |= {energy: (drafts.get(energy), account) for energy, account in accounts.items()}

    def _completed(self, energy: float, draft: _Draft) -> Found:
        found = self._refined(energy, draft)
        return self._rescue(energy, found) if found.checked.fault else found

    def _search(self, energy: float) -> Found:
        attempt = self._method_on(self.prepared).orbit(energy)
        return self._refined(energy, _drafts(self.prepared, {energy: attempt})[energy])

    def _refined(self, energy: float, draft: _Draft) -> Found:
        """Solve again on each finer quadrature that the check asks for."""
        prepared = self.prepared
        while not _is_final(draft.checked, prepared):
            prepared = draft.checked.prepared
            method = self._method_on(prepared)
            attempt = method.orbit(energy) if draft.reason else method.refine(draft.orbit, energy)
            draft = _drafts(prepared, {energy: attempt})[energy]
        return Found(
            draft.orbit, draft.checked._replace(fault=draft.reason) if draft.reason else draft.checked
        )

    def _with_crushing(self, energy: float, failed: Found) -> Found:
        """Add that the material cannot bear even the linear mode, if so."""
        modes = self.prepared.modes
        swing = np.sqrt(2 * energy) / modes.omega[self.index] * modes.shapes[:, self.index]
        fault = self.prepared.system.fault(modes.equilibrium.q[:, None] + np.outer(swing, [-1, 1]))
        if not fault or fault in failed.checked.fault:
            return failed
        return failed.because(f"{failed.checked.fault}. In the linear mode at this energy, {fault}")

    def _rescue(self, energy: float, failed: Found) -> Found:
        """Try other ways. They come after the whole search, so they replace no orbit that it finds."""
        system = self.prepared.system
        if is_small(system, energy) and energy < (least := self.prepared.least_energy):
            return failed.because(f"{LOST_IN_ROUNDING} than {1.1 * least:.2g} J")
        remark = self._remark(energy)
        if self.request.solver.method != "backbone":
            return failed.because(failed.checked.fault + remark)
        if is_small(system, energy):
            found = self._resolved(
                energy, lambda on: (small_orbit(on.system, on.modes, self.index, energy), "")
            )
            if found.orbit and not found.checked.fault:
                return found
        fault = failed.checked.fault
        if fault == LOST_IN_ROUNDING:
            return failed.because(fault + remark)
        lower = None
        if fault != FAR_BEYOND:
            found, lower = self._approach(energy)
            if found.orbit and not found.checked.fault:
                return found
            fault = found.checked.fault or fault
        lower = lower or self._mild_energy(energy)
        advice = (
            f"Ask for less energy: the mode has an orbit at {lower:g} J" if lower else "Ask for less energy"
        )
        return failed.because(f"{fault}. {advice}{remark}")

    def _approach(self, energy: float) -> tuple[Found, float | None]:
        """Continue the mode from other energies. Also return a lower one (J) that has an orbit."""
        best = self._resolved(energy, lambda on: self._method_on(on).follow(energy))
        lower = None
        for ratio in _NEIGHBOURS:
            if best.orbit and not best.checked.fault:
                break
            start = _short(ratio * energy)
            with self.budget.trial(_NEIGHBOUR_WORK):
                orbit, checked = self._search(start)
                if orbit and not checked.fault:
                    lower = lower or (start if ratio < 1 else None)
                    carried = self._carried(orbit, checked.prepared, start, energy)
                    if not best.checked.fault or (carried.orbit and not carried.checked.fault):
                        best = carried
        return best, lower

    def _carried(self, orbit: Orbit, prepared: Prepared, start: float, energy: float) -> Found:
        return self._resolved(energy, lambda on: self._method_on(on).carry(orbit, start, energy), prepared)

    def _mild_energy(self, energy: float) -> float | None:
        """An energy (J) well below this one at which the search was seen to succeed."""
        method = self._method_on(self.prepared)
        trials = 0
        for halvings in range(1, _MOST_HALVINGS):
            lower = _short(energy / 2**halvings)
            if not method.is_mild(lower):
                continue
            with self.budget.trial(_ADVICE_WORK / self.prepared.system.dofs):
                if not self._search(lower).checked.fault:
                    return lower
            trials += 1
            if trials == _ADVICE_TRIALS:
                break
        return None

    def _resolved(
        self,
        energy: float,
        solve: Callable[[Prepared], _Attempt],
        prepared: Prepared | None = None,
    ) -> Found:
        """What `solve` gives on the coarsest quadrature that resolves it, from that of `prepared` on."""
        prepared = prepared or self.prepared
        while True:
            orbit, _, checked = _drafts(prepared, {energy: solve(prepared)})[energy]
            if _is_final(checked, prepared):
                return Found(orbit, checked)
            prepared = checked.prepared

    def _remark(self, energy: float) -> str:
        """What the system has to add to a failure. It raises a fault of a user's function."""
        return self._methods[self.prepared][1].explain(energy)

    def _method_on(self, prepared: Prepared) -> Any:
        if prepared not in self._methods:
            system = prepared.system.scout()
            self._methods[prepared] = self._method(system, prepared), system
        return self._methods[prepared][0]

    def _method(self, system: System, prepared: Prepared) -> Any:
        solver = self.request.solver
        if solver.method == "backbone":
            return Backbone(system, prepared.modes, self.index, self.budget)
        from softmodes.solver.shooting import Shooting  # It loads SciPy's integrators.

        return Shooting(system, prepared.modes, self.index, self.request.energies, solver.budget)


def _drafts(prepared: Prepared, attempts: Mapping[float, _Attempt]) -> dict[float, _Draft]:
    """Check a solver's attempts, by energy (J)."""
    orbits = {energy: orbit for energy, (orbit, _) in attempts.items() if orbit}
    checks = dict(zip(orbits, check_all(prepared, list(orbits.values()), list(orbits)), strict=True))
    drafts = {}
    for energy, (orbit, reason) in attempts.items():
        checked = checks[energy] if orbit else Check(prepared, np.nan, reason)
        if orbit and checked.residual >= RESIDUAL_BOUND and orbit.harmonics[-1] == TOP_HARMONIC:
            checked = checked._replace(fault=f"{TOO_JERKY}: {checked.fault}")
        drafts[energy] = _Draft(orbit, reason, checked)
    return drafts


def _is_final(checked: Check, prepared: Prepared) -> bool:
    """Whether no finer quadrature is called for."""
    return checked.prepared is prepared or np.isnan(checked.residual)


def _short(energy: float) -> float:
    """To three digits, so that a message can give it exactly."""
    return float(f"{energy:.3g}")
