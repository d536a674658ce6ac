"""The chooser: which candidate a search takes."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Protocol

import attrs

from timesift_core.contracts.plugin import Plugin


@attrs.frozen
class Candidate:
    """How one learner did at one grain, inside a training set.

    Attributes:
        score: Its level, and `se` the standard error of that; NaN where there is none.
        merit: The level turned so that more is better; minus infinity where there is none.
        n_variable: How many responses were scored.
    """

    grain: str
    learner: str
    score: float
    se: float
    n_variable: int
    merit: float
    bins: int
    channels: int


class Chooser(Plugin, Protocol):
    """Picks one candidate from their inner scores.

    Attributes:
        description: What it takes, for a report's methods: "the best-scoring candidate".
    """

    description: str = ""

    @abstractmethod
    def choose(self, candidates: Sequence[Candidate]) -> int:
        """The position of the one to take."""


type ChooserLike = Chooser | type[Chooser] | str
"""A chooser, or its name with any settings."""
