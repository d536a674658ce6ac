"""Finds a table's header and its units, among titles, preambles and empty lines."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import pandas as pd

from timesift_core.data import TimesiftError, listed, unescape
from timesift_records.files.clocks import clock_above, clock_in
from timesift_records.files.units import unit_of

Rows = Sequence[Sequence[str]]

_NUMBER = re.compile(r"[+\-\u2212]?[\d.,' \xa0]*\d([eE][+-]?\d+)?\.?")
_DATE = re.compile(r"\d{1,4}[-./]\w{1,9}[-./]\d{1,4}(T|\b).*")
_BLANK = ("", "na", "nan", "n/a", "null", "-")
_TIME_FORMAT = re.compile(r"(?i)ts|rn|[ymdhs:/. -]{4,}|iso ?8601")
_SAMPLED = 50


@attrs.frozen
class TableOptions:
    """What a user may say of a table's file. `header_row` counts from 1, empty rows included."""

    encoding: str = "utf-8"
    sheet: str | None = None
    header_row: int | None = None


class Top(NamedTuple):
    """The positions of a table's header, and of the last row above its data: that of its units."""

    header: int
    last: int

    def facts(self, rows: Rows, names: Sequence[str], line: int) -> dict[str, Any]:
        """What a frame's `attrs` say of the rows above its data."""
        stated = dict(zip(names, rows[self.last])) if self.last > self.header else {}
        units = {name: text.strip(" []()") for name, text in stated.items() if text.strip()}
        return {"header_row": line, "units": units, "clock": clock_above(rows[: self.header])}


def top_of(rows: Rows, header: int | None = None) -> Top:
    """Among a table's first rows that are not empty; `header` is the user's own."""
    kinds = [[_kind(cell) for cell in row] for row in rows]
    typed = _typed_columns(kinds)
    if header is None:
        header = _above_the_data(rows, kinds, typed)
    if header is None:
        header = _first_full(rows)
    has_units = len(rows) > header + 2 and _holds_units(rows[header + 1], typed)
    return Top(header, header + has_units)


def usual_width(rows: Rows) -> int:
    # Counted from the bottom, so that a tie goes to the data and not to a title.
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def _kind(cell: str) -> str:
    text = cell.strip()
    if text.casefold() in _BLANK:
        return "blank"
    if _DATE.fullmatch(text):
        return "date"
    return "number" if _NUMBER.fullmatch(text) else "text"


def _typed_columns(kinds: Rows) -> dict[int, str]:
    """The columns that hold numbers or dates, going by the later rows."""
    later = kinds[len(kinds) // 2 :][-_SAMPLED:]
    typed = {}
    for at in range(usual_width(kinds)):
        filled = Counter(row[at] for row in later if at < len(row) and row[at] != "blank")
        if filled:
            kind, count = filled.most_common(1)[0]
            if kind != "text" and count >= 0.8 * filled.total():
                typed[at] = kind
    return typed


def _holds_units(row: Sequence[str], typed: dict[int, str]) -> bool:
    """Whether it has no value where the data have them, and mostly units."""
    cells = [row[at].strip(" []()") for at in typed if at < len(row) and row[at].strip()]
    if any(_kind(each) in ("number", "date") for each in cells):
        return False
    units = [each for each in cells if unit_of(each) and each not in ("F", "f", "c", "k", "m")]
    others = [each for each in cells if clock_in(each) or _TIME_FORMAT.fullmatch(each)]
    return (
        bool(units or others)
        and 2 * len(units + others) >= len(cells)
        and (len(cells) > 1 or "date" in typed.values() or not row[0].strip())
    )


def _above_the_data(rows: Rows, kinds: Rows, typed: dict[int, str]) -> int | None:
    """The last full row of words above the data. Only dates, or several numbers, can show it."""
    telling = [at for at, kind in typed.items() if kind == "date"] or list(typed)
    if "date" not in typed.values() and len(typed) < 2:
        return None
    width = usual_width(rows)

    def is_data(row: Sequence[str]) -> bool:
        return (
            len(row) >= width
            and all(row[at] in (typed[at], "blank") for at in telling)
            and any(row[at] == typed[at] for at in telling)
        )

    flags = list(map(is_data, kinds))
    first = next((at for at in range(len(rows)) if all(flags[at : at + 3])), 0)
    for at in reversed(range(first)):
        row = kinds[at]
        # R writes no name above its row names.
        shift = int(len(row) == width - 1 and "date" not in row)
        filled = sum(kind != "blank" for kind in row)
        named = all(
            0 <= own - shift < len(row) and row[own - shift] == "text"
            for own in telling
            if own or not shift
        )
        if named and filled >= 0.8 * (width - 1) and not (at and _holds_units(rows[at], typed)):
            # One above, a row of numbers would be data that this mistyped row follows.
            return None if any(flags[max(0, at - 1) : at]) and len(rows[at - 1]) == len(row) else at
    return None


def _first_full(rows: Rows) -> int:
    """The first row that is about as full as the fullest; titles above it are sparse."""
    width = usual_width(rows)
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    fullest = max(count for count, row in zip(filled, rows) if len(row) == width)
    enough = max(min(fullest, 2), fullest - 1 if fullest > 3 else fullest, 0.8 * fullest)
    lenient = max(min(fullest, 2), fullest - 1)
    for index, (row, count) in enumerate(zip(rows, filled)):
        fits = len(row) == width or _heads_other_widths(rows, index, width)
        # R and pandas leave the first name blank above row labels.
        if fits and (count >= min(enough, len(row)) or (count >= lenient and not row[0].strip())):
            return index
    return 0


def _heads_other_widths(rows: Rows, index: int, width: int) -> bool:
    """Whether a row of another width is the header, as the next one holds numbers already."""
    if len(rows[index]) < max(2, width - 1) or index + 1 == len(rows):
        return False
    below = [_kind(cell) for cell in rows[index + 1][1:]]
    own = [_kind(cell) for cell in rows[index]]
    return (
        set(own) == {"text"}
        and 2 * below.count("number") > len(below)
        and _like_the_rest(rows, index + 1)
    )


def _like_the_rest(rows: Rows, index: int) -> bool:
    """Numbers in a header, such as years, are all whole and each larger than any in its column."""
    return not all(re.fullmatch(r"\d{4,}", cell.strip()) for cell in rows[index][1:]) or any(
        re.fullmatch(r"\d{4,}", cell.strip()) for cell in rows[-1][1:]
    )


def column_names(header: Sequence[object], path: Path) -> list[str]:
    names = [str(name).strip() or f"(column {at})" for at, name in enumerate(header, 1)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise TimesiftError(f"{path.name} has more than one column {listed(twice)}. Rename them.")
    return [unescape(name) for name in names]


def position_of(header_row: int | None, lines: Sequence[int], path: Path) -> int | None:
    """Where the user's header stands among the rows that are not empty."""
    if header_row is not None and header_row not in lines:
        raise TimesiftError(f"Row {header_row} of {path.name} is empty. Correct `header_row`.")
    return None if header_row is None else lines.index(header_row)


def without_blanks(frame: pd.DataFrame) -> pd.DataFrame:
    return frame if frame.iloc[:, 0].notna().all() else frame.dropna(how="all")
