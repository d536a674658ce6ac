"""Ranks of many rows at once.

`scipy.stats.rankdata` gives the same, but loading it would add half a second to every command.
"""

import numpy as np

import timesift_core as ts


def midranks(values: ts.Array) -> ts.Array:
    """Ranks from 1 along each row, with ties sharing their mean rank."""
    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    position = np.arange(values.shape[1])
    opens_tie, closes_tie = np.ones((2, *values.shape), bool)
    opens_tie[:, 1:] = closes_tie[:, :-1] = ordered[:, 1:] != ordered[:, :-1]
    first = np.maximum.accumulate(np.where(opens_tie, position, 0), axis=1)
    last = np.minimum.accumulate(np.where(closes_tie, position, len(position))[:, ::-1], axis=1)
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, (first + last[:, ::-1]) / 2 + 1, axis=1)
    return ranks
