"""Combining candidates, with weights learnt from their held-out predictions."""

from collections import Counter
from collections.abc import Sequence

import attrs
import numpy as np

from timesift_core.contracts.combiner import Blend, Combiner, CombinerLike, Members
from timesift_core.contracts.head import CANONICAL, Head
from timesift_core.contracts.metric import merit
from timesift_core.contracts.settings import copy_with, setting, settings_of
from timesift_core.data.arm_key import ArmKey
from timesift_core.data.arrays import Array, expit
from timesift_core.data.errors import PluginError, TimesiftError, listed
from timesift_core.engine.arms import Arm
from timesift_core.engine.cuts import CUT_RULES
from timesift_core.procedures.ladder import Ladder
from timesift_core.procedures.mixture_loss import MixtureLoss
from timesift_core.procedures.stack import Stack, calibrated
from timesift_core.registry.resolving import as_combiner


@attrs.frozen
class ensemble:
    """How a run combines its candidates.

    Args:
        method: A combiner. "stack" fits non-negative weights that sum to one. "hedged" moves those
            towards the mean, unless they clearly beat it. "mean" and "median" fit nothing.
            "weighted" goes by each member's level. "committee" counts the members that call a
            presence, each at its own cut. The default learners get "hedged", and others "stack".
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

    method: CombinerLike | None = None
    scope: str = setting("all", among=("all", "learners", "representations"))
    min_score: float | None = setting(None)
    decay: float | None = setting(None, 1)
    rule: str | None = setting(None, among=CUT_RULES)

    @property
    def combiner(self) -> Combiner:
        """The `method`, under whichever of `decay` and `rule` are settings of its own."""
        combiner = as_combiner(self.method)
        given = {"decay": self.decay, "rule": self.rule}
        own = {name: given[name] for name in settings_of(combiner) if given.get(name) is not None}
        return copy_with(combiner, **own) if own else combiner

    def shared_by(self, arm: ArmKey) -> str | None:
        """What the members have in common with the best one."""
        return {"learners": arm.grain, "representations": arm.learner}.get(self.scope)


type EnsembleLike = ensemble | CombinerLike | bool | None
"""The settings, a combiner or its name, True for the default one, or False for no ensemble."""


def as_ensemble(given: EnsembleLike, head: Head) -> ensemble | None:
    """The settings that `given` stands for, once they suit the head."""
    if given is None or given is False:
        return None
    spec = given if isinstance(given, ensemble) else ensemble(None if given is True else given)
    combiner = spec.combiner
    for name in ("decay", "rule"):
        if getattr(spec, name) is not None and name not in settings_of(combiner):
            raise TimesiftError(
                f"The ensemble {combiner.name!r} has no `{name}`. Drop it, or name another method."
            )
    if combiner.kinds and head.kind not in combiner.kinds:
        raise TimesiftError(
            f"The ensemble {combiner.name!r} suits the kinds {listed(combiner.kinds)}, and a "
            f"{head.name!r} response is {head.kind!r}. Use another ensemble."
        )
    if head.loss not in CANONICAL and type(head).cost is Head.cost:
        raise PluginError(
            f"The response {head.name!r} has a loss of its own, but no `cost` for an ensemble to "
            "minimise. Write that, or set ensemble=False."
        )
    return attrs.evolve(spec, method=combiner)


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
    combiner = spec.combiner
    tested = np.array([folds.tested for folds in ladder.design.maps])
    y = np.broadcast_to(ladder.design.y.values, (*tested.shape, len(ladder.design.y.variables)))
    predictions = {name: ladder.held_out[name][tested] for name in names}
    calibration = {
        name: _calibrate(y[tested], predictions[name])
        for name in names
        if combiner.calibrates and ladder.arms[name].learner.output != "mean"
    }
    layers = calibrated(predictions, calibration)
    loss = MixtureLoss.of(ladder, tested, layers)
    even_loss = loss.evened()
    members = Members(
        y=y[tested],
        predictions=layers,
        levels=np.array([level for name, level in ladder.levels.items() if name in names]),
        metric=ladder.scorer,
        head=ladder.design.head,
        loss=loss,
        even_loss=even_loss,
        lead=even_loss.lead,
    )
    blend = checked_blend(combiner, members)
    weights = dict(zip(names, blend.weights.tolist()))
    return Stack(combiner, weights, blend.state, calibration, ladder.design.y.classes)


def checked_blend(combiner: Combiner, members: Members) -> Blend:
    """What the combiner learns, with weights that sum to one."""
    try:
        blend = combiner.weigh(members)
        weights = np.asarray(blend.weights, float)
    except (Exception, SystemExit) as error:
        raise PluginError(f"Combiner {combiner.name!r} failed: {error!r}") from error
    usable = weights.shape == members.levels.shape and np.isfinite(weights).all()
    if not (usable and weights.min() >= 0 and weights.any()):
        raise PluginError(
            f"Combiner {combiner.name!r} must give each of the {len(members.levels)} members a "
            f"weight from 0 up, and some more than 0, not {weights}."
        )
    return Blend(weights / weights.sum(), blend.state)


def _members(ladder: Ladder, spec: ensemble) -> list[ArmKey]:
    best = ladder.best()
    levels = ladder.levels
    names = [name for name in levels if spec.shared_by(name) == spec.shared_by(best)]
    if spec.min_score is not None:
        floor = merit(ladder.scorer, spec.min_score)
        names = [name for name in names if merit(ladder.scorer, levels[name]) >= floor]
    return names or [best]


def _calibrate(y: Array, suitability: Array) -> Array:
    """A lightly penalised logistic regression of each variable on its suitability."""
    observed = ~np.isnan(y)
    target = np.nan_to_num(y)
    x = np.stack([observed, suitability * observed])
    beta = np.zeros((2, y.shape[1]))
    for _ in range(25):
        p = expit((x * beta[:, None]).sum(axis=0))
        hessian = np.einsum("anv,bnv->vab", x * p * (1 - p), x) + 0.01 * np.eye(2)
        gradient = (x * (target - p)).sum(axis=1) - 0.01 * beta
        beta += np.linalg.solve(hessian, gradient.T[..., None])[..., 0].T.clip(-3, 3)
    return beta
