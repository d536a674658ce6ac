"""What a fitted model reads: hold one part of the record back, and see the score fall."""

from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts import Metric, merit, score_cells
from timesift_core.data import (
    Array,
    Roles,
    Split,
    TimesiftError,
    check_choice,
    check_number,
    correlation,
    find_arm,
    finite_mean,
)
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


def shuffled(predictor: Predictor, parts: list[Part], draws: int, seed: int) -> pd.DataFrame:
    """The table of `occlusion`, for any parts."""
    return _Trial(predictor, parts, "permute", draws, np.random.default_rng(seed)).table()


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


class _Reading(NamedTuple):
    """Some parts' scores, and the correlation of their predictions with the intact ones."""

    cells: tuple[slice, int | slice, int | slice]
    full: Array | float
    altered: Array
    agreement: Array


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
        variables = ladder.view.variables
        shape = (len(self.parts), *ladder.view.mask.shape)
        full = np.full(shape, np.nan)
        altered = np.full(shape, np.nan)
        agreement = np.full(shape, np.nan)
        for each in self._by_cell() if ladder.scope == "cell" else self._pooled():
            full[each.cells] = each.full
            altered[each.cells] = each.altered
            agreement[each.cells] = each.agreement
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

    def _by_cell(self) -> Iterator[_Reading]:
        """A shuffle stays within its fold."""
        ladder = self.predictor.ladder
        observed = ladder.design.y
        for fold, split in enumerate(ladder.design.splits):
            blocks = [block for block in ladder.view.blocks if block.split == fold]
            original = self._intact(split)
            for chunk in self._chunks(len(split.test)):
                predicted = self._without(chunk, split, split.test[self._orders(chunk, split.test)])
                for block in blocks:
                    rows = np.searchsorted(split.test, block.rows)
                    asked = observed.roles.keys() & ladder.scorer.roles
                    roles = {role: observed.roles[role][block.rows] for role in asked}
                    for variable in block.variables:
                        y = observed.values[block.rows, variable]
                        before = original[rows, variable]
                        after = predicted[..., variable][..., rows]
                        full, altered = _scores(ladder.scorer, y, before, after, roles)
                        agreement = finite_mean(correlation(before, after), axis=1)
                        yield _Reading((chunk, variable, fold), full, altered, agreement)

    def _pooled(self) -> Iterator[_Reading]:
        """A shuffle runs over all units, as a fold may be one unit or one site."""
        ladder = self.predictor.ladder
        design = ladder.design
        units = np.arange(len(design.y.units))
        original = np.full((len(design.maps), *design.y.values.shape), np.nan)
        for split in design.splits:
            original[split.repeat, split.test] = self._intact(split)
        full = ladder.view.score(original, ladder.scorer)
        for chunk in self._chunks(len(units) * len(design.maps)):
            donors = self._orders(chunk, units)
            predicted = np.full((*donors.shape[:2], *original.shape), np.nan)
            for split in design.splits:
                own = self._without(chunk, split, donors[..., split.test])
                predicted[:, :, split.repeat, split.test] = own
            scores = [[ladder.view.score(p, ladder.scorer) for p in part] for part in predicted]
            agreement = finite_mean(_agreement(original, predicted, ladder.scope), axis=1)
            altered = finite_mean(np.array(scores), axis=1)
            yield _Reading((chunk, slice(None), slice(None)), full, altered, agreement[..., None])

    def _intact(self, split: Split) -> Array:
        matrices = {name: x.take(split.test) for name, x in self.predictor.trained_on.items()}
        return self.predictor.in_fold(split.label, matrices)

    def _chunks(self, units: int) -> list[slice]:
        """As many parts at a time as keep the altered matrices small."""
        n_variables = len(self.predictor.ladder.design.y.variables)
        widest = max(n_variables, *(x.n_columns for x in self.predictor.trained_on.values()))
        size = max(1, _VALUES_AT_ONCE // (self.draws * units * widest))
        return [slice(start, start + size) for start in range(0, len(self.parts), size)]

    def _orders(self, chunk: slice, units: Array) -> Array:
        """[part, draw, unit] shuffles."""
        draws = range(self.draws)
        return np.array(
            [[self.rng.permutation(len(units)) for _ in draws] for _ in self.parts[chunk]]
        )

    def _without(self, chunk: slice, split: Split, donors: Array) -> Array:
        """[part, draw, unit, variable] predictions of the held-out units."""
        altered = {
            grain: held_back(x, split, self.parts[chunk], donors, self.substitute)
            for grain, x in self.predictor.trained_on.items()
        }
        return self.predictor.in_fold(split.label, altered).reshape(*donors.shape, -1)


def _scores(
    metric: Metric, y: Array, before: Array, after: Array, roles: Roles
) -> tuple[float, Array]:
    """One cell's score, and each part's mean score over its draws."""

    def scored(p: Array) -> Array:
        own = {role: np.repeat(values[None], len(p), axis=0) for role, values in roles.items()}
        return score_cells(metric, np.tile(y, (len(p), 1)), p, own)

    full = float(scored(before[None])[0])
    scores = np.full(after.shape[:2], full)
    # A sparse model ignores most parts, and those keep the score that they had.
    moved = (after != before).any(axis=2)
    if moved.any():
        scores[moved] = scored(after[moved])
    return full, finite_mean(scores, axis=1)


def _agreement(original: Array, predicted: Array, scope: str) -> Array:
    """[part, draw, variable] correlations over the tested units; their mean for scope "all"."""
    tested = ~np.isnan(original).all(axis=2)
    found = correlation(original[tested].T, predicted[:, :, tested].swapaxes(-1, -2))
    return finite_mean(found, axis=2)[..., None] if scope == "all" else found
