"""Onset HOBO exports, from HOBOware and HOBOconnect, in their many locales."""

import re
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_loggers.common import cells_of, celsius, frame, rows_of, text_of

_HEADER = re.compile(
    r'^(?:[" ]*#[" ]*[,;\t])?[" ]*Date(?:[ _-]Time|[" ]*[,;\t][" ]*Time).*(?:S/N|Ch: ?\d|#\d|GMT)',
    re.M | re.I,
)
_NAMES = {"temp": "temperature", "rh": "humidity", "dew": "dew_point", "intensity": "light"}
_EVENT = re.compile(
    r"coupler|host|stopped|started|end of file|button|bad batt|good batt|alarm|event", re.I
)
_UNIT_MARK = re.compile(r"[,(#]")
_OFFSETS = {"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_OFFSETS |= {"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_ERROR_CODES = (-888.88, -888.8, -888.9, -889)


@attrs.frozen
class Hobo(ts.Reader):
    name = "hobo"

    def recognises(self, path: Path, head: str) -> bool:
        return _HEADER.search(head) is not None

    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        text = text_of(path)
        found = _HEADER.search(text)
        assert found is not None
        top, *lines = text[found.start() :].splitlines()
        separator = next(each for each in "\t;," if each in top or each == ",")
        header, *rows = rows_of([top, *lines], separator)
        cells = cells_of(path, rows)
        dated = next(at for at, name in enumerate(header) if name.lower().startswith("date"))
        clock = dated + (header[dated].lower() == "date")
        sensors = [
            at
            for at in range(clock + 1, len(header))
            if _UNIT_MARK.search(header[at]) and not _EVENT.search(header[at])
        ]
        if separator == "," and cells.shape[1] == len(header) + len(sensors) and sensors:
            cells = _rejoin_decimals(cells, sensors, path)
        cells = cells[cells.reindex(columns=sensors, fill_value="").ne("").any(axis=1)]
        if cells.empty:
            raise ts.NoReadings(f"{path.name} holds no readings, only events.")

        written = cells[dated] if clock == dated else cells[dated] + " " + cells[clock]
        written = written.str.replace("dop.", "AM").str.replace("odp.", "PM").rename(header[dated])
        written.attrs["file"] = path.name
        times = ts.as_times(written, date_order, unbroken=True)
        if times.tz is None and (zone := _zone(header[clock], text[:100_000])):
            times = times.tz_localize(ts.as_zone(zone))
        readings: dict[str, ts.Array] = {}
        for at in sensors:
            name, unit = _sensor(header[at])
            values = ts.as_numbers(cells[at].rename(header[at]), decimal_comma=True)
            twins = sum(re.fullmatch(rf"{name}(_\d+)?", each) is not None for each in readings)
            values = np.where(np.isin(values, _ERROR_CODES), np.nan, values)
            readings[f"{name}_{twins + 1}" if twins else name] = celsius(values, unit)
        serial = re.search(r"S/N: ?(\d+)|#(\d+)", top) or re.search(r"(\d{7,})", path.stem)
        return frame(serial[serial.lastindex or 0] if serial else path.stem, times, readings)


def _sensor(heading: str) -> tuple[str, str]:
    """The sensor's name, and the last letter of its unit if that is a temperature's."""
    label = re.split(r"[,(#]|LGR", re.sub(r"^Ch: ?\d+ *- *", "", heading))[0].strip().lower()
    name = next((plain for start, plain in _NAMES.items() if label.startswith(start)), None)
    unit = re.search(r"[,(] ?[^\w(]{0,2}º?([CF])\b", heading)
    return name or re.sub(r"\W+", "_", label), unit[1] if unit else ""


def _zone(heading: str, text: str) -> str | None:
    """The offset in the time's heading, or the one that the logger's details all agree on."""
    for place in (heading, text):
        if len(offsets := set(re.findall(r"(?i)GMT ?([+-]\d\d?:\d\d)", place))) == 1:
            return str(offsets.pop())
    named = re.search(r"\((\w+)\)", heading)
    return f"{_OFFSETS[named[1]]:+}" if named and named[1] in _OFFSETS else None


def _rejoin_decimals(cells: pd.DataFrame, sensors: list[int], path: Path) -> pd.DataFrame:
    """Mend rows in which commas both separate the fields and mark the decimals."""
    joined = cells.copy()
    for index, at in enumerate(sensors):
        whole, fraction = cells[at + index], cells[at + index + 1]
        measured = cells[sensors[0]].str.fullmatch(r"-?\d+")
        if not (whole.str.fullmatch(r"-?\d+") & fraction.str.fullmatch(r"\d+"))[measured].all():
            raise ts.TimesiftError(
                f"{path.name} uses commas between fields and as decimal marks, and not every value "
                "has decimals, so its rows cannot be told apart. Export it with semicolons."
            )
        joined[at] = (whole + "." + fraction).where(measured, "")
    return joined
