"""Weighs the windows by their evidence, as a sum of single effects.

Each effect is one unknown window, or none. Effects and covariates are updated in turn on what the
others leave unexplained under the head's likelihood. All responses move together, and lend one
another their evidence about window length and shape.
"""

import numpy as np

import timesift_core as ts
from timesift_linear.candidates import LINEAR, Candidates

_EFFECT_SIZE = 0.25
"""The prior variance of an effect, relative to the noise."""
_FIRST_ODDS, _FURTHER_ODDS, _COVARIATE_ODDS = 1.0, 0.3, 0.7
_PRIOR_STRENGTH = 2.0
"""The flat prior on length and shape counts for as much as this many responses."""
_CURVED_TEMPER = 0.75
"""A squared term is skewed, so that a few rare presences overstate its evidence."""
_SWEEPS = 2


class Search:
    """The posterior for [response, unit] values `y`, which are NaN where missing.

    Attributes:
        posterior: [effect, response, window] probabilities; what is left of 1 is "no window".
        evidence: [effect, response, window] Bayes factors, up to a constant.
        amounts: [effect, response, window] expected coefficients.
        slopes: [response, component] coefficients of the covariates.
    """

    def __init__(self, candidates: Candidates, y: ts.Array, loss: str, effects: int) -> None:
        self.candidates, self.activation = candidates, ts.CANONICAL[loss]
        self.observed, self.y = ~np.isnan(y), np.nan_to_num(y)
        self.count = np.maximum(self.observed.sum(axis=1, keepdims=True), 1)
        shape = (effects, len(y), len(candidates.values))
        self.posterior, self.amounts, self.evidence = np.zeros((3, *shape), np.float32)
        self.slopes = np.zeros((len(y), len(candidates.covariates)))
        self._terms = np.zeros((effects, *y.shape))
        self._eta = np.zeros(y.shape)
        for _ in range(_SWEEPS):
            self._update_covariates()
            for effect in range(effects):
                found = self.posterior[max(effect - 1, 0)].sum(axis=1) > 0.3
                if len(
                    rows := np.flatnonzero(found | (effect == 0) | self._terms[effect].any(axis=1))
                ):
                    self._update_effect(effect, rows)
        self._update_covariates()

    def _working(self, eta: ts.Array, rows: ts.Array | slice) -> tuple[ts.Array, ts.Array]:
        """The likelihood's gradient and curvature in the linear predictor."""
        mean, observed = ts.activate(self.activation, eta), self.observed[rows]
        variance = (
            mean * (1 - mean)
            if self.activation == "sigmoid"
            else mean
            if self.activation == "exp"
            else 1
        )
        return (self.y[rows] - mean) * observed, np.maximum(variance, 1e-9) * observed

    def intercepts(self, eta: ts.Array, rows: ts.Array | slice = slice(None)) -> ts.Array:
        """What to add to each response's linear predictor for its mean to come out right."""
        shift = np.zeros((len(eta), 1))
        for _ in range(40):
            residual, weight = self._working(eta + shift, rows)
            step = residual.sum(axis=1, keepdims=True) / (weight.sum(axis=1, keepdims=True) + 1e-12)
            shift += step if self.activation == "identity" else step.clip(-2, 2)
            if np.abs(step).max() < 1e-4:
                break
        return shift

    def _log_factors(self, score: ts.Array, residual: ts.Array, count: ts.Array) -> ts.Array:
        """Log Bayes factors of standardised terms against none, with the noise's scale unknown."""
        squares = count * (residual**2).sum(axis=1, keepdims=True) + 1e-30
        shrink = (_EFFECT_SIZE * count / (1 + _EFFECT_SIZE * count)).astype(np.float32)
        explained = np.minimum(np.square(score / np.sqrt(squares).astype(np.float32)), 1) * shrink
        return np.asarray(
            np.log1p(-explained) * (-0.5 * count).astype(np.float32) + 0.5 * np.log1p(-shrink)
        )

    def _slope(self, eta: ts.Array, term: ts.Array, rows: ts.Array | slice) -> ts.Array:
        """The posterior mode of one term's coefficient, under the head's own likelihood."""
        slope, shift, prior = np.zeros((len(eta), 1)), np.zeros((len(eta), 1)), None
        for _ in range(1 if self.activation == "identity" else 5):
            residual, weight = self._working(eta + shift + slope * term, rows)
            mass = weight.sum(axis=1, keepdims=True) + 1e-12
            prior = mass / (_EFFECT_SIZE * self.count[rows]) if prior is None else prior
            centre = (weight * term).sum(axis=1, keepdims=True) / mass
            gradient = (residual * (term - centre)).sum(axis=1, keepdims=True) - prior * slope
            step = gradient / ((weight * (term - centre) ** 2).sum(axis=1, keepdims=True) + prior)
            step = step if self.activation == "identity" else step.clip(-1, 1)
            slope, shift = (
                slope + step,
                shift + residual.sum(axis=1, keepdims=True) / mass - step * centre,
            )
        return slope

    def _update_covariates(self) -> None:
        every = slice(None)
        for at, term in enumerate(self.candidates.covariates):
            self._eta -= self.slopes[:, [at]] * term
            self._eta += self.intercepts(self._eta)
            residual = self._working(self._eta, every)[0]
            factor = self._log_factors(residual @ term[:, None], residual, self.count)
            slope = ts.expit(factor + np.log(_COVARIATE_ODDS)) * self._slope(self._eta, term, every)
            self.slopes[:, [at]] = slope
            self._eta += slope * term

    def _update_effect(self, effect: int, rows: ts.Array) -> None:
        values, grid = self.candidates.values, self.candidates.grid
        eta = self._eta[rows] - self._terms[effect, rows]
        eta += self.intercepts(eta, rows)
        residual = self._working(eta, rows)[0]
        score = residual.astype(np.float32) @ values.T
        log_factors = self._log_factors(score, residual, self.count[rows])
        skewed_alike = score * (residual**3).sum(axis=1, keepdims=True) > 0
        log_factors[skewed_alike & (grid.form != LINEAR)] *= _CURVED_TEMPER
        top = log_factors.max(axis=1, keepdims=True).clip(0)
        factors, sizes = np.exp((log_factors - top).clip(-60)), np.bincount(grid.family)
        by_family = np.add.reduceat(factors, sizes.cumsum() - sizes, axis=1) / sizes
        none = np.exp(-top) / (_FURTHER_ODDS if effect else _FIRST_ODDS)
        if effect == 0:
            self.prior = _shared_prior(by_family, none, grid.prior)
        prior = (grid.prior + self.prior[rows]) / 2 if effect else self.prior
        mass = prior / sizes / ((by_family * prior).sum(axis=1, keepdims=True) + none)
        posterior = factors * np.repeat(mass.astype(np.float32), sizes, axis=1)

        # The likeliest window's exact coefficient sets the scale from score to coefficient.
        best = posterior.argmax(axis=1)
        scale = ts.ratio(
            self._slope(eta, values[best], rows), score[np.arange(len(rows)), best, None]
        )
        amounts = posterior * score * np.nan_to_num(scale).astype(np.float32)
        self.posterior[effect, rows], self.amounts[effect, rows] = posterior, amounts
        self.evidence[effect, rows] = factors
        self._terms[effect, rows] = amounts @ values
        self._eta[rows] = eta + self._terms[effect, rows]


def _shared_prior(by_family: ts.Array, none: ts.Array, flat: ts.Array) -> ts.Array:
    """Each response's prior over families, learnt from the other responses alone."""
    prior = np.tile(flat, (len(by_family), 1))
    for _ in range(5):
        shares = by_family * prior
        shares /= shares.sum(axis=1, keepdims=True) + none
        prior = _PRIOR_STRENGTH * flat + shares.sum(axis=0) - shares
        prior /= prior.sum(axis=1, keepdims=True)
    return prior
