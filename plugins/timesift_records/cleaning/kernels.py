"""Compiled passes over readings that lie unit by unit, each in `start[unit]:stop[unit]`."""

import numpy as np

from timesift_core.data import Array, kernel

_STEADY_STEPS = 8
_JITTER = 0.15


@kernel
def group_by_unit(codes: Array, start: Array, source: Array) -> Array:
    """A counting sort: the rows of each unit side by side, in their original order."""
    cursor = start.copy()
    grouped = np.empty(len(codes), source.dtype)
    for row in range(len(codes)):
        grouped[cursor[codes[row]]] = source[row]
        cursor[codes[row]] += 1
    return grouped


@kernel
def survey(time: Array, value: Array, start: Array, stop: Array) -> tuple[Array, Array]:
    """Per unit: counts of [backward steps, repeated times, blanks], and [lowest, highest]."""
    faults = np.zeros((len(start), 3), np.int64)
    extremes = np.empty((len(start), 2))
    for unit in range(len(start)):
        times, values = time[start[unit] : stop[unit]], value[start[unit] : stop[unit]]
        backward = repeated = blank = 0
        for i in range(len(times) - 1):
            backward += times[i + 1] < times[i]
            repeated += times[i + 1] == times[i]
        low, high = np.inf, -np.inf
        for reading in values:
            if abs(reading) < np.inf:
                low = reading if reading < low else low
                high = reading if reading > high else high
            else:
                blank += 1
        faults[unit, 0], faults[unit, 1], faults[unit, 2] = backward, repeated, blank
        extremes[unit, 0], extremes[unit, 1] = low, high
    return faults, extremes


@kernel
def compact(time: Array, value: Array) -> tuple[int, int, int, int, int]:
    """Squeeze blanks and repeats out of one unit's sorted readings, in place.

    Returns the number kept, the identical repeats, the instants with differing values (which are
    averaged), and the first and last of those.
    """
    kept = repeats = conflicts = first = last = 0
    i = 0
    while i < len(time):
        instant, begin = time[i], i
        total, distinct = 0.0, 0
        while i < len(time) and time[i] == instant:
            reading = value[i]
            if abs(reading) < np.inf:
                seen = False
                for earlier in range(max(begin, i - 64), i):
                    seen |= value[earlier] == reading
                repeats += seen
                distinct += not seen
                total += 0.0 if seen else reading
            i += 1
        if distinct > 1:
            first, last = first if conflicts else instant, instant
            conflicts += 1
        if distinct:
            time[kept], value[kept] = instant, total / distinct
            kept += 1
    return kept, repeats, conflicts, first, last


@kernel
def intervals(
    time: Array, value: Array, start: Array, stop: Array, day: int
) -> tuple[Array, Array]:
    """The logging interval in force at each reading, in days; 0 where a unit never settles.

    An interval takes over once it has held for several steps, so a missed reading changes no
    weight. Also gives each unit's [smallest step, largest step, longest flat run, its start].
    """
    weight = np.zeros(len(time), np.float32)
    facts = np.zeros((len(start), 4), np.int64)
    for unit in range(len(start)):
        times, values = time[start[unit] : stop[unit]], value[start[unit] : stop[unit]]
        weights = weight[start[unit] : stop[unit]]
        smallest = largest = flat = flat_start = level_from = 0
        run_from = run_step = filled = 0
        current = 0.0
        for i in range(len(times) - 1):
            step = times[i + 1] - times[i]
            if step != run_step:
                smallest = step if smallest == 0 or step < smallest else smallest
                largest = max(largest, step)
                if abs(step - run_step) > _JITTER * run_step:
                    run_from, run_step = i, step
            if i + 1 - run_from == _STEADY_STEPS:
                steady = (times[i + 1] - times[run_from]) / _STEADY_STEPS
                if abs(steady - current) > _JITTER * current:
                    if current:
                        weights[filled:run_from] = current / day
                        filled = run_from
                    current = steady
            if values[i + 1] != values[i]:
                level_from = i + 1
            elif times[i + 1] - times[level_from] > flat:
                flat, flat_start = times[i + 1] - times[level_from], times[level_from]
        weights[filled:] = current / day
        facts[unit, 0], facts[unit, 1] = smallest, largest
        facts[unit, 2], facts[unit, 3] = flat, flat_start
    return weight, facts


@kernel
def locate(time: Array, start: Array, stop: Array, edges: Array) -> Array:
    """[row, edge] position of each row's first reading at or after the edge."""
    found = np.empty(edges.shape, np.int64)
    for row in range(len(start)):
        at, end = start[row], stop[row]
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
    return found


@kernel
def summarise(value: Array, weight: Array, start: Array, stop: Array) -> Array:
    """Rows of total weight, weighted mean, sum, minimum and maximum; a column per stretch."""
    out = np.empty((5, len(start)))
    for at in range(len(start)):
        values, weights = value[start[at] : stop[at]], weight[start[at] : stop[at]]
        total = weighted = plain = 0.0
        low, high = np.inf, -np.inf
        for i in range(len(values)):
            reading = values[i]
            total += weights[i]
            weighted += weights[i] * reading
            plain += reading
            low = reading if reading < low else low
            high = reading if reading > high else high
        if len(values) == 0:
            plain = low = high = np.nan
        # A constant bin keeps its value exactly, so that learners see it as constant.
        out[0, at], out[1, at] = total, low if low == high else weighted / total
        out[2, at], out[3, at], out[4, at] = plain, low, high
    return out


@kernel
def track_offsets(grid: Array, rate: float) -> Array:
    """Split [slot, unit] readings, in time order, into a common course and running offsets.

    Returns the course, NaN where no unit read, and overwrites `grid` with the offsets.
    """
    slots, units = grid.shape
    common, offset, seen = np.full(slots, np.nan), np.full(units, np.nan), np.zeros(units)
    for slot in range(slots):
        total = known = plain = present = 0.0
        for unit in range(units):
            if grid[slot, unit] == grid[slot, unit]:
                plain, present = plain + grid[slot, unit], present + 1
                if seen[unit]:
                    total, known = total + grid[slot, unit] - offset[unit], known + 1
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
