"""Solves one penalised GLM at one penalty, by proximal Newton steps on an active set.

Gradients are exact. The Hessian is a Gram matrix that is kept from step to step and from penalty
to penalty, and rebuilt only once its age has cost as much as a rebuild. Coordinate descent on it
then costs the size of the active set per update, not the number of units.
"""

from typing import NamedTuple

import numpy as np

import timesift_core as ts

GAUSSIAN, BINOMIAL, POISSON = 0, 1, 2
LANES = 32
"""Rows and active sets are padded to a multiple of this, so that loops have no scalar tail."""
_MAX_STEPS, _MAX_SWEEPS = 100, 5_000
_MAX_MOVE = 4.0
SIZE, DEBT = 0, 1
INTERCEPT, MASS = 0, 1


class State(NamedTuple):
    """One fit on its way down the path. Arrays over the active set are indexed by slot."""

    weight: ts.Array  # per row; zero for held-out rows
    eta: ts.Array
    residual: ts.Array  # weight * (y - mean)
    curvature: ts.Array  # the working weights that `gram` was built under
    scale: ts.Array  # per column, the factor on its penalty
    gradient: ts.Array  # per column
    member: ts.Array  # per column, whether it is in the active set
    active: ts.Array  # per slot, its column
    beta: ts.Array
    before: ts.Array  # per slot, the coefficient at the previous penalty
    centre: ts.Array  # per slot, the column's mean under `curvature`
    diagonal: ts.Array
    gram: ts.Array
    counts: ts.Array  # SIZE of the active set, and the DEBT in steps run up by an old Gram matrix
    numbers: ts.Array  # INTERCEPT, and MASS, the sum of `curvature`


@ts.kernel
def dot(x: ts.Array, column: int, vector: ts.Array) -> float:
    total = np.float32(0)
    for i in range(len(vector)):
        total += x[column, i] * vector[i]
    return float(total)


@ts.kernel
def exp(eta: float) -> float:
    """exp on [-30, 30] to eight digits, in a form that vectorises."""
    t = min(max(eta, -30.0), 30.0) / 256
    e = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t / 720)))))
    for _ in range(8):
        e *= e
    return e


@ts.kernel
def update_residual(
    family: int, y: ts.Array, weight: ts.Array, eta: ts.Array, out: ts.Array
) -> None:
    if family == GAUSSIAN:
        for i in range(len(y)):
            out[i] = weight[i] * (y[i] - eta[i])
    elif family == BINOMIAL:
        for i in range(len(y)):
            out[i] = weight[i] * (y[i] - 1 / (1 + exp(-eta[i])))
    else:
        for i in range(len(y)):
            out[i] = weight[i] * (y[i] - exp(eta[i]))


@ts.kernel
def _enter(x: ts.Array, s: State, slot: int, scratch: ts.Array) -> None:
    """Fill in the slot's row and column of the Gram matrix."""
    column, curvature, gram, active = s.active[slot], s.curvature, s.gram, s.active
    centre = np.float32(dot(x, column, curvature) / s.numbers[MASS])
    for i in range(len(scratch)):
        scratch[i] = curvature[i] * (x[column, i] - centre)
    s.centre[slot], s.diagonal[slot] = centre, max(dot(x, column, scratch), 1e-12)
    if slot < len(gram):
        if slot % LANES == 0:  # padding is cleared as it comes into use
            gram[: slot + LANES, slot : slot + LANES] = 0
            gram[slot : slot + LANES, :slot] = 0
        for other in range(slot + 1):
            gram[slot, other] = gram[other, slot] = dot(x, active[other], scratch)


@ts.kernel
def rebuild(x: ts.Array, s: State, family: int, scratch: ts.Array) -> None:
    """Take the working weights afresh, and shed the columns that have left the model."""
    weight, eta, curvature = s.weight, s.eta, s.curvature
    for i in range(len(eta)):
        e = exp(eta[i])
        variance = 1.0 if family == GAUSSIAN else e / (1 + e) ** 2 if family == BINOMIAL else e
        curvature[i] = weight[i] * max(variance, 1e-5)
    s.numbers[MASS] = curvature.sum()
    size = 0
    for slot in range(s.counts[SIZE]):
        s.member[s.active[slot]] = s.beta[slot] != 0
        if s.beta[slot] != 0:
            s.active[size], s.beta[size], s.before[size] = (
                s.active[slot],
                s.beta[slot],
                s.before[slot],
            )
            _enter(x, s, size, scratch)
            size += 1
    s.counts[SIZE], s.counts[DEBT] = size, 0


