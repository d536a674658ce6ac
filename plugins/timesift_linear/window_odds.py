"""The odds of every window against none, under random effects.

As in mixed-model association scans, one factorisation of the model without a window scores them
all. A window that explains what the groups differ in lowers their variance, so the scan is repeated
under the variances that the best window leaves, and halfway.
"""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

import timesift_core as ts
from timesift_linear.candidates import Candidates
from timesift_linear.evidence import CURVED_TEMPER, EFFECT_SIZE, by_family, log_bayes_factors
from timesift_linear.mixed_model import MixedModel, Weighted, moments

LEVEL_ODDS = 0.5
"""That the response follows the channels' levels, all at once; and again, just one of them."""


class Odds(NamedTuple):
    """[response, ...] marginal likelihoods, on a scale of each response's own.

    Attributes:
        windows: [response, window].
        nothing: That of the covariates alone, and `level` that of the overall level without a
            window, times its prior odds.
        beside_level: The share of the windows' evidence that has the levels in the model too.
    """

    windows: ts.Array
    nothing: ts.Array
    level: ts.Array
    beside_level: ts.Array


@attrs.frozen(eq=False)
class _Scan:
    """Log marginal likelihoods under one set of variances; the first axis is with the levels."""

    windows: ts.Array
    none: ts.Array

    def __add__(self, other: _Scan) -> _Scan:
        return _Scan(np.logaddexp(self.windows, other.windows), np.logaddexp(self.none, other.none))


def effect_size(model: MixedModel) -> float:
    """The prior variance of a standardised window's slope, relative to the noise's."""
    weights = model.data.weights
    return float(EFFECT_SIZE * (1 / weights[weights > 0].mean() + model.ratios.sum()))


def window_odds(candidates: Candidates, models: Sequence[MixedModel]) -> Odds:
    """For each response's model without a window."""
    sizes = np.array([effect_size(each) for each in models])
    levels = candidates.levels
    with_levels = [
        attrs.evolve(each.data, terms=each.data.terms.beside(levels, size))
        for each, size in zip(models, sizes)
    ]

    def scan(ratios: Sequence[ts.Array]) -> _Scan:
        both = [*(each.data for each in models), *with_levels]
        under = [data.under(own) for data, own in zip(both, [*ratios, *ratios])]
        return _scanned(candidates, under, sizes)

    found = scan([each.ratios for each in models])
    if len(models[0].ratios):
        best = found.windows.max(axis=0).argmax(axis=1)
        left = [_ratios_beside(*each) for each in zip(models, candidates.values[best], sizes)]
        found += scan(left) + scan([np.sqrt(own * each.ratios) for own, each in zip(left, models)])
    return _as_odds(candidates, found)


def _ratios_beside(model: MixedModel, window: ts.Array, size: float) -> ts.Array:
    data: Weighted = attrs.evolve(model.data, terms=model.data.terms.beside(window[:, None], size))
    return data.fitted(model.ratios).ratios


def _scanned(candidates: Candidates, models: Sequence[MixedModel], sizes: ts.Array) -> _Scan:
    scores, norms = moments(candidates.values, models)
    squares = np.array([[each.squares] for each in models])
    df = np.array([[each.effective_df] for each in models])
    factors = log_bayes_factors(scores, norms, squares, df, np.tile(sizes, 2)[:, None])
    skews = np.array([[(each.residual**3).sum()] for each in models])
    factors[(scores * skews > 0) & candidates.grid.curved] *= CURVED_TEMPER
    none = np.array([[each.log_likelihood()] for each in models])
    return _Scan((factors + none).reshape(2, len(sizes), -1), none.reshape(2, -1))


def _as_odds(candidates: Candidates, scan: _Scan) -> Odds:
    grid = candidates.grid
    top = np.maximum(scan.windows.max(axis=(0, 2)), scan.none.max(axis=0))
    alone, beside = np.exp((scan.windows - top[:, None]).clip(-80).astype(np.float32))
    nothing, all_levels = np.exp(scan.none - top)
    if grid.bins == 1:  # the one window is the level
        return Odds(alone, nothing, 0 * nothing, 0 * nothing)
    beside *= LEVEL_ODDS * ~grid.is_long
    is_level = grid.is_level
    level = LEVEL_ODDS * (all_levels + alone[:, is_level].mean(axis=1))
    windows = (alone + beside) * ~is_level
    share = ts.ratio(by_family(beside, grid) @ grid.prior, by_family(windows, grid) @ grid.prior)
    return Odds(windows, nothing, level, np.nan_to_num(share))
