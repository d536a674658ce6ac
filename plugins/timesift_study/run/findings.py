"""What a run found: its figures and tables, before they are put into words."""

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts import merit
from timesift_core.data import (
    ArmKey,
    Array,
    ByArm,
    Cells,
    Column,
    Folds,
    by_arm,
    check_choice,
    finite_mean,
)
from timesift_core.engine import Arm, Fit
from timesift_core.procedures import BASELINE, SELECTED, Gain, Ladder, Stack
from timesift_records.api import Recipe, problem_table
from timesift_study.run.few_groups import Indicator
from timesift_study.run.procedure import ENSEMBLE
from timesift_study.run.settings import Settings


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Findings:
    """The fields of a `Run`, which describes them, and what is read straight off them."""

    ladder: Ladder
    recipe: Recipe
    settings: Settings
    choice: str
    stack: Stack | None
    models: ByArm[Fit] = attrs.field(converter=by_arm)
    skipped: ByArm[str] = attrs.field(converter=by_arm)
    procedure: Ladder | None = None
    estimate: pd.DataFrame | None = None
    selected: pd.DataFrame | None = None
    inner: pd.DataFrame | None = None
    fold_weights: pd.DataFrame | None = None
    chance: float | None = None
    without_record: Ladder | None = None
    flat: tuple[ArmKey, ...] = ()
    indicators: tuple[Indicator, ...] = ()
    n_targets: int | None = None
    headline_arm: str = "selected"
    doubts_ranks: bool = True
    keys: pd.DataFrame | None = None

    @property
    def folds(self) -> Folds:
        return self.ladder.folds

    @property
    def cells(self) -> Cells:
        return self.ladder.cells

    @property
    def unscorable(self) -> list[str]:
        """The responses that are in no score."""
        view = self.ladder.view
        return [name for name, cells in zip(view.variables, view.mask) if not cells.any()]

    @property
    def metric(self) -> str:
        return self.ladder.metric

    @property
    def response(self) -> str:
        return self.ladder.response

    @property
    def chosen_arm(self) -> Arm:
        return self.ladder.arms[self.choice]

    @property
    def repairs(self) -> pd.DataFrame:
        """Everything that was repaired, left out or noted in the record."""
        return problem_table(self.recipe.repairs)

    @property
    def oof(self) -> ByArm[pd.DataFrame]:
        """Each candidate's held-out predictions, as a table indexed by target."""
        predictions = self.ladder.predictions
        return by_arm({name.titled: self._by_target(own) for name, own in predictions.items()})

    @property
    def held_out(self) -> pd.DataFrame:
        """The headline procedure's prediction of each target, made without that target's fold.

        With no inner search, the choice and the weights have seen every fold.
        """
        if self.procedure:
            return self._by_target(self.procedure.predictions[self.headline_key])
        predictions = self.ladder.predictions
        own = self.stack.combine(predictions) if self.stack else predictions[self.choice]
        return self._by_target(own)

    def _by_target(self, values: Array) -> pd.DataFrame:
        axis = self.recipe.id if self.recipe.by_id else "target"
        return self.ladder.design.y.label(values).rename_axis(axis)

    @property
    def headline_key(self) -> ArmKey:
        """The headline's arm in `procedure`."""
        return ENSEMBLE if self.headline_arm == "ensemble" else SELECTED

    @property
    def weights(self) -> ByArm[float] | None:
        """The ensemble's weights on all targets."""
        if self.stack is None:
            return None
        return by_arm({name.titled: weight for name, weight in self.stack.weights.items()})

    @property
    def candidates(self) -> pd.DataFrame:
        """A row per candidate: its size, its level, and on how many responses it `won`."""
        levels = self.ladder.levels
        winners = best_by_response(self.ladder)
        return pd.DataFrame(
            {
                "candidate": arm.title,
                "grain": arm.grain,
                "learner": arm.label,
                "bins": len(arm.x.bins),
                "channels": len(arm.x.channels),
                "score": levels[name],
                "won": winners.count(name),
                "multi": "joint" if self.ladder.design.y.classes else arm.learner.multi,
            }
            for name, arm in self.ladder.arms.items()
        )

    def summary(self) -> pd.DataFrame:
        """A row per candidate with its level. `best` marks each learner's best grain."""
        return self.ladder.summary()

    def headline(self, arm: str | None = None) -> Column | None:
        """The row of `estimate` for the run's own metric and the default interval.

        Args:
            arm: "selected" or "ensemble"; by default the procedure that `predict` follows.
        """
        if self.estimate is None:
            return None
        arm = arm or self.headline_arm
        check_choice("arm", arm, self.estimate["arm"].unique())
        rows = self.estimate.set_index(["arm", "metric", "interval"]).sort_index()
        return rows.loc[[(arm, self.metric, "shared_units")]].iloc[0]

    @property
    def known_without_record(self) -> list[str]:
        """The predictors and the offset that the baseline has too."""
        indicators = (each.name for each in self.indicators)
        return [*self.recipe.static, *indicators, *self.settings.roles.get("offset", ())]

    @property
    def _gain(self) -> Gain | None:
        if self.without_record is None:
            return None
        if self.procedure:
            return Gain(
                self.procedure, self.headline_key, self.without_record, 1, self.doubts_ranks
            )
        return Gain(
            self.ladder, self.choice, self.without_record, len(self.ladder.arms), self.doubts_ranks
        )

    @property
    def baseline(self) -> float | None:
        """The level that can be reached without the record."""
        return self.without_record.levels[BASELINE] if self.without_record else None

    @property
    def gain(self) -> Column | None:
        """The procedure less the baseline: `diff`, `lower`, `upper` and `p_value`."""
        return self._gain.overall() if self._gain else None

    @property
    def record_matters(self) -> bool | None:
        """Whether the interval of the gain lies wholly on the better side of 0."""
        return self._gain.is_clear() if self._gain else None

    @property
    def by_response(self) -> pd.DataFrame | None:
        """Each response's score and gain with their intervals, and whether the record matters."""
        return self._gain.by_response() if self._gain else None

    @property
    def beats_chance(self) -> bool | None:
        """Whether the procedure clearly beats chance. Without `static`, it is `record_matters`."""
        row = self.headline()
        if row is None:
            return None
        if self.record_matters or (self.record_matters is False and not self.recipe.static):
            return self.record_matters
        margins = [row["lower"] - self.chance, row["upper"] - self.chance]
        return bool((merit(self.ladder.scorer, margins) > 1e-9).all())


def best_by_response(ladder: Ladder) -> list[ArmKey | None]:
    """The arm that scores best on each response; None where none has a score."""
    names = list(ladder.scores)
    means = [finite_mean(scores, axis=1) for scores in ladder.scores.values()]
    merits: Array = merit(ladder.scorer, means)
    return [names[np.nanargmax(own)] if np.isfinite(own).any() else None for own in merits.T]
