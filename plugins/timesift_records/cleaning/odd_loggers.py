"""Loggers that are slow or flat-lined, beside the record's other units."""

import numpy as np

from timesift_records.cleaning.problems import Problem
from timesift_records.cleaning.record import Record
from timesift_records.files.zones import DAY, instant_labels

_FLAT = 7 * DAY
_FLAT_READINGS = 24
_SLOWER = 3.5
_MINUTES_A_DAY = 1440


def slow_and_flat(record: Record) -> list[Problem]:
    found = [*_slow(record), *_flat(record)]
    return sorted(found, key=lambda each: record.sensors.index(each.channel))


def _slow(record: Record) -> list[Problem]:
    problems = []
    for sensor, intervals in zip(record.sensors, record.intervals):
        usual = np.nanmedian(intervals) if np.isfinite(intervals).any() else np.nan
        for unit in np.flatnonzero(intervals > _SLOWER * usual):
            detail = (
                f"a reading every {_MINUTES_A_DAY * intervals[unit]:.0f} minutes, "
                f"where most take {_MINUTES_A_DAY * usual:.0f}"
            )
            problems.append(Problem("slow logger", record.units[unit], detail, sensor))
    return problems


def _flat(record: Record) -> list[Problem]:
    lengths = record.by_unit(lambda series: series.pace.flat_length)
    starts = record.by_unit(lambda series: series.pace.flat_start)
    limit = np.maximum(_FLAT, _FLAT_READINGS * DAY * record.intervals)
    if len(record.units) > 2:
        # Weeks of one value are normal for rain, or under snow, if most units show them.
        limit = np.maximum(limit, 3 * np.median(lengths, axis=1, keepdims=True))
    problems = []
    for sensor, unit in np.argwhere(lengths >= limit):
        start = starts[sensor, unit]
        length = lengths[sensor, unit]
        first, last = instant_labels([start, start + length], record.zone)
        detail = f"one value for {length / DAY:.0f} days"
        problems.append(
            Problem("flat line", record.units[unit], detail, record.sensors[sensor], first, last)
        )
    return problems
