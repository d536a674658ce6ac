"""Reads logger exports through the reader plugins."""

import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from timesift_core.contracts import NoReadings, Reader
from timesift_core.data import (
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
from timesift_records.files.folders import files_in
from timesift_records.files.tables import TableLike, read_table
from timesift_records.files.zones import as_zone, written_instants

PlotsLike: TypeAlias = Mapping[Any, Any] | TableLike
"""Plot by serial: a mapping, or a table with `serial` and one more column."""

MAX_EXPORT_BYTES = 1 << 30


def match_readers(files: Sequence[Path]) -> dict[Path, Reader]:
    """The reader of each file that has one."""
    readers, matched = all_readers(), {}
    for path in files:
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                head = file.read(8192)
        except OSError as error:
            raise TimesiftError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
        if reader := next((each for each in readers if each.recognises(path, head)), None):
            matched[path] = reader
    return matched


def plot_names(plots: Any) -> dict[str, str]:
    """Plot by serial, from a mapping, or a table with `serial` and one more column."""
    if plots is None or (isinstance(plots, Mapping) and "serial" not in plots):
        return {id_text(serial): id_text(plot) for serial, plot in (plots or {}).items()}
    table = read_table(plots)
    serials = column(table, "serial")
    others = [name for name in table.columns if name != serials.name]
    name = others[0] if len(others) == 1 else "id" if has_column(table, "id") else "plot"
    pairs: pd.Series[Any] = pd.Series(as_ids(column(table, name)), as_ids(serials))
    if (spread := pairs.groupby(level=0).nunique()).max() > 1:
        raise TimesiftError(
            f"Serial {spread.idxmax()!r} is mapped to more than one plot. Keep one."
        )
    return dict(zip(pairs.index, pairs))


def logger_frames(
    files: Sequence[Path],
    matched: Mapping[Path, Reader],
    plots: Any,
    date_order: str | None,
    written_in: Any,
) -> Iterator[pd.DataFrame]:
    """A frame per export, read a few at a time, with times all in UTC or all as written."""
    names, zone, clocks, empty = plot_names(plots), as_zone(written_in), {}, []
    if passed := [path.name for path in files if path not in matched]:
        warn(f"No reader recognises {counted(len(passed), 'file')}, left out: {listed(passed)}.")

    def read(path: Path) -> pd.DataFrame:
        if path.stat().st_size > MAX_EXPORT_BYTES:
            raise TimesiftError(f"{path.name} is over 1 GiB, the limit for one export. Split it.")
        try:
            frame = matched[path].read(path, date_order)
        except TimesiftError:
            raise
        except Exception as error:
            raise TimesiftError(
                f"{path.name} is damaged as a {matched[path].name} export: {str(error)[:200]}"
            ) from error
        times = pd.DatetimeIndex(frame["time"])
        if times.tz is None and zone is not None:
            instants = written_instants(times, zone, frame.drop(columns="time"), path.name)
            times = pd.DatetimeIndex(instants.view("M8[us]"), tz="UTC")
        frame["time"] = times if times.tz is None else times.tz_convert("UTC")
        if names:
            frame["id"] = frame["id"].replace(
                {each: names[each] for each in frame["id"].unique() if each in names}
            )
        return frame

    workers, waiting = min(8, os.cpu_count() or 1), deque[tuple[Path, Future[pd.DataFrame]]]()
    with ThreadPoolExecutor(workers) as pool:
        for position, path in enumerate(matched, 1):
            waiting.append((path, pool.submit(read, path)))
            while len(waiting) > (2 * workers if position < len(matched) else 0):
                path, result = waiting.popleft()
                try:
                    frame = result.result()
                except NoReadings:
                    empty.append(path.name)
                    continue
                clocks[frame["time"].dt.tz is None] = path.name
                if len(clocks) > 1:
                    raise TimesiftError(
                        f"{clocks[True]} gives no UTC offset, while {clocks[False]} does. Say "
                        "which clock it was written on, such as written_in='Europe/Vienna'."
                    )
                yield frame
    if not clocks:
        raise NoReadings(f"There are no readings in {listed(empty)}: the export is empty.")
    if empty:
        warn(f"There are no readings in {listed(empty)}, left out.")


def read_loggers(
    path: Any, plots: Any = None, written_in: Any = None, date_order: str | None = None
) -> pd.DataFrame:
    """Read a logger export, a list of them or a folder: `id`, `time` and a column per sensor.

    Temperatures are in °C and error codes are missing. Times are in UTC if the files give an
    offset or `written_in` is set, and otherwise as written.

    Args:
        plots: A mapping from serial to plot, or a table with `serial` and `plot`. A logger that
            is not in it keeps its serial as its id.
        written_in: The zone or offset of the files that state none.
        date_order: "dmy", "mdy" or "ymd", for files whose dates could be read in more than one.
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
