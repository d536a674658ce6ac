"""The table of readings to leave out."""

import re
from collections.abc import Sequence
from typing import Any

import attrs
import pandas as pd

from timesift_core.data import TimesiftError, column_name, has_column, id_text, listed
from timesift_records.files.date_ranges import Dates, date_columns, dates_in
from timesift_records.files.tables import NoRows, TableLike, read_table

COLUMNS = ["plot", "sensor", "from", "to", "reason"]
_NOTES = r"(?i)reason|why|notes?|comments?|remarks?|problem|detail|\(column \d+\)"
_EVERY = ("", "*", "all", "na")


@attrs.frozen
class Exclusion:
    """A `plot` or a `sensor` that is "" stands for all."""

    plot: str
    sensor: str
    dates: Dates
    reason: str = ""


def read_exclusions(
    given: TableLike | None, id: str | None, encoding: str, date_order: str | None
) -> tuple[Exclusion, ...]:
    if given is None:
        return ()
    try:
        table = read_table(given, encoding)
    except NoRows:
        return ()
    source = table.attrs.get("file", "The table of exclusions")
    plot = _named(table, "plot", id, "id")
    sensor = _named(table, "sensor", "channel")
    # A column that went unread would widen its rows to every plot, sensor or date.
    others = table.columns.drop([plot, sensor, *date_columns(table)], errors="ignore")
    unknown = [name for name in others if not re.fullmatch(_NOTES, str(name))]
    if unknown and None in (plot, sensor, *date_columns(table)):
        raise TimesiftError(
            f"{source} has the unknown columns {listed(unknown)}. Call them {listed(COLUMNS)}."
        )
    reason = _named(table, "reason")
    rows = zip(
        _texts(table, plot),
        _texts(table, sensor),
        dates_in(table, date_order),
        _texts(table, reason),
    )
    found = tuple(Exclusion(*row) for row in rows)
    if any(not (each.plot or each.sensor) and each.dates == Dates() for each in found):
        raise TimesiftError(f"{source} has a row that would exclude everything. Delete it.")
    return found


def _named(table: pd.DataFrame, *names: str | None) -> Any:
    own = (column_name(table, name) for name in names if name and has_column(table, name))
    return next(own, None)


def _texts(table: pd.DataFrame, name: Any) -> list[str]:
    if name is None:
        return [""] * len(table)
    texts = ("" if pd.isna(cell) else id_text(cell).strip() for cell in table[name])
    return ["" if text.casefold() in _EVERY else text for text in texts]


def exclusion_table(exclusions: Sequence[Exclusion]) -> pd.DataFrame:
    rows = [
        (each.plot, each.sensor, each.dates.first, each.dates.last, each.reason)
        for each in exclusions
    ]
    return pd.DataFrame(rows, columns=COLUMNS)
