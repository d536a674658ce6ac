"""Values that lie so far from a column's others that they are likely codes, not measurements."""

import re

import numpy as np

from timesift_core.data.arrays import Array

_FILL_VALUES = 1e19
_MOST_CODES = 4
_FEWEST_VALUES = 8
_LOWEST_REAL = -90.0
"""No air is colder, and the codes that loggers use lie below."""
_SMALLEST_LEAP = 90.0
_HUGE_LEAP = 1e5
_CODE_DIGITS = r"9{3,}|8{3,}|32767|65535|[67]999"


def sensible_range(values: Array) -> tuple[float, float]:
    """The range outside which a value of this column is absurd.

    A few distinct values may lie beyond a gap that dwarfs the spread of the rest. Rain, light and
    other amounts that are skewed away from zero may have any tail on that side, short of the huge.

    Returns:
        The lowest and the highest value that can be real.

    Examples:
        >>> ts.sensible_range(np.array([-127, *range(-5, 20)]))
        (-5.0, 1e+19)
    """
    real = values[np.abs(values) < _FILL_VALUES]
    if len(real) < _FEWEST_VALUES:
        return -_FILL_VALUES, _FILL_VALUES
    distinct = np.unique(real).astype(float)
    low, high = -_FILL_VALUES, _FILL_VALUES
    for codes in range(1, min(_MOST_CODES + 1, len(distinct))):
        # The other end may hold codes too, and must not count as spread.
        rest = distinct[codes:]
        bulk = rest[: max(1, len(rest) - _MOST_CODES * (len(rest) > 5 * _MOST_CODES))]
        gap = rest[0] - distinct[codes - 1]
        is_too_low = distinct[codes - 1] < _LOWEST_REAL and _leaps(gap, -bulk[::-1], -real, 0.75)
        is_dropout = gap > max(_SMALLEST_LEAP, 5 * np.ptp(bulk)) and (real < rest[0]).mean() < 0.05
        is_code = _spelt_as_a_code(-distinct[codes - 1]) and gap > max(50, 2 * np.ptp(bulk))
        is_below_none = rest[0] == 0 and gap > 5 and (real == 0).mean() > 0.25
        if is_too_low or is_dropout or is_code or (is_below_none and codes == 1):
            low = float(rest[0])
    distinct = distinct[distinct >= low]
    for codes in range(1, min(_MOST_CODES + 1, len(distinct))):
        rest = distinct[:-codes]
        gap = distinct[-codes] - rest[-1]
        is_code = _spelt_as_a_code(distinct[-codes]) and gap > max(50, 2 * np.ptp(rest))
        if is_code or (gap > _SMALLEST_LEAP and _leaps(gap, rest, real[real >= low], 5)):
            high = float(rest[-1])
    return low, high


def _spelt_as_a_code(value: float) -> bool:
    return bool(re.fullmatch(_CODE_DIGITS, f"{value:.7g}".replace(".", "").rstrip("0")))


def _leaps(gap: float, rest: Array, values: Array, spreads: float) -> bool:
    """Whether a gap above the sorted, distinct `rest` of the values is too wide to be real."""
    inside = values[(rest[0] <= values) & (values <= rest[-1])]
    if 4 * len(inside) < len(values):
        return False
    lowest, middle, highest = np.quantile(inside, [0.01, 0.5, 0.99])
    is_amount = rest[0] >= 0 and highest - middle >= 2 * (middle - lowest) and 3 * lowest <= highest
    if is_amount:
        return bool(gap > _HUGE_LEAP * max(rest[-1], 1))
    return bool(gap > max(spreads * (rest[-1] - rest[0]), rest[-1] / 2))
