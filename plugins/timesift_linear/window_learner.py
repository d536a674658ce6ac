"""The window learner."""

import math

import attrs
import numpy as np

import timesift_core as ts
from timesift_linear.candidates import CLIP, Candidates
from timesift_linear.evidence import Search
from timesift_linear.grid import LINEAR, Grid, grid_for

MOST_BINS = 1500
"""A longer record is first averaged over runs of adjacent bins."""
LIMITS = ("start", "end", "length")
_MOST_CURVES = 12
_RANGE_TEMPER = 0.7
"""Ranges are read from flattened evidence, as a real window has none of the shapes exactly."""
_QUANTILES = {0.05: -1, 0.5: 0, 0.95: 1}
"""The quantiles of a range, and the way in which the grid's slack moves each."""


def _pool_size(x: ts.TimesiftMatrix) -> int:
    return math.ceil(len(x.bins) / MOST_BINS)


def _pooled(x: ts.TimesiftMatrix) -> ts.Array:
    """The flat matrix, its bins pooled if there are too many."""
    pool = _pool_size(x)
    if pool == 1:
        return x.flat()
    starts = np.arange(0, len(x.bins), pool)
    sizes = np.diff([*starts, len(x.bins)])
    means = np.add.reduceat(x.values, starts, axis=1) / sizes[:, None]
    return attrs.evolve(x, values=means, bins=x.bins[::pool]).flat()


@attrs.frozen(eq=False)
class WindowModel:
    """The posterior mean predictor, and a summary of where each response's windows lie.

    Attributes:
        linear: [column, response] weights on the centred flat matrix.
        curves: [column, term] weights of the terms that are squared, and `curved` their
            [term, response] coefficients.
        probability: [effect, response] that there is such a window.
        weights: [response, bin] share of the first window's weight.
        limits: [effect, response, start / end / length, 5% / 50% / 95%], in bins.
        channel: [effect, response] likeliest channel, and `direction` the sign there; 0 is curved.
    """

    activation: str
    centre: ts.Array
    intercept: ts.Array
    linear: ts.Array
    curves: ts.Array
    curved: ts.Array
    probability: ts.Array
    weights: ts.Array
    limits: ts.Array
    channel: ts.Array
    direction: ts.Array
    bin_days: float

    def linear_predictor(self, x: ts.TimesiftMatrix) -> ts.Array:
        centred = _pooled(x) - self.centre
        squares = np.minimum((centred @ self.curves) ** 2, CLIP**2)
        return np.asarray(self.intercept + centred @ self.linear + squares @ self.curved)

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        return ts.activate(self.activation, self.linear_predictor(x))


@attrs.frozen(kw_only=True)
class window(ts.BaseLearner):
    """Averages over time windows of every position, length and shape, each by its evidence.

    Give it a fine grain. Each unit's overall level and its static predictors are covariates.

    Args:
        windows: The most windows that one response may have.
        curved: Also consider responses that peak or dip at a middling value.
    """

    name = "window"
    kinds = ("binary", "proportion", "count", "number")
    reads = "sequence"
    multi = "joint"
    masks_missing = True
    releases_gil = True
    model = WindowModel

    windows: int = ts.setting(6, 1, 20)
    curved: bool = ts.setting(True, among=(True, False))

    def fit(self, task: ts.Training) -> WindowModel:
        x = task.x
        pool = _pool_size(x)
        table = _pooled(x)
        centre = table.mean(axis=0)
        grid = grid_for(math.ceil(len(x.bins) / pool), len(x.channels), self.curved)
        candidates = Candidates.of(table - centre, grid)
        search = Search(candidates, task.y.T, task.head.loss, self.windows)

        amounts = search.amounts.sum(axis=0)
        straight = grid.form == LINEAR
        linear = np.array([candidates.direction(np.where(straight, each, 0)) for each in amounts])
        curves, curved = _curved_terms(candidates, amounts)
        probability = search.posterior.sum(axis=2)
        best = search.posterior.argmax(axis=2)
        best_amount = np.take_along_axis(search.amounts, best[..., None], axis=2).squeeze(axis=2)
        model = WindowModel(
            activation=search.activation,
            centre=centre,
            intercept=np.zeros(len(amounts)),
            linear=(linear + search.slopes @ candidates.loadings).T,
            curves=curves,
            curved=curved,
            probability=probability,
            weights=_bin_weights(grid, search.posterior[0], pool)[:, : len(x.bins)].copy(),
            limits=np.minimum(_limits(grid, search.evidence, probability) * pool, len(x.bins)),
            channel=grid.channel[best],
            direction=np.where(straight[best], np.sign(best_amount), 0),
            bin_days=np.nan if x.bin_days is None else float(np.median(x.bin_days)),
        )
        return attrs.evolve(model, intercept=search.intercepts(model.linear_predictor(x).T).ravel())


def _curved_terms(candidates: Candidates, amounts: ts.Array) -> tuple[ts.Array, ts.Array]:
    """`curves` and `curved` of the model: the squared windows that weigh most with any response."""
    form = candidates.grid.form
    sizes = np.where(form == LINEAR, 0, np.abs(amounts))
    sizes[sizes <= 0.002 * np.abs(amounts).sum(axis=1, keepdims=True)] = 0
    kept: set[int] = set()
    for size in sizes:
        present = np.flatnonzero(size)
        kept.update(present[np.argsort(-size[present], kind="stable")][:_MOST_CURVES])
    terms = sorted(kept)
    curves = np.empty((len(terms), candidates.loadings.shape[1]))
    for curve, term in zip(curves, terms):
        curve[:] = candidates.direction(np.arange(len(form)) == term)
    return curves.T, (amounts[:, terms] / candidates.square_sd[terms]).T


def _bin_weights(grid: Grid, posterior: ts.Array, pool: int) -> ts.Array:
    """[response, bin] weight of one effect over all channels, shared among the bins of a pool."""
    weights = [grid.spread(each).reshape(grid.channels, -1).sum(axis=0) for each in posterior]
    return np.repeat(np.array(weights) / pool, pool, axis=1)


def _limits(grid: Grid, evidence: ts.Array, probability: ts.Array) -> ts.Array:
    """Quantiles of each likely window's start, end and length, widened by the grid's own steps."""
    limits = np.zeros((*probability.shape, len(LIMITS), len(_QUANTILES)), int)
    prior = (grid.prior / np.bincount(grid.family))[grid.family]
    rounding = (grid.length + 2) // 5
    quantities = (
        (grid.start, grid.slack),
        (grid.start + grid.length - 1, grid.slack + rounding),
        (grid.length, rounding),
    )
    for effect, response in np.argwhere(probability > 0.5):
        mass = evidence[effect, response] ** _RANGE_TEMPER * prior
        for at, (value, slack) in enumerate(quantities):
            for side, (share, way) in enumerate(_QUANTILES.items()):
                below = np.bincount((value + way * slack).clip(0), mass).cumsum()
                limits[effect, response, at, side] = np.searchsorted(below, share * below[-1])
    return limits
