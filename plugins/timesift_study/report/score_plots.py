"""Plots of scores: ladders, runs, selections and permutation tests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from timesift_core.data import ArmKey
from timesift_core.procedures import Ladder, Selection
from timesift_study.explain.permutation import PermutationTest
from timesift_study.report.labels import plain_text, thin_ticks
from timesift_study.report.style import (
    GREY,
    SKY_BLUE,
    VERMILION,
    circle,
    legend,
    new_axes,
    series_style,
)
from timesift_study.run.result import Run

_MOST_TICKS = 30
_MOST_FOLDS_NAMED = 10


def ladder(result: Ladder, ax: Axes | None) -> Axes:
    ax = new_axes(ax)
    grains = _draw_arms(ax, result)
    thin_ticks(ax, grains, most=_MOST_TICKS)
    return legend(ax)


def run(result: Run, ax: Axes | None) -> Axes:
    """The ladder, and to its right the procedures."""
    ax = new_axes(ax)
    ticks = _draw_arms(ax, result.ladder)
    if result.procedure and result.chance is not None:
        arms = list(result.procedure.scores)
        places = [len(ticks) + at for at in range(len(arms))]
        ax.axvline(len(ticks) - 0.5, color=GREY, linewidth=0.8)
        _draw_levels(ax, result.procedure, arms, places, color="black", fmt="s")
        ax.axhline(result.chance, color=GREY, linestyle="--", label="chance")
        ticks += [arm.titled for arm in arms]
    baseline = result.baseline if result.recipe.representations else None
    if baseline is not None and baseline != result.chance:
        ax.axhline(baseline, color="black", linestyle=":", label="without the record")
    thin_ticks(ax, ticks, most=_MOST_TICKS)
    return legend(ax)


def selection(result: Selection, ax: Axes | None) -> Axes:
    """A line of inner scores for each outer fold."""
    ax = new_axes(ax)
    candidates = list(map(ArmKey, result.candidates["grain"], result.candidates["learner"]))
    choices = list(map(ArmKey, result.selected["grain"], result.selected["learner"]))
    for at, (fold, inner) in enumerate(result.inner.groupby("fold")):
        label = f"fold {fold}" if len(choices) <= _MOST_FOLDS_NAMED else None
        ax.plot(inner["score"].to_numpy(), linewidth=1, label=label, **series_style(at))
        circle(ax, candidates.index(choices[at]), result.selected["inner_score"].iloc[at])
    one_learner = len({arm.learner for arm in candidates}) == 1
    ticks = [arm.grain if one_learner else arm.titled for arm in candidates]
    thin_ticks(ax, ticks, most=_MOST_TICKS)
    ax.set_xlabel("candidate (each fold's choice is circled)")
    ax.set_ylabel(f"inner {_score_label(result.scores)}")
    return legend(ax)


def permutation(result: PermutationTest, ax: Axes | None) -> Axes:
    ax = new_axes(ax, height=3.2)
    null = result.null[np.isfinite(result.null)]
    ax.hist(null, bins="auto", color=SKY_BLUE, label=plain_text(f"permuting {result.permuted}"))
    ax.axvline(result.observed, color=VERMILION, label=f"observed, p = {result.p_value:.3g}")
    ax.set(xlabel=f"{plain_text(result.metric)} of the whole procedure", ylabel="permutations")
    return legend(ax)


def _draw_arms(ax: Axes, ladder: Ladder) -> list[str]:
    """Draw a series per learner, and give the grains in their order along the axis."""
    grains = list(dict.fromkeys(arm.grain for arm in ladder.scores))
    learners = list(dict.fromkeys(arm.learner for arm in ladder.scores))
    is_ranked = len(ladder.scores) > 1 and ladder.scorer.higher_is_better is not None
    best = ladder.best() if is_ranked else None
    gap = min(0.12, 0.6 / len(learners))
    for position, learner in enumerate(learners):
        arms = [arm for arm in ladder.scores if arm.learner == learner]
        nudge = (position - (len(learners) - 1) / 2) * gap
        places = [grains.index(arm.grain) + nudge for arm in arms]
        _draw_levels(ax, ladder, arms, places, label=plain_text(learner), **series_style(position))
        if best and best in arms:
            circle(ax, places[arms.index(best)], ladder.levels[best])
    circled = "; the best is circled" if best else ""
    ax.set(xlabel=f"grain (95% intervals{circled})", ylabel=_score_label(ladder))
    return grains


def _draw_levels(
    ax: Axes, ladder: Ladder, arms: Sequence[ArmKey], places: Sequence[float], **style: Any
) -> None:
    intervals = [ladder.interval(arm) for arm in arms]
    levels = np.array([interval.center for interval in intervals])
    limits = [interval.limits(ladder.scorer.bounds) for interval in intervals]
    ends = np.array([[each[side] for each in limits] for side in ("lower", "upper")])
    ax.errorbar(places, levels, np.abs(ends - levels), capsize=3, **style)


def _score_label(ladder: Ladder) -> str:
    name = plain_text(ladder.metric)
    return f"{name} (lower is better)" if ladder.scorer.higher_is_better is False else name
