"""Onset HOBO exports, from HOBOware, HOBOmobile and HOBOconnect, in their many locales."""

import re
from pathlib import Path

import attrs
import pandas as pd

import timesift_core as ts
from timesift_loggers.export_tables import (
    Rows,
    cells_of,
    errors_by_line,
    fault,
    free_name,
    readings_table,
)
from timesift_loggers.hobo_headings import Channel, Header, sensor_name
from timesift_loggers.hobo_numbers import numbers_of, with_decimals_rejoined
from timesift_loggers.hobo_sheets import Sheet, is_export, sheet_of
from timesift_loggers.hobo_times import on_its_clock, times_of
from timesift_loggers.serials import serial_in_name
from timesift_loggers.units import Sensor, measured, temperature_scale

_NUMBER = r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?"
_SERIAL_IN_DETAILS = re.compile(
    r"(?:serial number|seriennummer|n\S+ de s.rie|numero di serie)\W*(\d+)", re.I
)
_APPS_FILE_NAME = r"^\d{7,8}(?=[ _]\d{4}-\d\d-\d\d)"


@attrs.frozen
class Hobo(ts.Reader):
    name = "hobo"

    def recognises(self, path: Path, head: str) -> bool:
        return is_export(path, head)

    @errors_by_line()
    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        sheet = sheet_of(path)
        header = sheet.header
        rows = sheet.rows
        _refuse_split_headings(path, header)
        if sheet.separator == ",":
            rows = with_decimals_rejoined(path, header, rows)
        _refuse_cut_rows(path, header, rows)
        cells = cells_of(path, rows).astype("string[pyarrow]")
        for at in range(cells.shape[1], len(header.headings)):
            cells[at] = ""
        _refuse_stray_numbers(path, header, cells)
        channels = [each for each in header.channels if _is_measured(each, cells[each.at])]
        has_reading = cells[[each.at for each in channels]].ne("").any(axis=1)
        if not has_reading.any():
            raise ts.NoReadings(f"{path.name} holds no readings, only events.")
        cells = cells[has_reading]
        times = times_of(path, header, cells, date_order)
        times, clock = on_its_clock(times, header, sheet.details)
        return readings_table(_serial(path, sheet), times, _sensors(path, channels, cells), clock)


def _refuse_split_headings(path: Path, header: Header) -> None:
    for channel in header.channels:
        start = channel.heading.split("(")[0]
        if re.match(r"GMT ?[+-]", start) or (temperature_scale(start) and not start.isalpha()):
            raise ts.TimesiftError(
                f"{path.name}: {channel.heading!r} stands alone in the header, whose headings lost "
                "their quotes and were split at their commas. Use the original file."
            )


def _refuse_cut_rows(path: Path, header: Header, rows: Rows) -> None:
    lengths = {line: len(row) for line, row in rows.items() if row[0][:1].isdigit()}
    first_sensor = header.sensors[0].at
    cut = [line for line, length in lengths.items() if length <= first_sensor]
    # Some programs leave out empty fields at a row's end, so only the last row can tell more.
    if len(lengths) > 1:
        line, length = lengths.popitem()
        if length <= header.channels[-1].at and length < min(lengths.values()):
            cut.append(line)
    if cut:
        raise fault(path, cut[0], "the row is cut short. Mend or delete that line.")


def _refuse_stray_numbers(path: Path, header: Header, cells: pd.DataFrame) -> None:
    """A number among the events, or past the header, was pushed there by a surplus field."""
    open_places = {each.at for each in header.channels if not each.is_event}
    for at in range(header.clock + 1, cells.shape[1]):
        if at not in open_places and (is_stray := cells[at].str.fullmatch(_NUMBER)).any():
            what = "a number stands where the header has no sensor. Mend or delete that line."
            raise fault(path, int(cells.index[is_stray][0]) + 1, what)


def _is_measured(channel: Channel, texts: pd.Series[str]) -> bool:
    """Without a unit, a column is a sensor's if it holds numbers, and else events or remarks."""
    return channel.is_sensor or bool(texts.str.fullmatch(_NUMBER).any())


def _sensors(path: Path, channels: list[Channel], cells: pd.DataFrame) -> dict[str, Sensor]:
    columns = {channel: cells[channel.at].rename(channel.heading) for channel in channels}
    sensors: dict[str, Sensor] = {}
    for channel, values in numbers_of(path, columns).items():
        name = free_name(sensor_name(channel, channels), sensors)
        sensors[name] = measured(values, channel.unit, is_spread=channel.statistic == "sd")
    return sensors


def _serial(path: Path, sheet: Sheet) -> str:
    """The logger's serial in the header or the details; failing those, in the file's name."""
    headings = " ".join(sheet.header.headings)
    loggers = list(dict.fromkeys(re.findall(r"(?i)LGR S/N: ?(\d+)", headings)))
    if len(loggers) > 1:
        raise ts.TimesiftError(
            f"{path.name} holds the loggers {', '.join(loggers)} side by side. "
            "Export each to its own file."
        )
    stated: list[str] = [
        *loggers,
        *_SERIAL_IN_DETAILS.findall(sheet.details),
        *re.findall(r"(?:S/N: ?|#(?=\d{5}))(\d+)", headings),
    ]
    return stated[0] if stated else serial_in_name(path, _APPS_FILE_NAME, r"\d{7,}")
