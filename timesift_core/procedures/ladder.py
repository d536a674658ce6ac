"""The ladder: every learner at every grain, on one fold map and one mask of cells."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.learner import TrainControl
from timesift_core.contracts.metric import Metric, best_of
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError, check_choice, counted
from timesift_core.data.folds import Cells, Folds
from timesift_core.data.printing import Printed
from timesift_core.engine.arms import Arm, by_arm, cross, find_arm, named_learners, named_matrices
from timesift_core.engine.dealing import fold_maps
from timesift_core.engine.fitting import Fit
from timesift_core.engine.runner import Engine, Request
from timesift_core.engine.scoring import Design, level
from timesift_core.procedures.intervals import INTERVALS, Influence, influence
from timesift_core.procedures.nested import Nesting, Terms
from timesift_core.registry.lookup import as_head, as_metric
from timesift_core.tables.responses import as_response


@attrs.frozen(eq=False, repr=False, slots=False)
class Ladder(Printed):
    """One score per (grain, learner, variable, fold) cell, and what produced it.

    The columns of `table` also read as arrays: `grain`, `learner`, `variable`, `fold`, `score`
    and `scorable`.

    Attributes:
        held_out: Each arm's [repeat, unit, variable] predictions.
        scores: Each arm's [variable, fold] scores.
        fits: Each arm's fit in each fold, if they were kept.
        ncv: Each arm's nested cross-validation, if it was asked for.
    """

    design: Design
    scorer: Metric
    held_out: dict[str, Array] = attrs.field(converter=by_arm)
    scores: dict[str, Array] = attrs.field(converter=by_arm)
    arms: dict[str, Arm] = attrs.field(factory=dict, converter=by_arm)
    fits: dict[str, dict[int, Fit]] = attrs.field(factory=dict, converter=by_arm)
    ncv: dict[str, Terms] | None = None
    _influences: dict[str, Influence] = attrs.field(init=False, factory=dict)

    @classmethod
    def of(
        cls, design: Design, metric: Metric, held_out: dict[str, Array], arms: Sequence[Arm] = ()
    ) -> "Ladder":
        """Score each arm's held-out predictions."""
        scores = {name: design.score(values, metric) for name, values in held_out.items()}
        return cls(design, metric, held_out, scores, {arm.name: arm for arm in arms})

    def influence(self, arm: str) -> Influence:
        """How an arm's cells move as units are deleted; worked out once per arm."""
        if arm not in self._influences:
            self._influences[arm] = influence(self.design, self.held_out[arm], self.scorer)
        return self._influences[arm]

    @cached_property
    def table(self) -> pd.DataFrame:
        tables = {
            tuple(name.split("|", 1)): self.design.table(score=scores)
            for name, scores in self.scores.items()
        }
        return (
            pd.concat(tables, names=["grain", "learner"]).reset_index([0, 1]).reset_index(drop=True)
        )

    def __getattr__(self, name: str) -> Array:
        if name in ("grain", "learner", "variable", "fold", "score", "scorable"):
            return self.table[name].to_numpy()
        raise AttributeError(f"A Ladder has no attribute {name!r}")

    @property
    def predictions(self) -> dict[str, Array]:
        """Each arm's held-out [unit, variable] predictions on `folds`."""
        return by_arm({name: values[0] for name, values in self.held_out.items()})

    @property
    def folds(self) -> Folds:
        return self.design.maps[0]

    @property
    def cells(self) -> Cells:
        return self.design.cells

    @property
    def metric(self) -> str:
        return self.scorer.name

    @property
    def response(self) -> str:
        return self.design.head.name

    def arm(self, name: str) -> Array:
        """A mask over the rows of one arm."""
        position = list(self.scores).index(find_arm(self.scores, name))
        return np.repeat(np.arange(len(self.scores)) == position, self.design.mask.size)

    def summary(self) -> pd.DataFrame:
        """A row per arm with its level. `best` marks each learner's best grain."""
        rows = [
            (*name.split("|", 1)[::-1], level(scores), int(np.isfinite(scores).any(axis=1).sum()))
            for name, scores in self.scores.items()
        ]
        table = pd.DataFrame(rows, columns=["learner", "grain", "score", "n_variable"])
        best = np.zeros(len(table), bool)
        if self.scorer.higher_is_better is not None:
            for _, own in table.groupby("learner"):
                best[own.index[best_of(self.scorer, own["score"])]] = True
        return table.assign(best=best)

    def describe(self) -> str:
        table = self.summary()
        sizes = (counted(table[name].nunique(), name) for name in ("grain", "learner"))
        return (
            f"<timesift ladder> {' x '.join(sizes)}\nmetric: {self.metric} on "
            f"{self.design.mask.sum() * len(table)} scorable cells\n"
            f"{table.to_string(index=False, float_format='{:.3f}'.format)}"
        )


