"""What a fitted model reads: hold one part of the record back, and see the score fall."""

from collections.abc import Iterator

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts import Metric, merit
from timesift_core.data import (
    Array,
    TimesiftError,
    check_choice,
    check_number,
    correlation,
    find_arm,
    finite_mean,
)
from timesift_core.engine import Split
from timesift_core.procedures import LadderLike, ladder_of
from timesift_study.explain.parts import SUBSTITUTES, Part, bin_parts, channel_parts, held_back
from timesift_study.run.predictor import Predictor
from timesift_study.run.result import Run

_VALUES_AT_ONCE = 2_000_000


def occlusion(
    result: LadderLike,
    arm: str | None = None,
    over: str = "bin",
    substitute: str = "permute",
    permutations: int = 20,
    seed: int = 1,
    width: int | None = None,
    step: int | None = None,
) -> pd.DataFrame:
    """Hold each part back from the kept fold models, and rescore the held-out units.

    Nothing is refitted.

    Args:
        result: A run or a ladder, made with `keep_fits=True`.
        arm: A candidate, a run's choice by default, or "ensemble" when `over="channel"`.
        over: "bin", "channel" (static predictors too), or "stretch" for `width` adjacent bins at
            a time, starting every `step`. Neighbouring bins stand in for one another, so a
            stretch can matter where none of its bins does alone.
        substitute: "permute" shuffles the part across the held-out units, `permutations` times.
            "fold_mean" puts in the training units' mean, and "unit_mean" the unit's own.
        seed: Fixes the shuffles.

    Returns:
        A row per `part` and `variable`. `weight` is how much worse `score_held_back` is than
        `score_full`, and `importance` is one less the correlation of the predictions before and
        after.

    Examples:
        >>> days = np.random.default_rng(0).normal(size=(100, 3))
        >>> x = ts.TimesiftMatrix.from_array(days, bins=["mon", "tue", "wed"])
        >>> ladder = ts.grain_ladder(x, days[:, 1] > 0, "tree", ts.cv(v=3), keep_fits=True)
        >>> ts.occlusion(ladder).query("weight > 0.1")["part"].tolist()
        ['tue']
    """
    check_choice("over", over, ("bin", "channel", "stretch"))
    check_choice("substitute", substitute, SUBSTITUTES)
    check_number("permutations", permutations, 1, 10_000, whole=True)
    predictor = _predictor(result, arm)
    matrices = list(predictor.trained_on.values())
    if over == "channel":
        parts = channel_parts(matrices)
    elif predictor.stack:
        raise TimesiftError("An ensemble's members have different bins. Use over='channel'.")
    else:
        parts = bin_parts(matrices[0], over, width, step)
    draws = permutations if substitute == "permute" else 1
    trial = _Trial(predictor, parts, substitute, draws, np.random.default_rng(seed))
    return trial.table()


def _predictor(result: LadderLike, arm: str | None) -> Predictor:
    ladder = ladder_of(result)
    if isinstance(result, Run):
        predictor = result.predictor(arm or "selected")
    elif arm is None and len(ladder.scores) == 1:
        predictor = Predictor(ladder, list(ladder.scores))
    else:
        predictor = Predictor(ladder, [find_arm(ladder.scores, arm)])
    if not all(name in ladder.fits for name in predictor.members):
        raise TimesiftError("Occlusion reads each fold's model. Run again with keep_fits=True.")
    return predictor


@attrs.frozen(eq=False)
class _Trial:
    """Each of the `parts`, held back from one predictor `draws` times in every fold."""

    predictor: Predictor
    parts: list[Part]
    substitute: str
    draws: int
    rng: np.random.Generator

    def table(self) -> pd.DataFrame:
        ladder = self.predictor.ladder
        variables = ladder.design.y.variables
        shape = (len(self.parts), len(variables), len(ladder.design.splits))
        full = np.full(shape, np.nan)
        altered = np.full(shape, np.nan)
        agreement = np.full(shape, np.nan)
        for cells, y, before, after in self._cells():
            score = ladder.scorer.score(y, before)
            full[cells] = score
            altered[cells] = _mean_scores(ladder.scorer, y, before, after, score)
            agreement[cells] = finite_mean(correlation(before, after), axis=1)
        weight = merit(ladder.scorer, full - altered)
        by_fold = {
            "score_full": full,
            "score_held_back": altered,
            "weight": weight,
            "importance": np.where(np.isfinite(weight), 1 - agreement, np.nan),
        }
        return pd.DataFrame(
            {
                "part": np.repeat([part.name for part in self.parts], len(variables)),
                "variable": np.tile(variables, len(self.parts)),
                **{name: finite_mean(values, axis=2).ravel() for name, values in by_fold.items()},
            }
        )

    def _cells(self) -> Iterator[tuple[tuple[slice, int, int], Array, Array, Array]]:
        """For some parts in one scorable cell: their [part, variable, fold] index, the responses,
        the predictions, and the [part, draw, unit] predictions with each part held back."""
        design = self.predictor.ladder.design
        for fold, split in enumerate(design.splits):
            blocks = [block for block in design.blocks if block.split == fold]
            intact = {name: x.take(split.test) for name, x in self.predictor.trained_on.items()}
            original = self.predictor.in_fold(split.label, intact)
            for chunk in self._chunks(split):
                predicted = self._without(self.parts[chunk], split)
                for block in blocks:
                    rows = np.searchsorted(split.test, block.rows)
                    for variable, y in zip(block.variables, block.read(design.y.values)):
                        before = original[rows, variable]
                        after = predicted[..., variable][..., rows]
                        yield (chunk, variable, fold), y, before, after

    def _chunks(self, split: Split) -> list[slice]:
        """As many parts at a time as keep the altered matrices small."""
        n_variables = len(self.predictor.ladder.design.y.variables)
        widest = max(n_variables, *(x.n_columns for x in self.predictor.trained_on.values()))
        size = max(1, _VALUES_AT_ONCE // (self.draws * len(split.test) * widest))
        return [slice(start, start + size) for start in range(0, len(self.parts), size)]

    def _without(self, parts: list[Part], split: Split) -> Array:
        """[part, draw, unit, variable] predictions of the held-out units."""
        orders = np.array(
            [[self.rng.permutation(len(split.test)) for _ in range(self.draws)] for _ in parts]
        )
        altered = {
            grain: held_back(x, split, parts, orders, self.substitute)
            for grain, x in self.predictor.trained_on.items()
        }
        return self.predictor.in_fold(split.label, altered).reshape(*orders.shape, -1)


def _mean_scores(metric: Metric, y: Array, before: Array, after: Array, score: float) -> Array:
    """Each part's mean score over its draws."""
    scores = np.full(after.shape[:2], score)
    # A sparse model ignores most parts, and those keep the `score` that they had.
    moved = (after != before).any(axis=2)
    if moved.any():
        scores[moved] = metric.batch(np.tile(y, (moved.sum(), 1)), after[moved])
    return finite_mean(scores, axis=1)
