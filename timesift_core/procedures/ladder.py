"""A ladder: every learner at every grain, on one fold map and one mask of cells."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Protocol

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.metric import Metric, Scope, best_of
from timesift_core.data.arm_key import ArmKey, ByArm, by_arm, find_arm
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError, counted
from timesift_core.data.folds import Cells, Folds
from timesift_core.data.printing import Printed
from timesift_core.engine.arms import Arm
from timesift_core.engine.cell_view import CellView
from timesift_core.engine.design import Design, level
from timesift_core.engine.fitting import Fit
from timesift_core.engine.runner import Engine, Request
from timesift_core.procedures.influence import Influence, influence
from timesift_core.procedures.intervals import Interval, shared_units
from timesift_core.procedures.nested import Terms

_COLUMNS = ("grain", "learner", "variable", "fold", "score", "scorable")


@attrs.frozen(eq=False, repr=False, slots=False)
class Ladder(Printed):
    """One score per (grain, learner, variable, fold) cell, and what produced it.

    The columns of `table` also read as arrays: `grain`, `learner`, `variable`, `fold`, `score`
    and `scorable`.

    Attributes:
        held_out: Each arm's [repeat, unit, variable] predictions.
        scores: Each arm's [variable, fold] scores; with a column per repeat if they are pooled.
        fits: Each arm's fit in each fold, if they were kept.
        ncv: Each arm's nested cross-validation, if it was asked for.
        seconds: How long each arm's fits in the folds took, added up over the cores.
    """

    design: Design
    scorer: Metric
    held_out: ByArm[Array] = attrs.field(converter=by_arm)
    scores: ByArm[Array] = attrs.field(converter=by_arm)
    arms: ByArm[Arm] = attrs.field(factory=dict, converter=by_arm)
    fits: ByArm[dict[int, Fit]] = attrs.field(factory=dict, converter=by_arm)
    ncv: ByArm[Terms] | None = None
    seconds: ByArm[float] = attrs.field(factory=dict, converter=by_arm)
    influences: dict[str, Influence] = attrs.field(init=False, factory=dict)

    @classmethod
    def of(
        cls,
        design: Design,
        metric: Metric,
        held_out: Mapping[ArmKey, Array],
        arms: Sequence[Arm] = (),
    ) -> Ladder:
        """Score each arm's held-out predictions."""
        scores = {name: design.score(values, metric) for name, values in held_out.items()}
        return cls(design, metric, held_out, scores, {arm.name: arm for arm in arms})

    def influence(self, arm: str) -> Influence:
        """How an arm's cells move as units are deleted; worked out once per arm."""
        if arm not in self.influences:
            self.influences[arm] = influence(
                self.design, self.held_out[arm], self.scorer, self.scores[arm]
            )
        return self.influences[arm]

    def interval(self, arm: str) -> Interval:
        """An arm's level, with the default kind of interval."""
        return shared_units(self.scores[arm], self.influence(arm))

    @cached_property
    def view(self) -> CellView:
        """The cells that the scores belong to."""
        return self.design.view(self.scorer)

    @property
    def scope(self) -> Scope:
        """What one score reads: a "cell", a response's "pooled" predictions, or "all" of them."""
        return self.view.scope

    @property
    def levels(self) -> ByArm[float]:
        return by_arm({name: level(scores) for name, scores in self.scores.items()})

    def best(self, among: Iterable[ArmKey] | None = None) -> ArmKey:
        """The arm with the best level; the first of those that tie."""
        names = list(self.scores if among is None else among)
        return names[best_of(self.scorer, [level(self.scores[name]) for name in names])]

    @cached_property
    def table(self) -> pd.DataFrame:
        tables = {
            (name.grain, name.learner): self.view.table(score=scores).assign(
                seconds=self.seconds.get(name, np.nan)
            )
            for name, scores in self.scores.items()
        }
        stacked = pd.concat(tables, names=["grain", "learner"])
        return stacked.reset_index(["grain", "learner"]).reset_index(drop=True)

    def __getattr__(self, name: str) -> Array:
        if name in _COLUMNS:
            return self.table[name].to_numpy()
        raise AttributeError(f"A Ladder has no attribute {name!r}")

    @property
    def predictions(self) -> ByArm[Array]:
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
        return np.repeat(np.arange(len(self.scores)) == position, self.view.mask.size)

    def summary(self) -> pd.DataFrame:
        """A row per arm with its level and fitting time. `best` marks each learner's best grain."""
        best = set()
        if self.scorer.higher_is_better is not None:
            for learner in {name.learner for name in self.scores}:
                best.add(self.best(name for name in self.scores if name.learner == learner))
        return pd.DataFrame(
            {
                "learner": name.learner,
                "grain": name.grain,
                "score": level(scores),
                "n_variable": int(np.isfinite(scores).any(axis=1).sum()),
                "best": name in best,
                "seconds": self.seconds.get(name, np.nan),
            }
            for name, scores in self.scores.items()
        )

    def describe(self) -> str:
        table = self.summary()
        cells = "scorable cells" if self.scope == "cell" else "cells, each pooled over the folds"
        sizes = (counted(table[name].nunique(), name) for name in ("grain", "learner"))
        return (
            f"<timesift ladder> {' x '.join(sizes)}\nmetric: {self.metric} on "
            f"{self.view.mask.sum() * len(table)} {cells}\n"
            f"{table.to_string(index=False, float_format='{:.3f}'.format)}"
        )


class HasLadder(Protocol):
    @property
    def ladder(self) -> Ladder: ...


type LadderLike = Ladder | HasLadder
"""A ladder, or a result that holds one: a run or a selection."""


def ladder_of(result: LadderLike) -> Ladder:
    """What a function that reads ladders, runs and selections alike starts from.

    Returns:
        The ladder itself, or that of a run or a selection.

    Examples:
        >>> x = ts.TimesiftMatrix.from_array(np.arange(40.0)[:, None])
        >>> ladder = ts.grain_ladder(x, np.arange(40) >= 20, "tree", ts.cv(v=2))
        >>> ts.ladder_of(ladder) is ladder
        True
    """
    ladder = getattr(result, "ladder", result)
    if not isinstance(ladder, Ladder):
        raise TimesiftError(f"Expected a ladder or a run, not {type(result).__name__}.")
    return ladder


def outer_requests(design: Design, arm: Arm, keep: bool = False) -> list[Request]:
    """The arm's fit in each fold."""
    return [
        Request(arm, split.train, f"in fold {split.label}", design.maps[split.repeat], keep)
        for split in design.splits
    ]


def climb(
    engine: Engine, design: Design, arms: Sequence[Arm], metric: Metric, keep_fits: bool = False
) -> Ladder:
    """Fit and score every arm in every fold."""
    requests = {arm.name: outer_requests(design, arm, keep_fits) for arm in arms}
    engine.run(request for own in requests.values() for request in own)
    held_out = {name: design.held_out(map(engine.predicted, own)) for name, own in requests.items()}
    seconds = {name: sum(map(engine.seconds, own)) for name, own in requests.items()}
    ladder = attrs.evolve(Ladder.of(design, metric, held_out, arms), seconds=seconds)
    if not keep_fits:
        return ladder
    labels = [split.label for split in design.splits]
    fits = {name: dict(zip(labels, map(engine.fit, own))) for name, own in requests.items()}
    return attrs.evolve(ladder, fits=fits)
