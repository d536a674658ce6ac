"""The search for the best candidate inside one training set."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from timesift_core.contracts.metric import Metric, best_of, merit, require_direction
from timesift_core.data.arrays import Array, finite_mean
from timesift_core.data.errors import TimesiftError, check_choice, check_number
from timesift_core.engine.arms import Arm
from timesift_core.engine.design import Design
from timesift_core.engine.runner import Engine, Request
from timesift_core.engine.splits import redeal
from timesift_core.procedures.ladder import Ladder

_RULES = ("argmax", "coarsest_adequate")


@attrs.frozen(eq=False)
class Search:
    """A ladder on the units at `train`, which sees no response outside them."""

    train: Array
    design: Design
    groups: Array | None
    place: str

    @classmethod
    def plan(
        cls, design: Design, train: Array, n_inner: int, seed: int, place: str, repeat: int = 0
    ) -> "Search":
        check_number("n_inner", n_inner, 2, whole=True)
        folds = design.maps[repeat]
        y = design.y.take(train)
        inner = Design(y, (redeal(y, folds.take(train), n_inner, seed),), design.head)
        return cls(train, inner.require_scorable(f"Searching {place}, no"), folds.group, place)

    def requests(self, arm: Arm) -> list[Request]:
        return [
            Request(
                arm, self.train[split.train], f"{self.place}, inner fold {split.label}", self.groups
            )
            for split in self.design.splits
        ]

    def refit(self, arm: Arm, keep: bool = False) -> Request:
        return Request(arm, self.train, self.place, self.groups, keep)

    def ladder(self, engine: Engine, arms: Sequence[Arm], metric: Metric) -> Ladder:
        held_out = {
            arm.name: self.design.held_out(
                engine.predicted(request)[self.train] for request in self.requests(arm)
            )
            for arm in arms
        }
        return Ladder.of(self.design, metric, held_out, arms)


@attrs.frozen
class Standing:
    """A candidate's level on a ladder, with its standard error across folds."""

    grain: str
    learner: str
    score: float
    se: float
    n_variable: int

    @classmethod
    def of(cls, arm: Arm, scores: Array) -> "Standing":
        by_variable = finite_mean(scores, axis=1)
        by_fold = finite_mean(scores, axis=0)
        by_fold = by_fold[np.isfinite(by_fold)]
        se = by_fold.std(ddof=1) / np.sqrt(len(by_fold)) if len(by_fold) > 1 else np.nan
        scored = int(np.isfinite(by_variable).sum())
        return cls(arm.grain, arm.label, float(finite_mean(by_variable)), float(se), scored)


@attrs.frozen(eq=False)
class Choice:
    """The `arm` that a rule takes from a ladder, and every candidate's standing there."""

    ladder: Ladder
    arm: Arm
    standings: list[Standing]
    chosen: Standing
    best: Standing


def check_rule(rule: str, metric: Metric) -> None:
    """Refuse, before any fit, a rule or a metric that nothing can be chosen by."""
    check_choice("choose", rule, _RULES)
    require_direction(metric)


def choose_from(ladder: Ladder, rule: str) -> Choice:
    """Apply a rule of `select_grain` to a ladder's scores."""
    arms = list(ladder.arms.values())
    standings = [Standing.of(arm, ladder.scores[arm.name]) for arm in arms]
    levels = [each.score for each in standings]
    if np.isnan(levels).all():
        raise TimesiftError(f"Metric {ladder.metric!r} is undefined in every cell. Choose another.")
    best = best_of(ladder.scorer, levels)
    chosen = best
    if rule == "coarsest_adequate":
        merits = merit(ladder.scorer, levels)
        adequate = np.flatnonzero(merits >= merits[best] - np.nan_to_num(standings[best].se))
        chosen = min(
            adequate.tolist(), key=lambda at: (*arms[at].x.shape[1:], -merits[at]), default=best
        )
    return Choice(ladder, arms[chosen], standings, standings[chosen], standings[best])


def run_searches(
    engine: Engine,
    searches: Sequence[Search],
    arms: Sequence[Arm],
    metric: Metric,
    rule: str,
    also: Iterable[Request] = (),
) -> list[Choice]:
    """Every search's choice. The fits in `also` share the batch, which keeps all cores busy."""
    inner = (request for search in searches for arm in arms for request in search.requests(arm))
    engine.run([*also, *inner])
    return [choose_from(search.ladder(engine, arms, metric), rule) for search in searches]
