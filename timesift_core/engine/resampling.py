"""From whatever a user gives as folds to checked fold maps."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.fold_scheme import FoldScheme, FoldsLike, Targets
from timesift_core.data.alignment import (
    as_pandas,
    is_unindexed,
    is_xarray,
    per_unit,
    positions_in_doubt,
)
from timesift_core.data.arrays import Array
from timesift_core.data.columns import column, has_column
from timesift_core.data.errors import PluginError, TimesiftError, counted, warn
from timesift_core.data.fold_tables import folds_from_table
from timesift_core.data.folds import Folds
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.numeric import numbers_if_such
from timesift_core.data.pairs import is_pairs, maps_from_pairs
from timesift_core.data.response import Response
from timesift_core.data.roles import GROUP
from timesift_core.registry.resolving import as_fold_scheme


def is_fold_map(given: object) -> bool:
    """Whether the folds are spelt out, and not left to a scheme."""
    spelt_out = (Folds, pd.DataFrame, pd.Series, np.ndarray, list, tuple, dict, Iterator)
    return isinstance(given, spelt_out) or is_xarray(given) or is_unindexed(given)


def fold_maps(
    given: FoldsLike | None,
    y: Response,
    x: TimesiftMatrix | None = None,
    table: pd.DataFrame | None = None,
    coords: pd.DataFrame | None = None,
    seed: int = 1,
    one_order: bool = True,
) -> tuple[Folds, ...]:
    """The maps, in the order of `y`, that a fold map or a scheme stands for.

    Args:
        x: A matrix in the same order, which knows the units that share a logger.
        table: The targets' table in the same order, for the columns that a scheme reads.
        seed: For a scheme that has none of its own.
        one_order: False if positions could be read in two ways, and so are refused.
    """
    loggers = None if x is None else x.sources
    groups = y.roles.get(GROUP)
    sources = groups if groups is not None and _nested(loggers, groups) else loggers
    if is_pairs(given) and not one_order:
        raise positions_in_doubt("folds")
    if is_fold_map(given):
        maps = _spelt_out(as_pandas(given), y)
        same_places = _made_for_same_places(maps[0])
    else:
        scheme = as_fold_scheme(given)
        predictors = None if x is None else x.levels()
        columns = _columns_for(scheme, table, y)
        targets = Targets(y, columns, sources, coords, predictors, seed=seed, one_order=one_order)
        maps = _split_by(scheme, targets)
        same_places = scheme.same_places
    aligned = [_checked(each.align(y.units), sources) for each in maps]
    for labels, noun in ((loggers, "logger"), (groups, "group")):
        if labels is not None and not same_places:
            _warn_of_parted(aligned[0], labels, noun)
    return tuple(aligned)


def _nested(loggers: Array | None, groups: Array) -> bool:
    """Whether keeping the groups whole keeps the loggers whole too, as far as they can be."""
    if loggers is None or len(set(loggers)) == 1:
        return True
    return len(set(zip(loggers, groups))) == len(set(loggers))


def _made_for_same_places(folds: Folds) -> bool:
    return isinstance(folds.resplitter, SchemeResplitter) and folds.resplitter.scheme.same_places


def _spelt_out(given: Any, y: Response) -> Sequence[Folds]:
    if isinstance(given, pd.DataFrame):
        return [folds_from_table(given)]
    if isinstance(given, Folds) or is_pairs(given) or _is_maps(given):
        return _as_maps(given, y)
    labels = per_unit(given, y.units, "folds").to_numpy()
    return [folds_from_table(pd.DataFrame({"id": y.units, "fold": labels}))]


def _is_maps(given: object) -> bool:
    return isinstance(given, list | tuple) and len(given) > 0 and isinstance(given[0], Folds)


def _as_maps(splits: Any, y: Response) -> Sequence[Folds]:
    if isinstance(splits, Folds):
        return [splits]
    if _is_maps(splits):
        return list(splits)
    if not is_pairs(splits):
        raise TypeError("it must return a ts.Folds, or pairs of training and test positions")
    return maps_from_pairs(splits, y.units)


def _columns_for(scheme: FoldScheme, table: pd.DataFrame | None, y: Response) -> pd.DataFrame:
    asked = {}
    for name in scheme.columns():
        if name in y.roles and (table is None or not has_column(table, name)):
            asked[name] = y.roles[name]
        elif table is None:
            raise TimesiftError(
                f"{scheme.name} reads the column {name!r}, and there is no table of targets "
                f"here. Pass its values as roles={{{name!r}: ...}}, or give a fold map."
            )
        else:
            asked[name] = numbers_if_such(column(table, name))
    return pd.DataFrame(asked, list(y.units))


@contextmanager
def _blamed_on(scheme: FoldScheme) -> Iterator[None]:
    try:
        yield
    except TimesiftError:
        raise
    except Exception as error:
        raise PluginError(
            f"Fold scheme {scheme.name!r} failed: {error!r}. It sees only the columns that it "
            f"declares: {list(scheme.columns())}."
        ) from error


def _split_by(scheme: FoldScheme, targets: Targets) -> list[Folds]:
    maps: list[Folds] = []
    for repeat in range(scheme.repeats):
        own = attrs.evolve(targets, repeat=repeat)
        with _blamed_on(scheme):
            maps += _as_maps(scheme.split(own), targets.y)
    if type(scheme).inner is FoldScheme.inner and all(each.trains is None for each in maps):
        return maps
    return [
        attrs.evolve(each, resplitter=SchemeResplitter(scheme, targets, each.trains is not None))
        for each in maps
    ]


@attrs.frozen(eq=False)
class SchemeResplitter:
    """Has the scheme split some of its targets again. They stay in the order that it first saw.

    Attributes:
        ordered: Whether the outer splits barred units from training, so that dealing would not do.
    """

    scheme: FoldScheme
    targets: Targets
    ordered: bool

    def restricted_to(self, units: Sequence[str]) -> "SchemeResplitter":
        wanted = set(units)
        rows = np.flatnonzero([unit in wanted for unit in self.targets.y.units])
        return attrs.evolve(self, targets=self.targets.take(rows))

    def split(self, v: int, seed: int) -> Sequence[Folds] | None:
        targets = attrs.evolve(self.targets, seed=seed)
        with _blamed_on(self.scheme):
            if (own := self.scheme.inner(targets, v)) is not None:
                maps = _as_maps(own, targets.y)
            elif self.ordered:
                maps = _as_maps(self.scheme.split(targets), targets.y)
            else:
                return None
        maps = [each.align(targets.y.units) for each in maps]
        if own is not None or sum(each.v for each in maps) <= v:
            return maps
        pairs = [pair for each in maps for pair in each.splits()]
        return maps_from_pairs(pairs[-v:], targets.y.units, maps[0].group)


def _checked(folds: Folds, sources: Array | None) -> Folds:
    if folds.v < 2 and folds.is_partition:
        raise TimesiftError("The fold map has one fold only. Cross-validation needs two or more.")
    if parted := _parted(folds.group, folds):
        raise TimesiftError(
            f"Group {parted[0]!r} lies in more than one fold. Keep each group whole."
        )
    if folds.group is None and not _parted(sources, folds):
        # Inner splits must not part a logger's targets where the outer ones did not.
        return attrs.evolve(folds, group=sources)
    return folds


def _warn_of_parted(folds: Folds, labels: Array, noun: str) -> None:
    if (parted := _parted(labels, folds)) and len(set(labels)) > 1:
        warn(
            f"These folds part the targets of {counted(len(parted), noun)}, so a model is "
            "tested at places that it was trained on. The score says nothing about new places."
        )


def _parted(groups: Array | None, folds: Folds) -> list[str]:
    """The groups that have units on both sides of some split."""
    if groups is None:
        return []
    if folds.trains is None:
        spread = pd.Series(folds.fold).groupby(groups).nunique()
        return list(spread.index[spread > 1])
    both = (np.intersect1d(groups[train], groups[test]) for train, test in folds.splits())
    return sorted({str(group) for each in both for group in each})
