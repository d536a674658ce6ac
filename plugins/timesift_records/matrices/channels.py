"""Channels that describe the calendar, and matrices bound channel by channel."""

from collections.abc import Sequence

import attrs
import numpy as np

from timesift_core.data import TimesiftError, TimesiftMatrix, as_list, check_choice, match_names
from timesift_records.files.zones import ONE_DAY, ONE_MONTH


def calendar_channels(x: TimesiftMatrix, cycles: str | Sequence[str] = ("year",)) -> TimesiftMatrix:
    """Channels that tell a learner where in the calendar each bin lies.

    Args:
        x: A matrix of a calendar grain.
        cycles: "year", "day", or both.

    Returns:
        The sine and cosine of each bin's midpoint within each cycle, the same for every unit.

    Examples:
        >>> x = ts.grain_matrix({"time": pd.date_range("2021-01-04", periods=3), "a": [1, 2, 3]})
        >>> ts.calendar_channels(x).channels
        ('year_sin', 'year_cos')
    """
    if x.bin_start is None or x.bin_days is None:
        raise TimesiftError(f"The bins of {x.grain!r} have no place in the calendar.")
    middle = x.bin_start + (x.bin_days * 43_200e6).astype("m8[us]")
    columns = {}
    for cycle in as_list(cycles):
        check_choice("cycle", cycle, ("year", "day"))
        if cycle == "day" and x.bin_days.min() > 0.9:
            raise TimesiftError("The day cycle needs bins shorter than a day.")
        whole = middle.astype("M8[Y]" if cycle == "year" else "M8[D]")
        length = 12 * ONE_MONTH if cycle == "year" else ONE_DAY
        opens, closes = whole.astype("M8[us]"), (whole + length).astype("M8[us]")
        angle = 2 * np.pi * ((middle - opens) / (closes - opens))
        columns.update({f"{cycle}_sin": np.sin(angle), f"{cycle}_cos": np.cos(angle)})
    values = np.tile(np.column_stack(list(columns.values())), (len(x.units), 1, 1))
    names = tuple(columns)
    return attrs.evolve(
        x, values=values, channels=names, fixed_channels=names, static=None, static_names=()
    )


def bind_channels(first: TimesiftMatrix, *others: TimesiftMatrix) -> TimesiftMatrix:
    """Put the channels of several matrices side by side.

    Args:
        first: Gives the order of the units, the name and any static predictors.
        others: Matrices with the same units and bins, and other channels.

    Returns:
        One matrix with the channels of all.

    Examples:
        >>> x = ts.grain_matrix({"time": pd.date_range("2021-01-04", periods=3), "a": [1, 2, 3]})
        >>> ts.bind_channels(x, ts.calendar_channels(x)).channels
        ('mean', 'year_sin', 'year_cos')
    """
    parts = [first]
    for other in others:
        if other.bins != first.bins:
            raise TimesiftError(
                f"{first.grain!r} and {other.grain!r} have different bins, so they cannot be bound."
            )
        parts.append(
            other.take(match_names(other.units, first.units, "a later matrix", "the first"))
        )
    channels = [name for part in parts for name in part.channels]
    match_names(channels, channels, "the bound matrix", "the bound matrix", "channel")
    return attrs.evolve(
        first,
        values=np.concatenate([part.values for part in parts], axis=2),
        channels=channels,
        sensors=tuple(name for part in parts for name in part.sensors or part.channels),
        fixed_channels=tuple(name for part in parts for name in part.fixed_channels),
    )
