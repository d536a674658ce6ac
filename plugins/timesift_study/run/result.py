"""A run: its findings, which it can put into words and predict from."""

from collections.abc import Sequence
from typing import Unpack

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import (
    ArmKey,
    Array,
    Printed,
    TimesiftError,
    find_arm,
    has_column,
    listed,
    warn,
)
from timesift_records.api import RecordLike, RuleOptions, TableLike, read_table
from timesift_study.run.few_groups import in_every_group
from timesift_study.run.findings import Findings
from timesift_study.run.novelty import novelty
from timesift_study.run.predictor import Predictor
from timesift_study.run.printout import printout
from timesift_study.run.roles import for_predicting, read_roles
from timesift_study.run.species import one_row_each
from timesift_study.run.verdict import best_grain, verdict


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Run(Findings, Printed):
    """What `timesift` returns: a ladder, a selection and an ensemble over shared fits.

    Attributes:
        ladder: Every candidate on the outer folds.
        procedure: The held-out cells of "selected" and "ensemble"; None without an inner search,
            as are `estimate`, `selected`, `inner`, `fold_weights` and `chance`.
        estimate: The procedures' levels under each metric and each kind of interval.
        headline_arm: The procedure that the verdict, `gain` and `held_out` are of: "ensemble" if
            there is one, and else "selected". It says nothing without an inner search.
        chance: The level that the headline's predictions would reach without skill.
        without_record: The held-out cells of "baseline". It is None for a run that was stored
            without one, as are `baseline`, `gain`, `record_matters` and `by_response`.
        flat: The candidates whose fits were constant in most folds.
        indicators: The groupings that had too few groups to hold out, and so became predictors.
        n_targets: How many targets were given, those that were left out included.
        doubts_ranks: As in `Gain`. It is False in runs of stored formats up to 4.
        keys: Each target's id and time, where ids alone do not name the targets; else None.
        choice: The candidate chosen on all targets.
        models: Each candidate, fitted on all targets.
        skipped: Why a learner was not fitted on a representation.
    """

    @property
    def verdict(self) -> str:
        """Whether the record adds anything, at which grain, how surely, and tested on what."""
        return verdict(self)

    @property
    def best_grain(self) -> str | None:
        """The grain that the verdict names; None if no grain is seen to predict."""
        return best_grain(self)

    def describe(self) -> str:
        return printout(self)

    def predictor(self, candidate: str | None = None) -> Predictor:
        """A candidate, "selected" or "ensemble"; by default the ensemble if there is one."""
        if self.stack and candidate in (None, "ensemble"):
            return Predictor(self.ladder, self.stack.members, self.stack)
        if candidate == "ensemble":
            raise TimesiftError(
                "This run has no ensemble. It needs two candidates and ensemble=True."
            )
        name = self.choice if candidate in (None, "selected") else candidate
        return Predictor(self.ladder, [find_arm(self.ladder.arms, name)])

    def target_table(self, targets: TableLike, encoding: str | None = None) -> pd.DataFrame:
        """The table with a row per target, also where it is a long one like the run's own.

        Returns:
            The rows in the order in which `predict` gives them.

        Examples:
            >>> plots = pd.DataFrame({"height": np.arange(40.0), "fern": np.arange(40) >= 20})
            >>> run = ts.timesift(plots, y="fern", static="height", learners="tree", n_inner=None)
            >>> len(run.target_table(plots))
            40
        """
        table = read_table(targets, encoding or self.recipe.rules.encoding)
        long = self.settings.long_table
        if long is None or not has_column(table, long["species"]):
            return table
        return one_row_each(table, [key for key in long["keys"] if has_column(table, key)])[0]

    def predict(
        self,
        targets: TableLike,
        series: RecordLike | None = None,
        candidate: str | None = None,
        type: str = "response",
        rule: str = "youden",
        **rules: Unpack[RuleOptions],
    ) -> pd.DataFrame:
        """Predict new targets. Those outside the training range are named in a warning.

        Args:
            targets: A table, or its file, with a row per target. It needs the run's offset, and
                the other roles that its learners read.
            series: Their readings, unless the run has static predictors only.
            candidate: An arm, "selected" or "ensemble"; the ensemble if the run has one.
            type: "response" gives probabilities or means. "presence", or "binary", gives 0 and 1,
                and "class" the likeliest class.
                "spread" is the ensemble members' sd, "cv" its ratio to their mean, "lower" and
                "upper" their 95% limits. "extrapolation" is the share of a target's predictors
                outside the training range.
            rule: How the cut for "presence" is learnt from the held-out predictions.
            rules: Replace the run's reading rules, such as `gaps` or `written_in`.

        Returns:
            A table indexed by target, with a column per response. A target that is left out for
            its gaps gets NaN, and `attrs["outside_range"]` lists those that the warning names.

        Examples:
            >>> plots = pd.DataFrame({"height": np.arange(40.0), "fern": np.arange(40) >= 20})
            >>> run = ts.timesift(plots, y="fern", static="height", learners="tree", n_inner=None)
            >>> run.predict(pd.DataFrame({"height": [5, 35]}))["fern"].tolist()
            [0.0, 1.0]
        """
        return self.predict_each(targets, series, [type], candidate, rule, **rules)[type]

    def predict_each(
        self,
        targets: TableLike,
        series: RecordLike | None,
        types: Sequence[str],
        candidate: str | None = None,
        rule: str = "youden",
        **rules: Unpack[RuleOptions],
    ) -> dict[str, pd.DataFrame]:
        """Several types of `predict`, from one reading of the record.

        Args:
            types: The values of `type` that are wanted. The other arguments are `predict`'s.

        Returns:
            The table that `predict` gives, for each type.

        Examples:
            >>> plots = pd.DataFrame({"height": np.arange(40.0), "fern": np.arange(40) >= 20})
            >>> run = ts.timesift(plots, y="fern", static="height", learners="tree", n_inner=None)
            >>> new = pd.DataFrame({"height": [5, 42]})
            >>> tables = run.predict_each(new, None, ["presence", "extrapolation"])
            >>> tables["presence"].join(tables["extrapolation"])
               fern  extrapolation
            0     0            0.0
            1     1            1.0
        """
        predictor = self.predictor(candidate)
        for kind in types:
            predictor.check(kind)
        trained = predictor.trained_on
        table = self.target_table(targets, rules.get("encoding"))
        columns = for_predicting(table, self.settings.roles, predictor.roles)
        index, kept, matrices = self.recipe.rebuild(table, series, list(trained), rules)
        rows = table.iloc[index.get_indexer(kept)]
        if columns:
            roles = read_roles(rows, columns, list(map(str, kept)))
            matrices = {grain: attrs.evolve(x, roles=roles) for grain, x in matrices.items()}
        ids = self.recipe.ids(rows) if self.indicators else np.empty(0)
        members: dict[ArmKey, Array] = {}
        for weight, version in in_every_group(matrices, self.indicators, ids):
            for name, values in predictor.members_on(self.models, version).items():
                members[name] = members.get(name, 0) + weight * values
        novel = novelty(trained, version)
        outside = kept[novel.clear].tolist()
        if outside:
            warn(
                f"{len(outside)} of {len(kept)} targets lie outside the training range, so their "
                f"predictions are extrapolated: {listed(outside)}. Check the sensors' units."
            )
        tables = {}
        for kind in types:
            if kind == "extrapolation":
                table = pd.DataFrame({kind: novel.share}, kept)
            else:
                values = predictor.read(members, kind, rule)
                table = pd.DataFrame(values, kept, list(self.ladder.design.y.variables))
            if kind == "class":
                table = table.idxmax(axis=1).to_frame(kind)
            tables[kind] = table.reindex(index)
            tables[kind].attrs["outside_range"] = list(outside)
        return tables
