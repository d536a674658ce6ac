"""Gives each reading to the plot in which its logger stood at the time."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import Array, Column, TimesiftError, factorise_ids
from timesift_records.files.date_ranges import Dates, is_day
from timesift_records.files.zones import ONE_DAY, to_instants


@attrs.frozen
class Stay:
    serial: str
    plot: str
    dates: Dates = Dates()


def settled(stays: Iterable[Stay]) -> tuple[Stay, ...]:
    """The day or time that ends a stay and begins its logger's or plot's next is the next's."""
    stays = list(dict.fromkeys(stays))
    starts = {(key, each.dates.first) for each in stays for key in (each.serial, each.plot)}

    def handed_over(stay: Stay) -> Stay:
        first, last = stay.dates.first, stay.dates.last
        if not last or first == last or starts.isdisjoint({(stay.serial, last), (stay.plot, last)}):
            return stay
        if is_day(last):
            return attrs.evolve(stay, dates=Dates(first, str(np.datetime64(last) - ONE_DAY)))
        just_before = pd.Timestamp(last) - pd.Timedelta(microseconds=1)
        return attrs.evolve(stay, dates=Dates(first, just_before.isoformat()))

    stays = list(map(handed_over, stays))
    for own in by_serial(stays).values():
        for one, other in combinations(own, 2):
            opens, closes = zip(one.dates.instants(None), other.dates.instants(None))
            if one.plot != other.plot and max(opens) < min(closes):
                raise TimesiftError(
                    f"Serial {one.serial!r} is mapped to more than one plot: {one.plot!r} "
                    f"{one.dates}, and {other.plot!r} {other.dates}. Keep one, or part them by "
                    "`from` and `to`."
                )
    return tuple(stays)


def by_serial(stays: Iterable[Stay]) -> dict[str, list[Stay]]:
    found = defaultdict(list)
    for each in stays:
        found[each.serial].append(each)
    return dict(found)


def rows_of_stays(
    serials: Column,
    times: pd.DatetimeIndex | None,
    stays: dict[str, list[Stay]],
    zone: datetime.tzinfo | None,
) -> list[tuple[Stay, Array]]:
    """The rows of each stay that has any. A logger that is not listed stays under its serial.

    Args:
        times: None if no stay has dates.
    """
    codes, names = factorise_ids(serials)
    by_name = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum())
    instants = None if times is None else to_instants(times)
    found = []
    for serial, rows in zip(names, by_name):
        for stay in stays.get(serial, [Stay(serial, serial)]):
            own = rows
            if instants is not None and stay.dates != Dates():
                opens, closes = stay.dates.instants(zone)
                own = rows[(instants[rows] >= opens) & (instants[rows] < closes)]
            if len(own):
                found.append((stay, own))
    return found


def in_plots(table: pd.DataFrame, id: str, found: Sequence[tuple[Stay, Array]]) -> pd.DataFrame:
    """The table with plots for serials, and without the rows of no stay."""
    plots = pd.Index(list(dict.fromkeys(stay.plot for stay, _ in found)))
    codes = np.full(len(table), -1)
    for stay, rows in found:
        codes[rows] = plots.get_loc(stay.plot)
    table = table.copy(deep=False)
    table[id] = plots.take(codes) if len(plots) else ""
    return table if codes.min(initial=0) == 0 else table[codes >= 0]
