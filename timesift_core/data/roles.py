"""Columns that travel with the units but are no predictors: offsets, weights, places and more."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from timesift_core.data.alignment import PerUnit, as_pandas, per_unit
from timesift_core.data.arrays import Array
from timesift_core.data.columns import Column
from timesift_core.data.errors import TimesiftError
from timesift_core.data.ids import as_ids
from timesift_core.data.numeric import as_numbers, parse_numbers, refuse_missing_codes

OFFSET = "offset"
WEIGHTS = "weights"
GROUP = "group"
COORDS = "coords"
NULL = "null"
"""For a metric: each unit's prediction by a model that ignores all predictors."""
OPTIONAL = (OFFSET, WEIGHTS)
"""A plugin that asks for these gets them only where the user gave them."""

type Roles = dict[str, Array]
type RolesLike = Mapping[str, PerUnit | pd.DataFrame | None] | pd.DataFrame
"""Each role's values by unit, or a table indexed by unit with a column for each role."""


def take_roles(roles: Roles, rows: Array) -> Roles:
    return {name: values[rows] for name, values in roles.items()}


def only(roles: Roles, names: Sequence[str]) -> Roles:
    return {name: roles[name] for name in names if name in roles}


def as_roles(given: RolesLike | None, units: Sequence[str]) -> Roles:
    """Checked values in the order of `units`: numbers where they are such, and else text."""
    roles = {}
    for name, values in {} if given is None else as_pandas(given).items():
        if values is not None:
            roles[str(name)] = _role(str(name), as_pandas(values), units)
    return roles


def _role(name: str, values: PerUnit | pd.DataFrame, units: Sequence[str]) -> Array:
    if isinstance(values, np.ndarray) and values.ndim == 2:
        values = pd.DataFrame(values)
    if isinstance(values, pd.DataFrame):
        columns = [_numbers(name, per_unit(values[each], units, name), units) for each in values]
        return np.column_stack(columns)
    column = per_unit(values, units, name)
    if name == COORDS:
        raise TimesiftError("coords takes a table of two columns, such as longitude and latitude.")
    if column.dtype.kind == "M":
        return column.to_numpy("M8[us]")
    if name == GROUP or (name not in OPTIONAL and parse_numbers(column, words=True)[1].any()):
        return as_ids(column).astype(str)
    return _numbers(name, column, units)


def _numbers(name: str, column: Column, units: Sequence[str]) -> Array:
    numbers = as_numbers(column, words=True)
    refuse_missing_codes(numbers, f"`{name}`")
    usable = np.isfinite(numbers) & (numbers > 0 if name == WEIGHTS else True)
    if not usable.all():
        at = int(usable.argmin())
        wanted = "a number above 0" if name == WEIGHTS else "a finite number"
        raise TimesiftError(
            f"`{name}` (column {column.name!r}) is {numbers[at]:g} for unit {units[at]!r}. Give "
            f"it {wanted}, or leave that unit out."
        )
    return numbers
