"""A linear mixed model with random intercepts, nested or crossed, and its fit by REML."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
lazy from scipy.linalg import cho_solve, solve_triangular
lazy from scipy.optimize import minimize
lazy from scipy.sparse import csr_array, hstack

import timesift_core as ts

_LOG_RATIOS = (-9.0, 12.0)
"""The range of a grouping's variance, relative to the noise's."""
_MOST_DENSE = 120
LOGISTIC_VARIANCE = np.pi**2 / 3
_MOST_ON_LOG_ODDS = 25.0
"""A variance. Where most groups are all present or all absent, the likelihood sets no limit."""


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

    def beside(self, columns: ts.Array, spread: float) -> Terms:
        """With further [unit, column] covariates."""
        more = np.full(columns.shape[1], spread)
        return Terms(np.hstack([self.columns, columns]), np.append(self.spread, more), self.groups)

    @cached_property
    def sizes(self) -> list[int]:
        return [int(codes.max()) + 1 for codes in self.groups]

    @cached_property
    def first(self) -> Any:
        """[group, unit] sparse membership of the first grouping, whose block is diagonal."""
        return _membership(self.groups[:1], len(self.columns))

    @cached_property
    def others(self) -> Any:
        """The same for all other groupings. Their effects and the covariates form one system."""
        return _membership(self.groups[1:], len(self.columns))


def _membership(groups: Sequence[ts.Array], units: int) -> Any:
    firsts = np.cumsum([0, *(codes.max() + 1 for codes in groups)])
    rows = np.array([codes + first for codes, first in zip(groups, firsts)], int).ravel()
    return csr_array(
        (np.ones(len(rows)), (rows, np.arange(len(rows)) % units)), (firsts[-1], units)
    )


@attrs.frozen(eq=False, slots=False)
class Weighted:
    """A response with its weights, and the sums that do not depend on the variances."""

    terms: Terms
    y: ts.Array
    weights: ts.Array

    @cached_property
    def _sums(self) -> tuple[ts.Array, Any, ts.Array]:
        """The system's products, its sums in each of the first groups, and those groups' weight."""
        terms = self.terms
        plain = np.column_stack([terms.columns, self.y])
        weighted = plain * self.weights[:, None]
        products, by_group = plain.T @ weighted, terms.first @ weighted
        if len(terms.groups) > 1:
            members = (terms.others * self.weights).T
            across = terms.others @ weighted
            products = np.block(
                [[(terms.others @ members).toarray(), across], [across.T, products]]
            )
            by_group = hstack([terms.first @ members, csr_array(by_group)], "csr")
            by_group = by_group if len(products) > _MOST_DENSE else by_group.toarray()
        return products, by_group, terms.first @ self.weights

    @cached_property
    def single(self) -> tuple[Any, Any]:
        """`first` and `others` times the weights, in single precision."""
        both = self.terms.first, self.terms.others
        first, others = ((each * self.weights).astype(np.float32).tocsr() for each in both)
        return first, others

    @cached_property
    def df(self) -> int:
        """The observed units, less the plain covariates."""
        plain = np.count_nonzero(self.terms.spread > 50)
        return max(1, int(np.count_nonzero(self.weights) - plain))

    def under(self, ratios: ts.Array) -> MixedModel:
        """The model in which the groupings' variances are these multiples of the noise's."""
        products, by_group, masses = self._sums
        terms = self.terms
        lead = ratios[0] if terms.groups else 0.0
        shrink = lead / (1 + lead * masses)
        priors = np.concatenate([np.repeat(ratios[1:], terms.sizes[1:]), terms.spread])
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

    def fitted(
        self,
        start: ts.Array,
        scale: float | None = None,
        log_odds: bool = False,
        less: Weighted | None = None,
    ) -> MixedModel:
        """By restricted maximum likelihood. The noise's variance is estimated too, unless given.

        Args:
            log_odds: The response is presence. Its slopes can grow along with the variances and
                fit as well, which REML would reward without end; a weak prior offsets that.
            less: A part of the response whose own squares do not count, under a `scale` of 1.
        """
        if not self.terms.groups:
            return self.under(np.empty(0))
        usual = self.weights[self.weights > 0].mean()
        most = _MOST_ON_LOG_ODDS if log_odds else np.inf
        # The likelihood is flat near no variance, and would hold a search that began there.
        low, high = _LOG_RATIOS[0], np.log(most * usual).clip(*_LOG_RATIOS)
        begin = np.log(np.maximum(start * usual, 0.02)).clip(max=high)

        def misfit(logs: ts.Array) -> float:
            ratios = np.exp(logs) / usual
            excused = less.under(ratios).squares / 2 if less else 0.0
            prior = np.log(LOGISTIC_VARIANCE + ratios.sum()) if log_odds else 0.0
            return float(prior - self.under(ratios).log_likelihood(scale) - excused)

        options: Any = {"eps": 1e-4, "ftol": 1e-7, "gtol": 1e-2}
        bounds = [(low, high)] * len(begin)
        best = minimize(misfit, begin, method="L-BFGS-B", bounds=bounds, options=options)
        return self.under(np.exp(best.x) / usual)


@attrs.frozen(eq=False, slots=False)
class MixedModel:
    """With V the responses' covariance under all terms, P is its inverse in units of the noise.

    A further predictor x then has the slope x'Py / x'Px, with the variance `scale` / x'Px.

    Attributes:
        shrink: For each group of the first grouping, what its weighted sum is multiplied by to
            give its effect.
        factor: The Cholesky factor of the system: other groupings' effects, then covariates.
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

    @cached_property
    def effective_df(self) -> float:
        """The degrees of freedom of `squares`: fewer, if few units hold information and noise.

        Groups that are all absent have little weight and no noise. They would pull a plain mean
        far below the noise of the other groups, on which any slope rests.
        """
        weights = self.data.weights
        information = weights.sum() - self.shrink @ (self.data.terms.first @ weights**2)
        noise = self.residual @ self.residual / information
        return float(np.clip(self.squares / max(noise, 1e-300), 1, self.data.df))

    def log_likelihood(self, scale: float | None = None) -> float:
        """Up to a constant that depends on the weights alone."""
        misfit = self.data.df * np.log(self.squares) if scale is None else self.squares / scale
        return float(-0.5 * (self.log_det + misfit))

    def _within_groups(self, columns: ts.Array) -> ts.Array:
        weights = self.data.weights[:, None]
        first = self.data.terms.first
        effects = self.shrink[:, None] * (first @ (weights * columns))
        return np.asarray(weights * (columns - first.T @ effects))

    def _solved(self, columns: ts.Array) -> ts.Array:
        """The system's coefficients for [unit, column] responses."""
        terms = self.data.terms
        within = self._within_groups(columns)
        sums = np.vstack([terms.others @ within, terms.columns.T @ within])
        return np.asarray(cho_solve((self.factor, True), sums, check_finite=False))

    def _fitted(self, coefficients: ts.Array) -> ts.Array:
        terms = self.data.terms
        effects, slopes = np.split(coefficients, [terms.others.shape[0]])
        return np.asarray(terms.others.T @ effects + terms.columns @ slopes)

    def times_p(self, columns: ts.Array) -> ts.Array:
        """P times [unit, column] values."""
        return self._within_groups(columns - self._fitted(self._solved(columns)))

    @cached_property
    def whitening(self) -> ts.Array:
        """The inverse of `factor`."""
        return np.asarray(solve_triangular(self.factor, np.eye(len(self.factor)), lower=True))

    def basis(self, start: int = 0) -> ts.Array:
        """[unit, term]: the system's terms from `start` on take the squares of x'basis off x'Px."""
        return self._within_groups(self._fitted(self.whitening[start:].T))

    @property
    def covariance(self) -> ts.Array:
        """That of the covariates' coefficients, in units of the noise."""
        own = self.whitening[:, self.data.terms.others.shape[0] :]
        return np.asarray(own.T @ own)

    def taken_by_groups(self, by_unit: ts.Array) -> ts.Array:
        """What all groupings take from x'Px, for each column x of single-precision values."""
        first, others = self.data.single
        sums = first @ by_unit
        taken = self.shrink.astype(np.float32) @ np.square(sums)
        if others.shape[0]:
            overlap, whitening = self._of_others
            taken += np.square(whitening @ (others @ by_unit - overlap @ sums)).sum(axis=0)
        return np.asarray(taken)

    @cached_property
    def _of_others(self) -> tuple[Any, ts.Array]:
        overlap = (self.data.single[1] @ self.data.terms.first.T) * self.shrink
        own = slice(overlap.shape[0])
        return overlap.astype(np.float32).tocsr(), self.whitening[own, own].astype(np.float32)

    @cached_property
    def residual(self) -> ts.Array:
        """Py: each unit's weight times what is left of its response by all terms."""
        return self.times_p(self.data.y[:, None])[:, 0]

    @property
    def coefficients(self) -> ts.Array:
        """Those of the covariates."""
        return self._solved(self.data.y[:, None])[self.data.terms.others.shape[0] :, 0]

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
    probes = [
        np.column_stack([each.residual, each.basis(each.data.terms.others.shape[0])])
        for each in models
    ]
    starts = np.cumsum([0, *(each.shape[1] for each in probes)])[:-1]
    together = np.hstack(probes).astype(np.float32)
    alike = [
        (id(each.data.weights), each.ratios.tobytes()) for each in models
    ]  # but for covariates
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
        if models[0].data.terms.groups:
            by_unit = np.ascontiguousarray(some.T)
            taken = {
                key: each.taken_by_groups(by_unit) for key, each in dict(zip(alike, models)).items()
            }
            left -= [taken[key] for key in alike]
        norms[:, rows] = np.where(left > 1e-5 * whole.T, left, 0)  # or it is rounding error
    return np.where(norms > 0, scores, 0), norms
