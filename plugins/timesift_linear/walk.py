"""Walks a full fit and its inner folds down the penalty path together."""

from typing import NamedTuple

import numpy as np

import timesift_core as ts
from timesift_linear.active_set import (
    BINOMIAL,
    EXCESS,
    GAUSSIAN,
    INTERCEPT,
    SIZE,
    State,
    admit,
    dot,
    padded,
    rebuild,
    update_residual,
)
from timesift_linear.descent import solve

_MAX_GRAM = 2048
_MAX_ROUNDS = 50
PRECISION = 1e-12
"""Squared steps below this are the rounding noise of single precision."""
TRAINING_CLIP = 30.0
HELD_OUT_CLIP = float(np.log(99_999.0))
"""The logit at which glmnet clips held-out probabilities."""


class Points(NamedTuple):
    """What the walk records at each penalty. `deviance` is held out, and `se` is its error."""

    coefficients: ts.Array
    intercepts: ts.Array
    deviance: ts.Array
    se: ts.Array


class Problem(NamedTuple):
    """What a walk fits. Fit 0 is the full one, and the others are the inner splits."""

    x: ts.Array  # [column, row]
    y: ts.Array  # per row; [class, row] for classes
    offset: ts.Array  # per row
    weights: ts.Array  # [fit, row] to train under
    held_out: ts.Array  # [fit, row] to test under
    penalty: ts.Array  # per column
    family: int
    excess: float


class Buffers(NamedTuple):
    step: ts.Array  # per slot
    scratch: ts.Array  # per row
    residuals: ts.Array  # [fit, row]
    gradients: ts.Array  # [fit, column]


@ts.kernel
def buffers_for(x: ts.Array, count: int) -> Buffers:
    columns, rows = x.shape
    return Buffers(
        step=np.zeros(columns),
        scratch=np.zeros(rows, np.float32),
        residuals=np.zeros((count + 3, rows), np.float32),  # read four at a time
        gradients=np.zeros((count + 3, columns), np.float32),
    )


@ts.kernel
def standardise(columns: ts.Array, weight: ts.Array, out: ts.Array) -> tuple[ts.Array, ts.Array]:
    """Write [column, unit] to `out` at weighted mean 0 and sd 1. A constant column has sd 0."""
    centre = np.zeros(len(columns))
    spread = np.zeros(len(columns))
    for column in range(len(columns)):
        mean = variance = 0.0
        for i in range(len(weight)):
            mean += weight[i] * columns[column, i]
        for i in range(len(weight)):
            variance += weight[i] * (columns[column, i] - mean) ** 2
        centre[column] = mean
        if variance > 1e-24 * mean * mean:
            spread[column] = np.sqrt(variance)
            for i in range(len(weight)):
                out[column, i] = (columns[column, i] - mean) / spread[column]
    return centre, spread


@ts.kernel
def _deviance(
    family: int, excess: float, y: ts.Array, weight: ts.Array, eta: ts.Array, clip: float
) -> float:
    total = mass = 0.0
    for i in range(len(y)):
        if weight[i] > 0:
            if family == GAUSSIAN:
                deviance = (y[i] - eta[i]) ** 2
            elif family == BINOMIAL:
                logit = min(max(eta[i], -clip), clip)
                deviance = 2 * (np.log(1 + np.exp(logit)) - y[i] * logit)
                if 0 < y[i] < 1:
                    deviance += 2 * (y[i] * np.log(y[i]) + (1 - y[i]) * np.log1p(-y[i]))
            else:
                own = y[i] * (np.log(y[i]) - eta[i]) if y[i] > 0 else 0.0
                mean = np.exp(min(eta[i], 50.0))
                if excess == 0:
                    deviance = 2 * (own - y[i] + mean)
                else:
                    gap = np.log1p(excess * mean) - np.log1p(excess * y[i])
                    deviance = 2 * (own + (y[i] + 1 / excess) * gap)
            total += weight[i] * deviance
            mass += weight[i]
    return total / mass


@ts.kernel
def _null_intercept(family: int, y: ts.Array, weight: ts.Array) -> float:
    mean = 0.0
    for i in range(len(y)):
        mean += weight[i] * y[i]
    if family == GAUSSIAN:
        return mean
    if family == BINOMIAL:
        return float(np.log(max(mean, 1e-9) / max(1 - mean, 1e-9)))
    return float(np.log(max(mean, 1e-9)))


