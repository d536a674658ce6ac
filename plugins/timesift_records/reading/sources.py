"""From whatever holds the readings to a record: a table, long or wide, or logger exports."""

import contextlib
import os
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import (
    TimesiftError,
    as_numbers,
    column_name,
    has_column,
    id_text,
    lookalike_hint,
    parse_numbers,
    select_columns,
)
from timesift_records.cleaning.problems import Problem
from timesift_records.cleaning.record import Record, Rules, record_from, require_readings
from timesift_records.cleaning.stray_readings import with_oddities
from timesift_records.files.dates import as_times
from timesift_records.files.folders import files_in
from timesift_records.files.logger_exports import logger_frames, match_readers
from timesift_records.files.tables import read_batches, read_table
from timesift_records.reading.spilling import Spill, record_in_pieces

_UNNAMED = "value"
IN_MEMORY_CELLS = 20_000_000
"""A larger record in files is binned in pieces, by way of the temporary folder."""


def read_record(
    data: Any,
    id: str | None,
    time: str | None,
    value: Any,
    rules: Rules,
    wanted: Collection[str] | None = None,
    dated: bool = False,
) -> Record:
    """The cleaned record of the `wanted` units. If `dated`, units need not share a period."""
    batches = _batches(data, rules)
    table, whole = _first_piece(batches)
    time = _time_column(table, time)
    if (own_id := _id_column(table, id, wanted)) is None:
        lengthen = partial(_lengthened, time=time, value=value, rules=rules)
        table, batches = lengthen(table), map(lengthen, batches)
        own_id, time, value = "id", "time", None
    elif value == (_UNNAMED,) and not has_column(table, _UNNAMED):
        value = None  # the run was fitted on a wide table, whose sensor has no name
    sensors, passed = _sensors(table, value, [own_id, time])
    columns = _Columns(own_id, time, sensors, rules)
    if whole:
        record = columns.with_donors(table, wanted)
    else:
        batches = chain([table], batches)
        del table
        record = columns.in_pieces(batches, wanted, more_sensors=value is None)
    require_readings(record, wanted)
    unused = [
        Problem("unused column", "", f"{name!r} is not numeric")
        for name in passed
        if name not in sensors
    ]
    record = attrs.evolve(
        record, problems=(*record.problems, *unused, *_without_logger(record, wanted))
    )
    return with_oddities(record, rules.gaps != "refuse", dated)


@attrs.frozen
class _Columns:
    """The parts that a long table's columns play."""

    id: Any
    time: Any
    sensors: list[Any]
    rules: Rules

    def clean(self, table: pd.DataFrame, wanted: Collection[str] | None) -> Record:
        if not self.sensors:
            raise TimesiftError("The readings have no numeric column besides the id and the time.")
        absent = dict.fromkeys(set(self.sensors) - set(table.columns), np.nan)
        return record_from(
            table.assign(**absent), self.id, self.time, self.sensors, self.rules, wanted
        )

    def with_donors(self, table: pd.DataFrame, wanted: Collection[str] | None) -> Record:
        record = self.clean(table, wanted)
        if self.rules.gaps == "fill" and (spare := _without_plot(record)):
            with contextlib.suppress(TimesiftError):  # a logger with no plot never stops a run
                donors = self.clean(table, set(spare))
                return attrs.evolve(record, donors=donors if donors.extents[..., 3].any() else None)
        return record

    def in_pieces(
        self, batches: Iterator[pd.DataFrame], wanted: Collection[str] | None, more_sensors: bool
    ) -> Record:
        spill = Spill()
        for batch in batches:
            if more_sensors:  # a later logger model may bring another
                found = _sensors(batch, None, [self.id, self.time, *self.sensors])[0]
                self.sensors.extend(found)
            spill.add(batch, column_name(batch, self.id))
        return record_in_pieces(spill, partial(self.clean, wanted=wanted))


def _without_plot(record: Record) -> list[str]:
    return [each.unit for each in record.problems if each.problem == "no plot"]


