"""What the pack's regressions share: scaling, a width limit, and a penalised GLM."""

import attrs
import numpy as np

import timesift_core as ts

GLM_KINDS: tuple[str, ...] = ("binary", "proportion", "count", "number")


def scaling(table: ts.Array) -> ts.Array:
    """Rows of each column's mean and sd. A constant column scales to zero."""
    spread = np.where(np.ptp(table, axis=0) > 0, table.std(axis=0), np.inf)
    return np.array([table.mean(axis=0), spread])


def scaled(x: ts.TimesiftMatrix, by: ts.Array) -> ts.Array:
    centre, spread = by
    return np.asarray((x.flat() - centre) / spread)


def too_wide(x: ts.TimesiftMatrix, most: int) -> str | None:
    if x.n_columns <= most:
        return None
    return f"it takes at most {most} columns, and this has {x.n_columns}; use a coarser grain"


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


def _working_weight(loss: str, mean: ts.Array) -> ts.Array:
    if loss == "squared_error":
        return np.ones(len(mean))
    variance = mean * (1 - mean) if loss == "cross_entropy" else mean
    return np.asarray(np.maximum(variance, 1e-8))


def fit_glm(
    design: ts.Array,
    y: ts.Array,
    loss: str,
    ridge: ts.Array | float,
    start: ts.Array | None = None,
    steps: int = 25,
) -> Glm:
    """Newton's method with step halving. Column 0 is the intercept, and is not penalised."""
    penalty = np.r_[0, np.broadcast_to(ridge, design.shape[1] - 1)]
    beta = np.zeros(design.shape[1]) if start is None else start
    if start is None and loss == "poisson":
        beta[0] = np.log(y.mean())
    eta = design @ beta
    objective = _deviance(loss, y, eta) + penalty @ beta**2
    settled = False
    for taken in range(steps + 1):
        mean = ts.activate(ts.CANONICAL[loss], eta)
        weight = _working_weight(loss, mean)
        rooted = design * np.sqrt(weight)[:, None]
        information = rooted.T @ rooted + np.diag(penalty)
        if settled or taken == steps:
            break
        step = np.linalg.solve(information, (y - mean) @ design - penalty * beta)
        for _ in range(30):
            eta = design @ (beta + step)
            reached = _deviance(loss, y, eta) + penalty @ (beta + step) ** 2
            if reached <= objective + 1e-9:
                break
            step /= 2
        beta = beta + step
        settled = loss == "squared_error" or objective - reached < 1e-3
        objective = reached
    return Glm(beta, y - mean, weight, information, _deviance(loss, y, eta))


def with_intercept(columns: ts.Array) -> ts.Array:
    return np.column_stack([np.ones(len(columns)), columns])
