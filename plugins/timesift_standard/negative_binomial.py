"""The head for counts that vary more than Poisson's do."""

from typing import Self

import attrs
import numpy as np
lazy from scipy.optimize import minimize_scalar
lazy from scipy.special import gammaln

import timesift_core as ts
from timesift_standard.heads import Count

_THETA_RANGE = (1e-3, 1e5)


@attrs.frozen
class NegativeBinomial(Count):
    """Counts whose variance is `mean + mean**2 / theta`.

    Args:
        theta: By default it is estimated for each response in each fit, by maximum likelihood.
    """

    name = "negative_binomial"
    loss = "negative_binomial"
    gives_way = True

    theta: float | None = ts.setting(None, *_THETA_RANGE)

    def settled(self, y: ts.Array, p: ts.Array, weights: ts.Array | None = None) -> Self:
        if self.theta is not None:
            return self

        def loss(log_theta: float) -> float:
            return float(np.average(_cost(y, p, np.exp(log_theta))[0], weights=weights))

        low, high = np.log(_THETA_RANGE)
        found = minimize_scalar(loss, bounds=(low, high), options={"xatol": 1e-7})
        return attrs.evolve(self, theta=float(np.exp(found.x)))

    def cost(self, y: ts.Array, p: ts.Array) -> tuple[ts.Array, ts.Array]:
        """The negative log-likelihood; at the best `theta` for these predictions, if it is free."""
        return _cost(y, p, self.theta or self.settled(y, p).theta or np.nan)


def _cost(y: ts.Array, p: ts.Array, theta: float) -> tuple[ts.Array, ts.Array]:
    p = np.maximum(p, 1e-10)
    ways = gammaln(y + theta) - gammaln(theta) - gammaln(y + 1)
    costs = theta * np.log1p(p / theta) + y * np.log1p(theta / p) - ways
    return costs, (p - y) / (p + p * p / theta)
