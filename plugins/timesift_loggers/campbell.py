"""Campbell Scientific's TOA5 tables."""

import re
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_loggers.export_tables import cells_of, readings_table, rows_of, text_of
from timesift_loggers.units import celsius

_FIRST_LINE = re.compile(r'^[" ]*TOA5[" ]*(?P<separator>[,;\t])', re.M | re.I)
_NUMBER = r"[-+\d.,eE ]*|-?INF|NAN"
_ERROR_CODES = (6999, 7999, 99999, np.inf)  # of either sign


@attrs.frozen
class Toa5(ts.Reader):
    """Campbell's four-line header: the station, then field names, units and processing."""

    name = "toa5"

    def recognises(self, path: Path, head: str) -> bool:
        return _FIRST_LINE.search(head) is not None

    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        text = text_of(path)
        top = _FIRST_LINE.search(text)
        assert top is not None
        about, names, units, *rows = rows_of(text[top.start() :].splitlines(), top["separator"])
        # The processing line has no time, and is already gone if all of it was blank.
        if rows and not rows[0][0]:
            del rows[0]
        cells = cells_of(path, rows)
        sensors = {}
        for at, name, unit in zip(range(cells.shape[1]), names, units):
            column = cells[at].rename(name)
            if at > 0 and name.upper() != "RECORD" and _holds_numbers(column):
                sensors[name] = celsius(_readings(column), unit)
        times = ts.as_times(cells[0].rename(names[0]), date_order, unbroken=True)
        _format, station, _model, serial, *_ = about
        return readings_table(serial or station, times, sensors)


def _holds_numbers(column: "pd.Series[str]") -> bool:
    return bool(column.head(200).str.fullmatch(_NUMBER, case=False).mean() > 0.5)


def _readings(column: "pd.Series[str]") -> ts.Array:
    values = ts.as_numbers(column, decimal_comma=True)
    return np.where(np.isin(np.abs(values), _ERROR_CODES), np.nan, values)
