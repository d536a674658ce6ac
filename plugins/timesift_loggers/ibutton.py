"""iButton exports from OneWireViewer."""

import re
from pathlib import Path

import attrs
import pandas as pd

import timesift_core as ts
from timesift_loggers.export_tables import cells_of, readings_table, rows_of, text_of
from timesift_loggers.units import celsius

_HEADER = re.compile(r'^[" ]*Date/Time[" ]*(?P<separator>[,;\t]).*$', re.M | re.I)
_SERIAL = re.compile(r"Registration Number:\W*(?P<serial>\w+)", re.I)
_UNIT = re.compile(r"[CF]|%.*")


@attrs.frozen
class IButton(ts.Reader):
    """OneWireViewer's export. Its zone abbreviations are ambiguous, so times stay as written."""

    name = "ibutton"

    def recognises(self, path: Path, head: str) -> bool:
        return "ibutton registration number" in head.lower()

    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        text = text_of(path)
        header = _HEADER.search(text)
        registration = _SERIAL.search(text)
        if header is None or registration is None:
            raise ts.TimesiftError(
                f"{path.name} has no line that starts 'Date/Time'. Export it again."
            )
        cells = cells_of(path, rows_of(text[header.end() :].splitlines(), header["separator"]))
        # Some locales put a comma inside the time and inside the value, so both are found from
        # the unit that stands between them.
        unit_at = next((at for at, cell in enumerate(cells.iloc[0]) if _UNIT.fullmatch(cell)), 1)
        unit = cells[unit_at].iloc[0]
        sensor = "humidity" if unit.startswith("%") else "temperature"
        values = ts.as_numbers(_value_after(cells, unit_at), decimal_comma=True)
        times = ts.as_times(_time_before(cells, unit_at), date_order, unbroken=True)
        return readings_table(registration["serial"], times, {sensor: celsius(values, unit)})


def _time_before(cells: pd.DataFrame, unit_at: int) -> "pd.Series[str]":
    written = cells[0].rename("Date/Time")
    return written + " " + cells[1] if unit_at > 1 else written


def _value_after(cells: pd.DataFrame, unit_at: int) -> "pd.Series[str]":
    whole = cells[unit_at + 1].rename("Value")
    fraction = cells.get(unit_at + 2)
    if fraction is None:
        return whole
    return whole.mask(fraction.str.isdigit(), whole + "." + fraction)
