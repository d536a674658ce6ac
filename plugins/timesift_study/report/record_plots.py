"""Plots along the record's time."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from timesift_records.api import RecordCheck
from timesift_study.report.heat_map import heat_map

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def coverage(result: RecordCheck, ax: "Axes | None") -> "Axes":
    return heat_map(1 - result.coverage, ax, "share of the bin without readings", "Oranges", (0, 1))


def occlusion(table: pd.DataFrame, ax: "Axes | None") -> "Axes":
    grid = table.pivot(index="variable", columns="part", values="weight")
    grid = grid.loc[table["variable"].unique(), table["part"].unique()]
    largest = max(float(np.nan_to_num(grid.abs().to_numpy()).max()), 1e-9)
    return heat_map(grid, ax, "score lost when held back", "PuOr", (-largest, largest))
