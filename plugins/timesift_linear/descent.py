"""Solves one penalised GLM at one penalty, by proximal Newton steps on an active set.

Gradients are exact. The Hessian is a Gram matrix that is kept from step to step and from penalty
to penalty, and rebuilt only once its age has cost as much as a rebuild. Coordinate descent on it
then costs the size of the active set per update, not the number of units.
"""

from typing import NamedTuple

import numba
import numpy as np
from numba.extending import register_jitable

import timesift_core as ts
from timesift_linear.active_set import (
    DEBT,
    EXCESS,
    GAUSSIAN,
    INTERCEPT,
    MASS,
    SIZE,
    State,
    admit,
    aligned,
    dot,
    padded,
    rebuild,
    total_of,
    update_gradient,
    update_residual,
)

_MAX_STEPS = 100
_MAX_SWEEPS = 5_000
_MAX_MOVE = 4.0

# The columns of `terms`, each slot's part in the quadratic model. Compliance is 1 / curvature.
_L1, _COMPLIANCE, _GRADIENT, _L2, _TERM_COLUMNS = range(5)
# The rows of a Newton step's work array.
_SLOPE, _PULL, _DIRECTION, _BENT, _RIDGE, _FREE, _WORK_ROWS = range(7)


class Buffers(NamedTuple):
    """Room to work in, which the fits of a walk share."""

    step: ts.Array  # per slot
    terms: ts.Array  # [slot, term]
    work: ts.Array  # [work row, slot]
    scratch: ts.Array  # per row
    residuals: ts.Array  # [fit, row]
    gradients: ts.Array  # [fit, column]


def buffers_for(count: int, columns: int, rows: int) -> Buffers:
    by_row = aligned(1 + count + 3, rows)  # residuals are read four at a time
    by_row[:] = 0
    return Buffers(
        step=np.zeros(columns),
        terms=np.empty((columns, _TERM_COLUMNS)),
        work=aligned(_WORK_ROWS, padded(columns)),
        scratch=by_row[0],
        residuals=by_row[1:],
        gradients=np.zeros((count + 3, columns), np.float32),
    )


@register_jitable
def _bend(gram: ts.Array, direction: ts.Array, size: int, bent: ts.Array) -> None:
    """Write the Gram matrix times `direction` to `bent`."""
    for other in range(len(bent)):
        bent[other] = 0
    for slot in range(size):
        amount = direction[slot]
        if amount != 0:
            for other in range(len(bent)):
                bent[other] += amount * gram[slot, other]


@register_jitable
def _advance(
    beta: ts.Array, step: ts.Array, terms: ts.Array, direction: ts.Array, length: np.float32
) -> tuple[np.float32, int]:
    """Move `step` along `direction`, but take no penalised coefficient past zero.

    Returns how far it went, and the slot that stopped it or -1.
    """
    blocked = -1
    for slot in range(len(terms)):
        now = beta[slot] + step[slot]
        if now * (now + length * direction[slot]) < 0 and terms[slot, _L1] > 0:
            length = np.float32(-now / direction[slot])
            blocked = slot
    for slot in range(len(terms)):
        step[slot] += length * direction[slot]
    return length, blocked


