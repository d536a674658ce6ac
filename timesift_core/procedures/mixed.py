"""Grain contrasts from a linear mixed model with crossed response and fold intercepts."""

from collections.abc import Callable
from functools import cache

import numpy as np

from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError
from timesift_core.procedures.intervals import Interval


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

    def solve(self, theta: Array) -> tuple[float, float, Array]:
        """The log-determinants, the residual sum of squares, and the factor's fixed corner."""
        random = sum(self.levels)
        scale = np.r_[np.repeat(theta[:2], self.levels), np.ones(self.grains + 1)]
        system = self.products * np.outer(scale, scale)
        system[np.diag_indices(random)] += 1
        factor = np.linalg.cholesky(system)
        return (
            2 * np.log(factor.diagonal()[:-1]).sum(),
            factor[-1, -1] ** 2,
            factor[random:, random:],
        )

    def profiled(self, theta: Array) -> float:
        determinants, squares, _ = self.solve(theta)
        return float(determinants + self.df * np.log(squares))

    def criterion(self, point: Array) -> Array:
        determinants, squares, _ = self.solve(point)
        return np.asarray(determinants + self.df * np.log(point[2] ** 2) + squares / point[2] ** 2)

    def covariance(self, point: Array) -> Array:
        corner = self.solve(point)[2][:-1, :-1]
        return np.asarray(point[2] ** 2 * np.linalg.inv(corner @ corner.T)[1:, 1:])


def _gradient(function: Callable[[Array], Array], point: Array) -> Array:
    nudges = np.diag(1e-3 * np.maximum(np.abs(point), 0.05))
    return np.array([(function(point + h) - function(point - h)) / (2 * h.sum()) for h in nudges])


def mixed_contrasts(scores: Array, simultaneous: bool) -> list[dict[str, float]]:
    """Each later grain against the first, on Satterthwaite's degrees of freedom."""
    from scipy.optimize import minimize

    model = _Reml(scores)
    try:
        options = {"xatol": 1e-5, "fatol": 1e-10}
        theta = minimize(model.profiled, np.ones(2), method="Nelder-Mead", options=options).x  # type: ignore[call-overload]
        _, squares, corner = model.solve(theta)
        point = np.r_[np.abs(theta), np.sqrt(squares / model.df)]
        hessian = _gradient(lambda at: _gradient(model.criterion, at), point)
    except np.linalg.LinAlgError:
        raise TimesiftError(
            "The scores leave no residual variation for a mixed model. Use the default method."
        ) from None
    beta = np.linalg.solve(corner[:-1, :-1].T, corner[-1, :-1])[1:] * model.scale
    covariance = model.covariance(point)
    variance = covariance.diagonal()
    slopes = _gradient(lambda at: model.covariance(at).diagonal(), point)
    spread = (slopes * (2 * np.linalg.pinv(hessian, 1e-7) @ slopes)).sum(axis=0)
    dunnett = _Dunnett(covariance / np.sqrt(np.outer(variance, variance)))
    critical, rows = cache(dunnett.critical), []
    for diff, se, df in zip(beta, np.sqrt(variance) * model.scale, 2 * variance**2 / spread):
        single = Interval(diff, se, df, 0)
        row = {"diff": diff, **single.limits(), "p_value": single.p_value}
        if simultaneous and len(beta) > 1:
            whole = min(np.floor(max(df, 1) + 0.25), 1e7 if df > 9999 else np.inf)
            # Far in the tail the quadrature underflows, and these bounds take over.
            p_value = np.clip(
                dunnett.tail(abs(diff) / se, whole), single.p_value, len(beta) * single.p_value
            )
            row.update(
                lower=diff - critical(whole) * se,
                upper=diff + critical(whole) * se,
                p_value=p_value,
            )
        rows.append(row)
    return rows


class _Dunnett:
    """The largest of several correlated |t|, by quadrature.

    Contrasts with one reference share one factor, exactly so when no cell is missing.
    """

    def __init__(self, correlation: Array) -> None:
        others = max(len(correlation) - 1, 1)
        mean = (correlation.sum(axis=1) - 1) / others
        self.loading = np.clip(mean / np.sqrt(max(mean.mean(), 1e-12)), 0, 0.999)

    def tail(self, t: float, df: float) -> float:
        from scipy.special import ndtr

        z = np.linspace(-7, 7, 57)[:, None, None]
        log_s = np.linspace(-12 if df < 10 else -7, 6, 49) / np.sqrt(2 * df)
        density = np.exp(df * (log_s - np.expm1(2 * log_s) / 2) - z[..., 0] ** 2 / 2)
        reach, rest = t * np.exp(log_s)[:, None], np.sqrt(1 - self.loading**2)
        inside = ndtr((reach - self.loading * z) / rest) - ndtr((-reach - self.loading * z) / rest)
        return float((density * (1 - inside.prod(axis=2))).sum() / density.sum())

    def critical(self, df: float) -> float:
        from scipy.optimize import brentq

        low, high = (
            Interval(0, 1, df, 0).limits(alpha=0.05 / m)["upper"]
            for m in (0.5, 2 * len(self.loading))
        )
        return float(brentq(lambda t: self.tail(t, df) - 0.05, low, high, xtol=1e-5))
