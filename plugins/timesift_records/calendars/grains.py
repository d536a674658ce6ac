"""Calendar grains: bins on the local clock that all units share."""

import datetime
import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from timesift_core.data import Array, TimesiftError
from timesift_records.calendars.layout import MAX_BINS, Layout, check_size
from timesift_records.cleaning.record import Record
from timesift_records.files.zones import DAY, from_clock, instant_labels, to_clock

Calendar: TypeAlias = Callable[[Array], ArrayLike]
"""Gives each local time the start of its bin."""
GrainLike: TypeAlias = str | Calendar
"""A grain's name, a length such as "10 days", or a calendar of one's own."""

GRAINS = ("native", "halfday", "day", "week", "month", "season", "year")
MONTHS = {"month": 1, "season": 3, "year": 12}
_STEPS = {"halfday": DAY // 2, "day": DAY, "week": 7 * DAY}
_MONDAY = 4 * DAY
_UNITS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}
_UNITS |= {"min": 1 / 1440, "h": 1 / 24, "d": 1, "w": 7}


def month_day(text: Any, what: str = "year_start") -> tuple[int, int]:
    """The month and day in "MM-DD", which must exist in every year."""
    found = re.fullmatch(r"(\d\d?)-(\d\d?)", str(text))
    try:
        date = datetime.date(2001, int(found[1]), int(found[2]))  # type: ignore[index]
    except (TypeError, ValueError):
        raise TimesiftError(
            f"{what} must be a month and day that every year has, like '09-01', not {text!r}."
        ) from None
    return date.month, date.day


def duration(given: Any, what: str = "length") -> int:
    """Microseconds from a timedelta, or text such as "10 days". A month is 30 days."""
    if isinstance(given, datetime.timedelta | np.timedelta64) and given >= np.timedelta64(0):
        return int(pd.Timedelta(given) // pd.Timedelta(microseconds=1))
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([a-z]+?)s?", str(given).strip().lower())
    if not found or found[2] not in _UNITS or float(found[1]) * _UNITS[found[2]] > 365_000:
        raise TimesiftError(
            f"The {what} must be a length of time such as '10 days', not {given!r}."
        )
    return round(float(found[1]) * _UNITS[found[2]] * DAY)


def fixed_step(grain: str) -> int:
    step = _STEPS.get(grain) or duration(grain, "grain")
    if step == 0:
        raise TimesiftError(f"Grain {grain!r} has no length.")
    return step


def on_day(months: Array, day: int) -> Array:
    """That day of each month, or the month's last if it is shorter."""
    return np.asarray(
        np.minimum(months.astype("M8[D]") + (day - 1), (months + 1).astype("M8[D]") - 1)
    )


def clock_edges(grain: str, first: Any, last: Any, year_start: str = "01-01") -> Array:
    """Local clock times of the bin edges, from at or before `first` to after `last`."""
    month, day = (1, 1) if grain == "month" else month_day(year_start)
    origin = (first.astype("M8[Y]") - 1).astype("M8[M]") + (month - 1)
    if grain in MONTHS:
        edges = on_day(np.arange(origin, last.astype("M8[M]") + 14, MONTHS[grain]), day)
        edges = edges.astype("M8[us]")
    else:
        step, anchor = fixed_step(grain), _MONDAY
        if grain not in _STEPS:
            starts = on_day(origin + np.array([0, 12]), day).astype("M8[us]")
            anchor = int(starts[starts <= first][-1].astype(np.int64))
        low, high = ((np.array([first, last]).view(np.int64) - anchor) // step).tolist()
        check_size(grain, high - low + 1)
        edges = (anchor + step * np.arange(low, high + 2)).view("M8[us]")
    low, high = np.searchsorted(edges, np.array([first, last]), side="right")
    return edges[low - 1 : high + 1]


def day_edges(record: Record) -> Array:
    """The instants of the local midnights around every reading."""
    first, last = to_clock(record.span[:2], record.zone).astype("M8[D]")
    return from_clock(np.arange(first, last + 2), record.zone)


def calendar_layout(record: Record, grain: Any, year_start: str, drop_partial: bool) -> Layout:
    first, last, end = record.span
    if grain == "native":
        edges = np.append(record.instants(MAX_BINS), end)
        check_size(grain, len(edges) - 1)
    elif callable(grain):
        edges = _custom_edges(record, grain)
    else:
        opens, closes = to_clock([first, last], record.zone)
        # A day that the clock skipped altogether is no bin.
        edges = np.unique(from_clock(clock_edges(grain, opens, closes, year_start), record.zone))
    partial = (edges[:-1] < first) | (edges[1:] > end)
    if drop_partial:
        if partial.all():
            raise TimesiftError(
                f"Every bin of grain {getattr(grain, '__name__', grain)!r} reaches outside the "
                "record. Use partial='keep' or a finer grain."
            )
        edges, partial = edges[int(partial[0]) : len(edges) - int(partial[-1])], partial[~partial]
    clock = to_clock(edges, record.zone)
    midnights = from_clock(clock.astype("M8[D]"), record.zone) == edges
    return Layout(
        edges[None],
        instant_labels(edges[:-1], record.zone),
        np.diff(edges) / DAY,
        whole_days=grain != "native" and bool((midnights | (edges > last)).all()),
        bin_start=clock[:-1],
        partial=partial,
        within=(first, end),
        instants=grain == "native",
    )


def _custom_edges(record: Record, calendar: Callable[[Array], Any]) -> Array:
    """Edges from a function of local times. One more call finds whether the last bin is whole."""
    instants = record.instants(100 * MAX_BINS)

    def starts(moments: Array) -> Array:
        clock = to_clock(moments, record.zone)
        found = pd.DatetimeIndex(calendar(clock)).tz_localize(None).to_numpy("M8[us]")
        if found.shape != clock.shape or not (found <= clock).all():
            raise ValueError("it must give each time the start of its bin, which is no later")
        return from_clock(found, record.zone)

    end = record.span[2]
    try:
        opened = starts(np.append(instants, end))
    except Exception as error:
        raise TimesiftError(f"The custom calendar failed: {error}") from error
    moved = np.flatnonzero(np.diff(opened[:-1]))
    if (opened[moved + 1] <= instants[moved]).any():
        raise TimesiftError("The custom calendar's bins overlap. Each must be one stretch of time.")
    closing = opened[-1] if opened[-1] > instants[-1] else end + 1
    return np.concatenate([opened[:1], opened[moved + 1], [closing]])
