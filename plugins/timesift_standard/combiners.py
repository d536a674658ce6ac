"""Ways of making one prediction from several candidates'."""

from typing import Any

import attrs
import numpy as np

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
        from scipy.optimize import minimize

        even = np.full(len(members.levels), 1 / len(members.levels))
        if len(even) == 1:
            return ts.Blend(even)
        base, gradient = members.loss(even)
        unit = np.ptp(gradient) or 1.0  # so that the tolerance suits a response of any size

        def objective(weights: ts.Array) -> tuple[float, ts.Array]:
            loss, gradient = members.loss(weights)
            return (loss - base) / unit, gradient / unit

        total: Any = {"type": "eq", "fun": lambda weights: weights.sum() - 1, "jac": np.ones_like}
        found = minimize(
            objective,
            even,
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * len(even),
            constraints=total,
            tol=1e-12,
        )
        return ts.Blend(np.where(found.x > 1e-8, found.x, 0))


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


ALL: list[type[ts.Combiner]] = [Stack, Mean, Median, Weighted, Committee]
