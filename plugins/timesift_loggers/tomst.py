"""TOMST TMS and Thermologger files: no header, and the serial in the file's name alone."""

import re
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_loggers.common import frame

_ROW = re.compile(r'^"?\d+"?([;,\t])"?(\d+([-./])\d+[-./]\d+)[^;,\t]*(?:\1"?-?[\d.,]+"?){7}', re.M)
_SENSORS = {"T1": (3, -60, 85), "T2": (4, -60, 85), "T3": (5, -60, 85), "moisture": (6, 0, 4095)}
"""Each sensor's column and range. The error codes (-200, -100, 65336) all lie outside it."""


@attrs.frozen
class Tomst(ts.Reader):
    """Times are UTC; the file's zone column only records the downloading computer's."""

    name = "tomst"

    def recognises(self, path: Path, head: str) -> bool:
        first = _ROW.search(head)
        return first is not None and not head[: first.start()].strip("; \t\r\n,")

    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            first = _ROW.search(file.read(4096))
        assert first is not None
        columns = _columns(path, first[1])
        # Dates with dots come from day-first locales.
        order = date_order or ("dmy" if first[3] == "." and len(first[2]) == 10 else None)
        times = ts.as_times(columns[1], order, unbroken=True)
        sensors = {}
        for name, (column, low, high) in _SENSORS.items():
            values = ts.as_numbers(columns[column], decimal_comma=True)
            sensors[name] = np.where((values >= low) & (values <= high), values, np.nan)
        serial = re.search(r"\d{8}", path.stem)
        return frame(
            serial[0] if serial else path.stem, times.tz_localize(times.tz or "UTC"), sensors
        )


def _columns(path: Path, separator: str) -> dict[int, "pd.Series[Any]"]:
    import pyarrow as pa
    from pyarrow import csv

    wanted = {f"f{at}": pa.large_string() for at in (1, 3, 4, 5, 6)}
    table = csv.read_csv(
        path,
        csv.ReadOptions(autogenerate_column_names=True, use_threads=False, block_size=1 << 24),
        csv.ParseOptions(
            delimiter=separator,
            invalid_row_handler=lambda row: "error" if row.text.strip(f"{separator} ") else "skip",
        ),
        csv.ConvertOptions(
            column_types=wanted, include_columns=list(wanted), strings_can_be_null=True
        ),
    )
    cells = table.to_pandas(use_threads=False)
    cells = cells.dropna(how="all") if table["f1"].null_count else cells
    cells.attrs["file"] = path.name
    return {int(name[1:]): cells[name].rename(int(name[1:]) + 1) for name in wanted}
