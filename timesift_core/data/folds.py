"""Fold maps, and the cells that can be scored on them."""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.data.alignment import match_names
from timesift_core.data.arrays import Array
from timesift_core.data.matrix import as_names


def _as_text(labels: Any) -> Array | None:
    return None if labels is None else np.asarray(labels).astype(str)


@attrs.frozen(eq=False, repr=False)
class Folds:
    """Which fold holds each unit out.

    Attributes:
        fold: Each unit's fold, counted from 1.
        group: Each unit's group, which every inner split keeps whole; None without groups.
        near: [pair, 2] positions of units too close to train and test against each other.
        coords: Where the units lie, if the folds are spatial; for their map.
    """

    fold: Array = attrs.field(converter=np.asarray)
    units: tuple[str, ...] = attrs.field(converter=as_names)
    group: Array | None = attrs.field(default=None, converter=_as_text)
    near: Array | None = None
    coords: pd.DataFrame | None = None

    @property
    def labels(self) -> list[int]:
        return sorted(set(self.fold.tolist()))

    @property
    def v(self) -> int:
        return len(self.labels)

    def test(self, label: int) -> Array:
        return np.flatnonzero(self.fold == label)

    def train(self, *omitted: int) -> Array:
        """Positions of the units that may train a model for the omitted folds."""
        held_out = np.isin(self.fold, omitted)
        barred = held_out.copy()
        if self.near is not None:
            barred[self.near[held_out[self.near].any(axis=1)]] = True
        return np.flatnonzero(~barred)

    def splits(self) -> Iterable[tuple[Array, Array]]:
        return [(self.train(label), self.test(label)) for label in self.labels]

    def take(self, rows: Array) -> "Folds":
        near = None
        if self.near is not None:
            moved = np.full(len(self.units), -1)
            moved[rows] = np.arange(len(rows))
            near = moved[self.near]
            near = near[(near >= 0).all(axis=1)]
        group = None if self.group is None else self.group[rows]
        coords = None if self.coords is None else self.coords.iloc[rows]
        return Folds(self.fold[rows], tuple(self.units[row] for row in rows), group, near, coords)

    def align(self, units: Sequence[str]) -> "Folds":
        return self.take(match_names(self.units, units, "the fold map", "the response"))

    def __repr__(self) -> str:
        sizes = ", ".join(str(len(self.test(label))) for label in self.labels)
        groups = "" if self.group is None else f", {len(set(self.group))} groups kept whole"
        return f"<timesift folds> {len(self.units)} units in {self.v} folds of {sizes}{groups}"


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
