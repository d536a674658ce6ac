"""Metrics for presence and absence. Those that rank or cut are NaN in a cell of one class."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

import timesift_core as ts
from timesift_standard.formula import Formula

BINARY = ("cross_entropy",)
_WINDOWS = 101


def midranks(values: ts.Array) -> ts.Array:
    """Ranks from 1 along each row, with ties sharing their mean rank."""
    order = np.argsort(values, axis=1)
    ordered, position = np.take_along_axis(values, order, 1), np.arange(values.shape[1])
    opens, closes = np.ones((2, *values.shape), bool)
    opens[:, 1:] = closes[:, :-1] = ordered[:, 1:] != ordered[:, :-1]
    first = np.maximum.accumulate(np.where(opens, position, 0), axis=1)
    last = np.minimum.accumulate(np.where(closes, position, len(position))[:, ::-1], axis=1)
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, (first + last[:, ::-1]) / 2 + 1, axis=1)
    return ranks


@attrs.frozen
class RocAuc(ts.BatchMetric):
    name = "roc_auc"
    higher_is_better = True
    bounds = (0.0, 1.0)
    heads = BINARY

    def batch(self, y: ts.Array, p: ts.Array) -> ts.Array:
        presences = y.sum(axis=1)
        wins = (midranks(p) * y).sum(axis=1) - presences * (presences + 1) / 2
        return ts.ratio(wins, presences * (y.shape[1] - presences))

    def leave_one_out(self, y: ts.Array, p: ts.Array) -> ts.Array:
        """Deleting a unit removes just the pairs that it is in."""
        presences = y.sum(axis=1, keepdims=True)
        absences, ranks = y.shape[1] - presences, midranks(p)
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

    def batch(self, y: ts.Array, p: ts.Array) -> ts.Array:
        _, counts, real = ts.sweep(y, p)
        return np.asarray((counts.tss * real).max(axis=1))

    def __call__(self, y: Any, p: Any, threshold: float | None = None) -> float:
        """The best TSS over all cuts, or the TSS at `threshold`."""
        if threshold is None:
            return super().__call__(y, p)
        y, p = np.asarray(y, float), np.asarray(p, float)
        if np.isnan(threshold) or not np.isfinite(p).all():
            return np.nan
        return float(ts.Confusion.at(y[y == y], p[y == y], threshold).tss)


def _two_classes(y: ts.Array, scores: ts.Array) -> ts.Array:
    return np.where(np.ptp(y, axis=1) > 0, scores, np.nan)


def _average_precision(y: ts.Array, p: ts.Array) -> ts.Array:
    _, counts, real = ts.sweep(y, p)
    entering = np.diff(np.maximum.accumulate(counts.tp * real, axis=1), axis=1, prepend=0)
    precision = counts.tp / (counts.tp + counts.fp)
    return _two_classes(y, ts.ratio((entering * precision).sum(axis=1), y.sum(axis=1)))


def _boyce(y: ts.Array, p: ts.Array) -> ts.Array:
    low, high = p.min(axis=1, keepdims=True), p.max(axis=1, keepdims=True)
    width = (high - low) / 10
    opens = low + np.arange(_WINDOWS) * ((high - width - low) / (_WINDOWS - 1))
    opens[:, -1:] = high - width
    # Each unit lies in one run of windows; counting the runs' ends spares a [window, unit] table.
    first, past = _passed(opens + width, p, np.less), _passed(opens, p, np.less_equal)
    row = np.arange(len(p))[:, None] * (_WINDOWS + 1)

    def inside(weights: ts.Array | None) -> ts.Array:
        size = len(p) * (_WINDOWS + 1)
        change = np.bincount((row + first).ravel(), weights, size)
        change = change - np.bincount((row + past).ravel(), weights, size)
        return change.reshape(len(p), -1).cumsum(axis=1)[:, :-1]

    units = inside(None)
    filled = units > 0
    share = ts.ratio(inside(y.ravel()), y.sum(axis=1, keepdims=True))
    expected = np.where(filled, ts.ratio(share, units / y.shape[1]), np.inf)
    count = filled.sum(axis=1, keepdims=True)
    a, b = ((ranks - (count + 1) / 2) * filled for ranks in (filled.cumsum(1), midranks(expected)))
    index = ts.ratio((a * b).sum(axis=1), np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1)))
    return _two_classes(y, np.where(count[:, 0] >= 3, index, np.nan))


def _passed(edges: ts.Array, p: ts.Array, before: np.ufunc) -> ts.Array:
    """How many of a row's evenly spaced edges come `before` each prediction."""
    step = (edges[:, -1:] - edges[:, :1]) / (_WINDOWS - 1)
    nearest = (
        np.nan_to_num(ts.ratio(p - edges[:, :1], step)).round().clip(0, _WINDOWS - 1).astype(int)
    )
    return np.asarray(nearest + before(np.take_along_axis(edges, nearest, axis=1), p))


@attrs.frozen
class AtCut:
    """A formula of the contingency table at the cut that a rule finds on the cell itself."""

    formula: Callable[[ts.Confusion], ts.Array]
    rule: str = "youden"

    def __call__(self, y: ts.Array, p: ts.Array) -> ts.Array:
        return _two_classes(y, self.formula(ts.Confusion.at(y, p, ts.batch_cuts(y, p, self.rule))))


def _ets(c: ts.Confusion) -> ts.Array:
    by_chance = (c.tp + c.fp) * (c.tp + c.fn) / (c.tp + c.fp + c.fn + c.tn)
    return ts.ratio(c.tp - by_chance, c.tp + c.fp + c.fn - by_chance)


def _at_cut(
    name: str,
    formula: Callable[[ts.Confusion], ts.Array],
    higher_is_better: bool | None = True,
    bounds: tuple[float, float] = (0, 1),
    rule: str = "youden",
) -> Formula:
    return Formula(name, AtCut(formula, rule), higher_is_better, bounds, BINARY)


def _log_loss(y: ts.Array, p: ts.Array) -> ts.Array:
    return np.asarray(-np.log(np.where(y == 1, p, 1 - p).clip(1e-15)).mean(axis=1))


def _brier(y: ts.Array, p: ts.Array) -> ts.Array:
    return np.asarray(((y - p) ** 2).mean(axis=1))


ALL: list[ts.Metric] = [
    RocAuc(),
    Tss(),
    Formula("average_precision", _average_precision, True, (0, 1), BINARY),
    Formula("boyce", _boyce, True, (-1, 1), BINARY),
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
    Formula("log_loss", _log_loss, False, (0, np.inf), BINARY, needs_probability=True),
    Formula("brier", _brier, False, (0, 1), BINARY, needs_probability=True),
]
