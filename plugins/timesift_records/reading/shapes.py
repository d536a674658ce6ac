"""Tells a source's shape, and brings its batches into one: an id, a time and the sensors."""

import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import (
    TimesiftError,
    as_ids,
    as_list,
    column,
    column_name,
    has_column,
    id_text,
    listed,
)
from timesift_records.files.units import split_heading, unit_of, without_unit
from timesift_records.reading.columns import (
    ONE_SERIES,
    SensorsLike,
    no_sensor_by_name,
    sensor_columns,
)
from timesift_records.reading.file_names import (
    NAMINGS,
    Naming,
    by_folder,
    by_place,
    by_stem,
    naming_of_places,
)
from timesift_records.reading.time_columns import TimeColumns, TimeLike

_MOST_SENSORS = 100
_PER_PLOT = "a file per plot"
_SENSOR_WORDS = (
    r"(?i)((air|soil|apparent).?)?(temp(erature?)?|moisture|precip(itation)?|prcp|prectot\w*|"
    r"rain(fall)?|tm(in|ax|ean)|tavg|t2m|rh(2m)?|(rel(ative)?.?)?humid(ity)?|wind(speed)?|ws\d+m|"
    r"srad|vpd|snow(fall)?|[sl]w_in|ppfd|(ta|p|pa|ws)(_f|$)|tt_tu|rf_tu|tmk|rsk)(?![a-z])"
)
_STATISTIC = r"(?i)[ _.](min|max|mean|avg|sum|\d+cm)\b"
_NAMES_A_LOGGER = r"(?i)(stations?|site|plot|location|logger)?[ _.]?id|station|site|plot|logger"


@attrs.frozen
class Asked:
    """What the caller says of a source.

    Attributes:
        wanted: The ids that targets read; None for all.
        outcomes: Columns that may never be sensors.
        strict: Whether every plot and sensor that the rules name must be there. A record to
            predict from may hold fewer.
    """

    id: str | None = None
    time: TimeLike | None = None
    value: SensorsLike | None = None
    wanted: Collection[str] | None = None
    outcomes: Collection[str] = ()
    strict: bool = True


@attrs.frozen
class Shape:
    """One of `Source.shape`, with the id's and the time's columns, and what names a file."""

    kind: str
    id: Any
    time: TimeColumns
    naming: Naming = by_stem

    @classmethod
    def of(cls, firsts: Sequence[pd.DataFrame], asked: Asked, exports: bool) -> Shape:
        """From the first batches."""
        table = firsts[0]
        is_one_series = ONE_SERIES in (asked.wanted or ())
        # Exports always call their columns `id` and `time`, whatever the user calls them.
        as_exported = list(table.columns[:2]) == ["id", "time"] and table["time"].dtype.kind == "M"
        keeps_own = as_exported and not all(has_column(table, each) for each in as_list(asked.time))
        time = TimeColumns.of(table, "time" if exports or keeps_own else asked.time)
        if is_one_series:
            return cls("one series", "id", time)
        if exports:
            return cls("exports", "id", time)
        if has_column(table, asked.id):
            return cls("long", column_name(table, asked.id), time)
        if has_column(table, "id") and (asked.id is None or asked.wanted):
            return cls("long", column_name(table, "id"), time)
        kind, naming = _without_ids(firsts, asked, time)
        return cls(kind, "id", time, naming)

    def with_ids(self, batches: Iterable[pd.DataFrame], asked: Asked) -> Iterator[pd.DataFrame]:
        """For the shapes that have a column per sensor. Every file must have the first's id."""
        if self.kind == "one series":
            yield from _as_one_series(batches, asked)
            return
        for batch in batches:
            if self.kind == _PER_PLOT:
                batch = _all_of(batch, self.naming(batch))
            column_name(batch, self.id)
            yield batch


def _without_ids(
    firsts: Sequence[pd.DataFrame], asked: Asked, time: TimeColumns
) -> tuple[str, Naming]:
    table = firsts[0].drop(columns=list(time.names))
    wanted = {each.casefold() for each in asked.wanted or ()}
    headings = (without_unit(name)[0] for batch in firsts for name in batch.columns)
    if any(id_text(name).casefold() in wanted for name in headings):
        return "wide", by_stem
    files = list({each.attrs["path"]: each for each in firsts if "stem" in each.attrs}.values())
    matches = [sum(naming(each).casefold() in wanted for each in files) for naming in NAMINGS]
    if any(matches):
        return _PER_PLOT, NAMINGS[matches.index(max(matches))]
    if (
        len(wanted) == 1
        and len(set(map(by_place, files))) < 2
        and _columns_are_sensors(table, asked)
    ):
        return "one series", by_stem
    if asked.id is not None and (wanted or len(files) < 2):
        _require_id(firsts[0], asked)
    place = naming_of_places(files)
    places = set(map(place, files))
    if _share_their_days(firsts, time):
        telling = (each for each in (place, by_stem) if len(set(map(each, files))) > 1)
        return _PER_PLOT, next(telling, by_folder)
    if not _columns_are_sensors(table, asked):
        return "wide", by_stem
    if len(places) < 2:
        return "one series", by_stem
    if asked.id is None and len(places) == len(files):
        raise TimesiftError(
            f"The files {listed(sorted(places), 3)} cover different days, so they could be plots, "
            "or parts of one series. For plots, give id='plot'. For one series, let their names "
            "differ only in a date, as in met_2021-01.csv."
        )
    return _PER_PLOT, place


