"""A network before training: its architecture, and the scaling of its inputs and outputs."""

from typing import Any, Self

import attrs
import numpy as np

import timesift_core as ts


@attrs.frozen(eq=False)
class Blueprint:
    """All of a network but its tensors.

    Attributes:
        shape: The architecture's settings.
        centre: The mean of each channel, then of each static predictor, and `spread` their sd.
        origin: Per response, the linear predictor at an output of 0, and `unit` its step at 1.
    """

    architecture: str
    shape: dict[str, Any]
    activation: str
    centre: ts.Array
    spread: ts.Array
    origin: ts.Array
    unit: ts.Array

    @classmethod
    def for_task(cls, task: ts.Training, architecture: str, shape: dict[str, Any]) -> Self:
        centre, spread = _input_scale(task.x)
        origin, unit = _output_scale(task.y, task.head.activation)
        return cls(architecture, shape, task.head.activation, centre, spread, origin, unit)

    def inputs(self, x: ts.TimesiftMatrix) -> tuple[ts.Array, ts.Array]:
        """The standardised [unit, bin, channel] record and [unit, column] static predictors."""
        channels = len(x.channels)
        record = (x.values - self.centre[:channels]) / self.spread[:channels]
        static = (_static(x) - self.centre[channels:]) / self.spread[channels:]
        return record.astype(np.float32), static.astype(np.float32)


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


def _output_scale(y: ts.Array, activation: str) -> tuple[ts.Array, ts.Array]:
    observed = np.ma.masked_invalid(y)
    responses = y.shape[1]
    if activation == "identity":
        sd = observed.std(axis=0).filled(1)
        return observed.mean(axis=0).filled(0), np.where(sd > 0, sd, 1)
    if activation == "exp":
        return np.log(observed.mean(axis=0).filled(1).clip(1e-6)), np.ones(responses)
    return np.zeros(responses), np.ones(responses)
