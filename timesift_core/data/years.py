"""Which year a date belongs to, where a field season may run over New Year."""

import numpy as np
import pandas as pd

from timesift_core.data.arrays import Array

_BREAK_DAYS = 60
"""A stretch of the year without targets is the break between two seasons if it is this long."""


def year_cut(dates: Array) -> int:
    """The day of the year, from 0, on which these dates' years begin."""
    days = np.unique(pd.DatetimeIndex(dates).day_of_year) - 1
    gaps = np.diff(days)
    over_new_year = days[0] + 365 - days[-1]
    if gaps.max(initial=0) < max(_BREAK_DAYS, 2 * over_new_year):
        return 0
    return int(days[gaps.argmax()] + gaps.max() // 2)


def year_labels(dates: Array, cut: int) -> Array:
    """Such as "2008", or "2008/2009" for years that begin on a later day."""
    years = (dates.astype("M8[D]") - np.timedelta64(cut, "D")).astype("M8[Y]").astype(int) + 1970
    seen, codes = np.unique(years, return_inverse=True)
    return np.array([f"{year}/{year + 1}" if cut else str(year) for year in seen])[codes]
