"""TOMST TMS and Thermologger files: no header, and the serial in the file's name alone."""

import re
from pathlib import Path

import attrs
import pandas as pd

import timesift_core as ts
from timesift_loggers.export_tables import readings_table, text_of

_CELL = r"[^;,\t\n]*"
_NEXT = r'[" ]*(?P=separator)[" ]*'
_FIRST_SEPARATOR = r'[" ]*(?P<separator>[,;\t])[" ]*'
_TIME = rf"\d+[-./]\d+[-./]\d+{_CELL}"
# A spreadsheet may write the index and the zone as 12,857, as 4.0 or as 4.0E+00.
_WHOLE = r"-?\d+(?:(?:[.,'\xa0\u202f ]\d{3})*(?:[.,]0+)?|[.,]\d+[eE]\+?\d+)"
_ROW = re.compile(
    rf'^[" ]*{_WHOLE}{_FIRST_SEPARATOR}{_TIME}{_NEXT}{_WHOLE}[" ]*'
    r"(?:(?P=separator)[^;\t\n]*?){6}",
    re.M,
)
# Any two of index, time and zone make a row, so that a damaged one is not skipped as a title.
_ROW_STARTS = (
    rf'^[" ]*{_WHOLE}{_FIRST_SEPARATOR}{_TIME}',
    rf"^{_CELL}{_FIRST_SEPARATOR}{_TIME}{_NEXT}{_WHOLE}{_NEXT}",
    rf'^[" ]*{_WHOLE}{_FIRST_SEPARATOR}(?!1{_NEXT}){_CELL}{_NEXT}{_WHOLE}{_NEXT}',  # but not 0;1;2
)
# Serials start with a 9, which tells one from a date beside it. The rest is for any that do not.
_SERIALS = (r"(?<!\d)9\d{7}(?!\d)", r"(?<=data_)\d{8}", r"\d{8}")


@attrs.frozen
class Tomst(ts.Reader):
    """Times are UTC; the file's zone column only records the downloading computer's."""

    name = "tomst"

    def recognises(self, path: Path, head: str) -> bool:
        first = _ROW.search(head)
        if first is None:
            return False
        # Under a header, such rows are only a TOMST's if the file is named like one.
        has_header = bool(head[: first.start()].strip('; \t\r\n,"'))
        has_serial = re.fullmatch(r"(?!19|20)\d{8}", _serial(path)) is not None
        return not has_header or ("data_" in path.name and has_serial)

    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        from timesift_loggers.tomst_fields import sensors_of, times_of
        from timesift_loggers.tomst_rows import Export

        head = text_of(path, 8192)
        first = _ROW.search(head)
        assert first is not None
        export = Export(path, first["separator"], _title_lines(head[: first.start()]))
        fields = export.fields()
        sensors = sensors_of(export, fields)
        return readings_table(_serial(path), times_of(export, fields, date_order), sensors)


def _title_lines(above: str) -> int:
    """How many of the lines above the first sound row are a title."""
    lines = above.split("\n")[:-1]
    for count, line in enumerate(lines):
        if any(re.match(start, line) for start in _ROW_STARTS):
            return count
    return len(lines)


def _serial(path: Path) -> str:
    for pattern in _SERIALS:
        if found := re.search(pattern, path.stem):
            return found[0]
    return path.stem
