"""Tells a midnight that was written as a bare date from a row that lost its clock."""

import numpy as np

import timesift_core as ts


def first_lost_clock(instants: ts.Array, is_bare: ts.Array) -> int | None:
    """The first row with a bare date that is not one of the logger's steps from a neighbour."""
    if is_bare.all() or not is_bare.any():
        return None
    gaps = np.diff(instants).astype(float)
    before = np.append(np.nan, gaps)
    after = np.append(gaps, np.nan)
    steps = gaps[~is_bare[:-1] & ~is_bare[1:] & (gaps > 0)]
    if len(steps):
        fits = np.isin(before, steps) | np.isin(after, steps) | ((before == after) & (after > 0))
    else:
        fits = ~((before <= 0) | (after <= 0))
    lost = is_bare & ~fits
    return int(lost.argmax()) if lost.any() else None
