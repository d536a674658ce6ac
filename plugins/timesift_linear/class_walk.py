"""The multinomial path. With the other classes held still, each class is a logistic regression.

So the classes take proximal Newton steps in turn, as in glmnet, each on an active set of its own.
"""

from typing import NamedTuple

import numba
import numpy as np
from numba.extending import register_jitable

import timesift_core as ts
from timesift_linear.active_set import (
    BINOMIAL,
    DEBT,
    INTERCEPT,
    SIZE,
    State,
    admit,
    blank_states,
    rebuild,
    state_at,
    update_gradient,
    update_residual,
)
from timesift_linear.descent import Buffers, buffers_for, newton_step, take_step
from timesift_linear.walk import (
    HELD_OUT_CLIP,
    PRECISION,
    TRAINING_CLIP,
    Points,
    Problem,
    Settings,
    Tally,
    all_gradients,
    copy,
    ends_at,
    mean_and_error,
    start,
    tally_for,
    write_coefficients,
)

_MAX_CYCLES = 2_000


class _Odds(NamedTuple):
    """`each` is exp of each class's linear predictor; the others serve one fit at a time."""

    each: ts.Array  # [fit, class, row]
    total: ts.Array  # per row, over the classes
    before: ts.Array  # per row, a class's linear predictor before its step


@register_jitable
def _start_class(problem: Problem, y: ts.Array, state: State, odds: ts.Array) -> None:
    """The null model, whose intercept is the log of the class's share."""
    start(problem, y, state)
    share = 1 / (1 + np.exp(-state.numbers[INTERCEPT]))
    state.numbers[INTERCEPT] = np.log(share)
    odds[:] = share


@register_jitable
def _carry_on(x: ts.Array, state: State, odds: ts.Array, move: ts.Array) -> None:
    """Repeat the class's move between the last two penalties, short of any change of sign."""
    move[:] = 0
    for slot in range(state.counts[SIZE]):
        now = state.beta[slot]
        ahead = 2 * now - state.before[slot]
        state.before[slot] = now
        if now * ahead > 0:
            column = state.active[slot]
            amount = np.float32(ahead - now)
            mean = state.centre[slot]
            state.beta[slot] = ahead
            state.numbers[INTERCEPT] -= amount * mean
            for i in range(len(move)):
                move[i] += amount * (x[column, i] - mean)
    for i in range(len(move)):
        odds[i] *= np.exp(move[i])


@register_jitable
def _normalise(odds: ts.Array, total: ts.Array) -> None:
    """Make each row's odds its probabilities, so that they never overflow."""
    total[:] = 0
    for own in range(len(odds)):
        for i in range(len(total)):
            total[i] += odds[own, i]
    for own in range(len(odds)):
        for i in range(len(total)):
            odds[own, i] = max(odds[own, i] / total[i], 1e-250)
    total[:] = 1


@numba.njit(inline="always")
def _step_class(
    x: ts.Array,
    y: ts.Array,
    state: State,
    odds: ts.Array,
    shared: _Odds,
    l1: float,
    l2: float,
    tol: float,
    always: bool,
    buffers: Buffers,
) -> bool:
    """One step against the other classes as they stand; returns whether it was negligible.

    Such a step is taken only if `always`. A path that never took them would seem saturated.
    """
    eta = state.eta
    _, total, before = shared
    for i in range(len(eta)):
        eta[i] = before[i] = np.log(odds[i] / max(total[i] - odds[i], 1e-15 * total[i]))
    update_residual(BINOMIAL, 0.0, y, state.weight, eta, state.residual)
    update_gradient(x, state.active[: state.counts[SIZE]], state.residual, state.gradient)
    buffers.step[: state.counts[SIZE]] = 0
    still = newton_step(x, state, l1, l2, tol, buffers) < tol
    if still and not always:
        return True
    overshot = take_step(x, y, state, BINOMIAL, buffers.step, buffers.scratch)
    for i in range(len(eta)):
        moved = odds[i] * np.exp(np.float64(eta[i] - before[i]))
        total[i] = max(total[i] - odds[i], 0.0) + moved
        odds[i] = moved
    state.counts[DEBT] += 1
    if overshot or state.counts[DEBT] > 4 + state.counts[SIZE] // 4:
        rebuild(x, state, BINOMIAL, buffers.scratch)
    return still


