"""Ids as text, the same whether they come from a frame or have been through a spreadsheet."""

import numpy as np
import pandas as pd

from timesift_core.data.arrays import Array
from timesift_core.data.columns import Column, place
from timesift_core.data.errors import TimesiftError
from timesift_core.data.long_passes import in_parts

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def escape(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if text.lstrip("'").startswith(_FORMULA_STARTS) else text


def unescape(text: str) -> str:
    """The text that `escape` was given."""
    escaped = text.startswith("'") and text.lstrip("'").startswith(_FORMULA_STARTS)
    return text[1:] if escaped else text


def id_text(value: object) -> str:
    """An id as text; a whole number is written as its digits."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return unescape(str(value).strip())


def factorise_ids(values: Column) -> tuple[Array, Array]:
    """Each row's position among the distinct ids, and those ids sorted by code point."""
    parts = in_parts(lambda rows: pd.factorize(values.iloc[rows]), len(values), len(values))
    # pandas codes a missing id as -1, which picks the blank at the end. That then sorts first.
    texts = [np.array([*map(id_text, found.tolist()), ""], object) for _, found in parts]
    names, order = np.unique(np.concatenate(texts), return_inverse=True)
    orders = np.split((order - 1).astype(np.int32), np.cumsum([len(own) for own in texts]))
    codes = np.concatenate([own.take(seen) for own, (seen, _) in zip(orders, parts)])
    if len(codes) and codes.min() < 0:
        raise TimesiftError(f"{place(values, int(codes.argmin()))} is blank. Fill it in.")
    return codes, names[1:]


def as_ids(values: Column) -> Array:
    """A column of ids as text. A blank one is refused."""
    codes, names = factorise_ids(values)
    return names[codes]
