"""The grain statistic: one number for each bin of readings."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Literal, Protocol

import attrs

from timesift_core.contracts.plugin import Plugin
from timesift_core.data.arrays import Array


@attrs.frozen(eq=False)
class Summary:
    """One entry per stretch of time. `covered` is the time its readings stand for, in days."""

    n: Array
    covered: Array
    mean: Array
    sum: Array
    min: Array
    max: Array


class Segments(Protocol):
    """Reduces an array over the stretch `start:stop` of every bin; an empty bin gives NaN."""

    @property
    def start(self) -> Array: ...
    @property
    def stop(self) -> Array: ...
    def sum(self, values: Array) -> Array: ...
    def mean(self, values: Array, weights: Array | None = None) -> Array: ...
    def min(self, values: Array) -> Array: ...
    def max(self, values: Array) -> Array: ...
    def each(self, function: Callable[[Array], float], values: Array) -> Array: ...


class Bins(Protocol):
    """All bins of many units, for one sensor."""

    @property
    def value(self) -> Array:
        """The readings."""

    @property
    def weight(self) -> Array:
        """The time that each reading stands for, in days."""

    @property
    def readings(self) -> Segments:
        """Reduces `value`, or any array like it, by bin."""

    @property
    def daily(self) -> Summary:
        """A summary of each day that has readings."""

    @property
    def days(self) -> Segments:
        """Reduces an array of `daily` by bin."""

    @property
    def summary(self) -> Summary:
        """A summary of each bin."""

    @property
    def length(self) -> Array:
        """The days that each bin should hold."""

    @property
    def due(self) -> Array:
        """The readings that surely fit into each bin at its unit's own interval."""


class Statistic(Plugin, Protocol):
    """Reduces all bins at once.

    Attributes:
        finest: "day" if it reads daily summaries, and so needs bins of whole days.
        unit: The unit of its thresholds, such as "°C". A sensor in another unit of that kind is
            converted for it.
    """

    finest: Literal["native", "day"] = "native"
    unit: str | None = None

    @abstractmethod
    def reduce(self, bins: Bins) -> Array:
        """One value per bin. What it gives for an empty bin is never read."""


type StatisticLike = Statistic | type[Statistic] | str
"""A statistic, or its name with any settings."""
