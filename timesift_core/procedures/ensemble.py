"""Combining candidates, with weights learnt from their held-out predictions."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from timesift_core.contracts.head import loss_and_slope
from timesift_core.contracts.metric import best_of, merit
from timesift_core.contracts.plugin import setting
from timesift_core.data.arrays import Array, expit
from timesift_core.data.errors import TimesiftError
from timesift_core.engine.cuts import CUT_RULES, learn_cuts
from timesift_core.engine.scoring import level
from timesift_core.procedures.ladder import Ladder


@attrs.frozen
class ensemble:
    """How a run combines its candidates.

    Args:
        method: "stack" fits non-negative weights that sum to one. "mean" and "median" fit
            nothing. "weighted" goes by each member's level. "committee" counts the members that
            call a presence, each at its own cut.
        scope: "learners" keeps only the best member's representation, and "representations"
            only its learner.
        min_score: Keep only the members whose level is at least this good.
        decay: For "weighted": each rank weighs this many times the one below.
        rule: The committee's cut rule.
    """

    method: str = setting("stack", among=("stack", "mean", "median", "weighted", "committee"))
    scope: str = setting("all", among=("all", "learners", "representations"))
    min_score: float | None = setting(None)
    decay: float | None = setting(None, 1)
    rule: str = setting("youden", among=CUT_RULES)


@attrs.frozen(eq=False)
class Stack:
    """A fitted ensemble.

    Attributes:
        cuts: For a committee, each member's cut per variable.
        calibration: The [intercept, slope] per variable that turn a suitability to a probability.
    """

    method: str
    weights: dict[str, float]
    cuts: dict[str, Array]
    calibration: dict[str, Array]

    @property
    def members(self) -> list[str]:
        return [name for name, weight in self.weights.items() if weight > 0]

    def _layers(self, predictions: Mapping[str, Array]) -> tuple[Array, Array]:
        layers = []
        for name in self.members:
            p = predictions[name]
            if name in self.cuts:
                p = np.where(np.isnan(self.cuts[name]), np.nan, p >= self.cuts[name])
            elif name in self.calibration:
                p = expit(self.calibration[name][0] + self.calibration[name][1] * p)
            layers.append(p)
        return np.stack(layers, axis=-1), np.array([self.weights[name] for name in self.members])

    def combine(self, predictions: Mapping[str, Array]) -> Array:
        """One prediction from the members', whose last axis is the variable."""
        layers, weights = self._layers(predictions)
        if self.method == "committee":
            return np.asarray(np.nansum(layers, -1) / np.maximum((layers == layers).sum(-1), 1))
        mixed = np.median(layers, axis=-1) if self.method == "median" else layers @ weights
        return np.asarray(mixed.clip(layers.min(axis=-1), layers.max(axis=-1)))

    def spread(
        self, predictions: Mapping[str, Array], bounds: tuple[float, float]
    ) -> dict[str, Array]:
        """The members' weighted sd, its ratio to their mean, and 95% limits for that mean."""
        from scipy.special import stdtrit

        layers, weights = self._layers(predictions)
        mean, concentration = layers @ weights, weights @ weights
        sd = np.sqrt((layers - mean[..., None]) ** 2 @ weights / max(1 - concentration, 1e-12))
        half = stdtrit(max(len(weights) - 1, 1), 0.975) * sd * np.sqrt(concentration)
        limits = {"lower": (mean - half).clip(*bounds), "upper": (mean + half).clip(*bounds)}
        return {"spread": sd, "cv": sd / np.where(mean == 0, np.nan, mean), **limits}


def as_ensemble(given: Any, loss: str) -> ensemble | None:
    if given is None or given is False:
        return None
    spec = (
        given if isinstance(given, ensemble) else ensemble() if given is True else ensemble(given)
    )
    if spec.method == "committee" and loss != "cross_entropy":
        raise TimesiftError(
            "A committee votes on presence. Use another ensemble for this response."
        )
    return spec


def fit_stack(ladder: Ladder, spec: ensemble) -> Stack:
    """Learn from the held-out predictions of a ladder's arms, and from nothing else."""
    names, design = _members(ladder, spec), ladder.design
    y, held_out = design.y.values, ladder.held_out
    weights, cuts, calibration = np.ones(len(names)), {}, {}
    if spec.method == "committee":
        cuts = {name: learn_cuts(y, held_out[name], spec.rule) for name in names}
    else:
        suitabilities = (name for name in names if ladder.arms[name].learner.output != "mean")
        calibration = {name: _calibrate(y, held_out[name]) for name in suitabilities}
    if spec.method == "weighted":
        weights = _by_level(ladder, names, spec.decay)
    elif spec.method == "stack":
        layers = Stack("mean", dict.fromkeys(names, 1.0), {}, calibration)._layers(held_out)[0]
        scored = np.zeros(layers.shape[:-1], bool)
        for block in design.blocks:
            scored[block.repeat, block.rows[:, None], block.variables] = True
        weights = _least_loss(
            np.broadcast_to(y, scored.shape)[scored], layers[scored], design.head.loss
        )
    return Stack(
        spec.method, dict(zip(names, (weights / weights.sum()).tolist())), cuts, calibration
    )


def _members(ladder: Ladder, spec: ensemble) -> list[str]:
    arms, metric = list(ladder.arms.values()), ladder.scorer
    levels = [level(ladder.scores[arm.name]) for arm in arms]
    best = arms[best_of(metric, levels)]
    kept = [
        arm.name
        for arm, score in zip(arms, levels)
        if spec.min_score is None or merit(metric, score) >= merit(metric, spec.min_score)
        if spec.scope != "learners" or arm.grain == best.grain
        if spec.scope != "representations" or arm.label == best.label
    ]
    if len(kept) < 2:
        raise TimesiftError(
            f"An ensemble needs two members, and scope={spec.scope!r} with min_score="
            f"{spec.min_score} leaves {len(kept)}. The levels run from {np.nanmin(levels):.3f} to "
            f"{np.nanmax(levels):.3f}; loosen those settings, or set ensemble=False."
        )
    return kept


def _by_level(ladder: Ladder, names: list[str], decay: float | None) -> Array:
    """In proportion to the level, or to its inverse where lower is better."""
    levels = np.array([level(ladder.scores[name]) for name in names])
    if not ladder.scorer.higher_is_better:
        levels = 1 / np.maximum(levels - min(0, np.nanmin(levels)), 1e-12)
    weights = np.nan_to_num(levels).clip(0)
    if decay is not None and (positive := weights > 0).any():
        _, position = np.unique(weights[positive], return_inverse=True)
        ranked = decay ** np.arange(1.0 - len(position), 1)
        weights[positive] = (np.bincount(np.sort(position), ranked) / np.bincount(position))[
            position
        ]
    return weights if weights.any() else np.ones(len(names))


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
