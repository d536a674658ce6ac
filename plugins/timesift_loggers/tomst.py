"""TOMST TMS and Thermologger files: no header, and the serial in the file's name alone."""

import re
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_loggers.export_tables import readings_table

_ROW = re.compile(
    r'^[" ]*\d+[" ]*([,;\t])[" ]*(\d+([-./])\d+[-./]\d+)[^;,\t\n]*'  # index, then time
    r'\1[" ]*-?\d+[" ]*(?:\1[^;\t\n]*?){6}',  # zone, then six more fields
    re.M,
)
_SENSORS = {"T1": (-60, 85), "T2": (-60, 85), "T3": (-60, 85), "moisture": (0, 4095)}
"""Each sensor's range. The error codes (-200, -100, 65336) all lie outside it."""
_DOTTED = re.compile(r"^(\d\d)\.(\d\d)\.(\d{4})$")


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
        from timesift_loggers.tomst_rows import parse

        data = path.read_bytes()
        first = _ROW.search(data[:8192].decode("utf-8-sig", "replace"))
        assert first is not None
        skipped = first.string.count("\n", 0, first.start())
        data = data.split(b"\n", skipped)[-1] + b"\n"
        when, values, places, fault = parse(np.frombuffer(data, np.uint8), ord(first[1]))
        if fault:
            row = data.split(b"\n", fault)[fault - 1][:80].decode(errors="replace").strip()
            raise ts.TimesiftError(
                f"{path.name}, line {skipped + fault}: {row!r} is no TOMST row of index, time, "
                "zone, three temperatures and moisture. Mend or delete that line."
            )
        dates = [data[start:stop].decode() for start, stop in places.tolist()]
        if date_order is None and _DOTTED.match(
            dates[0]
        ):  # dates with dots come from day-first locales
            dates = [_DOTTED.sub(r"\3-\2-\1", date) for date in dates]
        written = pd.Series(dates, np.searchsorted(when[:, 0], range(len(dates))), name="time")
        written.attrs["file"] = path.name
        days = ts.as_times(written, date_order, unbroken=True).to_numpy("M8[us]")
        times = pd.DatetimeIndex(
            days[when[:, 0]] + (when[:, 1] * 1_000_000).view("m8[us]"), tz="UTC"
        )
        for own, (low, high) in zip(values, _SENSORS.values()):
            own[(own < low) | (own > high)] = np.nan
        serial = re.search(r"\d{8}", path.stem)
        return readings_table(
            serial[0] if serial else path.stem, times, dict(zip(_SENSORS, values))
        )
