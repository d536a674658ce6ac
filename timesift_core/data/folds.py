"""Fold maps, and the cells that can be scored on them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Protocol

import attrs
import numpy as np
import pandas as pd

from timesift_core.data.alignment import match_names
from timesift_core.data.arrays import Array
from timesift_core.data.groupings import Grouping, distinct, outermost
from timesift_core.data.matrix import as_names

type Pair = tuple[Array, Array]
"""The positions of the units that train a model, and of those that test it."""


def _as_text(labels: Any) -> Array | None:
    return None if labels is None else np.asarray(labels).astype(str)


class Resplitter(Protocol):
    """Splits some units again, in the way that made their folds."""

    def restricted_to(self, units: Sequence[str]) -> Resplitter: ...

    def split(self, v: int, seed: int) -> Sequence[Folds] | None:
        """None leaves it to a deal of whole groups."""


@attrs.frozen(eq=False, repr=False)
class Folds:
    """Pairs of training and test units, in which no unit is tested twice.

    Attributes:
        fold: The fold that tests each unit, counted from 1; 0 for one that is `untested`.
        group: Each unit's group, which every inner split keeps whole; None without groups.
        near: [pair, 2] positions of units too close to train and test against each other.
        coords: Where the units lie, if the folds are spatial; for their map.
        untested: Which units no fold tests; None if every unit is tested.
        trains: [fold - 1, unit] whether the unit trains that fold's model; None if all do but
            the fold's own.
        resplitter: What makes the inner splits, where dealing whole groups would not do.
        crossed: [unit, grouping] labels of further groupings that cross `group`, and that every
            split holds out too.
        groupings: All that is known to make units alike, whether these folds hold it out or not.
    """

    fold: Array = attrs.field(converter=np.asarray)
    units: tuple[str, ...] = attrs.field(converter=as_names)
    group: Array | None = attrs.field(default=None, converter=_as_text)
    near: Array | None = None
    coords: pd.DataFrame | None = None
    untested: Array | None = None
    trains: Array | None = None
    resplitter: Resplitter | None = None
    crossed: Array | None = attrs.field(default=None, converter=_as_text)
    groupings: tuple[Grouping, ...] = ()

    @cached_property
    def ways(self) -> list[Grouping]:
        """The outermost groupings, by which intervals delete units and permutations move them."""
        known = [each for each in self.groupings if not each.is_predictor]
        return outermost([*known, *(Grouping("group", each) for each in self.held_out_labels)])

    @cached_property
    def alike_by(self) -> dict[str, Array]:
        """The labels of every grouping that no model reads as a predictor, by its name.

        A shared date only stands in for nests and the like, where none as fine are declared.
        """
        finest = max(
            (each.count for each in self.groupings if each.origin == "declared"), default=0
        )
        known = [
            each
            for each in self.groupings
            if not each.is_predictor and not (each.origin == "date" and 2 * finest >= each.count)
        ]
        own = [
            Grouping("block" if self.coords is not None else "group", each)
            for each in self.held_out_labels
        ]
        labels: dict[str, Array] = {}
        for each in distinct([*known, *own]):
            if 1 < each.count < len(self.units):
                names = (each.name, f"held-out {each.name}", f"{each.name} {len(labels) + 1}")
                labels[next((name for name in names if name not in labels), names[-1])] = (
                    each.labels
                )
        return labels

    @property
    def held_out_labels(self) -> list[Array]:
        """`group` and the columns of `crossed`."""
        own = [] if self.group is None else [self.group]
        return own if self.crossed is None else [*own, *self.crossed.T]

    @property
    def tested(self) -> Array:
        return np.ones(len(self.fold), bool) if self.untested is None else ~self.untested

    @property
    def labels(self) -> list[int]:
        return sorted(set(self.fold[self.tested].tolist()))

    @property
    def v(self) -> int:
        return len(self.labels)

    @property
    def is_partition(self) -> bool:
        """Whether every unit is tested once, by a model of all the others but the `near` ones."""
        return self.untested is None and self.trains is None

    @property
    def bars_more_than_groups(self) -> bool:
        """Whether inner splits have more to respect than that groups stay whole."""
        rules = self.near, self.trains, self.resplitter, self.crossed
        return any(rule is not None for rule in rules)

    def test(self, label: int) -> Array:
        return np.flatnonzero(self.fold == label)

    def train(self, *omitted: int) -> Array:
        """Positions of the units that may train a model for the omitted folds."""
        held_out = (self.fold == np.array(omitted, int)[:, None]).any(axis=0)
        barred = held_out.copy()
        if self.near is not None:
            barred[self.near[held_out[self.near].any(axis=1)]] = True
        if self.trains is not None:
            barred |= ~self.trains[np.array(omitted, int) - 1].all(axis=0)
        return np.flatnonzero(~barred)

    def splits(self) -> Iterable[Pair]:
        if self.trains is not None and self.near is None:  # every small fit asks, so be quick
            tests = self.fold == np.arange(1, len(self.trains) + 1)[:, None]
            sides = zip(self.trains & ~tests, tests)
            return [(train.nonzero()[0], test.nonzero()[0]) for train, test in sides if test.any()]
        return [(self.train(label), self.test(label)) for label in self.labels]

    def parted(self, grouping: Grouping) -> list[str]:
        """The groups that have units on both sides of some split."""
        codes = grouping.codes
        both = np.zeros(grouping.count, bool)
        if self.trains is None:
            fold_of = np.empty(grouping.count, int)
            fold_of[codes] = self.fold
            both[codes[fold_of[codes] != self.fold]] = True
        else:
            for train, test in self.splits():
                both[np.intersect1d(codes[train], codes[test])] = True
        return sorted(set(grouping.labels[both[codes]].tolist()))

    def take(self, rows: Array) -> Folds:
        units = tuple(map(self.units.__getitem__, rows.tolist()))
        near = None
        if self.near is not None:
            moved = np.full(len(self.units), -1)
            moved[rows] = np.arange(len(rows))
            near = moved[self.near]
            near = near[(near >= 0).all(axis=1)]
        return Folds(
            fold=self.fold[rows],
            units=units,
            group=None if self.group is None else self.group[rows],
            near=near,
            coords=None if self.coords is None else self.coords.iloc[rows],
            untested=None if self.untested is None else self.untested[rows],
            trains=None if self.trains is None else self.trains[:, rows],
            resplitter=self.resplitter and self.resplitter.restricted_to(units),
            crossed=None if self.crossed is None else self.crossed[rows],
            groupings=tuple(each.take(rows) for each in self.groupings),
        )

    def within(self, train: Array) -> Folds:
        """The map of one training set. If that is one group, other groupings take its place."""
        own = self.take(train)
        if own.group is None or own.trains is not None or (own.group != own.group[0]).any():
            return own
        return attrs.evolve(own, group=own.ways[0].labels if own.ways else None)

    def align(self, units: Sequence[str]) -> Folds:
        return self.take(match_names(self.units, units, "the fold map", "the response"))

    def __repr__(self) -> str:
        sizes = [len(self.test(label)) for label in self.labels]
        shown = ", ".join(map(str, sizes)) if self.v <= 20 else f"{min(sizes)} to {max(sizes)}"
        notes = [f"<timesift folds> {len(self.units)} units in {self.v} folds of {shown}"]
        if self.group is not None:
            counts = " x ".join(str(len(set(each))) for each in self.held_out_labels)
            notes.append(f"{counts} groups kept whole")
        if self.untested is not None:
            notes.append(f"{self.untested.sum()} units never tested")
        return ", ".join(notes)


@attrs.frozen(eq=False)
class Split:
    """One fold of one repeat. Later repeats number their folds on from the earlier ones."""

    repeat: int
    label: int
    train: Array
    test: Array


@attrs.frozen(eq=False, repr=False)
class Cells:
    """Which (variable, fold) cells can be scored, decided before any fit.

    `table` has a row per cell, and its columns also read as arrays: `cells.scorable`.
    """

    table: pd.DataFrame

    def __getattr__(self, name: str) -> Array:
        if name != "table" and name in self.table:
            return self.table[name].to_numpy()
        raise AttributeError(name)

    @property
    def unscorable(self) -> list[str]:
        """The variables that no fold can score."""
        any_fold = self.table.groupby("variable", sort=False)["scorable"].any()
        return list(any_fold.index[~any_fold])

    def __repr__(self) -> str:
        variables = self.table["variable"].nunique()
        return (
            f"<timesift cells> {len(self.table)} cells over {variables} variables\n"
            f"scorable: {self.scorable.sum()} ({self.scorable.mean():.1%}); variables with at "
            f"least one scorable fold: {variables - len(self.unscorable)} of {variables}"
        )
