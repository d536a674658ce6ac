"""Which logger stood in which plot."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from timesift_core.data import (
    Array,
    TimesiftError,
    as_ids,
    column,
    column_name,
    has_column,
    id_text,
    listed,
    warn,
)
from timesift_records.files.date_ranges import date_columns, dates_in
from timesift_records.files.stays import Stay, settled
from timesift_records.files.tables import TableLike, read_table

type PlotsLike = Mapping[Any, Any] | TableLike
"""Plot by serial: a mapping, or a table with a column of each, and perhaps `from` and `to`."""

_SERIAL = r"(?i)serial|^s/?n$|logger|device|^tms|^hobo|sensor"
_SAYS_PLOT = r"(?i)plot([ _.]?(id|name|code|n[or]\.?|number))?"
_A_DATE = r"\d{4}[-./]\d\d?[-./]\d|\d\d?[-./]\w+[-./]\d{4}(?![\d.,])"
_PLOT = ("id", "site", "site_id", "locality_id")


class PlotTable(NamedTuple):
    """Each logger's `stays`, and for each further column, each plot's text."""

    stays: tuple[Stay, ...]
    values: dict[str, dict[str, str]]


def read_plots(
    plots: PlotsLike | None,
    encoding: str = "utf-8",
    id: str | None = None,
    date_order: str | None = None,
    columns: Iterable[str] = (),
) -> PlotTable:
    """`id` is what the user calls the plots' column. Of the others, `columns` are kept."""
    if plots is None or (isinstance(plots, Mapping) and not any(map(np.ndim, plots.values()))):
        pairs = (plots or {}).items()
        return PlotTable(tuple(Stay(id_text(serial), id_text(plot)) for serial, plot in pairs), {})
    table = read_table(plots, encoding)
    if table.shape[1] < 2:
        raise TimesiftError("`plots` needs a column of serials and one of plots, and has but one.")
    undated = table.drop(columns=date_columns(table), errors="ignore")
    unread = [name for name in undated if undated[name].astype(str).str.match(_A_DATE).any()]
    if unread and None in date_columns(table):
        warn(f"The dates in {listed(unread)} of `plots` are not read, unless called from and to.")
    serial = _serial_column(undated, id)
    names = as_ids(table[_plot_column(undated.drop(columns=serial), id)])
    serials = map(_as_serial, as_ids(table[serial]))
    stays = settled(map(Stay, serials, names, dates_in(table, date_order)))
    return PlotTable(stays, values_by_plot(table, names, columns))


def values_by_plot(
    table: pd.DataFrame, plots: Array, columns: Iterable[str]
) -> dict[str, dict[str, str]]:
    """By its name in lower case, each plot's text in those of the columns that the table has."""
    found = {}
    for name in (each for each in columns if has_column(table, each)):
        cells = pd.DataFrame({"plot": plots, "text": column(table, name).to_numpy()}).dropna()
        cells = cells.assign(text=cells["text"].map(id_text).str.strip()).drop_duplicates()
        if (repeated := cells["plot"].duplicated()).any():
            plot = cells["plot"][repeated].iloc[0]
            raise TimesiftError(f"Plot {plot!r} has more than one {name!r}. Give it one.")
        found[name] = dict(zip(cells["plot"].str.casefold(), cells["text"]))
    return found


def _as_serial(text: str) -> str:
    """Without the formatting that a spreadsheet gives to a number."""
    text = unicodedata.normalize("NFKC", text)
    if re.fullmatch(r"\d{1,3}([,.' \xa0]\d{3}){2,}", text):
        return re.sub(r"\D", "", text)
    if found := re.fullmatch(r"(\d)[.,](\d+)[eE]\+?(\d\d?)", text):
        if len(found[2].rstrip("0")) > int(found[3]) or len(found[2]) < int(found[3]):
            raise TimesiftError(
                f"The serial {text!r} in `plots` was rounded by a spreadsheet. Format that column "
                "as text, and write the serials in full."
            )
        return (found[1] + found[2])[: int(found[3]) + 1]
    return re.sub(r"^(\d{4,})[.,]0+$", r"\1", text)


def _serial_column(table: pd.DataFrame, id: str | None) -> Any:
    if has_column(table, "serial"):
        return column_name(table, "serial")
    others = [name for name in table.columns if str(name).casefold() != str(id).casefold()]
    by_name = [name for name in others if re.search(_SERIAL, str(name))]
    by_look = [name for name in others if table[name].map(id_text).str.fullmatch(r"\d{7,}").all()]
    for found in ([name for name in by_name if name in by_look], by_name, by_look):
        if len(found) == 1:
            return found[0]
    raise _in_doubt(table, "serials", by_name or others, "serial")


def _plot_column(table: pd.DataFrame, id: str | None) -> Any:
    if table.shape[1] == 1:
        return table.columns[0]
    if id not in (None, "id") and has_column(table, id):
        return column_name(table, id)
    if plots := [name for name in table.columns if re.fullmatch(_SAYS_PLOT, str(name))]:
        if len(plots) > 1 and not has_column(table, "plot"):
            raise _in_doubt(table, "plots", plots, "plot")
        return plots[0] if len(plots) == 1 else column_name(table, "plot")
    named = [column_name(table, name) for name in _PLOT if has_column(table, name)]
    counter = [str(row + 1) for row in range(len(table))]
    real = [name for name in named if table[name].map(id_text).tolist() != counter] or named
    own = [name for name in real if not str(name).casefold().startswith("site")] or real
    if len(own) != 1 and id and has_column(table, id) and column_name(table, id) in own:
        return column_name(table, id)
    if len(own) != 1:
        raise _in_doubt(table, "plots", own or list(table.columns), "plot")
    return own[0]


def _in_doubt(table: pd.DataFrame, what: str, options: list[Any], name: str) -> TimesiftError:
    source = table.attrs.get("file", "the table of plots")
    return TimesiftError(
        f"In {source}, the {what} could be in any of {listed(options)}. Keep one of those, or "
        f"call it {name!r} and drop the others."
    )
