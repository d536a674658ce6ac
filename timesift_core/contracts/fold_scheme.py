"""The fold scheme: which units are held out together."""

from abc import abstractmethod
from typing import Protocol, TypeAlias

import attrs
import pandas as pd

from timesift_core.contracts.plugin import Plugin
from timesift_core.data.alignment import PerUnit
from timesift_core.data.arrays import Array
from timesift_core.data.folds import Folds
from timesift_core.data.response import Response


@attrs.frozen(eq=False)
class Targets:
    """What a fold scheme deals.

    Attributes:
        table: The columns that the scheme asked for, in the order of `y.units`.
        sources: The logger behind each target, where some targets share one; else None.
        coords: The run's two coordinate columns, or None.
        predictors: [target, column] level of each channel, then the static predictors.
        repeat: Which of the scheme's `repeats` this is, from 0.
        seed: The run's seed, for a scheme that was given none of its own.
    """

    y: Response
    table: pd.DataFrame
    sources: Array | None = None
    coords: pd.DataFrame | None = None
    predictors: Array | None = None
    repeat: int = 0
    seed: int = 1

    def seed_for(self, own: int | None) -> int:
        """The seed of this repeat, for a scheme whose `seed` setting is `own`."""
        return (self.seed if own is None else own) + self.repeat


class FoldScheme(Plugin, Protocol):
    """Deals targets into folds.

    Attributes:
        repeats: How many fold maps a run draws.
    """

    repeats: int = 1

    def columns(self) -> tuple[str, ...]:
        """The columns of the targets' table that `split` reads."""
        return ()

    @abstractmethod
    def split(self, targets: Targets) -> Folds:
        """A fold map over `targets.y.units` that carries its groups."""


FoldsLike: TypeAlias = Folds | FoldScheme | type[FoldScheme] | str | pd.DataFrame | PerUnit
"""A fold map, a scheme or its name, a table of `id` and `fold`, or a fold for each unit."""
