"""Ways of making one prediction from several candidates'."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
lazy from scipy.optimize import minimize

import timesift_core as ts


@attrs.frozen
class Mean(ts.Combiner):
    name = "mean"
    gives_way = True

    def weigh(self, members: ts.Members) -> ts.Blend:
        return ts.Blend(np.ones(len(members.levels)))


@attrs.frozen
class Median(Mean):
    name = "median"

    def combine(self, contributions: ts.Array, blend: ts.Blend) -> ts.Array:
        return np.asarray(np.median(contributions, axis=-1))


@attrs.frozen
class Stack(Mean):
    """The weights, from 0 up and summing to one, with the least loss on the scored cells."""

    name = "stack"

    def weigh(self, members: ts.Members) -> ts.Blend:
        return ts.Blend(_least_loss(members.loss, len(members.levels)))


@attrs.frozen
class Hedged(Mean):
    """The stack as far as it is seen to beat the plain mean, and else that mean.

    With few groups the stack's weights follow chance, and the mean predicts better.

    Args:
        lead: The stack's lead over the mean, in standard errors, at which each gets half.
    """

    name = "hedged"

    lead: float = ts.setting(3.0, 0.1, 100)

    def weigh(self, members: ts.Members) -> ts.Blend:
        sound = _not_far_off(members)
        even = sound / sound.sum()
        stacked = _least_loss(members.even_loss, len(even))
        hedge = 1 / (1 + (np.clip(members.lead(stacked, even), 0, 1e6) / self.lead) ** 4)
        hedge *= hedge > 0.01  # less is not worth predicting every member for
        reach = np.nan_to_num(np.fmax.reduce(members.y) - np.fmin.reduce(members.y))
        return ts.Blend(hedge * even + (1 - hedge) * stacked, {"reach": reach})

    def contributions(self, predictions: ts.Array, blend: ts.Blend) -> ts.Array:
        """A member that extrapolates wildly is held within the responses' range of the others."""
        middle = np.quantile(predictions, 0.5, axis=-1, keepdims=True, method="lower")
        reach = blend.state["reach"][:, None]
        return predictions.clip(middle - reach, middle + reach)


def _not_far_off(members: ts.Members) -> ts.Array:
    """Those at most twice as far from a perfect score as the middling member.

    One huge error inflates the standard error as much as the lead, and so would pass the hedge.
    """
    perfect = members.metric.bounds[bool(members.metric.higher_is_better)]
    shortfall = np.abs(members.levels - perfect)
    if not np.isfinite(shortfall).any():
        return np.ones(len(shortfall), bool)
    return np.asarray(shortfall <= 2 * np.nanquantile(shortfall, 0.5, method="lower"))


def _least_loss(loss: Callable[[ts.Array], tuple[float, ts.Array]], count: int) -> ts.Array:
    even = np.full(count, 1 / count)
    if count == 1:
        return even
    base, gradient = loss(even)
    unit = np.ptp(gradient) or 1.0  # so that the tolerance suits a response of any size

    def objective(weights: ts.Array) -> tuple[float, ts.Array]:
        value, gradient = loss(weights)
        return (value - base) / unit, gradient / unit

    total: Any = {"type": "eq", "fun": lambda weights: weights.sum() - 1, "jac": np.ones_like}
    found = minimize(
        objective,
        even,
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * count,
        constraints=total,
        tol=1e-12,
    )
    return np.where(found.x > 1e-8, found.x, 0)


@attrs.frozen
class Weighted(Mean):
    """Weights in proportion to the level, or to its inverse where lower is better.

    Args:
        decay: Go by rank instead: each weighs this many times the one below.
    """

    name = "weighted"

    decay: float | None = ts.setting(None, 1)

    def weigh(self, members: ts.Members) -> ts.Blend:
        levels = members.levels
        if not members.metric.higher_is_better:
            levels = 1 / np.maximum(levels - min(0, np.nanmin(levels)), 1e-12)
        weights: ts.Array = np.nan_to_num(levels).clip(0)
        positive = weights > 0
        if not positive.any():
            return super().weigh(members)
        if self.decay is not None:
            # Members that tie share the weights of the ranks that they hold.
            tie = np.unique(weights[positive], return_inverse=True)[1]
            by_rank = self.decay ** np.arange(1.0 - len(tie), 1)
            weights[positive] = (np.bincount(np.sort(tie), by_rank) / np.bincount(tie))[tie]
        return ts.Blend(weights)


@attrs.frozen
class Committee(Mean):
    """The share of members that call a presence, each at the cut that `rule` finds for it."""

    name = "committee"
    kinds = ("binary",)
    calibrates = False

    rule: str = ts.setting("youden", among=ts.CUT_RULES)

    def weigh(self, members: ts.Members) -> ts.Blend:
        cuts = {
            member: np.array(
                [ts.decision_threshold(*pair, self.rule) for pair in zip(members.y.T, own)]
            )
            for member, own in enumerate(members.predictions.T)
        }
        return ts.Blend(np.ones(len(cuts)), cuts)

    def contributions(self, predictions: ts.Array, blend: ts.Blend) -> ts.Array:
        cuts = np.column_stack(list(blend.state.values()))
        return np.where(np.isnan(cuts), np.nan, predictions >= cuts)

    def combine(self, contributions: ts.Array, blend: ts.Blend) -> ts.Array:
        voters = (~np.isnan(contributions)).sum(axis=-1)
        return np.asarray(np.nansum(contributions, axis=-1) / np.maximum(voters, 1))


ALL: list[type[ts.Combiner]] = [Stack, Hedged, Mean, Median, Weighted, Committee]
