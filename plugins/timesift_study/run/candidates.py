"""A run's candidates: each learner on each representation that it reads."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs
import pandas as pd

from timesift_core.contracts import FINEST, Learner
from timesift_core.data import ArmKey, Array, Grouping, TimesiftMatrix, as_list, warn
from timesift_core.engine import Arm, build_arms, dates_of, pinned_grains
from timesift_records.api import Recipe, RecordLike, SiftLike
from timesift_study.run.columns import ColumnsLike
from timesift_study.run.few_groups import Indicator, with_indicators


class Candidates(NamedTuple):
    """The `arms` to fit, why others are `skipped`, and the `recipe` that built their matrices."""

    arms: list[Arm]
    skipped: dict[ArmKey, str]
    recipe: Recipe
    n_targets: int
    indicators: tuple[Indicator, ...] = ()

    def reading(self, groupings: Sequence[Grouping], ids: Array) -> Candidates:
        """The candidates, with these groupings among their static predictors."""
        matrices = {arm.grain: arm.x for arm in self.arms}
        dates = dates_of(matrices.values())
        given = set(self.arms[0].x.static_names)
        made = {each: Indicator.of(each, ids, dates) for each in groupings}
        new = {each: own for each, own in made.items() if given.isdisjoint(own.names)}
        matrices = with_indicators(matrices, list(new.values()), [each.labels for each in new])
        arms = [attrs.evolve(arm, x=matrices[arm.grain]) for arm in self.arms]
        return self._replace(arms=arms, indicators=tuple(new.values()))


def build_candidates(
    recipe: Recipe,
    targets: pd.DataFrame,
    series: RecordLike | None,
    sensors: ColumnsLike | None,
    sift: SiftLike | None,
    learners: Mapping[str, Learner],
    responses: Sequence[str],
    optional: bool,
) -> Candidates:
    """Read the record, bin it in every way that some learner wants, and pair the two up.

    Args:
        optional: Whether a learner of sequences may be left out where there is none to read.
    """
    pinned = {
        # A sequence is wanted of a lookback, even one that was asked for as a single bin.
        label: FINEST if learner.data is None else learner.data
        for label, learner in learners.items()
        if learner.data is not None or learner.reads == "sequence"
    }
    needs_sift = any(learner.data in (None, FINEST) for learner in learners.values())
    shared = _sift_or_default(sift) if needs_sift else []
    recipe, matrices, offered = recipe.build(
        targets, series, sensors, shared, pinned, outcomes=responses
    )
    grains = {label: offered.get(label, offered[None]) for label in learners}
    for label, learner in learners.items():
        if learner.data == FINEST:
            own = {name: matrices[name] for name in grains[label]}
            grains[label] = pinned_grains(label, learner, own)
    if optional:
        learners = {
            label: each
            for label, each in learners.items()
            if each.reads != "sequence" or any(_is_series(matrices[name]) for name in grains[label])
        }
    arms, skipped = build_arms(matrices, learners, grains, may_skip=True)
    for name, reason in skipped.items():
        warn(f"{name.titled} is not fitted, as {reason}.")
    return Candidates(arms, skipped, recipe, len(targets))


def _is_series(x: TimesiftMatrix) -> bool:
    return x.sequential and len(x.bins) > 1


def _sift_or_default(sift: SiftLike | None) -> list[SiftLike]:
    given = [] if sift is None else as_list(sift)
    return given or ["usual"]
