"""In words: what a run was tested on, and which targets it was not."""

from collections.abc import Sequence

import numpy as np

from timesift_core.data import Grouping, counted
from timesift_study.run.findings import Findings

_TIMES = ("year", "cohort", "season", "yr")


def spoken(names: Sequence[str], most: int = 4) -> str:
    """Such as "ph, slope and soil"."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more predictors"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _plural(noun: str) -> str:
    """What a column's groups are called: "sites" for `site` or `site_id`."""
    if noun.lower().endswith(("_id", " id", ".id")):
        noun = noun[:-3]
    if noun.lower() == "id":
        return "places"
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    return noun if noun.endswith("s") else f"{noun}{'es' * noun.endswith(('x', 'ch')) or 's'}"


def held_out(run: Findings) -> str:
    """Such as "new sites in new years"."""
    folds = run.folds
    known = [each for each in folds.groupings if 1 < each.count < len(folds.units)]
    whole = [each for each in known if not folds.parted(each)]
    outer = [each for each in whole if not any(o is not each and o.holds(each) for o in whole)]
    outer.sort(key=lambda each: each.origin == "year" or each.name.lower() in _TIMES)
    nouns = {each: run.recipe.id if each.name == "record" else each.name for each in outer}
    names = list(dict.fromkeys(_plural(str(noun)) for noun in nouns.values()))
    if folds.coords is not None:
        blocks = Grouping("area", folds.held_out_labels[0])
        names = ["areas", *(_plural(each.name) for each in outer if not blocks.holds(each))]
    if not names:
        grouped = folds.group is not None and len(set(folds.group)) < len(folds.units)
        names = ["groups" if grouped else "targets"]
    return " in ".join(f"new {name}" for name in names)


def trained_on_too(run: Findings) -> list[str]:
    """The kinds of group that lie on both sides of some split."""
    folds = run.folds
    parted = (each for each in folds.groupings if each.count > 1 and folds.parted(each))
    return list(dict.fromkeys(_plural(each.name) for each in parted if each.origin != "date"))


def held_out_sentence(run: Findings) -> str:
    shared = trained_on_too(run)
    if not shared:
        return f"It was tested on {held_out(run)}."
    return f"It was tested on {held_out(run)}, but not on new {' or '.join(shared)}."


def left_out_sentence(run: Findings) -> str:
    used = len(run.folds.units)
    tested = np.any([each.tested for each in run.ladder.design.maps], axis=0).sum()
    clauses = []
    if run.n_targets is not None:
        lost = run.n_targets - used
        clauses.append(f"Of {counted(run.n_targets, 'target')}, {_were(lost)} left out")
    if blank := np.isnan(run.ladder.design.y.values).all(axis=1).sum():
        clauses.append(f"{blank:,} had no response")
    if tested < used:
        clauses.append(f"{_were(int(used - tested))} used for training only")
    return f"{spoken(clauses)}." if clauses else ""


def _were(number: int) -> str:
    return {0: "none was", 1: "1 was"}.get(number, f"{number:,} were")
