"""Finds a table's header, and its rows, among titles and empty lines."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from timesift_core.data import TimesiftError, listed, unescape


def header_row(rows: list[list[str]]) -> int:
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


def column_names(header: Sequence[object], path: Path) -> list[str]:
    names = [str(name).strip() or f"(column {at})" for at, name in enumerate(header, 1)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise TimesiftError(f"{path.name} has more than one column {listed(twice)}. Rename them.")
    return [unescape(name) for name in names]


def without_blanks(frame: pd.DataFrame) -> pd.DataFrame:
    return frame if frame.iloc[:, 0].notna().all() else frame.dropna(how="all")
