"""Kernels that grow and read a forest. Columns are ranked once, so no node ever sorts."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

import timesift_core as ts


@ts.kernel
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
def _best_split(
    columns: ts.Array,
    order: ts.Array,
    rank: ts.Array,
    tried: ts.Array,
    units: ts.Array,
    mass: ts.Array,
    moment: ts.Array,
    marks: ts.Array,
) -> tuple[int, float]:
    """The column and threshold that lower the squared error most; column -1 if none varies.

    The node's units are marked in a bit set by rank, and read back in that order.
    """
    total_mass = total_moment = 0.0
    for unit in units:
        total_mass, total_moment = total_mass + mass[unit], total_moment + moment[unit]
    best, best_scale, chosen, threshold, one = -1.0, 1.0, -1, 0.0, np.uint64(1)
    for candidate in tried:
        for unit in units:
            position = rank[candidate, unit]
            marks[position >> np.uint32(6)] |= one << np.uint64(position & np.uint32(63))
        below = below_moment = 0.0
        last = np.float32(np.inf)
        for word in range(len(marks)):
            bits, marks[word] = marks[word], 0
            while bits:
                unit = order[candidate, np.uint64(64 * word) + trailing_zeros(bits)]
                bits &= bits - one
                value = columns[candidate, unit]
                gain = (below_moment * total_mass - total_moment * below) ** 2
                scale = below * (total_mass - below)
                if gain * best_scale > best * scale and value > last:
                    best, best_scale, chosen = gain, scale, candidate
                    threshold = (np.float64(last) + np.float64(value)) / 2
                below, below_moment, last = below + mass[unit], below_moment + moment[unit], value
    return chosen, threshold


@ts.kernel
def grow(
    columns: ts.Array,
    order: ts.Array,
    rank: ts.Array,
    y: ts.Array,
    draws: ts.Array,
    mtry: int,
    min_node: int,
    rng: np.random.Generator,
) -> tuple[ts.Array, ts.Array, ts.Array, ts.Array, ts.Array, ts.Array]:
    """A tree per row of `draws`, which counts how often each unit was drawn.

    Returns the roots, the nodes' columns, numbers and left children, and each unit's out-of-bag
    sum and count.
    """
    count, room = len(y), 2 * len(y) * len(draws)
    column, left, number = np.empty(room, np.int32), np.zeros(room, np.int32), np.empty(room)
    roots, spans = np.empty(len(draws), np.int32), np.empty((2 * count, 2), np.int64)
    units, candidates = np.empty(count, np.uint32), np.arange(len(columns))
    marks, moment = np.zeros(count // 64 + 1, np.uint64), np.empty(count)
    sums, counts, made, level = np.zeros(count), np.zeros(count), 0, y.mean()
    for index in range(len(draws)):
        mass, drawn = draws[index], 0
        for unit in range(count):
            moment[unit], units[drawn] = mass[unit] * (y[unit] - level), unit
            drawn += mass[unit] > 0
        root = node = roots[index] = made
        spans[0, 0], spans[0, 1], made = 0, drawn, made + 1
        while node < made:
            start, stop = spans[node - root, 0], spans[node - root, 1]
            size, total, varies = 0.0, 0.0, False
            for at in range(start, stop):
                size, total = size + mass[units[at]], total + mass[units[at]] * y[units[at]]
                varies |= y[units[at]] != y[units[start]]
            column[node], number[node] = -1, total / size
            if varies and size >= 2 * min_node:
                for at in range(mtry):
                    other = at + int(rng.random() * (len(candidates) - at))
                    candidates[at], candidates[other] = candidates[other], candidates[at]
                chosen, threshold = _best_split(
                    columns, order, rank, candidates[:mtry], units[start:stop], mass, moment, marks
                )
                if chosen >= 0:
                    middle = start
                    for at in range(start, stop):
                        if columns[chosen, units[at]] <= threshold:
                            units[at], units[middle] = units[middle], units[at]
                            middle += 1
                    column[node], number[node], left[node] = chosen, threshold, made
                    spans[made - root, 0], spans[made - root, 1] = start, middle
                    spans[made - root + 1, 0], spans[made - root + 1, 1] = middle, stop
                    made += 2
            node += 1
        for unit in range(count):
            if mass[unit] == 0:
                sums[unit] += _leaf(columns, unit, root, column, number, left)
                counts[unit] += 1
    return roots, column[:made].copy(), number[:made].copy(), left[:made].copy(), sums, counts
