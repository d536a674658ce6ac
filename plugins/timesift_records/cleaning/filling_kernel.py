"""The compiled pass behind the estimates that fill gaps."""

import numpy as np

from timesift_core.data import Array, kernel


@kernel
def track_offsets(grid: Array, rate: float) -> Array:
    """Split [slot, unit] readings, in time order, into a common course and running offsets.

    Returns the course, NaN where no unit read, and overwrites `grid` with the offsets.
    """
    slots, units = grid.shape
    common = np.full(slots, np.nan)
    offset = np.full(units, np.nan)
    seen = np.zeros(units)
    for slot in range(slots):
        plain = 0.0
        present = 0.0
        total = 0.0
        known = 0.0
        for unit in range(units):
            if grid[slot, unit] == grid[slot, unit]:
                plain += grid[slot, unit]
                present += 1
                if seen[unit]:
                    total = total + grid[slot, unit] - offset[unit]
                    known += 1
        if present:
            common[slot] = total / known if known else plain / present
        for unit in range(units):
            if grid[slot, unit] == grid[slot, unit]:
                seen[unit] += 1
                before = offset[unit] if seen[unit] > 1 else 0.0
                share = min(1.0, max(rate, 1 / seen[unit]))
                offset[unit] = before + share * (grid[slot, unit] - common[slot] - before)
            grid[slot, unit] = offset[unit]
    return common
