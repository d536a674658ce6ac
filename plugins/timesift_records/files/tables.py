"""Reads a table from a file or a frame. Text files come in as text, so ids keep their zeros."""

import csv
import gzip
import io
import os
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from timesift_core.data import TimesiftError, escape, listed, unescape
from timesift_core.storage import PathLike

TableLike: TypeAlias = pd.DataFrame | Mapping[str, Any] | PathLike
"""A table, its columns by name, or its file."""
RecordLike: TypeAlias = TableLike | Sequence[PathLike]
"""Readings: a table, its file, a folder of tables or logger exports, or a list of those paths."""

MAX_ROWS = 2_000_000_000
MAX_EXPANSION = 200
"""A compressed file may grow this many times, once past `FREE_EXPANSION` bytes."""
FREE_EXPANSION = 64 << 20
MAX_SHEET_BYTES = 1 << 30
_HEAD_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 24


def read_table(source: Any, encoding: str = "utf-8") -> pd.DataFrame:
    """A DataFrame from CSV, TSV, either gzipped, Parquet, xlsx, or a mapping of columns.

    The separator is found, and titles above the header and empty rows are passed over.
    """
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, Mapping):
        return pd.DataFrame(dict(source))
    if not isinstance(source, str | os.PathLike):
        raise TimesiftError(f"Expected a DataFrame or a file's path, not {type(source).__name__}.")
    batches = list(read_batches(Path(source), encoding))
    return batches[0] if len(batches) == 1 else pd.concat(batches)


def read_batches(path: Path, encoding: str = "utf-8") -> Iterator[pd.DataFrame]:
    """A file as consecutive frames that remember its name and number their rows on."""
    if not path.is_file():
        raise TimesiftError(f"There is no file {str(path)!r}.")
    readers = {".parquet": _parquet, ".pq": _parquet, ".xlsx": _sheet, ".xls": _sheet}
    reader = readers.get(path.suffix.lower())
    rows = 0
    with _explained(path):
        for frame in reader(path) if reader else _delimited(path, encoding):
            frame.index = pd.RangeIndex(rows, rows + len(frame))
            frame.attrs["file"] = path.name
            rows += len(frame)
            yield frame
    if not rows:
        raise TimesiftError(f"{path.name} has no rows below its header.")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except TimesiftError:
        raise
    except Exception as error:  # each format's library has error types of its own
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise TimesiftError(
                f"{path.name} is in another text encoding. Save it as UTF-8 (in Excel, 'CSV "
                "UTF-8'), or name its encoding, such as encoding='cp1252' or 'utf-16'."
            ) from error
        raise TimesiftError(f"{path.name} cannot be read as a table: {str(error)[:300]}") from error


def _parquet(path: Path) -> Iterator[pd.DataFrame]:
    from pyarrow import parquet

    file = parquet.ParquetFile(path)
    if file.metadata.num_rows > MAX_ROWS:
        raise TimesiftError(f"{path.name} has over {MAX_ROWS:,} rows, the limit. Thin the record.")
    for batch in file.iter_batches(batch_size=1 << 20):
        frame = batch.to_pandas()
        yield frame if frame.index.names == [None] else frame.reset_index()


def _sheet(path: Path) -> Iterator[pd.DataFrame]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_SHEET_BYTES:
                raise TimesiftError(f"{path.name} unpacks to over 1 GiB, the limit. Save as CSV.")
    sheets = pd.read_excel(
        path, sheet_name=None, header=None, dtype=object, engine="calamine", na_filter=False
    )
    filled = {name: sheet for name, sheet in sheets.items() if sheet.size}
    tables = {name: sheet for name, sheet in filled.items() if sheet.shape[1] > 1} or filled
    if len(tables) != 1:
        raise TimesiftError(
            f"{path.name} must hold one sheet with a table, and holds {len(tables)} "
            f"({listed(tables)}). Save the one you mean as a file of its own."
        )
    (cells,) = tables.values()
    top = _header_row(cells.head(200).astype(str).to_numpy().tolist())
    frame = cells.iloc[top + 1 :].set_axis(_column_names(list(cells.iloc[top]), path), axis=1)
    yield _without_blanks(frame.mask(frame.eq("")))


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


