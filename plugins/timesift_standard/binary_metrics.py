"""Metrics for presence and absence. Those that rank or cut are NaN in a cell of one class."""

from collections.abc import Callable
from typing import Any, Literal

import attrs
import numpy as np
from numpy.typing import ArrayLike

import timesift_core as ts
from timesift_standard.boyce import Boyce
from timesift_standard.deletions import (
    at_best_cut,
    at_prevalence,
    average_precisions,
    both_classes_stay,
    entering_presences,
)
from timesift_standard.formula import BY_RESPONSE, WEIGHTED, Formula, MeanOf
from timesift_standard.ranks import midranks, weight_below

BINARY = ("binary",)


@attrs.frozen
class RocAuc(ts.BatchMetric):
    name = "roc_auc"
    higher_is_better = True
    bounds = (0.0, 1.0)
    heads = (*BINARY, "class")
    roles = WEIGHTED
    by_rank = True

    scope: ts.Scope = ts.setting("cell", among=BY_RESPONSE)

    def batch(self, y: ts.Array, p: ts.Array, weights: ts.Array | None = None) -> ts.Array:
        if weights is not None:
            present = y * weights
            absent = weights - present
            wins = (present * weight_below(p, absent)).sum(axis=1)
            return ts.ratio(wins, present.sum(axis=1) * absent.sum(axis=1))
        presences = y.sum(axis=1)
        wins = (midranks(p) * y).sum(axis=1) - presences * (presences + 1) / 2
        return ts.ratio(wins, presences * (y.shape[1] - presences))

    def leave_one_out(self, y: ts.Array, p: ts.Array) -> ts.Array:
        """Deleting a unit removes just the pairs that it is in."""
        presences = y.sum(axis=1, keepdims=True)
        absences = y.shape[1] - presences
        ranks = midranks(p)
        within_class = midranks(ranks + y * y.shape[1]) - y * absences
        others_below = ranks - within_class
        own_wins = np.where(y == 1, others_below, presences - others_below)
        wins = (own_wins * y).sum(axis=1, keepdims=True)
        return ts.ratio(wins - own_wins, (presences - y) * (absences - 1 + y))


@attrs.frozen
class Tss(ts.BatchMetric):
    name = "tss"
    higher_is_better = True
    bounds = (0.0, 1.0)
    heads = BINARY

    scope: ts.Scope = ts.setting("cell", among=BY_RESPONSE)

    def batch(self, y: ts.Array, p: ts.Array) -> ts.Array:
        _, counts, real = ts.sweep(y, p)
        return np.asarray((counts.tss * real).max(axis=1))

    def leave_one_out(self, y: ts.Array, p: ts.Array) -> ts.Array:
        return at_best_cut(y, p).tss

    def __call__(
        self, y: ArrayLike, p: ArrayLike, threshold: Any = None, **roles: ArrayLike
    ) -> float:
        """The best TSS over all cuts, or the TSS at `threshold`."""
        if threshold is None:
            return super().__call__(y, p, **roles)
        observed, predicted = ts.observed_pairs(y, p)
        if np.isnan(threshold) or not np.isfinite(predicted).all():
            return np.nan
        return float(ts.Confusion.at(observed, predicted, threshold).tss)


def _two_classes(y: ts.Array, scores: ts.Array) -> ts.Array:
    return np.where(np.ptp(y, axis=1) > 0, scores, np.nan)


@attrs.frozen
class AveragePrecision:
    def __call__(self, y: ts.Array, p: ts.Array) -> ts.Array:
        _, counts, real = ts.sweep(y, p)
        precision = counts.tp / (counts.tp + counts.fp)
        total = (entering_presences(counts, real) * precision).sum(axis=1)
        return _two_classes(y, ts.ratio(total, y.sum(axis=1)))

    def leave_one_out(self, y: ts.Array, p: ts.Array) -> ts.Array:
        return np.where(both_classes_stay(y), average_precisions(y, p), np.nan)


@attrs.frozen
class AtCut:
    """A formula of the contingency table at the cut that a rule finds on the cell itself."""

    formula: Callable[[ts.Confusion], ts.Array]
    rule: Literal["youden", "prevalence"] = "youden"

    def __call__(self, y: ts.Array, p: ts.Array) -> ts.Array:
        return _two_classes(y, self.formula(ts.Confusion.at(y, p, ts.batch_cuts(y, p, self.rule))))

    def leave_one_out(self, y: ts.Array, p: ts.Array) -> ts.Array:
        if y.shape[1] < 3:
            return np.full(y.shape, np.nan)
        tables = at_best_cut(y, p) if self.rule == "youden" else at_prevalence(y, p)
        return np.where(both_classes_stay(y), self.formula(tables), np.nan)


def _ets(c: ts.Confusion) -> ts.Array:
    by_chance = (c.tp + c.fp) * (c.tp + c.fn) / (c.tp + c.fp + c.fn + c.tn)
    return ts.ratio(c.tp - by_chance, c.tp + c.fp + c.fn - by_chance)


def _at_cut(
    name: str,
    formula: Callable[[ts.Confusion], ts.Array],
    higher_is_better: bool | None = True,
    bounds: tuple[float, float] = (0, 1),
    rule: Literal["youden", "prevalence"] = "youden",
) -> Formula:
    return Formula(name, AtCut(formula, rule), higher_is_better, bounds, BINARY)


def _log_loss(y: ts.Array, p: ts.Array) -> ts.Array:
    return np.asarray(-y * np.log(p.clip(1e-15)) - (1 - y) * np.log((1 - p).clip(1e-15)))


def _brier(y: ts.Array, p: ts.Array) -> ts.Array:
    return np.asarray((y - p) ** 2)


ALL: list[ts.Metric] = [
    RocAuc(),
    Tss(),
    Formula("average_precision", AveragePrecision(), True, (0, 1), BINARY),
    Boyce(),
    _at_cut("kappa", lambda c: c.kappa, bounds=(-1, 1), rule="prevalence"),
    _at_cut("kappa_youden", lambda c: c.kappa, bounds=(-1, 1)),
    _at_cut("pod", lambda c: ts.ratio(c.tp, c.tp + c.fn)),
    _at_cut("pofd", lambda c: ts.ratio(c.fp, c.fp + c.tn), False),
    _at_cut("far", lambda c: ts.ratio(c.fp, c.tp + c.fp), False),
    _at_cut("sr", lambda c: ts.ratio(c.tp, c.tp + c.fp)),
    _at_cut("accuracy", lambda c: ts.ratio(c.tp + c.tn, c.tp + c.fp + c.fn + c.tn)),
    _at_cut("bias", lambda c: ts.ratio(c.tp + c.fp, c.tp + c.fn), None, (0, np.inf)),
    _at_cut("or", lambda c: ts.ratio(c.tp * c.tn, c.fp * c.fn), bounds=(0, np.inf)),
    _at_cut(
        "orss",
        lambda c: ts.ratio(c.tp * c.tn - c.fp * c.fn, c.tp * c.tn + c.fp * c.fn),
        bounds=(-1, 1),
    ),
    _at_cut("csi", lambda c: ts.ratio(c.tp, c.tp + c.fp + c.fn)),
    _at_cut("ets", _ets, bounds=(-1 / 3, 1)),
    Formula(
        "log_loss",
        MeanOf(_log_loss),
        False,
        (0, np.inf),
        (*BINARY, "proportion"),
        needs_probability=True,
        roles=WEIGHTED,
    ),
    Formula("brier", MeanOf(_brier), False, (0, 1), BINARY, needs_probability=True, roles=WEIGHTED),
]
