"""Selection itself: each outer fold is predicted by the candidate that its own search chose."""

from collections.abc import Iterable, Sequence
from typing import Literal

import attrs
import pandas as pd

from timesift_core.contracts.chooser import Chooser
from timesift_core.contracts.metric import Metric
from timesift_core.data.arm_key import ArmKey
from timesift_core.data.arrays import Array
from timesift_core.data.splits import shared_map
from timesift_core.engine.arms import Arm
from timesift_core.engine.design import Design, level
from timesift_core.engine.runner import Engine, Request
from timesift_core.procedures.chance import chance_scores
from timesift_core.procedures.estimates import estimate_table
from timesift_core.procedures.search import Choice, Search, run_searches

SELECTED = ArmKey("selected", "selected")
type InnerLike = int | Literal["shared"]
"""A number of inner folds to deal, or "shared" for five blocks of the outer ones."""
_BLOCKS = 5


@attrs.frozen(eq=False)
class FoldChoices:
    """A choice for each split of `design`, and their [repeat, unit, variable] `predictions`."""

    design: Design
    metric: Metric
    choices: list[Choice]
    predictions: Array

    @property
    def probabilities(self) -> bool:
        """Whether no fold chose a learner that gives a mere suitability."""
        return all(choice.arm.learner.output == "mean" for choice in self.choices)

    def selected(self) -> pd.DataFrame:
        """A row per outer fold."""
        return pd.DataFrame(
            {
                "fold": split.label,
                "grain": choice.arm.grain,
                "learner": choice.arm.label,
                "inner_score": choice.chosen.score,
                "inner_best": choice.best.score,
                "inner_se": choice.best.se,
                "n_train": len(split.train),
                "n_test": len(split.test),
            }
            for split, choice in zip(self.design.splits, self.choices)
        )

    def inner(self) -> pd.DataFrame:
        """A row per outer fold and candidate."""
        return pd.DataFrame(
            {"fold": split.label, **row}
            for split, choice in zip(self.design.splits, self.choices)
            for row in choice.rows()
        )

    def estimate(self) -> pd.DataFrame:
        """The procedure's level under every metric that suits its head."""
        return estimate_table(self.design, self.predictions, self.metric, self.probabilities)

    def chance(self, seed: int) -> float:
        """The level that these predictions would reach without skill."""
        return level(chance_scores(self.design, self.predictions, self.metric, seed))


def outer_searches(design: Design, metric: Metric, n_inner: InnerLike, seed: int) -> list[Search]:
    """The search inside each outer training set. It raises if one of them can score nothing."""
    if n_inner == "shared":
        return _shared_searches(design, metric) or outer_searches(design, metric, _BLOCKS, seed)
    return [
        Search.plan(
            design, metric, split.train, n_inner, seed + at, f"in fold {split.label}", split.repeat
        )
        for at, split in enumerate(design.splits, 1)
    ]


def shares_fits(design: Design) -> bool:
    """Whether its outer folds can serve as inner ones."""
    return all(folds.is_partition and folds.v >= _BLOCKS for folds in design.maps)


def _shared_searches(design: Design, metric: Metric) -> list[Search] | None:
    if not shares_fits(design):
        return None
    searches = []
    for split in design.splits:
        folds = design.maps[split.repeat]
        inner = shared_map(folds, folds.fold[split.test[0]], _BLOCKS)
        place = f"in fold {split.label}"
        searches.append(Search.on(design, metric, split.train, [inner], place, split.repeat))
    return searches


def select_in_folds(
    engine: Engine,
    design: Design,
    searches: Sequence[Search],
    arms: Sequence[Arm],
    metric: Metric,
    chooser: Chooser,
    also: Iterable[Request] = (),
) -> FoldChoices:
    """Run the `outer_searches`, and refit each one's choice. The fits in `also` run with them."""
    choices = run_searches(engine, searches, arms, metric, chooser, also)
    refits = [search.refit(choice.arm) for search, choice in zip(searches, choices)]
    engine.run(refits)
    return FoldChoices(design, metric, choices, design.held_out(map(engine.predicted, refits)))
