"""Reads a column as numbers, however its author wrote them."""

import re

import numpy as np
import pandas as pd

from timesift_core.data.arrays import Array
from timesift_core.data.columns import Column, place
from timesift_core.data.errors import TimesiftError

_BLANKS = ("", "na", "n/a", "nan", "null", "none", "#n/a", "-", "--", ".")
_WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0", "t": "1", "f": "0", "y": "1", "n": "0"}
_MISSING_CODES = (-999, -999.9, -9999, -9999.9, -99999)
_CODE = r"0\d+|\d{16,}|\d+[eE]\d+"
_YEAR_AND_PART = r"(19|20)\d\d\.\d\d?"
_ONE_COMMA_GROUP = r"[+-]?[1-9]\d{0,2},\d{3}"
_ONE_POINT_GROUP = r"[+-]?[1-9]\d{0,2}\.\d{3}"
_SPACED_GROUPS = "[+-]?[1-9][0-9]{0,2}([ \u00a0\u202f'\u2019][0-9]{3})+([.,][0-9]+)?"
_POINT_GROUPS = r"[+-]?[1-9]\d{0,2}(\.\d{3})+,\d+"
_COMMA_GROUPS = r"[+-]?[1-9]\d{0,2}(,\d{3})+\.\d+"


def as_numbers(values: Column, words: bool = False, decimal_comma: bool = False) -> Array:
    """Read a column as numbers, and refuse the first entry that is none.

    Args:
        words: Read yes/no and TRUE/FALSE as 1 and 0.
        decimal_comma: The source never groups thousands, so 1,234 is not ambiguous.

    Returns:
        Floats, with NaN for blanks.

    Examples:
        >>> ts.as_numbers(pd.Series(["4,5", "NA", "-2"])).tolist()
        [4.5, nan, -2.0]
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
    values: Column, words: bool = False, decimal_comma: bool = False
) -> tuple[Array, Array]:
    """The numbers in a column, and which of its entries are neither numbers nor blank."""
    none_bad = np.zeros(len(values), bool)
    if values.dtype == float:
        return values.to_numpy(), none_bad
    if values.dtype.kind in "biuf":
        return values.to_numpy(float, na_value=np.nan), none_bad
    text = values.astype("string[pyarrow]")
    _refuse_point_groups(text, place(values))
    try:
        return text.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan), none_bad
    except ValueError:
        codes, spellings = pd.factorize(text.fillna(""))
    distinct = _with_decimal_points(pd.Series(spellings), decimal_comma, place(values))
    if words:
        distinct = distinct.replace(_WORDS)
    numbers = pd.to_numeric(distinct, errors="coerce").to_numpy(float, na_value=np.nan)
    bad = np.isnan(numbers) & ~distinct.isin(_BLANKS).to_numpy()
    return numbers[codes], bad[codes]


def _refuse_point_groups(text: Column, where: str) -> None:
    """1.260 beside 950, and never 1.26 or 1260, may well be a whole number."""
    if any(
        "." in each and not re.fullmatch(_ONE_POINT_GROUP, each) for each in text.iloc[:20].dropna()
    ):
        return
    pointed = text[text.str.contains(".", regex=False, na=False)].str.strip()
    if len(pointed) < 3 or not pointed.str.fullmatch(_ONE_POINT_GROUP).all():
        return
    if text.str.fullmatch(r"\s*-?[1-9]\d\d\s*").any() and not text.str.contains(r"\d{4}|,").any():
        raise TimesiftError(
            f"{where}: in {pointed.iloc[0]!r} the point may mark decimals or thousands. Save the "
            "column with no thousands separator."
        )


def numbers_if_such(values: Column) -> Array:
    """A file's column of numbers as numbers, so that 10 follows 9; codes and words stay text."""
    if pd.api.types.infer_dtype(values) != "string":
        return values.to_numpy()
    text = values.str.strip()
    if text.str.fullmatch(_CODE).any() or text.str.fullmatch(_YEAR_AND_PART).all():
        return values.to_numpy()
    numbers, bad = parse_numbers(text, decimal_comma=True)
    if bad.any() or np.isnan(numbers).sum() > values.isna().sum():
        return values.to_numpy()
    if pd.Series(numbers).nunique() < text.nunique():  # plots 1.1 and 1.10
        return values.to_numpy()
    return numbers.astype(int) if (numbers % 1 == 0).all() else numbers


def _with_decimal_points(text: Column, decimal_comma: bool, where: str) -> Column:
    """Numbers with a leading minus, a decimal point and no thousands marks."""
    text = text.str.strip().str.lower().str.replace("\N{MINUS SIGN}", "-")
    text = text.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    text = text.mask(
        text.str.fullmatch(_SPACED_GROUPS), text.str.replace("[^-+.,0-9]", "", regex=True)
    )
    text = text.mask(text.str.fullmatch(_POINT_GROUPS), text.str.replace(".", ""))
    if text.str.contains(r"\d\.\d").any():
        return text.mask(text.str.fullmatch(_COMMA_GROUPS), text.str.replace(",", ""))
    commas = text[text.str.contains(",")]
    if len(commas) and commas.str.fullmatch(_ONE_COMMA_GROUP).all() and not decimal_comma:
        raise TimesiftError(
            f"{where}: in {commas.iloc[0]!r} the comma may mark decimals or thousands. "
            "Save the column with a decimal point and no thousands separator."
        )
    return text.str.replace(",", ".")


def refuse_missing_codes(values: Array, where: str) -> None:
    """Stop at a -9999 among far milder numbers, which would otherwise be fitted as data."""
    coded = np.isin(values.round(2), _MISSING_CODES)
    if coded.any() and not (values[~coded] < -500).any():
        raise TimesiftError(
            f"{where} holds {values[coded][0]:g}, which looks like a code for a missing value. "
            "Leave those cells blank."
        )
