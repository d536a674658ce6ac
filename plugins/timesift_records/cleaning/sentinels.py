"""Codes that loggers and people write for a missing reading."""

from collections.abc import Sequence

import numpy as np

from timesift_core.data import Array

_NINES = (99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999)
SENTINELS = (*_NINES, 888.88, 8888, 6999, 7999, 32767, 32768, 65535)
"""Each may have either sign."""


def is_among(values: Array, codes: Sequence[float]) -> Array:
    """Compared in single precision, in which -999.9 is not the -999.9 that people type."""
    with np.errstate(over="ignore"):
        return np.isin(values.astype(np.float32), np.array(codes, np.float32))


def find_sentinels(values: Array, declared: Sequence[float]) -> Array:
    """Positions of the declared codes, and of the usual ones that lie far from real readings.

    The distance matters, as 999 is a code among temperatures and a reading among pressures.
    """
    suspect = is_among(np.abs(values), SENTINELS)
    coded = is_among(values, declared)
    real = values[~suspect & ~coded & np.isfinite(values)]
    if len(real):
        low, high = real.min(), real.max()
        margin = (high - low) / 2
        below = (values < low - margin) | ((values <= -999) & (low > -500))
        suspect &= below | (values > high + np.maximum(margin, 0.2 * np.abs(values)))
    # A real humidity of 99 can stand well above a dry unit's other readings.
    return np.flatnonzero(suspect & ~((values > 0) & (values < 100)) | coded)
