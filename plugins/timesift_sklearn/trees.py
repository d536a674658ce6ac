"""A random forest and a single tree, both stored as plain arrays of nodes."""

import math
from functools import partial
from typing import Any

import attrs
import numpy as np
lazy from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import timesift_core as ts
from timesift_sklearn.tasks import MEAN_KINDS, unit_weights
lazy from timesift_sklearn import growing


@attrs.frozen(eq=False)
class Trees:
    """A node's `number` is its threshold, or for a leaf, whose `column` is -1, its value.

    A unit goes to node `left` at or below the threshold, and to the next node above it. The
    columns are centred first, so that single precision suffices whatever their units. For classes,
    a leaf's value is the number of its row in `shares[row, class]`.
    """

    centre: ts.Array
    roots: ts.Array
    column: ts.Array
    number: ts.Array
    left: ts.Array
    held_out: ts.Array | None = None
    shares: ts.Array | None = None

    def __attrs_post_init__(self) -> None:
        # The kernel checks no bounds, and these arrays may come from a file.
        if not self._is_sound():
            raise ts.TimesiftError("The stored trees are damaged.")

    def _is_sound(self) -> bool:
        count = len(self.column)
        if not count == len(self.number) == len(self.left):
            return False
        if self.shares is not None:
            rows = self.number[self.column < 0]
            if not ((rows >= 0) & (rows < len(self.shares))).all():
                return False
        splits = np.flatnonzero(self.column >= 0)
        children = self.left[splits]
        return bool(
            ((self.roots >= 0) & (self.roots < count)).all()
            and ((children > splits) & (children < count - 1)).all()
            and self.column.max() < len(self.centre)
        )

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        columns = _columns(x, self.centre)
        # A loaded model's arrays are read-only, and the kernels would compile again for those.
        writable = partial(np.require, requirements="W")
        nodes = map(writable, (self.roots, self.column, self.number, self.left))
        if self.shares is None:
            return growing.predict(columns, *nodes)
        return growing.predict_shares(columns, writable(self.shares), *nodes)


def _columns(x: ts.TimesiftMatrix, centre: ts.Array) -> ts.Array:
    """The centred matrix as [column, unit]."""
    return np.ascontiguousarray((x.flat() - centre).T, np.float32)


