"""The one scoring rule: a score per (variable, fold) cell, on a mask fixed before fitting."""

from collections.abc import Iterable
from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.head import Head
from timesift_core.contracts.metric import Metric, guarded_batch
from timesift_core.data.arrays import Array, finite_mean
from timesift_core.data.errors import PluginError, TimesiftError
from timesift_core.data.folds import Cells, Folds
from timesift_core.data.response import Response, observed_together


@attrs.frozen(eq=False)
class Split:
    """One fold of one repeat. Later repeats number their folds on from the earlier ones."""

    repeat: int
    label: int
    train: Array
    test: Array


@attrs.frozen(eq=False)
class Block:
    """Scorable cells of one split that hold the same units, and so are scored in one batch."""

    split: int
    repeat: int
    rows: Array
    variables: Array

    def read(self, values: Array) -> Array:
        """[cell, unit] from a [unit, variable] or [repeat, unit, variable] array."""
        table = values if values.ndim == 2 else values[self.repeat]
        return np.ascontiguousarray(table[self.rows[:, None], self.variables].T)


@attrs.frozen(eq=False, slots=False)
class Design:
    """A response with its head and fold maps: all that is settled before any fit."""

    y: Response
    maps: tuple[Folds, ...]
    head: Head
    own_splits: list[Split] | None = None

    @cached_property
    def splits(self) -> list[Split]:
        """The folds of every map, unless the design was given its own."""
        if self.own_splits:
            return self.own_splits
        splits: list[Split] = []
        for repeat, folds in enumerate(self.maps):
            shift = splits[-1].label + 1 - folds.labels[0] if splits else 0
            splits += [
                Split(repeat, label + shift, folds.train(label), folds.test(label))
                for label in folds.labels
            ]
        return splits

    @cached_property
    def mask(self) -> Array:
        """[variable, split]: whether the cell can be scored."""
        mask = np.zeros((len(self.y.variables), len(self.splits)), bool)
        for at, split in enumerate(self.splits):
            sides = zip(self.y.values[split.train].T, self.y.values[split.test].T)
            mask[:, at] = [
                self.head.scorable(train[~np.isnan(train)], test[~np.isnan(test)])
                for train, test in sides
            ]
        return mask

    @cached_property
    def blocks(self) -> list[Block]:
        blocks = []
        for at, split in enumerate(self.splits):
            scorable = np.flatnonzero(self.mask[:, at])
            for rows, columns in observed_together(self.y.values[split.test][:, scorable]):
                blocks.append(Block(at, split.repeat, split.test[rows], scorable[columns]))
        return blocks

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
        """A row per cell, from [variable, split] arrays."""
        labels = [split.label for split in self.splits]
        return pd.DataFrame(
            {
                "variable": np.repeat(self.y.variables, len(labels)),
                "fold": np.tile(labels, len(self.y.variables)),
                **{name: values.ravel() for name, values in columns.items()},
                "scorable": self.mask.ravel(),
            }
        )

    def require_scorable(self, which: str = "No") -> "Design":
        """The design itself, unless none of its cells can be scored."""
        if not self.mask.any():
            raise TimesiftError(
                f"{which} (variable, fold) cell can be scored: it needs two different values of "
                "the response, such as a presence and an absence, both among its training units "
                "and among its held-out units. Use fewer folds, more units or commoner responses."
            )
        return self

    def held_out(self, predictions: Iterable[Array]) -> Array:
        """[repeat, unit, variable] from the next [unit, variable] array for each split."""
        gathered = np.full((len(self.maps), *self.y.values.shape), np.nan)
        for split, predicted in zip(self.splits, predictions):
            gathered[split.repeat, split.test] = predicted[split.test]
        return gathered

    def score(self, predictions: Array, metric: Metric) -> Array:
        """[variable, split] scores of held-out predictions; NaN outside the mask."""
        scores = np.full(self.mask.shape, np.nan)
        for block in self.blocks:
            y = block.read(self.y.values)
            p = block.read(predictions)
            if not np.isfinite(p).all():
                cell, row = np.argwhere(~np.isfinite(p))[0]
                raise TimesiftError(
                    f"The prediction of {self.y.variables[block.variables[cell]]!r} for unit "
                    f"{self.y.units[block.rows[row]]!r} is not finite, and its cell is scorable."
                )
            try:
                scores[block.variables, block.split] = guarded_batch(metric, y, p)
            except Exception as error:
                raise PluginError(
                    f"Metric {metric.name!r} failed in fold {self.splits[block.split].label}: "
                    f"{type(error).__name__}: {error}"
                ) from error
        return scores


def level(scores: Array) -> float:
    """The mean over variables of each variable's mean over its scored cells."""
    return float(finite_mean(finite_mean(scores, axis=1)))
