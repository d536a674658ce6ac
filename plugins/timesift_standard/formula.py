"""A metric that is one formula over [cell, unit] arrays."""

from collections.abc import Callable

import attrs
import numpy as np

import timesift_core as ts


@attrs.frozen(slots=False)
class Formula(ts.BatchMetric):
    name: str
    function: Callable[[ts.Array, ts.Array], ts.Array] = attrs.field(repr=False)
    higher_is_better: bool | None
    bounds: tuple[float, float] = (0.0, np.inf)
    heads: tuple[str, ...] = ("squared_error", "poisson")
    needs_probability: bool = False

    def batch(self, y: ts.Array, p: ts.Array) -> ts.Array:
        return self.function(y, p)
