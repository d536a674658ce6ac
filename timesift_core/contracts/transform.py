"""The transform: from one matrix to another, as learnt on the training units."""

from abc import abstractmethod
from typing import Protocol

from timesift_core.contracts.learner import Training
from timesift_core.contracts.plugin import Storing
from timesift_core.data.arrays import Array
from timesift_core.data.matrix import TimesiftMatrix


class FittedTransform(Protocol):
    def apply(self, x: TimesiftMatrix) -> Array | TimesiftMatrix:
        """Each unit's new [unit, column] or [unit, bin, channel] values, from its own row alone.

        An array replaces the record and keeps the static predictors. A matrix replaces both.
        """


class Transform(Storing, Protocol):
    """A step of `ts.pipeline`. It is fitted once in each training set, for all learners after it.

    Attributes:
        keeps_sequence: Whether the bins that it gives still follow one another in time.
        roles: The columns that it reads from `x.roles`.
    """

    keeps_sequence: bool = False
    roles: tuple[str, ...] = ()

    @abstractmethod
    def fit(self, task: Training) -> FittedTransform:
        """Learn from `task.x`. `task.y` holds all responses, with NaN where one is missing."""


type TransformLike = Transform | type[Transform] | str
"""A transform, or its name with any settings."""
