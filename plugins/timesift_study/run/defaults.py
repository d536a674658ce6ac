"""What a run does when no learner is named, in Python and on the command line alike."""

from collections.abc import Iterable, Sequence
from typing import Literal

import attrs

from timesift_core.contracts import Head, Learner, TransformLike, can_fit
from timesift_core.data import PluginError
from timesift_core.engine import named_learners, pipeline, role_objection
from timesift_core.procedures import EnsembleLike, InnerLike, ensemble
from timesift_core.registry import as_learner, as_transform

LEARNERS = ("elasticnet", "extra_trees", "kernel", "window:data=finest")
COMBINER = "hedged"
type InnerChoice = InnerLike | Literal["auto"] | None


@attrs.frozen
class DefaultLearners:
    """Those of `LEARNERS` that suit a study, each behind the `transforms`."""

    transforms: Sequence[TransformLike] = ()

    def suited(self, head: Head, roles: Iterable[str]) -> dict[str, Learner]:
        """If none suits, the first stays, so that its refusal says why."""
        given = list(roles)
        in_order = all(as_transform(each).keeps_sequence for each in self.transforms)
        suited = [
            each
            for each in _installed()
            if can_fit(each, head) and not role_objection(each, head, given)
            if in_order or each.reads != "sequence"
        ] or [as_learner(LEARNERS[0])]
        if self.transforms:
            suited = [pipeline(*self.transforms, each) for each in suited]
        return named_learners(suited)


def _installed() -> list[Learner]:
    learners = []
    for name in LEARNERS:
        try:
            learners.append(as_learner(name))
        except PluginError:  # its pack is turned off
            continue
    return learners


def hedged_unless_named(given: EnsembleLike) -> EnsembleLike:
    """The ensemble of the default learners."""
    if isinstance(given, ensemble) and given.method is None:
        return attrs.evolve(given, method=COMBINER)
    return COMBINER if given is True else given


def inner_search(n_inner: InnerChoice, is_default: bool) -> InnerLike | None:
    """Named learners get newly dealt folds, on which a run agrees with `select_grain`."""
    if n_inner == "auto":
        return "shared" if is_default else 5
    return n_inner
