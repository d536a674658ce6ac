"""From readings to matrices, outside a run."""

from typing import Any

import numpy as np

from timesift_core.data import TimesiftMatrix, has_column, warn
from timesift_records.calendars.layout import Rows
from timesift_records.calendars.representations import AUTO, grains, labelled, lookback
from timesift_records.cleaning.problems import describe_problems
from timesift_records.cleaning.record import Rules
from timesift_records.files.tables import read_table
from timesift_records.matrices.build import Built, build, expand
from timesift_records.matrices.recipe import Recipe
from timesift_records.reading.sources import read_record


def grain_matrix(
    data: Any,
    id: str | None = None,
    time: str | None = None,
    value: Any = None,
    grain: Any = "day",
    stats: Any = ("mean",),
    year_start: str = "01-01",
    partial: str = "keep",
    recurring: Any = False,
    **rules: Any,
) -> Any:
    """Bin a record into a `TimesiftMatrix`; a list of grains gives a dict of them.

    Args:
        data: A table, its file, or a folder of logger exports. With no id column the table is
            wide: a column per logger.
        value: The sensor columns; every numeric one by default.
        grain: "native", "halfday", "day", "week", "month", "season", "year", a length such as
            "10 days", or a function from local times to the starts of their bins.
        stats: The statistics of each bin, one channel each per sensor.
        year_start: The month and day that seasons and years count from.
        partial: "drop" removes a first or last bin that reaches outside the record.
        recurring: Name bins by their place in the year, so that different years line up. A pair
            such as ("11-01", "04-30") reads only that part of the year.
        rules: `tz`, `written_in`, `gaps`, `min_coverage`, `duplicates`, `missing`,
            `date_order`, `encoding` and `plots`, as described on `Rules`.
    """
    asked = grains(grain, stats=stats, year_start=year_start, partial=partial, recurring=recurring)
    reading = Rules.of(rules)
    record = read_record(data, id, time, value, reading, dated=bool(recurring))
    rows = Rows(record.units, np.arange(len(record.units)))
    named = labelled([found for each in asked for found in expand(each, record, rows)])
    built: Built = build(record, rows, named, reading)
    _tell(built.repairs)
    several = isinstance(grain, list | tuple) or grain == AUTO
    return built.matrices if several else next(iter(built.matrices.values()))


def lookback_matrix(
    data: Any,
    id: str,
    time: str,
    value: Any,
    at: Any,
    span: Any,
    lag: Any = "0 days",
    bins: int = 1,
    stats: Any = "mean",
    **rules: Any,
) -> TimesiftMatrix:
    """Bin the `span` that ends `lag` before each target's time into `bins` equal parts.

    Args:
        at: A table of `id` and `at`. Its rows keep their order, and are named by their ids, or by
            the table's index where ids repeat.
        span: A length such as "90 days"; a month is 30 days and a year 365.
    """
    reading = Rules.of(rules)
    targets = read_table(at, reading.encoding)
    if not has_column(targets, id):
        targets = targets.rename(columns={"id": id})
    start = Recipe.of(targets, id, time, "at", (), reading)
    recipe, matrices, _ = start.build(
        targets, data, value, [lookback(span, lag, bins, stats)], {}, in_order=True
    )
    _tell([each for each in recipe.repairs if each.problem != "no plot"])
    return next(iter(matrices.values()))


def _tell(repairs: Any) -> None:
    if repairs:
        warn(f"Repaired, left out or worth a look:\n{describe_problems(repairs)}")
