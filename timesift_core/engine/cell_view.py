"""The one scoring rule: a score per cell, on a mask fixed before fitting.

A cell is one response in one fold, one response over all folds, or all responses over all folds.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.metric import Metric, Scope, compares_units, score_cells
from timesift_core.data.arrays import Array
from timesift_core.data.errors import PluginError, TimesiftError
from timesift_core.data.folds import Split
from timesift_core.data.response import Response, observed_together
from timesift_core.data.roles import NULL, Roles, only
from timesift_core.engine.null_model import NullModel

ALL_RESPONSES = "(all)"


def scorable_mask(
    y: Response,
    splits: Sequence[Split],
    scorable: Callable[[Array, Array], bool],
    jointly: bool = False,
) -> Array:
    """[variable, split] verdicts on the observed values; one row if all are read `jointly`."""
    mask = np.zeros((1 if jointly else len(y.variables), len(splits)), bool)
    for at, split in enumerate(splits):
        train = y.values[split.train]
        test = y.values[split.test]
        if jointly:
            mask[0, at] = scorable(*(side[~np.isnan(side).all(axis=1)] for side in (train, test)))
        else:
            mask[:, at] = list(map(scorable, _observed(train), _observed(test)))
    return mask


def _observed(values: Array) -> list[Array]:
    """Each variable's values, without the missing."""
    columns = values.T.copy()
    gaps = np.isnan(columns).any(axis=1).tolist()
    return [own[~np.isnan(own)] if has_gaps else own for own, has_gaps in zip(columns, gaps)]


class Block(NamedTuple):
    """Scorable cells of one split that hold the same units, and so are scored in one batch."""

    split: int
    repeat: int
    rows: Array
    variables: Array


class Batch(NamedTuple):
    """A block's [cell, unit] arrays, as a metric takes them."""

    block: Block
    y: Array
    p: Array
    roles: Roles


@attrs.frozen(eq=False, slots=False)
class CellView:
    """`mask[variable, split]` says which cells are scored. A pooled split is a whole repeat."""

    y: Response
    null: NullModel
    splits: Sequence[Split]
    mask: Array
    scope: Scope

    @property
    def variables(self) -> tuple[str, ...]:
        return (ALL_RESPONSES,) if self.scope == "all" else self.y.variables

    @cached_property
    def blocks(self) -> list[Block]:
        blocks = []
        for at, split in enumerate(self.splits):
            scorable = np.flatnonzero(self.mask[:, at])
            values = self.y.values[split.test]
            if self.scope == "all":
                values = np.where(np.isnan(values).all(axis=1, keepdims=True), np.nan, 0)
            for rows, columns in observed_together(values[:, scorable]):
                blocks.append(Block(at, split.repeat, split.test[rows], scorable[columns]))
        return blocks

    def scored(self, repeats: int) -> Array:
        """[repeat, unit, variable]: which observations some cell reads."""
        scored = np.zeros((repeats, *self.y.values.shape), bool)
        for block in self.blocks:
            variables = np.arange(scored.shape[2]) if self.scope == "all" else block.variables
            scored[block.repeat, block.rows[:, None], variables] = True
        return np.asarray(scored & ~np.isnan(self.y.values))

    def table(self, **columns: Array) -> pd.DataFrame:
        """A row per cell, from arrays in the shape of the mask."""
        labels: list[int] | list[str] = [split.label for split in self.splits]
        if self.scope != "cell":
            labels = ["pooled"] if len(labels) == 1 else [f"pooled {each}" for each in labels]
        return pd.DataFrame(
            {
                "variable": np.repeat(self.variables, len(labels)),
                "fold": np.tile(labels, len(self.variables)),
                **{name: values.ravel() for name, values in columns.items()},
                "scorable": self.mask.ravel(),
            }
        )

    def batches(self, predictions: Array, metric: Metric) -> Iterator[Batch]:
        """From [repeat, unit, variable] predictions, or [unit, variable] ones for every repeat."""
        if predictions.ndim == 2:
            repeats = self.splits[-1].repeat + 1
            predictions = np.broadcast_to(predictions, (repeats, *predictions.shape))
        if self.scope != "cell" and compares_units(metric, self.null.head):
            predictions = self.null.on_one_level(predictions)
        for block in self.blocks:
            y = self._read(self.y.values, block)
            roles = {
                name: np.repeat(values[None, block.rows], len(y), axis=0)
                for name, values in only(self.y.roles, metric.roles).items()
            }
            if NULL in metric.roles and self.scope != "cell":
                roles[NULL] = self._read(self.null.predictions[block.repeat], block)
            yield Batch(block, y, self._read(predictions[block.repeat], block), roles)

    def _read(self, values: Array, block: Block) -> Array:
        if self.scope == "all":
            return np.asarray(values[None, block.rows])
        return np.ascontiguousarray(values.take(block.rows, axis=0).T[block.variables])

    def score(self, predictions: Array, metric: Metric) -> Array:
        """Scores in the shape of the mask; NaN outside it."""
        scores = np.full(self.mask.shape, np.nan)
        for block, y, p, roles in self.batches(predictions, metric):
            self._require_finite(p, block)
            try:
                scores[block.variables, block.split] = score_cells(metric, y, p, roles)
            except (Exception, SystemExit) as error:
                fold = f"in fold {self.splits[block.split].label}"
                where = fold if self.scope == "cell" else "when pooled"
                raise PluginError(
                    f"Metric {metric.name!r} failed {where}: {type(error).__name__}: {error}"
                ) from error
        return scores

    def _require_finite(self, p: Array, block: Block) -> None:
        if not np.isfinite(p).all():
            cell, row, *_ = np.argwhere(~np.isfinite(p))[0]
            raise TimesiftError(
                f"The prediction of {self.variables[block.variables[cell]]!r} for unit "
                f"{self.y.units[block.rows[row]]!r} is not finite, and its cell is scorable."
            )
