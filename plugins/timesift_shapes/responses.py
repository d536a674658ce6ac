"""A task's responses, beside what they would be expected to be without any predictor."""

import attrs
import numpy as np

import timesift_core as ts

KINDS = ("binary", "proportion", "count", "number", "class")


def offset_of(x: ts.TimesiftMatrix) -> ts.Array:
    return np.reshape(x.roles.get("offset", np.zeros(len(x.units))), (-1, 1))


@attrs.frozen(eq=False)
class Responses:
    """Tables are [unit, response].

    Attributes:
        activation: The head's; each of several classes is a presence of its own.
        y: The null's prediction stands in where a value was not `observed`.
        weights: The user's, by unit, with a mean of 1.
        intercept: The null's for each response, on the scale of the link.
    """

    activation: str
    y: ts.Array
    observed: ts.Array
    weights: ts.Array
    intercept: ts.Array
    null: ts.Array

    @classmethod
    def of(cls, task: ts.Training) -> Responses:
        activation = "sigmoid" if task.head.activation == "softmax" else task.head.activation
        y = task.y.reshape(len(task.y), -1)
        observed = ~np.isnan(y)
        weights = task.roles.get("weights", np.ones(len(y)))
        weights = weights / weights.mean()
        offset = offset_of(task.x)
        mass = (weights @ observed).clip(1e-300)
        intercept = ts.link(activation, weights @ np.nan_to_num(y) / mass)
        if offset.any():
            for at in np.flatnonzero(observed.any(axis=0)):
                own = observed[:, at]
                intercept[at] = ts.intercept_for(
                    activation, y[own, at], weights[own], offset[own, 0]
                )
        null = ts.activate(activation, intercept + offset)
        return cls(activation, np.where(observed, y, null), observed, weights, intercept, null)

    def mean(self, table: ts.Array) -> ts.Array:
        """Each column's, over the units in which that response was observed."""
        mass = (self.weights @ self.observed).clip(1e-300)
        return np.asarray(self.weights @ (table * self.observed) / mass)

    def spread(self, table: ts.Array) -> ts.Array:
        """Each column's sd; infinite if it does not vary, so that dividing by it gives 0."""
        spread = np.sqrt(self.mean((table - self.mean(table)) ** 2))
        varies = spread > 1e-10 * np.abs(self.y).max(axis=0)
        return np.where(varies & self.y.any(axis=0), spread, np.inf)


def as_predictions(values: ts.Array, classes: bool, bounds: ts.Array) -> ts.Array:
    if classes:
        return np.asarray(values / values.sum(axis=1, keepdims=True))
    return values.clip(*bounds)
