"""Users' plugins may be annotated with names that only a type checker imports."""

from typing import TYPE_CHECKING

import attrs
import numpy as np
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, TransformerMixin
from torch import nn

import timesift_core as ts
from timesift_torch import network

if TYPE_CHECKING:
    from numpy.typing import NDArray

X = ts.TimesiftMatrix.from_array(np.eye(8))
Y = np.arange(8.0)


def fit_mean(x: NDArray, y: NDArray) -> NDArray:
    return y.mean(axis=0)


def predict_mean(mean: NDArray, x: NDArray) -> NDArray:
    return np.full(len(x.units), mean)


@attrs.frozen
class Mean(ts.BaseLearner):
    name = "annotated_mean"

    unused: NDArray | None = None

    def fit(self, task: NDArray):
        return Level(task.y.mean())


class Level(float):
    def predict(self, x: NDArray) -> NDArray:
        return np.full(len(x.units), self)


class Doubled(TransformerMixin, BaseEstimator):
    def fit(self, x: NDArray, y: NDArray | None = None):
        return self

    def transform(self, x: NDArray) -> NDArray:
        return 2 * x


class Flat(nn.Linear):
    def forward(self, record: NDArray) -> NDArray:
        return 0 * super().forward(record.flatten(1))


def test_learners_of_every_form_fit():
    for learner in (
        ts.learner("annotated", fit_mean, predict_mean),
        Mean(),
        ts.pipeline(Doubled(), Mean()),
        network("annotated_network", lambda shape: Flat(shape.bins, 1), epochs=1),
    ):
        assert_allclose(ts.fit_learner(learner, X, Y, "continuous").predict(X), 3.5)


def test_a_metric_scores():
    def worst_error(y: NDArray, p: NDArray) -> float:
        return np.abs(y - p).max()

    ts.register_metric("worst_error", worst_error, higher_is_better=False)
    assert ts.worst_error(Y, Y + 2) == 2
