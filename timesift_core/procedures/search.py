"""The search for the best candidate inside one training set."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.metric import Metric, best_of, merit
from timesift_core.data.arrays import Array, finite_mean
from timesift_core.data.errors import TimesiftError, check_choice, check_number
from timesift_core.engine.arms import Arm
from timesift_core.engine.dealing import redeal
from timesift_core.engine.runner import Engine, Request
from timesift_core.engine.scoring import Design
from timesift_core.procedures.ladder import Ladder, outer_requests

RULES = ("argmax", "coarsest_adequate")


@attrs.frozen(eq=False)
class Search:
    """A ladder on the units at `train`, which sees no response outside them."""

    train: Array
    design: Design
    groups: Array | None
    place: str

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
                engine.predicted(each)[self.train] for each in self.requests(arm)
            )
            for arm in arms
        }
        return Ladder.of(self.design, metric, held_out, arms)


def plan_search(
    design: Design, train: Array, n_inner: int, seed: int, place: str, repeat: int = 0
) -> Search:
    check_number("n_inner", n_inner, 2, whole=True)
    folds, y = design.maps[repeat], design.y.take(train)
    inner = Design(y, (redeal(y, folds.take(train), n_inner, seed),), design.head)
    return Search(train, inner.require_scorable(f"Searching {place}, no"), folds.group, place)


def outer_searches(design: Design, n_inner: int, seed: int) -> list[Search]:
    return [
        plan_search(design, split.train, n_inner, seed + at, f"in fold {split.label}", split.repeat)
        for at, split in enumerate(design.splits, 1)
    ]


def check_rule(rule: str, metric: Metric) -> None:
    check_choice("choose", rule, RULES)
    merit(metric, 0)


@attrs.frozen(eq=False)
class Choice:
    """The candidate that a rule takes from a ladder, and every candidate's standing there."""

    ladder: Ladder
    arm: Arm
    standings: list[dict[str, Any]]
    best: dict[str, Any]
    score: float


def choose_from(ladder: Ladder, rule: str) -> Choice:
    arms = list(ladder.arms.values())
    standings = [_standing(arm, ladder.scores[arm.name]) for arm in arms]
    merits = merit(ladder.scorer, [each["score"] for each in standings])
    if np.isnan(merits).all():
        raise TimesiftError(f"Metric {ladder.metric!r} is undefined in every cell. Choose another.")
    chosen = best = best_of(ladder.scorer, [each["score"] for each in standings])
    if rule == "coarsest_adequate":
        adequate = np.flatnonzero(merits >= merits[best] - np.nan_to_num(standings[best]["se"]))
        chosen = min(
            adequate.tolist(), key=lambda at: (*arms[at].x.shape[1:], -merits[at]), default=best
        )
    return Choice(ladder, arms[chosen], standings, standings[best], standings[chosen]["score"])


def _standing(arm: Arm, scores: Array) -> dict[str, Any]:
    by_variable, by_fold = finite_mean(scores, axis=1), finite_mean(scores, axis=0)
    by_fold = by_fold[np.isfinite(by_fold)]
    return {
        "grain": arm.grain,
        "learner": arm.label,
        "score": float(finite_mean(by_variable)),
        "se": by_fold.std(ddof=1) / np.sqrt(len(by_fold)) if len(by_fold) > 1 else np.nan,
        "n_variable": int(np.isfinite(by_variable).sum()),
    }


def run_searches(
    engine: Engine,
    searches: Sequence[Search],
    arms: Sequence[Arm],
    metric: Metric,
    rule: str,
    also: Sequence[Request] = (),
) -> list[Choice]:
    """Every search's choice. The fits in `also` share the batch, which keeps all cores busy."""
    inner = (request for search in searches for arm in arms for request in search.requests(arm))
    engine.run([*also, *inner])
    return [choose_from(search.ladder(engine, arms, metric), rule) for search in searches]


def choice_tables(design: Design, choices: Sequence[Choice]) -> dict[str, Any]:
    """`selected`, a row per outer fold, and `inner`, a row per fold and candidate."""
    selected = [
        {
            "fold": split.label,
            "grain": choice.arm.grain,
            "learner": choice.arm.label,
            "inner_score": choice.score,
            "inner_best": choice.best["score"],
            "inner_se": choice.best["se"],
            "n_train": len(split.train),
            "n_test": len(split.test),
        }
        for split, choice in zip(design.splits, choices)
    ]
    inner = [
        {"fold": split.label, **standing}
        for split, choice in zip(design.splits, choices)
        for standing in choice.standings
    ]
    return {"selected": pd.DataFrame(selected), "inner": pd.DataFrame(inner)}


def selected_predictions(engine: Engine, design: Design, choices: Sequence[Choice]) -> Array:
    """Each outer fold's predictions by the candidate that its own search chose."""
    refits = [outer_requests(design, choice.arm)[at] for at, choice in enumerate(choices)]
    engine.run(refits)
    return design.held_out(map(engine.predicted, refits))
