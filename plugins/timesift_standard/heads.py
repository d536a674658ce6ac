"""Response heads."""

import attrs
import numpy as np

import timesift_core as ts


@attrs.frozen
class PresenceAbsence(ts.Head):
    """A presence weighs as much as the absences per presence, from 1 up to `max_weight`."""

    name = "presence_absence"
    kind = "binary"
    loss = "cross_entropy"
    activation = "sigmoid"
    default_metric = "roc_auc"
    bounds = (0.0, 1.0)
    expects = "0/1, TRUE/FALSE or yes/no"

    max_weight: float = ts.setting(50.0, 1)

    def valid(self, y: ts.Array) -> ts.Array:
        return np.isin(y, (0, 1))

    def weights(self, y: ts.Array) -> ts.Array:
        present = y == 1
        presences = int(np.count_nonzero(present))
        odds = (len(y) - presences) / max(presences, 1)
        return np.where(present, min(self.max_weight, max(1, odds)), 1.0)


@attrs.frozen
class Continuous(ts.Head):
    name = "continuous"
    kind = "number"
    loss = "squared_error"
    activation = "identity"
    default_metric = "r_squared"

    def valid(self, y: ts.Array) -> ts.Array:
        return np.ones(len(y), bool)


@attrs.frozen
class Count(ts.Head):
    name = "count"
    kind = "count"
    loss = "poisson"
    activation = "exp"
    default_metric = "poisson_deviance"
    bounds = (0.0, np.inf)
    expects = "whole numbers from 0"

    def valid(self, y: ts.Array) -> ts.Array:
        return np.asarray((y >= 0) & (y % 1 == 0))


@attrs.frozen
class Abundance(Continuous):
    """Biomass or density: continuous, and never negative."""

    name = "abundance"
    bounds = (0.0, np.inf)
    clips = True
    expects = "numbers from 0"

    def valid(self, y: ts.Array) -> ts.Array:
        return y >= 0


@attrs.frozen
class Ordinal(Continuous):
    """Ordered classes, fitted as numbers. The ordinal metrics round to the nearest class."""

    name = "ordinal"
    default_metric = "ordinal_f1"
    expects = "classes written as whole numbers"

    def valid(self, y: ts.Array) -> ts.Array:
        return np.asarray(y % 1 == 0)


ALL: list[ts.Head] = [PresenceAbsence(), Continuous(), Count(), Abundance(), Ordinal()]