@ts.kernel
def start(problem: Problem, y: ts.Array, fit: int) -> State:
    """The null model. Penalties follow each column's sd under this fit's own weights."""
    x = problem.x
    family = problem.family
    weight = problem.weights[fit]
    columns, rows = x.shape
    room = padded(min(columns, 2 * rows, _MAX_GRAM))
    state = State(
        weight=weight,
        eta=np.zeros(rows, np.float32),
        residual=np.zeros(rows, np.float32),
        curvature=np.zeros(rows, np.float32),
        scale=np.zeros(columns, np.float32),
        gradient=np.zeros(columns, np.float32),
        member=np.zeros(columns, np.bool_),
        active=np.zeros(columns, np.uint32),
        beta=np.zeros(columns),
        before=np.zeros(columns),
        centre=np.zeros(columns, np.float32),
        diagonal=np.zeros(columns, np.float32),
        gram=np.empty((room, room), np.float32),
        counts=np.zeros(2, np.int64),
        numbers=np.zeros(3),
    )
    state.numbers[INTERCEPT] = _null_intercept(family, y, weight)
    state.numbers[EXCESS] = problem.excess
    for i in range(rows):
        state.eta[i] = state.numbers[INTERCEPT] + problem.offset[i]
    update_residual(family, problem.excess, y, weight, state.eta, state.residual)
    rebuild(x, state, family, np.zeros(rows, np.float32))
    for column in range(columns):
        mean = square = np.float32(0)
        for i in range(rows):
            mean += weight[i] * x[column, i]
            square += weight[i] * x[column, i] * x[column, i]
        variance = square - mean * mean
        varies = variance > 1e-5 * square
        state.scale[column] = problem.penalty[column] * np.sqrt(variance) if varies else np.inf
        state.gradient[column] = dot(x, column, state.residual)
    return state


@ts.kernel
def all_gradients(x: ts.Array, residuals: ts.Array, count: int, out: ts.Array) -> None:
    """Every column against `count` residuals, two by four so that each load serves more."""
    for column in range(0, len(x), 2):
        other = min(column + 1, len(x) - 1)
        for fit in range(0, count, 4):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
            for i in range(x.shape[1]):
                a0 += x[column, i] * residuals[fit, i]
                a1 += x[column, i] * residuals[fit + 1, i]
                a2 += x[column, i] * residuals[fit + 2, i]
                a3 += x[column, i] * residuals[fit + 3, i]
                b0 += x[other, i] * residuals[fit, i]
                b1 += x[other, i] * residuals[fit + 1, i]
                b2 += x[other, i] * residuals[fit + 2, i]
                b3 += x[other, i] * residuals[fit + 3, i]
            out[fit, column] = a0
            out[fit + 1, column] = a1
            out[fit + 2, column] = a2
            out[fit + 3, column] = a3
            out[fit, other] = b0
            out[fit + 1, other] = b1
            out[fit + 2, other] = b2
            out[fit + 3, other] = b3


@ts.kernel
def copy(source: ts.Array, target: ts.Array) -> None:
    """A call of its own: numba drops writes through a list's items where it sees no later read."""
    for i in range(len(source)):
        target[i] = source[i]


@ts.kernel
def _settle(
    x: ts.Array,
    y: ts.Array,
    states: list[State],
    family: int,
    alpha: float,
    lambdas: ts.Array,
    point: int,
    null: ts.Array,
    limits: ts.Array,
    buffers: Buffers,
) -> bool:
    """Solve every fit at one penalty, until none has a column to admit; returns whether it did.

    The first point always counts as settled, so that no path is empty.
    """
    step, scratch, residuals, gradients = buffers
    l1 = alpha * lambdas[point]
    strong = 2 * l1 - alpha * lambdas[max(point - 1, 0)]
    count = len(states)
    unsettled = np.arange(count)
    for _ in range(_MAX_ROUNDS):
        for at in range(count):
            fit = unsettled[at]
            state = states[fit]
            # glmnet scales a Gaussian response per fit, which the ridge term feels.
            own_sd = np.sqrt(max(null[fit], 1e-12)) if family == GAUSSIAN else 1.0
            l2 = (1 - alpha) * lambdas[point] / own_sd
            solved = solve(x, y, state, family, l1, l2, strong, limits[fit], step, scratch)
            if not solved and point > 0:
                return False
            copy(state.residual, residuals[at])
        all_gradients(x, residuals, count, gradients)
        remaining = 0
        for at in range(count):
            fit = unsettled[at]
            state = states[fit]
            copy(gradients[at], state.gradient)
            if admit(x, state, l1, limits[fit], scratch):
                unsettled[remaining] = fit
                remaining += 1
        if remaining == 0:
            return True
        count = remaining
        strong = np.inf
    return point == 0


