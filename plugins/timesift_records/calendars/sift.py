"""The public functions that make the representations for a run's `sift`."""

from collections.abc import Sequence
from typing import TypedDict, Unpack

from timesift_core.data import as_list
from timesift_records.calendars.durations import DurationLike, calendar_length
from timesift_records.calendars.grains import GrainLike
from timesift_records.calendars.representations import (
    AUTO,
    Grain,
    Lookback,
    Multigrain,
    RecurringLike,
)
from timesift_records.calendars.statistics import SensorStatsLike, by_sensor


class BinOptions(TypedDict, total=False):
    partial: str
    recurring: RecurringLike


class GrainOptions(BinOptions, total=False):
    stats: SensorStatsLike
    year_start: str


class LookbackOptions(TypedDict, total=False):
    lag: DurationLike
    bins: int
    stats: SensorStatsLike


def grain(
    grain: GrainLike,
    stats: SensorStatsLike = "mean",
    year_start: str = "01-01",
    **options: Unpack[BinOptions],
) -> Grain:
    """One calendar grain.

    Args:
        grain: A name such as "week", a length such as "10 days", or a function from local times
            to the starts of their bins.
        stats: The statistics of each bin, or a mapping that gives sensors their own.
        year_start: The month and day that seasons and years count from.
        options: `partial` and `recurring`, as in `grain_matrix`; here `partial` is "auto".

    Returns:
        A representation, for `sift` or a learner's `data`.

    Examples:
        >>> ts.grain("week", ["min", "max"]).label
        'week'
    """
    every, shares = by_sensor(stats)
    return Grain(grain, every, year_start, shares=shares, **options)


def grains(
    *names: GrainLike | Sequence[GrainLike],
    stats: SensorStatsLike = "mean",
    year_start: str = "01-01",
    **options: Unpack[BinOptions],
) -> tuple[Grain, ...]:
    """Several calendar grains.

    Args:
        names: The grains. "auto", the default, stands for all that give the record two bins,
            and "usual" for those of day, week, month and season that are no finer than it.
        stats: The statistics of each bin, or a mapping that gives sensors their own.
        year_start: The month and day that seasons and years count from.
        options: `partial` and `recurring`, as in `grain_matrix`; here `partial` is "auto".

    Returns:
        A representation for each name.

    Examples:
        >>> [each.label for each in ts.grains("day", "10 days", stats="max")]
        ['day', '10 days']
    """
    return tuple(grain(name, stats, year_start, **options) for name in as_list(names or AUTO))


def native(stats: SensorStatsLike = "mean") -> Grain:
    """The record unreduced.

    Args:
        stats: The statistics of each bin, or a mapping that gives sensors their own.

    Returns:
        A representation with a bin for each instant.

    Examples:
        >>> ts.native().label
        'native'
    """
    return grain("native", stats)


def multigrain(
    names: GrainLike | Sequence[GrainLike] = AUTO, *more: GrainLike, **options: Unpack[GrainOptions]
) -> Multigrain:
    """The bins of several grains as one candidate.

    Args:
        names: A grain or a list of them; "auto" stands for all that give the record two bins.
        more: Further grains.
        options: Those of `grains`.

    Returns:
        A representation that is a table, with no order in time.

    Examples:
        >>> [part.label for part in ts.multigrain("week", "month").parts]
        ['week', 'month']
    """
    return Multigrain(grains(names, *more, **options))


def lookback(
    span: DurationLike, lag: DurationLike = "0 days", bins: int = 1, stats: SensorStatsLike = "mean"
) -> Lookback:
    """A stretch of time before each target's own.

    Args:
        span: Its length, such as "90 days". Whole months and years follow the calendar.
        lag: How long before the target's time it ends.
        bins: The number of equal parts to cut it into.
        stats: The statistics of each bin, or a mapping that gives sensors their own.

    Returns:
        A representation, for a run that has a `target_time`.

    Examples:
        >>> ts.lookback("3 months", lag="1 week", bins=9).label
        'last 3 months lag 7 days in 9'
    """
    length, before = calendar_length(span, "span"), calendar_length(lag, "lag")
    every, shares = by_sensor(stats)
    return Lookback(length.micros, before.micros, bins, every, length.months, before.months, shares)


def lookbacks(
    *spans: DurationLike | Sequence[DurationLike], **options: Unpack[LookbackOptions]
) -> tuple[Lookback, ...]:
    """Lookbacks of several lengths.

    Args:
        spans: The lengths.
        options: Those of `lookback`.

    Returns:
        A representation for each span.

    Examples:
        >>> [each.label for each in ts.lookbacks("1 week", "1 month")]
        ['last 7 days', 'last 1 month']
    """
    return tuple(lookback(span, **options) for span in as_list(spans))
