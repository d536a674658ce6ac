"""Readings that stand for a stretch of time: those stamped at its end, and single events."""

import datetime
from collections.abc import Collection, Sequence

import attrs
import numpy as np
from numpy.typing import ArrayLike

from timesift_core.data import Array
from timesift_records.cleaning.problems import Problem
from timesift_records.cleaning.record import Record, picked
from timesift_records.cleaning.series import Series, weighed
from timesift_records.files.zones import DAY, ONE_DAY, from_clock, to_clock
from timesift_records.reading.scratch import Scratch

_HOUR = DAY // 24
_SECOND = 1_000_000


def by_their_stamps(
    series: Sequence[Series], closing: Array, zone: datetime.tzinfo | None, scratch: Scratch
) -> tuple[list[Series], list[int]]:
    """Totals and averages at the start of their interval, and samples at their instant.

    Args:
        closing: [sensor, unit], where the times close their intervals.

    Returns:
        The series, and the units that lost a reading at an edge. A logger's first interval has no
        sample and its last sample opens no interval, which would leave a bin half empty.
    """
    start = np.array([each.start for each in series])
    stop = np.array([each.stop for each in series])
    several = stop > start + 1
    firsts = np.array([picked(each, each.time, each.start) for each in series])
    lasts = np.array([picked(each, each.time, each.stop - 1) for each in series])
    steps = _microseconds([picked(each, each.weight, each.start) for each in series])
    totals = closing & several & (steps < 1.1 * DAY)
    samples = ~closing & several
    cut = []
    for unit in np.flatnonzero(totals.any(axis=0) & samples.any(axis=0)).tolist():
        opens = firsts[:, unit] - steps[:, unit]
        early = totals[:, unit] & (firsts[:, unit] == firsts[samples[:, unit], unit].min())
        early &= to_clock(opens, zone).astype(np.int64) % DAY != 0
        late = samples[:, unit] & (lasts[:, unit] == lasts[totals[:, unit], unit].max())
        start[:, unit] += early
        stop[:, unit] -= late
        cut += [unit] * bool(early.any() or late.any())
    moved = (
        _at_their_starts(each, own, zone, scratch) if own.any() else each
        for each, own in zip(series, closing)
    )
    return [attrs.evolve(each, start=a, stop=b) for each, a, b in zip(moved, start, stop)], cut


def _microseconds(days: ArrayLike) -> Array:
    return np.asarray(_SECOND * np.round(np.asarray(days, float) * 86_400), np.int64)


def _at_their_starts(
    series: Series, units: Array, zone: datetime.tzinfo | None, scratch: Scratch
) -> Series:
    """The marked units' readings, each at the time of the one before, or one interval earlier."""
    time = series.time.copy()
    for unit in np.flatnonzero(units & series.filled):
        own = series.span(unit)
        ends = series.time[own]
        interval = _microseconds(series.weight[own])
        steps = np.diff(ends, prepend=ends[0] - interval[0])
        time[own] = ends - np.where(steps < 1.5 * interval, steps, interval)
        if abs(interval[0] - DAY) <= _HOUR:
            # A day's total that starts in the evening, as on another clock, is the next day's.
            nearest = (to_clock(time[own], zone) + np.timedelta64(12, "h")).astype("M8[D]")
            time[own] = np.maximum(time[own], from_clock(nearest, zone))
        if 28 * DAY <= interval[0] <= 31 * DAY:
            # A month ends on its last day or the next one's first, as its writer pleases.
            months = (to_clock(ends, zone) - ONE_DAY).astype("M8[M]")
            if ((to_clock(ends, zone) + ONE_DAY).astype("M8[M]") > months).all():
                time[own] = from_clock(months.astype("M8[us]"), zone)
    return attrs.evolve(series, time=scratch.keep(time), was_moved=units)


def hourly_totals(record: Record, sensors: Collection[str]) -> Record:
    """Each event counted in its hour, with 0 in all other hours of the record's days."""
    days = to_clock([record.span.first, record.span.last], record.zone).astype("M8[D]")
    opens, closes = from_clock(days + np.array([0, 1], "m8[D]"), record.zone)
    hours = np.arange(opens, closes, _HOUR)

    def totals(series: Series) -> Series:
        units = np.flatnonzero(series.filled)
        spans = map(series.span, units)
        sums = [
            np.bincount((series.time[own] - opens) // _HOUR, series.value[own], len(hours))
            for own in spans
        ]
        stop = (series.filled * len(hours)).cumsum()
        values = np.concatenate([np.empty(0), *sums])
        return weighed(
            np.tile(hours, len(units)),
            values,
            stop - series.filled * len(hours),
            stop,
            record.scratch,
            series.extremes,
        )

    pieces = [
        attrs.evolve(
            piece,
            series=tuple(
                totals(each) if name in sensors else each
                for name, each in zip(record.sensors, piece.series)
            ),
        )
        for piece in record.pieces
    ]
    return attrs.evolve(record, pieces=pieces)


def event_records(record: Record) -> list[Problem]:
    """Sensors that only ever log one amount, now and then, as a tipping bucket does."""
    found = []
    for piece in record.pieces:
        for sensor, series in zip(record.sensors, piece.series):
            halting = series.pace.largest_step > 50 * np.maximum(series.pace.smallest_step, 1)
            low, high = series.extremes.T
            for at in np.flatnonzero(series.filled & halting & (low > 0) & (high <= 20 * low)):
                sizes = np.unique(series.value[series.span(at)]) / low[at]
                if np.allclose(sizes, sizes.round(), atol=0.01) and sensor not in map(
                    record.rules.final_name, record.rules.events
                ):
                    detail = f"only multiples of {low[at]:g}, at irregular times"
                    found.append(
                        Problem("event record", record.units[piece.units[at]], detail, sensor)
                    )
    return record.in_order(found)
