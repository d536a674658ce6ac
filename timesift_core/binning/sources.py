"""From whatever holds the readings to a record: a table, long or wide, or logger exports."""

import os
from collections.abc import Collection
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.binning.oddities import with_oddities
from timesift_core.binning.problems import Problem
from timesift_core.binning.record import Record, Rules, record_from, require_readings
from timesift_core.data.errors import TimesiftError
from timesift_core.data.response import lookalike_hint
from timesift_core.tables.columns import (
    as_numbers,
    column_name,
    has_column,
    id_text,
    parse_numbers,
    select_columns,
)
from timesift_core.tables.dates import as_times
from timesift_core.tables.files import read_table
from timesift_core.tables.loggers import files_in, match_readers, read_loggers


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
    table = _table(data, rules)
    time = column_name(
        table, time if time and has_column(table, time) else _fallback(table, time, "time")
    )
    if has_column(table, id) or (has_column(table, "id") and (id is None or wanted)):
        id = column_name(table, id if has_column(table, id) else "id")
    elif id is None or (wanted and set(map(id_text, table.columns)) & set(wanted)):
        table, id, value = _lengthened(table, time, value, rules), "id", None
        time = "time"
    id = column_name(table, id)
    sensors, unused = _sensors(table, value, [id, time])
    record = record_from(table, id, time, sensors, rules, wanted)
    require_readings(record, wanted)
    lacking = sorted(set(wanted or ()) - set(record.units))
    spare = [each.unit for each in record.problems if each.problem == "no plot"]
    hint = lookalike_hint(lacking, spare).rstrip(".")
    unused += [
        Problem(
            "no logger",
            name,
            f"no readings{hint and '.'}{hint}" if repr(name) in hint else "no readings",
        )
        for name in lacking
    ]
    record = attrs.evolve(record, problems=(*record.problems, *unused))
    return with_oddities(record, rules.gaps != "refuse", dated)


def _table(data: Any, rules: Rules) -> pd.DataFrame:
    if not isinstance(data, str | os.PathLike | list | tuple):
        return read_table(data)
    files = files_in(data)
    if match_readers(files):
        return read_loggers(files, rules.plots, rules.written_in, rules.date_order)
    return pd.concat([read_table(file, rules.encoding) for file in files])


def _fallback(table: pd.DataFrame, asked: str | None, usual: str) -> Any:
    """Logger exports always call their columns `id` and `time`, whatever the user calls them."""
    if (
        list(table.columns[:2]) == ["id", "time"]
        and "file" not in table.attrs
        and table["time"].dtype.kind == "M"
    ):
        return usual
    return asked or (usual if has_column(table, usual) else table.columns[0])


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
    name = value[0] if isinstance(value, list | tuple) else value or "value"
    ids = pd.Series(loggers, dtype=object).astype("category").repeat(len(table)).array
    values = np.concatenate([as_numbers(table[logger]) for logger in loggers])
    every_time = times.take(np.tile(np.arange(len(times)), len(loggers)))
    return pd.DataFrame({"id": ids, "time": every_time, name: values}, copy=False)


def _labels_rows(name: Any) -> bool:
    return str(name).startswith(("(column ", "Unnamed: "))


def _sensors(table: pd.DataFrame, value: Any, taken: list[Any]) -> tuple[list[Any], list[Problem]]:
    """The named columns, or else every numeric one, with a note of each that is passed over."""
    if value is not None:
        return select_columns(table, value, taken), []
    sensors, unused = [], []
    for name in table.columns.drop(taken):
        sample = table[name].head(1000).dropna()
        sample = sample if len(sample) else table[name].dropna().head(1000)
        if len(sample) and not _labels_rows(name) and parse_numbers(sample)[1].mean() < 0.5:
            sensors.append(name)
        else:
            unused.append(Problem("unused column", "", f"{name!r} holds no sensor's numbers"))
    if not sensors:
        raise TimesiftError("The readings have no numeric column besides the id and the time.")
    return sensors, unused
