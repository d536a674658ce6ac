"""Grain statistics."""

import attrs
import numpy as np

import timesift_core as ts
lazy from timesift_standard.kernels import variances

_READINGS_AT_ONCE = 4_000_000


@attrs.frozen
class OfReadings(ts.Statistic):
    """The mean, minimum or maximum of a bin's readings. The mean weighs each by its interval."""

    name: str = attrs.field(repr=False)

    def reduce(self, bins: ts.Bins) -> ts.Array:
        found: ts.Array = getattr(bins.summary, self.name)
        return found


@attrs.frozen
class OfDays(ts.Statistic):
    """The mean, minimum or maximum `across` a bin's days of each day's own `daily` one."""

    finest = "day"

    name: str = attrs.field(repr=False)
    across: str = attrs.field(repr=False)
    daily: str = attrs.field(repr=False)

    def reduce(self, bins: ts.Bins) -> ts.Array:
        found: ts.Array = getattr(bins.days, self.across)(getattr(bins.daily, self.daily))
        return found


@attrs.frozen
class Sum(ts.Statistic):
    """The total of the readings, such as rain. Missed readings count at the bin's mean."""

    name = "sum"

    def reduce(self, bins: ts.Bins) -> ts.Array:
        return np.asarray(bins.summary.sum * np.maximum(1, bins.due / bins.summary.n))


@attrs.frozen
class Sd(ts.Statistic):
    """The readings' standard deviation, each weighed by its interval; 0 for a single one."""

    name = "sd"

    def reduce(self, bins: ts.Bins) -> ts.Array:
        count = bins.summary.n
        variance = variances(bins.value, bins.weight, bins.readings.start, bins.readings.stop)
        return np.asarray(np.sqrt(variance * count / np.maximum(count - 1, 1)))


@attrs.frozen
class percentile(ts.Statistic):
    """The `q`-th percentile of the readings, interpolated linearly."""

    name = "percentile"

    q: float = ts.setting(50.0, 0, 100)

    def reduce(self, bins: ts.Bins) -> ts.Array:
        start = bins.readings.start
        sizes = bins.readings.stop - start
        found = np.full(len(start), np.nan)
        for size in np.unique(sizes[sizes > 0]):
            alike = np.flatnonzero(sizes == size)
            for some in np.array_split(alike, 1 + size * len(alike) // _READINGS_AT_ONCE):
                at = start[some, None] + np.arange(size)
                found[some] = self._of_rows(bins.value[at], bins.weight[at])
        return found

    def _of_rows(self, values: ts.Array, weights: ts.Array) -> ts.Array:
        found: ts.Array = np.percentile(values, self.q, axis=1)
        for row in np.flatnonzero(np.ptp(weights, axis=1)):  # the logger changed its interval
            found[row] = np.percentile(
                values[row], self.q, weights=weights[row], method="inverted_cdf"
            )
        return found


@attrs.frozen
class DailyRange(ts.Statistic):
    """The mean of each day's maximum less its minimum."""

    name = "daily_range"
    finest = "day"

    def reduce(self, bins: ts.Bins) -> ts.Array:
        return bins.days.mean(bins.daily.max - bins.daily.min)


def _total_over_days(bins: ts.Bins, daily: ts.Array) -> ts.Array:
    """A sum over a bin's days, in which a missing day counts at the others' mean."""
    return np.asarray(bins.days.mean(daily) * _days_due(bins))


def _days_due(bins: ts.Bins) -> ts.Array:
    return np.asarray(np.maximum(bins.days.stop - bins.days.start, np.floor(bins.length + 0.05)))


@attrs.frozen
class growing_degree_days(ts.Statistic):
    """The sum of the daily means' excess over `base`."""

    name = "growing_degree_days"
    finest = "day"
    unit = "°C"

    base: float = ts.setting(5.0)

    def reduce(self, bins: ts.Bins) -> ts.Array:
        return _total_over_days(bins, np.maximum(bins.daily.mean - self.base, 0))


@attrs.frozen
class freezing_degree_days(ts.Statistic):
    """The sum of the daily means' shortfall below `base`, as a positive number."""

    name = "freezing_degree_days"
    finest = "day"
    unit = "°C"

    base: float = ts.setting(0.0)

    def reduce(self, bins: ts.Bins) -> ts.Array:
        return _total_over_days(bins, np.maximum(self.base - bins.daily.mean, 0))


@attrs.frozen
class frost_days(ts.Statistic):
    """The number of days whose minimum is below `threshold`."""

    name = "frost_days"
    finest = "day"
    unit = "°C"

    threshold: float = ts.setting(0.0)

    def reduce(self, bins: ts.Bins) -> ts.Array:
        return _total_over_days(bins, bins.daily.min < self.threshold)


@attrs.frozen
class snow_cover_days(ts.Statistic):
    """The number of days on which a ground sensor stays cold and steady, as it does under snow.

    Args:
        max_temperature: The highest reading under snow.
        max_range: The most that readings differ under snow.
        days: A day counts if it is one of this many in a row, inside its bin, that together keep
            within both limits. myClim uses 3.
    """

    name = "snow_cover_days"
    finest = "day"
    unit = "°C"

    max_temperature: float = ts.setting(1.25)
    max_range: float = ts.setting(1.0, 0)
    days: int = ts.setting(1, 1)

    def reduce(self, bins: ts.Bins) -> ts.Array:
        if self.days == 1:
            return _total_over_days(bins, self._is_snow(bins.daily.min, bins.daily.max))
        if _days_due(bins).max() < self.days:
            raise ts.TimesiftError(
                f"no bin holds {self.days} days in a row. Use a coarser grain, or days=1."
            )
        lowest = _runs(bins.daily.min, self.days).min(axis=1)
        highest = _runs(bins.daily.max, self.days).max(axis=1)
        opens = np.flatnonzero(self._is_snow(lowest, highest))
        covered = _days_in_runs(bins, opens, self.days)
        return np.asarray(covered * _days_due(bins) / (bins.days.stop - bins.days.start))

    def _is_snow(self, lowest: ts.Array, highest: ts.Array) -> ts.Array:
        return np.asarray((highest <= self.max_temperature) & (highest - lowest <= self.max_range))


def _runs(daily: ts.Array, length: int) -> ts.Array:
    """A row for the run that each day opens, with NaN past the last day."""
    padded = np.append(daily, np.full(length, np.nan))
    return np.lib.stride_tricks.sliding_window_view(padded, length)


def _days_in_runs(bins: ts.Bins, opens: ts.Array, length: int) -> ts.Array:
    """How many of a bin's days lie in one of the runs that fit into it. Runs may overlap."""
    first = np.searchsorted(opens, bins.days.start)
    last = np.searchsorted(opens, bins.days.stop - length, "right") - 1
    new_days = np.minimum(np.diff(opens), length)
    so_far = np.concatenate([[0], new_days.cumsum(), [0]])
    return np.where(last >= first, length + so_far[last] - so_far[first], 0)


ALL: list[ts.Statistic | type[ts.Statistic]] = [
    Sum(),
    Sd(),
    DailyRange(),
    percentile,
    growing_degree_days,
    freezing_degree_days,
    frost_days,
    snow_cover_days,
    OfReadings("mean"),
    OfReadings("min"),
    OfReadings("max"),
    OfDays("cold_day", "min", "mean"),
    OfDays("warm_day", "max", "mean"),
    OfDays("mean_daily_min", "mean", "min"),
    OfDays("mean_daily_max", "mean", "max"),
]
