"""The response head: what kind of thing is predicted."""

from abc import abstractmethod
from functools import cached_property
from typing import Literal, Protocol, Self, cast

import numpy as np
import pandas as pd
lazy from scipy.optimize import brentq

from timesift_core.contracts.plugin import Plugin
from timesift_core.data.arrays import Array, expit
from timesift_core.data.errors import PluginError
from timesift_core.data.roles import Roles, only

Activation = Literal["sigmoid", "identity", "exp", "softmax"]

CANONICAL = {"cross_entropy": "sigmoid", "squared_error": "identity", "poisson": "exp"}
"""The activation under which each standard loss is a generalised linear model."""
USUAL_KIND = {"cross_entropy": "binary", "squared_error": "number", "poisson": "count"}


def _kind_by_loss(head: Head) -> str:
    if head.loss not in USUAL_KIND:
        raise PluginError(f"The response {head.name!r} has a loss of its own. Declare its `kind`.")
    if head.loss == "cross_entropy" and np.any(head.valid(np.array([0.25, 0.5]))):
        return "proportion"
    return USUAL_KIND[head.loss]


class Head(Plugin, Protocol):
    """Reads and checks a response, weighs its cases, and says what a good prediction is.

    Attributes:
        kind: "binary", "proportion", "count", "number", "class" or a new one. Learners and
            metrics declare the kinds that they suit. A standard loss implies one.
        loss: What learners minimise: "cross_entropy", "squared_error", "poisson", or the name of
            the head's own `cost`.
        activation: What turns a linear predictor into a prediction.
        bounds: The lowest and highest valid prediction.
        clips: Whether a prediction outside `bounds` is moved inside, and not an error.
        default_metric: The metric that scores a run unless another is named.
        expects: The valid values in words, for error messages.
        roles: Further columns of the outcome, such as an event flag. Fits and metrics get them,
            and predictions never do.
    """

    loss: str
    activation: Activation
    default_metric: str
    kind: str = cast(str, cached_property(_kind_by_loss))
    bounds: tuple[float, float] = (-np.inf, np.inf)
    clips: bool = False
    expects: str = "finite numbers"
    roles: tuple[str, ...] = ()

    def read(self, table: pd.DataFrame) -> pd.DataFrame:
        """The user's response columns as numbers; for kind "class", a 0/1 column per class."""
        return table

    @abstractmethod
    def valid(self, y: Array) -> Array:
        """Which of one variable's observed values are acceptable."""

    def weights(self, y: Array) -> Array:
        """A positive weight for each of one variable's training values."""
        return np.ones(len(y))

    def scorable(self, train: Array, test: Array) -> bool:
        """Whether a cell with these observed values can be scored."""
        return all(len(side) > 1 and side.min() < side.max() for side in (train, test))

    def null(self, y: Array, weights: Array) -> float:
        """The prediction that ignores all predictors, from one variable's training values.

        A head with `roles` takes them as further keywords.
        """
        return float(y @ weights / weights.sum())

    def cost(self, y: Array, p: Array) -> tuple[Array, Array]:
        """Each unit's loss for one variable, and the slope of their sum in each prediction.

        A head with `roles` takes them as further keywords.
        """
        if self.loss not in CANONICAL:
            raise PluginError(f"The response {self.name!r} must write `cost` for its own loss.")
        return standard_cost(self.loss, y, p)

    def settled(self, y: Array, p: Array, weights: Array | None = None) -> Self:
        """The head with any free parameter of its loss, such as a dispersion, fitted to these.

        A learner that follows `cost` calls this for each variable as its predictions improve.
        """
        return self


type HeadLike = Head | type[Head] | str
"""A head, or its name with any settings."""


def null_of(head: Head, y: Array, weights: Array, roles: Roles) -> float:
    """`null`, for a head whose own may take roles."""
    own = {} if type(head).null is Head.null else only(roles, head.roles)
    return head.null(y, weights, **own)


def standard_cost(loss: str, y: Array, p: Array) -> tuple[Array, Array]:
    if loss == "cross_entropy":
        p = p.clip(1e-7, 1 - 1e-7)
        return -y * np.log(p) - (1 - y) * np.log1p(-p), (p - y) / (p * (1 - p))
    if loss == "poisson":
        p = np.maximum(p, np.finfo(float).eps)
        return p - y * np.log(p), 1 - y / p
    return (p - y) ** 2, 2 * (p - y)


def activate(activation: str, eta: Array) -> Array:
    """Apply a head's "sigmoid", "identity", "exp" or "softmax" activation.

    Returns:
        The linear predictor `eta` on the scale of the response. Softmax runs along the last axis.

    Examples:
        >>> ts.activate("sigmoid", np.zeros(2)).tolist()
        [0.5, 0.5]
    """
    if activation == "sigmoid":
        return expit(eta)
    if activation == "exp":
        return np.asarray(np.exp(np.minimum(eta, 300)))
    if activation == "softmax":
        odds = np.exp(eta - eta.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
    return eta


def link(activation: str, p: Array) -> Array:
    """The inverse of `activate`.

    Returns:
        Predictions on the scale of the linear predictor, finite at the ends of their range too.

    Examples:
        >>> ts.link("exp", np.array([1, np.e])).tolist()
        [0.0, 1.0]
    """
    if activation == "sigmoid":
        inside = np.clip(p, 1e-12, 1 - 1e-12)
        return np.asarray(np.log(inside / (1 - inside)))
    return p if activation == "identity" else np.asarray(np.log(np.maximum(p, 1e-300)))


def intercept_for(activation: str, y: Array, weights: Array, offset: Array) -> float:
    """The constant that, beside an offset, gives predictions the weighted mean of `y`.

    Returns:
        The constant on the scale of the link.

    Examples:
        >>> ts.intercept_for("exp", np.array([2, 6]), np.ones(2), np.log([2, 6]))
        0.0
    """
    mean = np.average(y, weights=weights)
    if activation == "identity":
        return float(mean - np.average(offset, weights=weights))
    if activation != "sigmoid":
        return float(link(activation, mean / np.average(np.exp(offset), weights=weights)))
    goal = np.clip(mean, 1e-9, 1 - 1e-9)
    reach = 25 + np.abs(offset).max()
    return float(
        brentq(lambda c: np.average(expit(c + offset), weights=weights) - goal, -reach, reach)
    )
