"""The response head: what kind of thing is predicted."""

from abc import abstractmethod
from typing import Literal, Protocol

import numpy as np

from timesift_core.contracts.plugin import Plugin
from timesift_core.data.arrays import Array, expit

Loss = Literal["cross_entropy", "squared_error", "poisson"]
Activation = Literal["sigmoid", "identity", "exp"]

CANONICAL = {"cross_entropy": "sigmoid", "squared_error": "identity", "poisson": "exp"}
"""The activation under which each loss is a generalised linear model."""


class Head(Plugin, Protocol):
    """Checks a response, weighs its cases, and says which cells can be scored.

    Attributes:
        loss: What learners minimise.
        activation: What turns a linear predictor into a prediction.
        bounds: The lowest and highest valid prediction.
        clips: Whether a prediction outside `bounds` is moved inside, and not an error.
        default_metric: The metric that scores a run unless another is named.
        expects: The valid values in words, for error messages.
    """

    loss: Loss
    activation: Activation
    default_metric: str
    bounds: tuple[float, float] = (-np.inf, np.inf)
    clips: bool = False
    expects: str = "finite numbers"

    @abstractmethod
    def valid(self, y: Array) -> Array:
        """Which of one variable's observed values are acceptable."""

    def weights(self, y: Array) -> Array:
        """A positive weight for each of one variable's training values."""
        return np.ones(len(y))

    def scorable(self, train: Array, test: Array) -> bool:
        """Whether a cell with these observed values can be scored."""
        return all(len(side) > 1 and side.min() < side.max() for side in (train, test))


def activate(activation: str, eta: Array) -> Array:
    """A linear predictor on the scale of the response."""
    if activation == "sigmoid":
        return expit(eta)
    return np.exp(np.minimum(eta, 300)) if activation == "exp" else eta


def loss_and_slope(loss: str, y: Array, p: Array) -> tuple[float, Array]:
    """The mean loss of predictions on the response's scale, and its gradient in them."""
    if loss == "cross_entropy":
        p = p.clip(1e-7, 1 - 1e-7)
        values, slope = -np.log(np.where(y == 1, p, 1 - p)), (p - y) / (p * (1 - p))
    elif loss == "poisson":
        p = np.maximum(p, np.finfo(float).eps)
        values, slope = p - y * np.log(p), 1 - y / p
    else:
        values, slope = (p - y) ** 2, 2 * (p - y)
    return float(values.mean()), slope / len(y)
