"""From whatever a user gives as folds to checked fold maps."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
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
from timesift_core.data.arrays import side_by_side
from timesift_core.data.columns import column, has_column
from timesift_core.data.errors import PluginError, TimesiftError, counted, warn
from timesift_core.data.fold_tables import folds_from_table
from timesift_core.data.folds import Folds
from timesift_core.data.groupings import Grouping, distinct, linked, outermost, refuse_lone_groups
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.numeric import numbers_if_such
from timesift_core.data.pairs import is_pairs, maps_from_pairs
from timesift_core.data.response import Response
from timesift_core.data.roles import GROUP
from timesift_core.engine.groupings import find_groupings, refuse_many_crossed, to_hold_out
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
    groupings: Sequence[Grouping] | None = None,
) -> tuple[Folds, ...]:
    """The maps, in the order of `y`, that a fold map or a scheme stands for.

    Args:
        x: A matrix in the same order.
        table: The targets' table in the same order, for the columns that a scheme reads.
        seed: For a scheme that has none of its own.
        one_order: False if positions could be read in two ways, and so are refused.
        groupings: What makes units alike; by default what `find_groupings` sees in `y` and `x`.
    """
    if groupings is None:
        groupings = find_groupings(y, [] if x is None else [x])
    if is_pairs(given) and not one_order:
        raise positions_in_doubt("folds")
    if is_fold_map(given):
        maps = _spelt_out(as_pandas(given), y)
        same_places = _made_for_same_places(maps[0])
    else:
        scheme = as_fold_scheme(given)
        refuse_lone_groups(groupings)
        ways = to_hold_out(groupings)
        if not scheme.same_places:
            refuse_many_crossed(ways)
        targets = Targets(
            y,
            _columns_for(scheme, table, y),
            sources=ways[0].labels if ways else None,
            crossed=side_by_side([way.labels for way in ways[1:]]),
            coords=coords,
            predictors=None if x is None else x.levels(),
            seed=seed,
            one_order=one_order,
        )
        maps = _split_by(scheme, targets)
        same_places = scheme.same_places
    aligned = [_with_groupings(_checked(each.align(y.units)), groupings) for each in maps]
    if not same_places:
        _warn_of_leaks(aligned, groupings)
    return tuple(aligned)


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
    can_be_dealt = all(each.trains is None or each.crossed is not None for each in maps)
    if type(scheme).inner is FoldScheme.inner and can_be_dealt:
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

    def restricted_to(self, units: Sequence[str]) -> SchemeResplitter:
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


def _checked(folds: Folds) -> Folds:
    if folds.v < 2 and folds.is_partition:
        raise TimesiftError("The fold map has one fold only. Cross-validation needs two or more.")
    for labels in folds.held_out_labels:
        if parted := folds.parted(Grouping(GROUP, labels)):
            raise TimesiftError(
                f"Group {parted[0]!r} lies in more than one fold. Keep each group whole."
            )
    return folds


def _with_groupings(folds: Folds, found: Sequence[Grouping]) -> Folds:
    """Inner splits must not part what the outer ones keep whole, and no model need read that."""
    groupings = []
    whole = []
    for each in distinct([*found, *folds.groupings]):
        if not folds.parted(each):
            each = attrs.evolve(each, is_predictor=False)
            whole.append(each)
        groupings.append(each)
    folds = attrs.evolve(folds, groupings=tuple(groupings))
    if not whole or (folds.trains is not None and folds.group is not None):
        return folds
    own = [Grouping(GROUP, each) for each in folds.held_out_labels]
    ways = outermost([*own, *whole])
    if folds.trains is None and len(ways) > 1:
        labels = reduce(linked, [way.codes for way in ways])
        return attrs.evolve(folds, group=labels)
    return attrs.evolve(folds, group=ways[0].labels) if ways else folds


def _warn_of_leaks(maps: Sequence[Folds], groupings: Sequence[Grouping]) -> None:
    """Once for each grouping, but not for identical records within one that was named already."""
    told: list[Grouping] = []
    for each in groupings:
        if each.is_predictor or each.count == 1:
            continue
        parted = {group for folds in maps for group in folds.parted(each)}
        if parted and not (
            each.origin in ("record", "date") and any(own.holds(each) for own in told)
        ):
            told.append(each)
            warn(
                f"These folds part the targets of {_described(each, len(parted))}, so a model is "
                "tested on groups that it was trained on, and can score by knowing them. The "
                "score says nothing about new ones."
            )


def _described(grouping: Grouping, count: int) -> str:
    if grouping.origin in ("record", "date"):
        return counted(count, "identical record")
    noun = "group" if grouping.origin == "declared" else grouping.origin
    column = "" if grouping.name == noun else f" of {grouping.name!r}"
    return counted(count, noun) + column
