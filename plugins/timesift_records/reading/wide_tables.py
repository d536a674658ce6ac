"""Turns a wide table, which has a column per logger, into a long one."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np
import pandas as pd

from timesift_core.data import TimesiftError, as_list, as_numbers, column, id_text, parse_numbers
from timesift_records.files.dates import as_times
from timesift_records.files.units import without_unit
from timesift_records.reading.columns import (
    UNNAMED,
    WORDS,
    SensorsLike,
    labels_rows,
    no_sensor_by_name,
)
from timesift_records.reading.rules import Rules
from timesift_records.reading.scratch import Scratch
from timesift_records.reading.time_columns import part_named


def lengthened(
    batches: Iterable[pd.DataFrame],
    time: Hashable,
    value: SensorsLike | None,
    rules: Rules,
    scratch: Scratch,
    passed_over: dict[Hashable, str],
    loggers: dict[str, str],
) -> Iterator[pd.DataFrame]:
    """Batches of `id`, `time` and the one sensor. The time column is read as a whole first.

    Args:
        passed_over: Gets the columns that are no loggers, each with the reason.
        loggers: Gets the others' names, each with the unit in its heading, or "".
    """
    written = []
    for batch in batches:
        written.append(column(batch, time).copy())
        if written[-1].nunique() < 0.6 * len(batch):
            raise TimesiftError(
                "The times repeat, so this is no table with a column per logger. Name its id "
                "column."
            )
        scratch.put("wide", batch.drop(columns=written[-1].name))
    times = as_times(pd.concat(written), rules.date_order)
    sensor = as_list(value or UNNAMED)[0]
    for batch in scratch.take("wide"):
        passed_over.update(_no_loggers(batch))
        table = batch.drop(columns=list(passed_over), errors="ignore")
        own = {name: without_unit(name) for name in table.columns if not labels_rows(name)}
        loggers.update({id_text(name): unit for name, unit in own.values()})
        named = table[list(own)].set_axis([name for name, _ in own.values()], axis=1)
        yield _stacked(named, times[: len(batch)], sensor)
        times = times[len(batch) :]


def _no_loggers(table: pd.DataFrame) -> dict[Hashable, str]:
    found: dict[Hashable, str] = {}
    for name in table.columns:
        if labels_rows(name):
            continue
        sample = table[name] if table[name].dtype.kind in "biuf" else table[name].dropna().head(200)
        if part_named(name):
            found[name] = "a part of the time"
        elif reason := no_sensor_by_name(name):
            found[name] = reason
        elif len(sample) and parse_numbers(sample)[1].mean() >= 0.5:
            found[name] = WORDS
    return found


def _stacked(table: pd.DataFrame, times: pd.DatetimeIndex, sensor: str) -> pd.DataFrame:
    loggers = list(table.columns)
    if not loggers:
        raise TimesiftError("The readings have a time column and nothing else.")
    ids = pd.Series(loggers, dtype=object).astype("category").repeat(len(table)).array
    values = np.concatenate([as_numbers(own) for _, own in table.items()])
    every_time = times.take(np.tile(np.arange(len(times)), len(loggers)))
    return pd.DataFrame({"id": ids, "time": every_time, sensor: values}, copy=False)
