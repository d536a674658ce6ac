"""Presence, cover and counts as a linear mixed model, by penalised quasi-likelihood."""

import attrs
import numpy as np

import timesift_core as ts
from timesift_linear.mixed_model import MixedModel, Terms, Weighted

_MOST_ROUNDS = 60
_SETTLED = 0.01
_LONGEST_STEP = 2.0
_FEWEST_TO_DIFFER = 3


@attrs.frozen(eq=False)
class Outcome:
    """One response.

    Attributes:
        y: Any number where the unit was not surveyed; its weight is 0 there.
        scale: The noise's variance where the likelihood fixes it; else None.
    """

    y: ts.Array
    weights: ts.Array
    offset: ts.Array
    activation: str
    scale: float | None

    @property
    def flat_prior(self) -> float:
        """Wide enough to be no prior; but on log-odds, a separated covariate needs some."""
        return 1e8 if self.activation == "identity" else 100.0

    @property
    def is_presence(self) -> bool:
        return self.activation == "sigmoid" and self.scale is not None

    @property
    def tells_enough(self) -> bool:
        """Whether it varies in more units than any window could fit by luck."""
        values = self.y - self.offset if self.activation == "identity" else self.y
        counts = np.unique(values[self.weights > 0], return_counts=True)[1]
        return bool(counts.sum() - counts.max(initial=0) >= _FEWEST_TO_DIFFER)


@attrs.frozen(eq=False)
class Linearised:
    """A fitted `model` of the working response, which is measured from `centre`.

    Attributes:
        eta: The fitted linear predictor, without the offset.
        excess: How much more counts vary than Poisson's: their variance is μ + excess μ².
    """

    model: MixedModel
    centre: float
    eta: ts.Array
    excess: float = 0.0


def fit_outcome(outcome: Outcome, terms: Terms, start: Linearised | None = None) -> Linearised:
    """Fit the terms and the variances in turn with the weights that they imply.

    Args:
        start: A fit with fewer terms. From one, presence is fitted by Laplace's approximation.
    """
    centre = ts.intercept_for(outcome.activation, outcome.y, outcome.weights, outcome.offset)
    eta = np.full(len(outcome.y), centre) if start is None else start.eta
    ratios = np.zeros(len(terms.groups)) if start is None else start.model.ratios
    excess = 0.0
    stride = 1.0
    last_step = np.zeros(len(eta))
    groups_alone = Terms(terms.columns[:, :0], np.empty(0), terms.groups)
    for _ in range(_MOST_ROUNDS):
        working, weights = _working(outcome, eta, excess)
        nudge = undone = np.zeros(len(eta))
        alone = None
        if start and terms.groups and outcome.is_presence:
            nudge, undone = _laplace(outcome, groups_alone, eta, weights, ratios)
            # The nudge is a term of first order. Its square would feed the variances without end.
            alone = Weighted(groups_alone, nudge, weights)
        data = Weighted(terms, working + nudge - centre, weights)
        model = data.fitted(ratios, outcome.scale, outcome.is_presence, alone)
        ratios = model.ratios
        fitted = working + undone - np.nan_to_num(ts.ratio(model.residual, weights))
        if outcome.activation == "identity":
            return Linearised(model, centre, fitted)
        step = np.where(weights > 0, fitted - eta, 0).clip(-_LONGEST_STEP, _LONGEST_STEP)
        if step @ last_step < -0.5 * (last_step @ last_step):  # it swings, and may never settle
            stride /= 2
        last_step = step
        eta = eta + stride * step
        before = excess
        if outcome.activation == "exp":
            excess = max(
                0,
                excess
                + (model.scale - 1)
                * weights.sum()
                / (weights @ (weights / np.maximum(outcome.weights, 1e-300))),
            )
        if np.abs(step).max() < _SETTLED and abs(excess - before) <= 0.01 * excess:
            break
    return Linearised(model, centre, eta, excess)


def _laplace(
    outcome: Outcome, groups_alone: Terms, eta: ts.Array, weights: ts.Array, ratios: ts.Array
) -> tuple[ts.Array, ts.Array]:
    """A shift of the working response that makes its fit Laplace's, and that less its group means.

    Without it, slopes of presence in small groups are a tenth too low. It stands for the way in
    which the determinant changes with the weights, and so must not move the groups' own effects.
    """
    model = Weighted(groups_alone, eta, weights).under(ratios)
    by_others = np.nan_to_num(ts.ratio((model.basis() ** 2).sum(axis=1), weights**2))
    variance = model.shrink[groups_alone.groups[0]] + by_others
    nudge = variance * (ts.expit(eta + outcome.offset) - 0.5)
    return nudge, np.nan_to_num(ts.ratio(model.times_p(nudge[:, None])[:, 0], weights))


def _working(outcome: Outcome, eta: ts.Array, excess: float) -> tuple[ts.Array, ts.Array]:
    """The response and the weights of one step of weighted least squares."""
    if outcome.activation == "identity":
        return outcome.y - outcome.offset, outcome.weights
    mean = ts.activate(outcome.activation, eta + outcome.offset)
    slope = np.maximum(mean * (1 - mean) if outcome.activation == "sigmoid" else mean, 1e-9)
    working = eta + np.where(outcome.weights > 0, outcome.y - mean, 0) / slope
    return working, outcome.weights * slope / (1 + excess * slope)
