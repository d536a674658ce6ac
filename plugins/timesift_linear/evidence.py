"""Weighs the windows by their evidence, as a sum of single effects.

Each effect is one unknown window, or none. Effects and covariates are updated in turn on what the
others leave unexplained under the head's likelihood. All responses move together, and lend one
another their evidence about window length and shape.
"""

import numpy as np

import timesift_core as ts
from timesift_linear.candidates import Candidates
from timesift_linear.dependence import Dependence, group_codes
from timesift_linear.grid import Grid

EFFECT_SIZE = 0.25
"""The prior variance of an effect, relative to the noise."""
_FIRST_ODDS = 1.0
FURTHER_ODDS = 0.3
_COVARIATE_ODDS = 0.7
_PRIOR_STRENGTH = 2.0
"""The flat prior on length and shape counts for as much as this many responses."""
CURVED_TEMPER = 0.75
"""A squared term is skewed, so that a few rare presences overstate its evidence."""
_SWEEPS = 2

_Rows = ts.Array | slice
_EVERY = slice(None)


class Search:
    """The posterior for the responses of a task, under the user's weights alone.

    The head's weights would only have to be undone.

    Attributes:
        posterior: [effect, response, window] probabilities; what is left of 1 is "no window".
        amounts: [effect, response, window] expected coefficients.
        slopes: [response, component] coefficients of the covariates.
    """

    def __init__(self, candidates: Candidates, task: ts.Training, effects: int) -> None:
        y = task.y.T
        cases = task.roles.get("weights", np.ones(len(task.y)))
        self.candidates = candidates
        self.activation = ts.CANONICAL[task.head.loss]
        self.observed = ~np.isnan(y) * cases / cases.mean()
        self.y = np.nan_to_num(y)
        self.count = np.maximum(_row_sums(~np.isnan(y)), 1)
        shape = (effects, len(y), len(candidates.values))
        self.posterior = np.zeros(shape, np.float32)
        self.amounts = np.zeros(shape, np.float32)
        self.slopes = np.zeros((len(y), len(candidates.covariates)))
        self._terms = np.zeros((effects, *y.shape))
        self._eta = np.zeros(y.shape) + task.x.roles.get("offset", 0.0)
        groups = group_codes(task)
        for _ in range(_SWEEPS):
            # What the windows explain is no longer put down to the groups.
            residual, _ = self._working(self._eta + self.intercepts(self._eta), _EVERY)
            self._dependence = Dependence.of(residual, groups)
            self._shares = self._dependence.shares(candidates.values)
            self._update_covariates()
            for effect in range(effects):
                rows = self._responses_open_to(effect)
                if len(rows):
                    self._update_effect(effect, rows)
        self._update_covariates()

    def intercepts(self, eta: ts.Array, rows: _Rows = _EVERY) -> ts.Array:
        """What to add to each response's linear predictor for its mean to come out right."""
        shift = np.zeros((len(eta), 1))
        for _ in range(40):
            residual, weight = self._working(eta + shift, rows)
            step = _row_sums(residual) / (_row_sums(weight) + 1e-12)
            shift += step if self.activation == "identity" else step.clip(-2, 2)
            if np.abs(step).max() < 1e-4:
                break
        return shift

    def _responses_open_to(self, effect: int) -> ts.Array:
        """Those that have this effect already, or may well have the one before."""
        if effect == 0:
            return np.arange(len(self.y))
        has_previous = self.posterior[effect - 1].sum(axis=1) > 0.3
        return np.flatnonzero(has_previous | self._terms[effect].any(axis=1))

    def _working(self, eta: ts.Array, rows: _Rows) -> tuple[ts.Array, ts.Array]:
        """The likelihood's gradient and curvature in the linear predictor."""
        mean = ts.activate(self.activation, eta)
        observed = self.observed[rows]
        gradient = (self.y[rows] - mean) * observed
        if self.activation == "identity":
            return gradient, observed
        variance = mean * (1 - mean) if self.activation == "sigmoid" else mean
        return gradient, np.maximum(variance, 1e-9) * observed

    def _slope(self, eta: ts.Array, term: ts.Array, share: ts.Array, rows: _Rows) -> ts.Array:
        """The posterior mode of one term's coefficient, under the head's own likelihood."""
        is_quadratic = self.activation == "identity"
        slope = np.zeros((len(eta), 1))
        shift = np.zeros((len(eta), 1))
        for iteration in range(1 if is_quadratic else 5):
            residual, weight = self._working(eta + shift + slope * term, rows)
            mass = _row_sums(weight) + 1e-12
            if iteration == 0:
                precision = mass / (self._effect_size * self.count[rows])
            centre = _row_sums(weight * term) / mass
            centred = term - centre
            gradient = (
                _row_sums(self._dependence.discounted(residual) * centred) - precision * slope
            )
            step = gradient / (share * _row_sums(weight * centred**2) + precision)
            if not is_quadratic:
                step = step.clip(-1, 1)
            slope = slope + step
            shift = shift + _row_sums(residual) / mass - step * centre
        return slope

    @property
    def _effect_size(self) -> float:
        return EFFECT_SIZE * self._dependence.variance

    def _scored(
        self, terms: ts.Array, shares: ts.Array, residual: ts.Array, rows: _Rows
    ) -> tuple[ts.Array, ts.Array]:
        """[response, term] scores and log Bayes factors of standardised terms."""
        discounted = self._dependence.discounted(residual)
        score = discounted.astype(np.float32) @ terms.T
        spread = np.sqrt(_row_sums(residual * discounted).clip(1e-30)).astype(np.float32)
        count = self.count[rows].astype(np.float32)
        norms = count if self._dependence.model is None else count * shares
        return score, log_bayes_factors(score / spread, norms, 1.0, count, self._effect_size)

    def _update_covariates(self) -> None:
        covariates = self.candidates.covariates
        for at, (term, share) in enumerate(zip(covariates, self._dependence.shares(covariates))):
            self._eta -= self.slopes[:, [at]] * term
            self._eta += self.intercepts(self._eta)
            residual, _ = self._working(self._eta, _EVERY)
            _, log_factor = self._scored(term[None], share, residual, _EVERY)
            probability = ts.expit(log_factor + np.log(_COVARIATE_ODDS))
            slope = probability * self._slope(self._eta, term, share, _EVERY)
            self.slopes[:, [at]] = slope
            self._eta += slope * term

    def _update_effect(self, effect: int, rows: ts.Array) -> None:
        values = self.candidates.values
        eta = self._eta[rows] - self._terms[effect, rows]
        eta += self.intercepts(eta, rows)
        residual, _ = self._working(eta, rows)
        score, log_factors = self._scored(values, self._shares, residual, rows)
        skewed_alike = score * _row_sums(residual**3) > 0
        log_factors[skewed_alike & self.candidates.grid.curved] *= CURVED_TEMPER
        posterior = self._weigh(log_factors, effect, rows)

        # The likeliest window's exact coefficient sets the scale from score to coefficient.
        best = posterior.argmax(axis=1)
        score /= self._shares + np.float32(1 / (self._effect_size * values.shape[1]))
        best_score = np.take_along_axis(score, best[:, None], axis=1)
        scale = ts.ratio(self._slope(eta, values[best], self._shares[best, None], rows), best_score)
        amounts = posterior * score * np.nan_to_num(scale).astype(np.float32)
        self.posterior[effect, rows] = posterior
        self.amounts[effect, rows] = amounts
        self._terms[effect, rows] = amounts @ values
        self._eta[rows] = eta + self._terms[effect, rows]

    def _weigh(self, log_factors: ts.Array, effect: int, rows: ts.Array) -> ts.Array:
        """Each window's posterior probability."""
        grid = self.candidates.grid
        top = log_factors.max(axis=1, keepdims=True).clip(0)
        factors = np.exp((log_factors - top).clip(-60))
        families = by_family(factors, grid)
        if effect == 0:
            none = np.exp(-top) / _FIRST_ODDS
            prior = self._first_prior = shared_prior(families, none, grid.prior)
        else:
            none = np.exp(-top) / FURTHER_ODDS
            prior = (grid.prior + self._first_prior[rows]) / 2
        return posterior_of(factors, families, prior, none, grid)


