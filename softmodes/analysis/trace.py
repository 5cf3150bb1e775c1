"""One mode's connected branch, with every orbit checked and measured: the work of one task."""

import time
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from softmodes.analysis.check import check
from softmodes.analysis.measures import describe, from_generator
from softmodes.analysis.pairing import Pair, pair
from softmodes.analysis.prepared import Prepared, prepare
from softmodes.analysis.rest import numbering
from softmodes.analysis.stability import stability
from softmodes.errors import InputError, ModelError
from softmodes.records import Branch, BranchRequest, Orbit, Orbits
from softmodes.schema import TRACE_VARIABLES
from softmodes.solver.arclength import Arclength, EndOfBranch


class _Row(NamedTuple):
    orbit: Orbit
    energy: float
    values: dict[str, Any]


def trace_branch(request: BranchRequest, strict: bool = False) -> Branch:
    """The orbits met up to the request's highest energy. `values` holds the schema's `TRACE_VARIABLES`.

    It also holds two texts: "ending", a word for why the trace ends, and "message". If a user's function
    failed, the orbits so far are kept and "error" repeats the message, unless `strict` is set.
    """
    start = time.perf_counter()
    prepared = prepare(request.model)
    partner = pair(prepared, numbering(request, strict), request.mode)
    if partner is None:
        raise InputError(f"mode = {request.mode}: {request.model.label} has only {request.model.dofs} modes")
    rows: list[_Row] = []
    try:
        _follow(request, prepared, partner, rows)
        ending, text = "energy_max", "the branch has reached the energy asked for"
    except EndOfBranch as end:
        ending, text = end.ending, str(end)
    except ModelError as error:
        if strict:
            raise
        ending, text = "error", str(error)
    message = f"at {rows[-1].energy:.6g} J, {text}" if rows else text
    values = {"ending": np.array(ending), "message": np.array(message)}
    if ending == "error":
        values["error"] = values["message"]
    for name, variable in TRACE_VARIABLES.items():
        values[name] = variable.blank((len(rows), request.model.dofs)[: len(variable.dims)])
        for index, row in enumerate(rows):
            values[name][index] = row.values.get(name, variable.fill)
    energies = np.array([row.energy for row in rows])
    orbits = Orbits.pack([row.orbit for row in rows])
    return Branch(energies, values, orbits, {"solve": time.perf_counter() - start})


def completed_trace(request: BranchRequest, trace: Branch) -> Branch:
    """An older store's trace, with the variables that it lacks measured on its orbits."""
    prepared = prepare(request.model)
    partner = pair(prepared, numbering(request, strict=False), request.mode)
    assert partner is not None
    cells = []
    for index, energy in enumerate(trace.energies.tolist()):
        orbit = trace.orbits[index]
        assert orbit is not None
        cells.append(describe(check(prepared, orbit, energy).prepared, partner.position, orbit))
    added = {
        name: np.array([cell.get(name, variable.fill) for cell in cells], variable.dtype)
        for name, variable in TRACE_VARIABLES.items()
        if name not in trace.values
    }
    return replace(trace, values=trace.values | added)


def _follow(request: BranchRequest, base: Prepared, partner: Pair, rows: list[_Row]) -> None:
    """Fill `rows`. If an orbit needs a finer quadrature along the rod, start again on that one."""
    index = partner.position
    prepared = base
    shape = partner.sign * base.modes.shapes[:, index]
    while True:
        rows.clear()
        system = prepared.system.scout()
        try:
            for orbit, energy, is_fold in Arclength(system, prepared.modes, index, request.energies[-1]):
                checked = check(prepared, orbit, energy)
                if checked.prepared is not prepared and not np.isnan(checked.residual):
                    break
                if checked.fault:
                    raise EndOfBranch("resolution", f"the next orbit fails its check: {checked.fault}")
                orbit = from_generator(base, orbit, shape)
                cell = {"is_fold": is_fold, "residual": checked.residual} | describe(prepared, index, orbit)
                if request.solver.stability:
                    cell |= stability(prepared, orbit)
                rows.append(_Row(orbit, energy, cell))
            else:
                return
        except EndOfBranch as end:
            if end.ending not in ("stalled", "resolution"):
                raise
            hint = system.explain(1.1 * rows[-1].energy if rows else request.energies[-1])
            raise EndOfBranch(end.ending, f"{end}{hint}") from None
        prepared = checked.prepared
