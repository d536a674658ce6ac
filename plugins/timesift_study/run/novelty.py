"""Which new units lie outside what a model was trained on."""

from collections.abc import Sequence

import numpy as np

from timesift_core.data import Array, TimesiftMatrix


def _excess(trained: TimesiftMatrix, x: TimesiftMatrix) -> Array:
    """[unit, column] distance outside each column's training range, in widths of that range."""
    known, table = trained.flat(), x.flat()
    low, high = known.min(axis=0), known.max(axis=0)
    width = np.maximum(high - low, 1e-9 * (1 + np.abs(high)))
    return np.asarray(np.maximum(low - table, table - high).clip(0) / width)


def novelty(pairs: Sequence[tuple[TimesiftMatrix, TimesiftMatrix]]) -> tuple[Array, Array]:
    """Over (trained, new) matrices: each unit's largest share of columns outside the range, and
    whether it is clearly outside. Some new value always tops a sample's by a little."""
    shares, clear = [], []
    for trained, x in pairs:
        beyond = _excess(trained, x)
        static = beyond[:, beyond.shape[1] - len(x.static_names) :]
        shares.append((beyond > 0).mean(axis=1))
        clear += [
            (beyond > 0.1).mean(axis=1) > 0.25,
            (beyond > 1).mean(axis=1) > 0.02,
            (static > 0.25).any(axis=1),
        ]
    return np.max(shares, axis=0), np.max(clear, axis=0)
