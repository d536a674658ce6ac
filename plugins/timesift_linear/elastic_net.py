"""The elastic net learner."""

from statistics import NormalDist

import attrs
import numpy as np

import timesift_core as ts
from timesift_linear.path import penalised_path

SQUARE_PENALTY = 3.0
"""Keeps AUC level on linear signals, where a factor of 1.6 costs up to 0.03 at coarse grains."""
CURVED_PENALTY = 1.3
"""For a square that tracks the response beyond what chance gives among so many columns."""


@attrs.frozen(eq=False)
class NetModel:
    """A linear predictor in the centred `columns` of the flat matrix and their squares.

    Attributes:
        penalty: The chosen λ; NaN if the response was too rare to fit and the mean is predicted.
        converged: False if the path was cut short.
    """

    activation: str
    intercept: float
    columns: ts.Array = attrs.Factory(lambda: np.empty(0, int))
    centre: ts.Array = attrs.Factory(lambda: np.empty(0))
    linear: ts.Array = attrs.Factory(lambda: np.empty(0))
    square: ts.Array = attrs.Factory(lambda: np.empty(0))
    penalty: float = np.nan
    converged: bool = True

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        centred = x.flat()[:, self.columns] - self.centre
        terms = centred * (self.linear + self.square * centred)
        return ts.activate(self.activation, self.intercept + terms.sum(axis=1))


@attrs.frozen(kw_only=True)
class elasticnet(ts.BaseLearner):
    """A penalised GLM over every bin and channel, its penalty chosen on inner folds.

    Args:
        alpha: The lasso's share of the penalty; 0 is ridge regression.
        squares: Also offer each column's square, centred first so that units do not matter.
        s: "lambda.1se", the largest penalty within a standard error of the best, or "lambda.min".
        patience: Leave the path once held-out deviance has stayed a standard error above its
            minimum for this many steps; 0 walks all of it.
    """

    name = "elasticnet"
    weighted = True
    releases_gil = True
    model = NetModel

    alpha: float = ts.setting(0.5, 0, 1)
    n_inner: int = ts.setting(10, 2)
    squares: bool = ts.setting(True, among=(True, False))
    s: str = ts.setting("lambda.1se", among=("lambda.1se", "lambda.min"))
    n_lambda: int = ts.setting(100, 2, 10_000)
    tol: float = ts.setting(1e-8, 0, 1)
    patience: int = ts.setting(5, 0)

    def fit(self, task: ts.Training) -> NetModel:
        y = task.y
        loss = task.head.loss
        folds = ts.inner_folds(y, self.n_inner, task.seed, task.groups)
        if not _can_validate(y, folds, loss):
            return NetModel("identity", float(y.mean()))
        flat = task.x.flat()
        centre = flat.mean(axis=0)
        width = len(centre)
        powers = 2 if self.squares else 1
        columns = np.empty((powers * width, len(y)))
        np.subtract(flat.T, centre[:, None], out=columns[:width])
        penalty = np.ones(len(columns))
        if self.squares:
            np.square(columns[:width], out=columns[width:])
            penalty[width:] = _square_penalties(columns[width:], y)
        path = penalised_path(
            columns,
            y,
            task.weights,
            loss,
            self.alpha,
            folds=folds,
            penalty=penalty,
            n_lambda=self.n_lambda,
            tol=self.tol,
            patience=self.patience,
        )
        point = path.choose(self.s)
        beta = np.zeros((2, width))
        beta[:powers] = path.coefficients(point).reshape(powers, width)
        used = np.flatnonzero(beta.any(axis=0))
        linear, square = beta[:, used]
        return NetModel(
            activation=ts.CANONICAL[loss],
            intercept=float(path.intercepts[point]),
            columns=used,
            centre=centre[used],
            linear=linear,
            square=square,
            penalty=float(path.lambdas[point]),
            converged=path.converged,
        )


def _square_penalties(squares: ts.Array, y: ts.Array) -> ts.Array:
    """Each square's factor, lower where its correlation with `y` passes a Bonferroni test."""
    spread = np.einsum("cu,cu->c", squares, squares) / len(y) - squares.mean(axis=1) ** 2
    covariance = np.einsum("cu,u->c", squares, y - y.mean())
    limit = NormalDist().inv_cdf(0.005 / len(squares)) ** 2 * len(y) * y.var()
    return np.where(covariance**2 > limit * spread, CURVED_PENALTY, SQUARE_PENALTY)


def _can_validate(y: ts.Array, folds: ts.Array, loss: str) -> bool:
    """Whether there are inner folds, each leaving two units of either class to train on."""
    if folds.max() < 2:
        return False
    if loss != "cross_entropy":
        return True
    by_class = (np.bincount(folds, flags) for flags in (y, 1 - y))
    return all(each.sum() - each.max() >= 2 for each in by_class)
