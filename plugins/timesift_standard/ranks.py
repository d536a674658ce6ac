"""Ranks of many rows at once."""

import numpy as np

import timesift_core as ts


def midranks(values: ts.Array) -> ts.Array:
    """Ranks from 1 along each row, with ties sharing their mean rank."""
    # scipy's rankdata gives the same, but loading it would add 0.4 s to every command.
    rows, size = values.shape
    order = (values.argsort(axis=1) + size * np.arange(rows)[:, None]).ravel()
    ordered = values.take(order)
    opens_tie = np.ones(values.size, bool)
    opens_tie[1:] = ordered[1:] != ordered[:-1]
    opens_tie[:: max(size, 1)] = True
    first = np.flatnonzero(opens_tie)
    tied = np.diff(first, append=values.size)
    ranks = np.empty(values.size)
    ranks[order] = np.repeat(first % size + (tied + 1) / 2, tied)
    return np.where(np.isnan(values), np.nan, ranks.reshape(values.shape))


def weight_below(values: ts.Array, weights: ts.Array) -> ts.Array:
    """The weight that lies below each value in its row, with half of that which ties with it."""
    rows, size = values.shape
    step = (2 * midranks(values)).astype(int) + np.arange(rows)[:, None] * (2 * size + 1)
    tied = np.bincount(step.ravel(), weights.ravel(), rows * (2 * size + 1)).reshape(rows, -1)
    return np.asarray((tied.cumsum(axis=1) - tied / 2).ravel()[step])
