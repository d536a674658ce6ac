"""Splits a TOMST file into fields, and refuses a row whose fields are out of place."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import attrs
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

import timesift_core as ts
from timesift_loggers.export_tables import END_MARKS, fault, text_of
from timesift_loggers.tomst_layout import FIELDS, JOINED_FIELDS, Layout

_KEPT = pa.schema(dict.fromkeys(("time", "T1", "T2", "T3", "count"), pa.string()))
# Read only to show that each row ends where it should.
_ENDING = pa.schema({"flag": pa.int32(), "surplus": pa.string()})
# Read only where something stands past the flag.
_LONG_ENDING = pa.schema({"device": pa.uint8(), "surplus": pa.float64(), "rest": pa.string()})
# A row that gained a field exceeds these: moisture moves to the device, and the device to the flag.
_MAX_DEVICE = 255
_MAX_FLAG = 9
_WHOLE = re.compile(r"-?\d+([.,]0+|[.,]\d+[eE]\+?\d+)?")
_DATE = re.compile(r"\d+[-./]\d+[-./]\d+")


@attrs.frozen
class Export:
    """A TOMST file and how it is laid out."""

    path: Path
    layout: Layout

    def fields(self) -> pa.Table:
        """The text of each row's time and sensors."""
        if self.layout.is_joined:
            return self._joined_fields()
        regular = self._regular_fields()
        return self._fields_line_by_line() if regular is None else regular

    def damaged(self, row: int) -> ts.TimesiftError:
        """The error for one row of `fields`, counted from 0."""
        wanted = ", ".join(self.layout.fields)
        return self.refusal(row, f"is no TOMST row of {wanted}. Mend or delete that line.")

    def refusal(self, row: int, why: str) -> ts.TimesiftError:
        number, line, _ = next(islice(self._filled_lines(), row, None))
        return fault(self.path, number, f"{line.strip()[:80]!r} {why}")

    def by_line(self, error: ts.TimesiftError) -> ts.TimesiftError:
        """An error about a column of `fields`, with the file's line in place of the row."""

        def line(row: re.Match[str]) -> str:
            number, _, _ = next(islice(self._filled_lines(), int(row[1]) - 1, None))
            return f"line {number}:"

        return ts.TimesiftError(re.sub(r"data row (\d+):", line, str(error), count=1))

    def _regular_fields(self) -> pa.Table | None:
        """The quick way, for rows of one length with their fields in place. Otherwise None."""
        data = self.path.read_bytes().rstrip(END_MARKS.encode())
        try:
            table = self._split(data, pa.unify_schemas([_KEPT, _ENDING]))
            if table["flag"].null_count:
                return None
            if pc.max(table["surplus"]).as_py() and not self._has_tenth_number(data, table):
                return None
        except pa.ArrowInvalid:
            return None
        # A quote that is left open swallows the lines after it.
        if b'"' in data and len(table) != sum(
            map(bool, data.splitlines()[self.layout.title_lines :])
        ):
            return None
        return table.select(_KEPT.names)

    def _has_tenth_number(self, data: bytes, table: pa.Table) -> bool:
        """Whether each row has a device and a flag in their places, and then one number."""
        ending = self._split(data, _LONG_ENDING)
        return pc.max(table["flag"]).as_py() <= _MAX_FLAG and not pc.max(ending["rest"]).as_py()

    def _split(self, data: bytes, schema: pa.Schema) -> pa.Table:
        positions = (*FIELDS, "surplus", "rest")
        types = {f"f{positions.index(field.name)}": field.type for field in schema}
        reading = arrow_csv.ReadOptions(
            skip_rows=self.layout.title_lines,
            autogenerate_column_names=True,  # f0, f1 and so on
            use_threads=False,  # several files are read at once
            block_size=len(data) + 1,
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=self.layout.separator, quote_char='"' if b'"' in data else False
        )
        converting = arrow_csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            include_missing_columns=True,
            null_values=[],
            check_utf8=not data.isascii(),
        )
        table = arrow_csv.read_csv(pa.py_buffer(data), reading, parsing, converting)
        return table.rename_columns(schema.names)

    def _fields_line_by_line(self) -> pa.Table:
        """For files that were edited or joined: with remarks, blank cells or ragged rows."""
        rows = [cells for _, _, cells in self._filled_lines()]
        for position, cells in enumerate(rows):
            if not _is_in_place(cells):
                raise self.damaged(position)
        return pa.table(dict(zip(FIELDS, zip(*rows))), _KEPT)

    def _joined_fields(self) -> pa.Table:
        rows = [cells for _, _, cells in self._filled_lines()]
        width = len(JOINED_FIELDS)
        for position, cells in enumerate(rows):
            if len(cells) < width or "".join(cells[width:]).strip() or not cells[width - 1].strip():
                raise self.damaged(position)
        return pa.table(dict(zip(JOINED_FIELDS, zip(*rows))))

    def _filled_lines(self) -> Iterator[tuple[int, str, list[str]]]:
        """The number, the text and the cells of each line under the title that is not blank."""
        lines = text_of(self.path).split("\n")[self.layout.title_lines :]
        for number, line in enumerate(lines, self.layout.title_lines + 1):
            row = line.strip(END_MARKS)
            cells = next(csv.reader([row], delimiter=self.layout.separator, skipinitialspace=True))
            if "".join(cells).strip():
                yield number, line, cells


def _is_in_place(cells: list[str]) -> bool:
    """Whether a row's flag is its ninth field, as it is unless the row lost or gained one."""
    if len(cells) < len(FIELDS):
        return False
    cells = [cell.strip() for cell in cells]
    _index, _time, _zone, *readings, device, flag = cells[: len(FIELDS)]
    if any([*readings, device]) and not _WHOLE.fullmatch(flag):
        return False
    surplus = cells[len(FIELDS) :]
    if any(map(_DATE.match, surplus)):  # the next row
        return False
    if _is_up_to(device, _MAX_DEVICE) and _is_up_to(flag, _MAX_FLAG):
        surplus = surplus[1:]
    # Past the flag may stand a remark, but not a field that was pushed there.
    return not any(map(_WHOLE.fullmatch, surplus))


def _is_up_to(cell: str, limit: int) -> bool:
    return cell.isdecimal() and float(cell) <= limit
