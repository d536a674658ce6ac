"""Absences for presence-only records."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from scipy.spatial import KDTree

import timesift_core as ts
from timesift_sdm.envelopes import inside, limits_of
from timesift_sdm.geometry import chord, numbers_of, points_of

TableLike = pd.DataFrame | Mapping[str, ArrayLike] | str | os.PathLike[str]
ColumnNames = str | Sequence[str]


@attrs.frozen
class _Draw:
    """Checks the arguments as a plugin's settings are checked."""

    name = "pseudo_absences"

    n: int = ts.setting(1, 1)
    strategy: str = ts.setting("random", among=("random", "envelope", "distance"))
    quantile: float = ts.setting(0.025, 0, 0.5)
    dist_min: float = ts.setting(0.0, 0)
    dist_max: float = ts.setting(np.inf, 0)


def pseudo_absences(
    pool: TableLike,
    presences: TableLike,
    n: int,
    strategy: Literal["random", "envelope", "distance"] = "random",
    id: str | None = None,
    env: ColumnNames | None = None,
    quantile: float = 0.025,
    coords: ColumnNames | None = None,
    dist_min: float = 0,
    dist_max: float = np.inf,
    lonlat: bool | None = None,
    seed: int = 1,
) -> pd.DataFrame:
    """Draw `n` rows of `pool` to stand as absences.

    A row that equals a presence is never drawn: by `id` if given, else by `coords`, else in all
    shared columns.

    Args:
        pool: The places to draw from, as a table or a file.
        presences: The places where the species was seen.
        n: How many rows to draw.
        strategy: "random" draws from the whole pool, "envelope" from outside the presences' range
            in the `env` columns, and "distance" from a ring around the presences.
        id: The column that names a place in both tables.
        env: The columns that describe the environment.
        quantile: The share of the presences that the envelope leaves out at each end.
        coords: The coordinate columns.
        dist_min: The least distance from the nearest presence: in kilometres for longitude and
            latitude, else in the coordinates' own unit.
        dist_max: The greatest such distance.
        lonlat: Whether the coordinates are degrees; by default, if they are named so.
        seed: Fixes the draw.

    Returns:
        The drawn rows, in the pool's order and with its index.

    Examples:
        >>> pool = pd.DataFrame({"east": range(10), "north": 0})
        >>> ring = {"coords": ["east", "north"], "dist_min": 4, "dist_max": 6}
        >>> ts.pseudo_absences(pool, pool[:2], 3, "distance", **ring)["east"].tolist()
        [5, 6, 7]
    """
    _Draw(n, strategy, quantile, dist_min, dist_max)
    pool = ts.read_table(pool)
    presences = ts.read_table(presences)
    keys = _names(id) or _names(coords) or [name for name in pool.columns if name in presences]
    admitted = ~_is_presence(*_shared(pool, presences, keys, "id"))
    if strategy == "envelope":
        offered, known = _shared(pool, presences, _names(env), "env")
        admitted &= ~inside(numbers_of(offered), limits_of(numbers_of(known), quantile))
    elif strategy == "distance":
        offered, known = _shared(pool, presences, _names(coords), "coords")
        admitted &= _in_ring(offered, known, dist_min, dist_max, lonlat)
    if admitted.sum() < n:
        raise ts.TimesiftError(
            f"Only {admitted.sum()} rows of the pool qualify, and n={n}. Ask for fewer, or widen "
            "the pool or the strategy's limits."
        )
    rows = np.random.default_rng(seed).choice(np.flatnonzero(admitted), n, replace=False)
    drawn: pd.DataFrame = pool.iloc[np.sort(rows)]
    return drawn


def _names(given: ColumnNames | None) -> list[str]:
    if not given:
        return []
    return [given] if isinstance(given, str) else list(given)


def _shared(
    pool: pd.DataFrame, presences: pd.DataFrame, names: list[str], argument: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns that `argument` names, from each table."""
    if not names or not set(names) <= set(pool) & set(presences):
        raise ts.TimesiftError(
            f"Set `{argument}` to columns that the pool and the presences share."
        )
    return pool[names], presences[names]


def _is_presence(pool: pd.DataFrame, presences: pd.DataFrame) -> ts.Array:
    offered = pd.MultiIndex.from_frame(pool.astype(str))
    return offered.isin(pd.MultiIndex.from_frame(presences.astype(str)))


def _in_ring(
    pool: pd.DataFrame, presences: pd.DataFrame, least: float, most: float, lonlat: bool | None
) -> ts.Array:
    """Whether each row's distance from the nearest presence is within the limits."""
    offered, on_globe = points_of(pool, lonlat)
    known, _ = points_of(presences, lonlat)
    distance, _ = KDTree(known).query(offered)
    return np.asarray((distance >= chord(least, on_globe)) & (distance <= chord(most, on_globe)))
