"""Any scikit-learn splitter as a fold scheme."""

import copy
from typing import Any

import attrs
import numpy as np
import pandas as pd
lazy from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import timesift_core as ts
from timesift_sklearn.storing import from_bytes, to_bytes

_MOST_STRATA = 10


@attrs.frozen(eq=False, slots=False)
class splitter(ts.FoldScheme):
    """The splits of `wrapped`; by default five shuffled folds, of whole groups if any.

    Passing a splitter as the folds makes one of these. Its groups are the role "group", or else
    the loggers that targets share. If it shuffles and has no seed, it takes the run's.
    """

    name = "splitter"
    needs = ("sklearn",)
    gives_way = True

    wrapped: Any = attrs.field(default=None, converter=from_bytes)

    def __attrs_post_init__(self) -> None:
        if self.wrapped is not None:
            vars(self)["name"] = type(self.wrapped).__name__

    def split(self, targets: ts.Targets) -> list[ts.Folds]:
        own = self._unseeded(targets)
        if vars(own).get("random_state", 0) is None and vars(own).get("shuffle", True):
            own.random_state = targets.seed_for(None)
        return self._maps(own, targets)

    def _unseeded(self, targets: ts.Targets) -> Any:
        if self.wrapped is not None:
            return copy.deepcopy(self.wrapped)
        return KFold(shuffle=True) if _groups_of(targets) is None else GroupKFold(shuffle=True)

    def _maps(self, own: Any, targets: ts.Targets) -> list[ts.Folds]:
        units = targets.y.units
        groups = _groups_of(targets)
        if groups is None and _reads_groups(own):
            raise ts.TimesiftError(
                f"{self.name} needs groups, and no targets share a logger. Give them as "
                "roles={'group': ...}: a column's name in ts.timesift, else a label per unit."
            )
        if self.same_places or "test_fold" in vars(own):
            targets.refuse_positions(self.name)
        if len(vars(own).get("test_fold", units)) != len(units):
            raise ts.TimesiftError(
                f"{self.name} has folds for {len(own.test_fold)} units, and the run has "
                f"{len(units)}. Give a table of `id` and `fold`, which goes by name."
            )
        # scikit-learn's own splitters warn of groups that they ignore.
        shown = _reads_groups(own) or not type(own).__module__.startswith("sklearn.")
        table = np.zeros((len(units), 1)) if targets.predictors is None else targets.predictors
        try:
            pairs = list(own.split(table, _strata(targets.y), groups if shown else None))
        except ValueError as error:
            raise ts.TimesiftError(
                f"{self.name} cannot split {len(units)} units: {error}"
            ) from error
        whole = groups is not None and _keeps_whole(pairs, groups)
        return ts.maps_from_pairs(pairs, units, groups if whole else None)

    def stored_settings(self) -> dict[str, Any]:
        return {"wrapped": to_bytes(self.wrapped)}


@attrs.frozen(eq=False, slots=False)
class forward_splitter(splitter):
    """A `TimeSeriesSplit`, for which the units' order is time. Its inner splits run forward too."""

    name = "forward_splitter"
    same_places = True

    def _unseeded(self, targets: ts.Targets) -> Any:
        return TimeSeriesSplit() if self.wrapped is None else copy.deepcopy(self.wrapped)

    def inner(self, targets: ts.Targets, v: int) -> ts.Splits:
        own = self._unseeded(targets)
        usable = len(targets.y.units) - own.gap
        own.n_splits = max(1, min(v, usable // 2 - 1))
        own.test_size = max(1, usable // (own.n_splits + 1))
        return self._maps(own, targets)


def _groups_of(targets: ts.Targets) -> ts.Array | None:
    return targets.y.roles.get("group", targets.sources)


def _reads_groups(own: Any) -> bool:
    declares = hasattr(own, "get_metadata_routing")
    return declares and bool(own.get_metadata_routing().consumes("split", ["groups"]))


def _keeps_whole(pairs: list[tuple[ts.Array, ts.Array]], groups: ts.Array) -> bool:
    codes = pd.factorize(groups)[0]
    return not any(np.isin(codes[test], codes[train]).any() for train, test in pairs)


def _strata(y: ts.Response) -> ts.Array:
    """The classes, a lone response's few values, or else the fifths of the responses' sum."""
    if y.classes:
        return np.asarray(np.nan_to_num(y.values).argmax(axis=1))
    total = np.nansum(y.values, axis=1)
    distinct, codes = np.unique(total, return_inverse=True)
    if len(y.variables) == 1 and len(distinct) <= _MOST_STRATA:
        return np.asarray(codes)
    return np.asarray(np.searchsorted(np.quantile(total, [0.2, 0.4, 0.6, 0.8]), total))
