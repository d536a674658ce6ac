"""Finds the table of readings in a HOBO export, be it text or a workbook."""

import re
import zipfile
import zlib
from itertools import islice
from pathlib import Path

import attrs
import numpy as np
lazy from python_calamine import CalamineError, CalamineWorkbook

import timesift_core as ts
from timesift_loggers.export_tables import Rows, fault, rows_of, split, text_of
from timesift_loggers.hobo_headings import MAKERS_MARK, Header

_ZIP_START = "PK\x03\x04"
_MAX_WORKBOOK_BYTES = 1 << 30
_WORKBOOK_TEXTS = ("xl/sharedStrings.xml", "xl/worksheets/sheet1.xml")
_PEEKED_BYTES = 1 << 16
_TITLE_ROWS = 50
_HINT = re.compile(rf'{MAKERS_MARK}|^[" ]*#|>#<', re.I)


@attrs.frozen
class Sheet:
    """A header, the rows under it, and the text around them that describes the logger."""

    header: Header
    rows: Rows
    details: str
    separator: str | None


def is_export(path: Path, head: str) -> bool:
    if head.startswith(_ZIP_START):
        return _is_workbook_export(path)
    return _text_header(head) is not None


def sheet_of(path: Path) -> Sheet:
    if text_of(path, len(_ZIP_START)) == _ZIP_START:
        return _from_workbook(path)
    text = text_of(path)
    found = _text_header(text)
    assert found is not None
    line, separator = found
    return _sheet(path, rows_of(text, separator), line, separator, [])


def _readings_header(row: list[str]) -> Header | None:
    header = Header.of(row)
    return header if header and header.sensors else None


def _text_header(text: str) -> tuple[int, str] | None:
    """The header's line and its separator."""
    for number, line in enumerate(text[:8192].split("\n"), 1):
        if _HINT.search(line):
            for separator in "\t;,":
                if _readings_header(split(line, separator)):
                    return number, separator
    return None


def _sheet(
    path: Path, rows: Rows, top: int, separator: str | None, details: list[list[str]]
) -> Sheet:
    header = Header.of(rows[top])
    assert header is not None
    width = len(header.headings)
    body = {}
    has_ended = False
    for line, row in rows.items():
        # HOBOconnect puts tables of events and of details under the readings.
        if line > top and not row[0][:1].isdigit():
            if _readings_header(row):
                raise fault(path, line, "a second export starts here. Save each as its own file.")
            has_ended = has_ended or row[0] == "Details" or Header.of(row) is not None
        if line < top or has_ended:
            details.append(row)
        elif line > top:
            body[line] = row
            # HOBOware puts its details beside them.
            if any(row[width:]):
                details.append(row[width:])
    return Sheet(header, body, "\n".join(" ".join(row) for row in details), separator)


def _is_workbook_export(path: Path) -> bool:
    """Only a workbook whose first texts hint at a HOBO is opened in full."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_WORKBOOK_BYTES:
                return False
            members = set(_WORKBOOK_TEXTS) & set(archive.namelist())
            texts = b"".join(archive.open(name).read(_PEEKED_BYTES) for name in members)
        if not _HINT.search(texts.decode(errors="replace")):
            return False
        return any(map(_header_line, _worksheets(path, _TITLE_ROWS).values()))
    except zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, CalamineError:
        return False  # damaged or locked, which reading it as a plain table reports


def _from_workbook(path: Path) -> Sheet:
    sheets = _worksheets(path)
    tops = {name: top for name, rows in sheets.items() if (top := _header_line(rows))}
    if len(tops) > 1:
        raise ts.TimesiftError(
            f"{path.name} has readings in the sheets {', '.join(map(repr, tops))}. "
            "Save each as its own file."
        )
    ((name, top),) = tops.items()
    readings = sheets.pop(name)
    details = [row for rows in sheets.values() for row in rows.values()]
    return _sheet(path, readings, top, None, details)


def _header_line(rows: Rows) -> int | None:
    top_rows = islice(rows.items(), _TITLE_ROWS)
    return next((line for line, row in top_rows if _readings_header(row)), None)


def _worksheets(path: Path, limit: int | None = None) -> dict[str, Rows]:
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheets = {}
    for name in book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        cells = sheet.to_python(skip_empty_area=False, nrows=limit)
        rows = enumerate(([_as_text(cell) for cell in row] for row in cells), 1)
        sheets[name] = {line: row for line, row in rows if any(row)}
    return sheets


def _as_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell).strip()
    # With an exponent, 1.261 cannot be taken for a number with a thousands mark.
    return str(int(cell)) if cell.is_integer() else np.format_float_scientific(cell, trim="0")
