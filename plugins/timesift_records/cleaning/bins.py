"""What a statistic reads. Coarse bins are summarised from days, not from the readings again."""

from collections.abc import Callable
from functools import cached_property

import attrs
import numpy as np

from timesift_core.contracts import Summary
from timesift_core.data import Array
from timesift_records.cleaning.series import Series, read_only


@attrs.frozen(eq=False)
class Stretches:
    """Implements `Segments`."""

    start: Array
    stop: Array

    @classmethod
    def between(cls, time: Array, start: Array, stop: Array, edges: Array) -> "Stretches":
        from timesift_records.cleaning import kernels

        found = kernels.locate(read_only(time), start, stop, edges)
        return cls(found[:, :-1].ravel(), found[:, 1:].ravel())

    def summarise(self, values: Array, weights: Array | None = None) -> Summary:
        from timesift_records.cleaning import kernels

        values = read_only(np.asarray(values, float))
        weights = values if weights is None else read_only(weights)
        if len(self.stop) and min(len(values), len(weights)) < self.stop.max():
            raise ValueError("reduce readings with `bins.readings`, and days with `bins.days`")
        columns = read_only(kernels.summarise(values, weights, self.start, self.stop))
        return Summary(self.stop - self.start, *columns)

    def sum(self, values: Array) -> Array:
        return self.summarise(values).sum

    def mean(self, values: Array, weights: Array | None = None) -> Array:
        return self.summarise(values, np.ones(len(values)) if weights is None else weights).mean

    def min(self, values: Array) -> Array:
        return self.summarise(values).min

    def max(self, values: Array) -> Array:
        return self.summarise(values).max

    def each(self, function: Callable[[Array], float], values: Array) -> Array:
        spans = zip(self.start.tolist(), self.stop.tolist())
        return np.array([function(values[a:b]) if b > a else np.nan for a, b in spans], float)


@attrs.frozen(eq=False, slots=False)
class Days:
    """A series summarised by local day, once, for all the grains that read it."""

    series: Series
    edges: Array

    @cached_property
    def table(self) -> tuple[Summary, Array, Array]:
        """The summary, each day's opening instant, and where each unit's days begin."""
        series, summaries, opened, counts = self.series, [], [], [np.zeros(1, np.int64)]
        batch = max(1, 1_000_000 // len(self.edges))
        for first in range(0, len(series.start), batch):
            start, stop = series.start[first : first + batch], series.stop[first : first + batch]
            edges = np.tile(self.edges, (len(start), 1))
            days = Stretches.between(series.time, start, stop, edges)
            filled = days.stop > days.start
            summaries.append(np.stack([days.start[filled], days.stop[filled]]))
            opened.append(edges[:, :-1].ravel()[filled])
            counts.append(filled.reshape(len(start), -1).sum(axis=1))
        summary = Stretches(*np.hstack(summaries)).summarise(series.value, series.weight)
        return summary, np.concatenate(opened), np.cumsum(np.concatenate(counts))


@attrs.frozen(eq=False, slots=False)
class SeriesBins:
    """Implements `Bins` for the given units of a series, each with its row of edges."""

    source: Days
    units: Array
    edges: Array
    whole_days: bool
    length: Array

    @property
    def value(self) -> Array:
        return self.source.series.value

    @property
    def weight(self) -> Array:
        return self.source.series.weight

    @property
    def daily(self) -> Summary:
        return self.source.table[0]

    @property
    def due(self) -> Array:
        found = self.summary
        return np.asarray(np.floor(self.length * found.n / np.maximum(found.covered, 1e-12) + 1e-3))

    @cached_property
    def readings(self) -> Stretches:
        series, units = self.source.series, self.units
        return Stretches.between(series.time, series.start[units], series.stop[units], self.edges)

    @cached_property
    def days(self) -> Stretches:
        if not self.whole_days:
            raise ValueError('it reads daily summaries, so it must declare finest = "day"')
        _, opened, begins = self.source.table
        return Stretches.between(opened, begins[self.units], begins[self.units + 1], self.edges)

    @cached_property
    def summary(self) -> Summary:
        if not self.whole_days:
            return self.readings.summarise(self.value, self.weight)
        daily, days = self.daily, self.days
        means, counts = days.summarise(daily.mean, daily.covered), np.append(0, np.cumsum(daily.n))
        return Summary(
            counts[days.stop] - counts[days.start],
            means.covered,
            means.mean,
            days.sum(daily.sum),
            days.min(daily.min),
            days.max(daily.max),
        )
