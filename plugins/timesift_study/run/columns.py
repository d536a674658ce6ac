"""Which columns of the targets' table do which job."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from timesift_core.contracts import Head
from timesift_core.data import (
    TimesiftError,
    as_list,
    as_numbers,
    column,
    listed,
    select_columns,
)
from timesift_study.run.settings import LongTable
from timesift_study.run.species import refuse_long_table, widened

type ColumnsLike = str | Sequence[str]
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


def targets_of(
    table: pd.DataFrame,
    y: ColumnsLike | None,
    species: str | None,
    static: Sequence[str],
    keys: Sequence[str],
    groups: Sequence[str],
    others: Sequence[str],
    head: Head,
) -> tuple[pd.DataFrame, Columns, LongTable | None]:
    """The table with a row per target, its columns, and how it was made from a long one.

    Args:
        keys: The id and the time, which tell the targets of a long table apart, as `groups` do.
        others: The columns that have another job.
    """
    taken = [*keys, *others]
    if species is None:
        if y is None:
            raise TimesiftError("Name the responses as `y`, or a long table's column as `species`.")
        columns = choose_columns(table, y, static, taken)
        used = [*columns.responses, *columns.static, *others]
        refuse_long_table(table, keys, used, by_look=len(columns.responses) == 1)
        return table, columns, None
    values = [] if y is None else select_columns(table, y, [*taken, species])
    if len(values) > 1:
        raise TimesiftError(
            f"With `species`, `y` is the one column of values, not {listed(values)}."
        )
    predictors = select_columns(table, static, [*taken, species, *values])
    apart = [*keys, *(name for name in select_columns(table, groups) if name not in keys)] * bool(
        keys
    )
    value = values[0] if values else None
    wide, names = widened(table, species, value, apart, [*predictors, *others], head)
    return wide, Columns(names, predictors), LongTable(species=species, value=value, keys=apart)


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
