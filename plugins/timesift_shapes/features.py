"""Summaries of each unit's series: its level at several resolutions, its shape and its spread."""

import attrs
import numpy as np

import timesift_core as ts

STRETCHES = (1, 4, 12, 52)
_QUANTILES = np.array([0, 0.1, 0.25, 0.5, 0.75, 0.9, 1])


def stretch_means(series: ts.Array, most: int) -> ts.Array:
    """[unit, stretch] means over runs of bins that are as equal as can be."""
    bins = series.shape[1]
    if bins <= most:
        return series
    edges = np.linspace(0, bins, most + 1).round().astype(int)
    return np.asarray(np.add.reduceat(series, edges[:-1], axis=1) / np.diff(edges))


def quantiles(series: ts.Array) -> ts.Array:
    """Read off one sort, which takes a fifth of the time of `np.quantile`."""
    ordered = np.sort(series, axis=1)
    positions = _QUANTILES * (series.shape[1] - 1)
    below = ordered[:, np.floor(positions).astype(int)]
    above = ordered[:, np.ceil(positions).astype(int)]
    return np.asarray(below + positions % 1 * (above - below))


def series_of(x: ts.TimesiftMatrix) -> list[ts.Array]:
    """Each channel's [unit, bin] values."""
    return list(np.ascontiguousarray(x.values.transpose(2, 0, 1), float)) if x.bins else []


def has_shape(x: ts.TimesiftMatrix) -> bool:
    return x.sequential and len(x.bins) > 1


def _summaries(series: ts.Array) -> ts.Array:
    counts = sorted({min(count, series.shape[1]) for count in STRETCHES})
    twelfths = stretch_means(series, 12)
    return np.hstack(
        [
            *(stretch_means(series, count) for count in counts),
            np.diff(twelfths),
            twelfths.cumsum(axis=1),
            twelfths - twelfths.mean(axis=1, keepdims=True),
            quantiles(series),
            series.std(axis=1, keepdims=True),
        ]
    )


def feature_table(x: ts.TimesiftMatrix) -> ts.Array:
    """[unit, feature], channel by channel. Columns that are no series stay as they are."""
    tables = map(_summaries, series_of(x)) if has_shape(x) else series_of(x)
    return np.hstack([np.empty((len(x.units), 0)), *tables])


def spread_of(table: ts.Array) -> ts.Array:
    """Each column's sd; 0 where it varies by rounding alone."""
    spread = table.std(axis=0)
    return np.where(spread > 1e-12 * np.abs(table).max(axis=0), spread, 0)


@attrs.frozen
class Summariser:
    def apply(self, x: ts.TimesiftMatrix) -> ts.Array:
        return feature_table(x)


@attrs.frozen
class shape_features(ts.Transform):
    """What `extra_trees` reads, for any learner. Static predictors stay beside them.

    For each channel: the means of 1, 4, 12 and 52 stretches, as far as there are bins; of the 12,
    the differences, running sums and deviations from their mean; seven quantiles; and the sd.
    """

    name = "shape_features"
    model = Summariser
    gives_way = True

    def fit(self, task: ts.Training) -> Summariser:
        return Summariser()
