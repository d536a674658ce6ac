"""A network before training: the sizes and the scaling of its inputs and outputs."""

from collections.abc import Mapping
from typing import Self

import attrs
import numpy as np
lazy from scipy.optimize import brentq

import timesift_core as ts

_MEAN_KINDS = ("binary", "proportion", "count", "number", "class")
"""The kinds of response whose predictions are on the scale of `y`."""


@attrs.frozen
class Shape:
    """The sizes that a module is built for.

    Attributes:
        bins: The record is [unit, bins, channels].
        static: The static predictors are [unit, static]; there may be none.
        outputs: The module returns [unit, outputs]: a number for each response, or each class.
    """

    bins: int
    channels: int
    static: int
    outputs: int


@attrs.frozen(eq=False)
class Blueprint:
    """All of a network but its module and its tensors.

    Attributes:
        centre: The mean of each channel, then of each static predictor, and `spread` their sd.
        origin: Per response, the linear predictor at an output of 0, and `unit` its step at 1.
        seed: Of all that the module draws, from its building on.
    """

    activation: str
    centre: ts.Array
    spread: ts.Array
    origin: ts.Array
    unit: ts.Array
    seed: int = 0

    @classmethod
    def for_task(cls, task: ts.Training, seed: int) -> Self:
        centre, spread = _input_scale(task.x)
        origin, unit = np.transpose([_output_scale(each) for each in observed(task)])
        return cls(task.head.activation, centre, spread, origin, unit, seed)

    def shape_for(self, x: ts.TimesiftMatrix) -> Shape:
        return Shape(len(x.bins), len(x.channels), len(x.static_names), len(self.unit))

    def inputs(self, x: ts.TimesiftMatrix) -> tuple[ts.Array, ts.Array]:
        """The standardised [unit, bin, channel] record and [unit, column] static predictors."""
        channels = len(x.channels)
        record = (x.values - self.centre[:channels]) / self.spread[:channels]
        static = (_static(x) - self.centre[channels:]) / self.spread[channels:]
        return record.astype(np.float32), static.astype(np.float32)


def offset_of(x: ts.TimesiftMatrix) -> ts.Array:
    return x.roles.get("offset", np.zeros(len(x.units)))


def _static(x: ts.TimesiftMatrix) -> ts.Array:
    return np.empty((len(x.units), 0)) if x.static is None else x.static


def _input_scale(x: ts.TimesiftMatrix) -> tuple[ts.Array, ts.Array]:
    """Fixed channels, such as the calendar's, are left as they are."""
    centre = _static(x).mean(axis=0)
    spread = _static(x).std(axis=0)
    if x.bins:
        centre = np.r_[x.values.mean(axis=(0, 1)), centre]
        spread = np.r_[x.values.std(axis=(0, 1)), spread]
    fixed = np.isin([*x.channels, *x.static_names], x.fixed_channels)
    return np.where(fixed, 0, centre), np.where(fixed | (spread < 1e-8), 1, spread)


@attrs.frozen(eq=False)
class Variable:
    """One response at the units where it counts.

    Attributes:
        rows: The positions of those units.
        roles: The head's further columns.
    """

    head: ts.Head
    rows: ts.Array
    y: ts.Array
    weights: ts.Array
    offset: ts.Array
    roles: Mapping[str, ts.Array]


def observed(task: ts.Training) -> list[Variable]:
    offset = offset_of(task.x)
    variables = []
    for y, weights in zip(task.y.T, task.weights.T):
        rows = np.flatnonzero(weights)
        roles = {name: task.roles[name][rows] for name in task.head.roles}
        variables.append(Variable(task.head, rows, y[rows], weights[rows], offset[rows], roles))
    return variables


def _output_scale(variable: Variable) -> tuple[float, float]:
    """An output of 0 is about the best constant, and a step of 1 is of the response's own size."""
    if not len(variable.y):
        return 0, 1
    origin = _mean_level(variable) if variable.head.kind in _MEAN_KINDS else _best_level(variable)
    if origin is None or variable.head.activation != "identity":
        return origin or 0, 1
    variance = np.average((variable.y - variable.offset - origin) ** 2, weights=variable.weights)
    return origin, float(np.sqrt(variance)) or 1


def _mean_level(variable: Variable) -> float:
    activation = variable.head.activation
    y = variable.y if activation == "identity" else variable.y.clip(1e-6)
    if variable.offset.any():
        return ts.intercept_for(activation, y, variable.weights, variable.offset)
    if variable.head.kind == "binary":
        return 0
    return float(ts.link(activation, np.average(y, weights=variable.weights)))


def _best_level(variable: Variable) -> float | None:
    """For a kind whose predictions need be no mean of `y`, such as hazards.

    None where the cost prefers no level, or under the identity none among the values of `y`.
    """

    def pull(level: float) -> float:
        p = ts.activate(activation, level + variable.offset)
        slopes = variable.weights * variable.head.cost(variable.y, p, **variable.roles)[1]
        return float(slopes.sum() / np.abs(slopes).sum())

    activation = variable.head.activation
    reach = variable.y - variable.offset if activation == "identity" else np.array([-20, 20])
    with np.errstate(all="ignore"):
        if pull(reach.min()) < -1e-6 and pull(reach.max()) > 1e-6:
            return float(brentq(pull, reach.min(), reach.max()))
    return None
