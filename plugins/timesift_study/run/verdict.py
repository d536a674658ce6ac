"""A run's answer: whether the record adds anything, at which grain, and how surely."""

from collections import Counter

from timesift_core.data import ArmKey, Column, counted, listed
from timesift_core.procedures import Gain, Ladder, grain_contrasts
from timesift_study.run.findings import Findings
from timesift_study.run.held_out import held_out_sentence, left_out_sentence, spoken


def verdict(run: Findings) -> str:
    if run.record_matters is None or not run.recipe.representations:
        answer = _against_chance(run)
    elif run.record_matters:
        answer = [_it_adds(run), _which_grain(run), _how_sure(run)]
    else:
        answer = [_it_adds_nothing(run), _how_sure(run), _flat_fits(run), _exceptions(run)]
    sentences = [*answer, held_out_sentence(run), left_out_sentence(run)]
    return " ".join(sentence for sentence in sentences if sentence)


def _against_chance(run: Findings) -> list[str]:
    """For a run that has no record, or that was stored without a baseline."""
    row = run.headline()
    if row is None:
        return [
            f"{run.choice} scored best on the outer folds, but with no inner search there is no "
            "honest score for that choice, nor a test against chance."
        ]
    figures = f"{_scored(run, row, f', chance {run.chance:.3f}')}."
    if run.beats_chance:
        return ["The procedure beats chance.", _which_grain(run), figures]
    return ["No grain beat chance.", figures]


def _scored(run: Findings, row: Column, aside: str = "") -> str:
    return (
        f"The whole procedure scores {run.metric} {row['score']:.3f} (95% interval "
        f"{row['lower']:.3f} to {row['upper']:.3f}{aside})"
    )


def _it_adds(run: Findings) -> str:
    known = run.known_without_record
    return (
        f"The record adds skill beyond {spoken(known)}."
        if known
        else "The record predicts better than chance."
    )


def _it_adds_nothing(run: Findings) -> str:
    known = spoken(run.known_without_record)
    if run.recipe.static:
        return f"The record adds nothing measurable beyond {known}."
    return f"No grain beat chance, beside {known}." if known else "No grain beat chance."


def _how_sure(run: Findings) -> str:
    gain = run.gain
    assert gain is not None
    row = run.headline()
    if row is None:
        score = run.ladder.levels[run.choice]
        own = (
            "With no inner search there is no honest score for the choice; the leading candidate "
            f"scores {run.metric} {score:.3f}"
        )
    else:
        own = _scored(run, row)
    return (
        f"{own} against {run.baseline:.3f} without the record, a difference of {gain['diff']:.3f} "
        f"({gain['lower']:.3f} to {gain['upper']:.3f})."
    )


def _flat_fits(run: Findings) -> str:
    if len(run.flat) < len(run.ladder.arms):
        return ""
    return "Most fits were constant, so their learners found nothing to go by."


def _exceptions(run: Findings) -> str:
    table = run.by_response
    assert table is not None
    names = table.index[table["record_matters"]]
    if len(table) == 1 or names.empty:
        return ""
    return (
        f"Taken one by one, the record does help with {len(names)} of "
        f"{counted(len(table), 'response')}: {listed(names)}."
    )


def best_grain(run: Findings) -> str | None:
    """The grain that the verdict names, if it names one."""
    has_skill = run.beats_chance if run.record_matters is None else run.record_matters
    arm = _at_best_grain(run) if has_skill else None
    return arm.grain if arm else None


def _at_best_grain(run: Findings) -> ArmKey | None:
    """The choice, if its learner read several grains; else the best arm of one that did."""
    chosen = run.chosen_arm.name
    compared = [name for name in _at_several_grains(run.ladder) if name not in run.flat]
    if chosen in run.flat or not compared:
        return None
    if chosen in compared:
        return chosen
    best = run.ladder.best(compared)
    return best if _adds_on_its_own(run, best) else None


def _which_grain(run: Findings) -> str:
    arm = run.chosen_arm
    if arm.name in run.flat:
        return f"No grain is named, as most fits of the chosen {arm.label} were constant."
    if len(run.ladder.arms) == 1:
        return f"The only candidate was {arm.title}."
    best = _at_best_grain(run)
    if best == arm.name:
        chosen = _chosen_in(run, "grain", arm.grain)
        return f"The best grain is {arm.grain}{chosen}, {_lead(run, arm.name)}."
    chosen = _chosen_in(run, "candidate", arm.title)
    if best is None:
        return f"The best candidate is {arm.title}{chosen}."
    return (
        f"The best fixed grain is {best.grain}, {_lead(run, best)}. "
        f"The candidate {arm.title} does better still{chosen}."
    )


def _at_several_grains(ladder: Ladder) -> list[ArmKey]:
    """The arms of the learners that were fitted at more than one grain."""
    sizes = Counter(name.learner for name in ladder.arms)
    return [name for name in ladder.arms if sizes[name.learner] > 1]


def _chosen_in(run: Findings, column: str, value: str) -> str:
    if run.selected is None:
        return ""
    folds: Column = run.selected[column] == value
    return f" (chosen in {folds.sum()} of {len(folds)} folds)"


def _adds_on_its_own(run: Findings, arm: ArmKey) -> bool:
    return run.without_record is None or Gain(run.ladder, arm, run.without_record).is_clear()


def _lead(run: Findings, arm: ArmKey) -> str:
    """How this arm stands to its learner's other grains, and the coarsest that would do."""
    ladder = run.ladder
    contrasts = grain_contrasts(ladder, arm.learner)
    leader = contrasts["reference"].iloc[0]
    if leader != arm.grain:
        return f"the coarsest within a standard error of {leader}"
    level_with = list(contrasts["grain"][~(contrasts["p_value"] < 0.05)])
    bins = {name.grain: len(own.x.bins) for name, own in ladder.arms.items()}
    if not level_with:
        coarser = any(bins[each] < bins[arm.grain] for each in contrasts["grain"])
        return f"clearly ahead of every other grain{', so a coarser one loses skill' * coarser}"
    # To be called no loss, a grain must pass without the benefit of the correction for many pairs.
    alone = grain_contrasts(ladder, arm.learner, adjust="none")
    close = alone["grain"][~(alone["p_value"] < 0.05)]
    # A grain that shows no gain itself may be level with the best only for want of data.
    adequate = [each for each in close if _adds_on_its_own(run, ArmKey(each, arm.learner))]
    coarsest = min([arm.grain, *adequate], key=bins.__getitem__)
    return (
        f"not clearly ahead of {' or '.join(level_with)}; the coarsest that shows the gain and "
        f"loses nothing measurable is {coarsest}"
    )
