"""Which columns of the targets' table do which job."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import pandas as pd

from timesift_core.data import (
    TimesiftError,
    as_list,
    as_numbers,
    column,
    listed,
    select_columns,
)

ColumnsLike: TypeAlias = str | Sequence[str]
"""A column's name, a pattern such as "sp_*", or a list of either."""


class Columns(NamedTuple):
    responses: list[str]
    static: list[str]


def choose_columns(
    table: pd.DataFrame, y: ColumnsLike, static: ColumnsLike | None, taken: Sequence[str | None]
) -> Columns:
    """The response and static columns. A pattern matches no column that has another job."""
    wanted = [] if static is None else as_list(static)
    named_outright = [name for name in wanted if set(str(name)).isdisjoint("*?[")]
    responses = select_columns(table, y, [*taken, *named_outright])
    predictors = select_columns(table, wanted, [*taken, *responses])
    if both := set(predictors) & set(responses):
        raise TimesiftError(f"{listed(both)} cannot be both a response and a static predictor.")
    return Columns(responses, predictors)


def refuse_outcomes(columns: Columns, outcomes: Sequence[str]) -> None:
    """Refuse to predict from a further column of the outcome, such as an event flag."""
    if leaked := set(columns.static) & set(outcomes):
        raise TimesiftError(f"{listed(leaked)} is part of the outcome. Take it out of `static`.")


def coordinates(table: pd.DataFrame, names: Sequence[str] | None) -> pd.DataFrame | None:
    """The two coordinate columns as numbers, if any are named."""
    if names is None:
        return None
    if len(names) != 2:
        raise TimesiftError("coords takes two columns, such as ('longitude', 'latitude').")
    return pd.DataFrame({name: as_numbers(column(table, name)) for name in names}, table.index)
