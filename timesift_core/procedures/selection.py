"""Choosing the grain inside each training set, and scoring that whole procedure."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.chooser import Chooser, ChooserLike
from timesift_core.contracts.fold_scheme import FoldsLike
from timesift_core.contracts.head import HeadLike
from timesift_core.contracts.learner import LearnersLike, TrainControl
from timesift_core.contracts.metric import Metric, MetricLike, require_direction
from timesift_core.contracts.settings import label_of
from timesift_core.data.alignment import PerUnit
from timesift_core.data.arm_key import by_arm
from timesift_core.data.errors import TimesiftError, check_choice, counted
from timesift_core.data.groupings import GroupsLike
from timesift_core.data.matrix import MatrixLike
from timesift_core.data.printing import Printed
from timesift_core.data.response import ResponseLike
from timesift_core.data.roles import RolesLike
from timesift_core.engine.arms import Arm
from timesift_core.engine.cuts import CUT_RULES
from timesift_core.engine.runner import Engine
from timesift_core.procedures.contrasts import check_comparable, contrast_row
from timesift_core.procedures.estimates import Rows, estimate_row, failure_lines, under_every_metric
from timesift_core.procedures.fold_choices import SELECTED, outer_searches, select_in_folds
from timesift_core.procedures.inner_cuts import score_at_inner_cuts
from timesift_core.procedures.intervals import INTERVALS
from timesift_core.procedures.ladder import Ladder, LadderLike, ladder_of
from timesift_core.procedures.nested import Nesting, check_interval, nested_interval
from timesift_core.procedures.on_matrices import gathered, prepare
from timesift_core.procedures.search import Search, run_searches
from timesift_core.registry.resolving import as_chooser
from timesift_core.storage.atomic import PathLike

_WAVE_BYTES = 1 << 26


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Selection(Printed):
    """What a nested selection chose, what it scores, and what it searched over.

    Attributes:
        selected: Each outer fold's choice; `inner` has every candidate's inner score.
        estimate: The procedure's level under each metric and each kind of interval.
        scores: The procedure's own cells, as a ladder of one arm.
        chance: The level that these predictions would reach without skill.
        contrast: The procedure against each arm of `compare`.
        thresholds: The cut of each fold and variable, and `cut_scores` the TSS at those cuts.
        nested_cv: The figures behind the nested interval.
        final: The procedure on all units: its `grain`, `learner`, `fit` and `inner` scores.
    """

    selected: pd.DataFrame
    inner: pd.DataFrame
    estimate: pd.DataFrame
    scores: Ladder
    choose: str
    interval: str
    chance: float
    contrast: pd.DataFrame | None = None
    cut_rule: str | None = None
    thresholds: pd.DataFrame | None = None
    cut_scores: Ladder | None = None
    nested_cv: pd.DataFrame | None = None
    final: dict[str, Any] | None = None

    @property
    def ladder(self) -> Ladder:
        return self.scores

    @property
    def metric(self) -> str:
        return self.scores.metric

    @property
    def response(self) -> str:
        return self.scores.response

    @property
    def candidates(self) -> pd.DataFrame:
        return self.inner[["grain", "learner"]].drop_duplicates(ignore_index=True)

    def summary(self) -> pd.DataFrame:
        """How often each candidate was chosen, and its mean inner score."""
        keys = ["grain", "learner"]
        inner = self.inner.groupby(keys, sort=False)["score"].mean()
        chosen = self.selected.groupby(keys).size().reindex(inner.index, fill_value=0)
        table = pd.DataFrame(
            {"n_selected": chosen, "share": chosen / chosen.sum(), "inner_score": inner}
        )
        return table.sort_values("n_selected", ascending=False, kind="stable").reset_index()

    def describe(self) -> str:
        estimate = self.estimate
        own = (estimate["metric"] == self.metric) & (estimate["interval"] == self.interval)
        row = estimate[own].iloc[0]
        return "\n".join(
            [
                f"<timesift selection> {len(self.selected)} outer folds over "
                f"{counted(len(self.candidates), 'candidate')} by {self.choose}",
                f"{self.metric}: {row['score']:.3f} for the procedure, selection included",
                f"  95% interval {row['lower']:.3f} to {row['upper']:.3f} (se {row['se']:.3f}, "
                f"{self.interval}); chance is {self.chance:.3f}",
                self.summary().to_string(index=False, float_format="{:.3f}".format),
                *failure_lines(estimate),
            ]
        )


def select_grain(
    x: MatrixLike,
    y: ResponseLike,
    learners: LearnersLike,
    folds: FoldsLike | None = None,
    n_inner: int = 5,
    choose: ChooserLike | None = None,
    cut_rule: str | None = None,
    interval: str = "shared_units",
    repeats: int = 1,
    response: HeadLike | None = None,
    metric: MetricLike | None = None,
    compare: LadderLike | None = None,
    control: TrainControl | None = None,
    seed: int = 1,
    verbose: bool = True,
    n_jobs: int | None = None,
    cache: PathLike | None = None,
    *,
    group: GroupsLike | None = None,
    offset: PerUnit | None = None,
    weights: PerUnit | None = None,
    roles: RolesLike | None = None,
) -> Selection:
    """Choose a candidate inside each outer fold's training units, and score the procedure.

    The estimate is of the pipeline with its choice included. The winning arm's own score is
    higher, by what choosing on the same folds buys. Other arguments are as in `grain_ladder`.

    Args:
        choose: A chooser. "argmax", the default, takes the best inner score.
            "coarsest_adequate" takes the candidate
            with the fewest bins that is within a standard error of the best.
        cut_rule: A rule of `decision_threshold`. Each fold learns its cuts on its inner
            predictions, and the estimate gains `tss_inner_cut`.
        interval: "nested_cv" adds an interval for new samples, and the `final` fit. It refits
            the procedure for every pair and triple of folds, on each of `repeats` maps.
        compare: A ladder or run on the same folds, whose arms the procedure is set against.

    Returns:
        Each fold's choice, and the score of the whole procedure with its interval.

    Examples:
        >>> days = np.random.default_rng(0).normal(size=(100, 7))
        >>> x = {"day": days, "week": days.mean(axis=1, keepdims=True)}
        >>> x = {grain: ts.TimesiftMatrix.from_array(values) for grain, values in x.items()}
        >>> selection = ts.select_grain(x, days.sum(axis=1) > 0, "tree", ts.cv(v=3), n_inner=2)
        >>> selection.selected["grain"].tolist()
        ['week', 'week', 'week']
    """
    columns = gathered(offset, weights, roles)
    design, arms, scorer = prepare(
        x, y, learners, folds, response, metric, seed, columns, group, interval == "nested_cv"
    )
    chooser = as_chooser(choose)
    require_direction(scorer)
    check_interval(interval, repeats)
    check_choice("cut_rule", cut_rule, (None, *CUT_RULES))
    if cut_rule and design.head.kind != "binary":
        raise TimesiftError(f"cut_rule needs presence and absence, not {design.head.name!r}.")
    nesting = Nesting.of(design, scorer, repeats, seed) if interval == "nested_cv" else None
    if compare is not None:
        check_comparable(design, scorer, nesting, ladder_of(compare))
    searches = outer_searches(design, scorer, n_inner, seed)
    nested = _NestedPlan.of(nesting, scorer, n_inner) if nesting else None

    engine = Engine(
        design.y, design.head, control, seed, n_jobs=n_jobs, cache=cache, verbose=verbose
    )
    chosen = select_in_folds(engine, design, searches, arms, scorer, chooser)
    selection = Selection(
        selected=chosen.selected(),
        inner=chosen.inner(),
        estimate=chosen.estimate(),
        scores=Ladder.of(design, scorer, {SELECTED: chosen.predictions}),
        choose=label_of(chooser),
        interval=interval,
        chance=chosen.chance(seed),
        cut_rule=cut_rule,
    )
    if nested:
        selection = nested.add_to(selection, engine, arms, chooser)
    if cut_rule:
        cut = score_at_inner_cuts(chosen, cut_rule)
        estimate = pd.concat([selection.estimate, cut.estimate], ignore_index=True)
        selection = attrs.evolve(
            selection, estimate=estimate, thresholds=cut.thresholds, cut_scores=cut.scores
        )
    if compare is not None:
        selection = attrs.evolve(selection, contrast=_against(selection.scores, ladder_of(compare)))
    return selection


def _against(own: Ladder, other: Ladder) -> pd.DataFrame:
    kinds = [kind for kind in INTERVALS if own.ncv or kind != "nested_cv"]
    return pd.DataFrame(
        contrast_row(own, SELECTED, other, arm, kind) for kind in kinds for arm in other.scores
    )


@attrs.frozen(eq=False)
class _NestedPlan:
    """The searches behind a nested interval: one for each omission, and one on all units."""

    nesting: Nesting
    omitting: list[Search]
    final: Search

    @classmethod
    def of(cls, nesting: Nesting, metric: Metric, n_inner: int) -> _NestedPlan:
        design = nesting.design
        omitting = [
            Search.plan(design, metric, each.train, n_inner, each.seed, each.place)
            for each in nesting.omissions
        ]
        everyone = np.arange(len(design.y.units))
        final = Search.plan(design, metric, everyone, n_inner, nesting.seed, "on all units")
        return cls(nesting, omitting, final)

    def _searched(
        self, engine: Engine, arms: Sequence[Arm], metric: Metric, chooser: Chooser
    ) -> Iterator[tuple[Arm, Rows]]:
        """Each search's choice and inner scores. A large plan goes in waves, to spare memory."""
        searches = [*self.omitting, self.final]
        per_search = self.nesting.design.y.values.nbytes * len(arms) * len(self.final.design.splits)
        size = max(1, _WAVE_BYTES // per_search)
        for first in range(0, len(searches), size):
            wave = searches[first : first + size]
            for choice in run_searches(engine, wave, arms, metric, chooser):
                yield choice.arm, choice.rows()
            if size < len(searches):
                engine.forget(
                    each for search in wave for arm in arms for each in search.requests(arm)
                )

    def add_to(
        self, selection: Selection, engine: Engine, arms: Sequence[Arm], chooser: Chooser
    ) -> Selection:
        scorer = selection.scores.scorer
        *chosen, last = self._searched(engine, arms, scorer, chooser)
        refits = [search.refit(arm) for search, (arm, _) in zip(self.omitting, chosen)]
        final_arm, final_rows = last
        final_fit = self.final.refit(final_arm, keep=True)
        engine.run([*refits, final_fit])
        predictions = np.array([engine.predicted(request) for request in refits])

        def read(metric: Metric) -> Rows:
            found, figures = nested_interval(self.nesting.terms(predictions, metric))
            return [{**estimate_row(metric.name, "nested_cv", figures["score"], found), **figures}]

        probabilities = all(arm.learner.output == "mean" for arm, _ in (*chosen, last))
        table = under_every_metric(self.nesting.design, scorer, probabilities, ("nested_cv",), read)
        estimate = selection.estimate
        ncv = by_arm({SELECTED: self.nesting.terms(predictions, scorer)})
        return attrs.evolve(
            selection,
            scores=attrs.evolve(selection.scores, ncv=ncv),
            estimate=pd.concat([estimate, table[estimate.columns]], ignore_index=True),
            nested_cv=table,
            final={
                "grain": final_arm.grain,
                "learner": final_arm.label,
                "fit": engine.fit(final_fit),
                "inner": pd.DataFrame(final_rows),
            },
        )
