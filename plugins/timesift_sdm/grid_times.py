"""A grid's times, on the standard calendar and on the clock of a run."""

import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy import xarray as xr

import timesift_core as ts

_DAY = pd.Timedelta(days=1)
_SHORTEST_MONTH = pd.Timedelta(days=28)


class Timeline(NamedTuple):
    """The `times` to read, the grid's `steps` that hold them, and the `zone` that bins follow."""

    times: pd.DatetimeIndex
    steps: ts.Array | slice
    zone: datetime.tzinfo | None


def holds_times(index: pd.Index[Any]) -> bool:
    return isinstance(index, pd.DatetimeIndex | xr.CFTimeIndex)


def timeline(run: ts.Run, index: pd.Index[Any]) -> Timeline:
    """Naive times are UTC, and bare dates are days of the run's own zone."""
    rules = run.recipe.rules
    source = run.recipe.source
    own = source.bins if source and source.bins != "as written" else None
    zone = ts.as_zone(rules.tz or rules.written_in or own)
    steps: ts.Array | slice = slice(None)
    if isinstance(index, pd.DatetimeIndex):
        times = index
    else:
        times, steps = _on_standard_calendar(index)
    times = times.as_unit("us")
    if times.tz is not None:
        times = times if zone is None else times.tz_convert(zone)
    elif _are_bare_dates(times):
        stamps = _stamped_for(run, times.normalize(), zone)
        # Where the clock repeats an hour, the first is meant.
        times = stamps.tz_localize(zone, np.ones(len(times), bool), "shift_forward")
    elif rules.written_in is not None:
        times = times.tz_localize("UTC")
    if zone is None and source and source.unknown_clock and not _are_bare_dates(times):
        raise ts.TimesiftError(
            f"The run's readings are in {source.unknown_clock!r}, which could be more than one "
            "clock, so the grid's times cannot be put on it. Fit it again with `written_in`."
        )
    return Timeline(times, steps, zone)


def _are_bare_dates(times: pd.DatetimeIndex) -> bool:
    return set((times - times.normalize()).unique()) in ({0 * _DAY}, {_DAY / 2})


def _stamped_for(
    run: ts.Run, days: pd.DatetimeIndex, zone: datetime.tzinfo | None
) -> pd.DatetimeIndex:
    """A time on each day that the run's period includes, as that may open or close at any hour."""
    spans = (each.within for periods in run.recipe.periods.values() for each in periods)
    within = next(filter(None, spans), None)
    if within is None:
        return days
    opens, closes = (
        pd.to_datetime(list(within), unit="us", utc=True).tz_convert(zone).tz_localize(None)
    )
    stamps = days + (opens - opens.normalize())
    return pd.DatetimeIndex(np.where((days < closes) & (stamps >= closes), days, stamps))


def _on_standard_calendar(index: pd.Index[Any]) -> tuple[pd.DatetimeIndex, ts.Array]:
    """A model's times as real ones, each with its position in the grid."""
    interval = pd.Timedelta(min(np.diff(np.unique(index)), default=_DAY))
    try:
        steps = _converted(index, by_date=interval >= _SHORTEST_MONTH)
        if interval <= _DAY:
            steps = _with_absent_days(steps, _days_of_calendar(index))
    except ValueError as error:
        raise ts.TimesiftError(
            f"The grid's dates cannot be put on the standard calendar: {error}"
        ) from error
    return pd.DatetimeIndex(steps.index), steps.to_numpy()


def _converted(index: pd.Index[Any], by_date: bool = False) -> pd.Series[int]:
    """Positions by real time. Converting these, not the readings, leaves the grid unread."""
    positions = xr.DataArray(np.arange(len(index)), {"time": index})
    found = positions.convert_calendar(
        "proleptic_gregorian", align_on="date" if by_date else "year", use_cftime=False
    )
    if by_date and len(found) < len(index):  # a month stamped on 30 February
        return _converted(index)
    return pd.Series(found.to_numpy(), found.indexes["time"])


def _days_of_calendar(index: pd.Index[Any]) -> pd.DatetimeIndex:
    """The real days onto which the model's calendar falls, in the years of these times."""
    first, last = min(index), max(index)
    days = xr.date_range(
        f"{first.year:04}-01-01",
        f"{last.year + 1:04}-01-01",
        calendar=first.calendar,
        use_cftime=True,
    )
    return pd.DatetimeIndex(_converted(days).index)


def _with_absent_days(steps: pd.Series[int], days: pd.DatetimeIndex) -> pd.Series[int]:
    """A day that the calendar lacks repeats the day before. One that the file lacks stays a gap."""
    tomorrow = pd.DatetimeIndex(steps.index) + _DAY
    is_absent = ~tomorrow.normalize().isin(days)
    return pd.concat([steps, steps.set_axis(tomorrow)[is_absent]]).sort_index()
