"""A penalised GLM along its path of penalties, with glmnet's conventions."""

import math

import attrs
import numpy as np

import timesift_core as ts

_FAMILIES = ("squared_error", "cross_entropy", "poisson")
"""The losses, in the order of the kernels' GAUSSIAN, BINOMIAL and POISSON."""


@attrs.frozen(eq=False)
class PenalisedPath:
    """Coefficients on the columns' own scale, at each penalty that the path reached.

    Attributes:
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
    folds: ts.Array | None = None,
    penalty: ts.Array | None = None,
    lambdas: ts.Array | None = None,
    n_lambda: int = 100,
    tol: float = 1e-8,
    patience: int = 0,
) -> PenalisedPath:
    """Minimise weighted mean deviance / 2 + λ(α|β|₁ + (1 - α)|β|₂² / 2), columns standardised.

    Args:
        columns: The design as [column, unit].
        y: The response of each unit.
        weights: The case weight of each unit.
        loss: "squared_error", "cross_entropy" or "poisson".
        alpha: The lasso's share of the penalty; 0 is ridge regression.
        folds: An inner fold per unit, to cross-validate every penalty.
        penalty: A positive factor on each standardised coefficient inside the penalty.
        lambdas: Descending penalties, all of which are fitted, in place of glmnet's sequence.
        n_lambda: The length of glmnet's sequence.
        tol: A fit has converged once its squared step is below this share of the null deviance.
        patience: Stop once held-out deviance has stayed a standard error above its minimum for
            this many steps; 0 never does.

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
    from timesift_linear.active_set import LANES
    from timesift_linear.walk import Points, standardise, walk

    weights = weights / weights.sum()
    rows = LANES * math.ceil(len(y) / LANES)
    x = np.zeros((len(columns), rows), np.float32)
    centre, spread = standardise(np.require(columns, float, ["C", "W"]), weights, x)
    spread[spread == 0] = np.inf
    if penalty is None:
        penalty = np.ones(len(x))
    mean = float(weights @ y)
    origin, unit = _response_scale(y, weights, loss)

    whole = lambdas is not None
    if lambdas is None:
        pulls = np.abs(x @ _padded(weights * (y - mean) / unit, rows)) / penalty
        largest = max(float(pulls.max()), 1e-12) / max(alpha, 1e-3)
        span = 1e-4 if len(y) > len(x) else 1e-2
        lambdas = unit * largest * span ** (np.arange(n_lambda) / max(n_lambda - 1, 1))
    training, held_out = _fold_weights(weights, folds, rows)
    points = Points(np.empty((len(lambdas), len(x))), *np.zeros((3, len(lambdas))))
    reached, converged = walk(
        x,
        _padded((y - origin) / unit, rows),
        training,
        held_out,
        penalty,
        _FAMILIES.index(loss),
        float(alpha),
        lambdas / unit,
        float(tol),
        patience,
        whole,
        points,
    )

    beta, intercepts, deviance, se = (each[:reached] for each in points)
    intercepts = intercepts - beta @ (centre / spread)
    deviance_unit = unit
    if loss == "squared_error":
        intercepts = origin + unit * intercepts
        spread = spread / unit
        deviance_unit = unit**2
    elif loss == "poisson":
        intercepts += np.log(unit)
    return PenalisedPath(
        lambdas=lambdas[:reached],
        intercepts=intercepts,
        standardised=beta,
        spread=spread,
        deviance=deviance * deviance_unit,
        se=se * deviance_unit,
        converged=converged,
    )


def _response_scale(y: ts.Array, weights: ts.Array, loss: str) -> tuple[float, float]:
    """The origin and unit that bring the response near 1, as the kernels use single precision."""
    mean = float(weights @ y)
    if loss == "squared_error":
        return mean, float(np.sqrt(weights @ (y - mean) ** 2))
    if loss == "poisson":
        return 0.0, mean
    return 0.0, 1.0


def _padded(values: ts.Array, rows: int) -> ts.Array:
    padded = np.zeros(rows, np.float32)
    padded[: len(values)] = values
    return padded


def _fold_weights(
    weights: ts.Array, folds: ts.Array | None, rows: int
) -> tuple[ts.Array, ts.Array]:
    """[fit, row] weights to train under and to test under. The full fit comes first."""
    labels = () if folds is None else np.unique(folds)
    held_out = np.zeros((1 + len(labels), rows), np.float32)
    for fit, label in enumerate(labels, 1):
        held_out[fit, : len(weights)] = np.where(folds == label, weights, 0)
    training = _padded(weights, rows) - held_out
    return training / training.sum(axis=1, keepdims=True), held_out
