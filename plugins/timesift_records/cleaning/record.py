"""A table of readings as a cleaned record: ids factorised once, times as instants."""

import datetime
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import (
    Array,
    TimesiftError,
    as_numbers,
    column,
    factorise_ids,
    listed,
    lookalike_hint,
    place,
)
from timesift_records.cleaning.bins import Stretches
from timesift_records.cleaning.problems import Problem
from timesift_records.cleaning.rules import Rules
from timesift_records.cleaning.series import Cleaner, Held, Series, in_memory, read_only
from timesift_records.files.dates import as_times
from timesift_records.files.zones import DAY, as_zone, binning_zone, written_instants


@attrs.frozen(eq=False)
class Piece:
    """Some whole units of a record: their positions in it, and a series per sensor."""

    units: Array
    series: tuple[Series, ...]


@attrs.frozen(eq=False, slots=False)
class Record:
    """Cleaned readings. It runs from its first reading to its last plus the smallest step."""

    units: tuple[str, ...]
    sensors: tuple[str, ...]
    zone: datetime.tzinfo | None
    pieces: Sequence[Piece]
    problems: tuple[Problem, ...] = ()
    naive_zone: datetime.tzinfo | None = None
    """The clock that a naive target time is read on; None for UTC."""
    donors: "Record | None" = None
    """The loggers that no target reads, where they help to fill the others' gaps."""
    keep: Callable[[Array], Held] = in_memory
    """Where a new array of readings is held: in memory, or on disk for a large record."""

    @cached_property
    def intervals(self) -> Array:
        """[sensor, unit] usual interval in days; NaN without readings."""
        intervals = np.full((len(self.sensors), len(self.units)), np.nan)
        for piece in self.pieces:
            for sensor, series in enumerate(piece.series):
                filled = series.stop > series.start
                middle = (series.start + series.stop)[filled] // 2
                intervals[sensor, piece.units[filled]] = series.weight[middle]
        return intervals

    @cached_property
    def extents(self) -> Array:
        """[sensor, unit] of (first instant, last instant, smallest step, count)."""
        extents = np.zeros((len(self.sensors), len(self.units), 4), np.int64)
        for piece in self.pieces:
            for sensor, series in enumerate(piece.series):
                filled = series.stop > series.start
                start, stop = series.start[filled], series.stop[filled]
                found = series.time[start], series.time[stop - 1], series.facts[filled, 0]
                extents[sensor, piece.units[filled]] = np.column_stack([*found, stop - start])
        return extents

    @cached_property
    def span(self) -> tuple[int, int, int]:
        """The first instant, the last, and the record's end."""
        first, last, steps, _ = self.extents[self.extents[..., 3] > 0].T
        step = steps[steps > 0].min() if steps.any() else DAY
        return int(first.min()), int(last.max()), int(last.max() + step)

    def clipped(self, opens: int, closes: int) -> "Record":
        """The record without the readings outside a stretch of time."""
        if opens <= self.span[0] and self.span[1] < closes:
            return self
        pieces = []
        for piece in self.pieces:
            edges = np.tile([opens, closes], (len(piece.units), 1))
            inside = [
                Stretches.between(each.time, each.start, each.stop, edges) for each in piece.series
            ]
            series = (
                attrs.evolve(each, start=part.start, stop=part.stop)
                for each, part in zip(piece.series, inside)
            )
            pieces.append(attrs.evolve(piece, series=tuple(series)))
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


def record_from(
    table: pd.DataFrame,
    id: str,
    time: str,
    sensors: Sequence[str],
    rules: Rules,
    wanted: Collection[str] | None = None,
) -> Record:
    """The record in a long table, without the units that are not `wanted`."""
    from timesift_records.cleaning import kernels

    if table.empty:
        raise TimesiftError("The table of readings has no rows.")
    ids, clock = column(table, id), column(table, time)
    names, start, stop, codes = _unit_ranges(ids)
    kept = np.array([wanted is None or name in wanted for name in names])
    if kept.any() and not kept.all():  # what is wrong in the others' rows must stop nothing
        own = record_from(table[kept[factorise_ids(ids)[0]]], id, time, sensors, rules)
        return attrs.evolve(own, problems=(*own.problems, *_spare(names[~kept])))
    times = as_times(clock, rules.date_order)
    zone = binning_zone(times.tz, rules.tz, rules.written_in)
    instants = written_instants(times, rules.written_in, table[[ids.name, *sensors]], place(clock))

    def grouped(array: Array) -> Array:
        if codes is None:
            return read_only(array)
        bits = read_only(array).view(np.int64)
        return kernels.group_by_unit(codes, start, bits).view(array.dtype)

    cleaner = Cleaner(names[kept].tolist(), zone, rules.duplicates == "mean", rules.missing)
    series = tuple(
        cleaner.clean(
            str(name), grouped(instants), grouped(as_numbers(table[name])), start[kept], stop[kept]
        )
        for name in sensors
    )
    piece = Piece(np.arange(kept.sum()), series)
    naive_zone = as_zone(rules.written_in) or (None if times.tz is None else zone)
    problems = (*cleaner.problems, *_spare(names[~kept]))
    return Record(
        tuple(cleaner.units), tuple(map(str, sensors)), zone, [piece], problems, naive_zone
    )


def _spare(loggers: Array) -> list[Problem]:
    return [Problem("no plot", name, "no target reads this logger") for name in loggers]


def require_readings(record: Record, wanted: Collection[str] | None) -> None:
    if not record.units:
        loggers = [problem.unit for problem in record.problems]
        hint = lookalike_hint(list(wanted or ()), loggers) or " Check the id column on both sides."
        raise TimesiftError(
            f"No target's id ({listed(sorted(wanted or ()), 3)}) is among the ids of the readings "
            f"({listed(loggers, 3)}).{hint}"
        )
    for sensor, counts in zip(record.sensors, record.extents[..., 3]):
        if not counts.any():
            raise TimesiftError(f"Column {sensor!r} holds no readings. Name the columns that do.")


def _unit_ranges(ids: "pd.Series[Any]") -> tuple[Array, Array, Array, Array | None]:
    """The sorted ids, where each one's rows lie once grouped, and the codes that group them.

    Where each unit is already one run of rows, only the runs' heads are hashed and nothing moves.
    """
    if ids.iloc[:256].nunique() <= 64:
        changed = ids.array[1:] != ids.array[:-1]
        if not isinstance(changed, np.ndarray):
            changed = changed.to_numpy(bool, na_value=True)
        heads = np.append(0, np.flatnonzero(changed) + 1)
        if len(heads) <= len(ids) // 4:
            codes, names = factorise_ids(ids.iloc[heads])
            if len(names) == len(heads):
                order = np.argsort(codes)
                return names, heads[order], np.append(heads[1:], len(ids))[order], None
    codes, names = factorise_ids(ids)
    counts = np.bincount(codes, minlength=len(names))
    stop = np.cumsum(counts)
    return names, stop - counts, stop, codes
