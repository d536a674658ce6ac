"""Kernels that grow and read a forest. Columns are ranked once, so no node ever sorts."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import register_jitable

import timesift_core as ts

MIXED = -1
"""The value of a leaf that holds several classes."""


class Ranked(NamedTuple):
    """A table and the order of each of its columns."""

    columns: ts.Array  # [column, unit] values
    order: ts.Array  # [column, position] units
    rank: ts.Array  # [column, unit] positions


@register_jitable
def _leaf(
    columns: ts.Array, unit: int, node: int, column: ts.Array, number: ts.Array, left: ts.Array
) -> float:
    while column[node] >= 0:
        node = left[node] + (columns[column[node], unit] > number[node])
    return float(number[node])


@ts.kernel
def predict(
    columns: ts.Array, roots: ts.Array, column: ts.Array, number: ts.Array, left: ts.Array
) -> ts.Array:
    total = np.zeros(columns.shape[1])
    for root in roots:
        for unit in range(len(total)):
            total[unit] += _leaf(columns, unit, root, column, number, left)
    return total / len(roots)


@ts.kernel
def out_of_bag(
    columns: ts.Array,
    draws: ts.Array,
    roots: ts.Array,
    column: ts.Array,
    number: ts.Array,
    left: ts.Array,
) -> ts.Array:
    """Each unit's mean over the trees that did not draw it; NaN if all did."""
    total = np.zeros(columns.shape[1])
    trees = np.zeros(columns.shape[1])
    for tree, root in enumerate(roots):
        for unit in range(len(total)):
            if draws[tree, unit] == 0:
                total[unit] += _leaf(columns, unit, root, column, number, left)
                trees[unit] += 1
    return total / trees


@ts.kernel
def predict_shares(
    columns: ts.Array,
    shares: ts.Array,
    roots: ts.Array,
    column: ts.Array,
    number: ts.Array,
    left: ts.Array,
) -> ts.Array:
    """[unit, class]: the mean of the rows of `shares` that a unit's leaves name."""
    total = np.zeros((columns.shape[1], shares.shape[1]))
    for root in roots:
        for unit in range(len(total)):
            row = int(_leaf(columns, unit, root, column, number, left))
            for label in range(shares.shape[1]):
                total[unit, label] += shares[row, label]
    return total / len(roots)


@ts.kernel
def tally(
    columns: ts.Array,
    draws: ts.Array,
    labels: ts.Array,
    counts: ts.Array,
    roots: ts.Array,
    column: ts.Array,
    number: ts.Array,
    left: ts.Array,
) -> None:
    """Add each drawn unit to its class, in the row of `counts` that its leaf names."""
    for tree, root in enumerate(roots):
        for unit in range(len(labels)):
            if draws[tree, unit] > 0:
                row = int(_leaf(columns, unit, root, column, number, left))
                counts[row, labels[unit]] += draws[tree, unit]


@register_jitable
def _best_split(
    ranked: Ranked,
    tried: ts.Array,
    units: ts.Array,
    mass: ts.Array,
    moment: ts.Array,
    marks: ts.Array,
) -> tuple[int, float]:
    """The column and threshold that lower the squared error most; column -1 if none varies.

    The node's units are marked in a bit set by rank, and read back in that order.
    """
    columns, order, rank = ranked
    total_mass = total_moment = 0.0
    for unit in units:
        total_mass += mass[unit]
        total_moment += moment[unit]
    one = np.uint64(1)
    best_gain = -1.0  # over `best_scale`: fractions are compared without dividing
    best_scale = 1.0
    chosen = -1
    threshold = 0.0
    for candidate in tried:
        for unit in units:
            position = rank[candidate, unit]
            marks[position >> np.uint32(6)] |= one << np.uint64(position & np.uint32(63))
        below_mass = below_moment = 0.0
        last = np.float32(np.inf)
        for word in range(len(marks)):
            bits = marks[word]
            marks[word] = 0
            while bits:
                unit = order[candidate, np.uint64(64 * word) + trailing_zeros(bits)]
                bits &= bits - one
                value = columns[candidate, unit]
                gain = (below_moment * total_mass - total_moment * below_mass) ** 2
                scale = below_mass * (total_mass - below_mass)
                if gain * best_scale > best_gain * scale and value > last:
                    best_gain = gain
                    best_scale = scale
                    chosen = candidate
                    threshold = (np.float64(last) + np.float64(value)) / 2
                below_mass += mass[unit]
                below_moment += moment[unit]
                last = value
    return chosen, threshold


