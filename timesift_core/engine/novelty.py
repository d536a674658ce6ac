"""Which new units lie outside what a model was trained on."""

import numpy as np

from timesift_core.data.arrays import Array
from timesift_core.data.matrix import TimesiftMatrix


def excess(trained: TimesiftMatrix, x: TimesiftMatrix) -> Array:
    """[unit, column] distance outside each column's training range, in widths of that range."""
    known, table = trained.flat(), x.flat()
    low, high = known.min(axis=0), known.max(axis=0)
    width = np.maximum(high - low, 1e-9 * (1 + np.abs(high)))
    return np.asarray(np.maximum(low - table, table - high).clip(0) / width)


def outside_range(trained: TimesiftMatrix, x: TimesiftMatrix) -> Array:
    """Whether each unit is clearly outside: some new value always tops a sample's by a little."""
    beyond = excess(trained, x)
    static = beyond[:, beyond.shape[1] - len(x.static_names) :]
    return np.asarray(
        ((beyond > 0.1).mean(axis=1) > 0.25)
        | ((beyond > 1).mean(axis=1) > 0.02)
        | (static > 0.25).any(axis=1)
    )
