"""Which plugin reads which column, checked before any fit."""

from collections.abc import Iterable, Mapping

import attrs

from timesift_core.contracts.fold_scheme import FoldScheme
from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import Learner
from timesift_core.contracts.metric import Metric
from timesift_core.data.errors import TimesiftError, listed, suggest
from timesift_core.data.response import Response
from timesift_core.data.roles import COORDS, GROUP, NULL, OFFSET, OPTIONAL, WEIGHTS, Roles, only
from timesift_core.engine.arms import Arm
from timesift_core.registry.resolving import metrics_for


def wanted_roles(head: Head, metric: Metric | None, learners: Iterable[Learner]) -> dict[str, str]:
    """Each role that must be given, with the name of a plugin that reads it."""
    readers: list[Head | Learner | Metric] = [head, *learners, *([metric] if metric else [])]
    return {
        role: plugin.name
        for plugin in readers
        for role in plugin.roles
        if role not in (*OPTIONAL, NULL)
    }


def takes_offset(learner: Learner, head: Head) -> bool:
    """Itself, or with the engine's help: as a difference, or as a rate weighed by its exposure."""
    if head.kind == "class":
        return False
    if OFFSET in learner.roles:
        return True
    if head.kind == "number" and head.activation == "identity":
        return True
    return head.kind == "count" and head.activation == "exp" and learner.weighted


def role_objection(learner: Learner, head: Head, given: Iterable[str]) -> str | None:
    """Why a learner cannot be fitted with these roles, or None."""
    given = set(given)
    if WEIGHTS in given and not learner.weighted:
        return "it takes no case weights"
    if OFFSET in given and not takes_offset(learner, head):
        return f"it takes no offset for a {head.name!r} response"
    if leaked := set(learner.roles) & set(head.roles):
        return f"it would predict from {listed(leaked)}, which is part of the outcome"
    return None


def check_roles(
    given: Iterable[str], head: Head, metric: Metric | None, learners: Mapping[str, Learner]
) -> None:
    """Refuse a role that is wanted and not given, or given and cannot be honoured."""
    given = set(given)
    for role, reader in wanted_roles(head, metric, learners.values()).items():
        if role not in given:
            raise TimesiftError(
                f"{reader!r} reads the column {role!r}, which is not given. Pass it as "
                f"roles={{{role!r}: ...}}."
            )
    for label, learner in learners.items():
        if reason := role_objection(learner, head, given):
            raise TimesiftError(f"Learner {label!r} cannot be fitted: {reason}. Choose another.")


def refuse_unread_roles(
    given: Iterable[str],
    head: Head,
    metric: Metric | None,
    learners: Iterable[Learner],
    scheme: FoldScheme | None = None,
) -> None:
    """Refuse a role that nothing reads, as a misspelt offset would otherwise do nothing."""
    read = {*OPTIONAL, GROUP, COORDS, *wanted_roles(head, metric, learners)}
    read.update(scheme.columns() if scheme else ())
    for role in sorted(set(given) - read):
        if not any(role in each.roles for each in metrics_for(head)):
            raise TimesiftError(f"Nothing here reads the role {role!r}. {suggest(role, read)}")


def shown_to(learner: Learner, roles: Roles) -> Roles:
    """The roles that go with a matrix into a fit or a prediction."""
    return only(roles, (*learner.roles, OFFSET))


def with_roles(arms: Iterable[Arm], y: Response) -> list[Arm]:
    """The arms on matrices that carry what their learners will need to predict them again."""
    arms = list(arms)
    roles = {
        name: values for arm in arms for name, values in shown_to(arm.learner, y.roles).items()
    }
    if not roles and not any(arm.x.roles for arm in arms):
        return arms
    matrices = {arm.x: attrs.evolve(arm.x, roles=roles) for arm in arms}
    return [attrs.evolve(arm, x=matrices[arm.x]) for arm in arms]
