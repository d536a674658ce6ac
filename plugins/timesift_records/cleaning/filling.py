"""Estimates missing stretches from the other units at that time, plus the unit's own offset.

No response is used. Offsets come from the weeks before a gap, so a filled value holds nothing
from after its own time; a gap at a unit's very start borrows the first weeks that its targets may
read.
"""

from typing import NamedTuple

import attrs
import numpy as np

from timesift_core.data import Array, counted
from timesift_records.cleaning.problems import Problem
from timesift_records.cleaning.record import Piece, Record
from timesift_records.cleaning.series import Series
from timesift_records.files.zones import DAY, instant_labels
lazy from timesift_records.cleaning.filling_kernel import track_offsets

_MEMORY = 30 * DAY
_MOST_CELLS = 100_000_000
_USUALLY_NONE = 0.1
_SECOND = 1_000_000


@attrs.frozen(eq=False)
class Needs:
    """What to fill: an entry for each span that a target reads.

    Attributes:
        units: The position in the record of the span's unit.
        horizons: The instant past which nothing may be borrowed.
    """

    units: Array
    opens: Array
    closes: Array
    horizons: Array

    def of(self, unit: int) -> Needs:
        own = self.units == unit
        return Needs(self.units[own], self.opens[own], self.closes[own], self.horizons[own])

    @property
    def reach(self) -> tuple[int, int]:
        """The first and last instant of any span."""
        edges = np.append(self.opens, self.closes)
        return int(edges.min()), int(edges.max())


class _Readings(NamedTuple):
    time: Array
    value: Array
    weight: Array


@attrs.frozen(eq=False)
class _Estimates:
    """What each unit would have read in each slot: `common[slot] + offset[slot, unit]`.

    Attributes:
        none: The slots in which an amount, such as rain or light, is 0 for all that read it.
    """

    origin: int
    step: int
    common: Array
    offset: Array
    limits: tuple[float, float]
    none: Array

    def at(self, unit: int, times: Array, horizon: int) -> Array:
        slots = (times - self.origin) // self.step
        last = len(self.common) - 1
        offsets = self.offset[slots.clip(0, last), unit]
        if np.isnan(offsets).any():
            first = int(np.isfinite(self.offset[:, unit]).argmax())
            readable = (horizon - self.origin) // self.step - 1
            settled = min(first + _MEMORY // self.step, readable, last)
            offsets = np.where(np.isnan(offsets), self.offset[max(settled, 0), unit], offsets)
        estimates = (self.common[slots.clip(0, last)] + offsets).clip(*self.limits)
        estimates[self.none[slots.clip(0, last)]] = 0
        return np.where((slots >= 0) & (slots <= last), estimates, np.nan)


def fill(record: Record, needs: Needs, sensors: Array) -> tuple[Record, list[Problem]]:
    """The record with estimates for the flagged sensors, and a note for each unit that got some."""
    problems: list[Problem] = []
    by_sensor = []
    for sensor, is_wanted in enumerate(sensors):
        if not is_wanted:
            by_sensor.append([piece.series[sensor] for piece in record.pieces])
            continue
        filler = _Filler(record, sensor, needs, _estimates(record, sensor, needs), problems)
        by_sensor.append([filler.series(piece) for piece in record.pieces])
    pieces = [Piece(piece.units, series) for piece, series in zip(record.pieces, zip(*by_sensor))]
    return attrs.evolve(record, pieces=pieces), record.in_order(problems)


@attrs.frozen
class _Filler:
    """Fills one sensor, and adds what it did to `problems`."""

    record: Record
    sensor: int
    needs: Needs
    estimates: _Estimates
    problems: list[Problem]

    def series(self, piece: Piece) -> Series:
        series = piece.series[self.sensor]
        arrays = series.time, series.value, series.weight
        parts = [
            self._filled(unit, _Readings(*(array[series.span(at)] for array in arrays)))
            for at, unit in enumerate(piece.units.tolist())
        ]
        counts = np.array([len(part.time) for part in parts])
        stop = counts.cumsum()
        time, value, weight = (
            self.record.scratch.keep(np.concatenate(each)) for each in zip(*parts)
        )
        return Series(time, value, weight, stop - counts, stop, series.pace, series.extremes)

    def _filled(self, unit: int, own: _Readings) -> _Readings:
        needs = self.needs.of(unit)
        if len(own.time) == 0 or len(needs.units) == 0:
            return own
        times, weights = _missing(own, needs)
        values = self.estimates.at(unit, times, int(needs.horizons.min()))
        known = np.isfinite(values)
        if not known.any():
            return own
        added = _Readings(times[known], values[known], weights[known])
        self._note(unit, added.time)
        where = np.searchsorted(own.time, added.time)
        return _Readings(*(np.insert(old, where, new) for old, new in zip(own, added)))

    def _note(self, unit: int, times: Array) -> None:
        record = self.record
        detail = f"{counted(len(times), 'reading')} estimated from the other units"
        first, last = instant_labels(times[[0, -1]], record.zone)
        sensor = record.sensors[self.sensor]
        self.problems.append(
            Problem("filled", record.units[unit], detail, sensor, first, last, len(times))
        )


def _estimates(record: Record, sensor: int, needs: Needs) -> _Estimates:
    sources = [record, record.donors] if record.donors else [record]
    opens, closes = needs.reach
    first = max(min(each.span.first for each in sources), min(record.span.first, opens))
    last = min(max(each.span.last for each in sources), max(record.span.last, closes))
    usual = _SECOND * round(np.nanmedian(record.intervals[sensor]) * 86_400)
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
    none = np.fmax.reduce(grid, axis=1) == 0
    none &= limits[0] == 0 and none.mean() > _USUALLY_NONE
    common = track_offsets(grid, step / _MEMORY)
    return _Estimates(first, step, common, grid, limits, none)


def _missing(own: _Readings, needs: Needs) -> tuple[Array, Array]:
    """The times inside the spans at which the logger should have read, and their weights."""
    times = own.time
    opens, closes = needs.reach
    seconds = np.maximum(1, np.round(own.weight.astype(float) * 86_400))
    intervals = _SECOND * seconds.astype(np.int64)

    between = np.round(np.diff(times) / intervals[:-1]) - 1
    missed = np.r_[between, (closes - times[-1]) // intervals[-1]].clip(0).astype(np.int64)
    follows = np.repeat(np.arange(len(times)), missed)
    steps_on = np.arange(len(follows)) + 1 - (missed.cumsum() - missed)[follows]
    after = times[follows] + intervals[follows] * steps_on
    before = times[0] - intervals[0] * np.arange((times[0] - opens) // intervals[0], 0, -1)

    due = np.r_[before, after]
    nearest = np.r_[np.zeros(len(before), int), follows]
    opened = np.searchsorted(np.sort(needs.opens), due, side="right")
    closed = np.searchsorted(np.sort(needs.closes), due, side="right")
    inside = opened > closed
    return due[inside], own.weight[nearest[inside]]
