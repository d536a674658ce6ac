"""Intervals for a level, or for a difference of levels, and the level that chance reaches."""

import attrs
import numpy as np

from timesift_core.contracts.metric import Metric, best_of, score_cells
from timesift_core.data.arrays import Array, finite_mean, ratio
from timesift_core.data.roles import OFFSET, WEIGHTS
from timesift_core.engine.design import Design, level
from timesift_core.engine.jackknife import deletion_shifts

INTERVALS = ("shared_units", "variables", "nested_cv")
_MOST_SETS = 50
"""A larger fold is deleted in this many sets, which keeps the cost linear in its units."""
_FEW_SETS = 4
"""With fewer groups per fold the jackknife says little, and the folds' spread counts in full."""
_ALIKE = 0.95
"""Above this correlation, the responses are as good as one."""
_BETWEEN_FOLDS = 2.0
"""Fixed predictions miss the covariance between folds, which can equal the variance within."""


@attrs.frozen
class Interval:
    """A level with its standard error, read on Student's t."""

    center: float
    se: float
    df: float
    n_variable: int

    def limits(
        self, bounds: tuple[float, float] = (-np.inf, np.inf), alpha: float = 0.05
    ) -> dict[str, float]:
        from scipy.special import stdtrit

        half = stdtrit(self.df, 1 - alpha / 2) * self.se
        lower, upper = np.clip([self.center - half, self.center + half], *bounds)
        return {"lower": float(lower), "upper": float(upper)}

    @property
    def p_value(self) -> float:
        from scipy.special import stdtr

        if self.se == 0:
            return float(self.center == 0)
        return float(2 * stdtr(self.df, -abs(self.center) / self.se))


@attrs.frozen(eq=False)
class Influence:
    """`values[variable, set]`: scaled jackknife shifts of the cell in the set's `split`."""

    values: Array
    split: Array
    repeats: int
    grouped: bool

    def se(self, scores: Array) -> float:
        """The jackknife's own standard error of the level of pooled scores."""
        scored = np.isfinite(scores).any(axis=1)
        return float(np.sqrt((finite_mean(self.values[scored], axis=0) ** 2).sum() / self.repeats))

    def __sub__(self, other: "Influence") -> "Influence":
        return attrs.evolve(self, values=self.values - other.values)


def influence(design: Design, predictions: Array, metric: Metric, scores: Array) -> Influence:
    """Deletes units one by one, or whole groups where the fold map has them."""
    view = design.view(metric)
    numbered = []
    for split in view.splits:
        group = design.maps[split.repeat].group
        members = split.test if group is None else group[split.test]
        numbered.append(np.unique(members, return_inverse=True)[1] % _MOST_SETS)
    shifts = [np.zeros((len(view.variables), sets.max() + 1)) for sets in numbered]
    for batch in view.batches(predictions, metric):
        block = batch.block
        sets = numbered[block.split][np.searchsorted(view.splits[block.split].test, block.rows)]
        found = deletion_shifts(batch, metric, sets, scores[block.variables, block.split])
        shifts[block.split][block.variables, : found.shape[1]] = found
    counts = [each.shape[1] for each in shifts]
    scaled = [
        (each - each.mean(axis=1, keepdims=True)) * np.sqrt(1 - 1 / count)
        for each, count in zip(shifts, counts)
    ]
    return Influence(
        values=np.hstack(scaled),
        split=np.repeat(np.arange(len(counts)), counts),
        repeats=len(design.maps),
        grouped=design.maps[0].group is not None,
    )


def across_variables(scores: Array) -> Interval:
    """Treats the responses as independent replicates."""
    means = finite_mean(scores, axis=1)
    means = means[np.isfinite(means)]
    se = means.std(ddof=1) / np.sqrt(len(means)) if len(means) > 1 else np.nan
    return Interval(level(scores), float(se), len(means) - 1, len(means))


def shared_units(scores: Array, moved: Influence) -> Interval:
    """Allows for the error that responses share by being scored on the same units."""
    plain = across_variables(scores)
    count = plain.n_variable
    if count == 0:
        return plain
    scored = np.isfinite(scores)
    cells = scored.sum(axis=1, keepdims=True)
    sets = np.bincount(moved.split)[scored.any(axis=0)]
    shifts = np.nan_to_num(ratio(moved.values * scored[:, moved.split], cells))
    own = (shifts**2).sum()
    joint = (shifts.sum(axis=0) ** 2).sum()
    rho = max(0.0, (joint - own) / (count - 1) / own) if count > 1 and own > 0 else 0.0

    # Repeats reuse the units, so they do not shrink the error.
    folds = len(sets) / moved.repeats
    deviations = np.nan_to_num(ratio(scores - finite_mean(scores, axis=1)[:, None], cells))
    squares = (deviations.sum(axis=0) ** 2).sum()
    between = squares * moved.repeats * ratio(folds, folds - 1) / count**2
    if count > 2 and rho < _ALIKE:
        found = attrs.evolve(plain, se=plain.se * np.sqrt(1 + count * rho / (1 - rho)))
    else:  # with no spread between responses to go by, the units' own has to serve
        variance = np.fmax(_BETWEEN_FOLDS * joint * moved.repeats / count**2, between)
        df = max(1, (sets - 1).sum() / moved.repeats)
        found = attrs.evolve(plain, se=float(np.sqrt(variance)), df=df)

    few = np.median(sets) < _FEW_SETS
    if not (few or moved.grouped) or folds <= 1:
        return found
    fold_variance = between * _BETWEEN_FOLDS if few else between
    by_fold = attrs.evolve(plain, se=float(np.sqrt(fold_variance)), df=folds - 1)
    if count <= 2 and sets.max() == 1:
        return by_fold
    return max(found, by_fold, key=lambda each: each.limits()["upper"])


def chance_level(
    design: Design, predictions: Array, metric: Metric, seed: int, draws: int = 100
) -> float:
    """The level of these predictions against whole response rows permuted within their cells.

    A pooled score, or one beside an offset, must also beat the model without predictors.
    """
    view = design.view(metric)
    keys = np.random.default_rng(seed).random((draws, len(design.y.units)))
    outcomes = (*design.head.roles, WEIGHTS)
    scores = np.full(view.mask.shape, np.nan)
    for block, y, p, roles in view.batches(predictions, metric):
        moved = keys[:, block.rows].argsort(axis=1)
        fixed = np.broadcast_to(np.arange(len(block.rows)), moved.shape)
        for at, variable in enumerate(block.variables):
            own = {
                name: each[at][moved if name in outcomes else fixed] for name, each in roles.items()
            }
            permuted = score_cells(metric, y[at][moved], p[at][fixed], own)
            scores[variable, block.split] = finite_mean(permuted)
    if view.scope == "cell" and OFFSET not in design.y.roles:
        return level(scores)
    levels = [level(scores), level(view.score(design.null.predictions, metric))]
    return levels[best_of(metric, levels)]
