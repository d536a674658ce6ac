"""The conformance kit's checks of a grain statistic."""

import numpy as np
import pandas as pd

from timesift_core.contracts import Statistic
from timesift_core.data import Array, TimesiftError
from timesift_core.testing import ConformanceError
from timesift_records.matrices.from_readings import grain_matrix


def _readings() -> pd.DataFrame:
    times = pd.date_range("2021-01-04", periods=21 * 8, freq="3h")
    index = pd.MultiIndex.from_product([list("abc"), times], names=["id", "time"])
    table = index.to_frame(index=False)
    return table.assign(value=np.random.default_rng(0).normal(2, 5, len(table)))


def _reduced(statistic: Statistic, table: pd.DataFrame, grain: str) -> Array:
    try:
        return np.asarray(grain_matrix(table, "id", "time", "value", grain, statistic).values)
    except TimesiftError as error:
        raise ConformanceError(f"{statistic.name}: {error}") from error


def check_one_value_per_bin(statistic: Statistic) -> None:
    for grain in ("day", "week") if statistic.finest == "day" else ("halfday", "day", "week"):
        _reduced(statistic, _readings(), grain)


def check_bins_independent(statistic: Statistic) -> None:
    table = _readings()
    own = (table["id"] == "b") & table["time"].between("2021-01-11", "2021-01-17 23:59")
    changed = table.assign(value=table["value"].where(own, 3 * table["value"] + 7))
    before = _reduced(statistic, table, "week")[1, 1]
    if not np.isclose(before, _reduced(statistic, changed, "week")[1, 1]):
        raise ConformanceError(
            f"{statistic.name}: a bin's value depends on other bins or units, which leaks between "
            "folds. Reduce through `bins.readings` or `bins.days` alone."
        )
