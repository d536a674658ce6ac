"""The response head: what kind of thing is predicted."""

from abc import abstractmethod
from typing import Literal, Protocol, TypeAlias

import numpy as np

from timesift_core.contracts.plugin import Plugin
from timesift_core.data.arrays import Array, expit

Loss = Literal["cross_entropy", "squared_error", "poisson"]
Activation = Literal["sigmoid", "identity", "exp"]

CANONICAL = {"cross_entropy": "sigmoid", "squared_error": "identity", "poisson": "exp"}
"""The activation under which each loss is a generalised linear model."""
_KINDS = {"cross_entropy": "binary", "squared_error": "number", "poisson": "count"}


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

    @property
    def kind(self) -> str:
        """What the values are: "binary", "number" or "count"."""
        return _KINDS[self.loss]

    @abstractmethod
    def valid(self, y: Array) -> Array:
        """Which of one variable's observed values are acceptable."""

    def weights(self, y: Array) -> Array:
        """A positive weight for each of one variable's training values."""
        return np.ones(len(y))

    def scorable(self, train: Array, test: Array) -> bool:
        """Whether a cell with these observed values can be scored."""
        return all(len(side) > 1 and side.min() < side.max() for side in (train, test))


HeadLike: TypeAlias = Head | type[Head] | str
"""A head or its name."""


def activate(activation: str, eta: Array) -> Array:
    """Apply a head's "sigmoid", "identity" or "exp" activation.

    Returns:
        The linear predictor `eta` on the scale of the response.

    Examples:
        >>> ts.activate("sigmoid", np.zeros(2)).tolist()
        [0.5, 0.5]
    """
    if activation == "sigmoid":
        return expit(eta)
    if activation == "exp":
        return np.asarray(np.exp(np.minimum(eta, 300)))
    return eta


def loss_and_slope(loss: str, y: Array, p: Array) -> tuple[float, Array]:
    """The mean loss of predictions on the response's scale, and its gradient in them."""
    if loss == "cross_entropy":
        p = p.clip(1e-7, 1 - 1e-7)
        values = -np.log(np.where(y == 1, p, 1 - p))
        slope = (p - y) / (p * (1 - p))
    elif loss == "poisson":
        p = np.maximum(p, np.finfo(float).eps)
        values = p - y * np.log(p)
        slope = 1 - y / p
    else:
        values = (p - y) ** 2
        slope = 2 * (p - y)
    return float(values.mean()), slope / len(y)
