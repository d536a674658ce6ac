"""Compiled passes that sort, tidy and weigh readings; a unit's lie in `start[unit]:stop[unit]`."""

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
def survey(time: Array, value: Array, start: Array, stop: Array) -> tuple[Array, Array, Array]:
    """Per unit: whether time runs backward, whether it has repeats or blanks, and its extremes."""
    unsorted = np.zeros(len(start), np.bool_)
    cluttered = np.zeros(len(start), np.bool_)
    extremes = np.empty((len(start), 2))
    for unit in range(len(start)):
        times = time[start[unit] : stop[unit]]
        backward = 0
        repeated = 0
        for i in range(len(times) - 1):
            backward += times[i + 1] < times[i]
            repeated += times[i + 1] == times[i]
        blank = 0
        low, high = np.inf, -np.inf
        for reading in value[start[unit] : stop[unit]]:
            if abs(reading) < np.inf:
                low = reading if reading < low else low
                high = reading if reading > high else high
            else:
                blank += 1
        unsorted[unit] = backward > 0
        cluttered[unit] = repeated + blank > 0
        extremes[unit, 0], extremes[unit, 1] = low, high
    return unsorted, cluttered, extremes


@kernel
def compact(time: Array, value: Array) -> tuple[int, int, int, int, int]:
    """Squeeze blanks and repeats out of one unit's sorted readings, in place.

    Returns the number kept, the identical repeats, the instants with differing values (which are
    averaged), and the first and last of those.
    """
    kept = 0
    repeats = 0
    conflicts = 0
    first, last = 0, 0
    i = 0
    while i < len(time):
        instant = time[i]
        begin = i
        total = 0.0
        distinct = 0
        while i < len(time) and time[i] == instant:
            reading = value[i]
            if abs(reading) < np.inf:
                seen = False
                for earlier in range(max(begin, i - 64), i):
                    seen |= value[earlier] == reading
                if seen:
                    repeats += 1
                else:
                    distinct += 1
                    total += reading
            i += 1
        if distinct > 1:
            if conflicts == 0:
                first = instant
            last = instant
            conflicts += 1
        if distinct:
            time[kept] = instant
            value[kept] = total / distinct
            kept += 1
    return kept, repeats, conflicts, first, last


@kernel
def intervals(
    time: Array, value: Array, start: Array, stop: Array, day: int
) -> tuple[Array, tuple[Array, Array, Array, Array]]:
    """The logging interval in force at each reading, in days; 0 where a unit never settles.

    An interval takes over once it has held for several steps, so a missed reading changes no
    weight. The same pass gives the fields of `Pace`.
    """
    weight = np.zeros(len(time), np.float32)
    smallest_step, largest_step, flat_length, flat_start = np.zeros((4, len(start)), np.int64)
    for unit in range(len(start)):
        times = time[start[unit] : stop[unit]]
        values = value[start[unit] : stop[unit]]
        weights = weight[start[unit] : stop[unit]]
        smallest, largest = 0, 0
        flat = 0
        flat_from = 0
        level_from = 0
        run_from = 0
        run_step = 0
        filled = 0
        current = 0.0
        for i in range(len(times) - 1):
            step = times[i + 1] - times[i]
            if step != run_step:
                smallest = step if smallest == 0 or step < smallest else smallest
                largest = max(largest, step)
                if abs(step - run_step) > _JITTER * run_step:
                    run_from = i
                    run_step = step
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
                flat_from = times[level_from]
                flat = times[i + 1] - flat_from
        weights[filled:] = current / day
        smallest_step[unit] = smallest
        largest_step[unit] = largest
        flat_length[unit] = flat
        flat_start[unit] = flat_from
    return weight, (smallest_step, largest_step, flat_length, flat_start)
