"""The search for the best candidate inside one training set."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from timesift_core.contracts.chooser import Candidate, Chooser
from timesift_core.contracts.metric import Metric, merit
from timesift_core.data.arrays import Array, finite_mean
from timesift_core.data.errors import PluginError, TimesiftError, check_number
from timesift_core.data.folds import Folds
from timesift_core.data.splits import inner_maps
from timesift_core.engine.arms import Arm
from timesift_core.engine.design import Design
from timesift_core.engine.runner import Engine, Request
from timesift_core.procedures.ladder import Ladder

_SHOWN = ("grain", "learner", "score", "se", "n_variable")


@attrs.frozen(eq=False)
class Search:
    """A ladder on the units at `train`, which sees no response outside them."""

    train: Array
    design: Design
    outer: Folds
    place: str

    @classmethod
    def plan(
        cls,
        design: Design,
        metric: Metric,
        train: Array,
        n_inner: int,
        seed: int,
        place: str,
        repeat: int = 0,
    ) -> Search:
        check_number("n_inner", n_inner, 2, whole=True)
        folds = design.maps[repeat]
        maps = inner_maps(design.y.take(train), folds.within(train), n_inner, seed)
        return cls.on(design, metric, train, maps, place, repeat)

    @classmethod
    def on(
        cls,
        design: Design,
        metric: Metric,
        train: Array,
        maps: Sequence[Folds],
        place: str,
        repeat: int = 0,
    ) -> Search:
        """The search on given `maps` of the training units."""
        folds = design.maps[repeat]
        inner = Design(design.y.take(train), tuple(maps), design.head)
        return cls(train, inner.require_scorable(metric, f"Searching {place}, no"), folds, place)

    def requests(self, arm: Arm) -> list[Request]:
        return [
            Request(
                arm, self.train[split.train], f"{self.place}, inner fold {split.label}", self.outer
            )
            for split in self.design.splits
        ]

    def refit(self, arm: Arm, keep: bool = False) -> Request:
        return Request(arm, self.train, self.place, self.outer, keep)

    def ladder(self, engine: Engine, arms: Sequence[Arm], metric: Metric) -> Ladder:
        held_out = {
            arm.name: self.design.held_out(
                engine.predicted(request)[self.train] for request in self.requests(arm)
            )
            for arm in arms
        }
        return Ladder.of(self.design, metric, held_out, arms)


def _candidate(ladder: Ladder, arm: Arm) -> Candidate:
    scores = ladder.scores[arm.name]
    by_variable = finite_mean(scores, axis=1)
    score = float(finite_mean(by_variable))
    return Candidate(
        grain=arm.grain,
        learner=arm.label,
        score=score,
        se=_across_folds(scores)
        if ladder.scope == "cell"
        else ladder.influence(arm.name).se(scores),
        n_variable=int(np.isfinite(by_variable).sum()),
        merit=-np.inf if np.isnan(score) else float(merit(ladder.scorer, score)),
        bins=len(arm.x.bins),
        channels=len(arm.x.channels),
    )


def _across_folds(scores: Array) -> float:
    by_fold = finite_mean(scores, axis=0)
    by_fold = by_fold[np.isfinite(by_fold)]
    return float(by_fold.std(ddof=1) / np.sqrt(len(by_fold))) if len(by_fold) > 1 else np.nan


@attrs.frozen(eq=False)
class Choice:
    """The `arm` that a chooser takes from a ladder, and how every candidate did there."""

    ladder: Ladder
    arm: Arm
    candidates: list[Candidate]
    chosen: Candidate

    @property
    def best(self) -> Candidate:
        return max(self.candidates, key=lambda each: each.merit)

    def rows(self) -> list[dict[str, object]]:
        return [{name: getattr(each, name) for name in _SHOWN} for each in self.candidates]


def choose_from(ladder: Ladder, chooser: Chooser) -> Choice:
    """Apply a chooser to a ladder's scores."""
    arms = list(ladder.arms.values())
    candidates = [_candidate(ladder, arm) for arm in arms]
    if np.isnan([each.score for each in candidates]).all():
        raise TimesiftError(f"Metric {ladder.metric!r} is undefined in every cell. Choose another.")
    at = position_chosen(chooser, candidates)
    return Choice(ladder, arms[at], candidates, candidates[at])


def position_chosen(chooser: Chooser, candidates: Sequence[Candidate]) -> int:
    try:
        at = chooser.choose(tuple(candidates))
    except (Exception, SystemExit) as error:
        raise PluginError(f"Chooser {chooser.name!r} failed: {error!r}") from error
    if (
        isinstance(at, bool)
        or not isinstance(at, int | np.integer)
        or not 0 <= at < len(candidates)
    ):
        raise PluginError(
            f"Chooser {chooser.name!r} must return a position from 0 to {len(candidates) - 1}, "
            f"not {at!r}."
        )
    return int(at)


def run_searches(
    engine: Engine,
    searches: Sequence[Search],
    arms: Sequence[Arm],
    metric: Metric,
    chooser: Chooser,
    also: Iterable[Request] = (),
) -> list[Choice]:
    """Every search's choice. The fits in `also` share the batch, which keeps all cores busy."""
    inner = (request for search in searches for arm in arms for request in search.requests(arm))
    engine.run([*also, *inner])
    return [choose_from(search.ladder(engine, arms, metric), chooser) for search in searches]
