"""What is to be predicted."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from timesift_core.data.alignment import (
    ForeignTable,
    as_pandas,
    is_unindexed,
    match_names,
    refuse_repeats,
)
from timesift_core.data.arrays import Array
from timesift_core.data.columns import Column, place
from timesift_core.data.errors import TimesiftError
from timesift_core.data.ids import id_text
from timesift_core.data.matrix import as_names
from timesift_core.data.numeric import as_numbers, parse_numbers
from timesift_core.data.roles import Roles, take_roles


@attrs.frozen(eq=False)
class Response:
    """`values[unit, variable]`, with NaN where a unit was not surveyed for a variable.

    Attributes:
        roles: The units' other columns that are no predictors, by role.
        classes: Whether the variables are the classes of one response, so that each row sums to 1.
    """

    values: Array
    units: tuple[str, ...] = attrs.field(converter=as_names)
    variables: tuple[str, ...] = attrs.field(converter=as_names)
    roles: Roles = attrs.Factory(dict)
    classes: bool = False

    def take(self, rows: Array) -> Response:
        """A copy that holds the units at the given positions."""
        units = tuple(map(self.units.__getitem__, rows.tolist()))
        roles = take_roles(self.roles, rows)
        return Response(self.values[rows], units, self.variables, roles, self.classes)

    def label(self, values: Array) -> pd.DataFrame:
        """A [unit, variable] array as a table with this response's names."""
        return pd.DataFrame(values, pd.Index(self.units, name="unit"), list(self.variables))


type ResponseLike = pd.DataFrame | ForeignTable | Column | Response | ArrayLike
"""A table or a labelled xarray, indexed by unit; or a bare array in the units' order."""


def is_labelled(y: ResponseLike) -> bool:
    return not is_unindexed(y) and isinstance(as_pandas(y), Response | pd.DataFrame | pd.Series)


def as_response(
    y: ResponseLike,
    units: Sequence[str] | None = None,
    holder: str = "the response",
    asker: str = "the matrix",
    read: Callable[[pd.DataFrame], pd.DataFrame] = lambda table: table,
) -> Response:
    """A response in the order of `units`. Messages call it `holder`, and their source `asker`."""
    given = as_pandas(y)
    if is_unindexed(y) and isinstance(given, pd.DataFrame):
        given = _with_index(given, units, holder, asker)
    elif isinstance(given, pd.Series):
        given = given.to_frame("y" if given.name is None else given.name)
    elif not isinstance(given, Response | pd.DataFrame):
        given = _array_as_table(np.asarray(given), units, holder, asker)
    response = given if isinstance(given, Response) else _from_table(read(given), holder)
    return response.take(match_names(response.units, units or response.units, holder, asker))


def _with_index(
    table: pd.DataFrame, units: Sequence[str] | None, holder: str, asker: str
) -> pd.DataFrame:
    """A table without an index goes by a column that holds the units' ids, or else in order."""
    if units is None:
        first = table.columns[0]
        has_ids = table.shape[1] > 1 and parse_numbers(table[first], words=True)[1].all()
        return table.set_index(first) if has_ids else table
    for name in table.columns if table.shape[1] > 1 else ():
        if set(map(id_text, table[name])) >= set(units):
            return table.set_index(name)
    return table.set_axis(_array_as_table(table.to_numpy(), units, holder, asker).index)


def _from_table(table: pd.DataFrame, holder: str) -> Response:
    variables = [str(name) for name in table.columns]
    refuse_repeats(variables, holder, "column")
    if table.empty:
        raise TimesiftError(f"{holder.capitalize()} is empty.")
    values = np.column_stack([as_numbers(table[name], words=True) for name in table.columns])
    for name, own in zip(table.columns, values.T):
        _refuse_dashes_for_zeros(table[name], own)
    return Response(values, [id_text(unit) for unit in table.index.tolist()], variables)


def _refuse_dashes_for_zeros(written: Column, values: Array) -> None:
    """Among counts or presences that have no 0, a dash more likely means none than not surveyed."""
    blank = np.isnan(values)
    whole = values[~blank]
    if not blank.any() or not len(whole) or whole.min() != 1 or (whole % 1).any():
        return
    if len(
        dashes := [
            each for each in written[blank].dropna() if str(each).strip() in ("-", "--", ".")
        ]
    ):
        raise TimesiftError(
            f"{place(written)} has {str(dashes[0]).strip()!r} and no 0, so that could mean none, "
            "or not surveyed. Write 0 for none, and leave the others blank."
        )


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
    if values.size and observed.all():
        return [(np.arange(len(values)), np.arange(values.shape[1]))]
    patterns: dict[bytes, list[int]] = {}
    for column in range(values.shape[1]):
        patterns.setdefault(observed[:, column].tobytes(), []).append(column)
    return [(np.flatnonzero(observed[:, same[0]]), np.array(same)) for same in patterns.values()]
