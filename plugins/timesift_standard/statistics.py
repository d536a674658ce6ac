"""Grain statistics."""

import attrs

import timesift_core as ts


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


ALL: list[ts.Statistic | type[ts.Statistic]] = [
    OfReadings("mean"),
    OfReadings("min"),
    OfReadings("max"),
    OfDays("cold_day", "min", "mean"),
    OfDays("warm_day", "max", "mean"),
    OfDays("mean_daily_min", "mean", "min"),
    OfDays("mean_daily_max", "mean", "max"),
]
