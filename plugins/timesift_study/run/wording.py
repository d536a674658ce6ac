"""A run in words."""

from typing import TYPE_CHECKING

import numpy as np

from timesift_core.contracts import merit
from timesift_core.data import ArmKey, counted, listed
from timesift_core.procedures import failure_lines, grain_contrasts
from timesift_records.cleaning.problems import describe_problems

if TYPE_CHECKING:
    from timesift_study.run.result import Run


def describe_run(run: "Run") -> str:
    design, table = run.ladder.design, run.candidates
    table = table.iloc[np.argsort(merit(run.ladder.scorer, table["score"]), kind="stable")]
    width = max(26, *map(len, table["candidate"]))
    repeats = f" x {len(design.maps)}" * (len(design.maps) > 1)
    lines = [
        f"timesift  {counted(len(design.y.units), 'target')}, "
        f"{counted(len(design.y.variables), 'response')}, "
        f"{run.folds.v}-fold {run.settings.resampling} CV{repeats}, {run.metric}",
        "",
        "candidates, scored on the outer folds",
        f"{'candidate':{width}} {'mean':>7} {'won':>6}  responses",
        *(
            f"{row.candidate:{width}} {row.score:7.3f} {row.won:6}  {row.multi}"
            for row in table.itertuples()
        ),
        *(f"not fitted: {ArmKey.of(name).titled}, as {why}" for name, why in run.skipped.items()),
        "",
    ]
    if run.procedure and run.selected is not None and run.estimate is not None:
        lines.append("procedure, chosen and weighted inside each outer training fold")
        for arm in (key.titled for key in run.procedure.scores):
            row = run.headline(arm)
            assert row is not None
            lines.append(
                f"{arm:{width}} {row['score']:7.3f}  se {row['se']:.3f}  "
                f"95% {row['lower']:.3f} to {row['upper']:.3f}"
            )
        counts = run.selected["candidate"].value_counts()
        chosen = ", ".join(f"{name} in {count}" for name, count in counts.items())
        lines += [f"selected {chosen} of {counts.sum()} folds", *failure_lines(run.estimate), ""]
    lines.append(f"choice on every target  {run.choice}")
    if run.weights:
        ranked = sorted(run.weights.items(), key=lambda item: -item[1])
        shown = ", ".join(f"{name} {weight:.2f}" for name, weight in ranked if weight >= 0.005)
        lines.append(f"weights on every target  {shown}")
    if unscorable := run.cells.unscorable:
        lines.append(
            f"no fold can score {counted(len(unscorable), 'response')}: {listed(unscorable, 20)}"
        )
    if run.recipe.repairs:
        lines += ["", "repaired, left out or worth a look", describe_problems(run.recipe.repairs)]
    return "\n".join(lines)


def verdict(run: "Run") -> str:
    row, arm = run.headline(), run.ladder.arms[run.choice]
    if row is None or run.selected is None:
        return (
            f"{arm.title} scored best on the outer folds, but with no inner search there is no "
            "honest score for that choice, nor a test against chance."
        )
    figures = (
        f"the whole procedure scores {run.metric} {row['score']:.3f} (95% interval "
        f"{row['lower']:.3f} to {row['upper']:.3f}, chance {run.chance:.3f})"
    )
    if not run.beats_chance:
        return f"No grain beat chance: {figures}."
    if len(run.ladder.arms) == 1:
        return f"The only candidate, {arm.title}, beats chance: {figures}."
    chosen = (
        f"chosen in {(run.selected['candidate'] == arm.title).sum()} of {len(run.selected)} folds"
    )
    table = run.candidates
    table = table[table.groupby("learner")["grain"].transform("size") > 1]
    if table.empty:
        return f"The best candidate is {arm.title}, {chosen}; {figures}."
    if arm.label in set(table["learner"]):
        lead, picked = _lead(run, arm.label, arm.grain), run.selected["grain"] == arm.grain
        chosen = f"chosen in {picked.sum()} of {len(picked)} folds"
        return f"The best grain is {arm.grain} ({chosen}), {lead}; {figures}."
    best = table.iloc[int(np.nanargmax(merit(run.ladder.scorer, table["score"])))]
    return (
        f"The best fixed grain is {best['grain']}, {_lead(run, best['learner'], best['grain'])}, "
        f"and {arm.title} does better still ({chosen}); {figures}."
    )


def _lead(run: "Run", learner: str, grain: str) -> str:
    """Which other grains this one is not clearly better than."""
    contrasts = grain_contrasts(run, learner)
    leader = contrasts["reference"].iloc[0]
    if leader != grain:
        return f"the coarsest within a standard error of {leader}"
    rivals = contrasts["grain"][~(contrasts["p_value"] < 0.05)]
    return (
        f"not clearly ahead of {' or '.join(rivals)}"
        if len(rivals)
        else "clearly ahead of every other grain"
    )
