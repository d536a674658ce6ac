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
    if responses.activation == "exp":
        departures = np.log(responses.y / responses.null.clip(1e-300) + 0.5)
        spread = np.sqrt(responses.mean((departures - responses.mean(departures)) ** 2))
        spread = np.where(spread > 1e-10, spread, np.inf)
    else:
        departures = responses.y - responses.null
        spread = responses.spread(departures)
    z = (departures - responses.mean(departures)) * responses.observed / spread
    unit = np.where(np.isinf(spread), 0, spread)
    if responses.activation == "sigmoid":
        unit = unit / responses.mean(responses.null * (1 - responses.null)).clip(1e-12)
    return z, unit


def calibrate(
    responses: Responses, held_out: ts.Array, unit: ts.Array
) -> tuple[ts.Array, ts.Array]:
    """Each response's shift and slope on the link, by regression on its held-out predictions.

    A fit that only recognises its own groups gets a slope near 0 here.
    """
    weights = responses.weights[:, None] * (responses.observed & ~np.isnan(held_out))
    effect = np.nan_to_num(held_out) * unit
    if responses.activation == "identity":
        residual = responses.y - responses.null
        prior = 2 * unit**2 + 1e-300
        slope = ((weights * effect * residual).sum(axis=0) + prior) / (
            (weights * effect**2).sum(axis=0) + prior
        )
        return np.zeros(len(unit)), slope.clip(_LEAST_SLOPE, 1) * unit
    base = ts.link(responses.activation, responses.null)
    shift = np.zeros(len(unit))
    slope = np.full(len(unit), 0.5)
    for _ in range(50):
        mean = ts.activate(responses.activation, base + shift + slope * effect)
        variance = weights * (mean * (1 - mean) if responses.activation == "sigmoid" else mean)
        excess = weights * (responses.y - mean)
        mass = variance.sum(axis=0) + 1e-3
        middle = (variance * effect).sum(axis=0) / mass
        centred = effect - middle
        pull = (excess * centred).sum(axis=0) - _PRECISION * (slope - 1)
        step = pull / ((variance * centred**2).sum(axis=0) + _PRECISION)
        step = np.maximum(step.clip(-0.5, 0.5), _LEAST_SLOPE - slope)
        lift = (excess.sum(axis=0) / mass).clip(-1, 1) - step * middle
        slope += step
        shift += lift
        if max(np.abs(step).max(), np.abs(lift).max()) < 1e-7:
            break
    return shift, slope * unit
