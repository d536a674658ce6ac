"""From whatever a user gives as folds to checked fold maps."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.fold_scheme import FoldScheme, FoldsLike, Targets
from timesift_core.data.alignment import is_xarray, per_unit
from timesift_core.data.arrays import Array
from timesift_core.data.columns import column
from timesift_core.data.errors import PluginError, TimesiftError, counted, warn
from timesift_core.data.fold_tables import folds_from_table
from timesift_core.data.folds import Folds
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.response import Response
from timesift_core.registry.resolving import as_fold_scheme


def is_fold_map(given: object) -> bool:
    """Whether the folds are spelt out, and not left to a scheme."""
    spelt_out = (Folds, pd.DataFrame, pd.Series, np.ndarray, list, tuple, dict)
    return isinstance(given, spelt_out) or is_xarray(given)


def fold_maps(
    given: FoldsLike | None,
    y: Response,
    x: TimesiftMatrix | None = None,
    table: pd.DataFrame | None = None,
    coords: pd.DataFrame | None = None,
    seed: int = 1,
) -> tuple[Folds, ...]:
    """The maps, in the order of `y`, that a fold map or a scheme stands for.

    Args:
        x: A matrix in the same order, which knows the units that share a logger.
        table: The targets' table in the same order, for the columns that a scheme reads.
        seed: For a scheme that has none of its own.
    """
    sources = None if x is None else x.sources
    if is_fold_map(given):
        maps = [_as_folds(given, y)]
    else:
        scheme = as_fold_scheme(given)
        predictors = None if x is None else x.levels()
        columns = _columns_for(scheme, table, y)
        maps = _split_by(scheme, Targets(y, columns, sources, coords, predictors, seed=seed))
    return tuple(_checked(each.align(y.units), sources) for each in maps)


def _as_folds(given: Any, y: Response) -> Folds:
    if isinstance(given, Folds):
        return given
    if not isinstance(given, pd.DataFrame):
        given = pd.DataFrame({"id": y.units, "fold": per_unit(given, y.units, "folds").to_numpy()})
    return folds_from_table(given)


def _columns_for(scheme: FoldScheme, table: pd.DataFrame | None, y: Response) -> pd.DataFrame:
    asked = {}
    for name in scheme.columns():
        if table is None:
            raise TimesiftError(
                f"{scheme.name} reads the column {name!r}, and there is no table of targets "
                "here. Pass the values themselves, or a fold map."
            )
        asked[name] = column(table, name).to_numpy()
    return pd.DataFrame(asked, list(y.units))


def _split_by(scheme: FoldScheme, targets: Targets) -> list[Folds]:
    try:
        maps = [scheme.split(attrs.evolve(targets, repeat=at)) for at in range(scheme.repeats)]
    except TimesiftError:
        raise
    except Exception as error:
        raise PluginError(
            f"Fold scheme {scheme.name!r} failed: {error!r}. It sees only the columns that it "
            f"declares: {list(scheme.columns())}."
        ) from error
    if not all(isinstance(each, Folds) for each in maps):
        raise PluginError(f"Fold scheme {scheme.name!r} must return a ts.Folds from `split`.")
    return maps


def _checked(folds: Folds, sources: Array | None) -> Folds:
    if folds.v < 2:
        raise TimesiftError("The fold map has one fold only. Cross-validation needs two or more.")
    if parted := _parted(folds.group, folds.fold):
        raise TimesiftError(
            f"Group {parted[0]!r} lies in more than one fold. Keep each group whole."
        )
    loggers = _parted(sources, folds.fold)
    if loggers and sources is not None and len(set(sources)) > 1:
        warn(
            f"These folds part the targets of {counted(len(loggers), 'logger')}, so a model is "
            "tested at places that it was trained on. The score says nothing about new places."
        )
    if folds.group is None and not loggers:
        # Inner splits must not part a logger's targets where the outer ones did not.
        return attrs.evolve(folds, group=sources)
    return folds


def _parted(groups: Array | None, fold: Array) -> list[str]:
    if groups is None:
        return []
    spread = pd.Series(fold).groupby(groups).nunique()
    return list(spread.index[spread > 1])
