"""The metric: one number for one cell's predictions."""

from abc import abstractmethod
from typing import Any, Protocol

import numpy as np
import pandas as pd

from timesift_core.contracts.head import Head
from timesift_core.contracts.plugin import Plugin
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError

BATCH_VALUES = 2_000_000
"""Callers hand a metric about this many values at a time, which bounds its scratch memory."""


class Metric(Plugin, Protocol):
    """Scores one cell, with NaN where the score is undefined.

    Attributes:
        higher_is_better: The direction; None for a metric that is reported, never optimised.
        bounds: The lowest and highest possible score.
        heads: The heads it suits, by name or by loss; empty for all of them.
        needs_probability: Whether it reads the level of a prediction, so that it cannot score
            a suitability.
    """

    higher_is_better: bool | None
    bounds: tuple[float, float] = (-np.inf, np.inf)
    heads: tuple[str, ...] = ()
    needs_probability: bool = False

    @abstractmethod
    def score(self, y: Array, p: Array) -> float:
        """The score of predictions `p` for observed values `y`."""

    def batch(self, y: Array, p: Array) -> Array:
        """The score of each row of two [cell, unit] arrays."""
        return np.array([self.score(*cell) for cell in zip(y, p)], dtype=float)

    def leave_one_out(self, y: Array, p: Array) -> Array:
        """[cell, unit] scores with each unit deleted in turn. Override with a closed form."""
        kept = np.arange(y.shape[1] - 1)
        return score_subsets(self, y, p, kept + (kept >= np.arange(y.shape[1])[:, None]))

    def __call__(self, y: Any, p: Any) -> float:
        return float(self.score(*observed_pairs(y, p)))


class BatchMetric(Metric):
    """A metric written for many cells at once; the single form follows from it."""

    @abstractmethod
    def batch(self, y: Array, p: Array) -> Array: ...

    def score(self, y: Array, p: Array) -> float:
        if len(y) == 0 or not np.isfinite(p).all():
            return np.nan
        return float(self.batch(y[None], p[None])[0])


def observed_pairs(y: Any, p: Any) -> tuple[Array, Array]:
    """Two vectors of one length, without the units whose response is missing."""
    if (
        isinstance(y, pd.Series)
        and isinstance(p, pd.Series)
        and p.index.is_unique
        and set(p.index) == set(y.index)
    ):
        p = p.loc[y.index]
    y, p = np.asarray(y, dtype=float).ravel(), np.asarray(p, dtype=float).ravel()
    if len(y) != len(p):
        raise TimesiftError(f"There are {len(y)} observations but {len(p)} predictions.")
    return y[~np.isnan(y)], p[~np.isnan(y)]


def score_subsets(metric: Metric, y: Array, p: Array, subsets: Array) -> Array:
    """[cell, subset] scores, where each row of `subsets` lists the units that it keeps."""
    scores = np.full((len(y), len(subsets)), np.nan)
    step = max(1, BATCH_VALUES // max(subsets.size, 1))
    for start in range(0, len(y) if subsets.size else 0, step):
        cells = slice(start, start + step)
        flat = [side[cells][:, subsets].reshape(-1, subsets.shape[1]) for side in (y, p)]
        scores[cells] = metric.batch(*flat).reshape(-1, len(subsets))
    return scores


def suits(metric: Metric, head: Head) -> bool:
    named = {head.name, head.loss} & set(metric.heads)
    return bool(named) or not metric.heads or metric.name == head.default_metric


def merit(metric: Metric, scores: Any) -> Array:
    """Scores turned so that more is better. Every comparison of scores goes through here."""
    if metric.higher_is_better is None:
        raise TimesiftError(
            f"Metric {metric.name!r} is neither better when higher nor when lower, so nothing "
            "can be ranked by it. Choose another metric."
        )
    scores = np.asarray(scores, dtype=float)
    return scores if metric.higher_is_better else np.asarray(-scores)


def best_of(metric: Metric, scores: Any) -> int:
    """The position of the best score; ties go to the first, and NaN loses."""
    return int(np.argmax(np.nan_to_num(merit(metric, scores), nan=-np.inf)))
