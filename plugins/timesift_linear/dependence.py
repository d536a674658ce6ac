"""How alike a group's units are, in a form that all responses of a fold's fit can share.

A predictor needs no exact variances: it is enough that what groups differ in counts for less.
"""

from collections.abc import Sequence

import attrs
import numpy as np

import timesift_core as ts
from timesift_linear.mixed_model import MixedModel, Terms, Weighted, moments

_LEAST_GROUP_SIZE = 1.1
"""Of a unit's own group, on average: as if a tenth of the units were in pairs."""
_MOST_RESPONSES = 4
"""So many responses are enough to estimate the variances that all will share."""


@attrs.frozen(eq=False)
class Dependence:
    """A working covariance of the residuals, as in estimating equations; none without groups."""

    model: MixedModel | None = None

    @classmethod
    def of(cls, residuals: ts.Array, groups: Sequence[ts.Array]) -> Dependence:
        """From [response, unit] residuals, which are 0 where a response is missing."""
        varying = residuals[np.ptp(residuals, axis=1) > 1e-9 * np.abs(residuals).max(axis=1)]
        if not groups or not len(varying):
            return cls()
        ones = np.ones(residuals.shape[1])
        terms = Terms(ones[:, None], np.array([1e8]), groups)
        some = varying[:: -(-len(varying) // _MOST_RESPONSES)]
        fits = [Weighted(terms, each, ones).fitted(np.zeros(len(groups))) for each in some]
        return cls(fits[0].data.under(np.mean([each.ratios for each in fits], axis=0)))

    @property
    def variance(self) -> float:
        """That of a residual, relative to its unit's own noise."""
        return 1.0 if self.model is None else 1 + float(self.model.ratios.sum())

    def discounted(self, residuals: ts.Array) -> ts.Array:
        """[response, unit] residuals, less what their groups' effects would be."""
        return residuals if self.model is None else self.model.times_p(residuals.T).T

    def shares(self, terms: ts.Array) -> ts.Array:
        """For each standardised [term, unit] row, the share of its information that is left."""
        if self.model is None:
            return np.ones(len(terms), np.float32)
        return np.asarray(moments(terms, [self.model])[1][0] / terms.shape[1], np.float32)


def random_effects(task: ts.Training) -> dict[str, ts.Array]:
    """The task's groupings that can be told from the units' own noise, as codes from 0."""
    effects = {}
    for name, labels in task.groupings.items():
        _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if len(sizes) > 1 and sizes[codes].mean() >= _LEAST_GROUP_SIZE:
            effects[name] = codes
    return effects


def group_codes(task: ts.Training) -> list[ts.Array]:
    """Those of `random_effects`, the one with the most groups first."""
    return sorted(random_effects(task).values(), key=np.max)[::-1]
