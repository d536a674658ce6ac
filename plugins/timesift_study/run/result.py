"""A run: a ladder, a selection and an ensemble over shared fits."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts import TrainControl, merit
from timesift_core.data import (
    ArmKey,
    Array,
    Cells,
    Folds,
    Printed,
    TimesiftError,
    TimesiftMatrix,
    by_arm,
    check_choice,
    find_arm,
    finite_mean,
    listed,
    warn,
)
from timesift_core.engine import Fit, learn_cuts, level
from timesift_core.procedures import Ladder, Stack, ensemble
from timesift_records.cleaning.problems import problem_table
from timesift_records.matrices.recipe import Recipe
from timesift_study.run.novelty import novelty
from timesift_study.run.wording import describe_run, verdict

ENSEMBLE = ArmKey("ensemble", "ensemble")
SPREADS = ("spread", "cv", "lower", "upper")
PRESENCE = ("presence", "binary")
TYPES = ("response", *PRESENCE, "extrapolation", *SPREADS)


@attrs.frozen(eq=False)
class Settings:
    """What a run was asked to do, beyond its data and learners."""

    resampling: str
    n_inner: int | None
    choose: str
    ensemble: ensemble | None
    control: TrainControl
    seed: int
    fold_seed: int | None
    versions: dict[str, str]


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Run(Printed):
    """What `timesift` returns.

    Attributes:
        ladder: Every candidate on the outer folds.
        procedure: The held-out cells of "selected" and "ensemble"; None without an inner search,
            as are `estimate`, `selected`, `inner`, `fold_weights` and `chance`.
        estimate: The procedures' levels under each metric and each kind of interval.
        chance: The level that the selected predictions reach on permuted responses.
        choice: The candidate chosen on all targets.
        models: Each candidate, fitted on all targets.
        skipped: Why a learner was not fitted on a representation.
    """

    ladder: Ladder
    recipe: Recipe
    settings: Settings
    choice: str
    stack: Stack | None
    models: dict[str, Fit] = attrs.field(converter=by_arm)
    skipped: dict[str, str] = attrs.field(converter=by_arm)
    procedure: Ladder | None = None
    estimate: pd.DataFrame | None = None
    selected: pd.DataFrame | None = None
    inner: pd.DataFrame | None = None
    fold_weights: pd.DataFrame | None = None
    chance: float | None = None

    @property
    def folds(self) -> Folds:
        return self.ladder.folds

    @property
    def cells(self) -> Cells:
        return self.ladder.cells

    @property
    def metric(self) -> str:
        return self.ladder.metric

    @property
    def response(self) -> str:
        return self.ladder.response

    @property
    def repairs(self) -> pd.DataFrame:
        """Everything that was repaired, left out or noted in the record."""
        return problem_table(self.recipe.repairs)

    @property
    def oof(self) -> dict[str, pd.DataFrame]:
        """Each candidate's held-out predictions, as a table indexed by target."""
        y, axis = self.ladder.design.y, self.recipe.id if self.recipe.by_id else "target"
        return by_arm(
            {
                ArmKey.of(name).titled: y.label(p).rename_axis(axis)
                for name, p in self.ladder.predictions.items()
            }
        )

    @property
    def weights(self) -> dict[str, float] | None:
        """The ensemble's weights on all targets."""
        if self.stack is None:
            return None
        return by_arm(
            {ArmKey.of(name).titled: weight for name, weight in self.stack.weights.items()}
        )

    @property
    def candidates(self) -> pd.DataFrame:
        """A row per candidate: its size, its level, and on how many responses it `won`."""
        ladder = self.ladder
        merits = merit(ladder.scorer, [finite_mean(each, 1) for each in ladder.scores.values()])
        scored = np.isfinite(merits).any(axis=0)
        won = np.bincount(np.nanargmax(merits[:, scored], axis=0), minlength=len(merits))
        rows = [
            (
                arm.title,
                arm.grain,
                arm.label,
                *arm.x.shape[1:],
                level(ladder.scores[name]),
                count,
                arm.learner.multi,
            )
            for (name, arm), count in zip(ladder.arms.items(), won)
        ]
        columns = ["candidate", "grain", "learner", "bins", "channels", "score", "won", "multi"]
        return pd.DataFrame(rows, columns=columns)

    def headline(self, arm: str = "selected") -> "pd.Series[Any] | None":
        """The row of `estimate` for the run's own metric and the default interval."""
        if self.estimate is None:
            return None
        check_choice("arm", arm, self.estimate["arm"].unique())
        rows = self.estimate.set_index(["arm", "metric", "interval"]).sort_index()
        return rows.loc[[(arm, self.metric, "shared_units")]].iloc[0]

    @property
    def beats_chance(self) -> bool | None:
        """Whether the procedure's interval lies wholly on the better side of chance."""
        if (row := self.headline()) is None:
            return None
        margins = merit(
            self.ladder.scorer, [row["lower"] - self.chance, row["upper"] - self.chance]
        )
        return bool((margins > 1e-9).all())

    @property
    def verdict(self) -> str:
        """The answer in one sentence."""
        return verdict(self)

    def summary(self) -> pd.DataFrame:
        return self.ladder.summary()

    def describe(self) -> str:
        return describe_run(self)

    def predictor(self, candidate: str | None = None) -> "Predictor":
        """A candidate, "selected" or "ensemble"; by default the ensemble if there is one."""
        if candidate == "ensemble" and self.stack is None:
            raise TimesiftError(
                "This run has no ensemble. It needs two candidates and ensemble=True."
            )
        if self.stack and candidate in (None, "ensemble"):
            return Predictor(self.ladder, self.stack.members, self.stack)
        name = self.choice if candidate in (None, "selected") else candidate
        return Predictor(self.ladder, [find_arm(self.ladder.arms, name)], None)

    def predict(
        self,
        targets: Any,
        series: Any = None,
        candidate: str | None = None,
        type: str = "response",
        rule: str = "youden",
        **rules: Any,
    ) -> pd.DataFrame:
        """Predict new targets: a table indexed by target, with a column per response.

        Targets outside the training range are named in a warning, and listed in the table's
        `attrs["outside_range"]`. One that is left out for its gaps gets NaN.

        Args:
            candidate: An arm, "selected" or "ensemble"; the ensemble if the run has one.
            type: "response" gives probabilities or means. "presence", or "binary", gives 0 and 1,
                at a cut that `rule` learns from the held-out predictions. "spread" is the ensemble
                members' sd, "cv" its ratio to their mean, "lower" and "upper" their 95% limits.
                "extrapolation" is the share of a target's predictors outside the training range.
            rules: Replace the run's reading rules, such as `gaps` or `written_in`.
        """
        return self.predict_each(targets, series, [type], candidate, rule, **rules)[type]

    def predict_each(
        self,
        targets: Any,
        series: Any,
        types: Sequence[str],
        candidate: str | None = None,
        rule: str = "youden",
        **rules: Any,
    ) -> dict[str, pd.DataFrame]:
        """Several types of `predict`, from one reading of the record."""
        predictor = self.predictor(candidate)
        for kind in types:
            predictor.check(kind)
        index, kept, matrices = self.recipe.rebuild(targets, series, predictor.grains, rules)
        members = predictor.members_on(self.models, matrices)
        trained = {arm.grain: arm.x for arm in self.ladder.arms.values()}
        outside, novel = novelty([(trained[name], matrices[name]) for name in predictor.grains])
        if novel.any():
            warn(
                f"{novel.sum()} of {len(kept)} targets lie outside the training range, so their "
                f"predictions are extrapolated: {listed(kept[novel])}. Check the sensors' units."
            )
        tables = {}
        for kind in types:
            names = [kind] if kind == "extrapolation" else list(self.ladder.design.y.variables)
            values = outside if kind == "extrapolation" else predictor.read(members, kind, rule)
            tables[kind] = pd.DataFrame(values, kept, names).reindex(index)
            tables[kind].attrs["outside_range"] = kept[novel].tolist()
        return tables


