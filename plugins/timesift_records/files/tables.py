"""Tables in and out, whatever the file's format."""

import os
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
lazy from pyarrow import parquet

from timesift_core.data import (
    ForeignTable,
    TimesiftError,
    as_pandas,
    check_choice,
    escape,
    is_unindexed,
    is_xarray,
    listed,
)
from timesift_core.storage import PathLike, write_text
from timesift_records.files.delimited import delimited_batches
from timesift_records.files.faults import is_machine_fault
from timesift_records.files.headers import (
    TableOptions,
    column_names,
    position_of,
    top_of,
    without_blanks,
)

type TableLike = pd.DataFrame | ForeignTable | Mapping[str, Any] | PathLike
"""A table of pandas, polars, Arrow or xarray, its columns by name, or its file."""
type RecordLike = TableLike | Sequence[PathLike]
"""Readings: a table, its file, a folder of tables or logger exports, or a list of those paths."""

MAX_ROWS = 2_000_000_000
MAX_SHEET_BYTES = 1 << 30


class NoRows(TimesiftError):
    """A file with a header alone."""


def read_table(
    source: TableLike,
    encoding: str = "utf-8",
    sheet: str | None = None,
    header_row: int | None = None,
) -> pd.DataFrame:
    """Read a table. The separator is found, and titles and empty rows are passed over.

    Args:
        source: A file of CSV or TSV, either gzipped, Parquet or xlsx; a mapping of columns; or a
            polars, Arrow or xarray object.
        encoding: The encoding of a text file.
        sheet: The name of a workbook's sheet, where several hold a table.
        header_row: The header's row, from 1, where it is not found.

    Returns:
        The table. A text file's columns are text, so that ids keep their zeros.

    Examples:
        >>> pd.DataFrame({"plot": ["007", "012"], "cover": 5}).to_csv("plots.csv", sep=";")
        >>> ts.read_table("plots.csv")["plot"].tolist()
        ['007', '012']
    """
    if isinstance(source, pd.DataFrame):
        return source
    if is_xarray(source):
        return _long_table(source)
    if is_unindexed(source):
        return pd.DataFrame(as_pandas(source))
    if isinstance(source, Mapping):
        return pd.DataFrame(dict(source))
    if not isinstance(source, str | os.PathLike):
        raise TimesiftError(f"Expected a DataFrame or a file's path, not {type(source).__name__}.")
    batches = list(read_batches(Path(source), TableOptions(encoding, sheet, header_row)))
    return batches[0] if len(batches) == 1 else pd.concat(batches)


def _long_table(cube: Any) -> pd.DataFrame:
    """An xarray's dimensions, coordinates and variables as columns, with a row for each point."""
    dataset: Any = cube if isinstance(cube, Mapping) else cube.to_dataset(name=cube.name or "value")
    table: pd.DataFrame = dataset.to_dataframe().reset_index()
    # A coordinate such as the height is no sensor, and a dimension without labels is no column.
    unlabelled = [name for name in dataset.dims if name not in dataset.coords]
    timed = any(each.dtype.kind == "M" and each.ndim for each in dataset.indexes.values())
    others = [name for name in dataset.coords if name not in dataset.dims]
    numeric = [name for name in others if timed and dataset[name].dtype.kind == "f"]
    table = table.drop(columns=[*unlabelled, *numeric])
    table.attrs["units"] = {
        name: str(each.attrs["units"]) for name, each in dataset.items() if "units" in each.attrs
    }
    return table


def read_batches(path: Path, options: TableOptions) -> Iterator[pd.DataFrame]:
    """A file as consecutive frames that remember its name and number their rows on."""
    if not path.is_file():
        raise TimesiftError(f"There is no file {str(path)!r}.")
    rows = 0
    with _explained(path):
        for frame in _frames(path, options):
            frame.index = pd.RangeIndex(rows, rows + len(frame))
            stem = Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
            frame.attrs.update(file=path.name, path=path.as_posix(), stem=stem)
            rows += len(frame)
            yield frame
    if not rows:
        raise NoRows(f"{path.name} has no rows below its header.")


