"""Walks a full fit and its inner folds down the penalty path together."""

from typing import NamedTuple

import numba
import numpy as np
from numba.extending import register_jitable

import timesift_core as ts
from timesift_linear.active_set import (
    BINOMIAL,
    EXCESS,
    GAUSSIAN,
    INTERCEPT,
    SIZE,
    State,
    admit,
    blank_states,
    dot,
    state_at,
    total_of,
    update_curvature,
    update_residual,
)
from timesift_linear.descent import Buffers, buffers_for, solve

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


class Settings(NamedTuple):
    """As `penalised_path` has them. Unless `whole`, a path ends once its fit saturates."""

    alpha: float
    tol: float
    patience: int
    whole: bool


class Tally(NamedTuple):
    """What a walk keeps count of as it goes."""

    explained: ts.Array  # per penalty, the full fit's share of the null deviance
    null: ts.Array  # per fit, the deviance without any column
    losses: ts.Array  # per fit, the held-out deviance at this penalty
    unsettled: ts.Array  # the fits that may have a column to admit, first


def tally_for(fits: int, points: int) -> Tally:
    return Tally(np.zeros(points), np.zeros(fits), np.zeros(fits), np.zeros(fits, np.int64))


@ts.lean_kernel
def standardise(
    columns: ts.Array, weight: ts.Array, out: ts.Array, centre: ts.Array, spread: ts.Array
) -> None:
    """Write [column, unit] to `out` at weighted mean 0 and sd 1. A constant one is left alone."""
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


@register_jitable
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


@register_jitable
def _null_intercept(family: int, y: ts.Array, weight: ts.Array) -> float:
    mean = 0.0
    for i in range(len(y)):
        mean += weight[i] * y[i]
    if family == GAUSSIAN:
        return mean
    if family == BINOMIAL:
        return float(np.log(max(mean, 1e-9) / max(1 - mean, 1e-9)))
    return float(np.log(max(mean, 1e-9)))


@register_jitable
def start(problem: Problem, y: ts.Array, state: State) -> None:
    """The null model. Penalties follow each column's sd under this fit's own weights."""
    x = problem.x
    family = problem.family
    weight = state.weight
    columns, rows = x.shape
    state.numbers[INTERCEPT] = _null_intercept(family, y, weight)
    state.numbers[EXCESS] = problem.excess
    for i in range(rows):
        state.eta[i] = state.numbers[INTERCEPT] + problem.offset[i]
    update_residual(family, problem.excess, y, weight, state.eta, state.residual)
    update_curvature(state, family)
    for column in range(columns):
        mean = square = np.float32(0)
        for i in range(rows):
            mean += weight[i] * x[column, i]
            square += weight[i] * x[column, i] * x[column, i]
        variance = square - mean * mean
        varies = variance > 1e-5 * square
        state.scale[column] = problem.penalty[column] * np.sqrt(variance) if varies else np.inf
        state.gradient[column] = dot(x, column, state.residual)


@register_jitable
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


