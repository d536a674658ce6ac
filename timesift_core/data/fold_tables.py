"""Fold maps as tables: `id`, `fold`, and where there are any, `group`, `near` and `trains`.

`crossed_1` and so on are the groupings that cross `group`. With `trains`, which lists the
folds that each unit trains, fold 0 is never tested.
"""

import json
from itertools import count, takewhile

import attrs
import numpy as np
import pandas as pd

from timesift_core.data.alignment import refuse_repeats
from timesift_core.data.arrays import Array, side_by_side
from timesift_core.data.columns import Column, column, has_column, place
from timesift_core.data.errors import TimesiftError
from timesift_core.data.folds import Folds
from timesift_core.data.ids import as_ids
from timesift_core.data.numeric import as_numbers
from timesift_core.data.pairs import maps_from_pairs


def folds_from_table(table: pd.DataFrame) -> Folds:
    """The fold map that a table spells out."""
    others = [name for name in table.columns if str(name).casefold() != "fold"]
    units = as_ids(column(table, others[0] if len(others) == 1 else "id")).tolist()
    refuse_repeats(units, "the fold map")
    written = column(table, "fold")
    fold = as_numbers(written)
    if (bad := ~(np.isfinite(fold) & (fold == np.round(fold)))).any():
        raise TimesiftError(f"{place(written, int(bad.argmax()))} is no whole number.")
    group = as_ids(column(table, "group")) if has_column(table, "group") else None
    near = _near_pairs(column(table, "near"), units) if has_column(table, "near") else None
    names = takewhile(lambda name: has_column(table, name), (f"crossed_{at}" for at in count(1)))
    crossed = [as_ids(column(table, name)) for name in names]
    folds = Folds(fold.astype(int), units, group, near, crossed=side_by_side(crossed))
    return _with_trains(folds, column(table, "trains")) if has_column(table, "trains") else folds


def _with_trains(folds: Folds, lists: Column) -> Folds:
    try:
        trained = [set(json.loads(own)) for own in lists]
    except ValueError, TypeError:
        raise TimesiftError("Column 'trains' must hold JSON lists of the map's folds.") from None
    labels = sorted(set(folds.labels) - {0})
    pairs = [([label in own for own in trained], folds.test(label)) for label in labels]
    (paired,) = maps_from_pairs(pairs, folds.units, folds.group)
    return attrs.evolve(paired, near=folds.near, crossed=folds.crossed)


def _near_pairs(lists: Column, units: list[str]) -> Array:
    position = {unit: at for at, unit in enumerate(units)}
    try:
        pairs = [(at, position[other]) for at, own in enumerate(lists) for other in json.loads(own)]
    except ValueError, TypeError, KeyError:
        raise TimesiftError("Column 'near' must hold JSON lists of the map's own ids.") from None
    return np.array(pairs, int).reshape(-1, 2)


def folds_to_table(folds: Folds) -> pd.DataFrame:
    """A row per unit, with all that `folds_from_table` needs."""
    table = pd.DataFrame({"id": folds.units, "fold": folds.fold})
    if folds.group is not None:
        table["group"] = folds.group
    for at, labels in enumerate(folds.held_out_labels[1:], 1):
        table[f"crossed_{at}"] = labels
    if folds.near is not None:
        near: list[list[str]] = [[] for _ in folds.units]
        for one, other in folds.near.tolist():
            near[one].append(folds.units[other])
        table["near"] = [json.dumps(others, ensure_ascii=False) for others in near]
    if not folds.is_partition:
        trained: list[list[int]] = [[] for _ in folds.units]
        for label in folds.labels:
            for unit in folds.train(label):
                trained[unit].append(label)
        table["trains"] = list(map(json.dumps, trained))
    return table
