"""The splits on which the elastic net chooses its penalty."""

import numpy as np

import timesift_core as ts
from timesift_linear.path import Pairs, pairs_of

_FEWEST_A_SIDE = 2


def usable_splits(task: ts.Training, v: int) -> Pairs:
    """At most `v` inner splits that keep the outer rules and can tell penalties apart."""
    if task.head.kind == "class":
        return _of_known_classes(task.splits(v), task.y)
    if task.outer is not None:
        return [(train, test) for train, test in task.splits(v) if can_learn(task, train)]
    folds = ts.inner_folds(task.y, v, task.seed, task.groups)
    too_rare = task.head.loss == "cross_entropy" and not all(
        _fewest_in_training(folds, side) >= _FEWEST_A_SIDE for side in (task.y > 0, task.y < 1)
    )
    return [] if folds.max() < 2 or too_rare else pairs_of(folds)


def _fewest_in_training(folds: ts.Array, flagged: ts.Array) -> float:
    in_fold = np.bincount(folds, flagged)
    return float(in_fold.sum() - in_fold.max())


def can_learn(task: ts.Training, rows: ts.Array) -> bool:
    """Whether the units vary; for presence and cover, with two off either end of the range."""
    y = task.y[rows]
    if task.head.loss == "cross_entropy":
        return bool(min(np.count_nonzero(y), np.count_nonzero(y < 1)) >= _FEWEST_A_SIDE)
    return bool((y != y[:1]).any())


def _of_known_classes(pairs: Pairs, y: ts.Array) -> Pairs:
    """A class that a split never trained on costs the same at every penalty: only noise."""
    kept = []
    for train, test in pairs:
        known = y[train].any(axis=0)
        testable = test[y[test][:, known].any(axis=1)]
        if known.sum() > 1 and len(testable):
            kept.append((train, np.asarray(testable)))
    return kept
