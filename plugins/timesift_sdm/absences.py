"""Absences for presence-only records."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_sdm.geometry import numbers_of, points_of, straight
from timesift_sdm.presence_only import inside, limits_of


@attrs.frozen
class _Draw:
    name = "pseudo_absences"

    n: int = ts.setting(1, 1)
    strategy: str = ts.setting("random", among=("random", "envelope", "distance"))
    quantile: float = ts.setting(0.025, 0, 0.5)
    dist_min: float = ts.setting(0.0, 0)
    dist_max: float = ts.setting(np.inf, 0)


def pseudo_absences(
    pool: Any,
    presences: Any,
    n: int,
    strategy: str = "random",
    id: str | None = None,
    env: Sequence[str] | None = None,
    quantile: float = 0.025,
    coords: Sequence[str] | None = None,
    dist_min: float = 0,
    dist_max: float = np.inf,
    lonlat: bool | None = None,
    seed: int = 1,
) -> pd.DataFrame:
    """Draw `n` rows of `pool` to stand as absences.

    A row that equals a presence is never drawn: by `id` if given, else in all shared columns.

    Args:
        strategy: "random" draws from the whole pool. "envelope" draws from outside the range of
            the presences in the `env` columns, less `quantile` at each end. "distance" draws
            between `dist_min` and `dist_max` from the nearest presence, by `coords`; those are
            kilometres for longitude and latitude.
    """
    from scipy.spatial import KDTree

    _Draw(n, strategy, quantile, dist_min, dist_max)
    pool, presences = ts.read_table(pool), ts.read_table(presences)

    def both(names: Any, argument: str) -> list[pd.DataFrame]:
        names = [names] if isinstance(names, str) else list(names or ())
        if not names or not set(names) <= set(pool) & set(presences):
            raise ts.TimesiftError(
                f"Set `{argument}` to columns that the pool and the presences share."
            )
        return [table[names] for table in (pool, presences)]

    keys = both(id or list(coords or ()) or [name for name in pool if name in presences], "id")
    offered, taken = (pd.MultiIndex.from_frame(each.astype(str)) for each in keys)
    admitted = ~offered.isin(taken)
    if strategy == "envelope":
        candidates, known = map(numbers_of, both(env, "env"))
        admitted &= ~inside(candidates, limits_of(known, quantile))
    elif strategy == "distance":
        (candidates, on_globe), (known, _) = (
            points_of(each, lonlat) for each in both(coords, "coords")
        )
        distance = KDTree(known).query(candidates)[0]
        admitted &= (distance >= straight(dist_min, on_globe)) & (
            distance <= straight(dist_max, on_globe)
        )
    if admitted.sum() < n:
        raise ts.TimesiftError(
            f"Only {admitted.sum()} rows of the pool qualify, and n={n}. Ask for fewer, or widen "
            "the pool or the strategy's limits."
        )
    drawn: pd.DataFrame = pool.iloc[
        np.sort(np.random.default_rng(seed).choice(np.flatnonzero(admitted), n, replace=False))
    ]
    return drawn
