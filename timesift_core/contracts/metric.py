"""The metric: one number for one cell's predictions."""

from abc import abstractmethod
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from timesift_core.contracts.head import USUAL_KIND, Head
from timesift_core.contracts.plugin import Plugin
from timesift_core.data.alignment import as_pandas, match_names
from timesift_core.data.arrays import Array
from timesift_core.data.columns import Column
from timesift_core.data.errors import TimesiftError
from timesift_core.data.ids import id_text
from timesift_core.data.roles import Roles

BATCH_VALUES = 100_000
"""Callers hand a metric about this many values at a time, which bounds its scratch memory."""

Scope = Literal["cell", "pooled", "all"]


class Metric(Plugin, Protocol):
    """Scores one cell, with NaN where the score is undefined.

    Attributes:
        higher_is_better: The direction; None for a metric that is reported, never optimised.
        bounds: The lowest and highest possible score.
        heads: The heads it suits, by kind or by name; empty for all of them.
        scope: What one score reads. "cell" is one response in one fold, and is pooled where the
            folds are too small for that. "pooled" is one response's held-out predictions from all
            folds. "all" is every response's, so that `y` and `p` are [unit, variable].
        roles: The columns that `score` and `batch` take as further keywords. "weights" come only
            where there are any. "null", each unit's prediction by its training set alone, comes
            only with pooled predictions.
        by_rank: Whether it compares units with one another, so that pooled predictions must first
            be freed of their training sets' levels. By default, if it suits presence and absence
            and needs no probability.
        needs_probability: Whether it reads the level of a prediction, so that it cannot score
            a suitability.
    """

    higher_is_better: bool | None
    bounds: tuple[float, float] = (-np.inf, np.inf)
    heads: tuple[str, ...] = ()
    needs_probability: bool = False
    scope: Scope = "cell"
    roles: tuple[str, ...] = ()
    by_rank: bool | None = None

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

    def scorable(self, train: Array, test: Array) -> bool | None:
        """Whether it can score a cell with these observed values; None leaves that to the head."""
        return None

    def __call__(self, y: ArrayLike, p: ArrayLike, **roles: ArrayLike) -> float:
        observed = np.asarray(y, float)
        if self.scope == "all":
            cell = observed, np.asarray(p, float)
            columns = {name: np.asarray(values) for name, values in roles.items()}
        else:
            cell = observed_pairs(y, p)
            columns = {name: observed_pairs(y, values)[1] for name, values in roles.items()}
        if not columns:
            return float(self.score(*cell))
        one_row = {name: values[None] for name, values in columns.items()}
        return float(score_cells(self, cell[0][None], cell[1][None], one_row)[0])


class BatchMetric(Metric):
    """A metric written for many cells at once; the single form follows from it."""

    @abstractmethod
    def batch(self, y: Array, p: Array) -> Array: ...

    def score(self, y: Array, p: Array) -> float:
        if len(y) == 0 or not np.isfinite(p).all():
            return np.nan
        return float(self.batch(y[None], p[None])[0])


type MetricLike = Metric | type[Metric] | str
"""A metric or its name."""


def observed_pairs(y: ArrayLike, p: ArrayLike) -> tuple[Array, Array]:
    """One cell's observations and predictions, matched by their labels if both have them.

    Returns:
        Two vectors of one length, without the units whose response is missing.

    Examples:
        >>> y, p = ts.observed_pairs([1, np.nan, 0], [0.9, 0.5, 0.2])
        >>> y.tolist(), p.tolist()
        ([1.0, 0.0], [0.9, 0.2])
    """
    observed = _one_column(y)
    predicted = _one_column(p)
    if isinstance(observed, pd.Series) and isinstance(predicted, pd.Series):
        predicted = _in_order_of(observed, predicted)
    observed = np.asarray(observed, dtype=float).ravel()
    predicted = np.asarray(predicted, dtype=float).ravel()
    if len(observed) != len(predicted):
        raise TimesiftError(
            f"There are {len(observed)} observations but {len(predicted)} predictions."
        )
    known = ~np.isnan(observed)
    return observed[known], predicted[known]


def _one_column(values: ArrayLike) -> Any:
    plain = as_pandas(values)
    return plain.squeeze(axis="columns") if isinstance(plain, pd.DataFrame) else plain


def _in_order_of(observed: Column, predicted: Column) -> Column:
    if observed.index.equals(predicted.index):
        return predicted
    want, have = ([id_text(label) for label in each.index] for each in (observed, predicted))
    row_numbers = [str(row) for row in range(len(want))]
    if row_numbers in (want, have) and set(want) != set(have):
        return predicted
    return predicted.iloc[match_names(have, want, "the predictions", "the observations")]


def score_cells(metric: Any, y: Array, p: Array, roles: Roles) -> Array:
    """`batch`, for a metric that may take roles in either of its forms."""
    if not roles or type(metric).batch is not Metric.batch:
        return np.asarray(metric.batch(y, p, **roles))
    rows = ({name: values[at] for name, values in roles.items()} for at in range(len(y)))
    return np.array([metric.score(*cell, **own) for *cell, own in zip(y, p, rows)], dtype=float)


def score_subsets(
    metric: Metric, y: Array, p: Array, subsets: Array, roles: Roles | None = None
) -> Array:
    """[cell, subset] scores, where each row of `subsets` lists the units that it keeps."""
    scores = np.full((len(y), len(subsets)), np.nan)
    if subsets.size == 0:
        return scores

    def kept(values: Array, cells: slice) -> Array:
        return values[cells][:, subsets].reshape(-1, subsets.shape[1], *values.shape[2:])

    step = max(1, BATCH_VALUES // subsets.size)
    for start in range(0, len(y), step):
        cells = slice(start, start + step)
        own = {name: kept(values, cells) for name, values in (roles or {}).items()}
        found = score_cells(metric, kept(y, cells), kept(p, cells), own)
        scores[cells] = found.reshape(-1, len(subsets))
    return scores


def suits(metric: Metric, head: Head) -> bool:
    """Whether the metric can score this head's responses. A standard loss names its usual kind."""
    named = {head.name, head.kind} & {*metric.heads, *map(USUAL_KIND.get, metric.heads)}
    return bool(named) or not metric.heads or metric.name == head.default_metric.partition(":")[0]


def compares_units(metric: Metric, head: Head) -> bool:
    """`by_rank`, or its default."""
    if metric.by_rank is None:
        return head.kind == "binary" and not metric.needs_probability
    return metric.by_rank


def require_direction(metric: Metric) -> None:
    """Refuse a metric that nothing can be chosen by."""
    if metric.higher_is_better is None:
        raise TimesiftError(
            f"Metric {metric.name!r} is neither better when higher nor when lower, so nothing "
            "can be ranked by it. Choose another metric."
        )


def merit(metric: Metric, scores: ArrayLike) -> Array:
    """Scores turned so that more is better. Every comparison of scores goes through here."""
    require_direction(metric)
    values = np.asarray(scores, dtype=float)
    return values if metric.higher_is_better else np.asarray(-values)


def best_of(metric: Metric, scores: ArrayLike) -> int:
    """The position of the best score; ties go to the first, and NaN loses."""
    return int(np.argmax(np.nan_to_num(merit(metric, scores), nan=-np.inf)))
