"""Random and grouped cross-validation."""

from typing import Any

import attrs
import pandas as pd

import timesift_core as ts


def _values(given: Any, targets: ts.Targets) -> Any:
    if isinstance(given, str):
        return targets.table[given]
    # A Series by unit may also cover units that were left out for their gaps.
    if isinstance(given, pd.Series) and given.index.dtype.kind not in "iu":
        return given[given.index.astype(str).isin(targets.y.units)]
    return given


def _count(v: int | None, items: int) -> int:
    return max(2, min(10, items)) if v is None else v


@attrs.frozen(eq=False)
class cv(ts.FoldScheme):
    """Random folds balanced on richness. Targets that share a logger stay together.

    Args:
        v: The number of folds; by default ten, or as many as there are units to deal.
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
        return (self.by,) if isinstance(self.by, str) else ()

    def split(self, targets: ts.Targets) -> ts.Folds:
        items = len(targets.y.units if targets.sources is None else set(targets.sources))
        v = _count(self.v, items)
        if targets.sources is not None and items < max(v, 3):
            raise ts.TimesiftError(
                f"Targets that share a logger stay in one fold, and there are too few loggers "
                f"({items}) for {v} folds. Say which targets belong together, as in "
                "resampling=ts.grouped_cv('nest') or --group nest, or ask for fewer folds."
            )
        by = _values(self.by, targets)
        return ts.fold_map(
            targets.y, v, targets.seed_for(self.seed), self.strata, by, targets.sources
        )


@attrs.frozen(eq=False)
class grouped_cv(ts.FoldScheme):
    """Random folds of whole groups.

    Args:
        group: A column, or a label per unit; by default each logger is a group.
        v: The number of folds; by default ten, or as many as there are groups.
        seed: The run's, unless given.
    """

    name = "grouped_cv"

    group: Any = None
    v: int | None = ts.setting(None, 2, whole=True)
    seed: int | None = ts.setting(None, 0, whole=True)
    repeats: int = ts.setting(1, 1)

    def columns(self) -> tuple[str, ...]:
        return (self.group,) if isinstance(self.group, str) else ()

    def split(self, targets: ts.Targets) -> ts.Folds:
        group = _values(self.group, targets)
        if group is None:
            group = list(targets.y.units) if targets.sources is None else targets.sources
        v = _count(self.v, len(set(group.values() if isinstance(group, dict) else group)))
        return ts.fold_map(targets.y, v, targets.seed_for(self.seed), strata=1, group=group)
