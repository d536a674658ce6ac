"""An arm is one learner on one matrix."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import attrs
import numpy as np

from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import Learner
from timesift_core.contracts.plugin import label_of
from timesift_core.data.errors import TimesiftError, check_choice, listed, suggest
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.response import match_names
from timesift_core.registry.lookup import as_learner

FINEST = "finest"
"""As a learner's `data`: whichever grain on offer has the most bins."""

_Value = TypeVar("_Value")


@attrs.frozen(eq=False)
class Arm:
    grain: str
    label: str
    learner: Learner
    x: TimesiftMatrix

    @property
    def name(self) -> str:
        return f"{self.grain}|{self.label}"

    @property
    def title(self) -> str:
        return title_of(self.name)


def title_of(name: str) -> str:
    """`"elasticnet / week"` for `"week|elasticnet"`."""
    grain, _, learner = name.partition("|")
    return f"{learner} / {grain}" if learner and learner != grain else grain


def find_arm(names: Iterable[str], given: Any) -> str:
    """The one of `names` that `given` spells, in either form."""
    names = list(names)
    for name in names:
        if title_of(name) == title_of(str(given)):
            return name
    if grains := [name for name in names if title_of(name).rpartition(" / ")[0] == given]:
        raise TimesiftError(
            f"{given!r} names a learner without its grain, and its best grain would be picked on "
            f"the very scores that are being read. Name one of {listed(grains)}."
        )
    raise TimesiftError(f"There is no arm {given!r}. {suggest(given, names)}")


class ByArm(dict[str, _Value]):
    """A dict that answers to both `"week|elasticnet"` and `"elasticnet / week"`."""

    def __missing__(self, given: str) -> _Value:
        return self[find_arm(self, given)]

    def __contains__(self, given: object) -> bool:
        return title_of(str(given)) in map(title_of, self)


def by_arm(values: Mapping[str, Any]) -> dict[str, Any]:
    return ByArm(values)


def named_learners(given: Any) -> dict[str, Learner]:
    """Learners by label: a mapping's keys, else their names, with settings where names repeat."""
    if isinstance(given, Mapping):
        named = {str(label): as_learner(each) for label, each in given.items()}
    else:
        learners = [
            as_learner(each) for each in (given if isinstance(given, list | tuple) else [given])
        ]
        counts = Counter(each.name for each in learners)
        named = {}
        for each in learners:
            label = label_of(each) if counts[each.name] > 1 else each.name
            named[f"{label} #{len(named) + 1}" if label in named else label] = each
    if not named:
        raise TimesiftError("Name at least one learner, such as 'elasticnet'.")
    return named


def named_matrices(x: Any) -> dict[str, TimesiftMatrix]:
    """Matrices by grain, all in the unit order of the first."""
    given = x if isinstance(x, Mapping | list | tuple) else [x]
    values = list(given.values() if isinstance(given, Mapping) else given)
    if not values or not all(isinstance(each, TimesiftMatrix) for each in values):
        raise TimesiftError(
            "x must be a matrix from grain_matrix, or a mapping of grain to matrix."
        )
    names = (
        [str(name) for name in given]
        if isinstance(given, Mapping)
        else [each.grain for each in values]
    )
    match_names(names, names, "x", "x", "grain")
    named = {}
    for name, matrix in zip(names, values):
        order = match_names(matrix.units, values[0].units, f"grain {name!r}", f"grain {names[0]!r}")
        if not np.isfinite(matrix.values).all():
            row, column, _ = np.argwhere(~np.isfinite(matrix.values))[0]
            raise TimesiftError(
                f"Grain {name!r} has no finite value for unit {matrix.units[row]!r} in bin "
                f"{matrix.bins[column]}. Fill it in, or leave the unit out."
            )
        named[name] = matrix if matrix.units == values[0].units else matrix.take(order)
    return named


def check_losses(learners: Mapping[str, Learner], head: Head) -> None:
    for label, learner in learners.items():
        if head.loss not in learner.losses:
            raise TimesiftError(
                f"Learner {label!r} cannot fit a {head.name!r} response: it has no {head.loss} "
                "loss. Choose another learner."
            )


def objection(arm: Arm) -> str | None:
    if arm.learner.reads == "sequence" and not arm.x.sequential:
        return "it reads bins that follow one another in time, and these do not"
    return arm.learner.objection(arm.x)


def finest(matrices: Mapping[str, TimesiftMatrix]) -> str:
    return max(matrices, key=lambda name: (matrices[name].sequential, len(matrices[name].bins)))


def cross(
    matrices: Mapping[str, TimesiftMatrix], learners: Mapping[str, Learner], head: Head
) -> list[Arm]:
    """Every learner on every matrix, or on the one that it is pinned to."""
    check_losses(learners, head)
    arms = []
    for label, learner in learners.items():
        grains = list(matrices)
        if learner.data is not None and len(matrices) > 1:
            pinned = getattr(learner.data, "label", learner.data)
            check_choice(f"grain for {label}", pinned, (*grains, FINEST))
            grains = [finest(matrices) if pinned == FINEST else pinned]
        arms += [Arm(grain, label, learner, matrices[grain]) for grain in grains]
    for arm in arms:
        if reason := objection(arm):
            raise TimesiftError(f"Arm {arm.name!r} cannot be fitted: {reason}.")
    return arms
