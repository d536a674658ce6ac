"""The elastic net learner."""

import math
from numbers import Real
from statistics import NormalDist

import attrs
import numpy as np

import timesift_core as ts
from timesift_linear.inner_splits import usable_splits
from timesift_linear.path import Pairs, penalised_path
from timesift_linear.scaled_response import ACTIVATIONS, ScaledResponse, null_mean

SQUARE_PENALTY = 3.0
"""Keeps AUC level on linear signals, where a factor of 1.6 costs up to 0.03 at coarse grains."""
CURVED_PENALTY = 1.3
"""For a square that tracks the response beyond what chance gives among so many columns."""
_RULES = ("lambda.1se", "lambda.min")
_FEWEST_UNITS = 10
"""To fit without any inner split, on either side of a presence or a cover."""


@attrs.frozen(eq=False)
class NetModel:
    """A linear predictor in the centred `columns` of the flat matrix and their squares.

    For classes, `intercept`, `linear` and `square` have a last axis of classes.

    Attributes:
        penalty: The chosen λ; NaN if the response was too rare to fit and the mean is predicted.
        converged: False if the path was cut short.
        theta: The dispersion that a negative binomial was fitted under; else None.
    """

    activation: str
    intercept: float | ts.Array
    columns: ts.Array = attrs.Factory(lambda: np.empty(0, int))
    centre: ts.Array = attrs.Factory(lambda: np.empty(0))
    linear: ts.Array = attrs.Factory(lambda: np.empty(0))
    square: ts.Array = attrs.Factory(lambda: np.empty(0))
    penalty: float = np.nan
    converged: bool = True
    theta: float | None = None

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        centred = x.flat()[:, self.columns] - self.centre
        if self.activation == "softmax":
            terms = centred @ self.linear + centred**2 @ self.square
        else:
            terms = (centred * (self.linear + self.square * centred)).sum(axis=1)
        return ts.activate(self.activation, self.intercept + terms + x.roles.get("offset", 0.0))


@attrs.frozen(eq=False)
class _Design:
    """[column, unit] centred `columns`, then any squares, and the factor on each one's penalty."""

    centre: ts.Array
    columns: ts.Array
    penalty: ts.Array

    @classmethod
    def of(cls, task: ts.Training, squares: bool) -> _Design:
        flat = task.x.flat()
        centre = flat.mean(axis=0)
        width = len(centre)
        columns = np.empty(((1 + squares) * width, len(flat)))
        np.subtract(flat.T, centre[:, None], out=columns[:width])
        penalty = np.ones(len(columns))
        if squares:
            np.square(columns[:width], out=columns[width:])
            penalty[width:] = _square_penalties(columns[width:], task.y - _null_mean(task))
        return cls(centre, columns, penalty)

    def model(self, activation: str, intercept: ts.Array, coefficients: ts.Array) -> NetModel:
        """From coefficients with the columns along the last axis."""
        width = len(self.centre)
        beta = np.zeros((2 * width, *coefficients.shape[:-1]))
        beta[: len(self.columns)] = coefficients.T
        used = np.flatnonzero(beta.reshape(2, width, -1).any(axis=(0, 2)))
        constant = intercept if intercept.ndim else float(intercept)
        return NetModel(
            activation, constant, used, self.centre[used], beta[used], beta[width + used]
        )


@attrs.frozen(kw_only=True)
class elasticnet(ts.BaseLearner):
    """A penalised GLM over every bin and channel, its penalty chosen on inner folds.

    Args:
        alpha: The lasso's share of the penalty; 0 is ridge regression.
        squares: Also offer each column's square, centred first so that units do not matter.
        s: "lambda.min", the penalty that cross-validates best; "lambda.1se", the largest within a
            standard error of it; or a fixed penalty, which needs no inner folds. 0 is none.
        patience: Leave the path once held-out deviance has stayed a standard error above its
            minimum for this many steps; 0 walks all of it.
    """

    name = "elasticnet"
    kinds = ("binary", "proportion", "count", "number", "class")
    losses = tuple(ACTIVATIONS)
    roles = ("offset",)
    weighted = True
    releases_gil = True
    model = NetModel

    alpha: float = ts.setting(0.5, 0, 1)
    n_inner: int = ts.setting(10, 2)
    squares: bool = ts.setting(True, among=(True, False))
    s: str | float = "lambda.min"
    n_lambda: int = ts.setting(100, 2, 10_000)
    tol: float = ts.setting(1e-8, 0, 1)
    patience: int = ts.setting(5, 0)

    def __attrs_post_init__(self) -> None:
        s: object = self.s
        is_penalty = isinstance(s, Real) and not isinstance(s, bool) and 0 <= float(s) < np.inf
        if not is_penalty and not (isinstance(s, str) and s in _RULES):
            raise ts.TimesiftError(
                f"elasticnet: s must be 'lambda.1se', 'lambda.min' or a number from 0, not {s!r}."
            )

    def fit(self, task: ts.Training) -> NetModel:
        head = task.head
        if "offset" in task.x.roles and head.activation != ACTIVATIONS[head.loss]:
            raise ts.TimesiftError(
                f"elasticnet cannot put an offset on the link of {head.name!r}, as it fits the "
                f"{head.loss} loss on another. Choose another learner."
            )
        if head.kind != "class":
            return self._fit(task)
        present = np.asarray(task.y.any(axis=0))
        model = self._fit(
            attrs.evolve(task, y=task.y[:, present], weights=task.weights[:, present])
        )
        return _with_absent_classes(model, present)

    def _fit(self, task: ts.Training) -> NetModel:
        splits = usable_splits(task, self.n_inner) if isinstance(self.s, str) else []
        if isinstance(self.s, str) and not splits and not _can_fit_unvalidated(task):
            return _null_model(task)
        design = _Design.of(task, self.squares)
        if task.head.loss == "negative_binomial":
            return self._with_dispersion(task, design, splits)
        return self._on_path(task, design, splits)

    def _with_dispersion(self, task: ts.Training, design: _Design, splits: Pairs) -> NetModel:
        """Fit theta and the path in turn. A search is too coarse to need an exact theta."""
        rounds, tolerance = (3, 0.2) if splits else (25, 1e-5)
        mean = float(np.average(task.y, weights=task.weights))
        theta = _theta(task, _null_mean(task, task.weights))
        for _ in range(rounds):
            model = attrs.evolve(self._on_path(task, design, splits, theta), theta=theta)
            before = theta
            theta = _theta(task, model.predict(task.x))
            if math.isclose(1 + mean / theta, 1 + mean / before, rel_tol=tolerance):
                break
        return model

    def _on_path(
        self, task: ts.Training, design: _Design, splits: Pairs, theta: float = np.inf
    ) -> NetModel:
        fixed = None if isinstance(self.s, str) else float(self.s)
        if fixed is None and not splits:
            fixed = _noise_level(task, theta) / max(self.alpha, 0.1)
        path = penalised_path(
            design.columns,
            task.y,
            _unit_weights(task),
            task.head.loss,
            self.alpha,
            folds=splits,
            penalty=design.penalty,
            n_lambda=self.n_lambda,
            tol=self.tol,
            patience=self.patience,
            offset=task.x.roles.get("offset"),
            theta=theta,
            down_to=fixed,
        )
        point = path.choose(self.s if fixed is None else fixed)
        activation = ACTIVATIONS[task.head.loss]
        model = design.model(activation, path.intercepts[point], path.coefficients(point))
        return attrs.evolve(model, penalty=float(path.lambdas[point]), converged=path.converged)


