"""Grain contrasts from a linear mixed model with crossed response and fold intercepts."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.optimize import brentq, minimize
lazy from scipy.special import ndtr

from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError
from timesift_core.procedures.intervals import Interval


class _Solved(NamedTuple):
    log_determinants: float
    residual_squares: float
    corner: Array
    """The Cholesky factor's rows and columns for the fixed effects and the scores."""


class _Reml:
    """The REML criterion for [grain, variable, fold] scores, from their cross-products alone."""

    def __init__(self, scores: Array) -> None:
        grain, variable, fold = np.nonzero(np.isfinite(scores))
        self.grains, *self.levels = scores.shape
        self.df = len(grain) - self.grains
        y = scores[grain, variable, fold]
        self.scale = float(y.std()) or 1.0
        fixed = np.eye(self.grains)[grain]
        fixed[:, 0] = 1
        random = [np.eye(count)[index] for count, index in zip(self.levels, (variable, fold))]
        columns = np.column_stack([*random, fixed, (y - y.mean()) / self.scale])
        self.products = columns.T @ columns

    def solve(self, theta: Array) -> _Solved:
        random = sum(self.levels)
        scale = np.r_[np.repeat(theta[:2], self.levels), np.ones(self.grains + 1)]
        system = self.products * np.outer(scale, scale)
        system[np.diag_indices(random)] += 1
        factor = np.linalg.cholesky(system)
        determinants = 2 * np.log(factor.diagonal()[:-1]).sum()
        return _Solved(determinants, factor[-1, -1] ** 2, factor[random:, random:])

    def profiled(self, theta: Array) -> float:
        solved = self.solve(theta)
        return float(solved.log_determinants + self.df * np.log(solved.residual_squares))

    def criterion(self, point: Array) -> Array:
        """At a `point` of both random effects' relative scales, and the residual sd."""
        solved = self.solve(point)
        variance = point[-1] ** 2
        penalty = solved.log_determinants + self.df * np.log(variance)
        return np.asarray(penalty + solved.residual_squares / variance)

    def covariance(self, point: Array) -> Array:
        fixed = self.solve(point).corner[:-1, :-1]
        return np.asarray(point[-1] ** 2 * np.linalg.inv(fixed @ fixed.T)[1:, 1:])


def _gradient(function: Callable[[Array], Array], point: Array) -> Array:
    nudges = np.diag(1e-3 * np.maximum(np.abs(point), 0.05))
    return np.array([(function(point + h) - function(point - h)) / (2 * h.sum()) for h in nudges])


def mixed_contrasts(scores: Array, simultaneous: bool) -> list[dict[str, float]]:
    """Each later grain against the first, on Satterthwaite's degrees of freedom."""
    try:
        singles, correlation = _fitted(_Reml(scores))
    except np.linalg.LinAlgError:
        raise TimesiftError(
            "The scores leave no residual variation for a mixed model. Use the default method."
        ) from None
    if not simultaneous or len(singles) == 1:
        return [{"diff": each.center, **each.limits(), "p_value": each.p_value} for each in singles]
    dunnett = _Dunnett(correlation)
    critical = cache(dunnett.critical)
    rows = []
    for each in singles:
        df = 1e7 if each.df > 9999 else np.floor(max(each.df, 1) + 0.25)
        half = critical(df) * each.se
        # Far in the tail the quadrature underflows, and these bounds take over.
        tail = dunnett.tail(abs(each.center) / each.se, df)
        p_value = np.clip(tail, each.p_value, len(singles) * each.p_value)
        limits = {"lower": each.center - half, "upper": each.center + half}
        rows.append({"diff": each.center, **limits, "p_value": p_value})
    return rows


def _fitted(model: _Reml) -> tuple[list[Interval], Array]:
    """Each contrast on its own, and their correlations."""
    options: Any = {"xatol": 1e-5, "fatol": 1e-10}
    theta = minimize(model.profiled, np.ones(2), method="Nelder-Mead", options=options).x
    _, squares, corner = model.solve(theta)
    point = np.r_[np.abs(theta), np.sqrt(squares / model.df)]
    differences = np.linalg.solve(corner[:-1, :-1].T, corner[-1, :-1])[1:] * model.scale
    covariance = model.covariance(point)
    variance = covariance.diagonal()
    hessian = _gradient(lambda at: _gradient(model.criterion, at), point)
    slopes = _gradient(lambda at: model.covariance(at).diagonal(), point)
    spread = (slopes * (2 * np.linalg.pinv(hessian, 1e-7) @ slopes)).sum(axis=0)
    figures = zip(differences, np.sqrt(variance) * model.scale, 2 * variance**2 / spread)
    singles = [Interval(difference, se, df, n_variable=0) for difference, se, df in figures]
    return singles, covariance / np.sqrt(np.outer(variance, variance))


class _Dunnett:
    """The largest of several correlated |t|, by quadrature.

    Contrasts with one reference share one factor, exactly so when no cell is missing.
    """

    def __init__(self, correlation: Array) -> None:
        others = max(len(correlation) - 1, 1)
        mean = (correlation.sum(axis=1) - 1) / others
        self.loading = np.clip(mean / np.sqrt(max(mean.mean(), 1e-12)), 0, 0.999)

    def tail(self, t: float, df: float) -> float:
        z = np.linspace(-7, 7, 57)[:, None, None]
        log_s = np.linspace(-12 if df < 10 else -7, 6, 49) / np.sqrt(2 * df)
        density = np.exp(df * (log_s - np.expm1(2 * log_s) / 2) - z[..., 0] ** 2 / 2)
        reach = t * np.exp(log_s)[:, None]
        rest = np.sqrt(1 - self.loading**2)
        inside = ndtr((reach - self.loading * z) / rest) - ndtr((-reach - self.loading * z) / rest)
        return float((density * (1 - inside.prod(axis=2))).sum() / density.sum())

    def critical(self, df: float) -> float:
        standard = Interval(center=0, se=1, df=df, n_variable=0)
        low = standard.limits(alpha=0.1)["upper"]
        high = standard.limits(alpha=0.05 / (2 * len(self.loading)))["upper"]
        return float(brentq(lambda t: self.tail(t, df) - 0.05, low, high, xtol=1e-5))
