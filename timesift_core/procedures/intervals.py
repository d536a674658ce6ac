"""Intervals for a level, or for a difference of levels."""

from typing import NamedTuple

import attrs
import numpy as np
lazy from scipy.special import stdtr, stdtrit

from timesift_core.data.arrays import Array, finite_mean, ratio
from timesift_core.engine.design import level
from timesift_core.procedures.influence import Influence

INTERVALS = ("shared_units", "variables", "nested_cv")
_FEW_SETS = 4
"""With fewer groups per fold the jackknife says little, and the folds' spread counts in full."""
_ALIKE = 0.95
"""Above this correlation, the responses are as good as one."""
_BETWEEN_FOLDS = 2.0
"""Fixed predictions miss the covariance between folds, which can equal the variance within."""


@attrs.frozen
class Interval:
    """A level with its standard error, read on Student's t.

    Attributes:
        se_at_zero: A smaller error that is enough to tell the level from 0, if there is one.
    """

    center: float
    se: float
    df: float
    n_variable: int
    se_at_zero: float | None = None

    @property
    def tested_se(self) -> float:
        return self.se if self.se_at_zero is None else min(self.se, self.se_at_zero)

    def limits(
        self, bounds: tuple[float, float] = (-np.inf, np.inf), alpha: float = 0.05
    ) -> dict[str, float]:
        t = stdtrit(self.df, 1 - alpha / 2)
        size = abs(self.center)
        near = size - t * self.se
        if 0 < self.tested_se < self.se:
            # It passes 0 just where the test does, and far from 0 it is the ordinary limit.
            spare = size - t * self.tested_se
            stretch = self.se / self.tested_se
            near = size * (spare / size) ** stretch if spare > 0 else stretch * spare
        ends = np.copysign(1, self.center) * np.array([near, size + t * self.se])
        lower, upper = np.sort(ends).clip(*bounds)
        return {"lower": float(lower), "upper": float(upper)}

    @property
    def p_value(self) -> float:
        if self.se == 0:
            return float(self.center == 0)
        return float(2 * stdtr(self.df, -abs(self.center) / (self.tested_se or self.se)))


def across_variables(scores: Array) -> Interval:
    """Treats the responses as independent replicates."""
    means = finite_mean(scores, axis=1)
    means = means[np.isfinite(means)]
    se = means.std(ddof=1) / np.sqrt(len(means)) if len(means) > 1 else np.nan
    return Interval(level(scores), float(se), len(means) - 1, len(means))


class _Jackknife(NamedTuple):
    """The variance of a level with predictions fixed, and the correlation between responses."""

    variance: float
    df: float
    rho: float
    sets_per_fold: Array


def _jackknife(scores: Array, moved: Influence) -> _Jackknife:
    """Crossed groupings add their variances, on the degrees of freedom of the fewest groups."""
    scored = np.isfinite(scores)
    count = scored.any(axis=1).sum()
    own = joint = 0.0
    df = np.inf
    for way in moved.ways:
        shifts = way.of_means(scored)
        own += (shifts**2).sum()
        joint += (shifts.sum(axis=0) ** 2).sum()
        df = min(df, way.df(scored))
    rho = max(0.0, (joint - own) / (count - 1) / own) if count > 1 and own > 0 else 0.0
    sets = np.bincount(moved.split)[scored.any(axis=0)]
    # Repeats reuse the units, so they do not shrink the error.
    return _Jackknife(joint * moved.repeats / count**2, df, rho, sets)


def _between_folds(scores: Array, folds: float, repeats: int) -> float:
    """The variance of a level, by the spread of its folds."""
    cells = np.isfinite(scores).sum(axis=1, keepdims=True)
    deviations = np.nan_to_num(ratio(scores - finite_mean(scores, axis=1)[:, None], cells))
    squares = (deviations.sum(axis=0) ** 2).sum()
    return float(squares * repeats * ratio(folds, folds - 1) / np.count_nonzero(cells) ** 2)


def shared_units(scores: Array, moved: Influence, is_gain: bool = False) -> Interval:
    """Allows for the error that responses share by being scored on the same units.

    Args:
        is_gain: Whether the scores are gains over a baseline. Without a signal those fall below 0,
            which leaves a test of 0 on independent units the room that covariance needs.
    """
    plain = across_variables(scores)
    count = plain.n_variable
    if count == 0:
        return plain

    def with_variance(variance: float, df: float) -> Interval:
        return attrs.evolve(plain, se=float(np.sqrt(variance)), df=df)

    variance, df, rho, sets = _jackknife(scores, moved)
    folds = len(sets) / moved.repeats
    between = _between_folds(scores, folds, moved.repeats)
    if count > 2 and rho < _ALIKE:
        found = [with_variance(plain.se**2 * (1 + count * rho / (1 - rho)), plain.df)]
        if moved.grouped and (folds <= 1 or moved.further or moved.member is not None):
            found.append(with_variance(variance, df))
    else:  # with no spread between responses to go by, the units' own has to serve
        found = [with_variance(np.fmax(_BETWEEN_FOLDS * variance, between), df)]
        # The sum of crossed groupings counts the units' own error twice, as a test of 0 needs.
        if moved.further or (is_gain and not moved.grouped):
            found = [attrs.evolve(found[0], se_at_zero=float(np.sqrt(variance)))]

    few = np.median(sets) < _FEW_SETS
    if (few or moved.grouped) and folds > 1:
        if count <= 2 and sets.max() == 1 and not moved.further:
            found.clear()
        found.append(with_variance(between * _BETWEEN_FOLDS if few else between, folds - 1))
    return max(found, key=lambda each: each.limits()["upper"]) if len(found) > 1 else found[0]
