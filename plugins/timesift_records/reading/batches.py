"""The rows of a table, of files of tables or of logger exports, a batch at a time."""

import os
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from timesift_core.data import has_column
from timesift_records.files.folders import files_in
from timesift_records.files.logger_exports import logger_frames, match_readers
from timesift_records.files.tables import RecordLike, read_batches, read_table
from timesift_records.reading.rules import Rules


def batches_of(data: RecordLike, rules: Rules) -> Iterator[pd.DataFrame]:
    if not isinstance(data, os.PathLike | Sequence):
        return iter([_with_time_column(read_table(data))])
    files = files_in(data)
    if matched := match_readers(files):
        return logger_frames(files, matched, rules.plots, rules.date_order, rules.written_in)
    # Spark and Dask leave markers such as _SUCCESS beside their Parquet files.
    tables = [file for file in files if len(files) == 1 or not file.name.startswith("_")]
    return (batch for file in tables for batch in read_batches(file, rules.encoding))


def joined(batches: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One table of all the rows. A lone batch is not copied."""
    first, *others = batches
    return pd.concat([first, *others]) if others else first


def _with_time_column(table: pd.DataFrame) -> pd.DataFrame:
    name = table.index.name or "time"
    if table.index.dtype.kind == "M" and not has_column(table, name):
        return table.reset_index(names=name)
    return table
