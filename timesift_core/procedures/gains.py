"""What a procedure gains over a baseline, on all responses and on each."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.metric import Metric, merit
from timesift_core.data.arm_key import ArmKey
from timesift_core.data.arrays import Array, finite_mean
from timesift_core.data.columns import Column
from timesift_core.engine.design import Design, level
from timesift_core.procedures.intervals import Interval, shared_units
from timesift_core.procedures.ladder import Ladder

BASELINE = ArmKey("baseline", "baseline")
ALPHA = 0.05
_ROUNDING = 1e-9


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
    """

    ladder: Ladder
    arm: str
    baseline: Ladder
    tried: int = 1

    @property
    def _paired(self) -> Array:
        paired = self.ladder.scores[self.arm] - self.baseline.scores[BASELINE]
        return np.where(np.abs(paired) < _ROUNDING * self._scale, 0, paired)

    @property
    def _scale(self) -> float:
        return float(np.nan_to_num(finite_mean(np.abs(self.ladder.scores[self.arm]))))

    def _figures(self, found: Interval) -> dict[str, float]:
        width = np.ptp(self.ladder.scorer.bounds)
        return {
            "diff": found.center,
            **found.limits((-width, width), ALPHA / self.tried),
            "p_value": np.minimum(1, self.tried * found.p_value),
        }

    def overall(self) -> Column:
        """The arm less the baseline: `diff`, `lower`, `upper` and `p_value`."""
        moved = self.ladder.influence(self.arm) - self.baseline.influence(BASELINE)
        return pd.Series(self._figures(shared_units(self._paired, moved)), name="gain")

    def is_clear(self) -> bool:
        """Whether the interval lies wholly on the better side of 0."""
        limits = self.overall()[["lower", "upper"]]
        return bool((merit(self.ladder.scorer, limits) > _ROUNDING).all())

    def by_response(self) -> pd.DataFrame:
        """A row per response. `q_value` controls the false discovery rate among the gains."""
        ladder = self.ladder
        scores = ladder.scores[self.arm]
        own = ladder.influence(self.arm)
        moved = own - self.baseline.influence(BASELINE)
        paired = self._paired
        rows = []
        for at, most_df in enumerate(_informative_units(ladder) - 1):
            score, gain = (
                _capped(shared_units(values[[at]], shifts.of_variable(at)), most_df)
                for values, shifts in ((scores, own), (paired, moved))
            )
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
        helps = merit(ladder.scorer, table["gain"]) > _ROUNDING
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
