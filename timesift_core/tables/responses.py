"""A user's response or predictions as named arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from timesift_core.contracts.head import Head
from timesift_core.data.errors import TimesiftError, counted
from timesift_core.data.response import Response, match_names
from timesift_core.tables.columns import as_numbers, id_text, refuse_missing_codes


def as_response(
    y: Any,
    units: Sequence[str] | None = None,
    head: Head | None = None,
    names: tuple[str, str] = ("the response", "the matrix"),
) -> Response:
    """A response in the order of `units`: a table by its index, a bare array as it stands."""
    if isinstance(y, pd.Series):
        y = y.to_frame("y" if y.name is None else y.name)
    if not isinstance(y, Response | pd.DataFrame):
        y = _as_table(y, units, names)
    if isinstance(y, pd.DataFrame):
        variables = [str(name) for name in y.columns]
        match_names(variables, variables, names[0], names[0], "column")
        if y.empty:
            raise TimesiftError(f"{names[0].capitalize()} is empty.")
        values = np.column_stack([as_numbers(y[name], words=True) for name in y.columns])
        y = Response(values, [id_text(unit) for unit in y.index.tolist()], variables)
    response: Response = y.take(match_names(y.units, units or y.units, *names))
    if head is not None:
        _check(response, head)
    return response


def _as_table(values: Any, units: Sequence[str] | None, names: tuple[str, str]) -> pd.DataFrame:
    array = np.asarray(values)
    if array.ndim not in (1, 2) or (units and len(array) != len(units)):
        raise TimesiftError(
            f"{names[0].capitalize()} must be a table indexed by unit, or an array with a row for "
            f"each unit of {names[1]}; got shape {array.shape}."
        )
    array = array.reshape(len(array), -1)
    columns = [f"v{at + 1:02}" for at in range(array.shape[1])]
    return pd.DataFrame(array, None if units is None else list(units), columns)


def _check(y: Response, head: Head) -> None:
    for name, values in zip(y.variables, y.values.T):
        refuse_missing_codes(values, f"Response {name!r}")
        observed = np.flatnonzero(~np.isnan(values))
        with np.errstate(invalid="ignore"):
            bad = observed[~(np.isfinite(values[observed]) & head.valid(values[observed]))]
        if len(bad):
            raise TimesiftError(
                f"Response {name!r} is {values[bad[0]]:g} at unit {y.units[bad[0]]!r} "
                f"({counted(len(bad), 'such unit')}), but {head.name!r} takes {head.expects}. "
                "Correct the values, or set `response`, for example to 'continuous' or 'count'."
            )
