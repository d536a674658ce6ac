"""Permutations of the responses that keep them as alike within groups as they were."""

from collections.abc import Sequence

import numpy as np

from timesift_core.data.arrays import Array
from timesift_core.data.groupings import codes_of, combined

_FEWEST_SWAPPED = 4


def permuted_rows(
    ways: Sequence[Array], strata: Array, rng: np.random.Generator, draws: int
) -> Array:
    """[draw, unit] position of the unit whose responses each unit takes.

    Groups swap whole with others of their size, or of the nearest sizes where theirs is rare; rows
    are then cut or repeated to fit. Crossed groupings swap each on its own. Where a combination
    was never observed, a unit takes a row from the right group of the coarsest grouping.

    Args:
        ways: Each unit's group, from 0, in each of the crossed groupings.
        strata: A code per unit. No response leaves its stratum.
    """
    rows = _donors([strata], [np.tile(strata, (draws, 1))], rng)
    ways = sorted(ways, key=np.max)
    givers = [_givers(way, strata, rng, draws)[:, way] for way in ways]
    for depth in range(1, len(ways) + 1):
        found = _donors(
            [strata, *ways[:depth]], [np.tile(strata, (draws, 1)), *givers[:depth]], rng
        )
        rows = np.where(found < 0, rows, found)
    return rows


def _givers(way: Array, strata: Array, rng: np.random.Generator, draws: int) -> Array:
    """[draw, group] group whose responses each group takes."""
    sizes = np.bincount(way)
    home = np.empty(len(sizes), int)
    home[way] = strata
    if (home[way] != strata).any():  # the groups cross the strata
        home[:] = 0
    pool = np.empty(len(sizes), int)
    for stratum in np.unique(home):
        pool[home == stratum] = _pools(sizes[home == stratum])
    pool = combined(home, pool)
    givers = np.empty((draws, len(sizes)), int)
    givers[:, pool.argsort(kind="stable")] = (pool + rng.random(givers.shape)).argsort(axis=1)
    return givers


def _pools(sizes: Array) -> Array:
    """Each group's pool: one per size, with rare sizes joined."""
    pool = np.empty(len(sizes), int)
    current = members = 0
    for size, count in zip(*np.unique(sizes, return_counts=True)):
        if min(members, (sizes >= size).sum()) >= _FEWEST_SWAPPED:
            current += 1
            members = 0
        pool[sizes == size] = current
        members += count
    return pool


def _donors(own: Sequence[Array], wanted: Sequence[Array], rng: np.random.Generator) -> Array:
    """[draw, unit] a unit whose `own` codes are those that are `wanted`; -1 where there is none."""
    shape = [each.max() + 1 for each in own]
    key = np.ravel_multi_index(own, shape)
    asked = np.ravel_multi_index(wanted, shape)
    keys, sizes = np.unique(key, return_counts=True)
    starts = sizes.cumsum() - sizes
    cell = codes_of(key)
    rank = cell.argsort(kind="stable").argsort() - starts[cell]
    shuffled = (cell + rng.random(asked.shape)).argsort(axis=1)
    giver = np.searchsorted(keys, asked).clip(max=len(keys) - 1)
    donors = np.take_along_axis(shuffled, starts[giver] + rank % sizes[giver], axis=1)
    return np.where(keys[giver] == asked, donors, -1)
