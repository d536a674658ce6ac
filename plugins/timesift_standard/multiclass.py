"""The head for one unordered class per unit."""

import warnings

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts

MOST_CLASSES = 200
_MISSING = ("na", "n/a", "#n/a", "nan")
_MISSING_CODE = r"-9{3,5}(\.9)?"


@attrs.frozen
class Multiclass(ts.Head):
    """One column of labels. Each class becomes a variable, and a unit's predictions sum to one.

    Labels that differ only in letter case or in spacing are one class.
    """

    name = "multiclass"
    kind = "class"
    loss = "multinomial"
    activation = "softmax"
    default_metric = "brier_skill"
    bounds = (0.0, 1.0)
    expects = "one column of class labels"
    gives_way = True

    def read(self, table: pd.DataFrame) -> pd.DataFrame:
        if table.shape[1] > 1:
            return _already_indicators(table)
        labels = _labels(table.iloc[:, 0])
        count = labels.nunique()
        if not 2 <= count <= min(MOST_CLASSES, max(2, labels.count() // 2)):
            raise ts.TimesiftError(
                f"Column {labels.name!r} holds {count} different labels for {labels.count()} "
                f"units. 'multiclass' takes from 2 to {MOST_CLASSES} classes, with two units a "
                "class or more on average. Merge classes, or set `response` to another head."
            )
        return pd.get_dummies(labels, dtype=float).mask(labels.isna(), axis=0)

    def valid(self, y: ts.Array) -> ts.Array:
        return np.isin(y, (0, 1))

    def cost(self, y: ts.Array, p: ts.Array) -> tuple[ts.Array, ts.Array]:
        p = p.clip(1e-7)
        return -y * np.log(p), -y / p


def _labels(column: pd.Series[str]) -> pd.Series[str]:
    """Each class under its commonest spelling."""
    text = column.astype("string").str.normalize("NFKC").str.replace(r"\s+", " ", regex=True)
    text = text.str.strip()
    if column.dtype.kind == "f":
        text = text.str.removesuffix(".0")
    if len(codes := text[text.str.fullmatch(_MISSING_CODE, na=False)]):
        raise ts.TimesiftError(
            f"Column {column.name!r} holds {codes.iloc[0]}, which looks like a code for a missing "
            "value. Leave those cells blank."
        )
    written = text.str.casefold().isin(_MISSING)
    if written.any():
        warnings.warn(
            f"{written.sum()} labels {text[written].iloc[0]!r} in column {column.name!r} are read "
            "as missing, so those units are left out. If that is a class, rename it.",
            ts.TimesiftWarning,
            stacklevel=2,
        )
    text = text.mask(written | text.eq(""))
    rarest_first = text.value_counts().sort_index().sort_values(kind="stable").index
    return text.str.casefold().map({each.casefold(): each for each in rarest_first})


def _already_indicators(table: pd.DataFrame) -> pd.DataFrame:
    numbers: pd.DataFrame = table.apply(pd.to_numeric, errors="coerce").astype(float)
    one_class = numbers.isin((0, 1)).all(axis=1) & numbers.sum(axis=1).eq(1)
    if not (one_class | table.isna().all(axis=1)).all():
        raise ts.TimesiftError(
            f"'multiclass' takes one column of labels, or a 0/1 column for each class with one 1 "
            f"in a row, and these {table.shape[1]} columns are neither. Run one column at a time."
        )
    return numbers
