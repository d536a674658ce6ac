"""Groups plots into sites, which no fold may cut through."""

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

import timesift_core as ts

_GAP = 2.0
"""Plots form sites where the links between sites are this many times any link within one."""
_LOCAL = 0.5
"""Groups lie in places if at most this share of the plots' scatter is within them."""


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
    starts, ends = links.T
    graph = coo_array((np.ones(len(links)), (starts, ends)), shape=(units, units))
    _, labels = connected_components(graph, directed=False)
    return labels


def local_and_crossed(
    points: ts.Array | None, targets: ts.Targets
) -> tuple[list[ts.Array], ts.Array | None]:
    """The groupings that lie in places, and the [plot, grouping] labels of those that do not.

    A year's plots are all over the map, so years cannot be kept whole by keeping regions whole.
    """
    ways = [] if targets.sources is None else [targets.sources]
    if targets.crossed is not None:
        ways += list(targets.crossed.T)
    if points is None:
        return ways[:1], targets.crossed
    is_local = [_is_local(points, labels) for labels in ways]
    crossed = [labels for labels, local in zip(ways, is_local) if not local]
    local_ways = [labels for labels, local in zip(ways, is_local) if local]
    return local_ways, np.column_stack(crossed) if crossed else None


def _is_local(points: ts.Array, labels: ts.Array) -> bool:
    group = np.unique(labels, return_inverse=True)[1]
    sizes = np.bincount(group)
    if len(sizes) == 1:
        return True
    centres = np.column_stack([np.bincount(group, column) / sizes for column in points.T])
    within = ((points - centres[group]) ** 2).sum() / (len(points) - len(sizes))
    return bool(within <= _LOCAL * points.var(axis=0, ddof=1).sum())


def sites_of(
    points: ts.Array | None, groupings: list[ts.Array], units: int, folds: int
) -> ts.Array:
    """A site per plot. Plots share one if they share a group or a place, or clearly cluster."""
    plots = np.arange(units)
    links = []
    for labels in groupings or [plots]:
        _, first_plot, group = np.unique(labels, return_index=True, return_inverse=True)
        links.append(np.column_stack([plots, first_plot[group]]))
    by_group = np.vstack(links)
    if points is None:
        return _components(by_group, units)
    parent, length = _spanning_tree(points)
    by_place = np.column_stack([plots[1:], parent])
    ordered = np.unique(length[length > 0])
    before_a_gap = ordered[:-1][ordered[1:] / ordered[:-1] > _GAP]
    # The coarsest clustering that still leaves enough sites, none of them overgrown.
    for limit in (*before_a_gap[::-1], 0.0):
        sites = _components(np.vstack([by_group, by_place[length <= limit]]), units)
        if sites.max() + 1 >= folds and np.bincount(sites).max() <= 2 * units / folds:
            break
    return sites
