"""Presence, cover and counts as a linear mixed model, by penalised quasi-likelihood."""

import attrs
import numpy as np

import timesift_core as ts
from timesift_linear.mixed_model import MixedModel, Terms, Weighted

_MOST_ROUNDS = 30
_SETTLED = 3e-3
_LONGEST_STEP = 2.0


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
    def varies(self) -> bool:
        observed = self.weights > 0
        if self.activation == "identity":
            return bool(np.unique((self.y - self.offset)[observed]).size > 1)
        return bool(np.unique(self.y[observed]).size > 1)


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
    """Fit the terms and the variances in turn with the weights that they imply."""
    centre = ts.intercept_for(outcome.activation, outcome.y, outcome.weights, outcome.offset)
    eta = np.full(len(outcome.y), centre) if start is None else start.eta
    ratios = None if start is None else start.model.ratios
    excess = 0.0
    for _ in range(_MOST_ROUNDS):
        working, weights = _working(outcome, eta, excess)
        model = Weighted(terms, working - centre, weights).fitted(ratios, outcome.scale)
        ratios = model.ratios
        fitted = working - np.nan_to_num(ts.ratio(model.residual, weights))
        if outcome.activation == "identity":
            return Linearised(model, centre, fitted)
        step = np.where(weights > 0, fitted - eta, 0).clip(-_LONGEST_STEP, _LONGEST_STEP)
        eta = eta + step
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


def _working(outcome: Outcome, eta: ts.Array, excess: float) -> tuple[ts.Array, ts.Array]:
    """The response and the weights of one step of weighted least squares."""
    if outcome.activation == "identity":
        return outcome.y - outcome.offset, outcome.weights
    mean = ts.activate(outcome.activation, eta + outcome.offset)
    slope = np.maximum(mean * (1 - mean) if outcome.activation == "sigmoid" else mean, 1e-9)
    working = eta + np.where(outcome.weights > 0, outcome.y - mean, 0) / slope
    return working, outcome.weights * slope / (1 + excess * slope)
