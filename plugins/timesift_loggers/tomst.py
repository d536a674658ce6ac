"""TOMST TMS and Thermologger files: no header, and the serial in the file's name alone."""

import re
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_loggers.common import frame

_ROW = re.compile(
    r'^[" ]*\d+[" ]*([,;\t])[" ]*(\d+([-./])\d+[-./]\d+)[^;,\t\n]*'  # index, then time
    r'\1[" ]*-?\d+[" ]*(?:\1[^;\t\n]*?){6}',  # zone, then six more fields
    re.M,
)
_SENSORS = {"T1": (3, -60, 85), "T2": (4, -60, 85), "T3": (5, -60, 85), "moisture": (6, 0, 4095)}
"""Each sensor's column and range. The error codes (-200, -100, 65336) all lie outside it."""


@attrs.frozen
class Tomst(ts.Reader):
    """Times are UTC; the file's zone column only records the downloading computer's."""

    name = "tomst"

    def recognises(self, path: Path, head: str) -> bool:
        first = _ROW.search(head)
        if first is None:
            return False
        # Under a header, such rows are only a TOMST's if the file is named like one.
        return not head[: first.start()].strip("; \t\r\n,") or bool(
            re.match(r"data_\d{8}", path.name)
        )

    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        data = path.read_bytes()
        first = _ROW.search(data[:8192].decode("utf-8-sig", "replace"))
        assert first is not None
        table = _table(data, first[1], first.string.count("\n", 0, first.start()))
        written = table["f1"].to_pandas().rename("time")
        written.attrs["file"] = path.name
        # Dates with dots come from day-first locales.
        order = date_order or ("dmy" if first[3] == "." and len(first[2]) == 10 else None)
        times = ts.as_times(written, order, unbroken=True)
        sensors = {}
        for name, (column, low, high) in _SENSORS.items():
            values = table[f"f{column}"].to_numpy()
            sensors[name] = np.where((values >= low) & (values <= high), values, np.nan)
        serial = re.search(r"\d{8}", path.stem)
        return frame(serial[0] if serial else path.stem, times.tz_localize("UTC"), sensors)


def _table(data: bytes, separator: str, skipped: int) -> Any:
    import pyarrow as pa
    from pyarrow import csv

    def on_misfit(row: Any) -> str:
        return "error" if row.text.strip(f"{separator} ") else "skip"

    types = {"f1": pa.large_string()} | {f"f{at}": pa.float64() for at, _, _ in _SENSORS.values()}
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(
            skip_rows=skipped, autogenerate_column_names=True, use_threads=False, block_size=1 << 24
        ),
        csv.ParseOptions(delimiter=separator, invalid_row_handler=on_misfit),
        csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            strings_can_be_null=True,
            decimal_point=","
            if separator != "," and b"," in data.split(b"\n", skipped)[-1]
            else ".",
        ),
    )
    return table.filter(table["f1"].is_valid()) if table["f1"].null_count else table
