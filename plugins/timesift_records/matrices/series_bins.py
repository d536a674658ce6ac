"""What a statistic reads. Coarse bins are summarised from days, not from the readings again."""

from functools import cached_property

import attrs
import numpy as np

from timesift_core.contracts import Summary
from timesift_core.data import Array
from timesift_records.cleaning.series import Series
from timesift_records.cleaning.stretches import Stretches

_DAYS_AT_ONCE = 1_000_000


@attrs.frozen(eq=False)
class _DayTable:
    """The days that have readings. Unit `u` has those at `bounds[u]:bounds[u + 1]`."""

    summary: Summary
    opens: Array
    bounds: Array


@attrs.frozen(eq=False, slots=False)
class Days:
    """A series summarised by local day, once, for all the grains that read it."""

    series: Series
    edges: Array

    @cached_property
    def table(self) -> _DayTable:
        series = self.series
        stretches = []
        opens = []
        counts = [np.zeros(1, np.int64)]
        batch = max(1, _DAYS_AT_ONCE // len(self.edges))
        for first in range(0, len(series.start), batch):
            start = series.start[first : first + batch]
            stop = series.stop[first : first + batch]
            edges = np.tile(self.edges, (len(start), 1))
            days = Stretches.between(series.time, start, stop, edges)
            filled = days.stop > days.start
            stretches.append(np.stack([days.start[filled], days.stop[filled]]))
            opens.append(edges[:, :-1].ravel()[filled])
            counts.append(filled.reshape(len(start), -1).sum(axis=1))
        summary = Stretches(*np.hstack(stretches)).summarise(series.value, series.weight)
        return _DayTable(summary, np.concatenate(opens), np.cumsum(np.concatenate(counts)))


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
        return self.source.table.summary

    @property
    def due(self) -> Array:
        found = self.summary
        return np.asarray(np.floor(self.length * found.n / np.maximum(found.covered, 1e-12) + 1e-3))

    @cached_property
    def readings(self) -> Stretches:
        series = self.source.series
        start, stop = series.start[self.units], series.stop[self.units]
        return Stretches.between(series.time, start, stop, self.edges)

    @cached_property
    def days(self) -> Stretches:
        if not self.whole_days:
            raise ValueError('it reads daily summaries, so it must declare finest = "day"')
        table = self.source.table
        start, stop = table.bounds[self.units], table.bounds[self.units + 1]
        return Stretches.between(table.opens, start, stop, self.edges)

    @cached_property
    def summary(self) -> Summary:
        if not self.whole_days:
            return self.readings.summarise(self.value, self.weight)
        daily = self.daily
        days = self.days
        each_day = np.arange(len(daily.n))
        if np.array_equal(days.start, each_day) and np.array_equal(days.stop, each_day + 1):
            return daily
        means = days.summarise(daily.mean, daily.covered)
        counts = np.append(0, np.cumsum(daily.n))
        return Summary(
            counts[days.stop] - counts[days.start],
            means.covered,
            means.mean,
            days.sum(daily.sum),
            days.min(daily.min),
            days.max(daily.max),
        )