def _delimited(path: Path, encoding: str) -> Iterator[pd.DataFrame]:
    import codecs

    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    with _Unzipped(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        head = codecs.getincrementaldecoder(encoding)().decode(stream.read(_HEAD_BYTES))
        separator, skipped, header = _layout(head.removeprefix("\ufeff"), path)
        names = _column_names(header, path)
        stream.seek(0)
        misfits: list[str] = []

        def on_misfit(row: Any) -> str:
            if row.text.strip(f'{separator} \t"'):
                misfits.append(row.text)
            return "error" if misfits else "skip"

        try:
            for batch in arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(
                    skip_rows=skipped,
                    column_names=names,
                    encoding=encoding,
                    block_size=_BLOCK_BYTES,
                ),
                arrow_csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values='"' in head,
                    invalid_row_handler=on_misfit,
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.large_string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            ):
                yield _without_blanks(batch.to_pandas())
        except pa.ArrowInvalid as error:
            if misfits:
                raise TimesiftError(
                    f"{path.name}: the line {misfits[0][:80]!r} does not have the header's "
                    f"{len(names)} fields separated by {separator!r}. Mend or delete that line."
                ) from None
            if "Empty CSV" not in str(error):
                raise


def _layout(head: str, path: Path) -> tuple[str, int, list[str]]:
    """The separator, the number of lines up to the header's end, and the header."""
    lines = io.StringIO(head, newline=None).readlines()[:200]
    best: tuple[tuple[bool, int], str, list[tuple[int, list[str]]]] | None = None
    for separator in "\t;|,":
        reader = csv.reader(lines, delimiter=separator)
        rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
        if rows:
            width, agreeing = Counter(len(row) for _, row in rows[::-1]).most_common(1)[0]
            if best is None or (width > 1, agreeing) > best[0]:
                best = (width > 1, agreeing), separator, rows
    if best is None:
        raise TimesiftError(f"{path.name} is empty.")
    _, separator, rows = best
    width = Counter(len(row) for _, row in rows[::-1]).most_common(1)[0][0]
    rows = [(line, row) for line, row in rows if len(row) == width]
    return separator, *rows[_header_row([row for _, row in rows])]


def _header_row(rows: list[list[str]]) -> int:
    """The first row that is about as full as the fullest; titles above it are sparse."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    fullest = max(filled)
    enough = max(min(fullest, 2), fullest - 1 if fullest > 3 else fullest, 0.8 * fullest)
    lenient = max(min(fullest, 2), fullest - 1)
    for index, (row, count) in enumerate(zip(rows, filled)):
        # R and pandas leave the first name blank above row labels.
        if count >= enough or (count >= lenient and not row[0].strip()):
            return index
    return 0


def _column_names(header: list[Any], path: Path) -> list[str]:
    names = [str(name).strip() or f"(column {at})" for at, name in enumerate(header, 1)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise TimesiftError(f"{path.name} has more than one column {listed(twice)}. Rename them.")
    return [unescape(name) for name in names]


def _without_blanks(frame: pd.DataFrame) -> pd.DataFrame:
    return frame if frame.iloc[:, 0].notna().all() else frame.dropna(how="all")


def _cell(value: Any) -> Any:
    return escape(value) if isinstance(value, str) else value


def csv_text(table: pd.DataFrame) -> str:
    """A table as CSV in which all text stays text in a spreadsheet."""
    safe = table.rename(columns=_cell)
    for name in safe.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]):
        safe[name] = safe[name].map(_cell)
    return safe.to_csv(index=False, lineterminator="\n")
