"""What each held-out unit would be predicted as without any predictor."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

from timesift_core.contracts.head import Head, activate, intercept_for, link, null_of
from timesift_core.data.arrays import Array, finite_mean
from timesift_core.data.folds import Split
from timesift_core.data.response import Response
from timesift_core.data.roles import OFFSET, WEIGHTS, take_roles

_TIE_DIGITS = 6


class _Fitted(NamedTuple):
    intercepts: Array
    predictions: Array


@attrs.frozen(eq=False, slots=False)
class NullModel:
    """The head's `null` of each split's training units, beside the offset if there is one."""

    y: Response
    head: Head
    splits: Sequence[Split]

    @property
    def predictions(self) -> Array:
        """[repeat, unit, variable]; NaN for a unit that is not tested."""
        return self._fitted.predictions

    @cached_property
    def _fitted(self) -> _Fitted:
        shape = (self.splits[-1].repeat + 1, *self.y.values.shape)
        intercepts = np.full(shape, np.nan)
        predictions = np.full(shape, np.nan)
        offset = self.y.roles.get(OFFSET)
        for split in self.splits:
            levels = np.array([self._level(own, split.train) for own in self.y.values.T])
            place = split.repeat, split.test
            if offset is None:
                intercepts[place] = link(self.head.activation, levels)
                predictions[place] = levels
            else:
                intercepts[place] = levels
                predictions[place] = activate(
                    self.head.activation, levels + offset[split.test, None]
                )
        return _Fitted(intercepts, predictions.clip(*self.head.bounds))

    def _level(self, values: Array, train: Array) -> float:
        """A prediction; but beside an offset, an intercept."""
        rows = train[~np.isnan(values[train])]
        if len(rows) == 0:
            return 0.0
        roles = self.y.roles
        weights = roles[WEIGHTS][rows] if WEIGHTS in roles else np.ones(len(rows))
        if OFFSET in roles:
            return intercept_for(self.head.activation, values[rows], weights, roles[OFFSET][rows])
        return null_of(self.head, values[rows], weights, take_roles(roles, rows))

    def on_one_level(self, predictions: Array) -> Array:
        """Predictions as if every training set had the same mean response.

        Holding out a presence lowers its model's intercept, so pooled ranks read below chance on
        noise. Predictions that tie are moved together: parting them by their intercepts would
        rank them by their own responses, far above chance.
        """
        activation = "sigmoid" if self.head.activation == "softmax" else self.head.activation
        intercepts = self._fitted.intercepts
        if self.head.activation == "softmax":
            intercepts = link(activation, self.predictions)
        eta = np.array(link(activation, predictions))
        drift = intercepts - _middle(intercepts)
        scale = np.nanstd(self.y.values, axis=0) if activation == "identity" else 1.0
        scale = np.where(scale > 0, scale, 1.0)
        for repeat, variable in np.ndindex(len(eta), eta.shape[2]):
            tested = np.flatnonzero(~np.isnan(drift[repeat, :, variable]))
            own = repeat, tested, variable
            tie = np.unique(eta[own], return_inverse=True)[1]
            eta[own] -= (np.bincount(tie, drift[own]) / np.bincount(tie))[tie]
        middle = _middle(eta)
        # Rounding leaves a model that knows only its training mean with one prediction for all.
        return activate(activation, middle + ((eta - middle) / scale).round(_TIE_DIGITS) * scale)


def _middle(values: Array) -> Array:
    return finite_mean(values, axis=1)[:, None]
