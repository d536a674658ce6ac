"""A penalised GLM along its path of penalties, with glmnet's conventions."""

import attrs
import numpy as np

import timesift_core as ts

_FAMILIES = ("squared_error", "cross_entropy", "poisson")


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
        within = self.deviance <= self.deviance[best] + self.se[best]
        return best if s == "lambda.min" else int(within.argmax())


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
        folds: An inner fold per unit, to cross-validate every penalty.
        penalty: A positive factor on each standardised coefficient inside the penalty.
        lambdas: Descending penalties, all of which are fitted, in place of glmnet's sequence.
        patience: Stop once held-out deviance has stayed a standard error above its minimum for
            this many steps; 0 never does.
    """
    from timesift_linear import descent, walk

    family, units = _FAMILIES.index(loss), len(y)
    weights = weights / weights.sum()
    padded = -(-units // descent.LANES) * descent.LANES
    x = np.zeros((len(columns), padded), np.float32)
    centre, spread = walk.standardise(np.require(columns, float, ["C", "W"]), weights, x)
    spread[spread == 0] = np.inf
    penalty = np.ones(len(x)) if penalty is None else penalty

    # The kernels work in single precision, so the response is brought near 1.
    mean = float(weights @ y)
    origin = mean if family == descent.GAUSSIAN else 0.0
    unit = (float(np.sqrt(weights @ (y - mean) ** 2)), 1.0, mean)[family]
    labels = np.unique(folds) if folds is not None else ()
    rows = np.zeros((2 * len(labels) + 4, padded), np.float32)
    response, residual = rows[0], rows[1]
    training, held_out = rows[2:].reshape(2, -1, padded)
    response[:units], residual[:units] = (y - origin) / unit, weights * (y - mean) / unit
    training[:, :units] = weights
    for fit, label in enumerate(labels, 1):
        held_out[fit, :units] = weights * (folds == label)
    training -= held_out
    training /= training.sum(axis=1, keepdims=True)

    whole = lambdas is not None
    if lambdas is None:
        largest = max(float((np.abs(x @ residual) / penalty).max()), 1e-12) / max(alpha, 1e-3)
        span = 1e-4 if units > len(x) else 1e-2
        lambdas = unit * largest * span ** (np.arange(n_lambda) / max(n_lambda - 1, 1))
    beta, results, converged = walk.walk(
        x,
        response,
        training,
        held_out,
        penalty,
        family,
        float(alpha),
        lambdas / unit,
        float(tol),
        patience,
        whole,
    )
    intercepts = results[:, 0] - beta @ (centre / spread)
    if family == descent.GAUSSIAN:
        intercepts, spread = origin + unit * intercepts, spread / unit
    elif family == descent.POISSON:
        intercepts += np.log(unit)
    deviance, se = results[:, 1:].T * (unit**2 if family == descent.GAUSSIAN else unit)
    return PenalisedPath(lambdas[: len(beta)], intercepts, beta, spread, deviance, se, converged)
