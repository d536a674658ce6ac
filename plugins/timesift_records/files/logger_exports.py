"""Reads logger exports through the reader plugins."""

import csv
import datetime
import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from timesift_core.contracts import NoReadings, Reader
from timesift_core.data import (
    Column,
    PluginError,
    TimesiftError,
    as_ids,
    column,
    counted,
    has_column,
    id_text,
    listed,
    warn,
)
from timesift_core.registry import all_readers
from timesift_core.storage import PathLike
from timesift_records.files.faults import is_machine_fault
from timesift_records.files.folders import files_in
from timesift_records.files.tables import TableLike, read_table
from timesift_records.files.zones import ZoneLike, as_zone, written_instants

PlotsLike: TypeAlias = Mapping[Any, Any] | TableLike
"""Plot by serial: a mapping, or a table with `serial` and one more column."""

MAX_EXPORT_BYTES = 1 << 30
_WORKERS = min(8, os.cpu_count() or 1)
_UTC_TIMES = pd.DatetimeTZDtype("us", "UTC")
_PARSING_ERRORS = (ValueError, LookupError, OverflowError, EOFError, StopIteration, csv.Error)


def match_readers(files: Sequence[Path]) -> dict[Path, Reader]:
    """The reader of each file that has one."""
    readers = all_readers()
    matched = {}
    for path in files:
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                head = file.read(8192)
        except OSError as error:
            raise TimesiftError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
        if reader := next((each for each in readers if each.recognises(path, head)), None):
            matched[path] = reader
    return matched


def plot_names(plots: PlotsLike | None) -> dict[str, str]:
    """Plot by serial, from a mapping, or a table with `serial` and one more column."""
    if plots is None or (isinstance(plots, Mapping) and "serial" not in plots):
        return {id_text(serial): id_text(plot) for serial, plot in (plots or {}).items()}
    table = read_table(plots)
    serials = column(table, "serial")
    others = [name for name in table.columns if name != serials.name]
    usual = "id" if has_column(table, "id") else "plot"
    name = others[0] if len(others) == 1 else usual
    pairs: Column = pd.Series(as_ids(column(table, name)), as_ids(serials))
    if (spread := pairs.groupby(level=0).nunique()).max() > 1:
        raise TimesiftError(
            f"Serial {spread.idxmax()!r} is mapped to more than one plot. Keep one."
        )
    return dict(zip(pairs.index, pairs))


def logger_frames(
    files: Sequence[Path],
    matched: Mapping[Path, Reader],
    plots: PlotsLike | None,
    date_order: str | None,
    written_in: ZoneLike | None,
) -> Iterator[pd.DataFrame]:
    """A frame per export, read a few at a time, with times all in UTC or all as written."""
    names = plot_names(plots)
    zone = as_zone(written_in)
    if passed := [path.name for path in files if path not in matched]:
        warn(f"No reader recognises {counted(len(passed), 'file')}, left out: {listed(passed)}.")

    def read(path: Path) -> pd.DataFrame | None:
        try:
            frame = _read_export(path, matched[path], date_order)
        except NoReadings:
            return None
        if frame["time"].dtype != _UTC_TIMES:
            frame["time"] = _in_utc(frame, zone, path)
        if names:
            serials = frame["id"].unique()
            frame["id"] = frame["id"].replace(
                {each: names[each] for each in serials if each in names}
            )
        return frame

    empty = []
    by_clock = {}
    for path, frame in zip(matched, _read_ahead(read, list(matched))):
        if frame is None:
            empty.append(path.name)
            continue
        by_clock["naive" if frame["time"].dt.tz is None else "zoned"] = path.name
        if len(by_clock) > 1:
            raise TimesiftError(
                f"{by_clock['naive']} gives no UTC offset, while {by_clock['zoned']} does. Say "
                "which clock it was written on, such as written_in='Europe/Vienna'."
            )
        yield frame
    if not by_clock:
        raise NoReadings(f"There are no readings in {listed(empty)}: the export is empty.")
    if empty:
        warn(f"There are no readings in {listed(empty)}, left out.")


def _read_ahead(
    read: Callable[[Path], pd.DataFrame | None], paths: Sequence[Path]
) -> Iterator[pd.DataFrame | None]:
    """In order, and only a handful ahead, so that few frames wait in memory for a slow consumer."""
    ahead: deque[Future[pd.DataFrame | None]] = deque()
    with ThreadPoolExecutor(_WORKERS) as pool:
        for path in paths:
            ahead.append(pool.submit(read, path))
            if len(ahead) > 4 * _WORKERS:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def _read_export(path: Path, reader: Reader, date_order: str | None) -> pd.DataFrame:
    if path.stat().st_size > MAX_EXPORT_BYTES:
        raise TimesiftError(f"{path.name} is over 1 GiB, the limit for one export. Split it.")
    try:
        return reader.read(path, date_order)
    except TimesiftError:
        raise
    except Exception as error:
        if is_machine_fault(error):
            raise
        cause = str(error)[:200]
        if isinstance(error, _PARSING_ERRORS):
            raise TimesiftError(
                f"{path.name} is damaged as a {reader.name} export: {cause}"
            ) from error
        raise PluginError(
            f"Reader {reader.name!r} stopped on {path.name} with {type(error).__name__}: {cause}"
        ) from error


def _in_utc(frame: pd.DataFrame, zone: datetime.tzinfo | None, path: Path) -> pd.DatetimeIndex:
    """An export's times in UTC, or as written if neither it nor the user gives a zone."""
    times = pd.DatetimeIndex(frame["time"])
    if times.tz is not None:
        return times.tz_convert("UTC")
    if zone is None:
        return times
    instants = written_instants(times, zone, frame.drop(columns="time"), path.name)
    return pd.DatetimeIndex(instants.view("M8[us]"), tz="UTC")


def read_loggers(
    path: PathLike | Sequence[PathLike],
    plots: PlotsLike | None = None,
    written_in: ZoneLike | None = None,
    date_order: str | None = None,
) -> pd.DataFrame:
    """Read logger exports into one long table.

    Args:
        path: An export, a list of them, or a folder.
        plots: A mapping from serial to plot, or a table with `serial` and `plot`. A logger that
            is not in it keeps its serial as its id.
        written_in: The zone or offset of the files that state none.
        date_order: "dmy", "mdy" or "ymd", for files whose dates could be read in more than one.

    Returns:
        `id`, `time` and a column per sensor. Temperatures are in °C and error codes are missing.
        Times are in UTC if the files give an offset or `written_in` is set, and else as written.

    Examples:
        >>> with open("data_94000001_0.csv", "w") as file:
        ...     print("0;2021.06.01 12:00;4;11.5;14.25;16;1500;202;0", file=file)
        >>> table = ts.read_loggers("data_94000001_0.csv", plots={94000001: "ridge"})
        >>> table.iloc[:, :3].to_numpy().tolist()
        [['ridge', Timestamp('2021-06-01 12:00:00+0000', tz='UTC'), 11.5]]
    """
    files = files_in(path)
    if not (matched := match_readers(files)):
        raise TimesiftError(
            f"No reader recognises {listed(each.name for each in files)}; there are readers for "
            f"{listed(each.name for each in all_readers())}. Give a plain table, long or wide, "
            "straight to grain_matrix, check_records or timesift, with `time` and `id` set."
        )
    table = pd.concat(
        logger_frames(files, matched, plots, date_order, written_in), ignore_index=True
    )
    # A logger model that lacks a sensor still writes its column.
    return table.drop(columns=[name for name in table.columns[2:] if table[name].isna().all()])
