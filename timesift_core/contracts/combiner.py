"""The combiner: one prediction from those of several candidates."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Protocol

import attrs
import numpy as np

from timesift_core.contracts.head import Head
from timesift_core.contracts.metric import Metric
from timesift_core.contracts.plugin import Plugin
from timesift_core.data.arrays import Array


@attrs.frozen(eq=False, kw_only=True)
class Members:
    """The candidates' held-out predictions, with a row for each time that a unit was tested.

    Attributes:
        y: [row, variable] responses; NaN where missing.
        predictions: [row, variable, member].
        levels: Each member's level under `metric`.
        loss: The head's mean loss of the members mixed by some weights, over the scored cells,
            and its gradient in those weights.
        even_loss: The same, with responses that are numbers each in units of its own variance.
        lead: By how many standard errors one set of weights has less `even_loss` than another.
            Whole groups count as one, where the run has any.
    """

    y: Array
    predictions: Array
    levels: Array
    metric: Metric
    head: Head
    loss: Callable[[Array], tuple[float, Array]]
    even_loss: Callable[[Array], tuple[float, Array]]
    lead: Callable[[Array, Array], float]


@attrs.frozen(eq=False)
class Blend:
    """What a combiner learnt: a weight from 0 up for each member, and any plain values."""

    weights: Array
    state: dict[Any, Any] = attrs.Factory(dict)


class Combiner(Plugin, Protocol):
    """Learns how to combine candidates. By default it then takes their weighted mean.

    A member whose weight is 0 is not predicted again, so `contributions` and `combine` get the
    others alone, with their weights scaled to sum to one.

    Attributes:
        kinds: The kinds of response that it suits; empty for all of them.
        calibrates: Whether suitabilities are first turned into probabilities.
    """

    kinds: tuple[str, ...] = ()
    calibrates: bool = True

    @abstractmethod
    def weigh(self, members: Members) -> Blend:
        """Learn from the held-out predictions."""

    def contributions(self, predictions: Array, blend: Blend) -> Array:
        """What each member adds, in the shape [..., variable, member] of `predictions`."""
        return predictions

    def combine(self, contributions: Array, blend: Blend) -> Array:
        """One [..., variable] prediction."""
        mixed = contributions @ blend.weights
        return np.asarray(mixed.clip(contributions.min(axis=-1), contributions.max(axis=-1)))


type CombinerLike = Combiner | type[Combiner] | str
"""A combiner, or its name with any settings."""
