"""A penalised GLM along its path of penalties, with glmnet's conventions."""

import math
from collections.abc import Callable

import attrs
import numpy as np

import timesift_core as ts
from timesift_linear.scaled_response import ScaledResponse
lazy from timesift_linear.active_set import LANES, aligned
lazy from timesift_linear.class_walk import walk_classes
lazy from timesift_linear.walk import Points, Problem, Settings, standardise, walk

Pairs = list[tuple[ts.Array, ts.Array]]
"""The positions of the training and the test units of each inner split."""

_FAMILIES = {
    "squared_error": 0,
    "cross_entropy": 1,
    "multinomial": 1,
    "poisson": 2,
    "negative_binomial": 2,
}
"""Each loss as the kernels' GAUSSIAN, BINOMIAL or POISSON."""
_STRIDE = 3
"""On the way to a fixed penalty, the points before it are only warm starts."""


@attrs.frozen(eq=False)
class PenalisedPath:
    """Coefficients on the columns' own scale, at each penalty that the path reached.

    Attributes:
        standardised: [point, column], or [point, class, column]; `intercepts` lacks the last axis.
        deviance: The mean held-out deviance at each penalty, and `se` its standard error.
        converged: False if the path was cut short because a fit did not converge.
    """

    lambdas: ts.Array
    intercepts: ts.Array
    standardised: ts.Array
    spread: ts.Array
    deviance: ts.Array
    se: ts.Array
    converged: bool

    def coefficients(self, point: int) -> ts.Array:
        return np.asarray(self.standardised[point] / self.spread)

    def choose(self, s: str | float) -> int:
        """The point for "lambda.min", "lambda.1se", or the nearest to a given penalty."""
        if not isinstance(s, str):
            return int(np.abs(self.lambdas - s).argmin())
        best = int(self.deviance.argmin())
        if s == "lambda.min":
            return best
        within = self.deviance <= self.deviance[best] + self.se[best]
        return int(within.argmax())


def penalised_path(
    columns: ts.Array,
    y: ts.Array,
    weights: ts.Array,
    loss: str,
    alpha: float = 0.5,
    *,
    folds: ts.Array | Pairs | None = None,
    penalty: ts.Array | None = None,
    lambdas: ts.Array | None = None,
    n_lambda: int = 100,
    tol: float = 1e-8,
    patience: int = 0,
    offset: ts.Array | None = None,
    theta: float = np.inf,
    down_to: float | None = None,
) -> PenalisedPath:
    """Minimise weighted mean deviance / 2 + λ(α|β|₁ + (1 - α)|β|₂² / 2), columns standardised.

    Args:
        columns: The design as [column, unit].
        y: The response of each unit; [unit, class] 0/1 for "multinomial".
        weights: The case weight of each unit.
        loss: "squared_error", "cross_entropy", "poisson", "negative_binomial" or "multinomial".
        alpha: The lasso's share of the penalty; 0 is ridge regression.
        folds: An inner fold per unit, or (train, test) pairs, to cross-validate every penalty.
        penalty: A positive factor on each standardised coefficient inside the penalty.
        lambdas: Descending penalties, all of which are fitted, in place of glmnet's sequence.
        n_lambda: The length of glmnet's sequence.
        tol: A fit has converged once its squared step is below this share of the null deviance.
        patience: Stop once held-out deviance has stayed a standard error above its minimum for
            this many steps; 0 never does.
        offset: Each unit's fixed part of the linear predictor; not for classes.
        theta: The negative binomial's dispersion: the variance is `mean + mean**2 / theta`.
        down_to: Follow glmnet's sequence down to this penalty, and end there.

    Returns:
        The fit at each penalty that the path reached.

    Examples:
        >>> from timesift_linear import penalised_path
        >>> columns = np.array([[-1.0, -1, 1, 1], [-1, 1, -1, 1]])
        >>> y = 2 * columns[0] + 0.25 * columns[1]
        >>> lambdas = np.array([0.5])
        >>> path = penalised_path(columns, y, np.ones(4), "squared_error", 1, lambdas=lambdas)
        >>> path.coefficients(0).round(3).tolist()
        [1.5, 0.0]
    """
    weights = weights / weights.sum()
    rows = LANES * math.ceil(len(y) / LANES)
    x = aligned(len(columns), rows)
    x[:] = 0
    centre, spread = np.full((2, len(x)), np.inf)
    standardise(np.require(columns, float, ["C", "W"]), weights, x, centre, spread)
    penalty = np.ones(len(x)) if penalty is None else np.array(penalty, float)
    response = ScaledResponse.of(y, weights, loss, offset, theta)
    unit = response.unit
    whole = lambdas is not None or down_to is not None
    if lambdas is None:
        pulls = np.abs(x @ _padded(weights * response.residual, rows).T).T / penalty
        lambdas = _sequence(unit, float(pulls.max()), alpha, len(y) > len(x), n_lambda, down_to)
    problem = Problem(
        x,
        _padded(response.y, rows),
        _padded(response.offset, rows),
        *_split_weights(weights, folds, rows),
        penalty,
        _FAMILIES[loss],
        response.excess,
    )
    shape = (len(lambdas), *y.shape[1:])
    points = Points(np.empty((*shape, len(x))), np.zeros(shape), *np.zeros((2, len(lambdas))))
    settings = Settings(float(alpha), float(tol), int(patience), whole)
    reached, converged = _walker(loss)(problem, lambdas / unit, settings, points)
    beta, intercepts, deviance, se = (each[:reached] for each in points)
    stretch = response.stretch
    return PenalisedPath(
        lambdas=lambdas[:reached],
        intercepts=response.origin + stretch * (intercepts - beta @ (centre / spread)),
        standardised=beta,
        spread=spread / stretch,
        deviance=deviance * (unit * stretch),
        se=se * (unit * stretch),
        converged=converged,
    )


def _walker(loss: str) -> Callable[..., tuple[int, bool]]:
    return walk_classes if loss == "multinomial" else walk


def _sequence(
    unit: float, pull: float, alpha: float, tall: bool, length: int, down_to: float | None
) -> ts.Array:
    """glmnet's penalties, from the one that just holds back the strongest `pull`."""
    largest = max(pull, 1e-12) / max(alpha, 1e-3)
    span = 1e-4 if tall else 1e-2
    lambdas = unit * largest * span ** (np.arange(length) / max(length - 1, 1))
    if down_to is None:
        return np.asarray(lambdas)
    return np.append(lambdas[lambdas > down_to][::_STRIDE], down_to)


def _padded(values: ts.Array, rows: int) -> ts.Array:
    padded = np.zeros((*values.shape[:-1], rows), np.float32)
    padded[..., : values.shape[-1]] = values
    return padded


def _split_weights(
    weights: ts.Array, folds: ts.Array | Pairs | None, rows: int
) -> tuple[ts.Array, ts.Array]:
    """[fit, row] weights to train under and to test under. The full fit comes first."""
    pairs = pairs_of(folds) if isinstance(folds, np.ndarray) else folds or []
    training, held_out = np.zeros((2, 1 + len(pairs), rows), np.float32)
    training[0, : len(weights)] = weights
    for fit, (train, test) in enumerate(pairs, 1):
        training[fit, train] = weights[train]
        held_out[fit, test] = weights[test]
    return training / training.sum(axis=1, keepdims=True), held_out / (held_out.sum() or 1)


def pairs_of(folds: ts.Array) -> Pairs:
    tests = folds == np.unique(folds)[:, None]
    return [((~test).nonzero()[0], test.nonzero()[0]) for test in tests]
