"""Checks of a chooser."""

from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from timesift_core.contracts.chooser import Candidate, Chooser
from timesift_core.contracts.sample import Sample
from timesift_core.testing.failures import SampleCheck, require

_BINS = {"day": 365, "week": 53, "month": 12, "season": 4}


def checks(*_: object) -> list[SampleCheck]:
    return [check_position, check_same_choice, check_goes_by_merit, check_unscored_loses]


def _contests() -> Iterator[list[Candidate]]:
    """Twenty with scores at random, one that is a tie, and one without standard errors."""
    rng = np.random.default_rng(0)
    drawn = [(rng.uniform(0.5, 0.9, 4), 0.03) for _ in range(20)]
    for scores, se in [*drawn, (np.full(4, 0.7), 0.0), (np.linspace(0.6, 0.8, 4), np.nan)]:
        yield [
            Candidate(grain, "learner", score, se, n_variable=3, merit=score, bins=bins, channels=1)
            for (grain, bins), score in zip(_BINS.items(), scores.tolist())
        ]


def _choice(chooser: Chooser, candidates: Sequence[Candidate]) -> int:
    at = chooser.choose(list(candidates))
    usable = isinstance(at, int | np.integer) and 0 <= at < len(candidates)
    require(usable, chooser, f"`choose` must return a position among the candidates, not {at!r}.")
    return at


def check_position(chooser: Chooser, _: Sample) -> None:
    for candidates in _contests():
        _choice(chooser, candidates)
        _choice(chooser, candidates[:1])


def check_same_choice(chooser: Chooser, _: Sample) -> None:
    same = all(_choice(chooser, each) == _choice(chooser, each) for each in _contests())
    require(same, chooser, "two calls choose differently. Keep no state, and draw nothing.")


def check_goes_by_merit(chooser: Chooser, _: Sample) -> None:
    """Of two that differ in nothing else, the far smaller error must win."""
    like = next(_contests())[0]
    good = attrs.evolve(like, learner="good", score=0.1, merit=-0.1)
    poor = attrs.evolve(like, learner="poor", score=0.9, merit=-0.9)
    wins = _choice(chooser, [good, poor]) == 0 and _choice(chooser, [poor, good]) == 1
    require(wins, chooser, "it takes the worse one where lower is better. Compare by `merit`.")


def check_unscored_loses(chooser: Chooser, _: Sample) -> None:
    candidates = next(_contests())
    for at, each in enumerate(candidates):
        unscored = attrs.evolve(each, score=np.nan, se=np.nan, merit=-np.inf, n_variable=0)
        taken = _choice(chooser, [*candidates[:at], unscored, *candidates[at + 1 :]])
        require(taken != at, chooser, "it takes a candidate that has no score. Pass over those.")
