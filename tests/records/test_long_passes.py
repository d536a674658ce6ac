"""A table that is long enough to be shared among threads reads as a short one does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts
from support import binned, readings
from timesift_core.data import long_passes


@pytest.fixture(params=[2, 3, 8])
def shared_among_threads(request, monkeypatch):
    monkeypatch.setattr(long_passes, "_MOST_THREADS", request.param)
    monkeypatch.setattr(long_passes, "_ROWS_PER_THREAD", 1)


@pytest.mark.parametrize("ids", ["str", "object", "category"])
@pytest.mark.parametrize("grain", ["day", "week"])
def test_shuffled_rows_with_repeats_equal_a_groupby(shared_among_threads, ids, grain):
    table = readings(periods=24 * 21, freq="h")
    periods = table["time"].dt.to_period(grain[0].upper())
    expected = table.groupby(["id", periods])["temp"].agg(["mean", "min", "max"])
    untidy = pd.concat([table, table.iloc[::7]]).sample(frac=1, random_state=0).astype({"id": ids})
    x = binned(untidy, grain, stats=["mean", "min", "max"])
    assert_allclose(x.values.reshape(-1, 3), expected, atol=1e-12)


def test_each_units_repeats_are_reported(shared_among_threads):
    table = readings()
    repeated = table.iloc[::7]
    check = ts.check_records(pd.concat([table, repeated]), "id", "time", "temp")
    found = check.problems.query("problem == 'repeated rows'").set_index("unit")["n"]
    assert found.to_dict() == repeated["id"].value_counts().to_dict()


def test_a_blank_id_is_named_by_its_own_row(shared_among_threads):
    table = readings().sample(frac=1, random_state=0, ignore_index=True)
    table.loc[len(table) - 3, "id"] = None
    with pytest.raises(ts.TimesiftError, match=f"{len(table) - 3}.* is blank"):
        binned(table, "week")


def test_two_centuries_of_shuffled_days_are_sorted():
    days = pd.date_range("1820-01-01", "2019-12-31")
    table = pd.DataFrame({"id": "a", "time": days, "temp": np.sin(np.arange(len(days)))})
    x = binned(table.sample(frac=1, random_state=0), "year")
    assert_allclose(x.values.ravel(), table.groupby(days.year)["temp"].mean(), atol=1e-12)
