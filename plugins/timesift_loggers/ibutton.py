"""iButton exports from OneWireViewer."""

import re
from pathlib import Path

import attrs
import pandas as pd

import timesift_core as ts
from timesift_loggers.export_tables import (
    cells_of,
    errors_by_line,
    fault,
    readings_table,
    rows_of,
    text_of,
)
from timesift_loggers.units import measured

_HEADER = re.compile(r'^[" ]*Date/Time[" ]*(?P<separator>[,;\t]).*$', re.M | re.I)
_SERIAL = re.compile(r"Registration Number:\W*(?P<serial>\w+)", re.I)
_START_ZONE = re.compile(r"Mission Start.*:\d\d [A-Z]{3,5}\S* \d{4}")
_UNIT = re.compile(r"[CF]|%.*")


@attrs.frozen
class IButton(ts.Reader):
    """OneWireViewer's export. Its zone abbreviations are ambiguous, so times stay as written."""

    name = "ibutton"

    def recognises(self, path: Path, head: str) -> bool:
        return "ibutton registration number" in head.lower()

    @errors_by_line()
    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        text = text_of(path)
        header = _HEADER.search(text)
        registration = _SERIAL.search(text)
        if header is None or registration is None:
            raise ts.TimesiftError(
                f"{path.name} has no line that starts 'Date/Time'. Export it again."
            )
        cells = cells_of(path, rows_of(text, header["separator"], header.end()))
        # Some locales put a comma inside the time and inside the value, so both are found from
        # the unit that stands between them.
        unit_at = next((at for at, cell in enumerate(cells.iloc[0]) if _UNIT.fullmatch(cell)), 1)
        if cells.shape[1] < unit_at + 2:
            what = "the row lacks its time, unit or value. Export the file again."
            raise fault(path, int(cells.index[0]) + 1, what)
        unit = cells[unit_at].iloc[0]
        if (differs := cells[unit_at] != unit).any():
            what = f"the row lacks the unit {unit!r} of the first. Mend or delete that line."
            raise fault(path, int(differs.idxmax()) + 1, what)
        sensor = "humidity" if unit.startswith("%") else "temperature"
        values = ts.as_numbers(_value_after(cells, unit_at), decimal_comma=True)
        times = ts.as_times(_time_before(cells, unit_at), date_order, unbroken=True)
        readings = measured(values, "%" if sensor == "humidity" else unit)
        return readings_table(registration["serial"], times, {sensor: readings}, _clock(text))


def _clock(text: str) -> str:
    """The times follow summer time, so the zone of the mission's start is no offset for all."""
    return "local time" if _START_ZONE.search(text) else ""


def _time_before(cells: pd.DataFrame, unit_at: int) -> pd.Series[str]:
    written = cells[0].rename("Date/Time")
    return written + " " + cells[1] if unit_at > 1 else written


def _value_after(cells: pd.DataFrame, unit_at: int) -> pd.Series[str]:
    whole = cells[unit_at + 1].rename("Value")
    fraction = cells.get(unit_at + 2)
    if fraction is None:
        return whole
    return whole.mask(fraction.str.isdigit(), whole + "." + fraction)
