"""Recurring grains, lookbacks and fixed lengths."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import timesift_core as ts
from support import binned, incumbent, numeric_ridge, readings, run_on, shared

YEARS = readings("ab", "2018-01-01", periods=365 * 4, freq="D")


def mean_of(unit, start, end):
    return YEARS.query("id == @unit and @start <= time < @end")["temp"].mean()


def test_fixed_lengths_count_from_year_start():
    x = binned(YEARS, "10 days")
    assert x.bins[1] == "2018-01-11T00:00:00Z"
    assert x.values[0, 1, 0] == pytest.approx(mean_of("a", "2018-01-11", "2018-01-21"))


def test_different_years_line_up_and_the_leap_day_joins_the_28th():
    table = YEARS[YEARS["time"].dt.year == YEARS["id"].map({"a": 2019, "b": 2020})]
    with pytest.raises(ts.RecordError, match="recurring=True"):
        binned(table)
    x = binned(table, ["day", "week"], recurring=True)
    assert x["day"].bin_n[:, x["day"].bins.index("02-28")].tolist() == [1, 2]
    assert (len(x["day"].bins), len(x["week"].bins), x["week"].bins[-1]) == (365, 52, "12-24")
    assert x["week"].values[1, -1, 0] == pytest.approx(mean_of("b", "2020-12-24", "2021-01-01"))
    with pytest.raises(ts.TimesiftError, match="more than one such span"):
        binned(YEARS, recurring=True)


def test_a_target_reads_the_latest_span_that_ends_by_its_time():
    dates = ["2020-05-01", "2020-04-30", "2021-10-31", "2021-05-01"] * 2
    targets = pd.DataFrame({"id": list("aaaabbbb"), "when": dates, "y": np.arange(8.0)})
    run = ts.timesift(
        targets,
        YEARS,
        y="y",
        id="id",
        target_time="when",
        response="continuous",
        learners=numeric_ridge,
        sift=ts.grain("year", recurring=("11-01", "04-30")),
        resampling=[1, 2] * 4,
        n_inner=None,
    )
    expected = [
        mean_of("a", f"{year}-11-01", f"{year + 1}-05-01") for year in (2019, 2018, 2020, 2020)
    ]
    assert_allclose(run.ladder.arms["year|ridge"].x.values[:4, 0, 0], expected)
    with pytest.raises(ts.TimesiftError, match="runs past the time of target"):
        ts.timesift(targets, YEARS, y="y", id="id", target_time="when", response="continuous")


def test_next_years_record_is_predicted_only_under_recurring(sim):
    later = sim.readings.assign(time=sim.readings["time"] + pd.Timedelta(days=365))
    run = run_on(sim, sift=ts.grains("week", "month", recurring=("09-01", "12-15")))
    targets = sim.y.reset_index()
    assert run.predict(targets, later).equals(run.predict(targets, sim.readings))
    with pytest.raises(ts.TimesiftError, match=r"bin 1 is 2022.*recurring=True"):
        run_on(sim).predict(targets, later)


def test_lookbacks_agree_with_the_incumbent():
    at = pd.DataFrame(
        {"id": ["c", "a", "c"], "at": pd.to_datetime(["2021-02-20", "2021-02-10", "2021-02-25"])}
    )
    options = {
        "at": at,
        "span": "4 weeks",
        "lag": "2 days",
        "bins": 4,
        "stats": ["mean", "max", "cold_day"],
    }
    ours, theirs = (
        each.lookback_matrix(readings(), "id", "time", "temp", **options)
        for each in (ts, incumbent())
    )
    assert_allclose(ours.values, theirs.values, atol=1e-9)


@pytest.mark.filterwarnings("ignore::timesift_core.TimesiftWarning")
@given(hours=st.integers(24 * 12, 24 * 55), gaps=st.sampled_from(["refuse", "fill"]))
def test_no_target_reads_past_its_own_time(hours, gaps):
    table, when = readings(), pd.Timestamp("2021-01-01") + pd.Timedelta(hours=hours)
    if gaps == "fill":
        table = table.drop(range(hours - 30, hours + 5))
    at = pd.DataFrame({"id": list("abc"), "at": when})
    changed = table.assign(temp=table["temp"].mask(table["time"] >= when, table["temp"] * 3 + 9))
    one, other = (
        ts.lookback_matrix(each, "id", "time", "temp", at, "10 days", bins=5, gaps=gaps)
        for each in (table, changed)
    )
    assert_array_equal(one.values, other.values)


def test_a_lookback_before_the_record_is_refused():
    at = pd.DataFrame({"id": ["a"], "at": ["2021-01-10"]})
    with pytest.raises(ts.RecordError, match="thin bin"):
        ts.lookback_matrix(readings(), "id", "time", "temp", at, "30 days")


def test_aspen_runs_a_winter_calendar_beside_lookbacks():
    folder = shared("data/aspen_budburst")
    sift = [
        ts.grains("week", "month", recurring=("11-01", "04-30")),
        ts.lookbacks("60 days", "180 days", bins=3),
    ]
    run = ts.timesift(
        folder / "targets.csv",
        folder / "series.csv.gz",
        y="budburst_doy",
        id="id",
        time="time",
        target_time="anchor",
        sift=sift,
        response="continuous",
        resampling=ts.cv(5),
        n_inner=3,
    )
    # Neighbouring sites share a cell of the weather grid.
    assert (len(run.folds.units), len(set(run.folds.group))) == (185, 83)
    assert "new places in new years" in run.verdict


def test_fairy_wrens_share_one_record_and_are_grouped_by_nest():
    folder = shared("data/fairywren_size")
    options = {
        "y": "size",
        "id": "id",
        "time": "time",
        "target_time": "anchor",
        "response": "continuous",
    }
    options |= {"sift": ts.lookbacks("10 days", "90 days"), "n_inner": 2}
    run = ts.timesift(
        folder / "targets.csv",
        folder / "series.csv.gz",
        resampling=ts.grouped_cv("nest", 5),
        **options,
    )
    assert (len(run.folds.units), len(set(run.folds.group))) == (1003, 461)
