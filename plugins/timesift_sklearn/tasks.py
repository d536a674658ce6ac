"""A training task, in scikit-learn's terms."""

from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from sklearn.base import clone
lazy from sklearn.ensemble import StackingClassifier, StackingRegressor

import timesift_core as ts

MEAN_KINDS = ("binary", "proportion", "count", "number")
"""The kinds of response that a predicted mean suits."""
_USUAL_FOLDS = 5


def unit_weights(task: ts.Training) -> ts.Array:
    """A weight for each unit; among classes, that of its own."""
    return np.asarray((task.weights * task.y).sum(axis=1)) if task.y.ndim == 2 else task.weights


def fresh_copy(wrapped: Any, seed: int) -> Any:
    """An unfitted copy in which every unset `random_state` is the seed."""
    fresh = clone(wrapped)
    unset = [key for key, value in fresh.get_params().items() if value is None]
    fresh.set_params(**{key: seed for key in unset if key.endswith("random_state")})
    return fresh


def steps_of(wrapped: Any) -> Iterator[Any]:
    """The estimators that get all the rows: itself, or the steps of its pipelines."""
    if hasattr(wrapped, "steps"):
        for _, step in wrapped.steps:
            yield from steps_of(step)
    elif hasattr(wrapped, "get_params"):
        yield wrapped


def split_as_the_run(fresh: Any, task: ts.Training, y: ts.Array) -> None:
    """Give the run's inner splits to each `cv` that is None or a number, if the run has rules."""
    if task.groups is None and task.outer is None:
        return
    for step in steps_of(fresh):
        cv = step.get_params(deep=False).get("cv", "")
        if cv is None or isinstance(cv, int | np.integer):
            step.set_params(cv=_splits_for(step, task, y, int(cv or _USUAL_FOLDS)) or cv)


def _splits_for(
    step: Any, task: ts.Training, y: ts.Array, v: int
) -> list[tuple[ts.Array, ts.Array]]:
    pairs = task.splits(v)
    if _predicts_every_unit(step):
        if sum(len(test) for _, test in pairs) == len(y):
            return pairs
        # Splits that run forward never test the first units, so only the groups can be kept.
        dealt = ts.Folds(ts.inner_folds(y, v, task.seed, task.groups), task.x.units)
        return list(dealt.splits()) if dealt.v > 1 else []
    if task.head.kind in ("binary", "class"):
        return [(train, test) for train, test in pairs if set(y[train]) == set(y)]
    return pairs


def _predicts_every_unit(step: Any) -> bool:
    stacks = isinstance(step, StackingClassifier | StackingRegressor)
    return stacks or step.get_params(deep=False).get("ensemble") is False