@ts.kernel
def admit(x: ts.Array, s: State, l1: float, tol: float, scratch: ts.Array) -> int:
    """Add the columns whose gradient outweighs their penalty, and count them."""
    slack, entered = np.sqrt(tol * s.numbers[MASS]), 0
    gradient, scale, member = s.gradient, s.scale, s.member
    for column in range(len(gradient)):
        if abs(gradient[column]) > l1 * scale[column] + slack and not member[column]:
            slot = s.counts[SIZE]
            s.active[slot], s.beta[slot], s.before[slot], member[column] = column, 0, 0, True
            s.counts[SIZE] += 1
            _enter(x, s, slot, scratch)
            entered += 1
    return entered


@ts.kernel
def _conjugate_gradients(
    gram: ts.Array, beta: ts.Array, step: ts.Array, terms: ts.Array, work: ts.Array, tol: float
) -> None:
    """Improve `step` on the non-zero coefficients, until one of them would change its sign.

    Neighbouring bins are so alike that coordinate descent zigzags; this cuts across.
    """
    size, width = len(terms), work.shape[1]
    slope, pull, direction, bent, ridge, free = work[0], work[1], work[2], work[3], work[4], work[5]
    squares = np.float32(0)
    for slot in range(size):
        now = beta[slot] + step[slot]
        free[slot], ridge[slot] = now != 0, terms[slot, 3]
        penalty = np.copysign(terms[slot, 0], now) + terms[slot, 3] * now
        pull[slot] = direction[slot] = free[slot] * (terms[slot, 2] + slope[slot] - penalty)
        squares += pull[slot] * pull[slot]
    for _ in range(2 * size):
        if squares < tol * gram[0, 0]:
            return
        for other in range(width):
            bent[other] = 0
        for slot in range(size):
            amount = direction[slot]
            if amount != 0:
                for other in range(width):
                    bent[other] += amount * gram[slot, other]
        curvature = extent = np.float32(0)
        for other in range(width):
            curvature += direction[other] * (bent[other] + ridge[other] * direction[other])
            extent += direction[other] * direction[other]
        if not curvature > 1e-6 * extent * gram[0, 0]:  # flat to within rounding: twin columns
            return
        length = squares / curvature
        blocked = size
        for slot in range(size):
            now = beta[slot] + step[slot]
            if now * (now + length * direction[slot]) < 0 and terms[slot, 0] > 0:
                length = np.float32(-now / direction[slot])
                blocked = slot
        for slot in range(size):
            step[slot] += length * direction[slot]
        before = squares
        squares = np.float32(0)
        for other in range(width):
            slope[other] -= length * bent[other]
            pull[other] -= length * free[other] * (bent[other] + ridge[other] * direction[other])
        if blocked < size:
            step[blocked], free[blocked], pull[blocked] = -beta[blocked], 0, 0
        for other in range(width):
            squares += pull[other] * pull[other]
        memory = squares / before if blocked == size else np.float32(0)
        for other in range(width):
            direction[other] = pull[other] + memory * direction[other]


