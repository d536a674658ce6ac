"""Campbell Scientific's TOA5 tables."""

import re
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_loggers.export_tables import (
    cells_of,
    errors_by_line,
    free_name,
    readings_table,
    refuse_ragged,
    rows_of,
    take_first,
    text_of,
)
from timesift_loggers.units import Sensor, measured

_FIRST_LINE = re.compile(r'^[" ]*TOA5[" ]*(?P<separator>[,;\t])', re.M | re.I)
_NUMBER = r"[-+\d.,eE ]*|-?INF|NAN"
_ERROR_CODES = (6999, 7999, 99999, 2**31)  # of either sign
# Every other kind of processing sums up the interval that the time closes.
_AT_AN_INSTANT = ("", "smp")


@attrs.frozen
class Toa5(ts.Reader):
    """Campbell's four-line header: the station, then field names, units and processing."""

    name = "toa5"

    def recognises(self, path: Path, head: str) -> bool:
        return _FIRST_LINE.search(head) is not None

    @errors_by_line()
    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        text = text_of(path)
        top = _FIRST_LINE.search(text)
        assert top is not None
        rows = rows_of(text, top["separator"], top.start())
        _format, station, _model, serial, *_ = take_first(path, rows)
        names = take_first(path, rows)
        units = dict(enumerate(take_first(path, rows)))
        # The processing line has no time, and is already gone if all of it was blank.
        has_processing = bool(rows) and not next(iter(rows.values()))[0]
        processing = dict(enumerate(take_first(path, rows))) if has_processing else {}
        named = [at for at, name in enumerate(names) if name]
        refuse_ragged(path, rows, named[-1] + 1)
        cells = cells_of(path, rows)
        sensors: dict[str, Sensor] = {}
        ends = []
        for at in named[1:]:
            column = cells[at].rename(names[at])
            if names[at].upper() == "RECORD" or not _holds_numbers(column):
                continue
            name = free_name(names[at], sensors)
            process = processing.get(at, "").lower()
            sensors[name] = measured(_readings(column), units.get(at, ""), process == "std")
            if process not in _AT_AN_INSTANT:
                ends.append(name)
        times = ts.as_times(cells[0].rename(names[0]), date_order, unbroken=True)
        if ends and len(times) > 1 and (times == times.normalize()).all():
            ends = list(sensors)  # a daily table's sample at midnight closes that day too
        return readings_table(serial or station, times, sensors, ends=ends)


def _holds_numbers(column: pd.Series[str]) -> bool:
    return bool(column.head(200).str.fullmatch(_NUMBER, case=False).mean() > 0.5)


def _readings(column: pd.Series[str]) -> ts.Array:
    values = ts.as_numbers(column, decimal_comma=True)
    return np.where(np.isin(np.abs(values), _ERROR_CODES), np.nan, values)
