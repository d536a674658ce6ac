"""Reads logger exports through the reader plugins."""

import csv
import datetime
import os
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from timesift_core.contracts import NoReadings, Reader
from timesift_core.data import (
    Array,
    PluginError,
    TimesiftError,
    counted,
    listed,
    warn,
)
from timesift_core.registry import all_readers
from timesift_core.storage import PathLike
from timesift_records.files.clocks import unknown_clock, zone_named
from timesift_records.files.date_ranges import Dates
from timesift_records.files.faults import is_machine_fault
from timesift_records.files.folders import files_in
from timesift_records.files.plot_tables import PlotsLike, read_plots
from timesift_records.files.stays import Stay, by_serial, in_plots, rows_of_stays
from timesift_records.files.units import one_unit
from timesift_records.files.zones import DAY, ZoneLike, as_zone, to_instants, written_instants

MAX_EXPORT_BYTES = 1 << 30
_TIMED_ROW = r"(?m)^.{0,40}\d[-./]\d\d?[-./]\d+[ T,;]+\d\d?:\d\d.*\d"
_ROWS_OF_READINGS = 12
_WORKERS = min(8, os.cpu_count() or 1)
_UTC_TIMES = pd.DatetimeTZDtype("us", "UTC")
_PARSING_ERRORS = (ValueError, LookupError, OverflowError, EOFError, StopIteration, csv.Error)


class Matched(NamedTuple):
    """The `readers` of the files that have one, and the `heads` of all."""

    readers: dict[Path, Reader]
    heads: dict[Path, str]


def match_readers(files: Sequence[Path]) -> Matched:
    readers = all_readers()
    matched = Matched({}, {})
    for path in files:
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                head = matched.heads[path] = file.read(8192)
        except OSError as error:
            raise TimesiftError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
        if reader := next((each for each in readers if each.recognises(path, head)), None):
            matched.readers[path] = reader
    return matched


def _pass_over_others(matched: Matched) -> None:
    """Notes and tables of plots may lie among the exports; readings that would be lost may not."""
    others = [path for path in matched.heads if path not in matched.readers]
    if lost := [
        path.name
        for path in others
        if len(re.findall(_TIMED_ROW, matched.heads[path])) >= _ROWS_OF_READINGS
    ]:
        raise TimesiftError(
            f"No reader recognises {listed(lost)}, which seem to hold readings, among exports that "
            "are known. Export them again as the others were, or move them out of the folder."
        )
    if others:
        names = listed(path.name for path in others)
        warn(f"No reader recognises {counted(len(others), 'file')}, left out: {names}.")


def _renames(matched: Matched) -> dict[Path, Mapping[str, str]]:
    renames: dict[Path, Mapping[str, str]] = {}
    for reader in {each.name: each for each in matched.readers.values()}.values():
        own = {
            path: matched.heads[path] for path, each in matched.readers.items() if each is reader
        }
        renames.update(reader.renames(own))
    return renames


def logger_frames(
    matched: Matched,
    stays: Sequence[Stay],
    date_order: str | None,
    written_in: ZoneLike | None,
    tz: ZoneLike | None = None,
    judged: Callable[[str], Dates | None] = lambda _: Dates(),
) -> Iterator[pd.DataFrame]:
    """A frame per export, read a few at a time, with times all in UTC or all as written.

    Args:
        tz: The clock of the stays' dates; by default each file's.
        judged: When it matters whether two loggers stood in a plot; None for never.
    """
    zone = as_zone(written_in)
    _pass_over_others(matched)
    renames = _renames(matched)

    def read(path: Path) -> pd.DataFrame | None:
        try:
            frame = _read_export(path, matched.readers[path], date_order)
        except NoReadings:
            return None
        stated, frame.attrs = dict(frame.attrs), {}
        if new := renames.get(path):
            frame = frame.rename(columns=new)
            stated["units"] = {
                new.get(name, name): unit for name, unit in stated.get("units", {}).items()
            }
        words = stated.pop("clock", "")
        stated["zone"] = frame["time"].dt.tz or zone or (zone_named(words) if words else None)
        if stated["zone"] is None:
            stated["clock"] = words
        elif frame["time"].dtype != _UTC_TIMES:
            frame["time"] = _in_utc(frame, stated["zone"], path)
        if listed_stays:
            times = pd.DatetimeIndex(frame["time"]) if is_dated else None
            clock = stated["zone"] and (as_zone(tz) or stated["zone"])
            found = rows_of_stays(frame["id"], times, listed_stays, clock)
            stated["spans"] = [_span(frame, *each) for each in found if each[0].plot in shared]
            frame = in_plots(frame, "id", found)
        ends = stated.pop("ends", ())
        closes = {name: name in ends for name in frame.columns[2:]}
        stated["closes"] = {str(each): closes for each in frame["id"].unique()}
        frame.attrs = {**stated, "file": path.name, "path": path.as_posix()}
        return frame

    listed_stays = by_serial(stays)
    is_dated = any(each.dates != Dates() for each in stays)
    shared = {plot for plot, count in Counter(each.plot for each in stays).items() if count > 1}
    empty = []
    outside = []
    by_clock = {}
    spans: list[_Span] = []
    for path, frame in zip(matched.readers, _read_ahead(read, list(matched.readers))):
        if frame is None:
            empty.append(path.name)
            continue
        if frame.empty:  # all of it lies outside its logger's stays
            outside.append(path.name)
            continue
        by_clock["zoned" if frame.attrs["zone"] else "naive"] = path.name
        if len(by_clock) > 1:
            raise TimesiftError(
                f"{by_clock['naive']} gives no UTC offset, while {by_clock['zoned']} does. Say "
                "which clock it was written on, such as written_in='Europe/Vienna'."
            )
        for span in frame.attrs.pop("spans", ()):
            if dates := judged(span.plot):
                opens, closes = dates.instants(None)
                spans.append(
                    span._replace(first=max(span.first, opens), last=min(span.last, closes))
                )
                _refuse_overlap(spans[-1], spans)
        yield frame
    if outside and not by_clock:
        raise TimesiftError("No reading lies between its logger's `from` and `to` in `plots`.")
    if outside:
        warn(f"No reading of {listed(outside)} lies between its logger's dates in `plots`.")
    if not by_clock:
        raise NoReadings(f"There are no readings in {listed(empty)}: the export is empty.")
    if empty:
        warn(f"There are no readings in {listed(empty)}, left out.")


