"""Between a response and the standardised numbers that a Gaussian process can fit."""

import numpy as np

import timesift_core as ts
from timesift_shapes.responses import Responses

_LEAST_SLOPE = 0.02
"""Above 0, so that even a weak fit ranks the units."""


_PRECISION = 0.5
"""Of the prior that the slope is 1."""


def standardised(responses: Responses) -> tuple[ts.Array, ts.Array]:
    """[unit, response] departures from the null, and about what 1 of them is on the link."""
    y, null = responses.y, responses.null
    variance = responses.mean(null * (1 - null)).clip(1e-12)
    if responses.activation == "exp":
        departures = np.log(y / null.clip(1e-300) + 0.5)
        to_link = np.ones(y.shape[1])
    elif responses.activation != "sigmoid":
        departures = y - null
        to_link = np.ones(y.shape[1])
    elif np.isin(y[responses.observed], (0, 1)).all():
        departures = y - null
        to_link = 1 / variance
    else:  # covers are skewed, and a few large ones would decide the fit
        departures = np.arcsin(np.sqrt(y)) - np.arcsin(np.sqrt(null))
        to_link = 2 / np.sqrt(variance)
    spread = responses.spread(departures)
    z = (departures - responses.mean(departures)) * responses.observed / spread
    return z, np.where(np.isinf(spread), 0, spread) * to_link


def calibrate(
    responses: Responses, held_out: ts.Array, fitted: ts.Array, tested: ts.Array, unit: ts.Array
) -> tuple[ts.Array, ts.Array]:
    """Each response's shift and slope on the link, by regression on its held-out predictions.

    A fit that only recognises its own groups gets a slope near 0 here. The slope is learnt from
    the `tested` units. Where those are not all, as under forward splits, the shift is learnt from
    everyone's `fitted` values.
    """
    everyone = responses.weights[:, None] * responses.observed
    weights = everyone * tested[:, None]
    effect = held_out * unit
    if responses.activation == "identity":
        residual = responses.y - responses.null
        prior = 2 * unit**2 + 1e-300
        slope = ((weights * effect * residual).sum(axis=0) + prior) / (
            (weights * effect**2).sum(axis=0) + prior
        )
        return np.zeros(len(unit)), slope.clip(_LEAST_SLOPE, 1) * unit
    slope = np.full(len(unit), 0.5)
    shift, slope = _regression(responses, effect, weights, slope, learns_slope=True)
    if not tested.all():
        shift, _ = _regression(responses, fitted * unit, everyone, slope, learns_slope=False)
    return shift, slope * unit


def _regression(
    responses: Responses, effect: ts.Array, weights: ts.Array, slope: ts.Array, learns_slope: bool
) -> tuple[ts.Array, ts.Array]:
    """Newton's steps for all responses at once, on the log or the logit."""
    base = ts.link(responses.activation, responses.null)
    shift = np.zeros(len(slope))
    for _ in range(50):
        mean = ts.activate(responses.activation, base + shift + slope * effect)
        variance = weights * (mean * (1 - mean) if responses.activation == "sigmoid" else mean)
        excess = weights * (responses.y - mean)
        mass = variance.sum(axis=0) + 1e-3
        middle = (variance * effect).sum(axis=0) / mass
        centred = effect - middle
        pull = (excess * centred).sum(axis=0) - _PRECISION * (slope - 1)
        step = pull / ((variance * centred**2).sum(axis=0) + _PRECISION)
        step = learns_slope * np.maximum(step.clip(-0.5, 0.5), _LEAST_SLOPE - slope)
        lift = (excess.sum(axis=0) / mass).clip(-1, 1) - step * middle
        slope = slope + step
        shift += lift
        if max(np.abs(step).max(), np.abs(lift).max()) < 1e-7:
            break
    return shift, slope
