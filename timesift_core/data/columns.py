"""Finds a table's columns by name, and says where a value stands."""

import fnmatch
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from timesift_core.data.errors import TimesiftError, suggest

if TYPE_CHECKING:
    type Column = pd.Series[Any]
else:
    Column = pd.Series


def as_list(given: object) -> list[Any]:
    """One thing or several, as a flat list."""
    if isinstance(given, list | tuple | np.ndarray | pd.Index | pd.Series):
        return [each for part in given for each in as_list(part)]
    return [given]


def _plain(name: Hashable) -> str:
    return "_".join(str(name).casefold().split())


def has_column(table: pd.DataFrame, name: Hashable) -> bool:
    """Whether the table has such a column, whatever its letter case and spacing."""
    return _plain(name) in map(_plain, table.columns)


def column_name(table: pd.DataFrame, name: Hashable) -> Any:
    """The table's own spelling of a column's name; letter case and spacing may differ."""
    alike = [each for each in table.columns if each == name]
    alike = alike or [each for each in table.columns if _plain(each) == _plain(name)]
    source = table.attrs.get("file", "The table")
    if len(alike) > 1:
        raise TimesiftError(f"{source} has more than one column {name!r}. Rename them.")
    if not alike:
        raise TimesiftError(f"{source} has no column {name!r}. {suggest(name, table.columns)}")
    return alike[0]


def column(table: pd.DataFrame, name: Hashable) -> Column:
    """The column that `column_name` finds."""
    found: Column = table[column_name(table, name)]
    return found


def select_columns(table: pd.DataFrame, wanted: Any, exclude: Iterable[Any] = ()) -> list[Any]:
    """The columns named by a name, a pattern such as "sp_*", or a list of either."""
    taken = {_plain(name) for name in exclude}
    free = [name for name in table.columns if _plain(name) not in taken]
    chosen = []
    several = np.iterable(wanted) and not isinstance(wanted, str)
    for pattern in wanted if several else [wanted]:
        matches = []
        if not has_column(table, pattern):
            matches = [name for name in free if fnmatch.fnmatchcase(_plain(name), _plain(pattern))]
        chosen += matches or [column_name(table, pattern)]
    return list(dict.fromkeys(chosen))


def place(values: Column, position: int | None = None) -> str:
    """Where a column or one of its values stands, for an error message."""
    file = values.attrs.get("file")
    where = f"Column {values.name!r} of {file}" if file else f"Column {values.name!r}"
    if position is None:
        return where
    label = values.index[position]
    if file and isinstance(label, int | np.integer):
        return f"{where}, data row {label + 1}"
    return f"{where}, row {label}"
