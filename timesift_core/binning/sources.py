"""From whatever holds the readings to a record."""

from collections.abc import Collection
from typing import Any

import attrs
import pandas as pd

from timesift_core.binning.problems import Problem
from timesift_core.binning.record import Record, Rules, record_from, require_readings
from timesift_core.data.errors import TimesiftError
from timesift_core.tables.columns import column_name, parse_numbers, select_columns
from timesift_core.tables.files import read_table


def read_record(
    data: Any,
    id: str | None,
    time: str | None,
    value: Any,
    rules: Rules,
    wanted: Collection[str] | None = None,
) -> Record:
    table = read_table(data, rules.encoding)
    id, time = column_name(table, id), column_name(table, time)
    sensors, unused = _sensors(table, value, [id, time])
    record = record_from(table, id, time, sensors, rules, wanted)
    require_readings(record, wanted)
    return attrs.evolve(record, problems=(*record.problems, *unused))


def _sensors(table: pd.DataFrame, value: Any, taken: list[Any]) -> tuple[list[Any], list[Problem]]:
    """The named columns, or else every numeric one, with a note of each that is passed over."""
    if value is not None:
        return select_columns(table, value, taken), []
    sensors, unused = [], []
    for name in table.columns.drop(taken):
        sample = table[name].dropna().head(1000)
        row_labels = str(name).startswith(("(column ", "Unnamed: "))
        if len(sample) and not row_labels and parse_numbers(sample)[1].mean() < 0.5:
            sensors.append(name)
        else:
            unused.append(Problem("unused column", "", f"{name!r} holds no sensor's numbers"))
    if not sensors:
        raise TimesiftError("The readings have no numeric column besides the id and the time.")
    return sensors, unused