@numba.njit(inline="always")
def _settle(
    problem: Problem,
    states: State,
    fit: int,
    shared: _Odds,
    l1: float,
    l2: float,
    tol: float,
    buffers: Buffers,
) -> bool:
    """Cycle through one fit's classes until none moves or admits a column; returns if they did."""
    x = problem.x
    odds = shared.each[fit]
    classes = len(odds)
    for cycle in range(_MAX_CYCLES):
        _normalise(odds, shared.total)
        first = cycle == 0
        still = True
        for own in range(classes):
            state = state_at(states, fit * classes + own)
            y = problem.y[own]
            still &= _step_class(x, y, state, odds[own], shared, l1, l2, tol, first, buffers)
            copy(state.residual, buffers.residuals[own])
        if still or first:
            all_gradients(x, buffers.residuals, classes, buffers.gradients)
            entered = 0
            for own in range(classes):
                state = state_at(states, fit * classes + own)
                copy(buffers.gradients[own], state.gradient)
                entered += admit(x, state, l1, tol, buffers.scratch)
            if still and entered == 0:
                _normalise(odds, shared.total)
                return True
    return False


@register_jitable
def _deviance(y: ts.Array, weight: ts.Array, probability: ts.Array, clip: float) -> float:
    total = mass = 0.0
    for own in range(len(y)):
        for i in range(len(weight)):
            if y[own, i] * weight[i] > 0:
                total -= 2 * weight[i] * max(np.log(probability[own, i]), -clip)
                mass += weight[i]
    return total / mass


def walk_classes(
    problem: Problem, lambdas: ts.Array, settings: Settings, out: Points
) -> tuple[int, bool]:
    """As `walk`, for [class, row] responses."""
    classes, rows = problem.y.shape
    fits = len(problem.weights)
    states = blank_states(problem.weights.repeat(classes, axis=0), len(problem.x))
    odds = _Odds(np.empty((fits, classes, rows)), np.empty(rows), np.empty(rows, np.float32))
    room = tally_for(fits, len(lambdas)), buffers_for(classes, *problem.x.shape)
    return _walk(problem, lambdas, settings, out, states, odds, *room)


@ts.lean_kernel
def _walk(
    problem: Problem,
    lambdas: ts.Array,
    settings: Settings,
    out: Points,
    states: State,
    shared: _Odds,
    tally: Tally,
    buffers: Buffers,
) -> tuple[int, bool]:
    y = problem.y
    odds = shared.each
    fits, classes, _ = odds.shape
    for fit in range(fits):
        for own in range(classes):
            _start_class(problem, y[own], state_at(states, fit * classes + own), odds[fit, own])
    null = _deviance(y, problem.weights[0], odds[0], TRAINING_CLIP)
    limit = max(settings.tol * null, PRECISION)
    for point in range(len(lambdas)):
        l1 = settings.alpha * lambdas[point]
        for fit in range(fits):
            for own in range(classes):
                state = state_at(states, fit * classes + own)
                _carry_on(problem.x, state, odds[fit, own], buffers.scratch)
            settled = _settle(problem, states, fit, shared, l1, lambdas[point] - l1, limit, buffers)
            if not settled and point > 0:
                return point, False
            if fit:
                tally.losses[fit] = _deviance(y, problem.held_out[fit], odds[fit], HELD_OUT_CLIP)
        for own in range(classes):
            is_finite = write_coefficients(state_at(states, own), out.coefficients[point, own])
            out.intercepts[point, own] = states.numbers[own, INTERCEPT]
            if point > 0 and not is_finite:
                return point, False
        tally.explained[point] = 1 - _deviance(y, problem.weights[0], odds[0], TRAINING_CLIP) / null
        out.deviance[point], out.se[point] = mean_and_error(tally.losses, problem.held_out)
        if ends_at(point, out, tally.explained, BINOMIAL, settings):
            return point + 1, True
    return len(lambdas), True
