"""Estimates missing stretches from the other units at that time, plus the unit's own offset.

No response is used. Offsets come from the weeks before a gap, so a filled value holds nothing
from after its own time; a gap at a unit's very start borrows the first weeks that its targets may
read.
"""

import attrs
import numpy as np

from timesift_core.data import Array, counted
from timesift_records.cleaning.problems import Problem
from timesift_records.cleaning.record import Record
from timesift_records.cleaning.series import Series
from timesift_records.files.zones import DAY, instant_labels

_MEMORY = 30 * DAY
_MOST_CELLS = 100_000_000


@attrs.frozen(eq=False)
class _Estimates:
    """What each unit would have read in each slot: `common[slot] + offset[slot, unit]`."""

    origin: int
    step: int
    common: Array
    offset: Array
    limits: tuple[float, float]

    def at(self, unit: int, times: Array, horizon: int) -> Array:
        slots, last = (times - self.origin) // self.step, len(self.common) - 1
        offsets = self.offset[slots.clip(0, last), unit]
        if np.isnan(offsets).any():
            first = int(np.isfinite(self.offset[:, unit]).argmax())
            settled = min(
                first + _MEMORY // self.step, (horizon - self.origin) // self.step - 1, last
            )
            offsets = np.where(np.isnan(offsets), self.offset[max(settled, 0), unit], offsets)
        estimates = (self.common[slots.clip(0, last)] + offsets).clip(*self.limits)
        return np.where((slots >= 0) & (slots <= last), estimates, np.nan)


def _estimates(record: Record, sensor: int, spans: Array) -> _Estimates:
    from timesift_records.cleaning import kernels

    sources = [record, record.donors] if record.donors else [record]
    first = max(min(each.span[0] for each in sources), min(record.span[0], int(spans.min())))
    last = min(max(each.span[1] for each in sources), max(record.span[1], int(spans.max())))
    usual = 1_000_000 * round(np.nanmedian(record.intervals[sensor]) * 86_400)
    units = sum(len(source.units) for source in sources)
    step = max(usual, (last - first) * units // _MOST_CELLS, 1)
    grid = np.full(((last - first) // step + 1, units), np.nan, np.float32)
    for source, base in zip(sources, (0, len(record.units))):
        for piece in source.clipped(first, last + 1).pieces:
            series = piece.series[sensor]
            for at, unit in enumerate(piece.units):
                slots = (series.time[series.span(at)] - first) // step
                grid[slots, base + unit] = series.value[series.span(at)]
    limits = float(np.nanmin(grid)), float(np.nanmax(grid))
    return _Estimates(first, step, kernels.track_offsets(grid, step / _MEMORY), grid, limits)


def _missing(times: Array, weights: Array, spans: Array) -> tuple[Array, Array]:
    """The times inside `spans` at which the logger should have read, and their weights."""
    intervals = 1_000_000 * np.maximum(1, np.round(weights.astype(float) * 86_400)).astype(np.int64)
    counts = np.r_[
        np.round(np.diff(times) / intervals[:-1]) - 1, (spans.max() - times[-1]) // intervals[-1]
    ]
    counts = counts.clip(0).astype(np.int64)
    source = np.repeat(np.arange(len(times)), counts)
    after = times[source] + intervals[source] * (
        np.arange(len(source)) + 1 - (counts.cumsum() - counts)[source]
    )
    before = times[0] - intervals[0] * np.arange((times[0] - spans.min()) // intervals[0], 0, -1)
    due, source = np.r_[before, after], np.r_[np.zeros(len(before), int), source]
    opened, closed = (np.searchsorted(np.sort(edge), due, side="right") for edge in spans.T)
    return due[opened > closed], weights[source[opened > closed]]


def fill(
    record: Record, units: Array, spans: Array, horizons: Array
) -> tuple[Record, list[Problem]]:
    """Fill each unit within its [opening, closing] `spans`, borrowing nothing past `horizons`."""
    problems, filled = [], [list(piece.series) for piece in record.pieces]
    for sensor, name in enumerate(record.sensors):
        estimates = _estimates(record, sensor, spans)
        for piece, out in zip(record.pieces, filled):
            series, parts = piece.series[sensor], []
            for at, unit in enumerate(piece.units.tolist()):
                own = [
                    array[series.span(at)] for array in (series.time, series.value, series.weight)
                ]
                if len(own[0]) and (mine := units == unit).any():
                    times, weights = _missing(own[0], own[2], spans[mine])
                    values = estimates.at(unit, times, int(horizons[mine].min()))
                    if (known := np.isfinite(values)).any():
                        where = np.searchsorted(own[0], times[known])
                        own = [
                            np.insert(a, where, b[known])
                            for a, b in zip(own, (times, values, weights))
                        ]
                        detail = f"{counted(known.sum(), 'reading')} estimated from the other units"
                        first, last = instant_labels(times[known][[0, -1]], record.zone)
                        problems.append(
                            Problem(
                                "filled", record.units[unit], detail, name, first, last, len(where)
                            )
                        )
                parts.append(own)
            counts = np.array([len(part[0]) for part in parts])
            time, value, weight = (record.keep(np.concatenate(each)) for each in zip(*parts))
            out[sensor] = Series(
                time, value, weight, counts.cumsum() - counts, counts.cumsum(), series.facts
            )
    pieces = [
        attrs.evolve(piece, series=tuple(series)) for piece, series in zip(record.pieces, filled)
    ]
    return attrs.evolve(record, pieces=pieces), problems
