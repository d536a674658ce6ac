"""Time zones: the clock that bins follow, and the clock that naive times were written on."""

import datetime
import re
import zoneinfo

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from timesift_core.data import Array, TimesiftError

type ZoneLike = str | datetime.tzinfo
"""A name such as "Europe/Vienna", an offset such as "+01:00", or a zone itself."""

DAY = 86_400_000_000
"""Instants are microseconds since 1970 in UTC, or as written where there is no zone."""
ONE_DAY = np.timedelta64(1, "D")
ONE_MONTH = np.timedelta64(1, "M")


def as_zone(zone: ZoneLike | None) -> datetime.tzinfo | None:
    """Read a time zone.

    Args:
        zone: A name such as "Europe/Vienna", or an offset such as "+01:00".

    Returns:
        The zone, or None for None.

    Examples:
        >>> print(ts.as_zone("+1"))
        UTC+01:00
    """
    if zone is None or isinstance(zone, datetime.tzinfo):
        return zone
    if found := re.fullmatch(r"(?:UTC|GMT)?([+-])([01]?\d)(?::?([0-5]\d))?", str(zone)):
        offset = datetime.timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return datetime.timezone(-offset if found[1] == "-" else offset)
    try:
        return zoneinfo.ZoneInfo(str(zone))
    except KeyError, ValueError, OSError:
        raise TimesiftError(
            f"Unknown time zone {zone!r}. Give a name like 'Europe/Vienna' or an offset like "
            "'+01:00'."
        ) from None


def binning_zone(
    own: datetime.tzinfo | None, tz: ZoneLike | None, written_in: ZoneLike | None
) -> datetime.tzinfo | None:
    """The column's own zone, unless that is a mere offset and `tz` names one."""
    asked = as_zone(tz)
    named = own is not None and own.utcoffset(None) is None
    if named and asked is not None and str(own) != str(asked):
        raise TimesiftError(
            f"The time column is in {own}, but tz={str(tz)!r}. Drop `tz`, or convert the column."
        )
    return asked or own or as_zone(written_in)


def to_instants(times: pd.DatetimeIndex) -> Array:
    naive = times if times.tz is None else times.tz_convert(None)
    return naive.to_numpy().astype("M8[us]", copy=False).view(np.int64)


def to_clock(instants: ArrayLike, zone: datetime.tzinfo | None) -> Array:
    """What the local clock showed at each instant, as naive datetimes."""
    moments = np.asarray(instants, np.int64).view("M8[us]")
    if zone is None:
        return moments
    local = pd.DatetimeIndex(moments.ravel(), tz="UTC").tz_convert(zone).tz_localize(None)
    return local.to_numpy().reshape(moments.shape)


def from_clock(clock: Array, zone: datetime.tzinfo | None) -> Array:
    """The instant at which the local clock first reached each naive datetime."""
    clock = clock.astype("M8[us]")
    if zone is None:
        return clock.view(np.int64)
    index = pd.DatetimeIndex(clock.ravel())
    either = [
        to_instants(index.tz_localize(zone, np.full(len(index), summer), "shift_forward"))
        for summer in (True, False)
    ]
    return np.asarray(np.minimum(*either)).reshape(clock.shape)


def instant_labels(instants: ArrayLike, zone: datetime.tzinfo | None) -> list[str]:
    """ISO 8601 local times with their offset; `Z` in UTC or without a zone."""
    instants = np.asarray(instants, np.int64)
    clock = to_clock(instants, zone)
    text = np.datetime_as_string(clock, "us" if (instants % 1_000_000).any() else "s").tolist()
    if zone is None or str(zone) == "UTC":
        return [f"{each}Z" for each in text]
    minutes = ((clock.view(np.int64) - instants) // 60_000_000).tolist()
    return [
        f"{each}{'-' if offset < 0 else '+'}{abs(offset) // 60:02}:{abs(offset) % 60:02}"
        for each, offset in zip(text, minutes)
    ]


def are_bare_dates(times: pd.DatetimeIndex) -> bool:
    """Whether they are naive and all at midnight. Such a time means its day, on any clock."""
    instants = to_instants(times)
    return times.tz is None and not (instants[:50] % DAY).any() and not (instants % DAY).any()


def written_instants(
    times: pd.DatetimeIndex, written_in: ZoneLike | None, rows: pd.DataFrame, where: str
) -> Array:
    """Instants for times that may be naive local ones.

    `rows` holds each time's unit in its first column, then its readings. In the hour that the
    clock repeats, a unit's first reading at a time comes before the change and its second after.
    """
    zone = as_zone(written_in)
    if zone is None or times.tz is not None:
        return to_instants(times)
    early, late = (
        to_instants(times.tz_localize(zone, np.full(len(times), summer), "NaT"))
        for summer in (True, False)
    )
    if (skipped := np.isnat(early.view("M8[us]"))).any():
        raise TimesiftError(
            f"{where}: {times[int(skipped.argmax())]} never showed on a clock in {zone}. If the "
            "logger ignores summer time, give its fixed offset, such as written_in='+01:00'."
        )
    instants = np.minimum(early, late)
    twice = np.flatnonzero(early != late)
    if len(twice):
        second = twice[_after_the_change(rows.iloc[twice], instants[twice])]
        instants[second] = np.maximum(early, late)[second]
    return np.asarray(instants)


def _after_the_change(rows: pd.DataFrame, instants: Array) -> Array:
    """Which rows of the repeated hour differ from their unit's first, or else are every second."""
    rows = rows.reset_index(drop=True)
    # Rows that hold different sensors are no repeats of each other.
    apart = rows.iloc[:, 1:].notna().sum(axis=1).max() < rows.iloc[:, 1:].notna().any().sum()
    sensors = pd.util.hash_pandas_object(rows.notna() & apart, index=False)
    slot = [rows.iloc[:, 0], pd.Series(instants), sensors]
    hashes = pd.util.hash_pandas_object(rows, index=False)
    by_slot = hashes.groupby(slot, observed=True)
    return np.where(
        by_slot.transform("nunique") > 1,
        hashes != by_slot.transform("first"),
        by_slot.cumcount() % 2 == 1,
    )