@register_jitable
def copy(source: ts.Array, target: ts.Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@numba.njit(inline="always")
def _settle(
    problem: Problem,
    states: State,
    lambdas: ts.Array,
    point: int,
    settings: Settings,
    tally: Tally,
    buffers: Buffers,
) -> bool:
    """Solve every fit at one penalty, until none has a column to admit; returns whether it did.

    The first point always counts as settled, so that no path is empty.
    """
    x = problem.x
    family = problem.family
    alpha, tol, _, _ = settings
    unsettled = tally.unsettled
    l1 = alpha * lambdas[point]
    strong = 2 * l1 - alpha * lambdas[max(point - 1, 0)]
    count = len(unsettled)
    for fit in range(count):
        unsettled[fit] = fit
    for _ in range(_MAX_ROUNDS):
        for at in range(count):
            state = state_at(states, unsettled[at])
            null = tally.null[unsettled[at]]
            # glmnet scales a Gaussian response per fit, which the ridge term feels.
            own_sd = np.sqrt(max(null, 1e-12)) if family == GAUSSIAN else 1.0
            l2 = (1 - alpha) * lambdas[point] / own_sd
            limit = max(tol * null, PRECISION)
            if not solve(x, problem.y, state, family, l1, l2, strong, limit, buffers) and point > 0:
                return False
            copy(state.residual, buffers.residuals[at])
        all_gradients(x, buffers.residuals, count, buffers.gradients)
        remaining = 0
        for at in range(count):
            state = state_at(states, unsettled[at])
            copy(buffers.gradients[at], state.gradient)
            limit = max(tol * tally.null[unsettled[at]], PRECISION)
            if admit(x, state, l1, limit, buffers.scratch):
                unsettled[remaining] = unsettled[at]
                remaining += 1
        if remaining == 0:
            return True
        count = remaining
        strong = np.inf
    return point == 0


@register_jitable
def mean_and_error(losses: ts.Array, held_out: ts.Array) -> tuple[float, float]:
    """The mean over the inner folds, and its standard error."""
    fits = len(losses)
    mean = variance = 0.0
    for fit in range(1, fits):
        mean += total_of(held_out[fit]) * losses[fit]
    for fit in range(1, fits):
        variance += total_of(held_out[fit]) * (losses[fit] - mean) ** 2 / max(fits - 2, 1)
    return mean, np.sqrt(variance)


@register_jitable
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


@register_jitable
def ends_at(point: int, out: Points, explained: ts.Array, family: int, settings: Settings) -> bool:
    """Whether the fit has saturated, or has been clearly past its best for `patience` points."""
    best = 0
    for earlier in range(point + 1):
        if out.deviance[earlier] < out.deviance[best]:
            best = earlier
    worse = 0
    while out.deviance[point - worse] > out.deviance[best] + out.se[best]:
        worse += 1
    return 0 < settings.patience <= worse or (
        not settings.whole and _saturated(family, explained, point)
    )


@register_jitable
def write_coefficients(state: State, out: ts.Array) -> bool:
    """Returns whether they are all finite."""
    out[:] = 0
    total = 0.0
    for slot in range(state.counts[SIZE]):
        out[state.active[slot]] = state.beta[slot]
        total += state.beta[slot]
    return bool(abs(total) < np.inf)


def walk(problem: Problem, lambdas: ts.Array, settings: Settings, out: Points) -> tuple[int, bool]:
    """Take every fit of the problem down the `lambdas`.

    Returns how many points it wrote to `out`, and whether every one converged.
    """
    fits = len(problem.weights)
    states = blank_states(problem.weights, len(problem.x))
    room = tally_for(fits, len(lambdas)), buffers_for(fits, *problem.x.shape)
    return _walk(problem, lambdas, settings, out, states, *room)


@ts.lean_kernel
def _walk(
    problem: Problem,
    lambdas: ts.Array,
    settings: Settings,
    out: Points,
    states: State,
    tally: Tally,
    buffers: Buffers,
) -> tuple[int, bool]:
    y = problem.y
    family = problem.family
    excess = problem.excess
    held_out = problem.held_out
    explained, null, losses, _ = tally
    for fit in range(len(null)):
        state = state_at(states, fit)
        start(problem, y, state)
        null[fit] = _deviance(family, excess, y, state.weight, state.eta, TRAINING_CLIP)
    full = state_at(states, 0)
    for point in range(len(lambdas)):
        if not _settle(problem, states, lambdas, point, settings, tally, buffers):
            return point, False
        is_finite = write_coefficients(full, out.coefficients[point])
        out.intercepts[point] = full.numbers[INTERCEPT]
        for fit in range(len(null)):
            weight = held_out[fit] if fit else full.weight
            clip = HELD_OUT_CLIP if fit else TRAINING_CLIP
            losses[fit] = _deviance(family, excess, y, weight, states.eta[fit], clip)
        explained[point] = 1 - losses[0] / null[0]
        if point > 0 and not (is_finite and abs(explained[point]) < np.inf):
            return point, False
        out.deviance[point], out.se[point] = mean_and_error(losses, held_out)
        if ends_at(point, out, explained, family, settings):
            return point + 1, True
    return len(lambdas), True
