"""Onset HOBO exports, from HOBOware and HOBOconnect, in their many locales."""

import re
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_loggers.export_tables import cells_of, readings_table, rows_of, text_of
from timesift_loggers.units import celsius

_HEADER = re.compile(
    r'^(?:[" ]*#[" ]*[,;\t])?[" ]*Date(?:[ _-]Time|[" ]*[,;\t][" ]*Time).*(?:S/N|Ch: ?\d|#\d|GMT)',
    re.M | re.I,
)
_NAMES = {"temp": "temperature", "rh": "humidity", "dew": "dew_point", "intensity": "light"}
_EVENT = re.compile(
    r"coupler|host|stopped|started|end of file|button|bad batt|good batt|alarm|event", re.I
)
_UNIT_MARK = re.compile(r"[,(#]")
_HOURS_FROM_UTC = {
    "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3,
    "EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8,
}  # fmt: skip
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
        lines = text[found.start() :].splitlines()
        header = lines[0]
        separator = next((each for each in "\t;" if each in header), ",")
        headings, *rows = rows_of(lines, separator)
        columns = _Columns.of(headings)
        cells = cells_of(path, rows)
        if separator == "," and cells.shape[1] == len(headings) + len(columns.sensors):
            cells = _rejoin_decimals(cells, columns.sensors, path)
        cells = _without_events(cells, columns.sensors, path)
        times = ts.as_times(_written_times(cells, columns, path), date_order, unbroken=True)
        if times.tz is None and (zone := _zone(headings[columns.clock], text[:100_000])):
            times = times.tz_localize(ts.as_zone(zone))
        return readings_table(_serial(header, path), times, _readings(cells, columns))


@attrs.frozen
class _Columns:
    """Which columns hold what. `clock` equals `date` where one column holds both."""

    headings: list[str]
    date: int
    clock: int
    sensors: list[int]

    @classmethod
    def of(cls, headings: list[str]) -> "_Columns":
        date = next(at for at, name in enumerate(headings) if name.lower().startswith("date"))
        clock = date + 1 if headings[date].lower() == "date" else date
        sensors = [
            at
            for at, name in enumerate(headings)
            if at > clock and _UNIT_MARK.search(name) and not _EVENT.search(name)
        ]
        return cls(headings, date, clock, sensors)


def _rejoin_decimals(cells: pd.DataFrame, sensors: list[int], path: Path) -> pd.DataFrame:
    """Mend rows in which commas both separate the fields and mark the decimals."""
    joined = cells.copy()
    for shift, at in enumerate(sensors):
        whole = cells[at + shift]
        fraction = cells[at + shift + 1]
        measured = cells[sensors[0]].str.fullmatch(r"-?\d+")
        is_split = whole.str.fullmatch(r"-?\d+") & fraction.str.fullmatch(r"\d+")
        if not is_split[measured].all():
            raise ts.TimesiftError(
                f"{path.name} uses commas between fields and as decimal marks, and not every value "
                "has decimals, so its rows cannot be told apart. Export it with semicolons."
            )
        joined[at] = (whole + "." + fraction).where(measured, "")
    return joined


def _without_events(cells: pd.DataFrame, sensors: list[int], path: Path) -> pd.DataFrame:
    """The rows in which some sensor has a value."""
    measured = cells.reindex(columns=sensors, fill_value="").ne("").any(axis=1)
    if not measured.any():
        raise ts.NoReadings(f"{path.name} holds no readings, only events.")
    return cells[measured]


def _written_times(cells: pd.DataFrame, columns: _Columns, path: Path) -> "pd.Series[str]":
    written = cells[columns.date]
    if columns.clock != columns.date:
        written = written + " " + cells[columns.clock]
    written = written.str.replace("dop.", "AM").str.replace("odp.", "PM")  # Czech
    written.name = columns.headings[columns.date]
    written.attrs["file"] = path.name
    return written


def _zone(heading: str, text: str) -> str | None:
    """The offset in the time's heading, or the one that the logger's details all agree on."""
    for place in (heading, text):
        offsets: set[str] = set(re.findall(r"(?i)GMT ?([+-]\d\d?:\d\d)", place))
        if len(offsets) == 1:
            return offsets.pop()
    named = re.search(r"\((?P<zone>\w+)\)", heading)
    if named and named["zone"] in _HOURS_FROM_UTC:
        return f"{_HOURS_FROM_UTC[named['zone']]:+}"
    return None


def _readings(cells: pd.DataFrame, columns: _Columns) -> dict[str, ts.Array]:
    """Each sensor's values. A second `temperature` is named `temperature_2`."""
    readings: dict[str, ts.Array] = {}
    for at in columns.sensors:
        heading = columns.headings[at]
        values = ts.as_numbers(cells[at].rename(heading), decimal_comma=True)
        values = np.where(np.isin(values, _ERROR_CODES), np.nan, values)
        name = _sensor_name(heading)
        if namesakes := [each for each in readings if re.fullmatch(rf"{name}(_\d+)?", each)]:
            name = f"{name}_{len(namesakes) + 1}"
        readings[name] = celsius(values, _temperature_unit(heading))
    return readings


def _sensor_name(heading: str) -> str:
    without_channel = re.sub(r"^Ch: ?\d+ *- *", "", heading)
    label = re.split(r"[,(#]|LGR", without_channel)[0].strip().lower()
    for start, name in _NAMES.items():
        if label.startswith(start):
            return name
    return re.sub(r"\W+", "_", label)


def _temperature_unit(heading: str) -> str:
    """C or F, or '' for a sensor of anything else."""
    unit = re.search(r"[,(] ?[^\w(]{0,2}º?(?P<scale>[CF])\b", heading)
    return unit["scale"] if unit else ""


def _serial(header: str, path: Path) -> str:
    """The serial in the header or in the file's name; failing both, that name."""
    in_header = re.search(r"(?:S/N: ?|#)(?P<serial>\d+)", header)
    found = in_header or re.search(r"(?P<serial>\d{7,})", path.stem)
    return found["serial"] if found else path.stem