@register_jitable
def _best_class_split(
    ranked: Ranked,
    tried: ts.Array,
    units: ts.Array,
    mass: ts.Array,
    y: ts.Array,
    classes: int,
    marks: ts.Array,
) -> tuple[int, float]:
    """`_best_split` for the Gini index. A unit that changes sides changes one class's square."""
    columns, order, rank = ranked
    total = np.zeros(classes)
    below = np.zeros(classes)
    for unit in units:
        total[int(y[unit])] += mass[unit]
    total_mass = total.sum()
    total_squares = np.square(total).sum()
    one = np.uint64(1)
    best_gain = -1.0
    best_scale = 1.0
    chosen = -1
    threshold = 0.0
    for candidate in tried:
        for unit in units:  # as in `_best_split`; a shared kernel costs 5% of a fit
            position = rank[candidate, unit]
            marks[position >> np.uint32(6)] |= one << np.uint64(position & np.uint32(63))
        below[:] = 0
        below_mass = below_squares = 0.0
        above_squares = total_squares
        last = np.float32(np.inf)
        for word in range(len(marks)):
            bits = marks[word]
            marks[word] = 0
            while bits:
                unit = order[candidate, np.uint64(64 * word) + trailing_zeros(bits)]
                bits &= bits - one
                value = columns[candidate, unit]
                gain = below_squares * (total_mass - below_mass) + above_squares * below_mass
                scale = below_mass * (total_mass - below_mass)
                if gain * best_scale > best_gain * scale and value > last:
                    best_gain = gain
                    best_scale = scale
                    chosen = candidate
                    threshold = (np.float64(last) + np.float64(value)) / 2
                label = int(y[unit])
                below_squares += mass[unit] * (2 * below[label] + mass[unit])
                above_squares -= mass[unit] * (2 * (total[label] - below[label]) - mass[unit])
                below[label] += mass[unit]
                below_mass += mass[unit]
                last = value
    return chosen, threshold


@register_jitable
def _summarise(units: ts.Array, y: ts.Array, mass: ts.Array) -> tuple[float, float, bool]:
    """A node's size, its mean response, and whether the response varies in it."""
    size = total = 0.0
    varies = False
    for at in range(len(units)):
        size += mass[units[at]]
        total += mass[units[at]] * y[units[at]]
        varies |= y[units[at]] != y[units[0]]
    return size, total / size, varies


@register_jitable
def _partition(units: ts.Array, values: ts.Array, threshold: float) -> int:
    """Move the units at or below the threshold to the front, and count them."""
    below = 0
    for at in range(len(units)):
        if values[units[at]] <= threshold:
            units[at], units[below] = units[below], units[at]
            below += 1
    return below


@ts.kernel
def grow(
    ranked: Ranked,
    y: ts.Array,
    classes: int | None,
    draws: ts.Array,
    mtry: int,
    min_node: int,
    rng: np.random.Generator,
) -> tuple[ts.Array, ts.Array, ts.Array, ts.Array]:
    """A tree per row of `draws`, which counts how often each unit was drawn.

    Returns `roots`, `column`, `number` and `left` of `Trees`. With `classes`, `y` holds their
    numbers, and so does each leaf, or `MIXED`. With None, numba compiles nothing for them.
    """
    count = len(y)
    roots = np.empty(len(draws), np.int32)
    column = np.empty(2 * count * len(draws), np.int32)
    number = np.empty(len(column))
    left = np.zeros(len(column), np.int32)
    units = np.empty(count, np.uint32)
    spans = np.empty((2 * count, 2), np.int64)  # per node of one tree, its stretch of `units`
    moment = np.empty(count)
    marks = np.zeros(count // 64 + 1, np.uint64)
    candidates = np.arange(len(ranked.columns))
    level = y.mean()
    made = 0
    for tree in range(len(draws)):
        mass = draws[tree]
        drawn = 0
        for unit in range(count):
            moment[unit] = mass[unit] * (y[unit] - level)
            units[drawn] = unit
            drawn += mass[unit] > 0  # no branch, which would be mispredicted
        root = node = roots[tree] = made
        spans[0] = 0, drawn
        made += 1
        while node < made:
            start, stop = spans[node - root]
            own = units[start:stop]
            size, number[node], varies = _summarise(own, y, mass)
            column[node] = -1
            if classes is not None and varies:
                number[node] = MIXED
            if varies and size >= 2 * min_node:
                for at in range(mtry):
                    other = at + int(rng.random() * (len(candidates) - at))
                    candidates[at], candidates[other] = candidates[other], candidates[at]
                tried = candidates[:mtry]
                if classes is None:
                    split = _best_split(ranked, tried, own, mass, moment, marks)
                else:
                    split = _best_class_split(ranked, tried, own, mass, y, classes, marks)
                chosen, threshold = split
                if chosen >= 0:
                    middle = start + _partition(own, ranked.columns[chosen], threshold)
                    column[node] = chosen
                    number[node] = threshold
                    left[node] = made
                    spans[made - root] = start, middle
                    spans[made - root + 1] = middle, stop
                    made += 2
            node += 1
    return roots, column[:made].copy(), number[:made].copy(), left[:made].copy()
