"""What a procedure gains over a baseline, on all responses and on each."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.metric import Metric, compares_units, merit
from timesift_core.data.arm_key import ArmKey
from timesift_core.data.arrays import Array, finite_mean, ratio
from timesift_core.data.columns import Column
from timesift_core.engine.design import Design, level
from timesift_core.procedures.intervals import Interval, shared_units
from timesift_core.procedures.ladder import Ladder

BASELINE = ArmKey("baseline", "baseline")
ALPHA = 0.05
_ROUNDING = 1e-9
_TINY = 1e-12


def baseline_ladder(
    design: Design, metric: Metric, chance: Array, predictions: Array | None
) -> Ladder:
    """A ladder of the one arm `BASELINE`, which is never worse than chance.

    Args:
        chance: The scores that the procedure would get without skill. A fold in which the baseline
            is constant gets them too, or a metric's flattery would count as a gain.
        predictions: What can be predicted without the record; None if that is nothing.
    """
    blind = Ladder(design, metric, {BASELINE: design.null.predictions}, {BASELINE: chance})
    if predictions is None:
        return blind
    scores = design.score(predictions, metric)
    as_blind = np.isclose(scores, design.score(design.null.predictions, metric), atol=0)
    scores = np.where(np.isnan(scores) | as_blind, chance, scores)
    if not merit(metric, level(scores - chance)) > 0:
        return blind
    return Ladder(design, metric, {BASELINE: predictions}, {BASELINE: scores})


@attrs.frozen(eq=False)
class Gain:
    """One `arm` of a ladder against a `baseline_ladder`.

    Attributes:
        tried: Among how many arms it was picked on these very scores. Its intervals widen by that.
        doubts_ranks: Whether a metric that ranks gets the full variance in the test against 0. Its
            gain on noise scatters around 0, where a loss's falls below.
    """

    ladder: Ladder
    arm: str
    baseline: Ladder
    tried: int = 1
    doubts_ranks: bool = True

    def _interval(self, rows: slice = slice(None)) -> Interval:
        """Of the mean gain of some of the responses."""
        ours = self.ladder.scores[self.arm][rows]
        theirs = self.baseline.scores[BASELINE][rows]
        paired = np.where(np.isclose(ours, theirs, rtol=_ROUNDING, atol=_TINY), 0, ours - theirs)
        own = self.ladder.influence(self.arm).of_variables(rows)
        other = self.baseline.influence(BASELINE).of_variables(rows)
        metric = self.ladder.scorer
        # Among many responses, the far tail that a discovery needs gets no such room.
        is_gain = len(self.ladder.view.variables) <= 2 and bool(merit(metric, level(paired)) > 0)
        is_gain &= not (self.doubts_ranks and compares_units(metric, self.ladder.design.head))
        found = shared_units(paired, own - other, is_gain)
        if metric.higher_is_better or metric.bounds[0] != 0:
            return found
        # Two losses rise and fall together with the responses' spread; their ratio does not.
        share = np.nan_to_num(ratio(finite_mean(ours, axis=1), finite_mean(theirs, axis=1)), nan=1)
        share = np.minimum(share, 1)
        relative = shared_units(ours - share[:, None] * theirs, own - other.scaled(share), is_gain)
        if found.n_variable > 2 or relative.df != found.df:
            return found
        return attrs.evolve(found, se_at_zero=min(found.tested_se, relative.tested_se))

    def _figures(self, found: Interval) -> dict[str, float]:
        width = np.ptp(self.ladder.scorer.bounds)
        return {
            "diff": found.center,
            **found.limits((-width, width), ALPHA / self.tried),
            "p_value": np.minimum(1, self.tried * found.p_value),
        }

    def overall(self) -> Column:
        """The arm less the baseline: `diff`, `lower`, `upper` and `p_value`."""
        return pd.Series(self._figures(self._interval()), name="gain")

    def is_clear(self) -> bool:
        """Whether the interval lies wholly on the better side of 0."""
        limits = self.overall()[["lower", "upper"]]
        return bool((merit(self.ladder.scorer, limits) > 0).all())

    def by_response(self) -> pd.DataFrame:
        """A row per response. `q_value` controls the false discovery rate among the gains."""
        ladder = self.ladder
        scores = ladder.scores[self.arm]
        own = ladder.influence(self.arm)
        rows = []
        for at, most_df in enumerate(_informative_units(ladder) - 1):
            one = slice(at, at + 1)
            score = _capped(shared_units(scores[one], own.of_variables(one)), most_df)
            gain = _capped(self._interval(one), most_df)
            diff, *limits, p_value = self._figures(gain).values()
            rows.append(
                {
                    "score": score.center,
                    **score.limits(ladder.scorer.bounds, ALPHA / self.tried),
                    "baseline": score.center - diff,
                    **dict(zip(("gain", "gain_lower", "gain_upper"), (diff, *limits))),
                    "p_value": p_value,
                }
            )
        table = pd.DataFrame(rows, pd.Index(ladder.view.variables, name="variable"))
        # A clear loss is no discovery, and must not make room for others.
        helps = merit(ladder.scorer, table["gain"]) > 0
        q_value = q_values(table["p_value"].where(helps | table["p_value"].isna(), 1).to_numpy())
        return table.assign(q_value=q_value, record_matters=q_value < ALPHA)


def _informative_units(ladder: Ladder) -> Array:
    """For each response, the units that differ from its commonest value, such as its presences."""
    if ladder.scope == "all":
        return np.array([np.inf])
    columns: Sequence[Array] = [each[~np.isnan(each)] for each in ladder.design.y.values.T]
    commonest = [np.unique(each, return_counts=True)[1].max(initial=0) for each in columns]
    return np.array([len(each) - most for each, most in zip(columns, commonest)])


def _capped(found: Interval, most_df: float) -> Interval:
    """The jackknife counts every unit, though a rare species' error rests on its few presences."""
    return attrs.evolve(found, df=min(found.df, max(1, most_df)))


def q_values(p_values: Array) -> Array:
    """Benjamini and Hochberg's adjustment. NaN stays NaN, and is no test."""
    tested = np.flatnonzero(~np.isnan(p_values))
    order = tested[p_values[tested].argsort()[::-1]]
    adjusted = np.full(len(p_values), np.nan)
    ranks = np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum.accumulate(p_values[order] * len(order) / ranks)
    return adjusted
