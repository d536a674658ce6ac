"""Parses TOMST rows in one compiled pass, as a folder of them holds millions."""

import numpy as np

import timesift_core as ts

_NEWLINE, _SPACE, _QUOTE, _COMMA, _MINUS, _POINT, _ZERO, _NINE = b'\n ",-.09'
_A, _P, _T = b"APT"
_TIME_FIELD, _FIRST_SENSOR, _SENSORS = 1, 3, 4


@ts.kernel
def _number(data: ts.Array, start: int, stop: int) -> float:
    """A decimal with either mark; NaN for a blank, and infinity for anything else."""
    digits, scale, sign, seen = 0.0, 0.0, 1.0, False
    for at in range(start, stop):
        byte = data[np.uint64(at)]  # unsigned, which spares the test for a negative index
        if _ZERO <= byte <= _NINE:
            digits, scale, seen = 10 * digits + (byte - _ZERO), 10 * scale, True
        elif byte in (_POINT, _COMMA) and scale == 0:
            scale = 1.0
        elif byte == _MINUS and not seen:
            sign = -1.0
        elif byte > _QUOTE:
            return np.inf
    return sign * digits / max(scale, 1.0) if seen else np.nan


@ts.kernel
def _clock(data: ts.Array, start: int, stop: int) -> tuple[int, int, int]:
    """Where the date's text starts and stops, and the second of the day; -1 if it is no time."""
    while start < stop and data[start] <= _QUOTE:
        start += 1
    split = start
    while split < stop and data[split] > _QUOTE and data[split] != _T:
        split += 1
    seconds, part, unit, half = 0, 0, 3600, 0
    for at in range(split, stop):
        byte = data[at]
        if _ZERO <= byte <= _NINE:
            part = 10 * part + (byte - _ZERO)
        elif byte == _NINE + 1:  # a colon
            seconds, part, unit = seconds + part * unit, 0, unit // 60
        elif byte & ~_SPACE in (_A, _P):
            half = byte & ~_SPACE
        elif byte in (_POINT, _MINUS, _MINUS - 2):  # fractions and offsets are not TOMST's
            return start, split, -1
    seconds += part * unit
    if half:
        seconds = seconds % 43_200 + 43_200 * (half == _P)
    return start, split, seconds if seconds <= 86_400 else -1


@ts.kernel
def parse(data: ts.Array, separator: int) -> tuple[ts.Array, ts.Array, ts.Array, int]:
    """Each row's [day's number, second of the day]; [sensor, row] values; each day's [start, stop]
    in `data`, which ends with a newline; and the first line that cannot be read, or 0."""
    room = 0
    for byte in data:
        room += byte == _NEWLINE
    times, values = np.empty((room, 2), np.int64), np.empty((_SENSORS, room))
    dates, ends = np.zeros((room, 2), np.int64), np.zeros(_FIRST_SENSOR + _SENSORS + 1, np.int64)
    rows = days = at = 0
    for line in range(1, room + 1):
        fields, quoted, filled = 0, False, False
        while True:
            byte, at = data[np.uint64(at)], at + 1
            quoted ^= byte == _QUOTE
            if byte == _NEWLINE or (byte == separator and not quoted):
                ends[min(fields, len(ends) - 1)], fields = at, fields + 1
                if byte == _NEWLINE:
                    break
            else:
                filled |= byte > _QUOTE
        if not filled:
            continue
        if fields < len(ends):
            return times[:rows], values[:, :rows], dates[:days], line
        start, stop, second = _clock(data, ends[_TIME_FIELD - 1], ends[_TIME_FIELD] - 1)
        sound = second >= 0
        for sensor in range(_SENSORS):
            field = _FIRST_SENSOR + sensor
            values[sensor, rows] = _number(data, ends[field - 1], ends[field] - 1)
            sound &= values[sensor, rows] != np.inf
        if not sound:
            return times[:rows], values[:, :rows], dates[:days], line
        last = dates[max(days - 1, 0), 0]
        same = days > 0 and dates[days - 1, 1] - last == stop - start
        for offset in range((stop - start) * same):
            same &= data[last + offset] == data[start + offset]
        if not same:
            dates[days, 0], dates[days, 1], days = start, stop, days + 1
        times[rows, 0], times[rows, 1], rows = days - 1, second, rows + 1
    return times[:rows], values[:, :rows], dates[:days], 0