def outer_requests(design: Design, arm: Arm, keep: bool = False) -> list[Request]:
    return [
        Request(arm, split.train, f"in fold {split.label}", design.maps[split.repeat].group, keep)
        for split in design.splits
    ]


def climb(
    engine: Engine, design: Design, arms: Sequence[Arm], metric: Metric, keep_fits: bool
) -> Ladder:
    requests = {arm.name: outer_requests(design, arm, keep_fits) for arm in arms}
    engine.run(request for each in requests.values() for request in each)
    held_out = {
        name: design.held_out(map(engine.predicted, each)) for name, each in requests.items()
    }
    fits = {
        name: {split.label: engine.fit(request) for split, request in zip(design.splits, each)}
        for name, each in requests.items()
        if keep_fits
    }
    return attrs.evolve(Ladder.of(design, metric, held_out, arms), fits=fits)


def ladder_of(result: Any) -> Ladder:
    """The ladder itself, or that of a run or a selection."""
    ladder = getattr(result, "ladder", result)
    if not isinstance(ladder, Ladder):
        raise TimesiftError(f"Expected a ladder or a run, not {type(result).__name__}.")
    return ladder


def check_metric(metric: Metric, arms: Sequence[Arm]) -> None:
    for arm in arms:
        if metric.needs_probability and arm.learner.output == "suitability":
            raise TimesiftError(
                f"Metric {metric.name!r} reads probabilities, and learner {arm.label!r} gives a "
                "suitability. Score by a ranking metric such as 'roc_auc'."
            )


def prepare(
    x: Any, y: Any, learners: Any, folds: Any, response: Any, metric: Any
) -> tuple[Design, list[Arm], Metric]:
    """Check and align everything that a procedure on prebuilt matrices is given."""
    head = as_head(response)
    scorer = as_metric(metric, head)
    arms = cross(named_matrices(x), named_learners(learners), head)
    check_metric(scorer, arms)
    checked = as_response(y, arms[0].x.units, head)
    design = Design(checked, fold_maps(folds, checked, arms[0].x), head)
    return design.require_scorable(), arms, scorer


def grain_ladder(
    x: Any,
    y: Any,
    learners: Any,
    folds: Any = None,
    response: Any = "presence_absence",
    metric: Any = None,
    control: TrainControl | None = None,
    keep_fits: bool = False,
    interval: str = "shared_units",
    repeats: int = 1,
    seed: int = 1,
    verbose: bool = True,
    n_jobs: int | None = None,
    cache: Any = None,
) -> Ladder:
    """Cross-validate every learner at every grain.

    Args:
        x: A matrix, or a mapping from grain to matrix.
        y: The responses, indexed by unit; NaN leaves a unit out for that variable.
        learners: A learner or its name, a list of them, or a mapping from label to learner.
        folds: A fold map or a fold scheme; ten balanced folds by default.
        keep_fits: Keep each fold's models, as `occlusion` needs.
        interval: "nested_cv" also runs the refits that a nested contrast reads, on `repeats` maps.
        n_jobs: How many cores to use; all by default. No result depends on it.
        cache: A folder that keeps finished fits, so that they never run again.
    """
    design, arms, scorer = prepare(x, y, learners, folds, response, metric)
    check_choice("interval", interval, INTERVALS)
    engine = Engine(design.y, design.head, control, seed, n_jobs, cache, verbose)
    if interval != "nested_cv":
        return climb(engine, design, arms, scorer, keep_fits)
    nesting, groups = Nesting.of(design, repeats, seed), design.maps[0].group
    refits = {
        arm.name: [Request(arm, each.train, each.place, groups) for each in nesting.omissions]
        for arm in arms
    }
    outer = ([*outer_requests(design, arm, keep_fits), *refits[arm.name]] for arm in arms)
    engine.run(request for each in outer for request in each)
    ncv = {
        name: nesting.terms(np.array([engine.predicted(request) for request in each]), scorer)
        for name, each in refits.items()
    }
    return attrs.evolve(climb(engine, design, arms, scorer, keep_fits), ncv=by_arm(ncv))
