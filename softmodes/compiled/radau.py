"""The algebra of one step of Radau IIA collocation, of order 13, whose seven stages lie in lanes 1 to 7.

So one pass of a rod kernel evaluates all stages. Lane 0 holds the step's start, where the defect of the
collocation polynomial estimates its error. The unknowns are the stages' accelerations. Newton's matrix
splits into M + hλC + (hλ)²K for each eigenvalue λ of the method's matrix, and each lane factorizes one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import legendre

from softmodes.compiled import LANES, padded
from softmodes.compiled.dense import add, aligned, inner_product, normalize
from softmodes.compiled.jit import helper, kernel
from softmodes.compiled.packs import load, plain, store, total

_STAGES = LANES - 1
LAST = LANES - 1
#: The stage nearest to the middle of the step.
MIDDLE = 4
#: A position between the stages errs by at most this share of the step times the speed's defect.
_BETWEEN = 0.03
#: The share of an input's static deflection that counts as motion before there is any.
_PROMISE = 0.1
#: How many earlier iterations `accelerate` draws on.
_DEPTH = 4


def _tableau() -> tuple[np.ndarray, ...]:
    """The method's constants, padded to the lanes. A row of stage values times a matrix gives a new row."""
    x = legendre.legroots([0] * (_STAGES - 1) + [-1, 1])
    x[-1] = 1.0
    lagrange = np.linalg.inv(legendre.legvander(x, _STAGES - 1))
    integrals = legendre.legint(lagrange, lbnd=-1) / 2
    once = legendre.legval(x, integrals)
    back = legendre.legval(-1.0, lagrange)
    powers = np.column_stack([legendre.leg2poly(column) for column in integrals.T])
    roots, vectors = np.linalg.eig(once)
    corner = ((1, 0), (1, 0))
    split = np.pad(vectors, corner)
    join = np.pad(np.linalg.inv(vectors), corner)
    join[1:, 0] = join[1:, 1:] @ back
    roots = np.append(roots[np.abs(roots.imag).argmin()], roots)
    arrays = (
        np.append(0.0, (x + 1) / 2)[None],
        np.append(0.0, back)[None],
        np.pad(once, corner),
        np.pad(powers, ((0, 0), (1, 0))),
        *([part.real, part.imag] for part in (roots, split, join)),
    )
    return tuple(np.ascontiguousarray(array) for array in arrays)


#: The stages' times as shares of the step; the weights that extrapolate them to the start; their integrals
#: up to each stage, and up to any time as powers of 2τ − 1; then the eigenvalues, and the ways to and from
#: the eigenvectors, each as a real and an imaginary part. Lane 0 repeats the real eigenvalue.
NODES, _BACK, ONCE, _POWERS, _ROOTS, _SPLIT, _JOIN = _tableau()


class Stages(NamedTuple):
    """Work arrays for n coordinates and m inputs. Sizes are roots of twice an energy, as in linear theory."""

    start: np.ndarray  # (3, n): q, its speed and its acceleration where the step begins
    state: np.ndarray  # (3, n, LANES)
    inputs: np.ndarray  # (m, LANES)
    values: np.ndarray  # (n + 1, LANES): the residual of the equations of motion, and a spare row
    seeds: np.ndarray  # (d, 3, n, LANES): each lane moves another entry of the state
    slopes: np.ndarray  # (n + 1, d, LANES)
    jacobian: np.ndarray  # (n + 1, d · LANES): the same memory, with K, C and M side by side
    mass_seeds: np.ndarray  # (e, 3, n, LANES): each lane moves another acceleration
    mass_slopes: np.ndarray  # (n + 1, e, LANES)
    factors: np.ndarray  # (n, n, 2, LANES): complex LU factors, with the diagonal inverted
    sides: np.ndarray  # (2, n, LANES): complex right sides
    change: np.ndarray  # (3, n, LANES): the last correction of `state`
    history: np.ndarray  # (_DEPTH + 1, 7, n · LANES): see `accelerate`
    rest: np.ndarray  # (n + m,): q and the inputs at the equilibrium
    stiffness: np.ndarray  # (n, n): at the equilibrium
    compliance: np.ndarray  # (m, m): Aᵀ K⁻¹ A there


