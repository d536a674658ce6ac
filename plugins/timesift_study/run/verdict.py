"""A run's answer in one sentence."""

from collections import Counter

from timesift_core.data import ArmKey, Column
from timesift_core.procedures import Ladder, grain_contrasts
from timesift_study.run.findings import Findings


def verdict(run: Findings) -> str:
    ladder = run.ladder
    arm = run.chosen_arm
    row = run.headline()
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
    if len(ladder.arms) == 1:
        return f"The only candidate, {arm.title}, beats chance: {figures}."
    compared = _at_several_grains(ladder)
    if arm.name in compared:
        chosen = _chosen_in(run.selected["grain"] == arm.grain)
        return f"The best grain is {arm.grain} ({chosen}), {_lead(ladder, arm.name)}; {figures}."
    chosen = _chosen_in(run.selected["candidate"] == arm.title)
    if not compared:
        return f"The best candidate is {arm.title}, {chosen}; {figures}."
    best = ladder.best(compared)
    return (
        f"The best fixed grain is {best.grain}, {_lead(ladder, best)}, "
        f"and {arm.title} does better still ({chosen}); {figures}."
    )


def _at_several_grains(ladder: Ladder) -> list[ArmKey]:
    """The arms of the learners that were fitted at more than one grain."""
    sizes = Counter(name.learner for name in ladder.arms)
    return [name for name in ladder.arms if sizes[name.learner] > 1]


def _chosen_in(folds: Column) -> str:
    return f"chosen in {folds.sum()} of {len(folds)} folds"


def _lead(ladder: Ladder, arm: ArmKey) -> str:
    """Which of its learner's other grains this arm is not clearly better than."""
    contrasts = grain_contrasts(ladder, arm.learner)
    leader = contrasts["reference"].iloc[0]
    if leader != arm.grain:
        return f"the coarsest within a standard error of {leader}"
    clearly_behind = contrasts["p_value"] < 0.05
    if clearly_behind.all():
        return "clearly ahead of every other grain"
    return f"not clearly ahead of {' or '.join(contrasts['grain'][~clearly_behind])}"
