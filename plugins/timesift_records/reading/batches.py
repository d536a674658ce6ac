"""The rows of a table, of files of tables or of logger exports, a batch at a time."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from timesift_core.data import has_column, listed, warn
from timesift_records.files.date_ranges import Dates
from timesift_records.files.dates import as_times
from timesift_records.files.folders import files_in
from timesift_records.files.logger_exports import closes_by_logger, logger_frames, match_readers
from timesift_records.files.stays import Stay, by_serial, in_plots, rows_of_stays
from timesift_records.files.tables import RecordLike, read_batches, read_table
from timesift_records.files.zones import as_zone
from timesift_records.reading.rules import Rules
from timesift_records.reading.stamps import refuse_unmarked_fields

_NO_TABLES = r"(?i)(_|readme|licen[cs]e|notes\b).*|.*\.(md|pdf|docx?|jpe?g|png|html?|r|py)"
"""Spark and Dask leave markers such as _SUCCESS beside their Parquet files."""


def batches_of(data: RecordLike, rules: Rules) -> tuple[Iterator[pd.DataFrame], bool]:
    """The batches, and whether they are of logger exports."""
    if not isinstance(data, os.PathLike | Sequence):
        table = _with_time_column(read_table(data))
        if rules.heeds_files and not rules.stamps:
            refuse_unmarked_fields(table)
        if rules.stays and "closes" in table.attrs:
            table = table.copy(deep=False)
            stays = by_serial(rules.stays)
            table.attrs["closes"] = closes_by_logger(
                (stay.plot, sensors)
                for logger, sensors in table.attrs["closes"].items()
                for stay in stays.get(logger, [Stay(logger, logger)])
            )
        return iter([table]), False
    files = files_in(data)
    as_table = rules.header_row or rules.sheet or rules.sensors_in
    if not as_table and (matched := match_readers(files)).readers:
        clocks = rules.written_in, rules.tz
        return logger_frames(matched, rules.stays, rules.date_order, *clocks, rules.dates_of), True
    tables = [file for file in files if not re.fullmatch(_NO_TABLES, file.name)] or files
    if others := [file.name for file in files if file not in tables and file.name[0] != "_"]:
        warn(f"Left out, as no tables of readings: {listed(others)}.")
    return (batch for file in tables for batch in read_batches(file, rules.table_options)), False


def placed(
    batches: Iterable[pd.DataFrame], id: str, time: str, rules: Rules
) -> Iterator[pd.DataFrame]:
    """A table's rows under their plots, where its ids are serials."""
    stays = by_serial(rules.stays)
    is_dated = any(each.dates != Dates() for each in rules.stays)
    for batch in batches:
        times = as_times(batch[time], rules.date_order) if is_dated else None
        zone = None if times is None or times.tz is None else as_zone(rules.tz) or times.tz
        yield in_plots(batch, id, rows_of_stays(batch[id], times, stays, zone))


def joined(batches: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One table of all the rows. A lone batch is not copied."""
    first, *others = batches
    return pd.concat([first, *others]) if others else first


def _with_time_column(table: pd.DataFrame) -> pd.DataFrame:
    name = table.index.name or "time"
    if table.index.dtype.kind == "M" and not has_column(table, name):
        return table.reset_index(names=name)
    return table
