"""Which new units lie outside what a model was trained on."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from timesift_core.data import Array, TimesiftMatrix


class Novelty(NamedTuple):
    """Each unit's `share` of columns outside the training range, and whether it is `clear`ly so."""

    share: Array
    clear: Array


def novelty(trained: Mapping[str, TimesiftMatrix], new: Mapping[str, TimesiftMatrix]) -> Novelty:
    """The worst that each unit shows at any of the trained grains."""
    found = [_at_one_grain(trained[grain], new[grain]) for grain in trained]
    return Novelty(
        share=np.max([each.share for each in found], axis=0),
        clear=np.any([each.clear for each in found], axis=0),
    )


def _at_one_grain(trained: TimesiftMatrix, new: TimesiftMatrix) -> Novelty:
    excess = _excess(trained.flat(), new.flat())
    static = excess[:, new.n_columns - len(new.static_names) :]
    # Some new value always tops a sample's by a little, and that alone is no cause for a warning.
    many_outside = (excess > 0.1).mean(axis=1) > 0.25
    some_far_outside = (excess > 1).mean(axis=1) > 0.02
    static_outside = (static > 0.25).any(axis=1)
    return Novelty((excess > 0).mean(axis=1), many_outside | some_far_outside | static_outside)


def _excess(trained: Array, new: Array) -> Array:
    """[unit, column] distance outside each column's training range, in widths of that range."""
    low, high = trained.min(axis=0), trained.max(axis=0)
    width = np.maximum(high - low, 1e-9 * (1 + np.abs(high)))
    return np.asarray(np.maximum(low - new, new - high).clip(0) / width)
