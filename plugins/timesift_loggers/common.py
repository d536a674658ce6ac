"""What the readers share."""

import csv
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import timesift_core as ts


def text_of(path: Path) -> str:
    # Only the degree sign is ever outside ASCII, and no reader depends on it.
    return path.read_text(encoding="utf-8-sig", errors="replace")


def rows_of(lines: list[str], separator: str) -> list[list[str]]:
    """The rows that are not empty, their cells stripped."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [row for row in ([cell.strip() for cell in row] for row in reader) if any(row)]


def cells_of(path: Path, rows: list[list[str]]) -> pd.DataFrame:
    """Rows of any length as a table of text. Missing cells are ''."""
    cells = pd.DataFrame(dict(enumerate(zip_longest(*rows, fillvalue=""))), dtype=object)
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
