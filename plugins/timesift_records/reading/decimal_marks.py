"""Settles a column's decimal mark from all its batches, as if it were read whole."""

from collections.abc import Hashable, Iterable

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import Array, Column, as_numbers


@attrs.frozen
class DecimalMarks:
    """For each column, the first value of each shape that bears on its decimal mark."""

    _telling: dict[Hashable, Column] = attrs.Factory(dict)

    def note(self, values: Column, rows: Array) -> None:
        """Take in the marked rows of a batch's column."""
        if not rows.any() or values.dtype.kind in "biumM":
            return
        found = _telling_values(values, rows)
        if values.name in self._telling:
            found = pd.concat([self._telling[values.name], found])
        shapes = found.str.replace("[1-9]", "1", regex=True)
        self._telling[values.name] = found[~shapes.duplicated().to_numpy()]

    def has_commas(self, name: Hashable) -> bool:
        return name in self._telling and bool(self._telling[name].str.contains(",").any())

    def check(self, names: Iterable[Hashable]) -> None:
        """Refuse a column that mixes marks, or whose commas may all group thousands."""
        for name in filter(self.has_commas, names):
            as_numbers(self._telling[name])


def with_points(values: Column) -> Column:
    """Part of a checked column, with points for its decimal commas, so that it reads alone."""
    if values.dtype.kind in "biuf":
        return values
    text = values.astype("string[pyarrow]")
    pointed = text.str.replace(".", "").str.replace(",", ".")
    return text.mask(text.str.contains(",[^.]*$", na=False).to_numpy(bool), pointed.array)


def _telling_values(values: Column, rows: Array) -> Column:
    """The first value with a decimal point, and the distinct ones with a comma."""
    if values.dtype.kind == "f":
        first = np.flatnonzero(rows & values.notna().to_numpy())[:1]
        return values.iloc[first].astype("string[pyarrow]")
    text = values.astype("string[pyarrow]")
    has_comma = text.str.contains(",", regex=False, na=False).to_numpy(bool)
    has_point = text.str.contains(r"\d\.\d", na=False).to_numpy(bool)
    telling = rows & has_comma
    telling[np.flatnonzero(rows & has_point & ~has_comma)[:1]] = True
    return text[telling].drop_duplicates()
