"""Readings that lie absurdly far from their sensor's others, and are no known code."""

import numpy as np

from timesift_core.data import Array, counted, sensible_range
from timesift_records.cleaning.problems import Problem
from timesift_records.cleaning.record import Record
from timesift_records.cleaning.series import Series
from timesift_records.files.zones import instant_labels

_SAMPLED = 20_000


def sample_of(record: Record, sensor: int) -> Array:
    """Readings spread evenly over each unit's, whatever pieces the record is in."""
    shares = np.linspace(0, 1, max(8, _SAMPLED // len(record.units)), endpoint=False)
    parts = []
    for piece in record.pieces:
        series = piece.series[sensor]
        start, count = series.start[series.filled], (series.stop - series.start)[series.filled]
        positions = start[:, None] + (count[:, None] * shares).astype(int)
        parts.append(series.value[positions[np.diff(positions, prepend=-1) > 0]])
    return np.concatenate(parts)


def absurd_values(record: Record, samples: list[Array]) -> list[Problem]:
    """A problem for each unit and sensor that has some."""
    lows = record.by_unit(lambda series: series.extremes[:, 0], float)
    highs = record.by_unit(lambda series: series.extremes[:, 1], float)
    found = []
    for sensor, sample in enumerate(samples):
        filled = record.extents.count[sensor] > 0
        low, high = sensible_range(
            np.concatenate([sample, lows[sensor, filled], highs[sensor, filled]])
        )
        beyond = filled & ((lows[sensor] < low) | (highs[sensor] > high))
        usual = sample[(low <= sample) & (sample <= high)]
        for piece in record.pieces:
            for at in np.flatnonzero(beyond[piece.units]):
                names = record.units[piece.units[at]], record.sensors[sensor]
                found.append(_problem(piece.series[sensor], at, (low, high), usual, names, record))
    return record.in_order(found)


def _problem(
    series: Series,
    at: np.integer,
    limits: tuple[float, float],
    usual: Array,
    names: tuple[str, str],
    record: Record,
) -> Problem:
    values = series.value[series.span(at)]
    # The limits are the last real values of a sample, so real ones may lie a little beyond them.
    middle = np.median(usual) if len(usual) else 0
    outside = (values < limits[0]) | (values > limits[1])
    farthest = values[outside][np.abs(values[outside] - middle).argmax()]
    absurd = outside & (np.abs(values - middle) > np.abs(farthest - middle) / 2)
    first, last = instant_labels(series.time[series.span(at)][absurd][[0, -1]], record.zone)
    others = f", where others lie from {usual.min():g} to {usual.max():g}" if len(usual) else ""
    detail = f"{counted(absurd.sum(), 'reading')} such as {farthest:.8g}{others},"
    return Problem("absurd value", names[0], detail, names[1], first, last, int(absurd.sum()))
