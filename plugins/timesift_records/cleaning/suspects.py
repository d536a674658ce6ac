"""Readings that look wrong but may be real: spikes, and loggers that part from all the others."""

import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from timesift_core.data import Array
from timesift_records.cleaning.absurd_values import sample_of
from timesift_records.cleaning.record import Record
from timesift_records.cleaning.stretches import runs_of

_AMOUNTS = r"(?i)rain|prec|prcp|light|lux|rad|ppfd|\bpar\b|wind|gust|flow"
_USUAL_STEPS = 6
_STEPS_SAMPLED = 2000
_FEWEST_UNITS = 5
_FEWEST_DAYS = 3
_SD_PER_MAD = 1.4826


class Spike(NamedTuple):
    sensor: int
    unit: int
    instant: int
    value: float
    around: float


class Parting(NamedTuple):
    """The days from `start` up to `stop`, in which a unit is off by about `by`."""

    sensor: int
    unit: int
    start: int
    stop: int
    by: float


def _steady_sensors(record: Record) -> list[int]:
    """Rain, light and wind come in bursts, and differ from place to place."""
    return [
        at
        for at, name in enumerate(record.sensors)
        if not re.search(_AMOUNTS, name) and (sample_of(record, at) == 0).mean() < 0.2
    ]


def spikes(record: Record) -> list[Spike]:
    """One or two readings that leap far from those around them, and come back."""
    found = []
    for sensor in _steady_sensors(record):
        own = [
            (int(piece.units[at]), piece.series[sensor], at)
            for piece in record.pieces
            for at in np.flatnonzero(record.extents.count[sensor, piece.units] > 4)
        ]
        if not own:
            continue
        steps = np.concatenate([_sampled_steps(each.value[each.span(at)]) for _, each, at in own])
        low, high = np.quantile(sample_of(record, sensor), [0.16, 0.84])
        limit = max(_USUAL_STEPS * np.quantile(steps, 0.95), (high - low) / 2)
        for unit, series, at in own if limit else ():
            values = series.value[series.span(at)]
            for reading, around in _leaps(values, limit):
                found.append(
                    Spike(sensor, unit, series.stamp(at, reading), values[reading], around)
                )
    return sorted(found)


def _leaps(values: Array, limit: float) -> Iterator[tuple[int, float]]:
    """The position of each, and the median of the five readings around it."""
    steps = np.flatnonzero(np.abs(np.diff(values)) > limit)
    near = np.unique(np.append(steps, steps + 1))
    middles = near.clip(2, len(values) - 3)
    around = np.median(values[middles[:, None] + np.arange(-2, 3)], axis=1)
    is_far = np.abs(values[near] - around) > limit
    return zip(near[is_far].tolist(), around[is_far].tolist())


def _sampled_steps(values: Array) -> Array:
    at = np.linspace(0, len(values) - 2, min(_STEPS_SAMPLED, len(values) - 1)).astype(int)
    return np.asarray(np.abs(values[at + 1] - values[at]))


def partings(record: Record, means: Array) -> list[Parting]:
    """From [sensor, unit, day] means. A plot may be steadily warm, so its own offset is allowed."""
    found = []
    for sensor in _steady_sensors(record):
        enough = np.isfinite(means[sensor]).sum(axis=0) >= _FEWEST_UNITS
        if not enough.any():
            continue
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            departure = np.where(enough, means[sensor], np.nan)
            departure -= np.nanmedian(departure, axis=0)
            unusual = departure - np.nanmedian(departure, axis=1, keepdims=True)
            far = _in_spreads(departure)
            apart = (far > 10) | ((far > 3) & (_in_spreads(unusual) > 6))
        for unit in np.flatnonzero(apart.sum(axis=1) >= _FEWEST_DAYS).tolist():
            for start, stop in _joined(runs_of(apart[unit])):
                if apart[unit, start:stop].sum() >= _FEWEST_DAYS:
                    by = float(np.nanmedian(departure[unit, start:stop]))
                    found.append(Parting(sensor, unit, start, stop, by))
    return found


def _in_spreads(departure: Array) -> Array:
    """In the units' spread of that day, or of a usual day if that is more."""
    size = np.abs(departure)
    by_day = _SD_PER_MAD * np.nanmedian(size, axis=0)
    spread = np.fmax(by_day, np.nanquantile(by_day, 0.75))
    return np.asarray(size / np.where(spread > 0, spread, np.inf))


def _joined(runs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Runs that are only a day or two apart, as one."""
    joined = runs[:1]
    for start, stop in runs[1:]:
        if start - joined[-1][1] < _FEWEST_DAYS:
            joined[-1] = joined[-1][0], stop
        else:
            joined.append((start, stop))
    return joined
