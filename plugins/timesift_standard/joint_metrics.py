"""Metrics that read all responses at once: a community's composition, or a unit's class."""

import attrs
import numpy as np

import timesift_core as ts
from timesift_standard.formula import WEIGHTED, mean


class JointMetric(ts.BatchMetric):
    """Scores [cell, unit, variable] arrays."""

    scope: ts.Scope = "all"
    roles: tuple[str, ...] = WEIGHTED
    gives_way = True


@attrs.frozen
class BrayCurtis(JointMetric):
    """The mean dissimilarity of a unit's observed and predicted community.

    It goes by the responses that were surveyed there, and is 0 where both are empty.
    """

    name = "bray_curtis"
    higher_is_better = False
    bounds = (0.0, 1.0)
    heads = ("binary", "proportion", "count", "abundance")
    needs_probability = True

    def batch(self, y: ts.Array, p: ts.Array, weights: ts.Array | None = None) -> ts.Array:
        apart = np.nansum(np.abs(y - p), axis=2)
        return mean(np.nan_to_num(ts.ratio(apart, np.nansum(y + p, axis=2))), weights)


@attrs.frozen
class ClassLogLoss(JointMetric):
    name = "class_log_loss"
    higher_is_better = False
    bounds = (0.0, np.inf)
    heads = ("class",)
    needs_probability = True

    def batch(self, y: ts.Array, p: ts.Array, weights: ts.Array | None = None) -> ts.Array:
        return mean(-np.log((y * p).sum(axis=2).clip(1e-15)), weights)


@attrs.frozen
class BrierSkill(JointMetric):
    """The share of the squared error that is saved, against the training sets' class shares.

    Unlike a log loss, it is not swamped by one class that a fold has never seen.
    """

    name = "brier_skill"
    higher_is_better = True
    bounds = (-np.inf, 1.0)
    heads = ("class",)
    roles = (*WEIGHTED, "null")
    needs_probability = True

    def batch(
        self,
        y: ts.Array,
        p: ts.Array,
        weights: ts.Array | None = None,
        null: ts.Array | None = None,
    ) -> ts.Array:
        if null is None:
            null = mean(y, None if weights is None else weights[..., None])[:, None]
        own, without = (mean(((y - each) ** 2).sum(axis=2), weights) for each in (p, null))
        return 1 - ts.ratio(own, without)


def _hits(y: ts.Array, p: ts.Array) -> ts.Array:
    """[cell, unit, class] credit for calling the true class. Tied classes share the call."""
    called = p == p.max(axis=2, keepdims=True)
    return np.asarray(y * called / called.sum(axis=2, keepdims=True))


@attrs.frozen
class ClassAccuracy(JointMetric):
    name = "class_accuracy"
    higher_is_better = True
    bounds = (0.0, 1.0)
    heads = ("class",)
    by_rank = True

    def batch(self, y: ts.Array, p: ts.Array, weights: ts.Array | None = None) -> ts.Array:
        return mean(_hits(y, p).sum(axis=2), weights)


@attrs.frozen
class BalancedAccuracy(ClassAccuracy):
    """The mean recall of the classes that occur."""

    name = "balanced_accuracy"

    def batch(self, y: ts.Array, p: ts.Array, weights: ts.Array | None = None) -> ts.Array:
        cases = y if weights is None else y * weights[..., None]
        recall = ts.ratio(_hits(cases, p).sum(axis=1), cases.sum(axis=1))
        return np.asarray(np.nanmean(recall, axis=1))


ALL: list[ts.Metric] = [
    BrayCurtis(),
    BrierSkill(),
    ClassLogLoss(),
    ClassAccuracy(),
    BalancedAccuracy(),
]
