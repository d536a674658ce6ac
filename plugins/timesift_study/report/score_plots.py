"""Plots of scores: ladders, runs and selections."""

from typing import TYPE_CHECKING

import numpy as np

from timesift_core.procedures import Ladder, Selection, shared_units
from timesift_study.explain.permutation import PermutationTest
from timesift_study.report.style import (
    GREY,
    PALETTE,
    circle,
    legend,
    new_axes,
    plain_text,
    series_style,
    thin_ticks,
)
from timesift_study.run.result import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _score_label(ladder: Ladder) -> str:
    return plain_text(ladder.metric) + " (lower is better)" * (
        ladder.scorer.higher_is_better is False
    )


def _level(
    ax: "Axes", ladder: Ladder, arms: list[str], x: list[float], **style: object
) -> list[float]:
    found = [shared_units(ladder.scores[arm], ladder.influence(arm)) for arm in arms]
    levels = [each.center for each in found]
    limits = np.array([list(each.limits(ladder.scorer.bounds).values()) for each in found])
    ax.errorbar(x, levels, np.abs(limits.T - levels), capsize=3, **style)  # type: ignore[arg-type]
    return levels


def _arms(ax: "Axes", ladder: Ladder) -> list[str]:
    table = ladder.summary()
    grains, learners = list(dict.fromkeys(table["grain"])), table["learner"].nunique()
    for position, (learner, own) in enumerate(table.groupby("learner", sort=False)):
        nudge = (position - (learners - 1) / 2) * min(0.12, 0.6 / learners)
        x = [grains.index(grain) + nudge for grain in own["grain"]]
        arms = [f"{grain}|{learner}" for grain in own["grain"]]
        _level(ax, ladder, arms, x, label=plain_text(learner), **series_style(position))
        if len(own) > 1:
            circle(ax, np.array(x)[own["best"]], own["score"][own["best"]])
    ax.set(xlabel="grain (95% intervals; the best is circled)", ylabel=_score_label(ladder))
    return grains


def ladder(result: Ladder, ax: "Axes | None") -> "Axes":
    ax = new_axes(ax)
    thin_ticks(ax, _arms(ax, result), most=30)
    return legend(ax)


def run(result: Run, ax: "Axes | None") -> "Axes":
    ax = new_axes(ax)
    names = _arms(ax, result.ladder)
    if result.procedure and result.chance is not None:
        arms = list(result.procedure.scores)
        ax.axvline(len(names) - 0.5, color=GREY, linewidth=0.8)
        _level(
            ax,
            result.procedure,
            arms,
            [len(names) + at for at in range(len(arms))],
            color="black",
            fmt="s",
        )
        ax.axhline(result.chance, color=GREY, linestyle="--", label="chance")
        names += (key.titled for key in arms)
    thin_ticks(ax, names, most=30)
    return legend(ax)


def selection(result: Selection, ax: "Axes | None") -> "Axes":
    ax, candidates = new_axes(ax), result.candidates
    pairs = list(zip(candidates["grain"], candidates["learner"]))
    folds = result.inner.groupby("fold")
    for position, ((fold, inner), chosen) in enumerate(zip(folds, result.selected.itertuples())):
        label = f"fold {fold}" if len(folds) <= 10 else None
        ax.plot(inner["score"].to_numpy(), linewidth=1, label=label, **series_style(position))
        circle(ax, pairs.index((chosen.grain, chosen.learner)), chosen.inner_score)
    alone = candidates["learner"].nunique() == 1
    thin_ticks(ax, [grain if alone else f"{name} / {grain}" for grain, name in pairs], most=30)
    ax.set(
        xlabel="candidate (each fold's choice is circled)",
        ylabel=f"inner {_score_label(result.scores)}",
    )
    return legend(ax)


def permutation(result: PermutationTest, ax: "Axes | None") -> "Axes":
    ax = new_axes(ax, height=3.2)
    ax.hist(
        result.null[np.isfinite(result.null)],
        bins="auto",
        color=PALETTE[5],
        label="permuted responses",
    )
    ax.axvline(result.observed, color=PALETTE[1], label=f"observed, p = {result.p_value:.3g}")
    ax.set(xlabel=f"{plain_text(result.metric)} of the whole procedure", ylabel="permutations")
    return legend(ax)
