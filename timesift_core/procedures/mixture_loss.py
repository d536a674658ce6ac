"""The head's loss of a weighted mean of several arms' held-out predictions."""

import attrs
import numpy as np

from timesift_core.contracts.head import Head
from timesift_core.data.arrays import Array
from timesift_core.data.roles import WEIGHTS, Roles, only, take_roles
from timesift_core.procedures.ladder import Ladder


@attrs.frozen(eq=False)
class _Stretch:
    """Scored observations whose cost is worked out together."""

    y: Array
    layers: Array
    weights: Array
    roles: Roles
    unit: Array
    variable: Array


@attrs.frozen(eq=False)
class MixtureLoss:
    head: Head
    stretches: list[_Stretch]
    groupings: list[Array]

    @classmethod
    def of(cls, ladder: Ladder, tested: Array, layers: Array) -> MixtureLoss:
        y = ladder.design.y
        head = ladder.design.head
        units = np.nonzero(tested)[1]
        weights = y.roles.get(WEIGHTS, np.ones(len(y.units)))
        rows, variables = np.nonzero(ladder.view.scored(len(tested))[tested])
        # A standard loss treats all variables alike, so they need no call each.
        standard = type(head).cost is Head.cost
        apart = 0 * variables if standard else variables
        outcomes = {} if standard else only(y.roles, head.roles)
        stretches = []
        for own in (apart == each for each in np.unique(apart)):
            unit = units[rows[own]]
            roles = take_roles(outcomes, unit)
            values = y.values[unit, variables[own]]
            predictions = layers[rows[own], variables[own]]
            stretches.append(
                _Stretch(values, predictions, weights[unit], roles, unit, variables[own])
            )
        ways = [way.codes for way in ladder.design.maps[0].ways]
        return cls(head, stretches, ways or [np.arange(len(y.units))])

    def evened(self) -> MixtureLoss:
        """So that a response in grams does not outweigh one in kilograms."""
        if self.head.loss != "squared_error":
            return self
        stretches = []
        for each in self.stretches:
            count = np.bincount(each.variable).clip(1)
            mean = np.bincount(each.variable, each.y) / count
            variance = np.bincount(each.variable, (each.y - mean[each.variable]) ** 2) / count
            scale = np.where(variance > 0, variance, np.inf)[each.variable]
            stretches.append(attrs.evolve(each, weights=each.weights / scale))
        return attrs.evolve(self, stretches=stretches)

    def lead(self, mixture: Array, other: Array) -> float:
        """The paired difference over its standard error, under the grouping that is least sure."""
        saved = np.zeros(len(self.groupings[0]))
        mass = np.zeros(len(saved))
        for each in self.stretches:
            ours, theirs = (
                self.head.cost(each.y, each.layers @ own, **each.roles)[0]
                for own in (mixture, other)
            )
            saved += np.bincount(each.unit, each.weights * (theirs - ours), len(saved))
            mass += np.bincount(each.unit, each.weights, len(saved))
        variances = []
        for codes in self.groupings:
            groups = int(np.count_nonzero(np.bincount(codes, mass)))
            departures = np.bincount(codes, saved - mass * saved.sum() / mass.sum())
            variances.append(departures @ departures * groups / max(groups - 1, 1))
        return float(saved.sum() / np.sqrt(max(variances)).clip(1e-300))

    def __call__(self, mixture: Array) -> tuple[float, Array]:
        total = 0.0
        gradient = np.zeros(len(mixture))
        for each in self.stretches:
            costs, slopes = self.head.cost(each.y, each.layers @ mixture, **each.roles)
            total += (each.weights * costs).sum()
            gradient += (each.weights * slopes) @ each.layers
        mass = sum(each.weights.sum() for each in self.stretches)
        return total / mass, gradient / mass
