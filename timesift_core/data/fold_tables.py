"""Fold maps as tables: `id`, `fold`, and where there are any, `group` and `near`."""

import json

import numpy as np
import pandas as pd

from timesift_core.data.alignment import refuse_repeats
from timesift_core.data.arrays import Array
from timesift_core.data.columns import Column, column, has_column, place
from timesift_core.data.errors import TimesiftError
from timesift_core.data.folds import Folds
from timesift_core.data.ids import as_ids
from timesift_core.data.numeric import as_numbers


def folds_from_table(table: pd.DataFrame) -> Folds:
    """The fold map that a table spells out."""
    units = as_ids(column(table, "id")).tolist()
    refuse_repeats(units, "the fold map")
    written = column(table, "fold")
    fold = as_numbers(written)
    if (bad := ~(np.isfinite(fold) & (fold == np.round(fold)))).any():
        raise TimesiftError(f"{place(written, int(bad.argmax()))} is no whole number.")
    group = as_ids(column(table, "group")) if has_column(table, "group") else None
    near = _near_pairs(column(table, "near"), units) if has_column(table, "near") else None
    return Folds(fold.astype(int), units, group, near)


def _near_pairs(lists: Column, units: list[str]) -> Array:
    position = {unit: at for at, unit in enumerate(units)}
    try:
        pairs = [(at, position[other]) for at, own in enumerate(lists) for other in json.loads(own)]
    except (ValueError, TypeError, KeyError):
        raise TimesiftError("Column 'near' must hold JSON lists of the map's own ids.") from None
    return np.array(pairs, int).reshape(-1, 2)


def folds_to_table(folds: Folds) -> pd.DataFrame:
    """A row per unit, with all that `folds_from_table` needs."""
    table = pd.DataFrame({"id": folds.units, "fold": folds.fold})
    if folds.group is not None:
        table["group"] = folds.group
    if folds.near is not None:
        near: list[list[str]] = [[] for _ in folds.units]
        for one, other in folds.near.tolist():
            near[one].append(folds.units[other])
        table["near"] = [json.dumps(others, ensure_ascii=False) for others in near]
    return table
