"""Brings a response near 1, as the kernels use single precision."""

import attrs
import numpy as np

import timesift_core as ts

ACTIVATIONS = {**ts.CANONICAL, "negative_binomial": "exp", "multinomial": "softmax"}
"""The losses that the solver fits, each with its inverse link."""


def null_mean(loss: str, y: ts.Array, weights: ts.Array, offset: ts.Array | None) -> ts.Array:
    """What a model without predictors expects of each unit."""
    if offset is None:
        return np.full(y.shape, weights @ y / weights.sum())
    activation = ACTIVATIONS[loss]
    return ts.activate(activation, ts.intercept_for(activation, y, weights, offset) + offset)


@attrs.frozen(eq=False)
class ScaledResponse:
    """A response as the kernels take it, with the units along the last axis.

    Attributes:
        offset: Shifted so that the intercept that fits `y` alone also fits beside it.
        residual: The likelihood's slope in the null model's linear predictor.
        unit: What `y`, and so every penalty, was divided by.
        origin: The true linear predictor is `origin + stretch *` that of the kernels.
        excess: 1 / theta on this scale.
    """

    y: ts.Array
    offset: ts.Array
    residual: ts.Array
    unit: float = 1.0
    origin: float = 0.0
    stretch: float = 1.0
    excess: float = 0.0

    @classmethod
    def of(
        cls, y: ts.Array, weights: ts.Array, loss: str, offset: ts.Array | None, theta: float
    ) -> ScaledResponse:
        """From `weights` that sum to one."""
        activation = ACTIVATIONS[loss]
        zeros = np.zeros(len(y))
        if activation == "softmax":
            return cls(y.T, zeros, (y - weights @ y).T)
        if activation == "identity":
            y = y if offset is None else y - offset
            mean = float(weights @ y)
            sd = float(np.sqrt(weights @ (y - mean) ** 2)) or 1.0
            scaled = (y - mean) / sd
            return cls(scaled, zeros, scaled, unit=sd, origin=mean, stretch=sd)
        mean = float(weights @ y)
        lift = 0.0
        if offset is not None:
            alone = float(ts.link(activation, np.asarray(mean)))
            lift = ts.intercept_for(activation, y, weights, offset) - alone
        shifted = zeros if offset is None else offset + lift
        expected = null_mean(loss, y, weights, offset)
        if activation == "sigmoid":
            return cls(y, shifted, y - expected, origin=lift)
        residual = (y - expected) / (1 + expected / theta) / mean
        origin = lift + float(np.log(mean))
        return cls(y / mean, shifted, residual, unit=mean, origin=origin, excess=mean / theta)