def _without_logger(record: Record, wanted: Collection[str] | None) -> list[Problem]:
    lacking = sorted(set(wanted or ()) - set(record.units))
    hint = lookalike_hint(lacking, _without_plot(record)).rstrip(".")
    details = (f"no readings.{hint}" if repr(name) in hint else "no readings" for name in lacking)
    return [Problem("no logger", name, detail) for name, detail in zip(lacking, details)]


def _batches(data: Any, rules: Rules) -> Iterator[pd.DataFrame]:
    if not isinstance(data, str | os.PathLike | list | tuple):
        table = read_table(data)
        clock = table.index.name or "time"
        if table.index.dtype.kind == "M" and not has_column(table, clock):
            table = table.reset_index(names=clock)
        return iter([table])
    files = files_in(data)
    if matched := match_readers(files):
        return logger_frames(files, matched, rules.plots, rules.date_order, rules.written_in)
    # Spark and Dask leave markers such as _SUCCESS beside their Parquet files.
    tables = [file for file in files if len(files) == 1 or not file.name.startswith("_")]
    return (batch for file in tables for batch in read_batches(file, rules.encoding))


def _first_piece(batches: Iterator[pd.DataFrame]) -> tuple[pd.DataFrame, bool]:
    """As many batches as fit in memory comfortably, and whether those are all there are."""
    taken, size = [], 0
    for batch in batches:
        taken.append(batch)
        size += batch.size
        if size > IN_MEMORY_CELLS and len(taken) > 1:
            return pd.concat(taken), False
    return taken[0] if len(taken) == 1 else pd.concat(taken), True


def _time_column(table: pd.DataFrame, asked: str | None) -> Any:
    """Logger exports always call their columns `id` and `time`, whatever the user calls them."""
    if asked and has_column(table, asked):
        return column_name(table, asked)
    if list(table.columns[:2]) == ["id", "time"] and table["time"].dtype.kind == "M":
        return "time"
    return column_name(table, asked or ("time" if has_column(table, "time") else table.columns[0]))


def _id_column(table: pd.DataFrame, asked: str | None, wanted: Collection[str] | None) -> Any:
    """None for a wide table, whose columns are named for the loggers."""
    if has_column(table, asked):
        return column_name(table, asked)
    if has_column(table, "id") and (asked is None or wanted):
        return column_name(table, "id")
    wide = asked is None or not set(map(id_text, table.columns)).isdisjoint(wanted or ())
    return None if wide else column_name(table, asked)


def _lengthened(table: pd.DataFrame, time: str, value: Any, rules: Rules) -> pd.DataFrame:
    """A wide table, which has a column per logger, as a long one."""
    times = as_times(table[time], rules.date_order)
    if times.nunique() < 0.6 * len(times):
        raise TimesiftError(
            "The times repeat, so this is no table with a column per logger. Name its id column."
        )
    loggers = [name for name in table.columns.drop(time) if not _labels_rows(name)]
    if not loggers:
        raise TimesiftError("The readings have a time column and nothing else.")
    name = value[0] if isinstance(value, list | tuple) else value or _UNNAMED
    ids = pd.Series(loggers, dtype=object).astype("category").repeat(len(table)).array
    values = np.concatenate([as_numbers(table[logger]) for logger in loggers])
    every_time = times.take(np.tile(np.arange(len(times)), len(loggers)))
    return pd.DataFrame({"id": ids, "time": every_time, name: values}, copy=False)


def _labels_rows(name: Any) -> bool:
    return str(name).startswith(("(column ", "Unnamed: "))


def _sensors(table: pd.DataFrame, value: Any, taken: list[Any]) -> tuple[list[Any], list[Any]]:
    """The named columns or else every numeric one, and the columns of words passed over."""
    if value is not None:
        return select_columns(table, value, taken), []
    sensors: list[Any] = []
    passed: list[Any] = []
    for name in table.columns.drop(taken, errors="ignore"):
        sample = table[name].head(1000).dropna()
        sample = sample if len(sample) else table[name].dropna().head(1000)
        if len(sample) and not _labels_rows(name):
            (sensors if parse_numbers(sample)[1].mean() < 0.5 else passed).append(name)
    return sensors, passed
