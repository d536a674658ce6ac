"""Fold maps as tables: `id`, `fold`, and where there are any, `group` and `near`."""

from collections.abc import Iterable

from timesift_core.data import Folds, folds_from_table, folds_to_table, id_text
from timesift_core.storage import PathLike
from timesift_records.files.tables import TableLike, read_table, write_table


def read_folds(file: TableLike, units: Iterable[object] | None = None) -> Folds:
    """Read a fold map.

    Args:
        file: A table of `id` and `fold`, or its file.
        units: The ids in the order wanted; by default the table's own.

    Returns:
        The fold map, with its groups and its buffer if the table has them.

    Examples:
        >>> table = pd.DataFrame({"id": ["a", "b", "c"], "fold": [1, 2, 1]})
        >>> ts.read_folds(table, units=["c", "b", "a"]).units
        ('c', 'b', 'a')
    """
    folds = folds_from_table(read_table(file))
    return folds if units is None else folds.align([id_text(unit) for unit in units])


def write_folds(folds: Folds, file: PathLike) -> None:
    """Write a fold map as CSV, with its groups and its buffer.

    Args:
        folds: The fold map.
        file: Where to write it.

    Examples:
        >>> ts.write_folds(ts.read_folds({"id": ["a", "b"], "fold": [1, 2]}), "folds.csv")
        >>> ts.read_folds("folds.csv").units
        ('a', 'b')
    """
    write_table(folds_to_table(folds), file)
