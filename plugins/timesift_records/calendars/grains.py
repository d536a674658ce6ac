"""Calendar grains: bins on the local clock that all units share."""

import contextlib
import datetime
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from timesift_core.data import Array, Column, TimesiftError
from timesift_records.calendars.durations import duration
from timesift_records.calendars.layout import MAX_BINS, Layout, check_size
from timesift_records.cleaning.record import Record
from timesift_records.files.faults import is_machine_fault
from timesift_records.files.zones import (
    DAY,
    ONE_DAY,
    ONE_MONTH,
    from_clock,
    instant_labels,
    to_clock,
)

type Calendar = Callable[[Array], Array | pd.DatetimeIndex | Column]
"""Gives each local time the start of its bin."""
type GrainLike = str | Calendar
"""A grain's name, a length such as "10 days", or a calendar of one's own."""

GRAINS = ("native", "halfday", "day", "week", "month", "season", "year")
MONTHS = {"month": 1, "season": 3, "year": 12}
_STEPS = {"halfday": DAY // 2, "day": DAY, "week": 7 * DAY}
_MONDAY = 4 * DAY
_STUB = 0.1


def grains_from(finest: str) -> tuple[str, ...]:
    """That grain and the coarser ones."""
    return GRAINS[GRAINS.index(finest) :]


def month_day(text: str, what: str = "year_start") -> tuple[int, int]:
    """The month and day in "MM-DD", which must exist in every year."""
    if found := re.fullmatch(r"(\d\d?)-(\d\d?)", str(text)):
        with contextlib.suppress(ValueError):
            date = datetime.date(2001, int(found[1]), int(found[2]))
            return date.month, date.day
    raise TimesiftError(
        f"{what} must be a month and day that every year has, like '09-01', not {text!r}."
    )


def fixed_step(grain: str) -> int:
    step = _STEPS.get(grain) or duration(grain, "grain")
    if step == 0:
        raise TimesiftError(f"Grain {grain!r} has no length.")
    return step


def on_day(months: Array, day: int) -> Array:
    """That day of each month, or the month's last if it is shorter."""
    last = (months + ONE_MONTH).astype("M8[D]") - ONE_DAY
    return np.asarray(np.minimum(months.astype("M8[D]") + (day - 1) * ONE_DAY, last))


def clock_edges(
    grain: str, first: np.datetime64, last: np.datetime64, year_start: str = "01-01"
) -> Array:
    """Local clock times of the bin edges, from at or before `first` to after `last`."""
    month, day = (1, 1) if grain == "month" else month_day(year_start)
    origin = first.astype("M8[Y]").astype("M8[M]") + (month - 1 - 12) * ONE_MONTH
    if grain in MONTHS:
        beyond = last.astype("M8[M]") + 14 * ONE_MONTH
        edges = on_day(np.arange(origin, beyond, MONTHS[grain] * ONE_MONTH), day).astype("M8[us]")
    else:
        step = fixed_step(grain)
        anchor = _MONDAY
        if grain not in _STEPS:
            starts = on_day(origin + np.array([0, 12], "m8[M]"), day).astype("M8[us]")
            anchor = int(starts[starts <= first][-1].astype(np.int64))
        low, high = ((np.array([first, last]).view(np.int64) - anchor) // step).tolist()
        check_size(grain, high - low + 1)
        edges = (anchor + step * np.arange(low, high + 2)).view("M8[us]")
    low, high = np.searchsorted(edges, np.array([first, last]), side="right")
    return edges[low - 1 : high + 1]


def day_edges(record: Record) -> Array:
    """The instants of the local midnights around every reading."""
    first, last = to_clock([record.span.first, record.span.last], record.zone).astype("M8[D]")
    return from_clock(np.arange(first, last + 2 * ONE_DAY, ONE_DAY), record.zone)


def _edges(record: Record, grain: GrainLike, year_start: str) -> Array:
    if callable(grain):
        return _custom_edges(record, grain)
    if grain == "native":
        edges = np.append(record.instants(MAX_BINS), record.span.end)
        check_size(grain, len(edges) - 1)
        return edges
    first, last = to_clock([record.span.first, record.span.last], record.zone)
    # A day that the clock skipped altogether is no bin.
    return np.unique(from_clock(clock_edges(grain, first, last, year_start), record.zone))


def calendar_layout(record: Record, grain: GrainLike, year_start: str, partial_bins: str) -> Layout:
    span = record.span
    edges = _edges(record, grain, year_start)
    partial = (edges[:-1] < span.first) | (edges[1:] > span.end)
    if partial_bins == "drop":
        if partial.all():
            raise TimesiftError(
                f"Every bin of grain {getattr(grain, '__name__', grain)!r} reaches outside the "
                "record. Use partial='keep' or a finer grain."
            )
        edges = edges[int(partial[0]) : len(edges) - int(partial[-1])]
        partial = partial[~partial]
    clock = to_clock(edges, record.zone)
    midnights = from_clock(clock.astype("M8[D]"), record.zone) == edges
    return Layout(
        edges[None],
        instant_labels(edges[:-1], record.zone),
        np.diff(edges) / DAY,
        whole_days=grain != "native" and bool((midnights | (edges > span.last)).all()),
        bin_start=clock[:-1],
        partial=partial,
        within=(span.first, span.end),
        instants=grain == "native",
        stubs=_stubs(record, edges) if partial_bins == "auto" else None,
    )


def _stubs(record: Record, edges: Array) -> Array | None:
    """The bins of which the record holds under a tenth, or less than most of a day."""
    lengths = np.diff(edges)
    inside = np.diff(edges.clip(record.span.first, record.span.end))
    # A slow logger's reading may stand anywhere in its bin.
    is_finer = lengths > 1.5 * DAY * np.nanmax(record.intervals)
    least = np.maximum(_STUB * lengths, record.rules.min_coverage * np.minimum(lengths, DAY))
    stubs = is_finer & (inside < least)
    return None if stubs.all() else stubs


def bin_starts(calendar: Calendar, clock: Array) -> Array:
    """What a custom calendar gives these local times."""
    try:
        found = pd.DatetimeIndex(calendar(clock)).tz_localize(None).to_numpy("M8[us]")
        if found.shape != clock.shape or not (found <= clock).all():
            raise ValueError("it must give each time the start of its bin, which is no later")
    except Exception as error:
        if is_machine_fault(error):
            raise
        raise TimesiftError(f"The custom calendar failed: {error}") from error
    return found


def _custom_edges(record: Record, calendar: Calendar) -> Array:
    """The calendar is also asked about the record's end, to find whether the last bin is whole."""
    instants = record.instants(100 * MAX_BINS)
    end = record.span.end
    clock = to_clock(np.append(instants, end), record.zone)
    opened = from_clock(bin_starts(calendar, clock), record.zone)
    moved = np.flatnonzero(np.diff(opened[:-1]))
    if (opened[moved + 1] <= instants[moved]).any():
        raise TimesiftError("The custom calendar's bins overlap. Each must be one stretch of time.")
    closing = opened[-1] if opened[-1] > instants[-1] else end + 1
    return np.concatenate([opened[:1], opened[moved + 1], [closing]])
