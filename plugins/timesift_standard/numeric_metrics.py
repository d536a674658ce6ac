"""Metrics for numeric responses."""

import numpy as np

import timesift_core as ts
from timesift_standard.formula import Formula


def _mse(y: ts.Array, p: ts.Array) -> ts.Array:
    return np.asarray(((y - p) ** 2).mean(axis=1))


def _rmse(y: ts.Array, p: ts.Array) -> ts.Array:
    return np.asarray(np.sqrt(_mse(y, p)))


def _r_squared(y: ts.Array, p: ts.Array) -> ts.Array:
    return 1 - ts.ratio(_mse(y, p), y.var(axis=1) * (np.ptp(y, axis=1) > 0))


def _poisson_deviance(y: ts.Array, p: ts.Array) -> ts.Array:
    with np.errstate(all="ignore"):
        deviance = 2 * (np.where(y > 0, y * np.log(y / p), 0) - y + p).mean(axis=1)
    return np.where(np.isfinite(deviance) & ((y >= 0) & (p >= 0)).all(axis=1), deviance, np.nan)


ALL: list[ts.Metric] = [
    Formula("r_squared", _r_squared, True, (-np.inf, 1)),
    Formula("rmse", _rmse, False),
    Formula("poisson_deviance", _poisson_deviance, False, heads=("poisson",)),
]
