"""Split a rod's table into the parts that its equations of motion keep apart."""

import numpy as np

from softmodes.compiled import inertia
from softmodes.compiled.driven import Drive
from softmodes.compiled.jit import address, entry
from softmodes.compiled.rod import Table
from softmodes.models.rod.system import RodSystem


def build_drive(system: RodSystem) -> Drive:
    """The drive of a damped and anchored `system`. Only held tendons have their `length` at rest yet."""
    table = system.table
    robot = system.spec.robot
    first = _springs(table) + system.dofs
    last = int(table.cables["last"].max(initial=first))
    is_cable = np.zeros(len(table.offsets), bool)
    is_cable[first:last] = True

    cuts = table.cuts.copy()
    cuts["row"] -= last - first
    starts, columns, weights, offsets = _rows(table, ~is_cable)
    body = table._replace(starts=starts, columns=columns, weights=weights, offsets=offsets)
    body = body._replace(cables=table.cables[:0], cuts=cuts)
    cables = table.cables.copy()
    cables["first"] -= first
    cables["last"] -= first
    cables["tension"] = 0.0
    gains = [1.0] * len(robot.tendons) + [-chamber.area for chamber in robot.chambers]

    kernel = system.native()[0]
    for_one_state = kernel
    if system.spec.spatial:
        entry(inertia.spatial, body, *(np.empty((0,) * rank) for rank in (3, 4, 2, 3, 1)))
        for_one_state = address(inertia.spatial)
    return Drive(
        body,
        kernel,
        for_one_state,
        *_rows(table, is_cable),
        cables=cables,
        gains=np.array(gains, float),
        damping_time=float(system.damping_time),
        drag=float(robot.drag),
        goes_slack=True,
    )


def undamped_body(drive: Drive) -> Drive:
    """The masses and their loads alone: no springs, no cables and no damping."""
    body = drive.body
    first = _springs(body)
    weights = body.weights.copy()
    offsets = body.offsets.copy()
    weights[body.starts[first] :] = 0.0
    offsets[first:] = 0.0
    body = body._replace(weights=weights, offsets=offsets, cuts=body.cuts[:0])
    return drive._replace(body=body, cables=drive.cables[:0], damping_time=0.0, drag=0.0)


def unloaded(drive: Drive) -> Drive:
    """The drive without gravity and the tip force."""
    stations = drive.body.stations.copy()
    for name in ("load_x", "load_y", "load_z"):
        stations[name] = 0.0
    return drive._replace(body=drive.body._replace(stations=stations))


def _springs(table: Table) -> int:
    """The first row of the springs."""
    return table.width * len(table.stations)


def _rows(table: Table, is_kept: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The `starts`, `columns`, `weights` and `offsets` of some rows."""
    sizes = np.diff(table.starts)
    entries = np.repeat(is_kept, sizes)
    starts = np.append(0, np.cumsum(sizes[is_kept])).astype(np.uint32)
    return starts, table.columns[entries], table.weights[entries], table.offsets[is_kept]
