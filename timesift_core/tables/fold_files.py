"""Fold maps as tables: `id`, `fold`, and where there are any, `group` and `near`."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from timesift_core.data.errors import TimesiftError
from timesift_core.data.folds import Folds
from timesift_core.data.response import match_names
from timesift_core.tables.columns import as_ids, as_numbers, column, has_column, id_text, place
from timesift_core.tables.files import read_table


def read_folds(file: Any, units: Sequence[Any] | None = None) -> Folds:
    """Read a fold map, in the order of `units` if they are given."""
    folds = folds_from_table(read_table(file))
    return folds if units is None else folds.align([id_text(unit) for unit in units])


def folds_from_table(table: pd.DataFrame) -> Folds:
    units = as_ids(column(table, "id")).tolist()
    match_names(units, units, "the fold map", "the fold map")
    fold = as_numbers(column(table, "fold"))
    if (bad := ~(np.isfinite(fold) & (fold == np.round(fold)))).any():
        raise TimesiftError(
            f"{place(column(table, 'fold'), int(bad.argmax()))} is no whole number."
        )
    group = as_ids(column(table, "group")) if has_column(table, "group") else None
    near = None
    if has_column(table, "near"):
        position = {unit: at for at, unit in enumerate(units)}
        try:
            lists = map(json.loads, column(table, "near"))
            pairs = [(at, position[other]) for at, others in enumerate(lists) for other in others]
        except (ValueError, TypeError, KeyError):
            raise TimesiftError(
                "Column 'near' must hold JSON lists of the map's own ids."
            ) from None
        near = np.array(pairs, int).reshape(-1, 2)
    return Folds(fold.astype(int), units, group, near)


def folds_to_table(folds: Folds) -> pd.DataFrame:
    table = pd.DataFrame({"id": folds.units, "fold": folds.fold})
    if folds.group is not None:
        table["group"] = folds.group
    if folds.near is not None:
        near: list[list[str]] = [[] for _ in folds.units]
        for one, other in folds.near.tolist():
            near[one].append(folds.units[other])
        table["near"] = [json.dumps(others, ensure_ascii=False) for others in near]
    return table
