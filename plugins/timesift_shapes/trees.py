"""Extremely randomised trees over the features of a record, one forest for all responses."""

import attrs
import numpy as np

import timesift_core as ts
from timesift_shapes.features import feature_table, spread_of
from timesift_shapes.responses import KINDS, Responses, as_predictions, offset_of
lazy from timesift_shapes import tree_kernels
lazy from timesift_shapes.tree_kernels import Targets

_TREES_PER_SHUFFLE = 10
_FEWEST_TRIED = 8
"""With fewer, a branch would often end because all its draws are constant or lopsided."""


def _table_of(x: ts.TimesiftMatrix) -> ts.Array:
    return feature_table(x) if x.static is None else np.hstack([feature_table(x), x.static])


@attrs.frozen(eq=False)
class Forest:
    """Leaves keep their units and not their means, which with 100 species would be far larger.

    Attributes:
        columns: The features that vary, with their `centre` and `spread`.
        column: [tree, node], as are `threshold` and `left`; see `tree_kernels.Nodes`.
        leaf_of: [tree, training unit].
        y: The training units' responses, with NaN for the missing, and `null` their predictions
            by the offset alone; None without one.
    """

    columns: ts.Array
    centre: ts.Array
    spread: ts.Array
    column: ts.Array
    threshold: ts.Array
    left: ts.Array
    leaf_of: ts.Array
    y: ts.Array
    null: ts.Array | None
    weights: ts.Array
    intercept: ts.Array
    activation: str
    classes: bool
    bounds: ts.Array

    def __attrs_post_init__(self) -> None:
        # The kernel checks no bounds, and these arrays may come from a file.
        if not self._is_sound():
            raise ts.TimesiftError("The stored trees are damaged.")

    def _is_sound(self) -> bool:
        trees, nodes = self.column.shape
        if not self.column.shape == self.threshold.shape == self.left.shape:
            return False
        if not self.leaf_of.shape == (trees, len(self.y)) == (trees, len(self.weights)):
            return False
        splits = self.column >= 0
        lowest = np.where(splits, np.arange(1, nodes + 1), 0)
        return bool(
            ((lowest <= self.left) & (self.left + splits < nodes)).all()
            and ((self.leaf_of >= 0) & (self.leaf_of < nodes)).all()
            and self.column.max() < len(self.columns) == len(self.centre)
        )

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        table = ((_table_of(x)[:, self.columns] - self.centre) / self.spread).clip(-1e30, 1e30)
        table = np.ascontiguousarray(table, np.float32)
        local = self._leaf_means(table, self.y)
        if self.null is not None:
            # How far the neighbours lie from what their own offsets would have them be.
            expected = self._leaf_means(table, np.where(np.isnan(self.y), np.nan, self.null))
            excess = ts.link(self.activation, local) - ts.link(self.activation, expected)
            local = ts.activate(self.activation, self.intercept + offset_of(x) + excess)
        return as_predictions(local, self.classes, self.bounds)

    def _leaf_means(self, table: ts.Array, values: ts.Array) -> ts.Array:
        """The overall mean has one vote too, which keeps probabilities and rates off 0."""
        observed = ~np.isnan(values)
        counted = observed[:, :1] if observed.all() else observed
        layers = np.ascontiguousarray(np.hstack([np.nan_to_num(values), counted]))
        nodes = tree_kernels.Nodes(self.column, self.threshold, self.left)
        votes = tree_kernels.votes(table, nodes, self.leaf_of, layers, self.weights)
        votes += np.average(layers, axis=0, weights=self.weights)
        sums, counts = np.split(votes, [values.shape[1]], axis=1)
        return np.asarray(sums / counts.clip(1e-300))


