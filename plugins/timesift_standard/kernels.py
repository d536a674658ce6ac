"""Compiled statistics."""

import numpy as np

import timesift_core as ts


@ts.kernel
def variances(value: ts.Array, weight: ts.Array, start: ts.Array, stop: ts.Array) -> ts.Array:
    """Each stretch's weighted variance, taken about its own first value to keep the digits."""
    out = np.full(len(start), np.nan)
    for at in range(len(start)):
        mass = first = second = 0.0
        for i in range(start[at], stop[at]):
            gap = value[i] - value[start[at]]
            mass += weight[i]
            first += weight[i] * gap
            second += weight[i] * gap * gap
        if mass:
            out[at] = max(0.0, second / mass - (first / mass) ** 2)
    return out
