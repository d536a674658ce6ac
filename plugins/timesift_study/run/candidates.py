"""A run's candidates: each learner on each representation that it reads."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from timesift_core.contracts import FINEST, Learner
from timesift_core.data import ArmKey, as_list, warn
from timesift_core.engine import Arm, build_arms, pinned_grains
from timesift_records.api import Recipe, RecordLike, SiftLike
from timesift_study.run.columns import ColumnsLike

DEFAULT_GRAINS = ("day", "week", "month", "season")


class Candidates(NamedTuple):
    """The `arms` to fit, why others are `skipped`, and the `recipe` that built their matrices."""

    arms: list[Arm]
    skipped: dict[ArmKey, str]
    recipe: Recipe


def build_candidates(
    recipe: Recipe,
    targets: pd.DataFrame,
    series: RecordLike | None,
    sensors: ColumnsLike | None,
    sift: SiftLike | None,
    learners: Mapping[str, Learner],
) -> Candidates:
    """Read the record, bin it in every way that some learner wants, and pair the two up."""
    pinned = {
        label: learner.data
        for label, learner in learners.items()
        if learner.data not in (None, FINEST)
    }
    shared = [] if len(pinned) == len(learners) else _sift_or_default(sift)
    recipe, matrices, offered = recipe.build(targets, series, sensors, shared, pinned)
    sifted = {name: matrices[name] for name in offered[None]}
    grains = {}
    for label, learner in learners.items():
        if learner.data == FINEST:
            grains[label] = pinned_grains(label, learner, sifted)
        else:
            grains[label] = offered.get(label, list(sifted))
    arms, skipped = build_arms(matrices, learners, grains, may_skip=True)
    for name, reason in skipped.items():
        warn(f"{name.titled} is not fitted, as {reason}.")
    return Candidates(arms, skipped, recipe)


def _sift_or_default(sift: SiftLike | None) -> list[SiftLike]:
    given = [] if sift is None else as_list(sift)
    return given or list(DEFAULT_GRAINS)
