"""Deals units, or whole groups of them, into folds."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.fold_scheme import Targets
from timesift_core.data.arrays import Array, finite_mean
from timesift_core.data.errors import PluginError, TimesiftError, check_number, counted, warn
from timesift_core.data.folds import Folds
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.response import Response, match_names
from timesift_core.registry.lookup import as_fold_scheme
from timesift_core.tables.columns import as_ids, as_numbers, column, id_text
from timesift_core.tables.fold_files import folds_from_table
from timesift_core.tables.responses import as_response


def fold_map(
    y: Any, v: int = 10, seed: int = 1, strata: int = 5, by: Any = None, group: Any = None
) -> Folds:
    """Deal units into `v` folds that are balanced on richness.

    Args:
        y: The responses, indexed by unit.
        strata: How many quantile classes to balance over; 1 for none.
        by: A value per unit to balance on instead of the responses' row sum.
        group: A label per unit. Each group lands in one fold.
    """
    response = as_response(y)
    check_number("The number of folds", v, 2, whole=True)
    check_number("seed", seed, 0, whole=True)
    check_number("strata", strata, 0, whole=True)
    groups = None if group is None else as_ids(per_unit(group, response.units, "group"))
    if by is None:
        value = np.nansum(response.values, axis=1)
    else:
        value = as_numbers(per_unit(by, response.units, "by"))
        if np.isnan(value).any():
            unit = response.units[int(np.isnan(value).argmax())]
            raise TimesiftError(f"`by` is missing for unit {unit!r}. Fill it in.")
    lone = by is not None or len(response.variables) == 1
    classes = 2 if lone and groups is None else 0
    return Folds(deal(value, v, seed, strata, groups, classes), response.units, groups)


def per_unit(values: Any, units: Sequence[str], what: str) -> "pd.Series[Any]":
    """One value per unit: by name from a mapping or a Series indexed by unit, else in order."""
    series: pd.Series[Any] = pd.Series(values, name=getattr(values, "name", None) or what)
    named = [id_text(label) for label in series.index.tolist()]
    by_name = isinstance(values, Mapping | pd.Series)
    if isinstance(values, pd.Series) and values.index.dtype.kind in "iu":
        # Row numbers and whole-numbered ids look alike.
        rows = values.index.name is None and values.index.equals(pd.RangeIndex(len(values)))
        if rows and set(named) == set(units) and named != list(units):
            raise TimesiftError(
                f"The index of `{what}` could be ids or row numbers. Pass its `.to_numpy()` to go "
                "by position, or name the index to go by id."
            )
        by_name = not rows and not set(named).isdisjoint(units)
    if by_name:
        return series.iloc[match_names(named, units, f"`{what}`", "the response")]
    if len(series) != len(units):
        raise TimesiftError(
            f"`{what}` has {len(series)} values for {len(units)} units. If some units are left "
            "out, give a column's name or a Series indexed by unit."
        )
    return series


def deal(
    value: Array, v: int, seed: int, strata: int, groups: Array | None = None, classes: int = 0
) -> Array:
    """A fold for each value. With at most `classes` distinct values, each is its own stratum."""
    members = None
    if groups is not None:
        members = np.unique(groups, return_inverse=True)[1]
        value = np.bincount(members, value) / np.bincount(members)
    if v > len(value):
        items = counted(len(value), "unit" if groups is None else "group")
        raise TimesiftError(f"{v} folds cannot be dealt from {items}. Ask for fewer folds.")
    stratum = np.zeros(len(value), int)
    if strata > 1:
        distinct = np.unique(value)
        if len(distinct) <= classes:
            stratum = np.searchsorted(distinct, value)
        else:
            edges = np.unique(np.quantile(value, np.linspace(0, 1, strata + 1)))
            stratum = np.searchsorted(edges[1:-1], value)
    rng = np.random.default_rng(seed)
    labels = rng.permutation(v) + 1
    order = [rng.permutation(np.flatnonzero(stratum == each)) for each in np.unique(stratum)]
    fold = np.empty(len(value), int)
    fold[np.concatenate(order)] = labels[np.arange(len(value)) % v]
    return fold if members is None else fold[members]


def inner_folds(y: Array, v: int, seed: int, groups: Array | None = None) -> Array:
    """Folds, from 1, for a learner's own search on one response.

    They are stratified on it, keep groups whole, and shrink to the groups there are.
    """
    items = len(y) if groups is None else len(np.unique(groups))
    return deal(y, min(v, items), seed, 5, groups, classes=5)


def redeal(y: Response, like: Folds, v: int, seed: int) -> Folds:
    """A new map of the units of `like`, with its groups and buffer and at most `v` folds."""
    if like.group is None:
        return attrs.evolve(like, fold=fold_map(y, min(v, len(y.units)), seed).fold)
    groups = len(np.unique(like.group))
    if groups < 2:
        raise TimesiftError(
            "A training set holds one group only, so it cannot be split again. Use more groups "
            "or more folds, or skip the inner search with n_inner=None."
        )
    richness = finite_mean(y.values, axis=1)
    return attrs.evolve(like, fold=deal(richness, min(v, groups), seed, 1, like.group))


def is_fold_map(given: Any) -> bool:
    """Whether the folds are spelt out, and not left to a scheme."""
    return isinstance(given, Folds | pd.DataFrame | pd.Series | np.ndarray | list | tuple | dict)


def fold_maps(
    given: Any,
    y: Response,
    x: TimesiftMatrix | None = None,
    table: pd.DataFrame | None = None,
    coords: pd.DataFrame | None = None,
) -> tuple[Folds, ...]:
    """The maps that a fold map, a table of folds, a fold per unit or a scheme stands for."""
    sources, predictors = (None, None) if x is None else (x.sources, x.levels())
    if isinstance(given, pd.DataFrame):
        given = folds_from_table(given)
    elif is_fold_map(given) and not isinstance(given, Folds):
        folds = per_unit(given, y.units, "folds").to_numpy()
        given = folds_from_table(pd.DataFrame({"id": y.units, "fold": folds}))
    if isinstance(given, Folds):
        return (_checked(given.align(y.units), sources),)
    scheme = as_fold_scheme("cv" if given is None else given)
    if table is None and scheme.columns():
        raise TimesiftError(
            f"{scheme.name} reads the column {scheme.columns()[0]!r}, and there is no table of "
            "targets here. Pass the values themselves, or a fold map."
        )
    asked = {name: column(table, name).to_numpy() for name in scheme.columns() if table is not None}
    columns = pd.DataFrame(asked, list(y.units))
    try:
        maps = [
            scheme.split(Targets(y, columns, sources, coords, predictors, at))
            for at in range(scheme.repeats)
        ]
    except TimesiftError:
        raise
    except Exception as error:
        raise PluginError(
            f"Fold scheme {scheme.name!r} failed: {error!r}. It sees only the columns that it "
            f"declares: {list(scheme.columns())}."
        ) from error
    if not all(isinstance(each, Folds) for each in maps):
        raise PluginError(f"Fold scheme {scheme.name!r} must return a ts.Folds from `split`.")
    return tuple(_checked(each.align(y.units), sources) for each in maps)


def _checked(folds: Folds, sources: Array | None) -> Folds:
    if folds.v < 2:
        raise TimesiftError("The fold map has one fold only. Cross-validation needs two or more.")
    if (
        sources is not None
        and len(set(sources)) > 1
        and (parted := _split_groups(sources, folds.fold))
    ):
        warn(
            f"These folds part the targets of {counted(len(parted), 'logger')}, so a model is "
            "tested at places that it was trained on. The score says nothing about new places."
        )
    if folds.group is None:
        # Inner splits must not part a logger's targets where the outer ones did not.
        whole = sources is not None and not _split_groups(sources, folds.fold)
        return attrs.evolve(folds, group=sources) if whole else folds
    if split := _split_groups(folds.group, folds.fold):
        raise TimesiftError(
            f"Group {split[0]!r} lies in more than one fold. Keep each group whole."
        )
    return folds


def _split_groups(groups: Array, fold: Array) -> list[str]:
    spread = pd.Series(fold).groupby(groups).nunique()
    return list(spread.index[spread > 1])
