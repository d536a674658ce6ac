"""From an export's text to a table of cells, and from its readings to a reader's table."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path

import pandas as pd
lazy import pyarrow as pa

import timesift_core as ts
from timesift_loggers.units import Sensor

type Rows = dict[int, list[str]]
"""The cells of each line that is not empty, by the line's number."""

END_MARKS = "\0\x1a"  # NUL and Ctrl-Z, with which some programs end a file


def text_of(path: Path, characters: int | None = None) -> str:
    """The file's text, or its first characters, with every line end as a newline."""
    # No reading depends on a character outside ASCII, such as the degree sign.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(characters)


def split(line: str, separator: str) -> list[str]:
    """One line's cells, stripped. Line by line, an open quote cannot swallow later rows."""
    reader = csv.reader([line.strip(END_MARKS)], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(reader)]


def rows_of(text: str, separator: str, start: int = 0) -> Rows:
    """The rows from the character `start` on."""
    lines = text[start:].rstrip(END_MARKS + "\n").split("\n")
    rows = _split_at_once(lines, separator) or [split(line, separator) for line in lines]
    numbered = enumerate(rows, text.count("\n", 0, start) + 1)
    return {number: row for number, row in numbered if any(row)}


def _split_at_once(lines: list[str], separator: str) -> list[list[str]] | None:
    """The quick way, unless a quote is left open at the end of a line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = [list(map(str.strip, row)) for row in reader]
    except csv.Error:
        return None
    return rows if len(rows) == len(lines) else None


def take_first(path: Path, rows: Rows) -> list[str]:
    """Remove the next line of the header and return it."""
    if not rows:
        raise ts.TimesiftError(f"{path.name} ends inside its header. Export it again.")
    return rows.pop(next(iter(rows)))


def cells_of(path: Path, rows: Rows) -> pd.DataFrame:
    """Rows of any length as a table of text, indexed by line from 0. Missing cells are ''."""
    if not rows:
        raise ts.NoReadings(f"{path.name} holds no readings.")
    columns = zip_longest(*rows.values(), fillvalue="")
    cells = pd.DataFrame(dict(enumerate(columns)), pd.Index(list(rows)) - 1, dtype=object)
    cells.attrs["file"] = path.name
    return cells


def fault(path: Path, line: int, what: str) -> ts.TimesiftError:
    return ts.TimesiftError(f"{path.name}, line {line}: {what}")


def refuse_ragged(path: Path, rows: Rows, width: int) -> None:
    """For makers who write every field, so that any other row has its values out of place."""
    for line, row in rows.items():
        if len(row) < width or any(row[width:]):
            counts = f"the row has {len(row)} fields and the header {width}."
            raise fault(path, line, f"{counts} Mend or delete that line, or use the original file.")


@contextmanager
def errors_by_line() -> Iterator[None]:
    """Errors about a column of `cells_of` count the file's lines, and should say so."""
    try:
        yield
    except ts.TimesiftError as error:
        error.args = (re.sub(r", data row (?=\d)", ", line ", str(error), count=1),)
        raise


def readings_table(
    serial: str,
    times: pd.DatetimeIndex,
    sensors: Mapping[str, Sensor],
    clock: str = "",
    ends: Sequence[str] = (),
) -> pd.DataFrame:
    """What a reader returns: `id`, `time`, a column per sensor, and what is known of them."""
    # Quicker than handing pandas the one string to repeat.
    ids = pa.repeat(pa.scalar(serial, pa.large_string()), len(times)).to_pandas().array
    values = {name: sensor.values for name, sensor in sensors.items()}
    table = pd.DataFrame({"id": ids, "time": times, **values}, copy=False)
    table.attrs["units"] = {name: sensor.unit for name, sensor in sensors.items() if sensor.unit}
    if clock:
        table.attrs["clock"] = clock
    if ends:
        table.attrs["ends"] = list(ends)
    return table


def free_name(name: str, sensors: Mapping[str, Sensor]) -> str:
    """A second `temperature` is `temperature_2`."""
    free = name
    count = 1
    while free in sensors or free in ("id", "time"):
        count += 1
        free = f"{name}_{count}"
    return free
