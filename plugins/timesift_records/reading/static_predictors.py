"""Predictors that do not vary in time."""

from collections.abc import Collection, Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from timesift_core.data import (
    Array,
    Column,
    TimesiftError,
    as_ids,
    as_numbers,
    column,
    listed,
    parse_numbers,
    place,
    refuse_missing_codes,
    sensible_range,
)

MAX_LEVELS = 500

Levels = Mapping[str, list[str] | None]
"""Each static column's categories, or None for a numeric column."""


def static_levels(
    table: pd.DataFrame, names: Sequence[Hashable], categorical: Collection[Hashable]
) -> Levels:
    levels: dict[str, list[str] | None] = {}
    for name in names:
        values = table[name]
        if values.dtype.kind == "M":
            raise TimesiftError(
                f"{place(values)} holds dates. Make them numbers, such as day of year."
            )
        # A few words among many numbers are typing errors, which as_numbers then points out.
        words = (
            name in categorical
            or isinstance(values.dtype, pd.CategoricalDtype)
            or parse_numbers(values)[1].mean() > 0.2
        )
        found = sorted(set(as_ids(values))) if words else None
        if found and len(found) > MAX_LEVELS:
            raise TimesiftError(f"{place(values)} has over {MAX_LEVELS} categories. Merge some.")
        levels[str(name)] = found
    return levels


def static_columns(
    table: pd.DataFrame, levels: Levels, keep_extremes: bool
) -> tuple[Array, tuple[str, ...]]:
    """[target, column] values, with a 0/1 column per category, and the columns' names."""
    columns: dict[str, Array] = {}
    for name, known in levels.items():
        values = column(table, name)
        if known is None:
            columns[name] = as_numbers(values)
            if not keep_extremes:
                refuse_missing_codes(columns[name], place(values))
                _refuse_absurd(columns[name], values)
            if (blank := ~np.isfinite(columns[name])).any():
                raise TimesiftError(
                    f"{place(values, int(blank.argmax()))} is blank. Fill it in, or leave out "
                    "that target or that static predictor."
                )
            continue
        found = as_ids(values)
        if unseen := sorted(set(found) - set(known)):
            raise TimesiftError(
                f"{place(values)} holds {listed(unseen)}, and the run knows only {listed(known)}."
            )
        columns.update({f"{name}={each}": found == each for each in known})
    return np.column_stack(list(columns.values())).astype(float), tuple(columns)


def _refuse_absurd(numbers: Array, values: Column) -> None:
    low, high = sensible_range(numbers)
    if (absurd := (numbers < low) | (numbers > high)).any():
        row = int(absurd.argmax())
        raise TimesiftError(
            f"{place(values, row)} is {numbers[row]:g}, absurdly far from the others. If it is a "
            "code for a missing value, fill it in or leave that target out; if it is real, give "
            "extremes='keep'."
        )
