"""Blue Maestro Tempo Disc exports."""

from pathlib import Path

import attrs
import pandas as pd

import timesift_core as ts
from timesift_loggers.export_tables import cells_of, readings_table, rows_of, text_of
from timesift_loggers.units import celsius

_TIME_AT = 1
_FIRST_SENSOR_AT = 2


@attrs.frozen
class BlueMaestro(ts.Reader):
    """Two lines of metadata, then a table whose times each carry their offset."""

    name = "blue_maestro"

    def recognises(self, path: Path, head: str) -> bool:
        return head.startswith("Name,Device_ID,")

    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        keys, details, names, *rows = rows_of(text_of(path).splitlines(), ",")
        about = dict(zip(keys, details))
        cells = cells_of(path, rows)
        sensors = {}
        for at, name in enumerate(names[_FIRST_SENSOR_AT:], _FIRST_SENSOR_AT):
            values = ts.as_numbers(cells[at].rename(name))
            if name in ("temperature", "dewpoint"):
                values = celsius(values, about.get("Temp_Units", ""))
            sensors[name.replace("dewpoint", "dew_point")] = values
        times = ts.as_times(cells[_TIME_AT].rename("date"))
        return readings_table(about["Device_ID"], times, sensors)