@ts.kernel
def mean_and_error(losses: ts.Array, held_out: ts.Array) -> tuple[float, float]:
    """The mean over the inner folds, and its standard error."""
    fits = len(losses)
    mean = variance = 0.0
    for fit in range(1, fits):
        mean += held_out[fit].sum() * losses[fit]
    for fit in range(1, fits):
        variance += held_out[fit].sum() * (losses[fit] - mean) ** 2 / max(fits - 2, 1)
    return mean, np.sqrt(variance)


@ts.kernel
def _saturated(family: int, explained: ts.Array, point: int) -> bool:
    """glmnet's rule for ending a path."""
    if point < 4:
        return False
    now = explained[point]
    if now > 0.999:
        return True
    if family == GAUSSIAN:
        return bool(now - explained[point - 1] < 1e-5 * now)
    if family == BINOMIAL:
        return bool(now - explained[point - 1] < 1e-5)
    return bool(now - explained[point - 4] < 1e-4 * now)


@ts.kernel
def ends_at(
    point: int, out: Points, explained: ts.Array, family: int, patience: int, whole: bool
) -> bool:
    """Whether the fit has saturated, or has been clearly past its best for `patience` points."""
    best = out.deviance[: point + 1].argmin()
    worse = 0
    while out.deviance[point - worse] > out.deviance[best] + out.se[best]:
        worse += 1
    return 0 < patience <= worse or (not whole and _saturated(family, explained, point))


@ts.kernel
def write_coefficients(state: State, out: ts.Array) -> None:
    out[:] = 0
    for slot in range(state.counts[SIZE]):
        out[state.active[slot]] = state.beta[slot]


@ts.kernel
def walk(
    problem: Problem,
    alpha: float,
    lambdas: ts.Array,
    tol: float,
    patience: int,
    whole: bool,
    out: Points,
) -> tuple[int, bool]:
    """Take every fit of the problem down the `lambdas`.

    Returns how many points it wrote to `out`, and whether every one converged. Unless the `whole`
    path is wanted, it ends once the fit saturates.
    """
    x = problem.x
    y = problem.y
    family = problem.family
    excess = problem.excess
    held_out = problem.held_out
    fits = len(held_out)
    states = [start(problem, y, fit) for fit in range(fits)]
    full = states[0]
    null = np.array(
        [_deviance(family, excess, y, own.weight, own.eta, TRAINING_CLIP) for own in states]
    )
    limits = np.maximum(tol * null, PRECISION)
    buffers = buffers_for(x, fits)
    coefficients, intercepts, deviance, se = out
    explained = np.zeros(len(lambdas))
    losses = np.zeros(fits)
    for point in range(len(lambdas)):
        if not _settle(x, y, states, family, alpha, lambdas, point, null, limits, buffers):
            return point, False
        write_coefficients(full, coefficients[point])
        intercepts[point] = full.numbers[INTERCEPT]
        explained[point] = (
            1 - _deviance(family, excess, y, full.weight, full.eta, TRAINING_CLIP) / null[0]
        )
        if point > 0 and not np.isfinite(explained[point] + coefficients[point].sum()):
            return point, False
        for fit in range(1, fits):
            losses[fit] = _deviance(
                family, excess, y, held_out[fit], states[fit].eta, HELD_OUT_CLIP
            )
        deviance[point], se[point] = mean_and_error(losses, held_out)
        if ends_at(point, out, explained, family, patience, whole):
            return point + 1, True
    return len(lambdas), True
