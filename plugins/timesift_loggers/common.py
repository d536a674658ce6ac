"""What the readers share."""

import csv
import io
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import timesift_core as ts


def text_of(path: Path) -> str:
    # Only the degree sign is ever outside ASCII, and no reader depends on it.
    return path.read_text(encoding="utf-8-sig", errors="replace")


def cells_of(path: Path, lines: list[str], separator: str) -> pd.DataFrame:
    """Rows of any length as text, without the empty ones. Missing cells are ''."""
    reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator)
    cells = pd.DataFrame([row for row in reader if "".join(row).strip()], dtype=object).fillna("")
    if cells.empty:
        raise ts.NoReadings(f"{path.name} holds no readings.")
    cells.attrs["file"] = path.name
    return cells


def celsius(values: ts.Array, unit: str) -> ts.Array:
    """Temperatures in °C; values in any other unit are left as they are."""
    plain = "".join(filter(str.isascii, unit)).upper().replace("DEG", "").strip(" *_.?")
    if plain in ("F", "FAHRENHEIT"):
        return np.asarray((values - 32) / 1.8)
    return values - 273.15 if plain in ("K", "KELVIN") else values


def frame(serial: str, times: pd.DatetimeIndex, sensors: dict[str, Any]) -> pd.DataFrame:
    ids = pd.Series([serial]).array.take(np.zeros(len(times), int))
    return pd.DataFrame({"id": ids, "time": times, **sensors}, copy=False)
