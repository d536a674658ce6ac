"""A metric that is one formula over [cell, unit] arrays."""

from collections.abc import Callable

import attrs
import numpy as np

import timesift_core as ts

NUMERIC = ("number", "count", "proportion")
WEIGHTED = ("weights",)
BY_RESPONSE = ("cell", "pooled")


@attrs.frozen(slots=False)
class Formula(ts.BatchMetric):
    """Its `scope` is a setting, as in "rmse:scope=pooled"."""

    name: str
    function: Callable[..., ts.Array] = attrs.field(repr=False)
    higher_is_better: bool | None
    bounds: tuple[float, float] = (0.0, np.inf)
    heads: tuple[str, ...] = NUMERIC
    needs_probability: bool = False
    roles: tuple[str, ...] = ()
    by_rank: bool | None = None
    scope: ts.Scope = ts.setting("cell", among=BY_RESPONSE)

    def batch(self, y: ts.Array, p: ts.Array, **roles: ts.Array) -> ts.Array:
        return self.function(y, p, **roles)

    def leave_one_out(self, y: ts.Array, p: ts.Array) -> ts.Array:
        """By the function's own short cut, if it has one."""
        short_cut: Callable[..., ts.Array] | None = getattr(self.function, "leave_one_out", None)
        return short_cut(y, p) if short_cut else super().leave_one_out(y, p)


@attrs.frozen
class MeanOf:
    """The mean of each unit's loss."""

    loss: Callable[[ts.Array, ts.Array], ts.Array]

    def __call__(self, y: ts.Array, p: ts.Array, weights: ts.Array | None = None) -> ts.Array:
        return mean(self.loss(y, p), weights)

    def leave_one_out(self, y: ts.Array, p: ts.Array) -> ts.Array:
        losses = self.loss(y, p)
        return ts.ratio(losses.sum(axis=1, keepdims=True) - losses, np.array(y.shape[1] - 1))


@attrs.frozen(slots=False)
class PooledFormula(Formula):
    """One that scores each fold only when asked, as in "r_squared:scope=cell"."""

    scope: ts.Scope = ts.setting("pooled", among=BY_RESPONSE)


def mean(values: ts.Array, weights: ts.Array | None) -> ts.Array:
    """Each cell's mean over its units."""
    if weights is None:
        return np.asarray(values.mean(axis=1))
    return np.asarray((values * weights).sum(axis=1) / weights.sum(axis=1))
