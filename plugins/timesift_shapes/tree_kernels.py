"""Kernels that grow and read extremely randomised trees.

A node tries a run of adjacent columns of a shuffled table. That is a random subset like any other,
but it lies together in memory, so all of its cuts are scored at once in vector registers.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

import timesift_core as ts


class Targets(NamedTuple):
    """What splits try to part. A unit's entries are `start[unit]:start[unit + 1]`, zeros left out.

    Attributes:
        amount: The entry's value times its unit's weight.
        kind: The same number for units whose targets are all the same.
    """

    start: ts.Array
    response: ts.Array
    amount: ts.Array
    weight: ts.Array
    kind: ts.Array
    responses: int


class Nodes(NamedTuple):
    """A unit goes to node `left` at or below the `threshold`, and else to the next.

    Each is [tree, node]. A leaf has column -1, and its number within its tree as `left`.
    """

    column: ts.Array
    threshold: ts.Array
    left: ts.Array


class _Scratch(NamedTuple):
    """A value for each column that a node tries; `sums` has a row of them for each response."""

    cut: ts.Array
    high: ts.Array
    goes_left: ts.Array
    size: ts.Array
    mass: ts.Array
    gain: ts.Array
    sums: ts.Array
    totals: ts.Array


@register_jitable
def _draw_cuts(
    table: ts.Array, first: int, units: ts.Array, draws: ts.Array, scratch: _Scratch
) -> None:
    low = scratch.cut
    high = scratch.high
    for at in range(len(low)):
        low[at] = np.inf
        high[at] = -np.inf
    for unit in units:
        for at in range(len(low)):
            value = table[unit, np.uint64(first + at)]
            low[at] = value if value < low[at] else low[at]
            high[at] = value if value > high[at] else high[at]
    for at in range(len(low)):
        low[at] += draws[at] * (high[at] - low[at])


@register_jitable
def _best_cut(
    table: ts.Array, first: int, units: ts.Array, targets: Targets, min_leaf: int, scratch: _Scratch
) -> int:
    """Which of the drawn cuts lowers the squared error most; -1 if each leaves too small a leaf."""
    cut, _, goes_left, size, mass, gain, sums, totals = scratch
    tried = len(cut)
    for at in range(tried):
        size[at] = mass[at] = gain[at] = 0
    total_mass = np.float32(0)
    for unit in units:
        weight = targets.weight[unit]
        total_mass += weight
        for at in range(tried):
            side = np.float32(table[unit, np.uint64(first + at)] <= cut[at])
            goes_left[at] = side
            size[at] += side
            mass[at] += side * weight
        for entry in range(targets.start[unit], targets.start[unit + 1]):
            response = targets.response[entry]
            amount = targets.amount[entry]
            totals[response] += amount
            for at in range(tried):
                sums[response, at] += goes_left[at] * amount
    for response in range(len(totals)):
        mean = totals[response] / total_mass
        totals[response] = 0
        for at in range(tried):
            excess = sums[response, at] - mean * mass[at]
            gain[at] += excess * excess
            sums[response, at] = 0
    best = -1
    most = np.float32(-1)
    for at in range(tried):
        own = gain[at] / (mass[at] * (total_mass - mass[at]))
        if (own > most) & (size[at] >= min_leaf) & (len(units) - size[at] >= min_leaf):
            best = at
            most = own
    return best


@register_jitable
def _varies(kind: ts.Array, units: ts.Array) -> bool:
    varies = False
    for unit in units:
        varies |= kind[unit] != kind[units[0]]
    return varies


@register_jitable
def _partition(table: ts.Array, column: int, threshold: float, units: ts.Array) -> int:
    """Move the units at or below the threshold to the front, and count them."""
    below = 0
    for at in range(len(units)):
        unit = units[at]
        units[at] = units[below]
        units[below] = unit
        below += table[unit, column] <= threshold  # no branch, which would be mispredicted
    return below


def grow(
    table: ts.Array,
    targets: Targets,
    min_leaf: int,
    draws: ts.Array,
    nodes: Nodes,
    leaf_of: ts.Array,
) -> int:
    """Fill `nodes`, and `leaf_of` with each unit's leaf. Returns the most nodes of any tree.

    Args:
        table: [unit, column], with as many of its first columns repeated as a node tries.
        draws: [tree, attempt, 1 + tried] numbers from 0 to 1: where a node's columns start, and
            where it cuts each.
    """
    tried = draws.shape[2] - 1
    cut, high, goes_left, size, mass, gain = np.zeros((6, tried), np.float32)
    sums = np.zeros((targets.responses, tried), np.float32)
    totals = np.zeros(targets.responses, np.float32)
    scratch = _Scratch(cut, high, goes_left, size, mass, gain, sums, totals)
    units = np.arange(len(table), dtype=np.uint32)
    spans = np.zeros((2, nodes.column.shape[1]), np.int64)
    return _grow(table, targets, min_leaf, draws, nodes, leaf_of, scratch, units, *spans)


@ts.lean_kernel
def _grow(
    table: ts.Array,
    targets: Targets,
    min_leaf: int,
    draws: ts.Array,
    nodes: Nodes,
    leaf_of: ts.Array,
    scratch: _Scratch,
    units: ts.Array,
    starts: ts.Array,
    stops: ts.Array,
) -> int:
    """A node's units lie side by side, in `units[starts[node] : stops[node]]`."""
    tried = len(scratch.cut)
    stops[0] = len(units)
    most = 1
    for tree in range(len(draws)):
        made = 1
        node = leaves = attempt = 0
        while node < made:
            own = units[starts[node] : stops[node]]
            best = first = -1
            if len(own) >= 2 * min_leaf and _varies(targets.kind, own):
                first = int(draws[tree, attempt, 0] * (table.shape[1] - tried))
                _draw_cuts(table, first, own, draws[tree, attempt, 1:], scratch)
                best = _best_cut(table, first, own, targets, min_leaf, scratch)
                attempt += 1
            if best < 0:
                nodes.left[tree, node] = leaves
                for unit in own:
                    leaf_of[tree, unit] = leaves
                leaves += 1
            else:
                nodes.column[tree, node] = first + best
                nodes.threshold[tree, node] = scratch.cut[best]
                nodes.left[tree, node] = made
                below = _partition(table, first + best, scratch.cut[best], own)
                starts[made] = starts[node]
                stops[made] = starts[made + 1] = starts[node] + below
                stops[made + 1] = stops[node]
                made += 2
            node += 1
        most = max(most, made)
    return most


