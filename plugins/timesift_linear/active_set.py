"""The state of one penalised fit, and the kernels that keep its active set and Gram matrix."""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

import timesift_core as ts

GAUSSIAN = 0
BINOMIAL = 1
POISSON = 2
"""With a state's EXCESS above zero, the negative binomial: variance = mean + EXCESS * mean**2."""
LANES = 32
"""Rows and active sets are padded to a multiple of this, so that loops have no scalar tail."""

# A kernel cannot assign to a tuple's field, so a state's scalars have places in two small arrays.
SIZE, DEBT = range(2)
INTERCEPT, MASS, EXCESS = range(3)
_MAX_GRAM = 2048
_CACHE_LINE = 64


class State(NamedTuple):
    """One fit on its way down the path. Arrays over the active set are indexed by slot."""

    weight: ts.Array  # per row; zero for held-out rows
    eta: ts.Array
    residual: ts.Array  # weight * (y - mean), over 1 + EXCESS * mean for counts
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
    numbers: ts.Array  # INTERCEPT; MASS, the sum of `curvature`; and EXCESS


def aligned(*shape: int) -> ts.Array:
    """An empty single-precision array that begins on a cache line, so that no load spans two."""
    size = math.prod(shape)
    memory = np.empty(size + _CACHE_LINE // 4, np.float32)
    first = -memory.ctypes.data % _CACHE_LINE // 4
    return memory[first : first + size].reshape(shape)


def blank_states(weights: ts.Array, columns: int) -> State:
    """The states of several fits along each array's first axis, from their [fit, row] weights."""
    count, rows = weights.shape
    room = padded(min(columns, 2 * rows, _MAX_GRAM))
    eta, residual, curvature = aligned(3, count, rows)
    scale, gradient, centre, diagonal = np.zeros((4, count, columns), np.float32)
    return State(
        weight=weights,
        eta=eta,
        residual=residual,
        curvature=curvature,
        scale=scale,
        gradient=gradient,
        member=np.zeros((count, columns), np.bool_),
        active=np.zeros((count, columns), np.uint32),
        beta=np.zeros((count, columns)),
        before=np.zeros((count, columns)),
        centre=centre,
        diagonal=diagonal,
        gram=aligned(count, room, room),
        counts=np.zeros((count, 2), np.int64),
        numbers=np.zeros((count, 3)),
    )


@register_jitable
def state_at(states: State, at: int) -> State:
    return State(
        states.weight[at],
        states.eta[at],
        states.residual[at],
        states.curvature[at],
        states.scale[at],
        states.gradient[at],
        states.member[at],
        states.active[at],
        states.beta[at],
        states.before[at],
        states.centre[at],
        states.diagonal[at],
        states.gram[at],
        states.counts[at],
        states.numbers[at],
    )


@register_jitable
def total_of(values: ts.Array) -> np.float32:
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i]
    return total


@register_jitable
def padded(size: int) -> int:
    return -(-size // LANES) * LANES


@register_jitable
def dot(x: ts.Array, column: int, vector: ts.Array) -> float:
    total = np.float32(0)
    for i in range(len(vector)):
        total += x[column, i] * vector[i]
    return float(total)


@register_jitable
def _exp(eta: float) -> float:
    """exp on [-30, 30] to eight digits, in a form that vectorises."""
    t = min(max(eta, -30.0), 30.0) / 256
    power = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t / 720)))))
    for _ in range(8):
        power *= power
    return power


@register_jitable
def update_residual(
    family: int, excess: float, y: ts.Array, weight: ts.Array, eta: ts.Array, out: ts.Array
) -> None:
    if family == GAUSSIAN:
        for i in range(len(y)):
            out[i] = weight[i] * (y[i] - eta[i])
    elif family == BINOMIAL:
        for i in range(len(y)):
            out[i] = weight[i] * (y[i] - 1 / (1 + _exp(-eta[i])))
    elif excess == 0:
        for i in range(len(y)):
            out[i] = weight[i] * (y[i] - _exp(eta[i]))
    else:
        for i in range(len(y)):
            mean = _exp(eta[i])
            out[i] = weight[i] * (y[i] - mean) / (1 + excess * mean)


@register_jitable
def update_gradient(x: ts.Array, columns: ts.Array, residual: ts.Array, out: ts.Array) -> None:
    for column in columns:
        out[column] = dot(x, column, residual)


@register_jitable
def _enter(x: ts.Array, state: State, slot: int, scratch: ts.Array) -> None:
    """Fill in the slot's row and column of the Gram matrix."""
    curvature = state.curvature
    gram = state.gram
    active = state.active
    column = active[slot]
    centre = np.float32(dot(x, column, curvature) / state.numbers[MASS])
    for i in range(len(scratch)):
        scratch[i] = curvature[i] * (x[column, i] - centre)
    state.centre[slot] = centre
    state.diagonal[slot] = max(dot(x, column, scratch), 1e-12)
    if slot < len(gram):
        if slot % LANES == 0:  # padding is cleared as it comes into use
            gram[: slot + LANES, slot : slot + LANES] = 0
            gram[slot : slot + LANES, :slot] = 0
        for other in range(slot + 1):
            gram[slot, other] = gram[other, slot] = dot(x, active[other], scratch)


@register_jitable
def update_curvature(state: State, family: int) -> None:
    weight = state.weight
    eta = state.eta
    curvature = state.curvature
    for i in range(len(eta)):
        power = _exp(eta[i])
        if family == GAUSSIAN:
            variance = 1.0
        elif family == BINOMIAL:
            variance = power / (1 + power) ** 2
        else:
            variance = power
        curvature[i] = weight[i] * max(variance, 1e-5)
    excess = state.numbers[EXCESS]
    if excess > 0:  # the observed information, as the expected one converges slowly
        for i in range(len(eta)):
            mean = max(_exp(eta[i]), 1e-5)
            share = max(weight[i] + excess * state.residual[i], 1e-5 * weight[i])
            curvature[i] = share * mean / (1 + excess * mean)
    state.numbers[MASS] = total_of(curvature)


@register_jitable
def rebuild(x: ts.Array, state: State, family: int, scratch: ts.Array) -> None:
    """Take the working weights afresh, and shed the columns that have left the model."""
    update_curvature(state, family)
    size = 0
    for slot in range(state.counts[SIZE]):
        stays = state.beta[slot] != 0
        state.member[state.active[slot]] = stays
        if stays:
            state.active[size] = state.active[slot]
            state.beta[size] = state.beta[slot]
            state.before[size] = state.before[slot]
            _enter(x, state, size, scratch)
            size += 1
    state.counts[SIZE] = size
    state.counts[DEBT] = 0


@register_jitable
def admit(x: ts.Array, state: State, l1: float, tol: float, scratch: ts.Array) -> int:
    """Add the columns whose gradient outweighs their penalty, and count them."""
    gradient = state.gradient
    scale = state.scale
    member = state.member
    slack = np.sqrt(tol * state.numbers[MASS])
    entered = 0
    for column in range(len(gradient)):
        if abs(gradient[column]) > l1 * scale[column] + slack and not member[column]:
            slot = state.counts[SIZE]
            state.counts[SIZE] += 1
            state.active[slot] = column
            state.beta[slot] = state.before[slot] = 0
            member[column] = True
            _enter(x, state, slot, scratch)
            entered += 1
    return entered
