"""Small planted data for the checks."""

from typing import NamedTuple

import attrs
import numpy as np

from timesift_core.contracts.head import Head
from timesift_core.data.arrays import Array, expit
from timesift_core.data.errors import PluginError
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.registry.resolving import all_heads


class Sample(NamedTuple):
    """A matrix, two responses that rise with the same bins, and their true means."""

    x: TimesiftMatrix
    y: Array
    mean: Array


def head_for(loss: str) -> Head:
    """The plainest registered head that has this loss."""
    for head in all_heads():
        if head.loss == loss:
            return head
    raise PluginError(f"No usable pack offers a response with the {loss} loss to check with.")


def planted(loss: str, units: int = 90, seed: int = 0) -> Sample:
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(units, 6, 1))
    driver = values[:, [1, 4], 0] + values.mean(axis=1)
    names = [f"u{at:03}" for at in range(units)]
    x = TimesiftMatrix.from_array(values, names, [f"b{at}" for at in range(6)], ["mean"], "week")
    x = attrs.evolve(x, bin_days=np.full(6, 7.0))
    if loss == "cross_entropy":
        mean = expit(2 * driver - 1.2)
        return Sample(x, rng.binomial(1, mean).astype(float), mean)
    if loss == "poisson":
        mean = np.exp(1.5 + driver / 2)
        return Sample(x, rng.poisson(mean).astype(float), mean)
    mean = 3 * driver - 10
    return Sample(x, rng.normal(mean), mean)
