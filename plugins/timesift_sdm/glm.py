"""What the pack's regressions share: scaling, a width limit, and a penalised GLM."""

import attrs
import numpy as np

import timesift_core as ts


def scaling(table: ts.Array) -> ts.Array:
    """Rows of each column's mean and sd. A constant column scales to zero."""
    return np.array(
        [table.mean(axis=0), np.where(np.ptp(table, axis=0) > 0, table.std(axis=0), np.inf)]
    )


def scaled(x: ts.TimesiftMatrix, by: ts.Array) -> ts.Array:
    return np.asarray((x.flat() - by[0]) / by[1])


def too_wide(x: ts.TimesiftMatrix, most: int) -> str | None:
    wide = f"it takes at most {most} columns, and this has {x.n_columns}; use a coarser grain"
    return wide if x.n_columns > most else None


@attrs.frozen(eq=False)
class Glm:
    """A fit at its mode. `deviance` is up to a constant, and `information` includes the penalty."""

    beta: ts.Array
    residual: ts.Array
    weight: ts.Array
    information: ts.Array
    deviance: float


def _deviance(loss: str, y: ts.Array, eta: ts.Array) -> float:
    if loss == "squared_error":
        return float(((y - eta) ** 2).sum())
    cumulant = np.logaddexp(0, eta) if loss == "cross_entropy" else ts.activate("exp", eta)
    return float(2 * (cumulant - y * eta).sum())


def fit_glm(
    design: ts.Array,
    y: ts.Array,
    loss: str,
    ridge: ts.Array | float,
    start: ts.Array | None = None,
    steps: int = 25,
) -> Glm:
    """Newton's method with step halving. Column 0 is the intercept, and is not penalised."""
    activation, penalty = ts.CANONICAL[loss], np.r_[0, np.broadcast_to(ridge, design.shape[1] - 1)]
    beta = np.zeros(design.shape[1]) if start is None else start
    if start is None and loss == "poisson":
        beta[0] = np.log(y.mean())
    eta = design @ beta
    objective, settled = _deviance(loss, y, eta) + penalty @ beta**2, False
    for remaining in range(steps, -1, -1):
        mean = ts.activate(activation, eta)
        variance = {"sigmoid": mean * (1 - mean), "exp": mean}.get(activation, np.ones(len(y)))
        weight = np.maximum(variance, 1e-8)
        rooted = design * np.sqrt(weight)[:, None]
        information = rooted.T @ rooted + np.diag(penalty)
        if settled or not remaining:
            break
        step = np.linalg.solve(information, (y - mean) @ design - penalty * beta)
        for _ in range(30):
            eta = design @ (beta + step)
            if (
                value := _deviance(loss, y, eta) + penalty @ (beta + step) ** 2
            ) <= objective + 1e-9:
                break
            step /= 2
        beta, objective, settled = (
            beta + step,
            value,
            activation == "identity" or objective - value < 1e-3,
        )
    return Glm(beta, y - mean, weight, information, _deviance(loss, y, eta))


def with_intercept(columns: ts.Array) -> ts.Array:
    return np.column_stack([np.ones(len(columns)), columns])