@register_jitable
def _conjugate_gradients(
    gram: ts.Array, beta: ts.Array, step: ts.Array, terms: ts.Array, work: ts.Array, tol: float
) -> None:
    """Improve `step` on the non-zero coefficients, until one of them would change its sign.

    Neighbouring bins are so alike that coordinate descent zigzags; this cuts across.
    """
    size = len(terms)
    width = padded(size)
    slope = work[_SLOPE]
    pull = work[_PULL]
    direction = work[_DIRECTION]
    bent = work[_BENT, :width]
    ridge = work[_RIDGE]
    free = work[_FREE]
    squares = np.float32(0)
    for slot in range(size):
        now = beta[slot] + step[slot]
        free[slot] = now != 0
        ridge[slot] = terms[slot, _L2]
        penalty = np.copysign(terms[slot, _L1], now) + terms[slot, _L2] * now
        pull[slot] = direction[slot] = free[slot] * (terms[slot, _GRADIENT] + slope[slot] - penalty)
        squares += pull[slot] * pull[slot]
    for _ in range(2 * size):
        if squares < tol * gram[0, 0]:
            return
        _bend(gram, direction, size, bent)
        curvature = extent = np.float32(0)
        for other in range(width):
            curvature += direction[other] * (bent[other] + ridge[other] * direction[other])
            extent += direction[other] * direction[other]
        if not curvature > 1e-6 * extent * gram[0, 0]:  # flat to within rounding: twin columns
            return
        length, blocked = _advance(beta, step, terms, direction, squares / curvature)
        for other in range(width):
            slope[other] -= length * bent[other]
            pull[other] -= length * free[other] * (bent[other] + ridge[other] * direction[other])
        if blocked >= 0:
            step[blocked] = -beta[blocked]
            free[blocked] = pull[blocked] = 0
        before = squares
        squares = np.float32(0)
        for other in range(width):
            squares += pull[other] * pull[other]
        memory = np.float32(0) if blocked >= 0 else squares / before
        for other in range(width):
            direction[other] = pull[other] + memory * direction[other]


@register_jitable
def _fill_terms(state: State, l1: float, l2: float, drift: np.float32, terms: ts.Array) -> None:
    for slot in range(len(terms)):
        column = state.active[slot]
        scale = state.scale[column]
        terms[slot, _L1] = l1 * scale
        terms[slot, _L2] = l2 * scale * scale
        terms[slot, _GRADIENT] = state.gradient[column] - state.centre[slot] * drift
        terms[slot, _COMPLIANCE] = 1 / (state.diagonal[slot] + terms[slot, _L2])


@register_jitable
def _size_of_step(
    step: ts.Array, terms: ts.Array, diagonal: ts.Array, slope: ts.Array, has_gram: bool
) -> float:
    largest = change_in_fit = 0.0
    for slot in range(len(terms)):
        largest = max(largest, diagonal[slot] * step[slot] ** 2)
        change_in_fit += step[slot] * (terms[slot, _L2] * step[slot] - slope[slot])
    # Trading one twin column for another moves coefficients, but not the fit.
    return min(largest, change_in_fit) if has_gram else largest


@register_jitable
def newton_step(
    x: ts.Array, state: State, l1: float, l2: float, tol: float, buffers: Buffers
) -> float:
    """Minimise the penalised quadratic model from `buffers.step`, in place; returns its size.

    An active set too large for the Gram matrix works on the residual instead.
    """
    step = buffers.step
    scratch = buffers.scratch
    work = buffers.work
    gram = state.gram
    beta = state.beta
    curvature = state.curvature
    diagonal = state.diagonal
    size = state.counts[SIZE]
    has_gram = size <= len(gram)
    drift = total_of(state.residual)
    terms = buffers.terms[:size]
    _fill_terms(state, l1, l2, drift, terms)
    for row in range(_WORK_ROWS):
        work[row, : padded(size)] = 0
    # Only the change in each gradient is summed in single precision: added to the gradient
    # itself, small updates round away and near-collinear columns creep along their valley.
    slope = work[_SLOPE, : padded(size)]
    if not has_gram:
        scratch[:] = 0
    for sweep in range(_MAX_SWEEPS):
        largest = 0.0
        for slot in range(size):
            change = step[slot]
            if sweep:  # sweep 0 only accounts for the starting step
                now = beta[slot] + step[slot]
                moved = slope[slot] if has_gram else dot(x, state.active[slot], scratch)
                pull = terms[slot, _GRADIENT] + moved + diagonal[slot] * now
                shrunk = np.copysign(max(abs(pull) - terms[slot, _L1], 0.0), pull)
                best = shrunk * terms[slot, _COMPLIANCE]
                step[slot] = best - beta[slot]
                change = best - now
            if change == 0:
                continue
            largest = max(largest, diagonal[slot] * change * change)
            amount = np.float32(change)
            if has_gram:
                for other in range(len(slope)):
                    slope[other] -= amount * gram[slot, other]
            else:
                column = state.active[slot]
                mean = state.centre[slot]
                for i in range(len(scratch)):
                    scratch[i] -= amount * curvature[i] * (x[column, i] - mean)
        if sweep and largest < tol:
            break
        if sweep and has_gram:
            _conjugate_gradients(gram, beta, step, terms, work, tol)
    intercept_step = drift * drift / state.numbers[MASS]
    return float(max(_size_of_step(step, terms, diagonal, slope, has_gram), intercept_step))


