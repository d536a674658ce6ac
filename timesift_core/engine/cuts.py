"""Cuts that turn predictions into presence, which means `p >= cut`."""

import attrs
import numpy as np
from numpy.typing import ArrayLike

from timesift_core.contracts.metric import observed_pairs
from timesift_core.data.arrays import Array, ratio
from timesift_core.data.errors import TimesiftError, check_choice, check_number

CUT_RULES = ("youden", "kappa", "prevalence", "mpa")


@attrs.frozen(eq=False)
class Confusion:
    """Counts of hits, false alarms, misses and correct rejections, as arrays of one shape."""

    tp: Array
    fp: Array
    fn: Array
    tn: Array

    @classmethod
    def at(cls, y: Array, p: Array, cut: Array | float) -> Confusion:
        """The counts along the last axis, with one cut per row."""
        called = p >= np.asarray(cut)[..., None]
        present = y == 1
        tp = (called & present).sum(axis=-1)
        fp = (called & ~present).sum(axis=-1)
        return cls(tp, fp, present.sum(axis=-1) - tp, (~present).sum(axis=-1) - fp)

    @property
    def tss(self) -> Array:
        # One division of whole numbers, so that tied optima are exactly tied.
        return ratio(
            self.tp * self.tn - self.fp * self.fn, (self.tp + self.fn) * (self.fp + self.tn)
        )

    @property
    def kappa(self) -> Array:
        one_way = (self.tp + self.fp) * (self.fp + self.tn)
        other_way = (self.tp + self.fn) * (self.fn + self.tn)
        return ratio(2 * (self.tp * self.tn - self.fp * self.fn), one_way + other_way)


def sweep(y: Array, p: Array) -> tuple[Array, Confusion, Array]:
    """Cut each row of two [cell, unit] arrays at every one of its predictions.

    Returns:
        The predictions in descending order, the counts on cutting at each, and which of them are
        real cuts, being the last of their ties.

    Examples:
        >>> cuts, counts, real = ts.sweep(np.array([[0, 1, 1]]), np.array([[0.2, 0.9, 0.6]]))
        >>> cuts.tolist(), counts.tss.tolist()
        ([[0.9, 0.6, 0.2]], [[0.5, 1.0, 0.0]])
    """
    order = np.argsort(-p, axis=1)
    cuts = np.take_along_axis(p, order, axis=1)
    tp = np.take_along_axis(y == 1, order, axis=1).cumsum(axis=1)
    fp = np.arange(1, y.shape[1] + 1) - tp
    real = np.ones(cuts.shape, bool)
    real[:, :-1] = cuts[:, :-1] != cuts[:, 1:]
    return cuts, Confusion(tp, fp, tp[:, -1:] - tp, fp[:, -1:] - fp), real


def batch_cuts(y: Array, p: Array, rule: str, perc: float = 0.9) -> Array:
    """`decision_threshold` for each row of two [cell, unit] arrays.

    Returns:
        One cut per row; NaN where a row has one class.

    Examples:
        >>> ts.batch_cuts(np.array([[0, 1], [1, 1]]), np.array([[0.2, 0.7]] * 2), "youden").tolist()
        [0.7, nan]
    """
    cells, units = y.shape
    rows = np.arange(cells)
    presences = (y == 1).sum(axis=1)
    if rule == "prevalence":
        cuts = _row_quantiles(p, 1 - presences / units)
    elif rule == "mpa":
        rank = np.maximum(1, np.ceil(perc * presences - 1e-9)).astype(int)
        cuts = -np.sort(np.where(y == 1, -p, np.inf), axis=1)[rows, rank - 1]
    else:
        ordered, counts, real = sweep(y, p)
        skill = counts.tss if rule == "youden" else counts.kappa
        cuts = ordered[rows, np.where(real, skill, -np.inf).argmax(axis=1)]
    return np.where((presences > 0) & (presences < units), cuts, np.nan)


def _row_quantiles(values: Array, shares: Array) -> Array:
    """Each row at its own share, which `numpy.quantile` does not offer."""
    ordered = np.sort(values, axis=1)
    rows = np.arange(len(values))
    last = values.shape[1] - 1
    position = shares * last
    low = np.floor(position).astype(int)
    below = ordered[rows, low]
    above = ordered[rows, np.minimum(low + 1, last)]
    return np.asarray(below + (position - low) * (above - below))


def decision_threshold(
    y: ArrayLike, p: ArrayLike, rule: str = "youden", perc: float = 0.9
) -> float:
    """The prediction from which one response counts as present.

    Args:
        rule: "youden" maximises TSS and "kappa" kappa; "prevalence" predicts as many presences
            as there are; "mpa" keeps the share `perc` of the presences.

    Returns:
        The cut; NaN if the response has one class only.

    Examples:
        >>> ts.decision_threshold([0, 0, 1, 1], [0.1, 0.3, 0.4, 0.8])
        0.4
    """
    check_choice("cut rule", rule, CUT_RULES)
    check_number("perc", perc, 0, 1)
    observed, predicted = observed_pairs(y, p)
    if not np.isin(observed, (0, 1)).all():
        raise TimesiftError("A cut needs a response of 0 and 1.")
    if len(observed) == 0 or not np.isfinite(predicted).all():
        return np.nan
    return float(batch_cuts(observed[None], predicted[None], rule, perc)[0])


def learn_cuts(y: Array, p: Array, rule: str = "youden") -> Array:
    """A cut per variable, from its [repeat, unit, variable] predictions pooled."""
    tested = ~np.isnan(p).all(axis=2)
    pooled = zip(np.broadcast_to(y, p.shape)[tested].T, p[tested].T)
    return np.array([decision_threshold(*pair, rule) for pair in pooled])