@attrs.frozen(eq=False)
class Predictor:
    """One arm, or an ensemble of several, as something that predicts."""

    ladder: Ladder
    members: Sequence[str]
    stack: Stack | None

    @property
    def grains(self) -> list[str]:
        return list(dict.fromkeys(self.ladder.arms[name].grain for name in self.members))

    def members_on(
        self, fits: Mapping[str, Fit], matrices: Mapping[str, TimesiftMatrix]
    ) -> dict[str, Array]:
        if absent := [name for name in self.members if name not in fits]:
            raise TimesiftError(
                f"The model of {absent[0]!r} was not stored with this run. Name another "
                "candidate, or run the analysis again."
            )
        return {
            name: fits[name].predict(matrices[self.ladder.arms[name].grain])
            for name in self.members
        }

    def combine(self, members: Mapping[str, Array]) -> Array:
        return self.stack.combine(members) if self.stack else members[self.members[0]]

    def check(self, type: str) -> None:
        check_choice("type", type, TYPES)
        if type in PRESENCE and self.ladder.design.head.loss != "cross_entropy":
            raise TimesiftError(f"A {self.ladder.response!r} response has no presence to predict.")
        if type in SPREADS and self.stack is None:
            raise TimesiftError(f"type={type!r} reads an ensemble's members, not one candidate.")

    def cuts(self, rule: str = "youden") -> Array:
        """Each variable's cut; infinite for one that was never present."""
        y = self.ladder.design.y.values
        cuts = learn_cuts(y, self.combine(self.ladder.held_out), rule)
        return np.where(np.isnan(cuts), np.where(np.nansum(y, axis=0) > 0, -np.inf, np.inf), cuts)

    def read(self, members: Mapping[str, Array], type: str, rule: str = "youden") -> Array:
        if self.stack and type in SPREADS:
            return self.stack.spread(members, self.ladder.design.head.bounds)[type]
        combined = self.combine(members)
        return (combined >= self.cuts(rule)).astype(int) if type in PRESENCE else combined
