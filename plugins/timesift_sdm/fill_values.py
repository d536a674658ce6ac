"""Finds the codes that a layer holds in place of missing values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy import xarray as xr

import timesift_core as ts
from timesift_sdm.grid_layers import VALUES_AT_ONCE, tiles

_SAMPLE = 100_000
_EXTREMES = 32
_SMALLEST_MASK = 99


class RealValues(NamedTuple):
    """What a layer's values can be: from `low` to `high`, or one of the run's `categories`."""

    low: float
    high: float
    categories: ts.Array

    def codes_in(self, values: ts.Array) -> ts.Array:
        """A mask of the values that cannot be real."""
        outside = (values < np.float64(self.low)) | (values > np.float64(self.high))
        if len(self.categories):
            outside &= ~np.isin(values, self.categories)
        return np.asarray(outside)


def real_values(layer: xr.DataArray, categories: Sequence[str] | None) -> RealValues:
    """Judges the layer as a whole, so that a cell's fate does not depend on its chunk."""
    low, high = ts.sensible_range(_with_masks_thinned(_sample(layer)))
    known = pd.to_numeric(pd.Series(categories or [], dtype=object), errors="coerce")
    return RealValues(low, high, known.to_numpy(float))


def _sample(layer: xr.DataArray) -> ts.Array:
    """Some of the layer's values, and its extremes: a rare code would escape a mere sample."""
    rng = np.random.default_rng(0)
    share = _SAMPLE / max(layer.size, 1)
    drawn = []
    ends = np.empty(0)
    for tile in tiles(layer.shape, VALUES_AT_ONCE):
        values = layer[tile].to_numpy().ravel()
        values = values[np.isfinite(values)]
        count = int(np.ceil(share * len(values)))
        drawn.append(values if share >= 1 else rng.choice(values, count))
        if len(ends) == 2 * _EXTREMES:
            values = values[(values < ends[_EXTREMES - 1]) | (values > ends[_EXTREMES])]
        ends = np.union1d(ends, np.unique(values))
        ends = np.union1d(ends[:_EXTREMES], ends[-_EXTREMES:])
    sample = np.concatenate([np.empty(0), *drawn])
    return np.concatenate([sample, np.setdiff1d(ends, sample)])


def _with_masks_thinned(sample: ts.Array) -> ts.Array:
    """The code for the sea may fill most of a map, and would then pass for its usual value."""
    if not len(sample):
        return sample
    distinct, counts = np.unique(sample, return_counts=True)
    commonest = counts.argmax()
    others = len(sample) - counts[commonest]
    if others and abs(distinct[commonest]) >= _SMALLEST_MASK:
        counts[commonest] = min(counts[commonest], others)
    return np.repeat(distinct, counts)
