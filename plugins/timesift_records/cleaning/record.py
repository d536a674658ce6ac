"""A cleaned record: each unit's readings of each sensor, at instants."""

import datetime
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from timesift_core.data import Array, check_choice
from timesift_records.cleaning.problems import Problem
from timesift_records.cleaning.series import Series
from timesift_records.cleaning.stretches import Stretches
from timesift_records.files.zones import DAY
from timesift_records.reading.rules import Rules
from timesift_records.reading.scratch import Scratch
from timesift_records.reading.sensor_names import find_sensor
from timesift_records.reading.source import Source


@attrs.frozen(eq=False)
class Piece:
    """Some whole units of a record: their positions in it, and a series per sensor."""

    units: Array
    series: tuple[Series, ...]


@attrs.frozen(eq=False)
class Extents:
    """[sensor, unit] first and last instant, and number of readings; 0 without readings."""

    first: Array
    last: Array
    count: Array


@attrs.frozen
class Span:
    """A record's first instant, its last, and its end, which is the smallest step later."""

    first: int
    last: int
    end: int


class Spell(NamedTuple):
    """A unit's position, and its first and last day out of the soil."""

    unit: int
    first: np.datetime64
    last: np.datetime64


@attrs.frozen(eq=False, slots=False)
class Record:
    """Cleaned readings.

    Attributes:
        zone: The clock that bins follow.
        naive_zone: The clock that a naive target time is read on; None for UTC.
        scratch: Where a new array of readings is held.
        donors: The loggers that no target reads, where they help to fill the others' gaps.
        file_of: The export of each logger.
    """

    units: tuple[str, ...]
    sensors: tuple[str, ...]
    pieces: Sequence[Piece]
    zone: datetime.tzinfo | None
    naive_zone: datetime.tzinfo | None
    rules: Rules
    scratch: Scratch
    problems: tuple[Problem, ...] = ()
    donors: Record | None = None
    source: Source = attrs.Factory(lambda: Source("long", "the table"))
    file_of: Mapping[str, str] = attrs.Factory(dict)
    spells: tuple[Spell, ...] = ()

    def by_sensor[Value](self, given: Mapping[str, Value], rest: Value, what: str) -> list[Value]:
        """Each sensor's, from some that are given under their raw or their final names."""
        found = dict.fromkeys(self.sensors, rest)
        for name, value in given.items():
            final = self.rules.final_name(name)
            sensor = find_sensor(name, self.sensors) or find_sensor(final, self.sensors)
            check_choice(f"sensor in `{what}`", sensor or name, self.sensors)
            found[sensor] = value
        return list(found.values())

    @property
    def gap_rules(self) -> Array:
        return np.array(self.by_sensor(self.rules.sensor_gaps, self.rules.gaps, "gaps"))

    def by_unit(self, measure: Callable[[Series], Array], dtype: DTypeLike = np.int64) -> Array:
        """[sensor, unit] of a measure that gives a number for each unit of a series."""
        table = np.zeros((len(self.sensors), len(self.units)), dtype)
        for piece in self.pieces:
            for sensor, series in enumerate(piece.series):
                table[sensor, piece.units] = measure(series)
        return table

    @cached_property
    def intervals(self) -> Array:
        """[sensor, unit] usual interval in days; NaN without readings."""
        middle = self.by_unit(
            lambda each: picked(each, each.weight, (each.start + each.stop) // 2), float
        )
        return np.where(self.extents.count > 0, middle, np.nan)

    @cached_property
    def extents(self) -> Extents:
        return Extents(
            first=self.by_unit(lambda each: picked(each, each.time, each.start)),
            last=self.by_unit(lambda each: picked(each, each.time, each.stop - 1)),
            count=self.by_unit(lambda each: each.stop - each.start),
        )

    @cached_property
    def span(self) -> Span:
        filled = self.extents.count > 0
        steps = self.by_unit(lambda each: each.pace.smallest_step)[filled]
        step = steps[steps > 0].min() if steps.any() else DAY
        last = self.extents.last[filled].max()
        return Span(int(self.extents.first[filled].min()), int(last), int(last + step))

    def in_order(self, problems: Iterable[Problem]) -> list[Problem]:
        """Problems by sensor and then by unit, whichever piece they were found in."""
        channels = ("", *self.sensors)
        return sorted(problems, key=lambda each: (channels.index(each.channel), each.unit))

    def with_sensors(self, positions: Sequence[int]) -> Record:
        pieces = [
            Piece(each.units, tuple(each.series[at] for at in positions)) for each in self.pieces
        ]
        sensors = tuple(self.sensors[at] for at in positions)
        problems = tuple(each for each in self.problems if each.channel in ("", *sensors))
        donors = self.donors and self.donors.with_sensors(positions)
        return attrs.evolve(self, sensors=sensors, pieces=pieces, problems=problems, donors=donors)

    def with_files(self, problems: Iterable[Problem]) -> list[Problem]:
        """The problems, each with the export of its logger."""
        return [attrs.evolve(each, file=self.file_of.get(each.unit, "")) for each in problems]

    def clipped(self, opens: int, closes: int) -> Record:
        """The record without the readings outside a stretch of time."""
        if opens <= self.span.first and self.span.last < closes:
            return self

        def clip(series: Series) -> Series:
            edges = np.tile([opens, closes], (len(series.start), 1))
            inside = Stretches.between(series.time, series.start, series.stop, edges)
            return attrs.evolve(series, start=inside.start, stop=inside.stop)

        pieces = [Piece(piece.units, tuple(map(clip, piece.series))) for piece in self.pieces]
        return attrs.evolve(self, pieces=pieces)

    def instants(self, most: int) -> Array:
        """The distinct times of all readings, or more than `most` of them if there are."""
        known = np.empty(0, np.int64)
        for piece in self.pieces:
            for series in piece.series:
                for unit in range(len(piece.units)):
                    times = series.time[series.span(unit)]
                    if len(known) <= most and not np.array_equal(times, known):
                        known = np.sort(pd.unique(np.concatenate([known, times])), kind="stable")
        return known


def picked(series: Series, array: Array, positions: Array) -> Array:
    """The entry at each unit's position; 0 for a unit without readings."""
    entries = np.zeros(len(positions), array.dtype)
    entries[series.filled] = array[positions[series.filled]]
    return entries
