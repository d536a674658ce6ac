"""A random forest and a single tree, both stored as plain arrays of nodes."""

import math
from typing import Any

import attrs
import numpy as np

import timesift_core as ts


@attrs.frozen(eq=False)
class Trees:
    """A node's `number` is its threshold, or for a leaf, whose `column` is -1, its value.

    A unit goes to node `left` at or below the threshold, and to the next node above it. The
    columns are centred first, so that single precision suffices whatever their units.
    """

    centre: ts.Array
    roots: ts.Array
    column: ts.Array
    number: ts.Array
    left: ts.Array
    held_out: ts.Array | None = None

    def __attrs_post_init__(self) -> None:
        # The kernel checks no bounds, and these arrays may come from a file.
        if not self._is_sound():
            raise ts.TimesiftError("The stored trees are damaged.")

    def _is_sound(self) -> bool:
        count = len(self.column)
        if not count == len(self.number) == len(self.left):
            return False
        splits = np.flatnonzero(self.column >= 0)
        children = self.left[splits]
        return bool(
            ((self.roots >= 0) & (self.roots < count)).all()
            and ((children > splits) & (children < count - 1)).all()
            and self.column.max() < len(self.centre)
        )

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        from timesift_sklearn import growing

        columns = _columns(x, self.centre)
        return growing.predict(columns, self.roots.copy(), self.column, self.number, self.left)


def _columns(x: ts.TimesiftMatrix, centre: ts.Array) -> ts.Array:
    """The centred matrix as [column, unit]."""
    return np.ascontiguousarray((x.flat() - centre).T, np.float32)


@attrs.frozen(kw_only=True)
class forest(ts.BaseLearner):
    """Breiman's random forest. Each tree draws its units in proportion to their weights.

    The trees are grown here, as scikit-learn spends most of a small tree's time setting it up.

    Args:
        mtry: Columns tried at each split; by default the square root of their number for
            presence and absence, else a third.
        min_node: A node needs twice this many units to be split; by default 1, else 5.
    """

    name = "forest"
    weighted = True
    releases_gil = True
    model = Trees

    trees: int = ts.setting(500, 1, 100_000)
    mtry: int | None = ts.setting(None, 1, whole=True)
    min_node: int | None = ts.setting(None, 1, whole=True)

    def fit(self, task: ts.Training) -> Trees:
        from timesift_sklearn import growing

        centre = task.x.flat().mean(axis=0)
        columns = _columns(task.x, centre)
        order = columns.argsort(axis=1, kind="stable").astype(np.uint32)
        ranked = growing.Ranked(columns, order, order.argsort(axis=1).astype(np.uint32))
        if task.head.kind == "binary":
            mtry = self.mtry or math.isqrt(len(columns))
            min_node = self.min_node or 1
        else:
            mtry = self.mtry or max(1, len(columns) // 3)
            min_node = self.min_node or 5
        rng = np.random.default_rng(task.seed)
        chances = task.weights / task.weights.sum()
        draws = rng.multinomial(len(task.y), chances, self.trees).astype(np.float32)
        nodes = growing.grow(ranked, task.y, draws, min(mtry, len(columns)), min_node, rng)
        model = Trees(centre, *nodes)
        held_out = growing.out_of_bag(columns, draws, *nodes)
        always_drawn = np.isnan(held_out)  # a heavy unit may be in every tree's draw
        if always_drawn.any():
            held_out = np.where(always_drawn, model.predict(task.x), held_out)
        return attrs.evolve(model, held_out=held_out)


@attrs.frozen(kw_only=True)
class tree(ts.BaseLearner):
    """One classification or regression tree.

    Args:
        cp: Prune the splits that remove less than this share of the root's impurity.
    """

    name = "tree"
    needs = ("sklearn",)
    weighted = True
    releases_gil = True
    model = Trees

    min_split: int = ts.setting(20, 2)
    min_leaf: int = ts.setting(7, 1)
    cp: float = ts.setting(0.02, 0, 1)
    max_depth: int = ts.setting(30, 1)

    def fit(self, task: ts.Training) -> Trees:
        from sklearn.tree import DecisionTreeRegressor

        y = task.y
        weights = task.weights
        centre = task.x.flat().mean(axis=0)
        # On 0 and 1, squared error ranks splits exactly as the Gini index does.
        variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
        regressor = DecisionTreeRegressor(
            min_samples_split=self.min_split,
            min_samples_leaf=self.min_leaf,
            max_depth=self.max_depth,
            ccp_alpha=self.cp * variance,
            random_state=task.seed,
        )
        regressor.fit(_columns(task.x, centre).T, y, weights)
        return _as_trees(regressor.tree_, centre)


def _as_trees(nodes: Any, centre: ts.Array) -> Trees:
    """scikit-learn's nodes in breadth-first order, which puts a split's children side by side."""
    order = [0]
    for node in order:
        if nodes.children_left[node] >= 0:
            order += [nodes.children_left[node], nodes.children_right[node]]
    leaf = nodes.children_left[order] < 0
    return Trees(
        centre=centre,
        roots=np.zeros(1, np.int32),
        column=np.where(leaf, -1, nodes.feature[order]).astype(np.int32),
        number=np.where(leaf, nodes.value[order].ravel(), nodes.threshold[order]),
        left=(2 * np.cumsum(~leaf) - 1).astype(np.int32),
    )
