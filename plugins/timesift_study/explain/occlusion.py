"""What a fitted model reads: hold one part of the record back, and see the score fall."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts import merit
from timesift_core.data import (
    Array,
    TimesiftError,
    TimesiftMatrix,
    check_choice,
    check_number,
    correlation,
    find_arm,
    finite_mean,
)
from timesift_core.engine import Split
from timesift_core.procedures import Ladder, ladder_of
from timesift_study.run.result import Predictor, Run

_VALUES_AT_ONCE = 2_000_000
_STRETCHES = 12


@attrs.frozen
class _Part:
    """A stretch of bins, or else the channel or static predictor called `name`."""

    name: str
    bins: slice | None = None


def occlusion(
    result: Any,
    arm: str | None = None,
    over: str = "bin",
    substitute: str = "permute",
    permutations: int = 20,
    seed: int = 1,
    width: int | None = None,
    step: int | None = None,
) -> pd.DataFrame:
    """Hold each part back from the kept fold models, and rescore the held-out units.

    `weight` is how much worse the score gets, and `importance` is one less the correlation of the
    predictions before and after. Nothing is refitted.

    Args:
        arm: A candidate, a run's choice by default, or "ensemble" when `over="channel"`.
        over: "bin", "channel" (static predictors too), or "stretch" for `width` adjacent bins at
            a time, starting every `step`. Neighbouring bins stand in for one another, so a
            stretch can matter where none of its bins does alone.
        substitute: "permute" shuffles the part across the held-out units, `permutations` times.
            "fold_mean" puts in the training units' mean, and "unit_mean" the unit's own.
    """
    check_choice("over", over, ("bin", "channel", "stretch"))
    check_choice("substitute", substitute, ("permute", "fold_mean", "unit_mean"))
    check_number("permutations", permutations, 1, 10_000, whole=True)
    ladder = ladder_of(result)
    if isinstance(result, Run):
        predictor = result.predictor(arm or "selected")
    else:
        only = next(iter(ladder.scores)) if arm is None and len(ladder.scores) == 1 else arm
        predictor = Predictor(ladder, [find_arm(ladder.scores, only)], None)
    if not all(name in ladder.fits for name in predictor.members):
        raise TimesiftError("Occlusion reads each fold's model. Run again with keep_fits=True.")
    if predictor.stack and over != "channel":
        raise TimesiftError("An ensemble's members have different bins. Use over='channel'.")
    parts = _parts([ladder.arms[name].x for name in predictor.members], over, width, step)
    draws, rng = permutations if substitute == "permute" else 1, np.random.default_rng(seed)
    full, held_back, kept = np.stack(
        [
            _one_fold(ladder, predictor, at, parts, substitute, draws, rng)
            for at in range(len(ladder.design.splits))
        ],
        axis=-1,
    )
    weight, variables = merit(ladder.scorer, full - held_back), ladder.design.y.variables
    columns = {
        "score_full": full,
        "score_held_back": held_back,
        "weight": weight,
        "importance": np.where(np.isfinite(weight), 1 - kept, np.nan),
    }
    return pd.DataFrame(
        {
            "part": np.repeat([part.name for part in parts], len(variables)),
            "variable": np.tile(variables, len(parts)),
            **{name: finite_mean(values, axis=2).ravel() for name, values in columns.items()},
        }
    )


def _parts(
    matrices: list[TimesiftMatrix], over: str, width: int | None, step: int | None
) -> list[_Part]:
    if over == "channel":
        names = (
            name.partition("=")[0] if name in x.static_names else name
            for x in matrices
            for name in (*x.channels, *x.static_names)
        )
        return [_Part(name) for name in dict.fromkeys(names)]
    bins = matrices[0].bins
    if not bins:
        raise TimesiftError("This arm has static predictors only. Use over='channel'.")
    if width is None:
        width = 1 if over == "bin" else -(-len(bins) // _STRETCHES)
    for name, value in (("width", width), ("step", 1 if step is None else step)):
        check_number(name, value, 1, whole=True)
    starts = range(0, max(len(bins) - width, 0) + (step or width), step or width)
    spans = (slice(start, start + width) for start in starts if start < len(bins))
    return [
        _Part(" to ".join(dict.fromkeys((bins[span][0], bins[span][-1]))), span) for span in spans
    ]


def _altered(
    x: TimesiftMatrix, split: Split, parts: list[_Part], orders: Array, substitute: str
) -> TimesiftMatrix:
    """The held-out units once for each part and draw, with that part replaced."""
    copies = x.take(np.tile(split.test, orders.shape[0] * orders.shape[1]))
    values, own = copies.values.reshape(*orders.shape, *x.shape[1:]), x.values[split.test]
    for at, part in enumerate(parts):
        bins = part.bins or slice(None)
        for channel, name in enumerate(x.channels):
            column = x.values[:, bins, channel]
            if np.ptp(column, axis=0).any() if part.bins else name == part.name:
                if substitute == "permute":
                    replacement = column[split.test[orders[at]]]
                elif substitute == "fold_mean":
                    replacement = column[split.train].mean(axis=0)
                else:
                    replacement = own[..., channel].mean(axis=1, keepdims=True)
                values[at, :, :, bins, channel] = replacement
        for index, name in enumerate(x.static_names):
            if part.bins is None and name.partition("=")[0] == part.name:
                assert x.static is not None and copies.static is not None
                static = x.static[:, index]
                replacement = (
                    static[split.test[orders[at]]]
                    if substitute == "permute"
                    else static[split.train].mean()
                )
                copies.static.reshape(*orders.shape, -1)[at, ..., index] = replacement
    return copies


def _one_fold(
    ladder: Ladder,
    predictor: Predictor,
    at: int,
    parts: list[_Part],
    substitute: str,
    draws: int,
    rng: np.random.Generator,
) -> Array:
    """[part, variable] arrays of the full score, the altered score, and the correlation."""
    design, split = ladder.design, ladder.design.splits[at]
    fits = {name: ladder.fits[name][split.label] for name in predictor.members}
    matrices: Mapping[str, TimesiftMatrix] = {
        ladder.arms[name].grain: ladder.arms[name].x for name in predictor.members
    }
    original = predictor.combine(
        predictor.members_on(fits, {name: x.take(split.test) for name, x in matrices.items()})
    )
    found = np.full((3, len(parts), original.shape[1]), np.nan)
    per_part = (
        draws * len(split.test) * max(original.shape[1], *(x.n_columns for x in matrices.values()))
    )
    for chunk in _chunks(len(parts), max(1, _VALUES_AT_ONCE // per_part)):
        orders = np.array(
            [[rng.permutation(len(split.test)) for _ in range(draws)] for _ in parts[chunk]]
        )
        altered = {
            name: _altered(x, split, parts[chunk], orders, substitute)
            for name, x in matrices.items()
        }
        predicted = predictor.combine(predictor.members_on(fits, altered)).reshape(
            *orders.shape, -1
        )
        for block in (each for each in design.blocks if each.split == at):
            rows = np.searchsorted(split.test, block.rows)
            for variable, y in zip(block.variables, block.read(design.y.values)):
                before, after = original[rows, variable], predicted[..., variable][..., rows]
                score = ladder.scorer.score(y, before)
                # A sparse model ignores most parts, and those need no scoring.
                scores, moved = np.full(after.shape[:2], score), (after != before).any(axis=2)
                if moved.any():
                    scores[moved] = ladder.scorer.batch(np.tile(y, (moved.sum(), 1)), after[moved])
                found[0, chunk, variable] = score
                found[1, chunk, variable] = finite_mean(scores, axis=1)
                found[2, chunk, variable] = finite_mean(correlation(before, after), axis=1)
    return found


def _chunks(count: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))