@attrs.frozen(kw_only=True)
class forest(ts.BaseLearner):
    """Breiman's random forest. Each tree draws its units in proportion to their weights.

    The trees are grown here, as scikit-learn spends most of a small tree's time setting it up.

    Args:
        mtry: Columns tried at each split; by default the square root of their number for
            presences and classes, else a third.
        min_node: A node needs twice this many units to be split; by default 1, else 5.
    """

    name = "forest"
    kinds = (*MEAN_KINDS, "class")
    losses = ts.ANY_LOSS
    weighted = True
    releases_gil = True
    model = Trees

    trees: int = ts.setting(500, 1, 100_000)
    mtry: int | None = ts.setting(None, 1, whole=True)
    min_node: int | None = ts.setting(None, 1, whole=True)

    def fit(self, task: ts.Training) -> Trees:
        centre = task.x.flat().mean(axis=0)
        columns = _columns(task.x, centre)
        order = columns.argsort(axis=1, kind="stable").astype(np.uint32)
        ranked = growing.Ranked(columns, order, order.argsort(axis=1).astype(np.uint32))
        labelled = task.head.kind in ("binary", "class")
        mtry = self.mtry or (math.isqrt(len(columns)) if labelled else max(1, len(columns) // 3))
        min_node = self.min_node or (1 if labelled else 5)
        classes = task.y.shape[1] if task.head.kind == "class" else None
        y = task.y.argmax(axis=1).astype(float) if classes else task.y
        rng = np.random.default_rng(task.seed)
        weights = unit_weights(task)
        draws = rng.multinomial(len(y), weights / weights.sum(), self.trees).astype(np.float32)
        nodes = growing.grow(ranked, y, classes, draws, min(mtry, len(columns)), min_node, rng)
        model = Trees(centre, *nodes)
        if classes:
            return _off_bounds(_with_shares(model, columns, draws, task.y), task, self.trees)
        if _avoids_bounds(task.head):
            model = _off_bounds(model, task, self.trees)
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
    kinds = (*MEAN_KINDS, "class")
    losses = ts.ANY_LOSS
    needs = ("sklearn",)
    weighted = True
    releases_gil = True
    model = Trees

    min_split: int = ts.setting(20, 2)
    min_leaf: int = ts.setting(7, 1)
    cp: float = ts.setting(0.02, 0, 1)
    max_depth: int = ts.setting(30, 1)

    def fit(self, task: ts.Training) -> Trees:
        y = task.y
        weights = unit_weights(task)
        centre = task.x.flat().mean(axis=0)
        # On 0 and 1, squared error ranks splits exactly as the Gini index does.
        variance = np.average((y - np.average(y, 0, weights)) ** 2, 0, weights).sum()
        classes = task.head.kind == "class"
        grown = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
            min_samples_split=self.min_split,
            min_samples_leaf=self.min_leaf,
            max_depth=self.max_depth,
            ccp_alpha=self.cp * variance,
            random_state=task.seed,
        )
        grown.fit(_columns(task.x, centre).T, y.argmax(axis=1) if classes else y, weights)
        nodes = grown.tree_
        order = _breadth_first(nodes)
        values = nodes.value[order, 0]
        if classes:
            shares = values @ np.eye(y.shape[1])[grown.classes_]
            model = _as_trees(nodes, order, centre, np.arange(len(order)))
            model = attrs.evolve(model, shares=shares)
        else:
            model = _as_trees(nodes, order, centre, values[:, 0])
        if _avoids_bounds(task.head):
            return _off_bounds(model, task, nodes.n_node_samples[order])
        return model


def _breadth_first(nodes: Any) -> list[int]:
    """scikit-learn's nodes in the order that puts a split's children side by side."""
    order = [0]
    for node in order:
        if nodes.children_left[node] >= 0:
            order += [nodes.children_left[node], nodes.children_right[node]]
    return order


def _as_trees(nodes: Any, order: list[int], centre: ts.Array, values: ts.Array) -> Trees:
    leaf = nodes.children_left[order] < 0
    return Trees(
        centre=centre,
        roots=np.zeros(1, np.int32),
        column=np.where(leaf, -1, nodes.feature[order]).astype(np.int32),
        number=np.where(leaf, values, nodes.threshold[order]),
        left=(2 * np.cumsum(~leaf) - 1).astype(np.int32),
    )


def _with_shares(model: Trees, columns: ts.Array, draws: ts.Array, y: ts.Array) -> Trees:
    """A row of shares for each class, which its pure leaves name, and one for each mixed leaf."""
    classes = y.shape[1]
    mixed = (model.column < 0) & (model.number == growing.MIXED)
    number = model.number.copy()
    number[mixed] = classes + np.arange(mixed.sum())
    counts = np.eye(classes + mixed.sum(), classes)
    if mixed.any():
        labels = y.argmax(axis=1)
        growing.tally(columns, draws, labels, counts, model.roots, model.column, number, model.left)
    return attrs.evolve(model, number=number, shares=counts / counts.sum(axis=1, keepdims=True))


def _avoids_bounds(head: ts.Head) -> bool:
    """Presences and Poisson counts keep the plain means that other programs give."""
    return head.kind in ("class", "proportion") or (head.kind == "count" and head.loss != "poisson")


def _off_bounds(model: Trees, task: ts.Training, votes: ts.Array | int) -> Trees:
    """No leaf nearer to a bound, where the loss is infinite, than one more average vote puts it."""
    mean = np.average(task.y, 0, unit_weights(task))
    part = 1 / (np.asarray(votes) + 1)
    if model.shares is not None:
        shares = np.maximum(model.shares, np.multiply.outer(part, mean))
        return attrs.evolve(model, shares=shares / shares.sum(axis=1, keepdims=True))
    highest = 1 - part * (1 - mean) if task.head.kind == "proportion" else np.inf
    inside = model.number.clip(part * mean, highest)
    return attrs.evolve(model, number=np.where(model.column < 0, inside, model.number))
