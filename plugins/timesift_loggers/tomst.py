"""Files of TOMST's TMS, Thermologger and dendrometer: no header, and no serial but in the name."""

from collections.abc import Mapping
from pathlib import Path

import attrs
import pandas as pd

import timesift_core as ts
from timesift_loggers.export_tables import readings_table, text_of
from timesift_loggers.serials import serial_in_name
from timesift_loggers.tomst_layout import Device, device_of, layout_of
lazy from timesift_loggers.tomst_fields import sensors_of, times_of
lazy from timesift_loggers.tomst_rows import Export

# Serials start with a 9, which tells one from a date beside it.
_SERIAL = r"(?<!\d)9\d{7}(?!\d)"


@attrs.frozen
class Tomst(ts.Reader):
    """Times are UTC; the file's zone column only records the downloading computer's."""

    name = "tomst"

    def recognises(self, path: Path, head: str) -> bool:
        return layout_of(head) is not None

    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        head = text_of(path, 8192)
        layout = layout_of(head)
        assert layout is not None
        export = Export(path, layout)
        fields = export.fields()
        sensors = sensors_of(export, fields, device_of(head, layout))
        times = times_of(export, fields, date_order)
        table = readings_table(serial_in_name(path, _SERIAL, r"\d{8}"), times, sensors)
        if layout.is_joined:  # one place's series, from loggers that replaced one another
            table["id"] = fields["series"].to_pandas().str.strip().str.removesuffix(".csv")
        return table

    def renames(self, heads: Mapping[Path, str]) -> Mapping[Path, Mapping[str, str]]:
        """T1 is in the soil on a TMS, in the air on a Thermologger, and on a dendrometer's stem."""
        devices = {
            path: device_of(head, layout)
            for path, head in heads.items()
            if (layout := layout_of(head))
        }
        if len(set(devices.values())) < 2:
            return {}
        return {
            path: {"T1": f"T1_{device.value}"}
            for path, device in devices.items()
            if device is not Device.TMS
        }