def votes(
    table: ts.Array, nodes: Nodes, leaf_of: ts.Array, values: ts.Array, weights: ts.Array
) -> ts.Array:
    """For each row of the table, the sum over the trees of its leaf's weighted mean values."""
    total = np.zeros((len(table), values.shape[1]))
    sums = np.empty((nodes.column.shape[1], values.shape[1]))
    _vote(table, nodes, leaf_of, values, weights, sums, np.empty(len(sums)), total)
    return total


@ts.lean_kernel
def _vote(
    table: ts.Array,
    nodes: Nodes,
    leaf_of: ts.Array,
    values: ts.Array,
    weights: ts.Array,
    sums: ts.Array,
    mass: ts.Array,
    total: ts.Array,
) -> None:
    """`sums` and `mass` are room for those of one tree's leaves."""
    width = values.shape[1]
    for tree in range(len(leaf_of)):
        sums[:] = 0
        mass[:] = 0
        for unit in range(len(values)):
            leaf = leaf_of[tree, unit]
            mass[leaf] += weights[unit]
            for at in range(width):
                sums[leaf, at] += weights[unit] * values[unit, at]
        for row in range(len(table)):
            node = 0
            while nodes.column[tree, node] >= 0:
                above = table[row, nodes.column[tree, node]] > nodes.threshold[tree, node]
                node = nodes.left[tree, node] + above
            leaf = nodes.left[tree, node]
            share = 1 / mass[leaf]
            for at in range(width):
                total[row, at] += share * sums[leaf, at]
