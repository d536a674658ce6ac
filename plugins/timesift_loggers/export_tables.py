"""From an export's text to a table of cells, and from its readings to a reader's table."""

import csv
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from pathlib import Path

import pandas as pd

import timesift_core as ts


def text_of(path: Path, characters: int | None = None) -> str:
    """The file's text, or its first characters, with every line end as a newline."""
    # Only the degree sign is ever outside ASCII, and no reader depends on it.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(characters)


def rows_of(lines: Iterable[str], separator: str) -> list[list[str]]:
    """The rows that are not empty, their cells stripped."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = ([cell.strip() for cell in row] for row in reader)
    return [row for row in rows if any(row)]


def cells_of(path: Path, rows: list[list[str]]) -> pd.DataFrame:
    """Rows of any length as a table of text. Missing cells are ''."""
    columns = zip_longest(*rows, fillvalue="")
    cells = pd.DataFrame(dict(enumerate(columns)), dtype=object)
    if cells.empty:
        raise ts.NoReadings(f"{path.name} holds no readings.")
    cells.attrs["file"] = path.name
    return cells


def readings_table(
    serial: str, times: pd.DatetimeIndex, sensors: Mapping[str, ts.Array]
) -> pd.DataFrame:
    """What a reader returns: `id`, `time` and a column per sensor."""
    import pyarrow as pa

    # Quicker than handing pandas the one string to repeat.
    ids = pa.repeat(pa.scalar(serial, pa.large_string()), len(times)).to_pandas().array
    return pd.DataFrame({"id": ids, "time": times, **sensors}, copy=False)
