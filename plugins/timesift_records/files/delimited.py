"""Reads CSV and its kin in batches. All comes in as text, so ids keep their zeros."""

import codecs
import csv
import gzip
import io
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from timesift_core.data import TimesiftError
from timesift_records.files.headers import column_names, header_row, without_blanks

MAX_EXPANSION = 200
"""A compressed file may grow this many times, once past `FREE_EXPANSION` bytes."""
FREE_EXPANSION = 64 << 20
_HEAD_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 24


@attrs.frozen
class _Dialect:
    """How a file is laid out. `top_lines` counts the lines up to the header's end."""

    separator: str
    top_lines: int
    names: list[str]
    quoted: bool


@attrs.frozen
class _Split:
    """A file's first rows under one separator: those of the usual width, by line number."""

    separator: str
    width: int
    rows: dict[int, list[str]]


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


def delimited_batches(path: Path, encoding: str) -> Iterator[pd.DataFrame]:
    with _Unzipped(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        head = codecs.getincrementaldecoder(encoding)().decode(stream.read(_HEAD_BYTES))
        dialect = _dialect(head.removeprefix("\ufeff"), path)
        stream.seek(0)
        yield from _batches(stream, dialect, encoding, path)


def _batches(
    stream: io.BufferedIOBase, dialect: _Dialect, encoding: str, path: Path
) -> Iterator[pd.DataFrame]:
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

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
            raise TimesiftError(
                f"{path.name}: the line {misfits[0][:80]!r} does not have the header's "
                f"{len(dialect.names)} fields separated by {dialect.separator!r}. "
                "Mend or delete that line."
            ) from None
        if "Empty CSV" not in str(error):
            raise


def _dialect(head: str, path: Path) -> _Dialect:
    """The separator is the one under which most rows have the same number of fields."""
    lines = io.StringIO(head, newline=None).readlines()[:200]
    splits = [split for separator in "\t;|," if (split := _split(lines, separator))]
    if not splits:
        raise TimesiftError(f"{path.name} is empty.")
    best = max(splits, key=lambda split: (split.width > 1, len(split.rows)))
    line = list(best.rows)[header_row(list(best.rows.values()))]
    return _Dialect(best.separator, line, column_names(best.rows[line], path), '"' in head)


def _split(lines: list[str], separator: str) -> _Split | None:
    reader = csv.reader(lines, delimiter=separator)
    numbered = ((reader.line_num, row) for row in reader)
    rows = {line: row for line, row in numbered if "".join(row).strip()}
    if not rows:
        return None
    # Counted from the bottom, so that a tie goes to the data and not to a title.
    ((width, _),) = Counter(map(len, reversed(rows.values()))).most_common(1)
    return _Split(separator, width, {line: row for line, row in rows.items() if len(row) == width})
