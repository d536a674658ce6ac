"""The range that the presences span in each column, and the learner that predicts it."""

import attrs
import numpy as np

import timesift_core as ts
from timesift_sdm.glm import too_wide


@attrs.frozen(eq=False)
class Box:
    """`limits` has a row of lower and a row of upper bounds."""

    limits: ts.Array

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        return np.asarray(inside(x.flat(), self.limits), float)


def limits_of(presences: ts.Array, quantile: float) -> ts.Array:
    return np.asarray(np.quantile(presences, [quantile, 1 - quantile], axis=0))


def inside(table: ts.Array, limits: ts.Array) -> ts.Array:
    low, high = limits
    return np.asarray(((table >= low) & (table <= high)).all(axis=1))


@attrs.frozen(kw_only=True)
class envelope(ts.BaseLearner):
    """1 where every column is within the presences' range, less `quantile` at each end."""

    name = "envelope"
    kinds = ("binary",)
    losses = ("cross_entropy",)
    output = "suitability"
    releases_gil = True
    model = Box

    quantile: float = ts.setting(0.025, 0, 0.5)

    def objection(self, x: ts.TimesiftMatrix) -> str | None:
        # With more, nearly every unit is outside in some column.
        return too_wide(x, 200)

    def fit(self, task: ts.Training) -> Box:
        return Box(limits_of(task.x.flat()[task.y == 1], self.quantile))
