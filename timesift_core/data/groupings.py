"""What makes units alike apart from their records' effect: a site, a nest, a year."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Literal

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from timesift_core.data.alignment import PerUnit, as_pandas, per_unit
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError
from timesift_core.data.ids import as_ids

type Origin = Literal["declared", "logger", "record", "date", "year"]
type GroupsLike = PerUnit | pd.DataFrame
"""A label per unit, or a table indexed by unit with a column for each grouping."""

_FEWEST_JOINED = 5
_LARGEST_JOINED_SHARE = 1 / 3


def _as_text(labels: ArrayLike) -> Array:
    return np.asarray(labels).astype(str, copy=False)


@attrs.frozen(eq=False)
class Grouping:
    """A label for each unit.

    Attributes:
        name: Its column, or what it was found by.
        origin: "declared" by the user; or found as a shared "logger", "record", "date" or "year".
        is_predictor: Whether it has too few groups to hold out, so that the models read it.
    """

    name: str
    labels: Array = attrs.field(converter=_as_text)
    origin: Origin = "declared"
    is_predictor: bool = False

    @cached_property
    def codes(self) -> Array:
        return codes_of(self.labels)

    @property
    def count(self) -> int:
        return int(self.codes.max(initial=-1)) + 1

    def take(self, rows: Array) -> Grouping:
        return attrs.evolve(self, labels=self.labels[rows])

    def holds(self, other: Grouping) -> bool:
        """Whether each of the other's groups lies within one of these."""
        owner = np.empty(other.count, int)
        owner[other.codes] = self.codes
        return bool((owner[other.codes] == self.codes).all())


def codes_of(labels: Array) -> Array:
    """Each label's position among the distinct ones."""
    return np.asarray(np.unique(labels, return_inverse=True)[1])


def combined(*codes: Array) -> Array:
    """A code for each combination of codes."""
    together = codes[0]
    for each in codes[1:]:
        together = codes_of(together * (each.max() + 1) + each)
    return together


def linked(one: Array, other: Array) -> Array:
    """A code per unit, shared by all that a chain of common codes of either kind connects."""
    first = one.max() + 1
    size = first + other.max() + 1
    graph = coo_array((np.ones(len(one), bool), (one, first + other)), shape=(size, size))
    return np.asarray(connected_components(graph, directed=False)[1][one])


def group_columns(given: GroupsLike | None) -> dict[Hashable, PerUnit]:
    """Each of the user's groupings by its name."""
    if given is None:
        return {}
    table = as_pandas(given)
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return {f"group {at}": labels for at, labels in enumerate(table.T, 1)}
    several = isinstance(table, Mapping) and all(map(np.ndim, table.values()))
    if several or isinstance(table, pd.DataFrame):
        return dict(table.items())
    return {getattr(table, "name", None) or "group": table}


def declared_groupings(given: GroupsLike | None, units: Sequence[str]) -> list[Grouping]:
    """The user's groupings, checked and in the order of `units`."""
    return [
        Grouping(str(name), as_ids(per_unit(values, units, str(name))))
        for name, values in group_columns(given).items()
    ]


def refuse_lone_groups(groupings: Iterable[Grouping]) -> None:
    """Refuse a declared grouping that leaves nothing to hold out."""
    for each in groupings:
        if each.origin == "declared" and each.count == 1:
            raise TimesiftError(
                f"Every target has {str(each.labels[0])!r} as its {each.name!r}, so no group can "
                "be held out. Take that column out of `group`."
            )


def distinct(groupings: Iterable[Grouping]) -> list[Grouping]:
    """Each way of grouping the units once, under the first name that it has."""
    kept: list[Grouping] = []
    for each in groupings:
        if not any(each.count == other.count and other.holds(each) for other in kept):
            kept.append(each)
    return kept


def outermost(groupings: Iterable[Grouping]) -> list[Grouping]:
    """Groupings that cross one another, such that holding these out holds out all.

    Nested groupings give way to the outer one. Two that are nested but for a few groups are joined.
    """
    ways = [each for each in groupings if 1 < each.count < len(each.labels)]
    for first, second in combinations(range(len(ways)), 2):
        if outer := _around(ways[first], ways[second]):
            ways[first] = outer
            del ways[second]
            return outermost(ways)
    return ways


def _around(one: Grouping, other: Grouping) -> Grouping | None:
    outer, inner = sorted((one, other), key=lambda each: each.count)
    if outer.holds(inner):
        return outer
    joined = attrs.evolve(outer, labels=linked(outer.codes, inner.codes) + 1)
    enough = joined.count >= max(_FEWEST_JOINED, outer.count / 2)
    largest = np.bincount(joined.codes).max() / len(joined.codes)
    return joined if enough and largest <= _LARGEST_JOINED_SHARE else None