def allocate(rest: np.ndarray, nominal: np.ndarray, stiffness: np.ndarray, compliance: np.ndarray) -> Stages:
    """Memory for a motion about `rest` (n,), where the inputs are `nominal` (m,)."""
    dofs = len(rest)
    seeds = _seeds(dofs, 0)
    mass_seeds = _seeds(dofs, 2)
    slopes = _zeros(dofs + 1, len(seeds), LANES)
    return Stages(
        start=np.zeros((3, dofs)),
        state=_zeros(3, dofs, LANES),
        inputs=np.zeros((len(nominal), LANES)),
        values=_zeros(dofs + 1, LANES),
        seeds=seeds,
        slopes=slopes,
        jacobian=slopes.reshape(dofs + 1, -1),
        mass_seeds=mass_seeds,
        mass_slopes=_zeros(dofs + 1, len(mass_seeds), LANES),
        factors=_zeros(dofs, dofs, 2, LANES),
        sides=_zeros(2, dofs, LANES),
        change=_zeros(3, dofs, LANES),
        history=_zeros(_DEPTH + 1, 7, dofs * LANES),
        rest=np.append(rest, nominal),
        stiffness=np.array(stiffness, order="C"),
        compliance=np.array(compliance, order="C"),
    )


def _seeds(dofs: int, first: int) -> np.ndarray:
    """One for each entry of the state, from its row `first` on."""
    entry = np.arange((3 - first) * dofs)
    seeds = _zeros(padded(len(entry)) // LANES, 3, dofs, LANES)
    seeds[entry // LANES, first + entry // dofs, entry % dofs, entry % LANES] = 1
    return seeds


def _zeros(*shape: int) -> np.ndarray:
    memory = aligned(int(np.prod(shape)))
    memory[:] = 0.0
    return memory.reshape(shape)


@kernel
def take_mass(stages: Stages) -> None:
    """Copy `mass_slopes` into the Jacobian."""
    dofs = len(stages.factors)
    for i in range(dofs):
        for j in range(dofs):
            stages.jacobian[i, 2 * dofs + j] = stages.mass_slopes[i, j // LANES, j % LANES]


@kernel
def factorize(stages: Stages, step: float) -> None:
    """It needs no pivoting: divided by λ, each matrix has a definite real part where the model is stable."""
    factors = stages.factors
    dofs = len(factors)
    x = step * load(_ROOTS, (0, 0))
    y = step * load(_ROOTS, (1, 0))
    for i in range(dofs):
        for j in range(dofs):
            stiffness = stages.jacobian[i, j]
            damping = stages.jacobian[i, dofs + j]
            real = stages.jacobian[i, 2 * dofs + j] + damping * x + stiffness * (x * x - y * y)
            imaginary = (damping + 2.0 * stiffness * x) * y
            for k in range(min(i, j)):
                a, b = _product(_entry(factors, i, k), _entry(factors, k, j))
                real -= a
                imaginary -= b
            if j < i:
                real, imaginary = _product((real, imaginary), _entry(factors, j, j))
            elif j == i:
                scale = 1.0 / (real * real + imaginary * imaginary)
                real, imaginary = real * scale, 0.0 - imaginary * scale
            store(factors, (i, j, 0, 0), real)
            store(factors, (i, j, 1, 0), imaginary)


@kernel
def predict(stages: Stages, step: float) -> None:
    """Coast from the start, and set `values` as the linearized equations have them there."""
    dofs = len(stages.factors)
    start = stages.start
    times = step * load(NODES, (0, 0))
    for i in range(dofs):
        store(stages.state, (0, i, 0), start[0, i] + times * start[1, i])
        store(stages.state, (1, i, 0), plain(start[1, i]))
        store(stages.state, (2, i, 0), plain(0.0))
        force = 0.0
        growth = 0.0
        for j in range(dofs):
            force -= stages.jacobian[i, 2 * dofs + j] * start[2, j]
            growth += stages.jacobian[i, j] * start[1, j]
        store(stages.values, (i, 0), force + growth * times)


@kernel
def correct(stages: Stages, step: float) -> tuple[float, float]:
    """One step of Newton's method, from `values`. Return the size of the change, and that of the motion."""
    dofs = len(stages.factors)
    sides = stages.sides
    change = stages.change
    for i in range(dofs):
        store(sides, (0, i, 0), _times(stages.values[i], _SPLIT[0]))
        store(sides, (1, i, 0), _times(stages.values[i], _SPLIT[1]))
    _substitute(stages)
    for i in range(dofs):
        store(change, (2, i, 0), _times(sides[1, i], _JOIN[1]) - _times(sides[0, i], _JOIN[0]))
        store(change, (1, i, 0), step * _times(change[2, i], ONCE))
        store(change, (0, i, 0), step * _times(change[1, i], ONCE))
        for order in range(3):
            store(
                stages.state, (order, i, 0), load(stages.state, (order, i, 0)) + load(change, (order, i, 0))
            )
        store(sides, (0, i, 0), load(stages.state, (0, i, 0)) - stages.rest[i])
        store(sides, (1, i, 0), load(stages.state, (1, i, 0)))
    promised = plain(0.0)
    for i in range(len(stages.inputs)):
        push = load(stages.inputs, (i, 0)) - stages.rest[dofs + i]
        for j in range(len(stages.inputs)):
            promised += stages.compliance[i, j] * push * (load(stages.inputs, (j, 0)) - stages.rest[dofs + j])
    motion = total(_square(stages, sides) + _PROMISE**2 * promised) / LANES
    return np.sqrt(abs(total(_square(stages, change))) / _STAGES), np.sqrt(abs(motion))


@kernel
def accelerate(stages: Stages, count: int) -> None:
    """Anderson's extrapolation of `state`, after a step's correction number `count`, from 0.

    A bend multiplies the inertia of a twist, so one Jacobian is far off in a few directions, and this mends
    them. A record holds a correction of q and speed, its forces and momenta, and the state. The first in
    `history` is the last iteration's, and the others are differences, orthonormal in the energy.
    """
    dofs = len(stages.factors)
    history = stages.history
    latest = history[0]
    slot = 1 + (count + _DEPTH - 1) % _DEPTH
    fresh = history[slot]
    for i in range(dofs):
        force, momentum = _weighed(stages, stages.change, i)
        record = (
            load(stages.change, (0, i, 0)),
            load(stages.change, (1, i, 0)),
            force,
            momentum,
            load(stages.state, (0, i, 0)),
            load(stages.state, (1, i, 0)),
            load(stages.state, (2, i, 0)),
        )
        for row in range(len(record)):
            store(fresh, (row, i * LANES), record[row] - load(latest, (row, i * LANES)))
            store(latest, (row, i * LANES), record[row])
    if count == 0:
        return
    known = 1 + min(count, _DEPTH)
    whole = inner_product(fresh[:2], fresh[2:4])
    for other in range(1, known):
        if other != slot:
            add(fresh, -inner_product(fresh[:2], history[other][2:4]), history[other])
    square = inner_product(fresh[:2], fresh[2:4])
    normalize(fresh, np.sqrt(square) if square > 1e-12 * abs(whole) else np.inf)
    for other in range(1, known):
        share = inner_product(latest[:2], history[other][2:4])
        add(stages.state.reshape(3, dofs * LANES), -share, history[other][4:])


@kernel
def estimate(stages: Stages, step: float, is_sampled: bool) -> float:
    """The size of a converged step's error; between its stages too, if it `is_sampled` there.

    The defects at the start pass through Newton's matrix, so that stiff modes count as little as they move.
    """
    dofs = len(stages.factors)
    sides = stages.sides
    change = stages.change
    reach = step * _ROOTS[0, 0]
    for i in range(dofs):
        change[0, i, 0] = total(load(_BACK, (0, 0)) * load(stages.state, (1, i, 0))) - stages.start[1, i]
    for i in range(dofs):
        force = stages.values[i, 0]
        for j in range(dofs):
            force += stages.jacobian[i, 2 * dofs + j] * change[2, j, 0]
            force -= reach * stages.jacobian[i, j] * change[0, j, 0]
        store(sides, (0, i, 0), plain(reach * force))
        store(sides, (1, i, 0), plain(0.0))
    _substitute(stages)
    for i in range(dofs):
        defect = change[0, i, 0]
        speed = sides[0, i, 0]
        store(sides, (0, i, 0), plain(0.0))
        store(sides, (1, i, 0), plain(0.0))
        sides[0, i, 0] = reach * (defect + speed)
        sides[1, i, 0] = speed
        if is_sampled:
            sides[0, i, 1] = _BETWEEN * step * defect
    return np.sqrt(abs(total(_square(stages, sides))))


@kernel
def accept(stages: Stages, time: float, step: float, end: float, times: Any, path: Any, due: int) -> int:
    """Fill `path` (len(times), 2, n) from row `due` up to the time `end`, and return the row due next."""
    start = stages.start
    dofs = len(stages.factors)
    while due < len(times) and times[due] <= end:
        x = 2 * (times[due] - time) / step - 1
        weights = plain(0.0)
        for power in range(LANES - 1, -1, -1):
            weights = weights * x + load(_POWERS, (power, 0))
        for order in range(2):
            for i in range(dofs):
                gain = step * total(weights * load(stages.state, (order + 1, i, 0)))
                path[due, order, i] = start[order, i] + gain
        due += 1
    for order in range(3):
        for i in range(dofs):
            start[order, i] = stages.state[order, i, LAST]
    return due


@kernel
def repeat(stages: Stages, lane: int) -> None:
    """Put one stage's state and inputs into every lane; the start's for lane 0."""
    for order in range(3):
        for i in range(len(stages.factors)):
            value = stages.state[order, i, lane] if lane else stages.start[order, i]
            store(stages.state, (order, i, 0), plain(value))
    for i in range(len(stages.inputs)):
        store(stages.inputs, (i, 0), plain(stages.inputs[i, lane]))


@helper
def _entry(factors: Any, i: int, j: int) -> Any:
    return load(factors, (i, j, 0, 0)), load(factors, (i, j, 1, 0))


@helper
def _product(a: Any, b: Any) -> Any:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@helper
def _times(row: Any, matrix: Any) -> Any:
    result = plain(0.0)
    for lane in range(1, LANES):
        result += row[lane] * load(matrix, (lane, 0))
    return result


@helper
def _substitute(stages: Stages) -> None:
    """Overwrite `sides` with the solution of each lane's system."""
    dofs = len(stages.factors)
    sides = stages.sides
    for i in range(dofs):
        real, imaginary = _eliminated(stages, i, 0, i)
        store(sides, (0, i, 0), real)
        store(sides, (1, i, 0), imaginary)
    for i in range(dofs - 1, -1, -1):
        real, imaginary = _product(_eliminated(stages, i, i + 1, dofs), _entry(stages.factors, i, i))
        store(sides, (0, i, 0), real)
        store(sides, (1, i, 0), imaginary)


@helper
def _eliminated(stages: Stages, i: int, first: int, last: int) -> Any:
    sides = stages.sides
    real = load(sides, (0, i, 0))
    imaginary = load(sides, (1, i, 0))
    for k in range(first, last):
        a, b = _product(_entry(stages.factors, i, k), (load(sides, (0, k, 0)), load(sides, (1, k, 0))))
        real -= a
        imaginary -= b
    return real, imaginary


@helper
def _weighed(stages: Stages, motion: Any, i: int) -> Any:
    dofs = len(stages.factors)
    force = momentum = plain(0.0)
    for j in range(dofs):
        force += stages.stiffness[i, j] * load(motion, (0, j, 0))
        momentum += stages.jacobian[i, 2 * dofs + j] * load(motion, (1, j, 0))
    return force, momentum


@helper
def _square(stages: Stages, motion: Any) -> Any:
    """In each lane, twice the energy of a displacement `motion[0]` with the speed `motion[1]`."""
    result = plain(0.0)
    for i in range(len(stages.factors)):
        force, momentum = _weighed(stages, motion, i)
        result += force * load(motion, (0, i, 0)) + momentum * load(motion, (1, i, 0))
    return result
