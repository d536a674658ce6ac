"""The reader: from a logger's export to a long table."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import pandas as pd

from timesift_core.contracts.plugin import Plugin
from timesift_core.data.errors import TimesiftError


class NoReadings(TimesiftError):
    """An export that is sound but empty. In a folder it is noted and passed over."""


class Reader(Plugin, Protocol):
    """Reads one maker's files."""

    @abstractmethod
    def recognises(self, path: Path, head: str) -> bool:
        """Whether this is such a file, going by its name and the first 8 kB of its text."""

    @abstractmethod
    def read(self, path: Path, date_order: str | None) -> pd.DataFrame:
        """`id` (the serial), `time` and a column per sensor.

        Temperatures are in °C and error codes are NaN. Times are zoned if the file gives an offset.
        The frame's `attrs` may hold `units`, each sensor's; `clock`, the file's own words for a
        clock that is no plain offset, beside naive times; and `ends`, the sensors whose values are
        stamped at the end of their interval.
        """

    def renames(self, heads: Mapping[Path, str]) -> Mapping[Path, Mapping[str, str]]:
        """Other names for some files' sensors, given the heads of all its files in a folder.

        This keeps apart sensors that share a name but measure other things on other devices.
        """
        return {}
