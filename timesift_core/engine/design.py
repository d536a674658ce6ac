"""All that is settled before any fit: the response, its head, the splits and their cells."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.head import Head
from timesift_core.contracts.metric import Metric, Scope, compares_units
from timesift_core.data.arrays import Array, finite_mean
from timesift_core.data.errors import TimesiftError, listed, warn
from timesift_core.data.folds import Cells, Folds, Split
from timesift_core.data.response import Response
from timesift_core.engine.cell_view import CellView, scorable_mask
from timesift_core.engine.null_model import NullModel


@attrs.frozen(eq=False, slots=False)
class Design:
    """A response with its head and fold maps."""

    y: Response
    maps: tuple[Folds, ...]
    head: Head
    own_splits: list[Split] | None = None
    _views: dict[Any, CellView] = attrs.field(init=False, factory=dict)

    @cached_property
    def splits(self) -> list[Split]:
        """The folds of every map, unless the design was given its own."""
        if self.own_splits:
            return self.own_splits
        splits: list[Split] = []
        for repeat, folds in enumerate(self.maps):
            labels = folds.labels
            shift = splits[-1].label + 1 - labels[0] if splits else 0
            splits += [
                Split(repeat, label + shift, folds.train(label), folds.test(label))
                for label in labels
            ]
        return splits

    @cached_property
    def mask(self) -> Array:
        """[variable, split]: whether the head can score the cell."""
        return scorable_mask(self.y, self.splits, self.head.scorable)

    @cached_property
    def null(self) -> NullModel:
        return NullModel(self.y, self.head, self.splits)

    def scope_of(self, metric: Metric) -> Scope:
        """The metric's own, but "pooled" where a score within each fold would say too little."""
        if metric.scope != "cell" or self.own_splits:
            return metric.scope
        if any(folds.crossed is not None for folds in self.maps):
            return "pooled"
        if self._one_group_a_fold and compares_units(metric, self.head):
            return "pooled"
        return "pooled" if self._view("cell", metric).mask.any(axis=0).mean() < 0.5 else "cell"

    @cached_property
    def _one_group_a_fold(self) -> bool:
        """Ranks within such a fold cannot show what differs between the groups."""
        folds = self.maps[0]
        if folds.group is None or not folds.is_partition:
            return False
        groups = pd.Series(folds.group).groupby(folds.fold).nunique()
        return bool((groups == 1).mean() > 0.5)

    def view(self, metric: Metric) -> CellView:
        """The cells that a metric is read on."""
        return self._view(self.scope_of(metric), metric)

    def view_with(self, scope: Scope, mask: Array) -> CellView:
        """The cells of a scope, under a mask that is known already."""
        splits = self.splits if scope == "cell" else self._pools()
        return CellView(self.y, self.null, splits, mask, scope)

    def _view(self, scope: Scope, metric: Metric) -> CellView:
        own_rule = type(metric).scorable is not Metric.scorable
        key = scope, metric.name if own_rule else None
        if key not in self._views:
            mask = self._mask_of(scope, metric if own_rule else None)
            self._views[key] = self.view_with(scope, mask)
        return self._views[key]

    def _pools(self) -> list[Split]:
        """One split for each repeat, which tests all that its folds do."""
        everyone = np.arange(len(self.y.units))
        return [
            Split(repeat, repeat + 1, everyone, np.flatnonzero(folds.tested))
            for repeat, folds in enumerate(self.maps)
        ]

    def _mask_of(self, scope: Scope, metric: Metric | None) -> Array:
        def scorable(train: Array, test: Array) -> bool:
            own = metric.scorable(train, test) if metric else None
            if own is not None:
                return own
            return len(test) > 0 if scope == "all" else self.head.scorable(train, test)

        if scope == "cell" and metric is None:
            return self.mask
        splits = self.splits if scope == "cell" else self._pools()
        return scorable_mask(self.y, splits, scorable, jointly=scope == "all")

    @property
    def cells(self) -> Cells:
        values = self.y.values
        classes = {"n": ~np.isnan(values)}
        if self.head.kind == "binary":
            classes = {"pres": values == 1, "abs": values == 0}
        sides = {
            "train": [split.train for split in self.splits],
            "test": [split.test for split in self.splits],
        }
        columns = {
            f"{name}_{side}": np.column_stack([flags[rows].sum(axis=0) for rows in each_split])
            for side, each_split in sides.items()
            for name, flags in classes.items()
        }
        occurrences = np.repeat((values > 0).sum(axis=0), len(self.splits))
        return Cells(self.table(n_occ=occurrences, **columns))

    def table(self, **columns: Array) -> pd.DataFrame:
        """A row per response and fold, from [variable, split] arrays."""
        return self.view_with("cell", self.mask).table(**columns)

    def require_scorable(self, metric: Metric | None = None, which: str = "No") -> Design:
        """The design itself, unless none of the metric's cells, or the head's, can be scored."""
        if not (self.view(metric).mask if metric else self.mask).any():
            raise TimesiftError(
                f"{which} (variable, fold) cell can be scored: it needs two different values of "
                "the response, such as a presence and an absence, both among its training units "
                "and among its held-out units. Use fewer folds, more units or commoner responses."
            )
        return self

    def warn_of_unseen_classes(self) -> None:
        """Name the classes that some fold is tested on and has no training unit of."""
        if not self.y.classes:
            return
        present = self.y.values == 1
        unseen = np.zeros(len(self.y.variables), bool)
        for split in self.splits:
            unseen |= present[split.test].any(axis=0) & ~present[split.train].any(axis=0)
        if unseen.any():
            warn(
                f"A fold tests the class {listed(np.array(self.y.variables)[unseen].tolist())} "
                "without training on it, so those units count as misses. Merge rare classes, or "
                "use folds that spread them."
            )

    def held_out(self, predictions: Iterable[Array]) -> Array:
        """[repeat, unit, variable] from the next [unit, variable] array for each split.

        A unit that a repeat never tests has NaN.
        """
        gathered = np.full((len(self.maps), *self.y.values.shape), np.nan)
        for split, predicted in zip(self.splits, predictions):
            gathered[split.repeat, split.test] = predicted[split.test]
        return gathered

    def score(self, predictions: Array, metric: Metric) -> Array:
        """Scores of held-out predictions, in the shape of the mask of the metric's `view`."""
        return self.view(metric).score(predictions, metric)


def level(scores: Array) -> float:
    """The mean over variables of each variable's mean over its scored cells."""
    return float(finite_mean(finite_mean(scores, axis=1)))
