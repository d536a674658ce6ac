"""Walks a full fit and its inner folds down the penalty path together."""

import numpy as np

import timesift_core as ts
from timesift_linear.descent import (
    BINOMIAL,
    GAUSSIAN,
    INTERCEPT,
    LANES,
    SIZE,
    State,
    admit,
    dot,
    rebuild,
    solve,
    update_residual,
)

_MAX_GRAM, _MAX_ROUNDS = 2048, 50
_PRECISION = 1e-12
"""Squared steps below this are the rounding noise of single precision."""


@ts.kernel
def standardise(columns: ts.Array, weight: ts.Array, out: ts.Array) -> tuple[ts.Array, ts.Array]:
    """Write [column, unit] to `out` at weighted mean 0 and sd 1. A constant column has sd 0."""
    centre, spread = np.zeros(len(columns)), np.zeros(len(columns))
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
def _deviance(family: int, y: ts.Array, weight: ts.Array, eta: ts.Array, clip: float) -> float:
    total = mass = 0.0
    for i in range(len(y)):
        if weight[i] > 0:
            if family == GAUSSIAN:
                deviance = (y[i] - eta[i]) ** 2
            elif family == BINOMIAL:
                logit = min(max(eta[i], -clip), clip)
                deviance = 2 * (np.log(1 + np.exp(logit)) - y[i] * logit)
            else:
                own = y[i] * (np.log(y[i]) - eta[i]) if y[i] > 0 else 0.0
                deviance = 2 * (own - y[i] + np.exp(min(eta[i], 50.0)))
            total, mass = total + weight[i] * deviance, mass + weight[i]
    return total / mass


