"""Groups plots into sites, which no fold may cut through."""

import numpy as np

import timesift_core as ts

_GAP = 2.0
"""Plots form sites where the links between sites are this many times any link within one."""


def _spanning_tree(points: ts.Array) -> tuple[ts.Array, ts.Array]:
    """For each point but the first, the point that it links to and the link's length.

    Prim's algorithm, which needs no matrix of all distances.
    """
    columns = np.ascontiguousarray(points.T)
    parent = np.zeros(len(points), int)
    squared = np.full(len(points), np.inf)
    waiting = np.ones(len(points), bool)
    newest = 0
    for _ in range(len(points) - 1):
        waiting[newest] = False
        to_newest = ((columns - columns[:, [newest]]) ** 2).sum(axis=0)
        closer = waiting & (to_newest < squared)
        parent[closer] = newest
        squared[closer] = to_newest[closer]
        newest = int(np.where(waiting, squared, np.inf).argmin())
    return parent[1:], np.sqrt(squared[1:])


def _components(links: ts.Array, units: int) -> ts.Array:
    """A label per plot, shared by those that the [link, 2] pairs connect."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    starts, ends = links.T
    graph = coo_array((np.ones(len(links)), (starts, ends)), shape=(units, units))
    _, labels = connected_components(graph, directed=False)
    return labels


def sites_of(points: ts.Array | None, sources: ts.Array | None, units: int, folds: int) -> ts.Array:
    """A site per plot. Plots share one if they share a logger or a place, or clearly cluster."""
    plots = np.arange(units)
    loggers = plots if sources is None else sources
    _, first_plot, logger = np.unique(loggers, return_index=True, return_inverse=True)
    by_logger = np.column_stack([plots, first_plot[logger]])
    if points is None:
        return _components(by_logger, units)
    parent, length = _spanning_tree(points)
    by_place = np.column_stack([plots[1:], parent])
    ordered = np.unique(length[length > 0])
    before_a_gap = ordered[:-1][ordered[1:] / ordered[:-1] > _GAP]
    # The coarsest clustering that still leaves enough sites, none of them overgrown.
    for limit in (*before_a_gap[::-1], 0.0):
        sites = _components(np.vstack([by_logger, by_place[length <= limit]]), units)
        if sites.max() + 1 >= folds and np.bincount(sites).max() <= 2 * units / folds:
            break
    return sites
