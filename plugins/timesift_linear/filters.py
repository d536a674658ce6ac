"""Kernels that lay windows over a record."""

import numpy as np

import timesift_core as ts


@ts.kernel
def windows(
    columns: ts.Array,
    covariates: ts.Array,
    first: ts.Array,
    length: ts.Array,
    first_tap: ts.Array,
    taps: ts.Array,
    relative: ts.Array,
    curved: ts.Array,
    clip: float,
) -> tuple[ts.Array, ts.Array, ts.Array]:
    """The fields `values`, `overlap` and `scale` of `Candidates`. A flat window is all zeros."""
    units, limit = columns.shape[1], np.float32(clip * clip)
    values = np.zeros((len(first), units), np.float32)
    overlap, scale = np.zeros((len(first), len(covariates))), np.ones((len(first), 3))
    for at in range(len(first)):
        row, before, after = values[at], np.float32(0), np.float32(0)
        for step in range(length[at]):
            tap, column = taps[first_tap[at] + step], first[at] + step
            for i in range(units):
                row[i] += tap * columns[column, i]
        for i in range(units):
            before += row[i] * row[i]
        for component in range(len(covariates) * relative[at]):
            share = np.float32(0)
            for i in range(units):
                share += row[i] * covariates[component, i]
            overlap[at, component] = share = share / np.float32(units)
            for i in range(units):
                row[i] -= share * covariates[component, i]
        for i in range(units):
            after += row[i] * row[i]
        scale[at, 0] = np.sqrt(after / units) if after > 1e-7 * before else np.inf
        factor, total, squares = np.float32(1 / scale[at, 0]), np.float32(0), np.float32(0)
        for i in range(units):
            row[i] *= factor
        if curved[at]:
            for i in range(units):
                row[i] = min(row[i] * row[i], limit)
                total, squares = total + row[i], squares + row[i] * row[i]
            variance = squares / units - (total / units) ** 2
            scale[at, 1], scale[at, 2] = (
                total / units,
                np.sqrt(variance) if variance > 1e-4 else np.inf,
            )
            centre, factor = np.float32(scale[at, 1]), np.float32(1 / scale[at, 2])
            for i in range(units):
                row[i] = (row[i] - centre) * factor
    return values, overlap, scale


@ts.kernel
def spread(
    amounts: ts.Array,
    first: ts.Array,
    length: ts.Array,
    first_tap: ts.Array,
    taps: ts.Array,
    width: int,
) -> ts.Array:
    total = np.zeros(width)
    for at in range(len(amounts)):
        if amounts[at] != 0:
            for step in range(length[at]):
                total[first[at] + step] += amounts[at] * taps[first_tap[at] + step]
    return total
