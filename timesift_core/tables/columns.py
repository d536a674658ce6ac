"""Finds a table's columns, and reads them as numbers or ids."""

import fnmatch
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError, suggest
from timesift_core.tables.files import unescape

BLANKS = ("", "na", "n/a", "nan", "null", "none", "#n/a", "-", "--", ".")
_WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0", "t": "1", "f": "0", "y": "1", "n": "0"}
_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"


def _plain(name: Any) -> str:
    return "_".join(str(name).casefold().split())


def has_column(table: pd.DataFrame, name: Any) -> bool:
    return _plain(name) in map(_plain, table.columns)


def column_name(table: pd.DataFrame, name: Any) -> Any:
    """The table's own spelling of a column's name; letter case and spacing may differ."""
    alike = [each for each in table.columns if each == name]
    alike = alike or [each for each in table.columns if _plain(each) == _plain(name)]
    source = table.attrs.get("file", "The table")
    if len(alike) > 1:
        raise TimesiftError(f"{source} has more than one column {name!r}. Rename them.")
    if not alike:
        raise TimesiftError(f"{source} has no column {name!r}. {suggest(name, table.columns)}")
    return alike[0]


def column(table: pd.DataFrame, name: Any) -> "pd.Series[Any]":
    found: pd.Series[Any] = table[column_name(table, name)]
    return found


def select_columns(table: pd.DataFrame, wanted: Any, exclude: Iterable[Any] = ()) -> list[Any]:
    """The columns named by a name, a pattern such as "sp_*", or a list of either."""
    taken = {_plain(name) for name in exclude}
    free = [name for name in table.columns if _plain(name) not in taken]
    chosen = []
    for pattern in wanted if np.iterable(wanted) and not isinstance(wanted, str) else [wanted]:
        matches = []
        if not has_column(table, pattern):
            matches = [name for name in free if fnmatch.fnmatchcase(_plain(name), _plain(pattern))]
        chosen += matches or [column_name(table, pattern)]
    return list(dict.fromkeys(chosen))


def place(values: "pd.Series[Any]", position: int | None = None) -> str:
    """Where a column or one of its values stands, for an error message."""
    source = f" of {values.attrs['file']}" if "file" in values.attrs else ""
    where = f"Column {values.name!r}{source}"
    if position is None:
        return where
    label = values.index[position]
    return (
        f"{where}, data row {label + 1}" if source and _is_whole(label) else f"{where}, row {label}"
    )


def _is_whole(value: Any) -> bool:
    return isinstance(value, int | np.integer)


def as_numbers(values: "pd.Series[Any]", words: bool = False, decimal_comma: bool = False) -> Array:
    """Floats, with NaN for blanks.

    Args:
        words: Read yes/no and TRUE/FALSE as 1 and 0.
        decimal_comma: The source never groups thousands, so 1,234 is not ambiguous.
    """
    numbers, bad = parse_numbers(values, words, decimal_comma)
    if bad.any():
        first = int(bad.argmax())
        raise TimesiftError(
            f"{place(values, first)}: {str(values.iloc[first])!r} is not a number. "
            "Correct it, or leave it blank if it is missing."
        )
    return numbers


def parse_numbers(
    values: "pd.Series[Any]", words: bool = False, decimal_comma: bool = False
) -> tuple[Array, Array]:
    """The numbers in a column, and which of its entries are neither numbers nor blank."""
    if values.dtype.kind in "biuf":
        floats = (
            values.to_numpy() if values.dtype == float else values.to_numpy(float, na_value=np.nan)
        )
        return floats, np.zeros(len(values), bool)
    text = values.astype("string[pyarrow]")
    try:
        return text.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan), np.zeros(
            len(text), bool
        )
    except ValueError:
        codes, found = pd.factorize(text.fillna(""))
    distinct = pd.Series(found).str.strip().str.lower().str.replace("\u2212", "-")
    distinct = distinct.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    dotted = distinct.str.fullmatch(r"[+-]?[1-9]\d{0,2}(\.\d{3})+,\d+")
    distinct = distinct.mask(dotted, distinct.str.replace(".", ""))
    commas = distinct[distinct.str.contains(",")]
    grouped = commas.str.fullmatch(_THOUSANDS)
    points = distinct.str.contains(r"\d\.\d").any()
    if len(commas) and grouped.all() and not points and not decimal_comma:
        raise TimesiftError(
            f"{place(values)}: in {commas.iloc[0]!r} the comma may mark decimals or thousands. "
            "Save the column with a decimal point and no thousands separator."
        )
    if points:
        marked = distinct.str.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+\.\d+")
        distinct = distinct.mask(marked, distinct.str.replace(",", ""))
    else:
        distinct = distinct.str.replace(",", ".")
    distinct = distinct.replace(_WORDS) if words else distinct
    numbers = pd.to_numeric(distinct, errors="coerce").to_numpy(float, na_value=np.nan)
    return numbers[codes], (np.isnan(numbers) & ~distinct.isin(BLANKS).to_numpy())[codes]


def refuse_missing_codes(values: Array, where: str) -> None:
    """Stop at a -9999 among far milder numbers, which would otherwise be fitted as data."""
    coded = np.isin(values, (-999, -999.9, -9999, -9999.9, -99999))
    if coded.any() and not (values[~coded] < -500).any():
        raise TimesiftError(
            f"{where} holds {values[coded][0]:g}, which looks like a code for a missing value. "
            "Leave those cells blank."
        )


def id_text(value: Any) -> str:
    """An id as text; a whole number is written as its digits."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return unescape(str(value).strip())


def factorise_ids(values: "pd.Series[Any]") -> tuple[Array, Array]:
    """Each row's position among the distinct ids, and those ids sorted by code point."""
    seen, found = pd.factorize(values)
    names, order = np.unique(
        np.array([*map(id_text, found.tolist()), ""], object), return_inverse=True
    )
    codes = (order - 1).astype(np.int32)[seen]
    if len(codes) and codes.min() < 0:
        raise TimesiftError(f"{place(values, int(codes.argmin()))} is blank. Fill it in.")
    return codes, names[1:]


def as_ids(values: "pd.Series[Any]") -> Array:
    codes, names = factorise_ids(values)
    return names[codes]
