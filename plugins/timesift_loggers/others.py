"""iButton, Campbell TOA5 and Blue Maestro exports."""

import re
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_loggers.common import cells_of, celsius, frame, rows_of, text_of

_TOA5 = re.compile(r'^[" ]*TOA5[" ]*([,;\t])', re.M | re.I)


@attrs.frozen
class IButton(ts.Reader):
    """OneWireViewer's export. Its zone abbreviations are ambiguous, so times stay as written."""

    name = "ibutton"

    def recognises(self, path: Path, head: str) -> bool:
        return "ibutton registration number" in head.lower()

    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        text = text_of(path)
        header = re.search(r'^[" ]*Date/Time[" ]*([,;\t]).*$', text, re.M | re.I)
        serial = re.search(r"Registration Number:\W*(\w+)", text, re.I)
        if header is None or serial is None:
            raise ts.TimesiftError(
                f"{path.name} has no line that starts 'Date/Time'. Export it again."
            )
        cells = cells_of(path, rows_of(text[header.end() :].splitlines(), header[1]))
        # Some locales put a comma inside the date, and one inside the value.
        at = next((at for at in cells if re.fullmatch(r"[CF]|%.*", cells[at].iloc[0])), 1)
        assert isinstance(at, int)
        written, values = cells[0].rename("Date/Time"), cells[at + 1].rename("Value")
        if at > 1:
            written = written + " " + cells[1]
        if cells.shape[1] > at + 2:
            values = values.mask(cells[at + 2].str.isdigit(), values + "." + cells[at + 2])
        numbers, unit = ts.as_numbers(values, decimal_comma=True), cells[at].iloc[0]
        sensor = {"humidity" if unit.startswith("%") else "temperature": celsius(numbers, unit)}
        return frame(serial[1], ts.as_times(written, date_order, unbroken=True), sensor)


@attrs.frozen
class Toa5(ts.Reader):
    """Campbell's four-line header: the station, then field names, units and processing."""

    name = "toa5"

    def recognises(self, path: Path, head: str) -> bool:
        return _TOA5.search(head) is not None

    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        text = text_of(path)
        top = _TOA5.search(text)
        assert top is not None
        station, names, units, *rows = rows_of(text[top.start() :].splitlines(), top[1])
        cells = cells_of(path, rows[1:] if rows and not rows[0][0] else rows)
        sensors = {}
        for at, (name, unit) in enumerate(zip(names[: cells.shape[1]], units)):
            column = cells[at].rename(name)
            numeric = column.head(200).str.fullmatch(r"[-+\d.,eE ]*|-?INF|NAN", case=False)
            if at and name.upper() != "RECORD" and numeric.mean() > 0.5:
                values = ts.as_numbers(column, decimal_comma=True)
                coded = np.isin(np.abs(values), (6999, 7999, 99999, np.inf))
                sensors[name] = celsius(np.where(coded, np.nan, values), unit)
        times = ts.as_times(cells[0].rename(names[0]), date_order, unbroken=True)
        return frame(station[3] or station[1], times, sensors)


@attrs.frozen
class BlueMaestro(ts.Reader):
    """Two lines of metadata, then a table whose times each carry their offset."""

    name = "blue_maestro"

    def recognises(self, path: Path, head: str) -> bool:
        return head.startswith("Name,Device_ID,")

    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        lines = text_of(path).splitlines()
        keys, values, names, *rows = rows_of(lines, ",")
        cells = cells_of(path, rows)
        about, sensors = dict(zip(keys, values)), {}
        for at, name in enumerate(names[2:], 2):
            unit = about.get("Temp_Units", "") if name in ("temperature", "dewpoint") else ""
            sensors[name.replace("dewpoint", "dew_point")] = celsius(
                ts.as_numbers(cells[at].rename(name)), unit
            )
        return frame(about["Device_ID"], ts.as_times(cells[1].rename("date")), sensors)