def _columns_are_sensors(table: pd.DataFrame, asked: Asked) -> bool:
    if asked.value is not None:
        try:
            return bool(sensor_columns(table, asked.value, ()))
        except TimesiftError:  # it names the one sensor of a wide table
            return False
    names = [str(name) for name in table.columns if not no_sensor_by_name(name)]
    units = {unit_of(split_heading(name)[1]) for name in names} - {None}
    words = {
        found and found[0].casefold() for found in map(partial(re.match, _SENSOR_WORDS), names)
    }
    if len(words) > 1 or len(units) > 1:
        return True
    # One word in all, as in temp_north and temp_south, stands before loggers' names.
    return any(words) and (len(names) == 1 or any(re.search(_STATISTIC, each) for each in names))


def _share_their_days(firsts: Sequence[pd.DataFrame], time: TimeColumns) -> bool:
    """Whether two files have the same columns on the same days, and so are of two plots."""
    of_day = ("time of day", "hour", "minute")
    dates = [name for name, part in zip(time.names, time.parts) if part not in of_day]

    def days(batch: pd.DataFrame) -> pd.MultiIndex:
        written = batch[dates].head(100_000).astype(str)
        return pd.MultiIndex.from_frame(written.replace(r"[ T]\d?\d:.*", "", regex=True))

    one = firsts[0]
    for other in firsts[1:]:
        if other.attrs.get("path") != one.attrs.get("path") and set(other) == set(one):
            return bool(days(other).isin(days(one)).mean() > 0.5)
    return False


def _require_id(table: pd.DataFrame, asked: Asked) -> None:
    try:
        column_name(table, asked.id)
    except TimesiftError as error:
        if not asked.wanted:
            raise
        raise TimesiftError(
            f"{error} No column or file is named for a target, such as {min(asked.wanted)!r}, "
            "either. For one series that all targets share, leave `id` out, or give --id none."
        ) from None


def _all_of(batch: pd.DataFrame, name: str) -> pd.DataFrame:
    return batch.assign(id=pd.Categorical.from_codes(np.zeros(len(batch), int), pd.Index([name])))


def _as_one_series(batches: Iterable[pd.DataFrame], asked: Asked) -> Iterator[pd.DataFrame]:
    seen: dict[Hashable, set[str]] = {}
    name = next(iter(asked.wanted or ()), None)
    for batch in batches:
        name = name or batch.attrs.get("stem", ONE_SERIES)
        for own in [each for each in batch.columns if re.fullmatch(_NAMES_A_LOGGER, str(each))]:
            seen.setdefault(own, set()).update(map(id_text, batch[own].dropna().unique()))
            if len(seen[own]) > 1:
                raise TimesiftError(
                    f"The readings are of several loggers ({listed(sorted(seen[own]), 3)} in "
                    f"{own!r}). Give `id`, the column that links each target to one."
                )
            batch = batch.drop(columns=own)
        yield _all_of(batch, name)


def _unit_columns(batch: pd.DataFrame, id: Hashable) -> list[str]:
    return [each for each in batch.columns if each != id and re.fullmatch("(?i)units?", str(each))]


def units_in_column(batch: pd.DataFrame, id: Hashable) -> set[str]:
    """What a column of units holds, if it is all units of measurement."""
    found = {str(each) for own in _unit_columns(batch, id) for each in batch[own].dropna().unique()}
    return found if all(map(unit_of, found)) else set()


def units_by_sensor(batch: pd.DataFrame, id: Hashable, names: str) -> dict[str, str]:
    """What a column of units says of the sensors that the column `names` names."""
    own = _unit_columns(batch, id)
    if not own:
        return {}
    pairs = batch[[column_name(batch, names), own[0]]].dropna().drop_duplicates().astype(str)
    if pairs.iloc[:, 0].duplicated().any():
        raise TimesiftError(f"Column {own[0]!r} gives one sensor several units. Convert them.")
    return dict(pairs.to_numpy())


def by_sensor(
    batch: pd.DataFrame, id: Hashable, time: Hashable, names: str, value: SensorsLike | None
) -> pd.DataFrame:
    """From a column of sensors' names and one of values, a column for each sensor.

    A row keeps its one reading, and is blank for the other sensors.
    """
    sensors = as_ids(column(batch, names))
    rest = batch.drop(columns=[id, time, column_name(batch, names)])
    named = [each for each in [*as_list(value or []), "value"] if has_column(rest, each)]
    if not named and rest.shape[1] != 1:
        raise TimesiftError(
            f"With sensors_in={names!r}, the readings could be in any of {listed(rest.columns)}. "
            "Name their column as `value`."
        )
    values = column(rest, named[0]) if named else rest.iloc[:, 0]
    distinct = pd.unique(sensors)
    if len(distinct) > _MOST_SENSORS:
        raise TimesiftError(f"Column {names!r} names over {_MOST_SENSORS} sensors. Is it the id?")
    return batch[[id, time]].assign(**{each: values.where(sensors == each) for each in distinct})