@register_jitable
def _trusted_share(move: ts.Array, curvature: ts.Array) -> float:
    """The share of a move to try: far from the last point, the quadratic model means nothing."""
    share = 1.0
    for i in range(len(move)):
        if share * abs(move[i]) > _MAX_MOVE and curvature[i] > 0:
            share = _MAX_MOVE / abs(move[i])
    return share


@register_jitable
def take_step(
    x: ts.Array, y: ts.Array, state: State, family: int, step: ts.Array, move: ts.Array
) -> bool:
    """Apply the step, shortened while it overshoots; returns whether it had to be."""
    eta = state.eta
    residual = state.residual
    curvature = state.curvature
    lift = total_of(residual) / state.numbers[MASS]
    move[:] = 0
    for slot in range(state.counts[SIZE]):
        if step[slot] != 0:
            column = state.active[slot]
            amount = np.float32(step[slot])
            lift -= step[slot] * state.centre[slot]
            for i in range(len(move)):
                move[i] += amount * x[column, i]
    modelled = slope = np.float32(0)
    for i in range(len(move)):
        move[i] += np.float32(lift)
        modelled += curvature[i] * move[i] * move[i]
        slope += residual[i] * move[i]
    share = 1.0 if family == GAUSSIAN else _trusted_share(move, curvature)
    taken = 0.0
    while True:
        for i in range(len(move)):
            eta[i] += np.float32(share - taken) * move[i]
        update_residual(family, state.numbers[EXCESS], y, state.weight, eta, residual)
        met = slope
        for i in range(len(move)):
            met -= residual[i] * move[i]
        if not met > 1.5 * modelled + 1e-11 or share < 1e-4:
            break
        taken = share
        share /= 2
    state.numbers[INTERCEPT] += share * lift
    for slot in range(state.counts[SIZE]):
        state.beta[slot] += share * step[slot]
    return share < 1


@numba.njit(inline="always")  # each level of calls is optimised anew with all that it calls
def solve(
    x: ts.Array,
    y: ts.Array,
    state: State,
    family: int,
    l1: float,
    l2: float,
    strong: float,
    tol: float,
    buffers: Buffers,
) -> bool:
    """Converge on the active set, from a current gradient; returns whether it did.

    A finite `strong` marks a new penalty: the step starts along the path's last one, and the
    columns that pass the strong rule are tried as soon as that step is taken.
    """
    step = buffers.step
    scratch = buffers.scratch
    gradient = state.gradient
    scale = state.scale
    member = state.member
    beta = state.beta
    for attempt in range(_MAX_STEPS):
        first = attempt == 0 and strong < np.inf
        size = state.counts[SIZE]
        for slot in range(size):
            step[slot] = beta[slot] - state.before[slot] if first and beta[slot] != 0 else 0.0
            if first:
                state.before[slot] = beta[slot]
        # The first step is only a prediction, so it need not be exact.
        settled = newton_step(x, state, l1, l2, tol * 10 if first else tol, buffers) < tol
        if settled and not first:
            return True
        overshot = take_step(x, y, state, family, step, scratch)
        if attempt > 1:
            state.counts[DEBT] += 1
        update_gradient(x, state.active[:size], state.residual, gradient)
        if family != GAUSSIAN and (overshot or state.counts[DEBT] > 1 + size // 16):
            rebuild(x, state, family, scratch)
        if first:
            for column in range(len(gradient)):
                if abs(gradient[column]) >= strong * scale[column] and not member[column]:
                    gradient[column] = dot(x, column, state.residual)
            admit(x, state, l1, tol, scratch)
    return False
