"""Faults that show only beside the other units: stray dates, slow and flat-lined loggers."""

import attrs
import numpy as np

from timesift_core.data import Array, counted
from timesift_records.cleaning.problems import Problem
from timesift_records.cleaning.record import Record
from timesift_records.cleaning.series import Series
from timesift_records.files.zones import DAY, instant_labels

_SILENCE = 7 * DAY
_FRAGMENT = 0.02
_FLAT = 7 * DAY
_SLOWER = 3.5


def with_oddities(record: Record, repair: bool, dated: bool) -> Record:
    """The record without its stray readings, and with every oddity among its problems.

    Strays are set aside even where they stop the run, or every other unit would get the blame
    for lacking readings on their dates.
    """
    bodies = np.zeros((len(record.sensors), len(record.units), 2), np.int64)
    for piece in record.pieces:
        for sensor, series in enumerate(piece.series):
            bodies[sensor, piece.units] = _bodies(series, record.extents[sensor, piece.units])
    filled = record.extents[..., 3] > 0
    if not dated and filled.any(axis=0).sum() >= 5:
        # A logger whose clock was never set lies wholly outside the others' period.
        opens, closes = np.median(bodies[filled], axis=0)
        apart = filled & (
            (bodies[..., 1] < opens - _SILENCE) | (bodies[..., 0] > closes + _SILENCE)
        )
        filled = filled & ~apart if apart.sum() <= 0.2 * filled.sum() else filled
    margin = 366 * DAY if dated else DAY
    low, high = bodies[filled, 0].min() - margin, bodies[filled, 1].max() + margin

    problems = list(record.problems)
    for piece in record.pieces:
        for sensor, series in enumerate(piece.series):
            first, last, _, count = record.extents[sensor, piece.units].T
            for at in np.flatnonzero((count > 0) & ((first < low) | (last > high))):
                times = series.time[series.span(at)]
                strays = times[(times < low) | (times > high)]
                detail = f"{counted(len(strays), 'reading')} far outside the record's period"
                kind = "stray dates left out" if repair or dated else "stray dates"
                problems.append(
                    _problem(
                        record, kind, piece.units[at], sensor, detail, strays[[0, -1]], len(strays)
                    )
                )
    record = record.clipped(int(low), int(high) + 1)
    return attrs.evolve(record, problems=(*problems, *_slow_and_flat(record)))


def _bodies(series: Series, extents: Array) -> Array:
    """Each unit's first and last instant, less small fragments beyond a long silence."""
    bodies = extents[:, :2].copy()
    for at in np.flatnonzero(series.facts[:, 1] > _SILENCE):
        times = series.time[series.span(at)]
        silence = max(_SILENCE, 20 * DAY * float(series.weight[series.start[at]]))
        cuts = np.r_[0, np.flatnonzero(np.diff(times) > silence) + 1, len(times)]
        if len(large := np.flatnonzero(np.diff(cuts) > max(1, _FRAGMENT * len(times)))):
            bodies[at] = times[cuts[large[0]]], times[cuts[large[-1] + 1] - 1]
    return bodies


def _slow_and_flat(record: Record) -> list[Problem]:
    problems = []
    for sensor, intervals in enumerate(record.intervals):
        usual = np.nanmedian(intervals) if np.isfinite(intervals).any() else np.nan
        for unit in np.flatnonzero(intervals > _SLOWER * usual):
            own, most = 1440 * intervals[unit], 1440 * usual
            detail = f"a reading every {own:.0f} minutes, where most take {most:.0f}"
            problems.append(_problem(record, "slow logger", unit, sensor, detail))
        for piece in record.pieces:
            series = piece.series[sensor]
            # Weeks of one value are normal for rain, or under snow, if most units show them.
            limit = max(_FLAT, 3 * np.median(series.facts[:, 2]) * (len(piece.units) > 2))
            flat = series.facts[:, 2] >= np.maximum(limit, 24 * DAY * intervals[piece.units])
            for at in np.flatnonzero(flat):
                length, start = series.facts[at, 2:]
                detail = f"one value for {length / DAY:.0f} days"
                problems.append(
                    _problem(
                        record,
                        "flat line",
                        piece.units[at],
                        sensor,
                        detail,
                        np.array([start, start + length]),
                    )
                )
    return problems


def _problem(
    record: Record,
    kind: str,
    unit: np.integer,
    sensor: int,
    detail: str,
    when: Array | None = None,
    n: int = 1,
) -> Problem:
    first, last = ("", "") if when is None else instant_labels(when, record.zone)
    return Problem(kind, record.units[unit], detail, record.sensors[sensor], first, last, n)
