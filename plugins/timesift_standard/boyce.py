"""The continuous Boyce index, for many cells at once."""

import attrs
import numpy as np

import timesift_core as ts
from timesift_standard.deletions import both_classes_stay
from timesift_standard.formula import BY_RESPONSE
from timesift_standard.ranks import midranks

_WINDOWS = 101
_FEWEST_FILLED = 3
_MOST_VALUES = 4_000_000
_CACHED_VALUES = 60_000
"""Arrays of about this size stay in the processor's cache."""


@attrs.frozen
class Boyce(ts.BatchMetric):
    """The continuous Boyce index.

    Args:
        drop_repeats: Of successive windows with one ratio, count only the last, as ecospat does.
        windows: How many windows, each a tenth of the predictions' range wide.
    """

    name = "boyce"
    higher_is_better = True
    bounds = (-1, 1)
    heads = ("binary",)

    scope: ts.Scope = ts.setting("cell", among=BY_RESPONSE)
    drop_repeats: bool = ts.setting(False)
    windows: int = ts.setting(_WINDOWS, 10, 1000)

    def batch(self, y: ts.Array, p: ts.Array) -> ts.Array:
        scores = boyce_index(y, p, self.drop_repeats, self.windows)
        return np.where(np.ptp(y, axis=1) > 0, scores, np.nan)

    def leave_one_out(self, y: ts.Array, p: ts.Array) -> ts.Array:
        """The windows stay where they are, unless the lowest or the highest prediction goes."""
        count = y.shape[1]
        if count < 3 or count * self.windows > _MOST_VALUES:
            return super().leave_one_out(y, p)
        step = max(1, _CACHED_VALUES // (count * self.windows))
        some = (slice(first, first + step) for first in range(0, len(y), step))
        scores = np.vstack([self._in_same_windows(y[cells], p[cells]) for cells in some])
        for gone in (p.argmin(axis=1), p.argmax(axis=1)):
            stays = np.arange(count) != gone[:, None]
            rest = (each[stays].reshape(len(y), -1) for each in (y, p))
            scores[np.arange(len(y)), gone] = self.batch(*rest)
        return np.where(both_classes_stay(y), scores, np.nan)

    def _in_same_windows(self, y: ts.Array, p: ts.Array) -> ts.Array:
        """Units of one class that lie in the same windows share a score."""
        first, past = _windows_holding(p, self.windows)
        cell = np.arange(y.size) // y.shape[1]
        ends = self.windows + 1
        kind = ((cell * ends + first.ravel()) * ends + past.ravel()) * 2 + (y.ravel() == 1)
        _, gone, same = np.unique(kind, return_index=True, return_inverse=True)
        places = np.arange(self.windows)
        holds = (first.take(gone)[:, None] <= places) & (places < past.take(gone)[:, None])
        own = y.take(gone)[:, None]
        units = _count_inside(first, past, None, self.windows)[cell[gone]] - holds
        presences = _count_inside(first, past, y.ravel(), self.windows)[cell[gone]] - holds * own
        total = y.sum(axis=1, keepdims=True)[cell[gone]] - own
        scores = _index(units, presences, total, y.shape[1] - 1, self.drop_repeats)
        return scores[same].reshape(y.shape)


def boyce_index(
    y: ts.Array, p: ts.Array, drop_repeats: bool = False, windows: int = _WINDOWS
) -> ts.Array:
    """Spearman's correlation of a window's place with its share of presences over that of units."""
    first, past = _windows_holding(p, windows)
    units = _count_inside(first, past, None, windows)
    presences = _count_inside(first, past, y.ravel(), windows)
    return _index(units, presences, y.sum(axis=1, keepdims=True), y.shape[1], drop_repeats)


def _index(
    units: ts.Array,
    presences: ts.Array,
    all_presences: ts.Array,
    all_units: int,
    drop_repeats: bool,
) -> ts.Array:
    """From the [cell, window] counts."""
    filled = units > 0
    enough = filled.sum(axis=1) >= _FEWEST_FILLED
    share = ts.ratio(presences, all_presences)
    over_expected = np.where(filled, ts.ratio(share, units / all_units), np.inf)
    if drop_repeats:
        # The same order from one division, so that equal ratios are equal numbers.
        rates = ts.ratio(presences, units)
        filled &= rates != _next_filled(rates, filled)
        over_expected = np.where(filled, rates, np.inf)

    count = filled.sum(axis=1)
    middle = (count[:, None] + 1) / 2
    place = (filled.cumsum(axis=1) - middle) * filled
    rank = (midranks(over_expected) - middle) * filled
    spreads = np.sqrt((place * place).sum(axis=1) * (rank * rank).sum(axis=1))
    return np.where(enough, ts.ratio((place * rank).sum(axis=1), spreads), np.nan)


def _next_filled(values: ts.Array, filled: ts.Array) -> ts.Array:
    """For each window, the value of the next one that holds units; NaN after the last."""
    windows = filled.shape[1]
    places = np.where(filled, np.arange(windows), windows)
    from_here = np.minimum.accumulate(places[:, ::-1], axis=1)[:, ::-1]
    following = np.pad(from_here[:, 1:], ((0, 0), (0, 1)), constant_values=windows)
    padded = np.pad(values, ((0, 0), (0, 1)), constant_values=np.nan)
    return np.take_along_axis(padded, following, axis=1)


def _windows_holding(p: ts.Array, windows: int) -> tuple[ts.Array, ts.Array]:
    """Each unit lies in one run of windows: its first, and the one past its last."""
    low = p.min(axis=1, keepdims=True)
    high = p.max(axis=1, keepdims=True)
    width = (high - low) / 10
    opens = low + np.arange(windows) * ((high - width - low) / (windows - 1))
    opens[:, -1:] = high - width
    return _passed(opens + width, p, np.less), _passed(opens, p, np.less_equal)


def _passed(edges: ts.Array, p: ts.Array, before: np.ufunc) -> ts.Array:
    """How many of a row's evenly spaced edges come `before` each prediction."""
    windows = edges.shape[1]
    step = (edges[:, -1:] - edges[:, :1]) / (windows - 1)
    steps_in = np.nan_to_num(ts.ratio(p - edges[:, :1], step))
    nearest = steps_in.round().clip(0, windows - 1).astype(int)
    return np.asarray(nearest + before(np.take_along_axis(edges, nearest, axis=1), p))


def _count_inside(
    first: ts.Array, past: ts.Array, weights: ts.Array | None, windows: int
) -> ts.Array:
    """[cell, window] totals. Counting the runs' ends spares a [window, unit] table."""
    cells = len(first)
    row = np.arange(cells)[:, None] * (windows + 1)
    entering, leaving = (
        np.bincount((row + end).ravel(), weights, cells * (windows + 1)) for end in (first, past)
    )
    return (entering - leaving).reshape(cells, -1).cumsum(axis=1)[:, :-1]
