"""Tells from the start of a file whether a TOMST wrote it, how it is laid out, and which device."""

import re
from enum import Enum

import attrs

from timesift_loggers.export_tables import split

_CELL = r"[^;,\t\n]*"
_NEXT = r'[" ]*(?P=separator)[" ]*'
_FIRST_SEPARATOR = r'[" ]*(?P<separator>[,;\t])[" ]*'
_TIME = rf"\d+[-./]\d+[-./]\d+{_CELL}"
# A spreadsheet may write the index and the zone as 12,857, as 4.0 or as 4.0E+00.
_WHOLE = r"-?\d+(?:(?:[.,'\xa0\u202f ]\d{3})*(?:[.,]0+)?|[.,]\d+[eE]\+?\d+)"
_SIX_MORE = r'[" ]*(?:(?P=separator)[^;\t\n]*?){6}'
_ROW = re.compile(
    rf'^[" ]*{_WHOLE}{_FIRST_SEPARATOR}'
    rf"(?:{_TIME}{_NEXT}{_WHOLE}|(?P<joined>{_CELL}{_NEXT}\d+_\d{{8}}\w*){_NEXT}{_TIME}){_SIX_MORE}",
    re.M,
)
# Any two of index, time and zone make a row, so that a damaged one is not skipped as a title.
_ROW_STARTS = (
    rf'^[" ]*{_WHOLE}{_FIRST_SEPARATOR}{_TIME}',
    rf"^{_CELL}{_FIRST_SEPARATOR}{_TIME}{_NEXT}{_WHOLE}{_NEXT}",
    rf'^[" ]*{_WHOLE}{_FIRST_SEPARATOR}(?!1{_NEXT}){_CELL}{_NEXT}{_WHOLE}{_NEXT}',  # but not 0;1;2
    r".*\d_\d{8}\W+\d+[-./]\d+[-./]\d+ [\d:]+\W+\d",  # of a joined file
)
_NUMBER_OR_TIME = re.compile(r"[-+\d.,:/ ]+([AP]?M)?", re.I)
_LEAST_HEADINGS = 5
_TELLING_ROWS = 9  # a logger's very first records can be nonsense
_INDEX_HEADING = re.compile(r"|#|index.*|idx|row|record|n[or]?\.?|[vx]1?", re.I)
_OWN_HEADINGS = re.compile(r"(.*zone|tz) t1 t2 t3", re.I)
_ABSENT = re.compile(r"[-\u2212]200([.,]0+)?|[-\u2212]2[.,]0*e\+?0?2", re.I)
_NO_COUNT = re.compile(rf"|65\D?336([.,]0+)?|6[.,]5\d*e\+?0?4|{_ABSENT.pattern}", re.I)

FIELDS = ("index", "time", "zone", "T1", "T2", "T3", "count", "device", "flag")
JOINED_FIELDS = ("index", "series", "download", "time", "T1", "T2", "T3", "count", "vwc", "flag")


class Device(Enum):
    TMS = "tms"
    THERMOLOGGER = "thermologger"
    DENDROMETER = "dendrometer"


@attrs.frozen
class Layout:
    separator: str
    title_lines: int
    is_joined: bool

    @property
    def fields(self) -> tuple[str, ...]:
        return JOINED_FIELDS if self.is_joined else FIELDS

    def is_absent(self, temperature: str) -> bool:
        """Whether this is what a device without the sensor writes, and not a broken one."""
        text = temperature.strip(' \t"')
        return _ABSENT.fullmatch(text) is not None or (self.is_joined and not text)


def layout_of(head: str) -> Layout | None:
    """None for anything else, such as a plain table that happens to have as many columns."""
    first = _ROW.search(head)
    if first is None:
        return None
    separator = first["separator"]
    above = head[: first.start()].split("\n")[:-1]
    titles = next((at for at, line in enumerate(above) if _is_row(line, separator)), len(above))
    layout = Layout(separator, titles, first["joined"] is not None)
    rows = (split(line, separator) for line in above[:titles])
    headers = [row for row in rows if _names_columns(row)]
    return layout if not headers or _is_own_header(headers[-1], head, layout) else None


def _is_row(line: str, separator: str) -> bool:
    """Whether a line above the first sound row is a damaged row, or what a cut left of one."""
    if any(re.match(start, line) for start in _ROW_STARTS):
        return True
    cells = [cell for cell in split(line, separator) if cell]
    numbers_columns = len(cells) > 2 and cells == [str(at) for at in range(len(cells))]
    return len(cells) > 1 and all(map(_NUMBER_OR_TIME.fullmatch, cells)) and not numbers_columns


def _names_columns(cells: list[str]) -> bool:
    return sum(map(bool, cells)) >= _LEAST_HEADINGS and any(map(str.isalpha, "".join(cells)))


def _is_own_header(cells: list[str], head: str, layout: Layout) -> bool:
    """Whether someone named an export's columns. A plain table starts with an id, not an index."""
    if not _INDEX_HEADING.fullmatch(cells[0]):
        return False
    is_named_as_tms = _OWN_HEADINGS.fullmatch(" ".join(cells[2:6])) is not None
    return is_named_as_tms or device_of(head, layout) is not Device.TMS


def device_of(head: str, layout: Layout) -> Device:
    """Only a TMS has T2 and T3, and a Thermologger has no count either."""
    at = layout.fields.index("T2")
    lines = head.split("\n", layout.title_lines + _TELLING_ROWS)[layout.title_lines :]
    rows = (split(line, layout.separator) for line in lines[:_TELLING_ROWS])
    readings = [row[at - 1 : at + 3] for row in rows if len(row) >= len(layout.fields)]
    live = [row for row in readings if not layout.is_absent(row[0])] or readings
    counts = [count for _, t2, t3, count in live if layout.is_absent(t2) and layout.is_absent(t3)]
    if 2 * len(counts) <= len(live):
        return Device.TMS
    return Device.THERMOLOGGER if all(map(_NO_COUNT.fullmatch, counts)) else Device.DENDROMETER
