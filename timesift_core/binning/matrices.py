"""From a table of readings to matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from timesift_core.binning.gaps import gap_problems
from timesift_core.binning.layout import Rows
from timesift_core.binning.problems import refuse_if_blocked
from timesift_core.binning.record import Rules, record_from, require_readings
from timesift_core.binning.reduce import Plan, reduce_record
from timesift_core.binning.representations import Grain, as_list
from timesift_core.tables.columns import select_columns
from timesift_core.tables.files import read_table


def grain_matrix(
    data: Any,
    id: str,
    time: str,
    value: str | Sequence[str],
    grain: Any = "day",
    stats: Any = ("mean",),
    year_start: str = "01-01",
    partial: str = "keep",
    **rules: Any,
) -> Any:
    """Bin a record at one grain, or at each of a list of grains."""
    options = Rules(**rules)
    grains = [Grain(each, stats, year_start, partial) for each in as_list(grain)]
    table = read_table(data, options.encoding)
    record = record_from(table, id, time, select_columns(table, value, (id, time)), options)
    require_readings(record, None)
    rows = Rows(record.units, np.arange(len(record.units)))
    plans = [Plan(each.label, each.layout(record, rows), each.stats) for each in grains]
    results = reduce_record(record, rows, plans)
    gaps = gap_problems(results, record.sensors, record.units, options.min_coverage)
    refuse_if_blocked([*record.problems, *gaps])
    matrices = {each.matrix.grain: each.matrix for each in results}
    return matrices if isinstance(grain, list | tuple) else results[0].matrix