@ts.kernel
def _newton_step(
    x: ts.Array, s: State, l1: float, l2: float, tol: float, step: ts.Array, scratch: ts.Array
) -> float:
    """Minimise the penalised quadratic model from `step`, in place; returns the step's size.

    An active set too large for the Gram matrix works on the residual instead.
    """
    size, gram, active, beta = s.counts[SIZE], s.gram, s.active, s.beta
    curvature, centre, diagonal = s.curvature, s.centre, s.diagonal
    width, dense, drift = -(-size // LANES) * LANES, size <= len(gram), s.residual.sum()
    # Only the change in each gradient is summed in single precision: added to the gradient
    # itself, small updates round away and near-collinear columns creep along their valley.
    work = np.zeros((6, width), np.float32)
    slope, terms = work[0], np.empty((size, 4))  # l1, 1 / curvature, starting gradient, l2
    for slot in range(size):
        scale = s.scale[active[slot]]
        terms[slot, 2] = s.gradient[active[slot]] - centre[slot] * drift
        terms[slot, 3] = l2 * scale * scale
        terms[slot, 0], terms[slot, 1] = l1 * scale, 1 / (diagonal[slot] + terms[slot, 3])
    if not dense:
        scratch[:] = 0
    size_of_step = 0.0
    for sweep in range(_MAX_SWEEPS):
        largest = 0.0
        for slot in range(size):
            change = step[slot]
            if sweep:  # sweep 0 only accounts for the starting step
                now = beta[slot] + step[slot]
                moved = slope[slot] if dense else dot(x, active[slot], scratch)
                pull = terms[slot, 2] + moved + diagonal[slot] * now
                change = np.copysign(max(abs(pull) - terms[slot, 0], 0.0), pull) * terms[slot, 1]
                step[slot], change = change - beta[slot], change - now
            if change != 0:
                largest, amount = max(largest, diagonal[slot] * change * change), np.float32(change)
                if dense:
                    for other in range(width):
                        slope[other] -= amount * gram[slot, other]
                else:
                    column, mean = active[slot], centre[slot]
                    for i in range(len(scratch)):
                        scratch[i] -= amount * curvature[i] * (x[column, i] - mean)
        if sweep and largest < tol:
            break
        if dense and sweep:
            _conjugate_gradients(gram, beta, step, terms, work, tol)
    change_in_fit = 0.0
    for slot in range(size):
        size_of_step = max(size_of_step, diagonal[slot] * step[slot] ** 2)
        change_in_fit += step[slot] * (terms[slot, 3] * step[slot] - slope[slot])
    if dense:  # trading one twin column for another moves coefficients, but not the fit
        size_of_step = min(size_of_step, change_in_fit)
    return float(max(size_of_step, drift * drift / s.numbers[MASS]))


@ts.kernel
def _take(x: ts.Array, y: ts.Array, s: State, family: int, step: ts.Array, move: ts.Array) -> bool:
    """Apply the step, shortened while it overshoots; returns whether it had to be."""
    eta, residual, curvature = s.eta, s.residual, s.curvature
    lift = residual.sum() / s.numbers[MASS]
    move[:] = 0
    for slot in range(s.counts[SIZE]):
        if step[slot] != 0:
            column, amount = s.active[slot], np.float32(step[slot])
            lift -= step[slot] * s.centre[slot]
            for i in range(len(move)):
                move[i] += amount * x[column, i]
    modelled = slope = np.float32(0)
    for i in range(len(move)):
        move[i] += np.float32(lift)
        modelled += curvature[i] * move[i] * move[i]
        slope += residual[i] * move[i]
    taken, share = 0.0, 1.0
    if family != GAUSSIAN:  # far from the last point, the quadratic model means nothing
        for i in range(len(move)):
            if share * abs(move[i]) > _MAX_MOVE and curvature[i] > 0:
                share = _MAX_MOVE / abs(move[i])
    while True:
        met = slope
        for i in range(len(move)):
            eta[i] += np.float32(share - taken) * move[i]
        update_residual(family, y, s.weight, eta, residual)
        for i in range(len(move)):
            met -= residual[i] * move[i]
        if not met > 1.5 * modelled + 1e-11 or share < 1e-4:
            break
        taken, share = share, share / 2
    s.numbers[INTERCEPT] += share * lift
    for slot in range(s.counts[SIZE]):
        s.beta[slot] += share * step[slot]
    return share < 1


@ts.kernel
def solve(
    x: ts.Array,
    y: ts.Array,
    s: State,
    family: int,
    l1: float,
    l2: float,
    strong: float,
    tol: float,
    step: ts.Array,
    scratch: ts.Array,
) -> bool:
    """Converge on the active set, from a current gradient; returns whether it did.

    A finite `strong` marks a new penalty: the step starts along the path's last one, and the
    columns that pass the strong rule are tried as soon as that step is taken.
    """
    fresh, gradient, scale, member = strong < np.inf, s.gradient, s.scale, s.member
    for attempt in range(_MAX_STEPS):
        first = fresh and attempt == 0
        for slot in range(s.counts[SIZE]):
            step[slot] = s.beta[slot] - s.before[slot] if first and s.beta[slot] != 0 else 0.0
            if first:
                s.before[slot] = s.beta[slot]
        # The first step is only a prediction, so it need not be exact.
        settled = _newton_step(x, s, l1, l2, tol * 10 if first else tol, step, scratch) < tol
        if settled and not first:
            return True
        overshot = _take(x, y, s, family, step, scratch)
        s.counts[DEBT] += attempt > 1
        stale = family != GAUSSIAN and (overshot or s.counts[DEBT] > 1 + s.counts[SIZE] // 16)
        for slot in range(s.counts[SIZE]):
            gradient[s.active[slot]] = dot(x, s.active[slot], s.residual)
        if stale:
            rebuild(x, s, family, scratch)
        if first:
            for column in range(len(gradient)):
                if abs(gradient[column]) >= strong * scale[column] and not member[column]:
                    gradient[column] = dot(x, column, s.residual)
            admit(x, s, l1, tol, scratch)
    return False
