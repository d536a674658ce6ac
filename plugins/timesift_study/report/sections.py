"""What the report says, section by section."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from timesift_core.contracts import Section, merit
from timesift_core.data import counted, finite_mean, warn
from timesift_core.engine import Engine
from timesift_core.procedures import climb, grain_contrasts
from timesift_core.registry import packs
from timesift_study.explain.inflation import implied_skill, tss_inflation
from timesift_study.explain.occlusion import occlusion
from timesift_study.run.result import Run

_STRETCHES = 26


def sections(run: Run) -> Iterator[Section]:
    """Every section that applies. One that fails is reported, and costs no other."""

    def from_pack(hook: Any) -> Callable[[Run], Iterator[Section]]:
        return lambda run: (each for offered in hook.timesift_sections(run=run) for each in offered)

    added = [from_pack(pack.hook) for pack in packs() if pack.hook]
    for make in (_ladder, _contrasts, _responses, _timing, *added, _repairs, _tss):
        try:
            yield from make(run)
        except Exception as error:
            warn(f"A section of the report is left out: {error}")
            yield Section("A section is left out", f"It could not be worked out: {error}")


def _ladder(run: Run) -> Iterator[Section]:
    table = run.candidates[["candidate", "bins", "score", "won"]]
    if run.selected is not None:
        counts = run.selected["candidate"].value_counts()
        table = table.assign(
            **{"chosen in folds": table["candidate"].map(counts).fillna(0).astype(int)}
        )
    if run.weights:
        table = table.assign(**{"ensemble weight": table["candidate"].map(run.weights)})
    skipped = "".join(f" {name} was not fitted, as {why}." for name, why in run.skipped.items())
    yield Section(
        "The ladder",
        "Every candidate was scored on the same held-out targets. The best of them is flattered by "
        f"being picked on those scores, so the figure to quote is the procedure's.{skipped}",
        run,
        table.rename(columns={"score": run.metric, "won": "responses won"}),
    )


def _contrasts(run: Run) -> Iterator[Section]:
    sizes = run.candidates.groupby("learner", sort=False).size()
    for learner in sizes.index[sizes > 1]:
        table = grain_contrasts(run, learner)
        yield Section(
            f"Contrasts between grains: {learner}",
            f"Each grain against the best one, {table['reference'].iloc[0]}. The intervals hold "
            "together, and allow for the best having been picked. One that crosses zero means "
            "that these data cannot tell the two grains apart.",
            table,
            table.drop(columns=["learner", "reference"]).rename(
                columns={"diff": "difference", "p_value": "p"}
            ),
        )


def _responses(run: Run) -> Iterator[Section]:
    design, ladder = run.ladder.design, run.ladder
    means = np.array([finite_mean(scores, axis=1) for scores in ladder.scores.values()])
    best = np.nan_to_num(merit(ladder.scorer, means), nan=-np.inf).argmax(axis=0)
    own = run.procedure.scores["selected"] if run.procedure else ladder.scores[run.choice]
    titles, y = run.candidates["candidate"].to_numpy(), design.y.values
    table = pd.DataFrame(
        {
            "response": design.y.variables,
            "surveyed": (y == y).sum(axis=0),
            "prevalence" if design.head.loss == "cross_entropy" else "mean": finite_mean(y, axis=0),
            "folds scored": design.mask.sum(axis=1),
            run.metric: finite_mean(own, axis=1),
            "best candidate": np.where(design.mask.any(axis=1), titles[best], ""),
        }
    )
    whose = "the procedure's" if run.procedure else f"that of {run.choice}"
    text = f"The score is {whose}. One response's score is noisy, and its best candidate more so."
    yield Section("Each response", text, table=table)


def _timing(run: Run) -> Iterator[Section]:
    ladder, arm, settings = run.ladder, run.ladder.arms[run.choice], run.settings
    if arm.name not in ladder.fits:
        engine = Engine(ladder.design.y, ladder.design.head, settings.control, settings.seed)
        ladder = climb(engine, ladder.design, [arm], ladder.scorer, keep_fits=True)
    bins = len(arm.x.bins)
    width = -(-bins // _STRETCHES) if bins > 60 else 1
    if bins > 1:
        yield Section(
            "What part of the record mattered",
            f"The models of {arm.title} predicted their held-out targets again, with "
            f"{counted(width, 'bin')} at a time shuffled between the targets. Purple marks the "
            "stretches whose loss hurt the score.",
            occlusion(ladder, arm.name, width=width, permutations=5, seed=settings.seed),
        )
    if len(arm.x.channels) + len(arm.x.static_names) > 1:
        table = occlusion(ladder, arm.name, "channel", permutations=5, seed=settings.seed)
        weights = table.groupby("part", sort=False)["weight"].mean().rename_axis("predictor")
        text = "The mean score lost when one predictor is shuffled between the held-out targets."
        yield Section(
            "Which predictors mattered", text, table=weights.reset_index(name="score lost")
        )


def _repairs(run: Run) -> Iterator[Section]:
    table, text = run.repairs, "The record needed no repair, and no target was left out."
    if len(table):
        counts = table["problem"].value_counts(sort=False)
        text = f"Noted in the record: {', '.join(f'{kind} ({n})' for kind, n in counts.items())}."
    if unscorable := run.cells.unscorable:
        names = ", ".join(unscorable)
        text += f" No fold could score these responses, so they are in no figure: {names}."
    yield Section(
        "What was repaired or left out", text, table=table.drop(columns="n") if len(table) else None
    )


def _tss(run: Run) -> Iterator[Section]:
    if run.estimate is None or not len(
        rows := run.estimate.query("metric == 'tss' and arm == 'selected'").dropna(subset="score")
    ):
        return
    y, observed = run.ladder.design.y, rows["score"].iloc[0]
    implied = implied_skill(y, run.folds, observed, replicates=50).iloc[0]
    skill = (
        f"near {implied['skill']:.2f}"
        if implied["within_grid"]
        else "above 0.95"
        if implied["skill"]
        else "of zero"
    )
    yield Section(
        "TSS, and the skill that it implies",
        f"The procedure's TSS is {observed:.2f}. TSS picks its cut on the very targets that it "
        f"scores, which inflates it; at these fold sizes that figure implies a true skill {skill}.",
        tss_inflation(y, run.folds, [0, 0.2, 0.4, 0.6, 0.8, 0.95], replicates=50),
    )
