"""The multinomial path. With the other classes held still, each class is a logistic regression.

So the classes take proximal Newton steps in turn, as in glmnet, each on an active set of its own.
"""

import numpy as np

import timesift_core as ts
from timesift_linear.active_set import (
    BINOMIAL,
    DEBT,
    INTERCEPT,
    SIZE,
    State,
    admit,
    rebuild,
    update_gradient,
    update_residual,
)
from timesift_linear.descent import newton_step, take_step
from timesift_linear.walk import (
    HELD_OUT_CLIP,
    PRECISION,
    TRAINING_CLIP,
    Buffers,
    Points,
    Problem,
    all_gradients,
    buffers_for,
    copy,
    ends_at,
    mean_and_error,
    start,
    write_coefficients,
)

_MAX_CYCLES = 2_000


@ts.kernel
def _start_class(problem: Problem, fit: int, own: int, odds: ts.Array) -> State:
    """The null model, whose intercept is the log of the class's share."""
    state = start(problem, problem.y[own], fit)
    share = 1 / (1 + np.exp(-state.numbers[INTERCEPT]))
    state.numbers[INTERCEPT] = np.log(share)
    odds[:] = share
    return state


@ts.kernel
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


@ts.kernel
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


@ts.kernel
def _step_class(
    x: ts.Array,
    y: ts.Array,
    state: State,
    odds: ts.Array,
    total: ts.Array,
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
    for i in range(len(eta)):
        eta[i] = np.log(odds[i] / max(total[i] - odds[i], 1e-15 * total[i]))
    update_residual(BINOMIAL, 0.0, y, state.weight, eta, state.residual)
    update_gradient(x, state.active[: state.counts[SIZE]], state.residual, state.gradient)
    buffers.step[: state.counts[SIZE]] = 0
    still = newton_step(x, state, l1, l2, tol, buffers.step, buffers.scratch) < tol
    if still and not always:
        return True
    before = eta.copy()
    overshot = take_step(x, y, state, BINOMIAL, buffers.step, buffers.scratch)
    for i in range(len(eta)):
        moved = odds[i] * np.exp(np.float64(eta[i] - before[i]))
        total[i] = max(total[i] - odds[i], 0.0) + moved
        odds[i] = moved
    state.counts[DEBT] += 1
    if overshot or state.counts[DEBT] > 4 + state.counts[SIZE] // 4:
        rebuild(x, state, BINOMIAL, buffers.scratch)
    return still


@ts.kernel
def _settle(
    problem: Problem,
    states: list[State],
    odds: ts.Array,
    l1: float,
    l2: float,
    tol: float,
    buffers: Buffers,
) -> bool:
    """Cycle through one fit's classes until none moves or admits a column; returns if they did."""
    x = problem.x
    total = np.empty(odds.shape[1])
    for cycle in range(_MAX_CYCLES):
        _normalise(odds, total)
        first = cycle == 0
        still = True
        for own in range(len(states)):
            state = states[own]
            y = problem.y[own]
            still &= _step_class(x, y, state, odds[own], total, l1, l2, tol, first, buffers)
            copy(state.residual, buffers.residuals[own])
        if still or first:
            all_gradients(x, buffers.residuals, len(states), buffers.gradients)
            entered = 0
            for own in range(len(states)):
                copy(buffers.gradients[own], states[own].gradient)
                entered += admit(x, states[own], l1, tol, buffers.scratch)
            if still and entered == 0:
                _normalise(odds, total)
                return True
    return False


@ts.kernel
def _deviance(y: ts.Array, weight: ts.Array, probability: ts.Array, clip: float) -> float:
    total = mass = 0.0
    for own in range(len(y)):
        for i in range(len(weight)):
            if y[own, i] * weight[i] > 0:
                total -= 2 * weight[i] * max(np.log(probability[own, i]), -clip)
                mass += weight[i]
    return total / mass


@ts.kernel
def walk_classes(
    problem: Problem,
    alpha: float,
    lambdas: ts.Array,
    tol: float,
    patience: int,
    whole: bool,
    out: Points,
) -> tuple[int, bool]:
    """As `walk`, for [class, row] responses. `odds` is exp of each class's linear predictor."""
    y = problem.y
    classes, rows = y.shape
    fits = len(problem.weights)
    odds = np.empty((fits, classes, rows))
    states = [
        _start_class(problem, at // classes, at % classes, odds[at // classes, at % classes])
        for at in range(fits * classes)
    ]
    null = _deviance(y, problem.weights[0], odds[0], TRAINING_CLIP)
    limit = max(tol * null, PRECISION)
    buffers = buffers_for(problem.x, classes)
    explained = np.zeros(len(lambdas))
    losses = np.zeros(fits)
    for point in range(len(lambdas)):
        l1 = alpha * lambdas[point]
        for fit in range(fits):
            of_fit = states[fit * classes : (fit + 1) * classes]
            for own in range(classes):
                _carry_on(problem.x, of_fit[own], odds[fit, own], buffers.scratch)
            settled = _settle(problem, of_fit, odds[fit], l1, lambdas[point] - l1, limit, buffers)
            if not settled and point > 0:
                return point, False
            if fit:
                losses[fit] = _deviance(y, problem.held_out[fit], odds[fit], HELD_OUT_CLIP)
        for own in range(classes):
            write_coefficients(states[own], out.coefficients[point, own])
            out.intercepts[point, own] = states[own].numbers[INTERCEPT]
        if point > 0 and not np.isfinite(out.coefficients[point].sum()):
            return point, False
        explained[point] = 1 - _deviance(y, problem.weights[0], odds[0], TRAINING_CLIP) / null
        out.deviance[point], out.se[point] = mean_and_error(losses, problem.held_out)
        if ends_at(point, out, explained, BINOMIAL, patience, whole):
            return point + 1, True
    return len(lambdas), True
