"""Choosing the grain inside each training set, and scoring that whole procedure."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.learner import TrainControl
from timesift_core.contracts.metric import BatchMetric, Metric
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError, check_choice, counted
from timesift_core.data.printing import Printed
from timesift_core.engine.cuts import CUT_RULES, Confusion, learn_cuts
from timesift_core.engine.runner import Engine
from timesift_core.engine.scoring import Design
from timesift_core.procedures.contrasts import check_comparable, contrast_row
from timesift_core.procedures.estimates import (
    Rows,
    estimate_table,
    failure_lines,
    level_rows,
    under_every_metric,
)
from timesift_core.procedures.intervals import INTERVALS, chance_level, estimate_row
from timesift_core.procedures.ladder import Ladder, ladder_of, prepare
from timesift_core.procedures.nested import Nesting, nested_interval
from timesift_core.procedures.search import (
    Choice,
    check_rule,
    choice_tables,
    outer_searches,
    plan_search,
    run_searches,
)

SELECTED = "selected|selected"


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Selection(Printed):
    """What a nested selection chose, what it scores, and what it searched over.

    Attributes:
        selected: Each outer fold's choice; `inner` has every candidate's inner score.
        estimate: The procedure's level under each metric and each kind of interval.
        scores: The procedure's own cells, as a ladder of one arm.
        chance: The level that these predictions reach on permuted responses.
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
        row = estimate[
            (estimate["metric"] == self.metric) & (estimate["interval"] == self.interval)
        ].iloc[0]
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
    x: Any,
    y: Any,
    learners: Any,
    folds: Any = None,
    n_inner: int = 5,
    choose: str = "argmax",
    cut_rule: str | None = None,
    interval: str = "shared_units",
    repeats: int = 1,
    response: Any = "presence_absence",
    metric: Any = None,
    compare: Any = None,
    control: TrainControl | None = None,
    seed: int = 1,
    verbose: bool = True,
    n_jobs: int | None = None,
    cache: Any = None,
) -> Selection:
    """Choose a candidate inside each outer fold's training units, and score the procedure.

    The estimate is of the pipeline with its choice included. The winning arm's own score is
    higher, by what choosing on the same folds buys. Other arguments are as in `grain_ladder`.

    Args:
        choose: "argmax" takes the best inner score. "coarsest_adequate" takes the candidate
            with the fewest bins that is within a standard error of the best.
        cut_rule: A rule of `decision_threshold`. Each fold learns its cuts on its inner
            predictions, and the estimate gains `tss_inner_cut`.
        interval: "nested_cv" adds an interval for new samples, and the `final` fit. It refits
            the procedure for every pair and triple of folds, on each of `repeats` maps.
        compare: A ladder or run on the same folds, whose arms the procedure is set against.
    """
    design, arms, scorer = prepare(x, y, learners, folds, response, metric)
    check_rule(choose, scorer)
    check_choice("interval", interval, INTERVALS)
    check_choice("cut_rule", cut_rule, (None, *CUT_RULES))
    if cut_rule and design.head.loss != "cross_entropy":
        raise TimesiftError(f"cut_rule needs presence and absence, not {design.head.name!r}.")
    nesting = Nesting.of(design, repeats, seed) if interval == "nested_cv" else None
    if compare is not None:
        check_comparable(design, scorer, nesting, ladder_of(compare))

    searches, outer = outer_searches(design, n_inner, seed), len(design.splits)
    if nesting:
        searches += [
            plan_search(design, each.train, n_inner, each.seed, each.place)
            for each in nesting.omissions
        ]
        searches.append(
            plan_search(design, np.arange(len(design.y.units)), n_inner, seed, "on all units")
        )
    engine = Engine(design.y, design.head, control, seed, n_jobs, cache, verbose)
    choices = run_searches(engine, searches, arms, scorer, choose)
    refits = [
        search.refit(choice.arm, keep=len(search.train) == len(design.y.units))
        for search, choice in zip(searches, choices)
    ]
    engine.run(refits)

    predictions = design.held_out(map(engine.predicted, refits))
    probabilities = all(choice.arm.learner.output == "mean" for choice in choices)
    estimates = [estimate_table(design, predictions, scorer, probabilities)]
    scores = Ladder.of(design, scorer, {SELECTED: predictions})
    extras: dict[str, Any] = {}
    if nesting:
        omitted = np.array([engine.predicted(each) for each in refits[outer:-1]])
        scores = attrs.evolve(scores, ncv={SELECTED: nesting.terms(omitted, scorer)})
        extras["nested_cv"] = _nested_table(nesting, omitted, scorer, probabilities)
        estimates.append(extras["nested_cv"][estimates[0].columns])
        last = choices[-1]
        extras["final"] = {"grain": last.arm.grain, "learner": last.arm.label}
        extras["final"].update(fit=engine.fit(refits[-1]), inner=pd.DataFrame(last.standings))
    if cut_rule:
        extras["thresholds"], extras["cut_scores"], rows = _cut(
            design, choices[:outer], predictions, cut_rule
        )
        estimates.append(pd.DataFrame(rows))
    if compare is not None:
        other = ladder_of(compare)
        kinds = INTERVALS if nesting else INTERVALS[:2]
        extras["contrast"] = pd.DataFrame(
            [
                contrast_row(scores, SELECTED, other, arm, kind)
                for kind in kinds
                for arm in other.scores
            ]
        )
    return Selection(
        **choice_tables(design, choices[:outer]),
        estimate=pd.concat(estimates, ignore_index=True),
        scores=scores,
        choose=choose,
        interval=interval,
        chance=chance_level(design, predictions, scorer, seed),
        cut_rule=cut_rule,
        **extras,
    )


def _nested_table(
    nesting: Nesting, predictions: Array, main: Metric, probabilities: bool
) -> pd.DataFrame:
    def read(metric: Metric) -> Rows:
        found, figures = nested_interval(nesting.terms(predictions, metric))
        return [{**estimate_row(metric.name, "nested_cv", figures["score"], found), **figures}]

    return under_every_metric(nesting.design, main, probabilities, ("nested_cv",), read)


@attrs.frozen
class InnerCut(BatchMetric):
    """TSS of calls that were already cut to 0 and 1."""

    name = "tss_inner_cut"
    higher_is_better = True
    bounds = (-1.0, 1.0)

    def batch(self, y: Array, p: Array) -> Array:
        return Confusion.at(y, p, 0.5).tss


def _cut(
    design: Design, choices: Sequence[Choice], predictions: Array, rule: str
) -> tuple[pd.DataFrame, Ladder, Rows]:
    cuts = np.column_stack(
        [
            learn_cuts(each.ladder.design.y.values, each.ladder.held_out[each.arm.name], rule)
            for each in choices
        ]
    )
    calls = design.held_out(
        predictions[split.repeat] >= cut for split, cut in zip(design.splits, cuts.T)
    )
    scores = np.where(np.isnan(cuts), np.nan, design.score(calls, InnerCut()))
    table = design.table(threshold=cuts).sort_values("fold", kind="stable", ignore_index=True)
    return (
        table[["fold", "variable", "threshold"]].assign(rule=rule),
        Ladder(design, InnerCut(), {SELECTED: calls}, {SELECTED: scores}),
        level_rows(design, calls, InnerCut(), scores),
    )
