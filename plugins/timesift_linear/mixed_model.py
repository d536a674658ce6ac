"""A linear mixed model with random intercepts, nested or crossed, and its fit by REML."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

import timesift_core as ts

_LOG_RATIOS = (-9.0, 12.0)
"""The range of a grouping's variance, relative to the noise's."""


@attrs.frozen(eq=False, slots=False)
class Terms:
    """All that is in a model beside the window. Every coefficient has a normal prior.

    Attributes:
        columns: [unit, column] covariates, with the intercept first.
        spread: The prior variance of each, relative to the noise's; vast for a plain covariate.
        groups: Each grouping's code per unit, the one with the most groups first.
    """

    columns: ts.Array
    spread: ts.Array
    groups: Sequence[ts.Array] = ()

    def beside(self, columns: ts.Array, spread: float) -> "Terms":
        """With further [unit, column] covariates."""
        more = np.full(columns.shape[1], spread)
        return Terms(np.hstack([self.columns, columns]), np.append(self.spread, more), self.groups)

    @cached_property
    def sizes(self) -> list[int]:
        return [int(codes.max()) + 1 for codes in self.groups]

    @cached_property
    def dense(self) -> ts.Array:
        """The columns, and one for each group of all groupings but the first."""
        members = (codes[:, None] == np.arange(codes.max() + 1) for codes in self.groups[1:])
        return np.hstack([self.columns, *members])

    @cached_property
    def first(self) -> Any:
        """[group, unit] sparse membership of the first grouping, whose block is diagonal."""
        from scipy.sparse import csr_array

        units = len(self.columns)
        if not self.groups:
            return csr_array((0, units))
        return csr_array((np.ones(units), (self.groups[0], np.arange(units))))


@attrs.frozen(eq=False, slots=False)
class Weighted:
    """A response with its weights, and the sums that do not depend on the variances."""

    terms: Terms
    y: ts.Array
    weights: ts.Array

    @cached_property
    def _sums(self) -> tuple[ts.Array, ts.Array, ts.Array]:
        both = np.column_stack([self.terms.dense, self.y])
        weighted = both * self.weights[:, None]
        first = self.terms.first
        return both.T @ weighted, first @ weighted, first @ self.weights

    @cached_property
    def df(self) -> int:
        """The observed units, less the plain covariates."""
        plain = np.count_nonzero(self.terms.spread > 50)
        return max(1, int(np.count_nonzero(self.weights) - plain))

    def under(self, ratios: ts.Array) -> "MixedModel":
        """The model in which the groupings' variances are these multiples of the noise's."""
        products, by_group, masses = self._sums
        terms = self.terms
        lead = ratios[0] if terms.groups else 0.0
        shrink = lead / (1 + lead * masses)
        priors = np.concatenate([terms.spread, np.repeat(ratios[1:], terms.sizes[1:])])
        system = products - (by_group.T * shrink) @ by_group
        # The response's own corner gets a little too, as a perfect fit would leave it nothing.
        system[np.diag_indices_from(system)] += np.append(
            1 / priors, 1e-11 * products[-1, -1] + 1e-200
        )
        factor = np.linalg.cholesky(system)
        diagonal = factor.diagonal()
        log_det = (
            np.log1p(lead * masses).sum() + np.log(priors).sum() + 2 * np.log(diagonal[:-1]).sum()
        )
        return MixedModel(self, ratios, shrink, factor[:-1, :-1], diagonal[-1] ** 2, log_det)

    def fitted(self, start: ts.Array | None = None, scale: float | None = None) -> "MixedModel":
        """By restricted maximum likelihood. The noise's variance is estimated too, unless given."""
        from scipy.optimize import minimize

        if not self.terms.groups:
            return self.under(np.empty(0))
        usual = self.weights[self.weights > 0].mean()
        begin = np.full(len(self.terms.groups), -1.0)
        if start is not None:  # the likelihood is flat near no variance, and would hold it there
            begin = np.log(start * usual).clip(-3, _LOG_RATIOS[1])

        def misfit(logs: ts.Array) -> float:
            return -self.under(np.exp(logs) / usual).log_likelihood(scale)

        options: Any = {"eps": 1e-4, "ftol": 1e-8, "gtol": 1e-3}
        bounds = [_LOG_RATIOS] * len(begin)
        best = minimize(misfit, begin, method="L-BFGS-B", bounds=bounds, options=options)
        return self.under(np.exp(best.x) / usual)