def _unit_weights(task: ts.Training) -> ts.Array:
    """Among classes, a unit weighs what its own class gives it."""
    return task.weights if task.y.ndim == 1 else np.asarray((task.weights * task.y).sum(axis=1))


def _null_mean(task: ts.Training, weights: ts.Array | None = None) -> ts.Array:
    weights = np.ones(len(task.y)) if weights is None else weights
    return null_mean(task.head.loss, task.y, weights, task.x.roles.get("offset"))


def _null_model(task: ts.Training) -> NetModel:
    """Under the user's weights alone, as the head's would only have to be undone."""
    weights = task.roles.get("weights", np.ones(len(task.y)))
    offset = task.x.roles.get("offset")
    activation = ACTIVATIONS[task.head.loss]
    if offset is not None:
        return NetModel(activation, ts.intercept_for(activation, task.y, weights, offset))
    mean = np.average(task.y, axis=0, weights=weights)
    if activation != "softmax":
        return NetModel("identity", float(mean))
    nothing = np.empty((0, len(mean)))
    return NetModel(activation, np.log(mean), linear=nothing, square=nothing)


def _with_absent_classes(model: NetModel, present: ts.Array) -> NetModel:
    intercept = np.full(len(present), -np.inf)
    intercept[present] = model.intercept
    linear, square = np.zeros((2, len(model.columns), len(present)))
    linear[:, present] = model.linear
    square[:, present] = model.square
    return attrs.evolve(model, intercept=intercept, linear=linear, square=square)


def _theta(task: ts.Training, p: ts.Array) -> float:
    """Read off the settled head's loss, whose slope at y = 0 and p = 1 is theta / (theta + 1)."""
    _, slopes = task.head.settled(task.y, p, task.weights).cost(np.zeros(1), np.ones(1))
    return float(slopes[0] / max(1 - slopes[0], 1e-12))


def _can_fit_unvalidated(task: ts.Training) -> bool:
    """Whether it is the outer rules, and not a want of data, that leave no inner split."""
    y = task.y
    has_two_sides = task.head.loss == "cross_entropy"
    units = min((y > 0).sum(), (y < 1).sum()) if has_two_sides else len(y)
    return task.outer is not None and bool(units >= _FEWEST_UNITS)


def _noise_level(task: ts.Training, theta: float) -> float:
    """The pull that chance seldom gives to any of so many columns: the universal threshold."""
    weights = _unit_weights(task)
    weights = weights / weights.sum()
    offset = task.x.roles.get("offset")
    response = ScaledResponse.of(task.y, weights, task.head.loss, offset, theta)
    variance = np.max(response.residual**2 @ weights**2)
    return response.unit * math.sqrt(2 * variance * math.log(2 * task.x.n_columns))


def _square_penalties(squares: ts.Array, residual: ts.Array) -> ts.Array:
    """Each square's factor, lower where it correlates with a residual by a Bonferroni test."""
    units = len(residual)
    residuals = residual.reshape(units, -1).T
    spread = np.einsum("cu,cu->c", squares, squares) / units - squares.mean(axis=1) ** 2
    covariance = np.einsum("cu,ru->rc", squares, residuals)
    z = NormalDist().inv_cdf(0.005 / covariance.size)
    limit = z**2 * units * residuals.var(axis=1, keepdims=True)
    return np.where((covariance**2 > limit * spread).any(axis=0), CURVED_PENALTY, SQUARE_PENALTY)
