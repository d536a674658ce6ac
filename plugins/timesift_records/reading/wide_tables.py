"""Turns a wide table, which has a column per logger, into a long one."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np
import pandas as pd

from timesift_core.data import TimesiftError, as_list, as_numbers, column
from timesift_records.files.dates import as_times
from timesift_records.reading.columns import UNNAMED, SensorsLike, labels_rows
from timesift_records.reading.rules import Rules
from timesift_records.reading.scratch import Scratch


def lengthened(
    batches: Iterable[pd.DataFrame],
    time: Hashable,
    value: SensorsLike | None,
    rules: Rules,
    scratch: Scratch,
) -> Iterator[pd.DataFrame]:
    """Batches of `id`, `time` and the one sensor. The time column is read as a whole first."""
    written = []
    for batch in batches:
        written.append(column(batch, time).copy())
        scratch.put("wide", batch.drop(columns=written[-1].name))
    times = as_times(pd.concat(written), rules.date_order)
    if times.nunique() < 0.6 * len(times):
        raise TimesiftError(
            "The times repeat, so this is no table with a column per logger. Name its id column."
        )
    sensor = as_list(value or UNNAMED)[0]
    for batch in scratch.take("wide"):
        yield _stacked(batch, times[: len(batch)], sensor)
        times = times[len(batch) :]


def _stacked(table: pd.DataFrame, times: pd.DatetimeIndex, sensor: str) -> pd.DataFrame:
    loggers = [name for name in table.columns if not labels_rows(name)]
    if not loggers:
        raise TimesiftError("The readings have a time column and nothing else.")
    ids = pd.Series(loggers, dtype=object).astype("category").repeat(len(table)).array
    values = np.concatenate([as_numbers(table[logger]) for logger in loggers])
    every_time = times.take(np.tile(np.arange(len(times)), len(loggers)))
    return pd.DataFrame({"id": ids, "time": every_time, sensor: values}, copy=False)
