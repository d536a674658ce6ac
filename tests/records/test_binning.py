import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import timesift_core as ts
from support import binned, conformance, incumbent, readings

STATS = ["mean", "min", "max", "cold_day", "warm_day", "mean_daily_min", "mean_daily_max"]


@pytest.mark.parametrize("grain", ["native", "halfday", "day", "week", "month", "season", "year"])
@pytest.mark.parametrize("tz", [None, "Europe/Vienna", "America/Sao_Paulo"])
def test_agrees_with_the_incumbent(grain, tz):
    table = readings(start="2018-02-10 05:00", periods=8 * 430, freq="3h")
    stats = STATS[:3] if grain in ("native", "halfday") else STATS
    options = {"grain": grain, "stats": stats, "year_start": "09-15", "tz": tz}
    ours = binned(table, **options)
    theirs = incumbent().grain_matrix(table, "id", "time", "temp", **options)
    assert_allclose(ours.values, theirs.values, atol=1e-9, rtol=0)
    assert_array_equal(ours.bin_n, theirs.bin_n)
    assert_array_equal(ours.bin_partial, theirs.bin_partial)
    assert_array_equal(pd.to_datetime(ours.bins, utc=True), pd.to_datetime(theirs.bins, utc=True))


@given(seed=st.integers(0, 999), hours=st.sampled_from([1, 2, 6]), days=st.integers(3, 50))
def test_weeks_equal_a_pandas_groupby_in_any_row_order(seed, hours, days):
    table = readings(periods=days * 24 // hours, freq=f"{hours}h", seed=seed)
    expected = table.groupby(["id", table["time"].dt.to_period("W")])["temp"].agg(STATS[:3])
    shuffled = table.sample(frac=1, random_state=seed)
    untouched = shuffled.copy()
    x = binned(shuffled, "week", stats=STATS[:3])
    assert_allclose(x.values.reshape(-1, 3), expected, atol=1e-12)
    assert_array_equal(x.values, binned(table, "week", stats=STATS[:3]).values)
    pd.testing.assert_frame_equal(shuffled, untouched)


def test_a_few_missed_readings_leave_a_plain_mean():
    table = readings().sample(frac=0.95, random_state=1)
    expected = table.groupby(["id", table["time"].dt.month])["temp"].mean()
    assert_allclose(binned(table, "month").values.ravel(), expected, atol=1e-12)


def test_bins_are_labelled_on_the_local_clock():
    x = binned(readings(start="2021-09-01", tz="Europe/Vienna"), "month")
    assert x.bins[:2] == ("2021-09-01T00:00:00+02:00", "2021-10-01T00:00:00+02:00")
    assert binned(readings(), "month").bins[0] == "2021-01-01T00:00:00Z"


def test_a_skipped_midnight_opens_the_day_at_one():
    x = binned(conformance("series_zoned"), value="value", tz="America/Sao_Paulo")
    assert x.bin_n[0, x.bins.index("2018-11-04T01:00:00-02:00")] == 23


def test_partial_bins_are_flagged_or_dropped():
    table = readings(periods=24 * 21)
    assert binned(table, "week").bin_partial.tolist() == [True, False, False, True]
    assert binned(table, "week", partial="drop").bins[0] == "2021-01-04T00:00:00Z"
    with pytest.raises(ts.TimesiftError, match="reaches outside"):
        binned(table, "year", partial="drop")


def test_a_custom_calendar_and_several_sensors():
    table = readings().assign(wet=lambda frame: 2 * frame["temp"])

    def months(times):
        return times.astype("datetime64[M]")

    x = binned(table, months, value=["temp", "wet"], stats=["mean", "cold_day"])
    expected = binned(table, "month", stats=["mean", "cold_day"])
    assert x.channels == ("temp_mean", "temp_cold_day", "wet_mean", "wet_cold_day")
    assert (x.grain, x.bins) == ("months", expected.bins)
    assert x.bin_partial.tolist() == [False, False, True]
    assert_allclose(x.values[..., 2:], 2 * expected.values)


def test_units_sort_as_text():
    assert binned(readings(units=[10.0, 9.0, 1.0])).units == ("1", "10", "9")


def test_conflicting_duplicates_are_refused_by_unit_and_time():
    table = readings()
    table = pd.concat([table, table.iloc[[1500]].assign(temp=40.0)])
    with pytest.raises(ts.RecordError, match=r"(?s)conflicting.*'b'.*2021-01-03T12:00:00Z"):
        binned(table)


def test_an_empty_bin_and_a_dead_logger_are_refused():
    table = readings()
    with pytest.raises(ts.RecordError, match=r"'a'.*no readings in 1 day bin at 2021-01-02"):
        binned(table.drop(range(24, 48)))
    with pytest.raises(ts.RecordError, match=r"'a'.*coverage down to 50%"):
        binned(table.drop(range(720, 1440)), "year")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grain": "weak"}, "Did you mean 'week'"),
        ({"stats": "maen"}, "Did you mean 'mean'"),
        ({"value": "tmp"}, "Did you mean 'temp'"),
        ({"grain": "halfday", "stats": "cold_day"}, "whole days"),
        ({"year_start": "02-29"}, "every year has"),
        ({"tz": "Vienna"}, "Unknown time zone"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ts.TimesiftError, match=message):
        binned(readings(), **options)
