"""Reads CSV and its kin in batches. All comes in as text, so ids keep their zeros."""

import codecs
import csv
import gzip
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import pandas as pd
lazy import pyarrow as pa
lazy from pyarrow import csv as arrow_csv

from timesift_core.data import TimesiftError
from timesift_records.files.headers import (
    Rows,
    TableOptions,
    column_names,
    position_of,
    top_of,
    usual_width,
    without_blanks,
)

MAX_EXPANSION = 200
"""A compressed file may grow this many times, once past `FREE_EXPANSION` bytes."""
FREE_EXPANSION = 64 << 20
_HEAD_BYTES = 1 << 20
_HEAD_LINES = 200
_BLOCK_BYTES = 1 << 24


@attrs.frozen
class _Dialect:
    """How a file is laid out.

    Attributes:
        top_lines: The lines above the data.
        ragged: Whether rows leave out their last, empty fields.
        spare: Names of fields beyond the header's, which must be empty.
        facts: What the rows above the data state.
    """

    separator: str
    top_lines: int
    names: list[str]
    quoted: bool
    ragged: bool
    spare: list[str]
    facts: dict[str, Any]


class _Unzipped(gzip.GzipFile):
    """Refuses a file that expands far more than any real record does."""

    def read(self, size: int | None = -1) -> bytes:
        block = super().read(size)
        assert self.myfileobj
        if self.tell() > max(FREE_EXPANSION, MAX_EXPANSION * self.myfileobj.tell()):
            raise TimesiftError(
                f"{Path(self.name).name} expands more than {MAX_EXPANSION} times, the limit. "
                "If it really is a record, unpack it first."
            )
        return block


def delimited_batches(path: Path, options: TableOptions, zipped: bool) -> Iterator[pd.DataFrame]:
    encoding = options.encoding
    with _Unzipped(path) if zipped else path.open("rb") as stream:
        head = codecs.getincrementaldecoder(encoding)().decode(stream.read(_HEAD_BYTES))
        dialect = _dialect(head.removeprefix("\ufeff"), path, options.header_row)
        stream.seek(0)
        read = _ragged_batches if dialect.ragged else _batches
        for batch in read(stream, dialect, encoding, path):
            if dialect.spare:
                batch = _without_spare(batch, dialect, path)
            batch.attrs.update(dialect.facts)
            yield batch


def _without_spare(batch: pd.DataFrame, dialect: _Dialect, path: Path) -> pd.DataFrame:
    surplus = batch[batch[dialect.spare].notna().any(axis=1)]
    if len(surplus):
        line = dialect.separator.join(surplus.iloc[0].fillna(""))
        raise _misfit(line, len(dialect.names) - len(dialect.spare), dialect, path)
    return batch.drop(columns=dialect.spare)


def _misfit(line: str, fields: int, dialect: _Dialect, path: Path) -> TimesiftError:
    return TimesiftError(
        f"{path.name}: the line {line[:80]!r} does not have the header's {fields} fields separated "
        f"by {dialect.separator!r}. Mend or delete that line."
    )


def _ragged_batches(
    stream: Any, dialect: _Dialect, encoding: str, path: Path
) -> Iterator[pd.DataFrame]:
    """pandas fills short rows up, which Arrow cannot."""
    options: dict[str, Any] = {"keep_default_na": False, "na_values": [""], "index_col": False}
    for batch in pd.read_csv(
        io.TextIOWrapper(stream, encoding),
        sep=dialect.separator,
        skiprows=dialect.top_lines,
        names=dialect.names,
        dtype="string[pyarrow]",
        chunksize=_BLOCK_BYTES // 32,
        **options,
    ):
        yield without_blanks(batch)


def _batches(
    stream: io.BufferedIOBase, dialect: _Dialect, encoding: str, path: Path
) -> Iterator[pd.DataFrame]:
    misfits: list[str] = []

    def on_misfit(row: Any) -> str:
        if row.text.strip(f'{dialect.separator} \t"'):
            misfits.append(row.text)
        return "error" if misfits else "skip"

    reading = arrow_csv.ReadOptions(
        skip_rows=dialect.top_lines,
        column_names=dialect.names,
        encoding=encoding,
        block_size=_BLOCK_BYTES,
    )
    parsing = arrow_csv.ParseOptions(
        delimiter=dialect.separator,
        newlines_in_values=dialect.quoted,
        invalid_row_handler=on_misfit,
    )
    converting = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(dialect.names, pa.large_string()),
        null_values=[""],
        strings_can_be_null=True,
    )
    try:
        for batch in arrow_csv.open_csv(stream, reading, parsing, converting):
            yield without_blanks(batch.to_pandas())
    except pa.ArrowInvalid as error:
        if misfits:
            raise _misfit(misfits[0], len(dialect.names), dialect, path) from None
        if "Empty CSV" not in str(error):
            raise


def _dialect(head: str, path: Path, header_row: int | None) -> _Dialect:
    """The separator is the one under which most rows have about the same number of fields."""
    lines = io.StringIO(head, newline=None).readlines()[: _HEAD_LINES + (header_row or 0)]
    splits = {separator: split for separator in "\t;|," if (split := _split(lines, separator))}
    if not splits:
        raise TimesiftError(f"{path.name} is empty.")
    separator = max(splits, key=lambda each: _regularity(list(splits[each].values())))
    numbers, rows = map(list, zip(*splits[separator].items()))
    top = top_of(rows, position_of(header_row, numbers, path))
    header, data = rows[top.header], rows[top.last + 1 :]
    if data and _have_row_names(data, len(header), lines[numbers[top.last + 1] - 1]):
        header = ["", *header]
    names = column_names(header, path)
    # One short row has more likely lost a field, or been cut off.
    ragged = sum(len(row) < len(header) for row in data[:-1]) > 1
    widest = max(map(len, data), default=0) if ragged else usual_width(data or [header])
    spare = [f"(field {at + 1})" for at in range(len(header), max(widest, len(header) + ragged))]
    ragged = ragged or (bool(spare) and len(set(map(len, data[:-1]))) > 1)
    facts = top.facts(rows, names, numbers[top.header])
    return _Dialect(separator, numbers[top.last], names + spare, '"' in head, ragged, spare, facts)


def _regularity(rows: Rows) -> tuple[bool, int]:
    """Decimal commas split the data as evenly as its separator does, but not the header."""
    width = usual_width(rows)
    return width > 1, sum(len(row) >= max(2, width - 1) for row in rows) + sum(
        len(row) >= width for row in rows
    )


def _have_row_names(data: Rows, named: int, first_line: str) -> bool:
    """R's write.table gives them no heading, and quotes them unless told not to."""
    labels = [row[0] for row in data[:-1] or data]
    one_more = usual_width(data) == named + 1 and any(row[-1].strip() for row in data)
    counting = labels == [str(at + 1) for at in range(len(labels))]
    return one_more and len(set(labels)) == len(labels) and (counting or first_line.startswith('"'))


def _split(lines: list[str], separator: str) -> dict[int, list[str]]:
    """The rows that are not empty, by the number of their last line."""
    reader = csv.reader(lines, delimiter=separator)
    numbered = ((reader.line_num, row) for row in reader)
    return {line: row for line, row in numbered if "".join(row).strip()}