def by_family(factors: ts.Array, grid: Grid) -> ts.Array:
    """[response, family] mean of [response, window] Bayes factors."""
    sizes = np.bincount(grid.family)
    return np.asarray(np.add.reduceat(factors, sizes.cumsum() - sizes, axis=1) / sizes)


def posterior_of(
    factors: ts.Array, families: ts.Array, prior: ts.Array, none: ts.Array, grid: Grid
) -> ts.Array:
    """From the factors, their `by_family`, the families' prior, and the weight of no window."""
    sizes = np.bincount(grid.family)
    mass = prior / sizes / (_row_sums(families * prior) + none)
    return np.asarray(factors * np.repeat(mass.astype(np.float32), sizes, axis=1))


def _row_sums(values: ts.Array) -> ts.Array:
    sums: ts.Array = values.sum(axis=1, keepdims=True)
    return sums


def log_bayes_factors(
    scores: ts.Array,
    norms: ts.Array,
    squares: ts.Array | float,
    df: ts.Array | float,
    size: ts.Array | float,
) -> ts.Array:
    """Of terms x against none, with the noise's scale unknown.

    Args:
        scores: x'y; `norms` are x'x, and `squares` y'y.
        size: The prior variance of a slope, relative to the noise.
    """
    gain = size * norms
    explained = np.minimum(np.square(scores) * (size / ((1 + gain) * squares)), gain / (1 + gain))
    return np.asarray(np.log1p(-explained) * (-0.5 * df) - 0.5 * np.log1p(gain))


def shared_prior(families: ts.Array, none: ts.Array, flat: ts.Array) -> ts.Array:
    """Each response's prior over families, learnt from the other responses alone."""
    prior = np.tile(flat, (len(families), 1))
    for _ in range(5):
        shares = families * prior
        shares /= _row_sums(shares) + none
        prior = _PRIOR_STRENGTH * flat + shares.sum(axis=0) - shares
        prior /= _row_sums(prior)
    return prior
