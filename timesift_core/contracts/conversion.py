"""The conversion: from a logger's raw sensors to one that means something."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Protocol

from timesift_core.contracts.plugin import Plugin
from timesift_core.data.arrays import Array


class Conversion(Plugin, Protocol):
    """Derives a sensor, reading by reading, before anything is binned.

    Attributes:
        gives: The new sensor's name, and `unit` its unit.
        columns: What it reads of each plot, in the table of plots or of targets.
    """

    gives: str
    unit: str = ""
    columns: tuple[str, ...] = ()

    @abstractmethod
    def reads(self) -> Mapping[str, str]:
        """Each sensor that it needs, with the unit it wants or "". It replaces the first."""

    @abstractmethod
    def derive(self, readings: Mapping[str, Array], plot: Mapping[str, str]) -> Array:
        """One plot's values, at the times when all its `readings` have one; NaN for none.

        Args:
            plot: Its "id", and its text in each of the `columns`.
        """


type ConversionLike = Conversion | type[Conversion] | str
"""A conversion, or its name with any settings."""
