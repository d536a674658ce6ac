"""The plain mean of one channel over a stretch of bins: the window that a paper can quote."""

from typing import NamedTuple

import attrs
import numpy as np
lazy from scipy.optimize import brentq
lazy from scipy.special import ndtr

import timesift_core as ts
from timesift_linear.evidence import log_bayes_factors
from timesift_linear.grid import LONG
from timesift_linear.mixed_model import MixedModel
from timesift_linear.window_odds import LEVEL_ODDS

_MOST_EDGES = 400
_PLAINER = 3.0
"""The log evidence by which a box beside the level must beat a long one without it."""


class Box(NamedTuple):
    """The bins from `start` up to `stop`."""

    start: int
    stop: int


@attrs.frozen(eq=False)
class Boxes:
    """Every box between some edges, as [start, stop] arrays that are NaN where it is empty.

    Attributes:
        slope: The plain slope per unit of the channel, and `se` its standard error.
        log_factor: The log Bayes factor against no window.
    """

    edges: ts.Array
    slope: ts.Array
    se: ts.Array
    log_factor: ts.Array

    @classmethod
    def of(
        cls, series: ts.Array, edges: ts.Array, model: MixedModel, judge: MixedModel, size: float
    ) -> Boxes:
        """From [unit, bin] values. A box, and each of its moments, is a difference of sums.

        Args:
            model: What gives the slopes, and `judge` the evidence.
        """
        centred = series - series.mean(axis=0)
        running = np.column_stack([np.zeros(len(series)), centred.cumsum(axis=1)])[:, edges]
        lengths = np.where(edges > edges[:, None], edges - edges[:, None], np.nan)
        gram = running.T @ model.times_p(running)
        pulls = running.T @ model.residual
        scores, norms = _differences(pulls), _squared_differences(gram)
        norms = np.where(norms > 1e-9 * np.nanmax(norms), norms, np.nan)
        slope = lengths * scores / norms
        left = np.maximum(model.squares - scores**2 / norms, 1e-12 * model.squares)
        se = lengths * np.sqrt(left / max(1, model.effective_df - 1) / norms)
        judged = gram if judge is model else running.T @ judge.times_p(running)
        factor = _log_factors(running, judged, lengths / edges[-1], judge, size)
        return cls(edges, slope, se, np.where(np.isnan(lengths + slope), np.nan, factor))

    def weights(self, temper: float = 1.0) -> ts.Array:
        """The posterior, under which every doubling of the length is as likely as another."""
        widths = np.gradient(self.edges)
        lengths = np.abs(self.edges - self.edges[:, None]).clip(1)
        evidence = np.nan_to_num(np.exp(temper * (self.log_factor - np.nanmax(self.log_factor))))
        weights = evidence * np.outer(widths, widths) / lengths
        return np.asarray(weights / weights.sum())

    def best(self) -> Box:
        start, stop = np.unravel_index(np.nanargmax(self.log_factor), self.log_factor.shape)
        return Box(int(self.edges[start]), int(self.edges[stop]))

    def limits(self, temper: float) -> ts.Array:
        """[start / end / length, 5% / 95%] in bins."""
        starts, stops = np.meshgrid(self.edges, self.edges, indexing="ij")
        weights = self.weights(temper).ravel()
        return np.array(
            [
                np.quantile(each.ravel(), [0.05, 0.95], weights=weights, method="inverted_cdf")
                for each in (starts, stops - 1, stops - starts)
            ]
        )

    def slope_limits(self, t: float) -> ts.Array:
        """The 95% limits of the slope, whichever of these boxes is the true one."""
        weights = self.weights()
        likely = weights > 1e-4 * weights.max()
        slope, se, weights = self.slope[likely], self.se[likely] * t / 1.96, weights[likely]
        ends = (slope - 3 * se).min(), (slope + 3 * se).max()

        def excess(value: float, share: float) -> float:
            return float(np.average(ndtr((value - slope) / se), weights=weights) - share)

        tolerance = 1e-4 * se.min()
        return np.array([brentq(excess, *ends, (share,), tolerance) for share in (0.025, 0.975)])


def _log_factors(
    running: ts.Array, gram: ts.Array, shares: ts.Array, model: MixedModel, size: float
) -> ts.Array:
    """Each box alone, or beside the overall level. `shares` are their parts of the record."""

    def of(sums: ts.Array, pulls: ts.Array, gram: ts.Array, squares: float) -> ts.Array:
        variances = _squared_differences(sums.T @ sums).clip(0) / len(sums)
        norms = _squared_differences(gram).clip(0)
        return log_bayes_factors(
            _differences(pulls), norms, squares, model.effective_df, ts.ratio(size, variances)
        )

    pulls = running.T @ model.residual
    alone = of(running, pulls, gram, model.squares)
    if gram[-1, -1] <= 0:
        return alone
    overlap = gram[-1] / gram[-1, -1]
    beside = of(
        running - np.outer(running[:, -1], overlap),
        pulls - overlap * pulls[-1],
        gram - np.outer(overlap, gram[-1]),
        model.squares - pulls[-1] ** 2 / gram[-1, -1],
    )
    beside = np.where((shares <= LONG) & np.isfinite(beside), beside + alone[0, -1], -np.inf)
    # Beside the level, a long window's complement fits as well as it does, and says the opposite.
    long = np.nanmax(np.where(shares > LONG, alone, -np.inf))
    if long > max(beside.max() - _PLAINER, np.nanmax(np.where(shares <= LONG, alone, -np.inf))):
        return alone
    with np.errstate(invalid="ignore"):
        return np.asarray(np.logaddexp(alone, beside + np.log(LEVEL_ODDS)))


def edges_for(bins: int, likely: Box) -> ts.Array:
    """All edges; of a long record, some of them, and more where the window is likely to lie."""
    if bins <= _MOST_EDGES:
        return np.arange(bins + 1)
    stretches = (np.linspace(*ends, _MOST_EDGES // 2) for ends in ((0, bins), likely))
    return np.unique(np.concatenate(list(stretches)).round().clip(0, bins)).astype(int)


def _differences(values: ts.Array) -> ts.Array:
    return np.asarray(values - values[:, None])


def _squared_differences(gram: ts.Array) -> ts.Array:
    return np.asarray(gram.diagonal() + gram.diagonal()[:, None] - 2 * gram)
