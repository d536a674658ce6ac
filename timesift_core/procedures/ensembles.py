"""Combining candidates, with weights learnt from their held-out predictions."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np

from timesift_core.contracts.head import Head, loss_and_slope
from timesift_core.contracts.metric import merit
from timesift_core.contracts.settings import setting
from timesift_core.data.arm_key import ArmKey
from timesift_core.data.arrays import Array, expit
from timesift_core.data.errors import TimesiftError
from timesift_core.engine.arms import Arm
from timesift_core.engine.cuts import CUT_RULES, learn_cuts
from timesift_core.engine.design import Design
from timesift_core.procedures.ladder import Ladder
from timesift_core.procedures.stack import Stack


@attrs.frozen
class ensemble:
    """How a run combines its candidates.

    Args:
        method: "stack" fits non-negative weights that sum to one. "mean" and "median" fit
            nothing. "weighted" goes by each member's level. "committee" counts the members that
            call a presence, each at its own cut.
        scope: "learners" keeps only the best member's representation, and "representations"
            only its learner.
        min_score: Keep only the members whose level is at least this good. Where none is,
            the best member stands alone.
        decay: For "weighted": each rank weighs this many times the one below.
        rule: The committee's cut rule.

    Examples:
        >>> ts.ensemble("weighted", min_score=0.6).method
        'weighted'
    """

    method: str = setting("stack", among=("stack", "mean", "median", "weighted", "committee"))
    scope: str = setting("all", among=("all", "learners", "representations"))
    min_score: float | None = setting(None)
    decay: float | None = setting(None, 1)
    rule: str = setting("youden", among=CUT_RULES)

    def shared_by(self, arm: ArmKey) -> str | None:
        """What the members have in common with the best one."""
        return {"learners": arm.grain, "representations": arm.learner}.get(self.scope)


EnsembleLike: TypeAlias = ensemble | str | bool | None
"""The settings, a method's name, True for a stack, or False for no ensemble."""


def as_ensemble(given: EnsembleLike, head: Head) -> ensemble | None:
    """The settings that `given` stands for, once they suit the head."""
    if given is None or given is False:
        return None
    if given is True:
        return ensemble()
    spec = given if isinstance(given, ensemble) else ensemble(given)
    if spec.method == "committee" and head.kind != "binary":
        raise TimesiftError(
            "A committee votes on presence. Use another ensemble for this response."
        )
    return spec


def check_scope(spec: ensemble, arms: Sequence[Arm]) -> None:
    """Refuse, before any fit, a scope under which no two arms could be combined."""
    if max(Counter(spec.shared_by(arm.name) for arm in arms).values()) < 2:
        fixed = "representation" if spec.scope == "learners" else "learner"
        raise TimesiftError(
            f"An ensemble with scope={spec.scope!r} combines the candidates of one {fixed}, and "
            "none has two. Add candidates, widen the scope, or set ensemble=False."
        )


def fit_stack(ladder: Ladder, spec: ensemble) -> Stack:
    """Learn from the held-out predictions of a ladder's arms, and from nothing else."""
    names = _members(ladder, spec)
    y = ladder.design.y.values
    cuts = {}
    calibration = {}
    for name in names:
        if spec.method == "committee":
            cuts[name] = learn_cuts(y, ladder.held_out[name], spec.rule)
        elif ladder.arms[name].learner.output != "mean":
            calibration[name] = _calibrate(y, ladder.held_out[name])
    even = Stack(spec.method, dict.fromkeys(names, 1 / len(names)), cuts, calibration)
    if spec.method == "weighted":
        weights = _by_level(ladder, names, spec.decay)
    elif spec.method == "stack" and len(names) > 1:
        weights = _stacked(ladder.design, even.layers(ladder.held_out))
    else:
        return even
    return attrs.evolve(even, weights=dict(zip(names, (weights / weights.sum()).tolist())))


def _members(ladder: Ladder, spec: ensemble) -> list[ArmKey]:
    best = ladder.best()
    levels = ladder.levels
    names = [name for name in levels if spec.shared_by(name) == spec.shared_by(best)]
    if spec.min_score is not None:
        floor = merit(ladder.scorer, spec.min_score)
        names = [name for name in names if merit(ladder.scorer, levels[name]) >= floor]
    return names or [best]


def _by_level(ladder: Ladder, names: list[ArmKey], decay: float | None) -> Array:
    """In proportion to the level, or to its inverse where lower is better."""
    levels = np.array([level for name, level in ladder.levels.items() if name in names])
    if not ladder.scorer.higher_is_better:
        levels = 1 / np.maximum(levels - min(0, np.nanmin(levels)), 1e-12)
    weights: Array = np.nan_to_num(levels).clip(0)
    positive = weights > 0
    if not positive.any():
        return np.ones(len(names))
    if decay is not None:
        # Members that tie share the weights of the ranks that they hold.
        tie = np.unique(weights[positive], return_inverse=True)[1]
        by_rank = decay ** np.arange(1.0 - len(tie), 1)
        weights[positive] = (np.bincount(np.sort(tie), by_rank) / np.bincount(tie))[tie]
    return weights


def _stacked(design: Design, layers: Array) -> Array:
    """The weights with the least loss over the scorable cells."""
    scored = np.zeros(layers.shape[:-1], bool)
    for block in design.blocks:
        scored[block.repeat, block.rows[:, None], block.variables] = True
    y = np.broadcast_to(design.y.values, scored.shape)[scored]
    return _least_loss(y, layers[scored], design.head.loss)


def _least_loss(y: Array, members: Array, loss: str) -> Array:
    from scipy.optimize import minimize

    start = np.full(members.shape[1], 1 / members.shape[1])
    base, slope = loss_and_slope(loss, y, members @ start)
    unit = np.ptp(slope @ members) or 1.0

    def objective(weights: Array) -> tuple[float, Array]:
        value, slope = loss_and_slope(loss, y, members @ weights)
        gradient = slope @ members / unit
        return (value - base) / unit, gradient

    total: Any = {"type": "eq", "fun": lambda weights: weights.sum() - 1, "jac": np.ones_like}
    found = minimize(
        objective,
        start,
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * len(start),
        constraints=total,
        tol=1e-12,
    )
    return np.where(found.x > 1e-8, found.x, 0)


def _calibrate(y: Array, suitability: Array) -> Array:
    """A lightly penalised logistic regression of each variable on its suitability."""
    observed = np.tile(~np.isnan(y), (len(suitability), 1))
    target = np.tile(np.nan_to_num(y), (len(suitability), 1))
    x = np.stack([observed, np.vstack(list(suitability)) * observed])
    beta = np.zeros((2, y.shape[1]))
    for _ in range(25):
        p = expit((x * beta[:, None]).sum(axis=0))
        hessian = np.einsum("anv,bnv->vab", x * p * (1 - p), x) + 0.01 * np.eye(2)
        gradient = (x * (target - p)).sum(axis=1) - 0.01 * beta
        beta += np.linalg.solve(hessian, gradient.T[..., None])[..., 0].T.clip(-3, 3)
    return beta
