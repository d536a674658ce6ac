"""The window learner."""

import attrs
import numpy as np

import timesift_core as ts
from timesift_linear.candidates import CLIP, LINEAR, Candidates, Grid, grid_for
from timesift_linear.evidence import Search

MOST_BINS = 1500
"""A longer record is first averaged over runs of adjacent bins."""
_MOST_CURVES = 12
_RANGE_TEMPER = 0.7
"""Ranges are read from flattened evidence, as a real window has none of the shapes exactly."""
LIMITS = ("start", "end", "length")


def _table(x: ts.TimesiftMatrix) -> ts.Array:
    """The flat matrix, its bins pooled if there are too many."""
    pool = -(-len(x.bins) // MOST_BINS)
    if pool == 1:
        return x.flat()
    starts = np.arange(0, len(x.bins), pool)
    pooled = np.add.reduceat(x.values, starts, axis=1) / np.diff([*starts, len(x.bins)])[:, None]
    return attrs.evolve(x, values=pooled, bins=x.bins[::pool]).flat()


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
        centred = _table(x) - self.centre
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
    reads = "sequence"
    multi = "joint"
    masks_missing = True
    releases_gil = True
    model = WindowModel

    windows: int = ts.setting(6, 1, 20)
    curved: bool = ts.setting(True, among=(True, False))

    def fit(self, task: ts.Training) -> WindowModel:
        x, table = task.x, _table(task.x)
        pool, centre = -(-len(x.bins) // MOST_BINS), table.mean(axis=0)
        grid = grid_for(-(-len(x.bins) // pool), len(x.channels), self.curved)
        candidates = Candidates.of(table - centre, grid)
        search = Search(candidates, task.y.T, task.head.loss, self.windows)

        amounts, straight = search.amounts.sum(axis=0), grid.form == LINEAR
        linear = np.array([candidates.direction(each * straight) for each in amounts])
        size = np.abs(amounts * ~straight)
        size[size <= 0.002 * np.abs(amounts).sum(axis=1, keepdims=True)] = 0
        terms = np.unique(
            [
                at
                for row in size
                for at in sorted(np.flatnonzero(row), key=lambda at: -row[at])[:_MOST_CURVES]
            ]
        ).astype(int)
        curves = [candidates.direction(np.arange(len(straight)) == at) for at in terms]
        probability, best = search.posterior.sum(axis=2), search.posterior.argmax(axis=2)
        shares = (
            grid.spread(each).reshape(grid.channels, -1).sum(axis=0) for each in search.posterior[0]
        )
        model = WindowModel(
            search.activation,
            centre,
            np.zeros(len(amounts)),
            (linear + search.slopes @ candidates.loadings).T,
            np.reshape(curves, (len(terms), len(centre))).T,
            (amounts[:, terms] / candidates.scale[terms, 2]).T,
            probability,
            np.array([np.repeat(each / pool, pool)[: len(x.bins)] for each in shares]),
            np.minimum(_limits(grid, search.evidence, probability) * pool, len(x.bins)),
            grid.channel[best],
            np.sign(np.take_along_axis(search.amounts, best[..., None], axis=2))[..., 0]
            * straight[best],
            np.nan if x.bin_days is None else float(np.median(x.bin_days)),
        )
        return attrs.evolve(model, intercept=search.intercepts(model.linear_predictor(x).T)[:, 0])


def _limits(grid: Grid, evidence: ts.Array, probability: ts.Array) -> ts.Array:
    """Quantiles of each likely window's start, end and length, widened by the grid's own steps."""
    limits = np.zeros((*probability.shape, len(LIMITS), 3), int)
    prior, rounding = (grid.prior / np.bincount(grid.family))[grid.family], (grid.length + 2) // 5
    quantities = (
        (grid.start, grid.slack),
        (grid.start + grid.length - 1, grid.slack + rounding),
        (grid.length, rounding),
    )
    for effect, response in np.argwhere(probability > 0.5):
        mass = evidence[effect, response] ** _RANGE_TEMPER * prior
        for at, (value, slack) in enumerate(quantities):
            for side, share in enumerate((0.05, 0.5, 0.95)):
                below = np.bincount((value + (side - 1) * slack).clip(0), mass).cumsum()
                limits[effect, response, at, side] = np.searchsorted(below, share * below[-1])
    return limits