@attrs.frozen(kw_only=True)
class extra_trees(ts.BaseLearner):
    """Extremely randomised trees on `shape_features`, with one forest for all responses.

    Responses are divided by their sd, so each has the same say in the splits.

    Args:
        share: The share of the features in which a node draws a cut; at least eight.
        min_leaf: The fewest units in a leaf.
    """

    name = "extra_trees"
    kinds = KINDS
    losses = ts.ANY_LOSS
    multi = "joint"
    roles = ("offset",)
    weighted = True
    balances = False
    masks_missing = True
    releases_gil = True
    gives_way = True
    model = Forest

    trees: int = ts.setting(200, 1, 100_000)
    share: float = ts.setting(0.2, 0, 1)
    min_leaf: int = ts.setting(3, 1)

    def fit(self, task: ts.Training) -> Forest:
        responses = Responses.of(task)
        table = _table_of(task.x)
        spread = spread_of(table)
        columns = _offered(np.flatnonzero(spread), table.shape[1] - len(task.x.static_names))
        centre = table.mean(axis=0)[columns]
        scaled = ((table[:, columns] - centre) / spread[columns]).astype(np.float32)
        has_offset = "offset" in task.x.roles
        return Forest(
            columns,
            centre,
            spread[columns],
            *self._grow(scaled, responses, has_offset, np.random.default_rng(task.seed)),
            y=np.where(responses.observed, responses.y, np.nan),
            null=responses.null if has_offset else None,
            weights=responses.weights,
            intercept=responses.intercept,
            activation=responses.activation,
            classes=task.head.kind == "class",
            bounds=np.array(task.head.bounds),
        )

    def _grow(
        self, table: ts.Array, responses: Responses, has_offset: bool, rng: np.random.Generator
    ) -> tuple[ts.Array, ts.Array, ts.Array, ts.Array]:
        """`column`, `threshold`, `left` and `leaf_of`."""
        units, width = table.shape
        most_leaves = max(1, units // self.min_leaf)
        column = np.full((self.trees, 2 * most_leaves), -1, np.int32)
        threshold = np.zeros(column.shape, np.float32)
        left = np.zeros(column.shape, np.int32)
        leaf_of = np.zeros((self.trees, units), np.int32)
        targets = _targets(responses, has_offset)
        tried = max(int(self.share * width), min(width, _FEWEST_TRIED))
        used = 1
        for first in range(0, self.trees if width else 0, _TREES_PER_SHUFFLE):
            own = slice(first, first + _TREES_PER_SHUFFLE)
            order = np.resize(rng.permutation(width), width + tried)
            draws = rng.random((len(column[own]), most_leaves, 1 + tried), np.float32)
            nodes = tree_kernels.Nodes(column[own], threshold[own], left[own])
            made = tree_kernels.grow(
                table.take(order, axis=1), targets, self.min_leaf, draws, nodes, leaf_of[own]
            )
            used = max(used, made)
            column[own] = np.append(order, -1)[column[own]]
        return column[:, :used].copy(), threshold[:, :used].copy(), left[:, :used].copy(), leaf_of


def _offered(columns: ts.Array, features: int) -> ts.Array:
    """Static predictors stand up to five times, or the record's many features would drown them."""
    is_static = columns >= features
    copies = np.clip((~is_static).sum() // (2 * max(int(is_static.sum()), 1)), 1, 5)
    return np.repeat(columns, np.where(is_static, copies, 1))


def _targets(responses: Responses, has_offset: bool) -> Targets:
    # Absences that stay at 0 cost nothing to add up.
    keeps_zeros = responses.activation != "identity" and not has_offset
    values = responses.y if keeps_zeros else responses.y - responses.null
    values = values / responses.spread(values)
    unit, response = np.nonzero(values)
    mixture = np.random.default_rng(0).random(values.shape[1])
    return Targets(
        start=np.searchsorted(unit, np.arange(len(values) + 1)).astype(np.uint32),
        response=response.astype(np.uint32),
        amount=(values[unit, response] * responses.weights[unit]).astype(np.float32),
        weight=responses.weights.astype(np.float32),
        kind=(values * mixture).sum(axis=1),
        responses=values.shape[1],
    )
