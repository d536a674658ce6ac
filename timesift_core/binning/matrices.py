"""From a table of readings to matrices."""

from typing import Any

import numpy as np

from timesift_core.binning.build import build, expand
from timesift_core.binning.layout import Rows
from timesift_core.binning.record import Rules
from timesift_core.binning.representations import AUTO, grains, labelled
from timesift_core.binning.sources import read_record


def grain_matrix(
    data: Any,
    id: str,
    time: str,
    value: Any,
    grain: Any = "day",
    stats: Any = ("mean",),
    year_start: str = "01-01",
    partial: str = "keep",
    **rules: Any,
) -> Any:
    """Bin a record at one grain, or at each of a list of grains."""
    reading, asked = (
        Rules.of(rules),
        grains(grain, stats=stats, year_start=year_start, partial=partial),
    )
    record = read_record(data, id, time, value, reading)
    rows = Rows(record.units, np.arange(len(record.units)))
    named = labelled([found for each in asked for found in expand(each, record, rows)])
    matrices = build(record, rows, named, reading).matrices
    return (
        matrices
        if isinstance(grain, list | tuple) or grain == AUTO
        else next(iter(matrices.values()))
    )
