"""Cuts that turn predictions into presence, which means `p >= cut`."""

from typing import Any

import attrs
import numpy as np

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
    def at(cls, y: Array, p: Array, cut: Any) -> "Confusion":
        """The counts along the last axis, with one cut per row."""
        called, present = p >= np.asarray(cut)[..., None], y == 1
        tp, fp = (called & present).sum(axis=-1), (called & ~present).sum(axis=-1)
        return cls(tp, fp, present.sum(axis=-1) - tp, (~present).sum(axis=-1) - fp)

    @property
    def tss(self) -> Array:
        # One division of whole numbers, so that tied optima are exactly tied.
        return ratio(
            self.tp * self.tn - self.fp * self.fn, (self.tp + self.fn) * (self.fp + self.tn)
        )

    @property
    def kappa(self) -> Array:
        tp, fp, fn, tn = self.tp, self.fp, self.fn, self.tn
        return ratio(2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))


def sweep(y: Array, p: Array) -> tuple[Array, Confusion, Array]:
    """For [cell, unit] arrays: the predictions descending, the counts on cutting at each, and
    which of them are real cuts, being the last of their ties."""
    order = np.argsort(-p, axis=1)
    cuts = np.take_along_axis(p, order, axis=1)
    tp = np.take_along_axis(y == 1, order, axis=1).cumsum(axis=1)
    fp = np.arange(1, y.shape[1] + 1) - tp
    real = np.ones(cuts.shape, bool)
    real[:, :-1] = cuts[:, :-1] != cuts[:, 1:]
    return cuts, Confusion(tp, fp, tp[:, -1:] - tp, fp[:, -1:] - fp), real


def batch_cuts(y: Array, p: Array, rule: str, perc: float = 0.9) -> Array:
    """One cut per row of two [cell, unit] arrays; NaN where a row has one class."""
    rows, presences, units = np.arange(len(y)), (y == 1).sum(axis=1), y.shape[1]
    if rule == "prevalence":
        ordered, position = np.sort(p, axis=1), (1 - presences / units) * (units - 1)
        low = np.floor(position).astype(int)
        below, above = ordered[rows, low], ordered[rows, np.minimum(low + 1, units - 1)]
        cuts = below + (position - low) * (above - below)
    elif rule == "mpa":
        rank = np.maximum(1, np.ceil(perc * presences - 1e-9)).astype(int)
        cuts = -np.sort(np.where(y == 1, -p, np.inf), axis=1)[rows, rank - 1]
    else:
        ordered, counts, real = sweep(y, p)
        skill = counts.tss if rule == "youden" else counts.kappa
        cuts = ordered[rows, np.where(real, skill, -np.inf).argmax(axis=1)]
    return np.where((presences > 0) & (presences < units), cuts, np.nan)


def decision_threshold(y: Any, p: Any, rule: str = "youden", perc: float = 0.9) -> float:
    """The cut for one response; NaN if it has one class only.

    Args:
        rule: "youden" maximises TSS and "kappa" kappa; "prevalence" predicts as many presences
            as there are; "mpa" keeps the share `perc` of the presences.
    """
    check_choice("cut rule", rule, CUT_RULES)
    check_number("perc", perc, 0, 1)
    y, p = observed_pairs(y, p)
    if not np.isin(y, (0, 1)).all():
        raise TimesiftError("A cut needs a response of 0 and 1.")
    if len(y) == 0 or not np.isfinite(p).all():
        return np.nan
    return float(batch_cuts(y[None], p[None], rule, perc)[0])


def learn_cuts(y: Array, p: Array, rule: str = "youden") -> Array:
    """A cut per variable, from its [repeat, unit, variable] predictions pooled."""
    pooled = zip(np.tile(y, (len(p), 1)).T, np.vstack(list(p)).T)
    return np.array([decision_threshold(*pair, rule) for pair in pooled])