@ts.kernel
def _start(x: ts.Array, y: ts.Array, weight: ts.Array, penalty: ts.Array, family: int) -> State:
    """The null model. Penalties follow each column's sd under this fit's own weights."""
    columns, rows = x.shape
    room = -(-min(columns, 2 * rows, _MAX_GRAM) // LANES) * LANES
    by_row, by_column = np.zeros((4, rows), np.float32), np.zeros((4, columns), np.float32)
    by_slot = np.zeros((2, columns))
    s = State(
        weight,
        by_row[0],
        by_row[1],
        by_row[2],
        by_column[0],
        by_column[1],
        np.zeros(columns, np.bool_),
        np.zeros(columns, np.uint32),
        by_slot[0],
        by_slot[1],
        by_column[2],
        by_column[3],
        np.empty((room, room), np.float32),
        np.zeros(2, np.int64),
        np.zeros(2),
    )
    level = 0.0
    for i in range(rows):
        level += weight[i] * y[i]
    if family != GAUSSIAN:
        level = np.log(max(level, 1e-9) / (max(1 - level, 1e-9) if family == BINOMIAL else 1))
    s.eta[:] = s.numbers[INTERCEPT] = level
    update_residual(family, y, weight, s.eta, s.residual)
    rebuild(x, s, family, by_row[3])
    for column in range(columns):
        mean = square = np.float32(0)
        for i in range(rows):
            mean += weight[i] * x[column, i]
            square += weight[i] * x[column, i] * x[column, i]
        varies = square - mean * mean > 1e-5 * square
        s.scale[column] = penalty[column] * np.sqrt(square - mean * mean) if varies else np.inf
        s.gradient[column] = dot(x, column, s.residual)
    return s


@ts.kernel
def _all_gradients(x: ts.Array, residuals: ts.Array, count: int, out: ts.Array) -> None:
    """Every column against `count` residuals, four at a time so that each load serves more."""
    for column in range(0, len(x), 2):
        other = min(column + 1, len(x) - 1)
        for fit in range(0, count, 4):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
            for i in range(x.shape[1]):
                a, b = x[column, i], x[other, i]
                r0, r1 = residuals[fit, i], residuals[fit + 1, i]
                r2, r3 = residuals[fit + 2, i], residuals[fit + 3, i]
                a0, a1, a2, a3 = a0 + a * r0, a1 + a * r1, a2 + a * r2, a3 + a * r3
                b0, b1, b2, b3 = b0 + b * r0, b1 + b * r1, b2 + b * r2, b3 + b * r3
            out[fit, column], out[fit + 1, column] = a0, a1
            out[fit + 2, column], out[fit + 3, column] = a2, a3
            out[fit, other], out[fit + 1, other] = b0, b1
            out[fit + 2, other], out[fit + 3, other] = b2, b3


@ts.kernel
def _copy(source: ts.Array, target: ts.Array) -> None:
    """A call of its own: numba drops writes through a list's items where it sees no later read."""
    for i in range(len(source)):
        target[i] = source[i]


@ts.kernel
def _saturated(family: int, explained: ts.Array, point: int) -> bool:
    """glmnet's rule for ending a path."""
    if point < 4:
        return False
    now = explained[point]
    gain = now - explained[point - (1 if family in (GAUSSIAN, BINOMIAL) else 4)]
    least = 1e-5 if family == BINOMIAL else now * (1e-5 if family == GAUSSIAN else 1e-4)
    return bool(now > 0.999 or gain < least)


@ts.kernel
def walk(
    x: ts.Array,
    y: ts.Array,
    weights: ts.Array,
    held_out: ts.Array,
    penalty: ts.Array,
    family: int,
    alpha: float,
    lambdas: ts.Array,
    tol: float,
    patience: int,
    whole: bool,
) -> tuple[ts.Array, ts.Array, bool]:
    """Fit row 0 of `weights` and the folds in the others, whose test rows are in `held_out`.

    Returns [point, column] coefficients; [point] of (intercept, held-out deviance, its standard
    error); and whether every point converged. Unless the `whole` path is wanted, it ends once
    the fit saturates.
    """
    fits, (columns, rows) = len(weights), x.shape
    states = [_start(x, y, weights[fit], penalty, family) for fit in range(fits)]
    null = np.array([_deviance(family, y, s.weight, s.eta, 30.0) for s in states])
    coefficients, results = np.empty((len(lambdas), columns)), np.zeros((len(lambdas), 3))
    explained, losses = np.zeros(len(lambdas)), np.zeros(fits)
    step, scratch = np.zeros(columns), np.zeros(rows, np.float32)
    residuals = np.zeros((fits + 3, rows), np.float32)
    gradients = np.zeros((fits + 3, columns), np.float32)
    limits = np.maximum(tol * null, _PRECISION)
    best = worse = 0
    for point in range(len(lambdas)):
        l1 = alpha * lambdas[point]
        strong = 2 * l1 - alpha * lambdas[max(point - 1, 0)]
        unsettled, count = np.arange(fits), fits
        for attempt in range(_MAX_ROUNDS + 1):
            if count == 0:
                break
            if attempt == _MAX_ROUNDS and point:
                return coefficients[:point], results[:point], False
            for at in range(count):
                s, limit = states[unsettled[at]], limits[unsettled[at]]
                # glmnet scales a Gaussian response per fit, which the ridge term feels.
                own_sd = np.sqrt(max(null[unsettled[at]], 1e-12)) if family == GAUSSIAN else 1.0
                l2 = (1 - alpha) * lambdas[point] / own_sd
                if not solve(x, y, s, family, l1, l2, strong, limit, step, scratch) and point:
                    return coefficients[:point], results[:point], False
                _copy(s.residual, residuals[at])
            _all_gradients(x, residuals, count, gradients)
            checked, count, strong = count, 0, np.inf
            for at in range(checked):
                s = states[unsettled[at]]
                _copy(gradients[at], s.gradient)
                if admit(x, s, l1, limits[unsettled[at]], scratch):
                    unsettled[count] = unsettled[at]
                    count += 1

        full = states[0]
        coefficients[point] = 0
        for slot in range(full.counts[SIZE]):
            coefficients[point, full.active[slot]] = full.beta[slot]
        explained[point] = 1 - _deviance(family, y, full.weight, full.eta, 30.0) / null[0]
        if not np.isfinite(explained[point] + coefficients[point].sum()) and point:
            return coefficients[:point], results[:point], False
        mean = variance = 0.0
        for fit in range(1, fits):
            losses[fit] = _deviance(family, y, held_out[fit], states[fit].eta, np.log(99_999.0))
            mean += held_out[fit].sum() * losses[fit]
        for fit in range(1, fits):
            variance += held_out[fit].sum() * (losses[fit] - mean) ** 2 / max(fits - 2, 1)
        results[point, 0], results[point, 1] = full.numbers[INTERCEPT], mean
        results[point, 2] = np.sqrt(variance)
        best = point if mean < results[best, 1] else best
        worse = worse + 1 if mean > results[best, 1] + results[best, 2] else 0
        if 0 < patience <= worse or (not whole and _saturated(family, explained, point)):
            return coefficients[: point + 1], results[: point + 1], True
    return coefficients, results, True
