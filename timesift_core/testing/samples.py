"""Small planted data for the checks."""

from typing import Any

import numpy as np

from timesift_core.contracts.head import Head
from timesift_core.data.arrays import Array, expit
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.registry.lookup import as_head

HEADS = {"cross_entropy": "presence_absence", "squared_error": "continuous", "poisson": "count"}


class ConformanceError(AssertionError):
    """A plugin breaks its contract. The message says what to change."""


def require(holds: Any, plugin: Any, advice: str) -> None:
    if not holds:
        raise ConformanceError(f"{plugin.name}: {advice}")


def head_for(loss: str) -> Head:
    return as_head(HEADS[loss])


def planted(loss: str, units: int = 90, seed: int = 0) -> tuple[TimesiftMatrix, Array, Array]:
    """A matrix, two responses that rise with the same bins, and their true means."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(units, 6, 1))
    driver = values[:, [1, 4], 0] + values.mean(axis=1)
    names = [f"u{at:03}" for at in range(units)]
    x = TimesiftMatrix(
        values, names, [f"b{at}" for at in range(6)], ["mean"], "week", bin_days=np.full(6, 7.0)
    )
    if loss == "cross_entropy":
        mean = expit(2 * driver - 1.2)
        return x, rng.binomial(1, mean).astype(float), mean
    if loss == "poisson":
        mean = np.exp(1.5 + driver / 2)
        return x, rng.poisson(mean).astype(float), mean
    return x, rng.normal(3 * driver - 10), 3 * driver - 10
