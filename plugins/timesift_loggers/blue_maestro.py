"""Blue Maestro Tempo Disc exports."""

import re
from pathlib import Path

import attrs
import pandas as pd

import timesift_core as ts
from timesift_loggers.export_tables import (
    cells_of,
    errors_by_line,
    readings_table,
    refuse_ragged,
    rows_of,
    take_first,
    text_of,
)
from timesift_loggers.units import measured

_FIRST_LINE = re.compile(r'^[" ]*Name[" ]*(?P<separator>[,;\t])[" ]*Device_ID\b', re.M | re.I)
_TIME_AT = 1
_FIRST_SENSOR_AT = 2


@attrs.frozen
class BlueMaestro(ts.Reader):
    """Two lines of metadata, then a table whose times each carry their offset."""

    name = "blue_maestro"

    def recognises(self, path: Path, head: str) -> bool:
        return _FIRST_LINE.search(head) is not None

    @errors_by_line()
    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        text = text_of(path)
        top = _FIRST_LINE.search(text)
        assert top is not None
        rows = rows_of(text, top["separator"], top.start())
        keys = [key.lower() for key in take_first(path, rows)]
        about = dict(zip(keys, take_first(path, rows)))
        names = [
            name.lower().replace("dewpoint", "dew_point") for name in take_first(path, rows) if name
        ]
        refuse_ragged(path, rows, len(names))
        cells = cells_of(path, rows)
        scale = about.get("temp_units", "")
        units = {"temperature": scale, "dew_point": scale, "humidity": "%"}
        sensors = {
            name: measured(ts.as_numbers(cells[at].rename(name)), units.get(name, ""))
            for at, name in enumerate(names[_FIRST_SENSOR_AT:], _FIRST_SENSOR_AT)
        }
        times = ts.as_times(cells[_TIME_AT].rename("date"), date_order)
        return readings_table(about["device_id"], times, sensors)
