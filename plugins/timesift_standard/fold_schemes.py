"""Random and grouped cross-validation."""

from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts


def column_named(given: object) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else ()


def labels_of(given: Any, targets: ts.Targets, what: str) -> pd.Series[Any]:
    """A value per target, from a column's name or from the values themselves."""
    if isinstance(given, str):
        return targets.table[given]
    return targets.per_unit(given, what)


def _count(v: int | None, items: int) -> int:
    return max(2, min(10, items)) if v is None else v


def _check_count(scheme: object, field: object, v: object) -> None:
    if v not in (None, "all") and not (isinstance(v, int | np.integer) and v >= 2):
        raise ts.TimesiftError(f"grouped_cv: v must be a whole number from 2, or 'all', not {v!r}.")


@attrs.frozen(eq=False)
class cv(ts.FoldScheme):
    """Random folds balanced on richness, which hold out every grouping that is declared or found.

    Args:
        v: The number of folds; by default ten. Few groups make it fewer, and crossed ones more.
        by: A column, or a value per unit, to balance on instead.
        seed: The run's, unless given.
    """

    name = "cv"

    v: int | None = ts.setting(None, 2, whole=True)
    seed: int | None = ts.setting(None, 0, whole=True)
    strata: int = ts.setting(5, 0)
    by: Any = None
    repeats: int = ts.setting(1, 1)

    def columns(self) -> tuple[str, ...]:
        return column_named(self.by)

    def split(self, targets: ts.Targets) -> ts.Folds:
        sources = targets.sources
        groups = None if sources is None else len(set(sources))
        if groups == 1:
            raise ts.TimesiftError(
                "All targets share one logger and one year, so nothing tells which of them are "
                "independent. Say which belong together, as in group='nest' or --group nest."
            )
        by = None if self.by is None else labels_of(self.by, targets, "by").to_numpy()
        seed = targets.seed_for(self.seed)

        def deal(v: int) -> ts.Folds:
            return ts.fold_map(targets.y, min(v, groups or v), seed, self.strata, by, sources)

        v = _count(self.v, len(targets.y.units))
        return ts.crossed_folds(targets.y, deal, targets.crossed, v, seed)


@attrs.frozen(eq=False)
class grouped_cv(ts.FoldScheme):
    """Random folds of whole groups.

    Args:
        group: A column, or a label per unit; by default those that `cv` would hold out.
        v: The number of folds; by default ten, or as many as there are groups. "all" holds out
            one group at a time.
        seed: The run's, unless given.
    """

    name = "grouped_cv"

    group: Any = None
    v: int | Literal["all"] | None = attrs.field(default=None, validator=_check_count)
    seed: int | None = ts.setting(None, 0, whole=True)
    repeats: int = ts.setting(1, 1)

    def columns(self) -> tuple[str, ...]:
        return column_named(self.group)

    def split(self, targets: ts.Targets) -> ts.Folds:
        crossed = None
        if self.group is not None:
            group = labels_of(self.group, targets, "group").to_numpy()
        else:
            group = np.array(targets.y.units) if targets.sources is None else targets.sources
            crossed = targets.crossed
        groups = len(set(group))
        seed = targets.seed_for(self.seed)

        def deal(v: int) -> ts.Folds:
            if self.v == "all" or (crossed is not None and v > groups):
                v = max(2, groups)
            return ts.fold_map(targets.y, v, seed, strata=1, group=group)

        v = _count(None if self.v == "all" else self.v, groups)
        return ts.crossed_folds(targets.y, deal, crossed, v, seed)
