"""Compiled passes that sort, tidy and weigh readings; a unit's lie in `start[unit]:stop[unit]`."""

import numpy as np

from timesift_core.data import Array, lean_kernel

_STEADY_STEPS = 8
_JITTER = 0.15


@lean_kernel
def group_by_unit(codes: Array, cursor: Array, source: Array, grouped: Array) -> None:
    """A counting sort: each unit's rows side by side from its `cursor`, in their original order."""
    for row in range(len(codes)):
        grouped[cursor[codes[row]]] = source[row]
        cursor[codes[row]] += 1


@lean_kernel
def survey(
    time: Array, value: Array, start: Array, stop: Array, flags: Array, extremes: Array
) -> None:
    """Per unit: flags for time that runs backward and for repeats or blanks, and its extremes."""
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
        flags[unit, 0] = backward > 0
        flags[unit, 1] = repeated + blank > 0
        extremes[unit, 0], extremes[unit, 1] = low, high


@lean_kernel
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


@lean_kernel
def intervals(
    time: Array, value: Array, start: Array, stop: Array, day: int, weight: Array, pace: Array
) -> None:
    """Write the logging interval in force at each reading, in days; 0 where a unit never settles.

    An interval takes over once it has held for several steps, so a missed reading changes no
    weight. The same pass fills each unit's row of `pace` with the fields of `Pace`.
    """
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
        pace[unit, 0] = smallest
        pace[unit, 1] = largest
        pace[unit, 2] = flat
        pace[unit, 3] = flat_from
