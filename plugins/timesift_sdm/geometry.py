"""Coordinates as points, and plots as sites."""

import re

import numpy as np
import pandas as pd

import timesift_core as ts

EARTH_KM = 6371.0088
_GAP = 2.0
"""Plots form sites where the links between sites are this many times any link within one."""


def numbers_of(table: pd.DataFrame) -> ts.Array:
    values = np.column_stack([ts.as_numbers(table[name]) for name in table.columns])
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise ts.TimesiftError(
            f"Column {table.columns[column]!r} is blank for {table.index[row]!r}. Fill it in."
        )
    return values


def east_then_north(table: pd.DataFrame) -> pd.DataFrame:
    first = str(table.columns[0]).lower()
    return table.iloc[:, ::-1] if re.search(r"(\b|_|decimal)lat|^north|^y$", first) else table


def points_of(table: pd.DataFrame, lonlat: bool | None) -> tuple[ts.Array, bool]:
    """Points whose straight distances order as the real ones do, and whether they are on a globe.

    Unless `lonlat` says, columns are degrees if they are named like longitude and latitude.
    """
    table = east_then_north(table)
    values = numbers_of(table)
    if lonlat is None:
        lonlat = bool(
            re.search(
                r"(\b|_|decimal)(lon|lng).*(\b|_|decimal)lat",
                " ".join(map(str, table.columns)).lower(),
            )
        )
    if not lonlat:
        return values, False
    if values.shape[1] != 2 or (np.abs(values).max(axis=0) > (360, 90)).any():
        raise ts.TimesiftError(
            f"{list(table.columns)} are not longitude and latitude in degrees. Set lonlat=False."
        )
    east, north = np.radians(values).T
    return EARTH_KM * np.c_[
        np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    ], True


def straight(distance: float, on_globe: bool) -> float:
    """The chord of a distance in kilometres along the globe."""
    return (
        2 * EARTH_KM * float(np.sin(min(distance / EARTH_KM, np.pi) / 2)) if on_globe else distance
    )


def _spanning_tree(points: ts.Array) -> tuple[ts.Array, ts.Array]:
    """For each point but the first, the point that it links to and the link's length."""
    columns, count = np.ascontiguousarray(points.T), len(points)
    parent, length, waiting = np.zeros(count, int), np.full(count, np.inf), np.ones(count, bool)
    newest = 0
    for _ in range(count - 1):
        waiting[newest] = False
        distance = ((columns - columns[:, [newest]]) ** 2).sum(axis=0)
        closer = waiting & (distance < length)
        parent[closer], length[closer] = newest, distance[closer]
        newest = int(np.where(waiting, length, np.inf).argmin())
    return parent[1:], np.sqrt(length[1:])


def sites_of(points: ts.Array | None, sources: ts.Array | None, units: int, folds: int) -> ts.Array:
    """A site per plot. Plots share one if they share a logger or a place, or clearly cluster."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    own = np.arange(units)
    _, first, logger = np.unique(
        own if sources is None else sources, return_index=True, return_inverse=True
    )

    def joined(a: ts.Array, b: ts.Array) -> ts.Array:
        links = (np.r_[own, a], np.r_[first[logger], b])
        return connected_components(
            coo_array((np.ones(len(links[0])), links), shape=(units, units)), False
        )[1]

    if points is None:
        return joined(own, own)
    parent, length = _spanning_tree(points)
    ordered = np.unique(length[length > 0])
    jumps = ordered[1:] / ordered[:-1]
    clear = np.flatnonzero(jumps > _GAP)
    # The coarsest clustering that still leaves enough sites, none of them overgrown.
    for limit in (*ordered[clear[::-1]], 0.0):
        sites = joined(own[1:][length <= limit], parent[length <= limit])
        if sites.max() + 1 >= folds and np.bincount(sites).max() <= 2 * units / folds:
            break
    return sites
