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


@attrs.frozen(slots=False)
class PooledFormula(Formula):
    """One that scores each fold only when asked, as in "r_squared:scope=cell"."""

    scope: ts.Scope = ts.setting("pooled", among=BY_RESPONSE)


def mean(values: ts.Array, weights: ts.Array | None) -> ts.Array:
    """Each cell's mean over its units."""
    if weights is None:
        return np.asarray(values.mean(axis=1))
    return np.asarray((values * weights).sum(axis=1) / weights.sum(axis=1))
