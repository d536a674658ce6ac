"""The continuous Boyce index, for many cells at once."""

import numpy as np

import timesift_core as ts
from timesift_standard.ranks import midranks

_WINDOWS = 101
_FEWEST_FILLED = 3


def boyce_index(y: ts.Array, p: ts.Array) -> ts.Array:
    """Spearman's correlation of a window's place with its share of presences over that of units."""
    first, past = _windows_holding(p)
    units = _count_inside(first, past, None)
    presences = _count_inside(first, past, y.ravel())
    filled = units > 0
    share = ts.ratio(presences, y.sum(axis=1, keepdims=True))
    over_expected = np.where(filled, ts.ratio(share, units / y.shape[1]), np.inf)

    count = filled.sum(axis=1)
    middle = (count[:, None] + 1) / 2
    place = (filled.cumsum(axis=1) - middle) * filled
    rank = (midranks(over_expected) - middle) * filled
    spreads = np.sqrt((place * place).sum(axis=1) * (rank * rank).sum(axis=1))
    return np.where(count >= _FEWEST_FILLED, ts.ratio((place * rank).sum(axis=1), spreads), np.nan)


def _windows_holding(p: ts.Array) -> tuple[ts.Array, ts.Array]:
    """Each unit lies in one run of windows: its first, and the one past its last."""
    low = p.min(axis=1, keepdims=True)
    high = p.max(axis=1, keepdims=True)
    width = (high - low) / 10
    opens = low + np.arange(_WINDOWS) * ((high - width - low) / (_WINDOWS - 1))
    opens[:, -1:] = high - width
    return _passed(opens + width, p, np.less), _passed(opens, p, np.less_equal)


def _passed(edges: ts.Array, p: ts.Array, before: np.ufunc) -> ts.Array:
    """How many of a row's evenly spaced edges come `before` each prediction."""
    step = (edges[:, -1:] - edges[:, :1]) / (_WINDOWS - 1)
    steps_in = np.nan_to_num(ts.ratio(p - edges[:, :1], step))
    nearest = steps_in.round().clip(0, _WINDOWS - 1).astype(int)
    return np.asarray(nearest + before(np.take_along_axis(edges, nearest, axis=1), p))


def _count_inside(first: ts.Array, past: ts.Array, weights: ts.Array | None) -> ts.Array:
    """[cell, window] totals. Counting the runs' ends spares a [window, unit] table."""
    cells = len(first)
    row = np.arange(cells)[:, None] * (_WINDOWS + 1)
    entering, leaving = (
        np.bincount((row + end).ravel(), weights, cells * (_WINDOWS + 1)) for end in (first, past)
    )
    return (entering - leaving).reshape(cells, -1).cumsum(axis=1)[:, :-1]
