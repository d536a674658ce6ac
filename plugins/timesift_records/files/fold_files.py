"""Fold maps as tables: `id`, `fold`, and where there are any, `group` and `near`."""

from collections.abc import Sequence
from typing import Any

from timesift_core.data import Folds, folds_from_table, id_text
from timesift_records.files.tables import read_table


def read_folds(file: Any, units: Sequence[Any] | None = None) -> Folds:
    """Read a fold map, in the order of `units` if they are given."""
    folds = folds_from_table(read_table(file))
    return folds if units is None else folds.align([id_text(unit) for unit in units])
