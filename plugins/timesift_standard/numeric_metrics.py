"""Metrics for numeric responses."""

from typing import NamedTuple

import numpy as np

import timesift_core as ts
from timesift_standard.formula import WEIGHTED, Formula, PooledFormula, mean


def _mse(y: ts.Array, p: ts.Array, weights: ts.Array | None = None) -> ts.Array:
    return mean((y - p) ** 2, weights)


def _rmse(y: ts.Array, p: ts.Array, weights: ts.Array | None = None) -> ts.Array:
    return np.asarray(np.sqrt(_mse(y, p, weights)))


def _mae(y: ts.Array, p: ts.Array, weights: ts.Array | None = None) -> ts.Array:
    return mean(np.abs(y - p), weights)


def _r_squared(
    y: ts.Array, p: ts.Array, weights: ts.Array | None = None, null: ts.Array | None = None
) -> ts.Array:
    """Against the cell's own mean; but pooled, against that of each unit's training set."""
    if null is None:
        null = mean(y, weights)[:, None]
    return 1 - ts.ratio(_mse(y, p, weights), _mse(y, null, weights) * (np.ptp(y, axis=1) > 0))


def _poisson_deviance(y: ts.Array, p: ts.Array, weights: ts.Array | None = None) -> ts.Array:
    with np.errstate(all="ignore"):
        deviance = 2 * mean(np.where(y > 0, y * np.log(y / p), 0) - y + p, weights)
    return np.where(np.isfinite(deviance) & ((y >= 0) & (p >= 0)).all(axis=1), deviance, np.nan)


class _ClassScores(NamedTuple):
    """Recall and precision are averaged over the classes."""

    accuracy: ts.Array
    recall: ts.Array
    precision: ts.Array
    f1: ts.Array


def _ordinal(y: ts.Array, p: ts.Array) -> _ClassScores:
    """A prediction counts as the nearest class that its cell holds, the lower one at a tie."""
    classes = np.unique(y)
    truth = y[..., None] == classes
    held = truth.any(axis=1)
    nearest = np.where(held[:, None], np.abs(p[..., None] - classes), np.inf).argmin(axis=2)
    called = nearest[..., None] == np.arange(len(classes))
    hits = (truth & called).sum(axis=1)
    recall, precision = (
        (hits / np.maximum(side.sum(axis=1), 1)).sum(axis=1) / held.sum(axis=1)
        for side in (truth, called)
    )
    f1 = 2 * recall * precision / np.maximum(recall + precision, 1e-300)
    return _ClassScores(hits.sum(axis=1) / y.shape[1], recall, precision, f1)


def _ordinal_metric(name: str) -> Formula:
    def score(y: ts.Array, p: ts.Array) -> ts.Array:
        return np.asarray(getattr(_ordinal(y, p), name))

    return Formula(f"ordinal_{name}", score, True, (0, 1), ("ordinal",))


ALL: list[ts.Metric] = [
    *map(_ordinal_metric, _ClassScores._fields),
    Formula("pearson", ts.correlation, True, (-1, 1), by_rank=True),
    Formula("mse", _mse, False, roles=WEIGHTED),
    Formula("mae", _mae, False, roles=WEIGHTED),
    Formula("max_error", lambda y, p: np.abs(y - p).max(axis=1), False),
    PooledFormula("r_squared", _r_squared, True, (-np.inf, 1), roles=(*WEIGHTED, "null")),
    Formula("rmse", _rmse, False, roles=WEIGHTED),
    Formula("poisson_deviance", _poisson_deviance, False, heads=("count",), roles=WEIGHTED),
]
