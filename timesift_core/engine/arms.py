"""An arm is one learner on one matrix."""

from collections import Counter
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import FINEST, Learner, LearnersLike, Pin, can_fit
from timesift_core.contracts.metric import Metric
from timesift_core.contracts.settings import label_of
from timesift_core.data.alignment import match_names, refuse_repeats
from timesift_core.data.arm_key import ArmKey
from timesift_core.data.columns import as_list
from timesift_core.data.errors import TimesiftError, listed
from timesift_core.data.matrix import MatrixLike, TimesiftMatrix
from timesift_core.registry.resolving import as_learner

Matrices = Mapping[str, TimesiftMatrix]


@attrs.frozen(eq=False)
class Arm:
    """The `learner`, called `label`, on the matrix `x` of one `grain`."""

    grain: str
    label: str
    learner: Learner
    x: TimesiftMatrix

    @property
    def name(self) -> ArmKey:
        return ArmKey(self.grain, self.label)

    @property
    def title(self) -> str:
        return str(self.name.titled)

    def objection(self) -> str | None:
        """Why it cannot be fitted, or None."""
        if self.learner.reads == "sequence" and not self.x.sequential:
            return "it reads bins that follow one another in time, and these do not"
        return self.learner.objection(self.x)


def named_learners(given: LearnersLike) -> dict[str, Learner]:
    """Learners by label: a mapping's keys, else their names, with settings where names repeat."""
    if isinstance(given, Mapping):
        named = {str(label): as_learner(each) for label, each in given.items()}
    else:
        learners = [as_learner(each) for each in as_list(given)]
        counts = Counter(each.name for each in learners)
        named = {}
        for each in learners:
            label = label_of(each) if counts[each.name] > 1 else each.name
            named[f"{label} #{len(named) + 1}" if label in named else label] = each
    if not named:
        raise TimesiftError("Name at least one learner; ts.learners() lists them.")
    return named


def named_matrices(x: MatrixLike) -> dict[str, TimesiftMatrix]:
    """Matrices by grain, all in the unit order of the first."""
    matrices = as_list(list(x.values()) if isinstance(x, Mapping) else x)
    if not matrices or not all(isinstance(each, TimesiftMatrix) for each in matrices):
        raise TimesiftError(
            "x must be a matrix from grain_matrix or TimesiftMatrix.from_array, or a mapping of "
            "grain to matrix."
        )
    names = list(map(str, x)) if isinstance(x, Mapping) else [each.grain for each in matrices]
    refuse_repeats(names, "x", "grain")
    units = matrices[0].units
    named = {}
    for name, matrix in zip(names, matrices, strict=True):
        order = match_names(matrix.units, units, f"grain {name!r}", f"grain {names[0]!r}")
        _require_finite(name, matrix)
        named[name] = matrix if matrix.units == units else matrix.take(order)
    return named


def _require_finite(grain: str, x: TimesiftMatrix) -> None:
    if not np.isfinite(x.values).all():
        row, column, _ = np.argwhere(~np.isfinite(x.values))[0]
        raise TimesiftError(
            f"Grain {grain!r} has no finite value for unit {x.units[row]!r} in bin "
            f"{x.bins[column]}. Fill it in, or leave the unit out."
        )


def check_learners(learners: Mapping[str, Learner], head: Head, metric: Metric | None) -> None:
    """Refuse a learner that cannot fit this head, or whose predictions the metric cannot read."""
    for label, learner in learners.items():
        if not can_fit(learner, head):
            lacks = f"has no {head.loss} loss"
            if head.kind not in learner.kinds:
                lacks = f"fits the kinds {listed(learner.kinds)}, and this is {head.kind!r}"
            raise TimesiftError(
                f"Learner {label!r} cannot fit a {head.name!r} response: it {lacks}. Choose "
                "another learner."
            )
        if metric and metric.needs_probability and learner.output == "suitability":
            raise TimesiftError(
                f"Metric {metric.name!r} reads probabilities, and learner {label!r} gives a "
                "suitability. Score by a metric that reads ranks."
            )


def pinned_grains(label: str, learner: Learner, matrices: Matrices) -> list[str]:
    """The grains that a learner's `data` picks; all of them if it has none."""
    if learner.data is None:
        return list(matrices)
    grains = []
    for pin in as_list(learner.data):
        if not (picked := _picked_by(pin, matrices)):
            wanted = f"{pin.label!r} with its statistics" if isinstance(pin, Pin) else repr(pin)
            raise TimesiftError(
                f"Learner {label!r} is pinned to {wanted}, which is not among the matrices "
                f"{listed(matrices)}. Add that matrix, or drop `data`."
            )
        grains += picked
    return list(dict.fromkeys(grains))


def _picked_by(pin: object, matrices: Matrices) -> list[str]:
    if isinstance(pin, Pin):
        return [name for name, x in matrices.items() if pin.describes(x)]
    if pin == FINEST:
        return [max(matrices, key=lambda at: (matrices[at].sequential, len(matrices[at].bins)))]
    if isinstance(pin, str) and pin in matrices:
        return [pin]
    return [name for name, x in matrices.items() if x.grain == getattr(pin, "__name__", pin)]


def build_arms(
    matrices: Matrices,
    learners: Mapping[str, Learner],
    grains: Mapping[str, Sequence[str]] | None = None,
    may_skip: bool = False,
) -> tuple[list[Arm], dict[ArmKey, str]]:
    """The arms that can be fitted, and why the others cannot.

    Args:
        grains: The matrices that each learner reads; by default all, or those it is pinned to.
        may_skip: Pass over an arm that its learner objects to, as long as the learner has another.
    """
    arms: list[Arm] = []
    skipped: dict[ArmKey, str] = {}
    for label, learner in learners.items():
        names = grains[label] if grains else pinned_grains(label, learner, matrices)
        own = [Arm(grain, label, learner, matrices[grain]) for grain in names]
        reasons = {arm.name: reason for arm in own if (reason := arm.objection())}
        if reasons and not (may_skip and len(reasons) < len(own)):
            name, reason = reasons.popitem()
            raise TimesiftError(f"Arm {name!r} cannot be fitted: {reason}.")
        arms += [arm for arm in own if arm.name not in reasons]
        skipped.update(reasons)
    refuse_repeats([arm.name for arm in arms], "the ladder", "arm")
    return arms, skipped
