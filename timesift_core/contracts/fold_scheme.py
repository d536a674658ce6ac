"""The fold scheme: which units are held out together."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

import attrs
import pandas as pd

from timesift_core.contracts.plugin import Plugin
from timesift_core.data.alignment import (
    PerUnit,
    as_pandas,
    is_positional,
    per_unit,
    positions_in_doubt,
)
from timesift_core.data.arrays import Array
from timesift_core.data.columns import Column
from timesift_core.data.folds import Folds
from timesift_core.data.pairs import Pairs
from timesift_core.data.response import Response


@attrs.frozen(eq=False)
class Targets:
    """What a fold scheme deals.

    Attributes:
        y: The responses, with the run's roles.
        table: The columns that the scheme asked for, in the order of `y.units`.
        sources: What must stay together: the outermost of the groupings that were declared or
            found, such as the logger that some targets share.
        crossed: [target, grouping] labels of groupings that cross `sources`, such as years.
        coords: The run's two coordinate columns, or None.
        predictors: [target, column] level of each channel, then the static predictors.
        repeat: Which of the scheme's `repeats` this is, from 0.
        seed: The run's seed, for a scheme that was given none of its own.
        among: All targets of the run, of which an inner split deals only some.
        one_order: False if the user's response and matrix list the units differently.
    """

    y: Response
    table: pd.DataFrame
    sources: Array | None = None
    coords: pd.DataFrame | None = None
    predictors: Array | None = None
    repeat: int = 0
    seed: int = 1
    among: tuple[str, ...] = attrs.Factory(lambda self: self.y.units, takes_self=True)
    one_order: bool = True
    crossed: Array | None = None

    def refuse_positions(self, what: str, values: PerUnit = ()) -> None:
        """For a scheme that would go by the units' order, or by `values` in that order."""
        if not self.one_order and is_positional(values, self.among, what):
            raise positions_in_doubt(what)

    def per_unit(self, values: PerUnit, what: str) -> Column:
        """The user's values for these targets, in their order. Errors call them `what`."""
        given = as_pandas(values)
        if isinstance(given, pd.Series) and given.index.dtype.kind not in "iu":
            # It may also cover units that were left out for their gaps.
            given = given[given.index.astype(str).isin(self.among)]
        rows = pd.Index(self.among).get_indexer(pd.Index(self.y.units))
        return per_unit(given, self.among, what).iloc[rows]

    def seed_for(self, own: int | None) -> int:
        """The seed of this repeat, for a scheme whose `seed` setting is `own`."""
        return (self.seed if own is None else own) + self.repeat

    def take(self, rows: Array) -> Targets:
        """A copy that holds the targets at the given positions."""
        return attrs.evolve(
            self,
            y=self.y.take(rows),
            table=self.table.iloc[rows],
            sources=None if self.sources is None else self.sources[rows],
            coords=None if self.coords is None else self.coords.iloc[rows],
            predictors=None if self.predictors is None else self.predictors[rows],
            crossed=None if self.crossed is None else self.crossed[rows],
        )


type Splits = Folds | Sequence[Folds] | Pairs
"""A fold map, several, or pairs of training and test positions among `targets.y.units`."""


class FoldScheme(Plugin, Protocol):
    """Splits targets into training and test units.

    Attributes:
        repeats: How many times a run calls `split`.
        same_places: Whether it means to test on loggers that it has trained on, as a forecast does.
    """

    repeats: int = 1
    same_places: bool = False

    def columns(self) -> tuple[str, ...]:
        """The columns of the targets' table that `split` reads."""
        return ()

    @abstractmethod
    def split(self, targets: Targets) -> Splits:
        """The outer splits. A unit may be tested never, or more than once."""

    def inner(self, targets: Targets, v: int) -> Splits | None:
        """About `v` splits of one training set, for the searches inside it.

        None, the default, deals its groups at random where every outer split trains on all other
        units. Where some train on fewer, it calls `split` again and keeps the last `v`.
        """
        return None


class Splitter(Protocol):
    """An object that some pack can make a scheme of, such as a scikit-learn splitter."""

    def split(self, *args: Any, **kwargs: Any) -> Any: ...


type FoldsLike = Splits | FoldScheme | type[FoldScheme] | Splitter | str | pd.DataFrame | PerUnit
"""Splits, a scheme or its name, a table of `id` and `fold`, or a fold for each unit."""
