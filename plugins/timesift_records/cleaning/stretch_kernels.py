"""Compiled passes that find and summarise stretches of readings."""

import numpy as np

from timesift_core.data import Array, lean_kernel


@lean_kernel
def locate(time: Array, start: Array, stop: Array, edges: Array, found: Array) -> None:
    """Write the [row, edge] position of each row's first reading at or after the edge."""
    for row in range(len(start)):
        at = start[row]
        end = stop[row]
        high = end
        while at < high:
            middle = (at + high) // 2
            if time[middle] < edges[row, 0]:
                at = middle + 1
            else:
                high = middle
        for column in range(edges.shape[1]):
            edge = edges[row, column]
            while at + 16 < end and time[at + 16] < edge:
                at += 16
            while at < end and time[at] < edge:
                at += 1
            found[row, column] = at


@lean_kernel
def summarise(
    value: Array, weight: Array, start: Array, stop: Array, first: int, past: int, rows: Array
) -> None:
    """Rows of total weight, weighted mean, sum, minimum and maximum, for these stretches."""
    covered, means, sums, lows, highs = rows[0], rows[1], rows[2], rows[3], rows[4]
    for at in range(first, past):
        values = value[start[at] : stop[at]]
        weights = weight[start[at] : stop[at]]
        total = 0.0
        weighted = 0.0
        plain = 0.0
        low, high = np.inf, -np.inf
        for i in range(len(values)):
            reading = values[i]
            total += weights[i]
            weighted += weights[i] * reading
            plain += reading
            low = reading if reading < low else low
            high = reading if reading > high else high
        if len(values) == 0:
            plain = np.nan
            low, high = np.nan, np.nan
        covered[at] = total
        # A constant bin keeps its value exactly, so that learners see it as constant.
        means[at] = low if low == high else weighted / total
        sums[at] = plain
        lows[at], highs[at] = low, high