@attrs.frozen(eq=False, slots=False)
class MixedModel:
    """With V the responses' covariance under all terms, P is its inverse in units of the noise.

    A further predictor x then has the slope x'Py / x'Px, with the variance `scale` / x'Px.

    Attributes:
        shrink: For each group of the first grouping, what its weighted sum is multiplied by to
            give its effect.
        factor: The Cholesky factor of the dense columns' system.
        squares: y'Py.
    """

    data: Weighted
    ratios: ts.Array
    shrink: ts.Array
    factor: ts.Array
    squares: float
    log_det: float

    @property
    def scale(self) -> float:
        """The noise's variance."""
        return self.squares / self.data.df

    def log_likelihood(self, scale: float | None = None) -> float:
        """Up to a constant that depends on the weights alone."""
        misfit = self.data.df * np.log(self.squares) if scale is None else self.squares / scale
        return float(-0.5 * (self.log_det + misfit))

    def _within_groups(self, columns: ts.Array) -> ts.Array:
        weights = self.data.weights[:, None]
        first = self.data.terms.first
        effects = self.shrink[:, None] * (first @ (weights * columns))
        return np.asarray(weights * (columns - first.T @ effects))

    @cached_property
    def basis(self) -> ts.Array:
        """[unit, column]: the squares of x'basis are what the dense columns take from x'Px."""
        from scipy.linalg import solve_triangular

        within = self._within_groups(self.data.terms.dense)
        return np.asarray(solve_triangular(self.factor, within.T, lower=True, check_finite=False).T)

    def times_p(self, columns: ts.Array) -> ts.Array:
        """P times [unit, column] values."""
        return np.asarray(self._within_groups(columns) - self.basis @ (self.basis.T @ columns))

    @cached_property
    def residual(self) -> ts.Array:
        """Py: each unit's weight times what is left of its response by all terms."""
        return self.times_p(self.data.y[:, None])[:, 0]

    @property
    def coefficients(self) -> ts.Array:
        """Those of the covariates."""
        from scipy.linalg import solve_triangular

        every = solve_triangular(self.factor.T, self.basis.T @ self.data.y, check_finite=False)
        return np.asarray(every[: len(self.data.terms.spread)])

    def df_of(self, x: ts.Array) -> float:
        """Satterthwaite's degrees of freedom for the slope of x: few, if groups carry it."""
        data = self.data
        pull = self.times_p(x[:, None])[:, 0]
        by_groups = [
            r * (np.bincount(codes, pull) ** 2).sum()
            for r, codes in zip(self.ratios, data.terms.groups)
        ]
        shares = np.array([ts.ratio(pull**2, data.weights)[data.weights > 0].sum(), *by_groups])
        counts = [data.df - 1, *(size - 2 for size in data.terms.sizes)]
        if not shares.any():
            return 1.0
        return float(min(counts[0], shares.sum() ** 2 / (shares**2 / np.maximum(counts, 1)).sum()))


def moments(values: ts.Array, models: Sequence[MixedModel]) -> tuple[ts.Array, ts.Array]:
    """[model, row] x'Py and x'Px for each row x of single-precision [row, unit] values."""
    weights = np.array([each.data.weights for each in models], np.float32).T
    probes = [np.column_stack([each.residual, each.basis]) for each in models]
    starts = np.cumsum([0, *(each.shape[1] for each in probes)])[:-1]
    together = np.hstack(probes).astype(np.float32)
    by_group = [
        (each.data.terms.first * each.data.weights).astype(np.float32).tocsr() for each in models
    ]
    scores, norms = np.empty((2, len(models), len(values)))
    step = max(1, 2**19 // values.shape[1])  # a stretch that stays in the cache
    for first in range(0, len(values), step):
        rows = slice(first, first + step)
        some = values[rows]
        dots = some @ together
        scores[:, rows] = dots[:, starts].T
        dots[:, starts] = 0
        whole = np.square(some) @ weights
        left = (whole - np.add.reduceat(np.square(dots), starts, axis=1)).T
        if any(each.shape[0] for each in by_group):
            by_unit = np.ascontiguousarray(some.T)
            for own, sums, model in zip(left, by_group, models):
                own -= model.shrink.astype(np.float32) @ np.square(sums @ by_unit)
        norms[:, rows] = np.where(left > 1e-5 * whole.T, left, 0)  # or it is rounding error
    return np.where(norms > 0, scores, 0), norms
