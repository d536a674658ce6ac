"""Kernels that lay windows over a record."""

import numpy as np
from numba.extending import register_jitable

import timesift_core as ts


@register_jitable
def _sum_of_squares(row: ts.Array) -> np.float32:
    total = np.float32(0)
    for i in range(len(row)):
        total += row[i] * row[i]
    return total


@register_jitable
def _take_out(covariates: ts.Array, row: ts.Array, shares: ts.Array) -> None:
    """Subtract from `row` what each covariate explains of it, and write how much to `shares`."""
    for component in range(len(covariates)):
        share = np.float32(0)
        for i in range(len(row)):
            share += row[i] * covariates[component, i]
        share /= np.float32(len(row))
        shares[component] = share
        for i in range(len(row)):
            row[i] -= share * covariates[component, i]


@ts.lean_kernel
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
    out: tuple[ts.Array, ts.Array, ts.Array, ts.Array],
) -> None:
    """Fill in `values`, `overlap`, `sd` and `square_sd` of `Candidates`. A flat window stays 0."""
    units = columns.shape[1]
    limit = np.float32(clip * clip)
    values, overlap, sd, square_sd = out
    for at in range(len(first)):
        row = values[at]
        for step in range(length[at]):
            tap = taps[first_tap[at] + step]
            column = first[at] + step
            for i in range(units):
                row[i] += tap * columns[column, i]
        before = _sum_of_squares(row)
        if relative[at]:
            _take_out(covariates, row, overlap[at])
        after = _sum_of_squares(row)
        sd[at] = np.sqrt(after / units) if after > 1e-7 * before else np.inf
        factor = np.float32(1 / sd[at])
        for i in range(units):
            row[i] *= factor
        if curved[at]:
            total = squares = np.float32(0)
            for i in range(units):
                row[i] = min(row[i] * row[i], limit)
                total += row[i]
                squares += row[i] * row[i]
            variance = squares / units - (total / units) ** 2
            square_sd[at] = np.sqrt(variance) if variance > 1e-4 else np.inf
            centre = np.float32(total / units)
            factor = np.float32(1 / square_sd[at])
            for i in range(units):
                row[i] = (row[i] - centre) * factor


@ts.lean_kernel
def spread(
    amounts: ts.Array,
    first: ts.Array,
    length: ts.Array,
    first_tap: ts.Array,
    taps: ts.Array,
    total: ts.Array,
) -> None:
    """Add to the record's columns in `total` each window's taps, times its amount."""
    for at in range(len(amounts)):
        if amounts[at] != 0:
            for step in range(length[at]):
                total[first[at] + step] += amounts[at] * taps[first_tap[at] + step]