def _frames(path: Path, options: TableOptions) -> Iterator[pd.DataFrame]:
    """The first bytes tell the format, whatever the file is called."""
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return _parquet(path)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return _sheet(path, options)
    return delimited_batches(path, options, zipped=magic.startswith(b"\x1f\x8b"))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except TimesiftError:
        raise
    except Exception as error:  # each format's library has error types of its own
        if is_machine_fault(error):
            raise
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise TimesiftError(
                f"{path.name} is in another text encoding. Save it as UTF-8 (in Excel, 'CSV "
                "UTF-8'), or name its encoding, such as encoding='cp1252' or 'utf-16'."
            ) from error
        raise TimesiftError(f"{path.name} cannot be read as a table: {str(error)[:300]}") from error


def _parquet(path: Path) -> Iterator[pd.DataFrame]:
    file = parquet.ParquetFile(path)
    if file.metadata.num_rows > MAX_ROWS:
        raise TimesiftError(f"{path.name} has over {MAX_ROWS:,} rows, the limit. Thin the record.")
    for batch in file.iter_batches(batch_size=1 << 20):
        frame = batch.to_pandas()
        yield frame if frame.index.names == [None] else frame.reset_index()


def _sheet(path: Path, options: TableOptions) -> Iterator[pd.DataFrame]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_SHEET_BYTES:
                raise TimesiftError(f"{path.name} unpacks to over 1 GiB, the limit. Save as CSV.")
    with path.open("rb") as file:
        sheets = pd.read_excel(
            file, sheet_name=None, header=None, dtype=object, engine="calamine", na_filter=False
        )
    cells = _one_sheet(sheets, options.sheet, path)
    text = cells.head(200 + (options.header_row or 0)).astype(str).to_numpy().tolist()
    numbers = [number for number, row in enumerate(text, 1) if "".join(row).strip()]
    rows = [text[number - 1] for number in numbers]
    top = top_of(rows, position_of(options.header_row, numbers, path))
    names = column_names(list(cells.iloc[numbers[top.header] - 1]), path)
    frame = cells.iloc[numbers[top.last] :].set_axis(names, axis=1)
    frame = without_blanks(frame.mask(frame.eq("")))
    frame.attrs.update(top.facts(rows, names, numbers[top.header]))
    yield frame


def _one_sheet(sheets: dict[Any, pd.DataFrame], name: str | None, path: Path) -> pd.DataFrame:
    filled = {str(own): sheet for own, sheet in sheets.items() if sheet.size}
    if name is not None:
        alike = {own.casefold(): own for own in filled}.get(name.casefold(), name)
        check_choice(f"sheet of {path.name}", alike, filled)
        return filled[alike]
    tables = {own: sheet for own, sheet in filled.items() if sheet.shape[1] > 1} or filled
    if len(tables) != 1:
        raise TimesiftError(
            f"{path.name} must hold one sheet with a table, and holds {len(tables)} "
            f"({listed(tables)}). Name that of the readings, as in sheet='Data'; save any other "
            "as a file of its own."
        )
    return next(iter(tables.values()))


def write_table(table: pd.DataFrame, file: PathLike) -> None:
    """Write a table as CSV, with text that a spreadsheet would run as a formula escaped.

    Args:
        table: Its index is not written.
        file: It is replaced whole or not at all.

    Examples:
        >>> ts.write_table(pd.DataFrame({"plot": ["=A1", "b"]}), "plots.csv")
        >>> np.loadtxt("plots.csv", str).tolist()
        ['plot', "'=A1", 'b']
    """
    safe = table.rename(columns=_escaped)
    for name in safe.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]):
        safe[name] = safe[name].map(_escaped)
    write_text(file, safe.to_csv(index=False, lineterminator="\n"))


def _escaped(value: Any) -> Any:
    return escape(value) if isinstance(value, str) else value
