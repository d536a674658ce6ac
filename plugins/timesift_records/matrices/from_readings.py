"""From readings to matrices, outside a run."""

from collections.abc import Sequence
from typing import Literal, Unpack, overload

from timesift_core.data import TimesiftMatrix, has_column, warn
from timesift_records.calendars.durations import DurationLike
from timesift_records.calendars.grains import GrainLike
from timesift_records.calendars.layout import Rows
from timesift_records.calendars.representations import AUTO, RecurringLike, labelled
from timesift_records.calendars.sift import grains, lookback
from timesift_records.calendars.statistics import SensorStatsLike
from timesift_records.cleaning.assembling import read_record
from timesift_records.cleaning.problems import Problem, describe_problems
from timesift_records.files.tables import RecordLike, TableLike, read_table
from timesift_records.matrices.build import build, expand
from timesift_records.matrices.recipe import Recipe
from timesift_records.reading.columns import SensorsLike
from timesift_records.reading.rules import RuleOptions, Rules
from timesift_records.reading.shapes import Asked
from timesift_records.reading.time_columns import TimeLike


# The default and "auto" are strings too, so they are matched before any other.
@overload
def grain_matrix(
    data: RecordLike,
    id: str | None = ...,
    time: TimeLike | None = ...,
    value: SensorsLike | None = ...,
    grain: Literal["day"] = ...,
    stats: SensorStatsLike = ...,
    year_start: str = ...,
    partial: str = ...,
    recurring: RecurringLike = ...,
    **rules: Unpack[RuleOptions],
) -> TimesiftMatrix: ...
@overload
def grain_matrix(
    data: RecordLike,
    id: str | None = ...,
    time: TimeLike | None = ...,
    value: SensorsLike | None = ...,
    grain: list[str] | list[GrainLike] | tuple[GrainLike, ...] | Literal["auto"] = ...,
    stats: SensorStatsLike = ...,
    year_start: str = ...,
    partial: str = ...,
    recurring: RecurringLike = ...,
    **rules: Unpack[RuleOptions],
) -> dict[str, TimesiftMatrix]: ...
@overload
def grain_matrix(
    data: RecordLike,
    id: str | None = ...,
    time: TimeLike | None = ...,
    value: SensorsLike | None = ...,
    grain: GrainLike = ...,
    stats: SensorStatsLike = ...,
    year_start: str = ...,
    partial: str = ...,
    recurring: RecurringLike = ...,
    **rules: Unpack[RuleOptions],
) -> TimesiftMatrix: ...
def grain_matrix(
    data: RecordLike,
    id: str | None = None,
    time: TimeLike | None = None,
    value: SensorsLike | None = None,
    grain: GrainLike | Sequence[GrainLike] = "day",
    stats: SensorStatsLike = ("mean",),
    year_start: str = "01-01",
    partial: str = "keep",
    recurring: RecurringLike = False,
    **rules: Unpack[RuleOptions],
) -> TimesiftMatrix | dict[str, TimesiftMatrix]:
    """Bin a record on a calendar.

    Args:
        data: A table, its file, or a folder of logger exports. With no id column the table is
            wide: a column per logger.
        id: The column that names the unit.
        time: The column of times, or the columns of its parts.
        value: The sensor columns; every numeric one by default.
        grain: "native", "halfday", "day", "week", "month", "season", "year", a length such as
            "10 days", or a function from local times to the starts of their bins.
        stats: The statistics of each bin, one channel each per sensor; or a mapping that gives
            sensors their own, as in {"rain": "sum"}.
        year_start: The month and day that seasons and years count from.
        partial: "drop" removes a first or last bin that reaches outside the record, and
            "auto" only one that is a mere stub.
        recurring: Name bins by their place in the year, so that different years line up. A pair
            such as ("11-01", "04-30") reads only that part of the year.
        rules: `tz`, `gaps`, `units` and the others that are described on `Rules`.

    Returns:
        A matrix with a row per unit; for a list of grains or "auto", a dict of them by name.

    Examples:
        >>> table = {"id": "a", "time": pd.date_range("2021-01-04", periods=14), "temp": range(14)}
        >>> ts.grain_matrix(table, "id", "time", "temp", "week", ["min", "max"]).values.tolist()
        [[[0.0, 6.0], [7.0, 13.0]]]
    """
    asked = grains(grain, stats=stats, year_start=year_start, partial=partial, recurring=recurring)
    reading = Rules.of(rules, id)
    record = read_record(data, Asked(id, time, value), reading, dated=bool(recurring))
    rows = Rows.per_unit(record.units)
    named = labelled([found for each in asked for found in expand(each, record, rows)])
    built = build(record, rows, named)
    _tell(built.repairs)
    several = isinstance(grain, list | tuple) or grain == AUTO
    return built.matrices if several else next(iter(built.matrices.values()))


def lookback_matrix(
    data: RecordLike,
    id: str,
    time: TimeLike,
    value: SensorsLike | None,
    at: TableLike,
    span: DurationLike,
    lag: DurationLike = "0 days",
    bins: int = 1,
    stats: SensorStatsLike = "mean",
    **rules: Unpack[RuleOptions],
) -> TimesiftMatrix:
    """Bin the `span` that ends `lag` before each target's time into `bins` equal parts.

    Args:
        data: The readings, with `id`, `time` and `value` as in `grain_matrix`.
        at: A table of `id` and `at`. Its rows keep their order, and are named by their ids, or by
            the table's index where ids repeat.
        span: A length such as "90 days", or "3 months" of the calendar.
        stats: The statistics of each bin.
        rules: How the record is read, as described on `Rules`.

    Returns:
        A matrix with a row per target.

    Examples:
        >>> table = {"id": "a", "time": pd.date_range("2021-01-01", periods=9), "temp": range(9)}
        >>> at = {"id": ["a"], "at": ["2021-01-07"]}
        >>> ts.lookback_matrix(table, "id", "time", "temp", at, "4 days", bins=2).flat().tolist()
        [[2.5, 4.5]]
    """
    reading = Rules.of(rules, id)
    targets = read_table(at, reading.encoding)
    if not has_column(targets, id):
        targets = targets.rename(columns={"id": id})
    start = Recipe.of(targets, id, time, "at", (), reading)
    recipe, matrices, _ = start.build(
        targets, data, value, [lookback(span, lag, bins, stats)], {}, in_order=True
    )
    _tell([each for each in recipe.repairs if each.problem != "no plot"])
    return next(iter(matrices.values()))


def _tell(repairs: Sequence[Problem]) -> None:
    if repairs:
        warn(f"Repaired, left out or worth a look:\n{describe_problems(repairs)}")
