"""Contingency tables and precisions with each unit deleted in turn, from one sort of each cell."""

import numpy as np

import timesift_core as ts


def at_best_cut(y: ts.Array, p: ts.Array) -> ts.Confusion:
    """[cell, deleted unit] counts at the cut that maximises TSS among the other units.

    Cuts above a unit do not count it, and all others count it once. So the best is the better of
    a running maximum from the top and one from the bottom.
    """
    order = np.argsort(-p, axis=1)
    is_presence = np.take_along_axis(y == 1, order, axis=1)
    _, counts, real = ts.sweep(y, p)
    units = y.shape[1]
    # In a cut's last digits stands its place, so that a maximum tells which was first to reach it.
    place = units - 1 - np.arange(units)
    never = np.iinfo(np.int64).min
    is_alone = real.copy()
    is_alone[:, 1:] &= real[:, :-1]
    before, after = np.full((2, *y.shape), never)
    best = np.empty(y.shape, np.int64)
    for gone in (0, 1):
        presences = counts.tp[:, -1:] - gone
        absences = counts.fp[:, -1:] - (1 - gone)
        above = (counts.tp * absences - counts.fp * presences) * units + place
        below = above + ((1 - gone) * presences - gone * absences) * units
        from_top = np.maximum.accumulate(np.where(real, above, never), axis=1)
        from_bottom = np.maximum.accumulate(np.where(real, below, never)[:, ::-1], axis=1)[:, ::-1]
        before[:, 1:] = from_top[:, :-1]
        after[:, :-1] = from_bottom[:, 1:]
        found = np.maximum(before, np.where(is_alone, after, from_bottom))
        np.copyto(best, found, where=is_presence == gone)
    cut = units - 1 - best % units
    is_counted = cut >= np.arange(units)
    tp = np.take_along_axis(counts.tp, cut, axis=1) - (is_counted & is_presence)
    fp = np.take_along_axis(counts.fp, cut, axis=1) - (is_counted & ~is_presence)
    tables = tp, fp, counts.tp[:, -1:] - is_presence - tp, counts.fp[:, -1:] - ~is_presence - fp
    by_unit = np.empty((len(tables), *y.shape), np.int64)
    by_unit[:, np.arange(len(y))[:, None], order] = tables
    return ts.Confusion(*by_unit)


def at_prevalence(y: ts.Array, p: ts.Array) -> ts.Confusion:
    """[cell, deleted unit] counts at the cut that calls as many present as the other units hold."""
    units = y.shape[1]
    present = y == 1
    ordered = np.sort(p, axis=1)
    rows = np.arange(len(y))[:, None]
    presences = present.sum(axis=1, keepdims=True) - present
    # The quantile is that of `batch_cuts`. Without a unit, those from its place on move down one.
    position = (1 - presences / (units - 1)) * (units - 2)
    low = np.floor(position).astype(int)
    below, above = (
        ordered[rows, at + (p <= ordered[rows, at])] for at in (low, np.minimum(low + 1, units - 2))
    )
    cut = below + (position - low) * (above - below)
    passed = np.array([row.searchsorted(own) for row, own in zip(ordered, cut)])
    presences_below = np.take_along_axis(present, p.argsort(axis=1), axis=1).cumsum(axis=1)
    fn = np.where(passed > 0, presences_below[rows, passed - 1], 0)
    tn = passed - fn - ((p < cut) & ~present)
    fn = fn - ((p < cut) & present)
    return ts.Confusion(presences - fn, units - 1 - presences - tn, fn, tn)


def average_precisions(y: ts.Array, p: ts.Array) -> ts.Array:
    """[cell, deleted unit]. The presences above a unit keep their precision; the others lose it."""
    order = np.argsort(-p, axis=1)
    present = np.take_along_axis(y == 1, order, axis=1)
    _, counts, real = ts.sweep(y, p)
    entering = entering_presences(counts, real)
    called = counts.tp + counts.fp
    kept = entering * counts.tp / called
    total = kept.cumsum(axis=1) - kept
    # A unit counts from the last of its ties on.
    last_tie = np.where(real, np.arange(y.shape[1]), y.shape[1])
    last_tie = np.minimum.accumulate(last_tie[:, ::-1], axis=1)[:, ::-1]
    for gone in (0, 1):
        precision = (counts.tp - gone) / np.maximum(called - 1, 1)
        from_here = (entering * precision)[:, ::-1].cumsum(axis=1)[:, ::-1]
        own = np.take_along_axis(precision, last_tie, axis=1)
        total += (present == gone) * (from_here - gone * own)
    scores = np.empty(y.shape)
    np.put_along_axis(scores, order, ts.ratio(total, counts.tp[:, -1:] - present), axis=1)
    return scores


def entering_presences(counts: ts.Confusion, real: ts.Array) -> ts.Array:
    """How many presences each cut of a sweep adds to the real cut before it."""
    return np.diff(np.maximum.accumulate(counts.tp * real, axis=1), axis=1, prepend=0)


def both_classes_stay(y: ts.Array) -> ts.Array:
    """[cell, deleted unit]."""
    presences = y.sum(axis=1, keepdims=True) - y
    return np.asarray((presences > 0) & (presences < y.shape[1] - 1))
