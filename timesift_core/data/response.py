"""What is to be predicted."""

from collections.abc import Sequence
from typing import TypeAlias

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from timesift_core.data.alignment import from_xarray, match_names, refuse_repeats
from timesift_core.data.arrays import Array
from timesift_core.data.columns import Column
from timesift_core.data.errors import TimesiftError
from timesift_core.data.ids import id_text
from timesift_core.data.matrix import as_names
from timesift_core.data.numeric import as_numbers


@attrs.frozen(eq=False)
class Response:
    """`values[unit, variable]`, with NaN where a unit was not surveyed for a variable."""

    values: Array
    units: tuple[str, ...] = attrs.field(converter=as_names)
    variables: tuple[str, ...] = attrs.field(converter=as_names)

    def take(self, rows: Array) -> "Response":
        """A copy that holds the units at the given positions."""
        return Response(self.values[rows], tuple(self.units[row] for row in rows), self.variables)

    def label(self, values: Array) -> pd.DataFrame:
        """A [unit, variable] array as a table with this response's names."""
        return pd.DataFrame(values, pd.Index(self.units, name="unit"), list(self.variables))


ResponseLike: TypeAlias = pd.DataFrame | Column | Response | ArrayLike
"""A table or a labelled xarray, indexed by unit; or a bare array in the units' order."""


def is_labelled(y: ResponseLike) -> bool:
    return isinstance(from_xarray(y), Response | pd.DataFrame | pd.Series)


def as_response(
    y: ResponseLike,
    units: Sequence[str] | None = None,
    holder: str = "the response",
    asker: str = "the matrix",
) -> Response:
    """A response in the order of `units`. Messages call it `holder`, and their source `asker`."""
    given = from_xarray(y)
    if isinstance(given, pd.Series):
        given = given.to_frame("y" if given.name is None else given.name)
    elif not isinstance(given, Response | pd.DataFrame):
        given = _array_as_table(np.asarray(given), units, holder, asker)
    response = given if isinstance(given, Response) else _from_table(given, holder)
    return response.take(match_names(response.units, units or response.units, holder, asker))


def _from_table(table: pd.DataFrame, holder: str) -> Response:
    variables = [str(name) for name in table.columns]
    refuse_repeats(variables, holder, "column")
    if table.empty:
        raise TimesiftError(f"{holder.capitalize()} is empty.")
    values = np.column_stack([as_numbers(table[name], words=True) for name in table.columns])
    return Response(values, [id_text(unit) for unit in table.index.tolist()], variables)


def _array_as_table(
    array: Array, units: Sequence[str] | None, holder: str, asker: str
) -> pd.DataFrame:
    if array.ndim not in (1, 2) or (units and len(array) != len(units)):
        raise TimesiftError(
            f"{holder.capitalize()} must be a table indexed by unit, or an array with a row for "
            f"each unit of {asker}; got shape {array.shape}."
        )
    array = array.reshape(len(array), -1)
    columns = [f"v{at + 1:02}" for at in range(array.shape[1])]
    return pd.DataFrame(array, None if units is None else list(units), columns)


def observed_together(values: Array) -> list[tuple[Array, Array]]:
    """(rows, columns) for each set of columns that are missing in the same rows."""
    observed = ~np.isnan(values)
    patterns: dict[bytes, list[int]] = {}
    for column in range(values.shape[1]):
        patterns.setdefault(observed[:, column].tobytes(), []).append(column)
    return [(np.flatnonzero(observed[:, same[0]]), np.array(same)) for same in patterns.values()]
