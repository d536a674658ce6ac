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


@attrs.frozen(eq=False)
class MixtureLoss:
    head: Head
    stretches: list[_Stretch]

    @classmethod
    def of(cls, ladder: Ladder, tested: Array, layers: Array) -> "MixtureLoss":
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
            stretches.append(
                _Stretch(values, layers[rows[own], variables[own]], weights[unit], roles)
            )
        return cls(head, stretches)

    def __call__(self, mixture: Array) -> tuple[float, Array]:
        total = 0.0
        gradient = np.zeros(len(mixture))
        for each in self.stretches:
            costs, slopes = self.head.cost(each.y, each.layers @ mixture, **each.roles)
            total += (each.weights * costs).sum()
            gradient += (each.weights * slopes) @ each.layers
        mass = sum(each.weights.sum() for each in self.stretches)
        return total / mass, gradient / mass