def closes_by_logger(pairs: Iterable[tuple[str, Mapping[str, bool]]]) -> dict[str, dict[str, bool]]:
    """Whether each sensor's times close its intervals, gathered over a logger's or plot's files."""
    gathered: dict[str, dict[str, bool]] = {}
    for logger, sensors in pairs:
        gathered.setdefault(logger, {}).update(sensors)
    return gathered


class _Span(NamedTuple):
    """When a logger read some sensors for a plot."""

    serial: str
    plot: str
    sensors: set[str]
    first: int
    last: int


def _span(frame: pd.DataFrame, stay: Stay, rows: Array) -> _Span:
    own = frame.iloc[rows]
    sensors = {name for name in own.columns[2:] if own[name].notna().any()}
    instants = to_instants(pd.DatetimeIndex(own["time"]))
    return _Span(stay.serial, stay.plot, sensors, int(instants.min()), int(instants.max()))


def _refuse_overlap(span: _Span, earlier: Sequence[_Span]) -> None:
    """A logger may follow another in a plot, but two at once would be mixed into one series."""
    for other in earlier:
        first, last = max(span.first, other.first), min(span.last, other.last)
        both = span.sensors & other.sensors
        if other.plot == span.plot and other.serial != span.serial and both and last - first > DAY:
            days = np.array([first, last], "M8[us]").astype("M8[D]")
            raise TimesiftError(
                f"Loggers {other.serial} and {span.serial} both read {listed(sorted(both))} for "
                f"plot {span.plot!r} from {days[0]} to {days[1]}. Give each a plot of "
                "its own in `plots`, or their `from` and `to`."
            )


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


def _in_utc(frame: pd.DataFrame, zone: datetime.tzinfo, path: Path) -> pd.DatetimeIndex:
    times = pd.DatetimeIndex(frame["time"])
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
        plots: A mapping from serial to plot, or a table with `serial`, `plot` and perhaps `from`
            and `to`. A logger that is not in it keeps its serial as its id.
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
    if not (matched := match_readers(files)).readers:
        raise TimesiftError(
            f"No reader recognises {listed(each.name for each in files)}; there are readers for "
            f"{listed(each.name for each in all_readers())}. Give a plain table, long or wide, "
            "straight to grain_matrix, check_records or timesift, with `time` and `id` set."
        )
    stays = read_plots(plots, date_order=date_order).stays
    frames = list(logger_frames(matched, stays, date_order, written_in))
    units: dict[str, dict[str, str]] = {}
    for each in frames:
        for name, unit in each.attrs.get("units", {}).items():
            units.setdefault(name, {}).setdefault(unit, each.attrs["file"])
    zones = {str(each.attrs["zone"] or "") for each in frames}
    clocks = {each.attrs["clock"]: each.attrs["file"] for each in frames if each.attrs.get("clock")}
    if len(clocks) > 1:
        raise unknown_clock(*clocks.popitem())
    closes = closes_by_logger(pair for each in frames for pair in each.attrs["closes"].items())
    table = pd.concat(frames, ignore_index=True)
    table.attrs = {
        "units": {name: one_unit(name, stated) for name, stated in units.items()},
        "zone": zones.pop() if len(zones) == 1 else "",
        "clock": next(iter(clocks), ""),
    }
    if any(any(sensors.values()) for sensors in closes.values()):
        steps = pd.Series([each["time"].diff().median() for each in frames]).max()
        table.attrs |= {
            "closes": closes,
            "interval": 0 if pd.isna(steps) else steps / pd.Timedelta(days=1),
        }
    # A logger model that lacks a sensor still writes its column.
    return table.drop(columns=[name for name in table.columns[2:] if table[name].isna().all()])
