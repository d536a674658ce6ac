"""Gives each target the record of another year or site."""

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import Array, Grouping, TimesiftError, check_choice, year_cut, year_labels
from timesift_core.engine import Arm, dates_of
from timesift_study.run.result import Run

_YEAR = 365
_TRIES = 30


@attrs.frozen(eq=False)
class Swaps:
    """A target takes the row of its likest counterpart in the group that its own group draws.

    Attributes:
        groups: Each target's group, from 0.
        others: The codes of the other groupings, which a counterpart shares if it can.
        day: Each target's day of the year.
    """

    groups: Array
    others: list[Array]
    day: Array

    @classmethod
    def of(cls, run: Run, name: str) -> Swaps:
        if not run.recipe.representations:
            raise TimesiftError("This run has no record to swap. Leave `swap` out.")
        units = run.folds.units
        dates = dates_of(arm.x for arm in run.ladder.arms.values())
        named = {each.name: each for each in run.folds.groupings if each.count > 1}
        named.setdefault(run.recipe.id or "target", Grouping("target", np.array(units)))
        if (
            dates is not None
            and (years := Grouping("year", year_labels(dates, year_cut(dates)))).count > 1
        ):
            named.setdefault("year", years)
        check_choice("grouping", name, named)
        swapped = named[name]
        others = [each.codes for each in named.values() if not swapped.holds(each)]
        day = np.zeros(len(units)) if dates is None else pd.DatetimeIndex(dates).day_of_year
        swaps = cls(swapped.codes, others, np.asarray(day))
        values = run.chosen_arm.x.values
        rng = np.random.default_rng(0)
        if all(np.array_equal(values[swaps.rows(rng)], values) for _ in range(_TRIES)):
            raise TimesiftError(
                f"Each {name} has the same record, so swapping them tests nothing. Swap another "
                "grouping, such as 'year', or leave `swap` out."
            )
        return swaps

    def rows(self, rng: np.random.Generator) -> Array:
        """The position of the target whose record each one takes."""
        rows = np.empty(len(self.groups), int)
        members = list(pd.Series(self.groups).groupby(self.groups).indices.values())
        for takers, giver in zip(members, rng.permutation(len(members))):
            givers = members[giver]
            apart = np.abs(self.day[takers, None] - self.day[givers])
            unlike = sum(_YEAR * (each[takers, None] != each[givers]) for each in self.others)
            distance = np.minimum(apart, _YEAR - apart) + unlike
            # Among counterparts that are equally like, each gets its turn.
            turn = (rng.permutation(len(givers)) - np.arange(len(takers))[:, None]) % len(givers)
            rows[takers] = givers[(distance + turn / len(givers)).argmin(axis=1)]
        return rows


def with_records_of(arms: list[Arm], rows: Array) -> list[Arm]:
    """The arms, with the binned values of other rows beside their own static predictors."""
    matrices = {arm.x: attrs.evolve(arm.x, values=arm.x.values[rows]) for arm in arms}
    return [attrs.evolve(arm, x=matrices[arm.x]) for arm in arms]
