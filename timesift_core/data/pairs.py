"""Fold maps from pairs of training and test units."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError
from timesift_core.data.folds import Folds, Pair

type Pairs = Iterable[tuple[ArrayLike, ArrayLike]]
"""(training, test) units of each split: their positions, or a mask over all units."""


def is_pairs(given: object) -> bool:
    if isinstance(given, Iterator):
        return True
    return isinstance(given, list | tuple) and len(given) > 0 and _is_pair(given[0])


def _is_pair(given: Any) -> bool:
    return isinstance(given, list | tuple) and len(given) == 2 and np.ndim(given[0]) == 1


def maps_from_pairs(
    pairs: Pairs, units: Sequence[str], group: ArrayLike | None = None
) -> list[Folds]:
    """Turn pairs of training and test units into fold maps.

    Args:
        pairs: Each split's units, as positions among `units` or as masks over them.
        group: A label per unit. Intervals then delete whole groups.

    Returns:
        One map, and a further one, as in repeated cross-validation, whenever a pair tests a unit
        again.

    Examples:
        >>> ts.maps_from_pairs([([0], [1]), ([0, 1], [2, 3])], "abcd")
        [<timesift folds> 4 units in 2 folds of 1, 2, 1 units never tested]
    """
    repeats: list[list[Pair]] = []
    tested = np.ones(len(units), bool)
    for number, (train, test) in enumerate(pairs, 1):
        pair = _checked_pair(train, test, units, number)
        if tested[pair[1]].any():
            repeats.append([])
            tested[:] = False
        repeats[-1].append(pair)
        tested[pair[1]] = True
    if not repeats:
        raise TimesiftError(
            "There are no splits. Give at least one pair of training and test units."
        )
    return [_one_map(each, units, group) for each in repeats]


def _checked_pair(train: ArrayLike, test: ArrayLike, units: Sequence[str], number: int) -> Pair:
    training = _positions(train, len(units), f"The training units of split {number}")
    testing = _positions(test, len(units), f"The test units of split {number}")
    if len(both := np.intersect1d(training, testing, assume_unique=True)):
        raise TimesiftError(
            f"Split {number} both trains and tests on unit {units[both[0]]!r}. Keep them apart."
        )
    return training, testing


def _positions(side: ArrayLike, count: int, what: str) -> Array:
    given = np.asarray(side)
    if given.dtype == bool and given.shape == (count,):
        given = np.flatnonzero(given)
    if given.size == 0:
        raise TimesiftError(f"{what} are none. Leave that split out.")
    if given.dtype.kind not in "iu" or given.ndim != 1 or given.min() < 0 or given.max() >= count:
        raise TimesiftError(
            f"{what} must be positions from 0 to {count - 1}, or a mask of {count} values."
        )
    distinct = np.unique(given)
    if len(distinct) < len(given):
        raise TimesiftError(f"{what} repeat a unit. List each once; `weights` can count it twice.")
    return distinct


def _one_map(pairs: list[Pair], units: Sequence[str], group: ArrayLike | None) -> Folds:
    fold = np.zeros(len(units), int)
    for label, (_, test) in enumerate(pairs, 1):
        fold[test] = label
    trains = None
    if any(len(train) + len(test) < len(units) for train, test in pairs):
        trains = np.zeros((len(pairs), len(units)), bool)
        for row, (train, _) in zip(trains, pairs):
            row[train] = True
    return Folds(fold, units, group, untested=None if fold.all() else fold == 0, trains=trains)
