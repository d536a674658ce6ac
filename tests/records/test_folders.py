"""Folders of tables and of exports: which file is which plot, and what they state."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts

DAYS = pd.date_range("2020-12-29", periods=6)
HOURS = pd.date_range("2021-06-01", periods=72, freq="h")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(name, days, level=0):
    path = Path("d", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"time": days, "temp": days.day / 2 + level}).to_csv(path, index=False)


def toa5(serial, unit="mm"):
    head = f'"TOA5","s","CR300","{serial}"\n"TIMESTAMP","Rain"\n"TS","{unit}"\n"","Tot"\n'
    rows = (f'"{t + pd.Timedelta(hours=1)}",{t.day}' for t in HOURS)
    Path("d").mkdir(exist_ok=True)
    Path(f"d/{serial}.dat").write_text(head + "\n".join(rows))


@pytest.mark.parametrize("names", [("met_Dec2020", "met_Jan2021"), ("part1", "part2")])
def test_files_that_differ_in_their_period_are_one_series(names):
    for name, days in zip(names, (DAYS[:3], DAYS[3:])):
        put(f"{name}.csv", days)
    assert_allclose(ts.grain_matrix("d").values[..., 0], [DAYS.day / 2])


def test_files_that_could_be_plots_or_periods_are_refused():
    put("plot_2001.csv", DAYS[:3])
    put("plot_2002.csv", DAYS[3:])
    with pytest.raises(ts.TimesiftError, match="could be plots, or parts of one series"):
        ts.grain_matrix("d")


@pytest.mark.parametrize("name", ["{plot}_{year}.csv", "{plot}/{year}.csv"])
def test_a_file_per_plot_and_year(name):
    for level, plot in enumerate("AB"):
        for days in (DAYS[:3], DAYS[3:]):
            put(name.format(plot=plot, year=days[0].year), days, level)
    x = ts.grain_matrix("d")
    assert x.units == ("A", "B")
    assert_allclose(x.values[..., 0], [DAYS.day / 2, DAYS.day / 2 + 1])
    assert ts.check_records("d", "plot", targets=pd.DataFrame({"plot": ["A", "B"]})).ok


def test_plots_that_count_from_one_are_still_the_plots():
    toa5(7001)
    toa5(7002)
    plots = pd.DataFrame({"serial": [7001, 7002], "plot": [1, 2], "site": [8, 9]})
    assert ts.grain_matrix("d", plots=plots).units == ("1", "2")
    assert ts.grain_matrix(ts.read_loggers("d"), plots=plots).units == ("1", "2")


def test_a_table_of_exports_keeps_its_stamps_under_other_names():
    toa5(7001)
    table = ts.read_loggers("d").assign(id="A").rename(columns={"Rain": "rain"})
    assert_allclose(ts.grain_matrix(table).values.ravel(), [1, 2, 3])
    toa5(7002, "in")
    with pytest.raises(ts.TimesiftError, match="in one unit"):
        ts.read_loggers("d")


def test_no_rain_is_filled_in_where_no_gauge_had_any():
    days = pd.date_range("2021-01-01", periods=40)
    wet = np.arange(40) % 4 == 3
    gauges = {"A": 20.0 * wet, "B": 20.0 * wet, "C": 60.0 * wet}
    table = pd.DataFrame({"time": days, **gauges})
    table.loc[32:34, "C"] = np.nan
    with pytest.warns(ts.TimesiftWarning, match="estimated"):
        x = ts.grain_matrix(table, gaps="fill")
    assert_allclose(x.values[2, :, 0], gauges["C"])


def test_names_like_dates_beside_others_are_not_joined():
    for level, name in enumerate(("A", "May", "20110203")):
        put(f"{name}.csv", DAYS, level)
    with pytest.raises(ts.TimesiftError, match="named like dates"):
        ts.grain_matrix("d")
    targets = pd.DataFrame({"id": ["A", "May", "20110203"]})
    assert len(ts.check_records("d", targets=targets).coverage) == 3


def test_daymets_missing_day_is_named():
    put("A.csv", DAYS.delete(2))
    assert "Daymet" in repr(ts.check_records("d"))


def test_a_run_without_a_unit_takes_no_inches():
    rain = np.random.default_rng(0).gamma(1, 3, (20, 6))
    long = pd.DataFrame(
        {"id": np.repeat(range(20), 6), "time": np.tile(DAYS, 20), "rain": rain.ravel()}
    )
    plots = pd.DataFrame({"id": range(20), "y": rain.sum(axis=1)})
    options = {"learners": "linear", "sift": "day", "n_inner": None, "response": "continuous"}
    run = ts.timesift(plots, long, y="y", id="id", **options)
    with pytest.raises(ts.TimesiftError, match="the run's had no unit"):
        run.predict(plots, long.assign(rain=long["rain"] / 25.4), units={"rain": "in"})
    assert_allclose(run.predict(plots, long, units={"rain": "mm"}), run.predict(plots, long))


def test_folders_tell_plots_apart_where_the_files_do_not():
    for level, plot in enumerate("AB"):
        put(f"{plot}/temp_2020.csv", DAYS[:3], level)
        put(f"{plot}/temp_2021.csv", DAYS[3:], level)
    assert_allclose(ts.grain_matrix("d", "plot").values[..., 0], [DAYS.day / 2, DAYS.day / 2 + 1])
    put("A/other.csv", DAYS)
    with pytest.raises(ts.TimesiftError, match="lie in several folders"):
        ts.grain_matrix("d", "plot")


def test_a_lone_target_does_not_join_other_plots_files():
    put("A.csv", DAYS[:3])
    put("B.csv", DAYS[3:])
    with pytest.raises(ts.TimesiftError, match="named for a target"):
        ts.check_records("d", "plot", targets=pd.DataFrame({"plot": ["Z"]}))


def test_a_wide_table_has_its_units_in_its_headings():
    table = pd.DataFrame({"time": DAYS[:2], "A (°F)": [20, 40.0], "B (°F)": [41, 25.0]})
    x = ts.grain_matrix(table, stats="frost_days")
    assert x.units == ("A", "B")
    assert_allclose(x.values[..., 0], [[1, 0], [0, 1]])
    with pytest.raises(ts.TimesiftError, match="'C' state no unit"):
        ts.grain_matrix(table.assign(C=[5, 6.0]), stats="frost_days")


def test_a_column_of_units_speaks_for_the_one_sensor():
    table = pd.DataFrame({"id": "A", "time": DAYS[:2], "temp": [20, 40.0], "unit": "°F"})
    assert_allclose(ts.grain_matrix(table, stats="frost_days").values.ravel(), [1, 0])


def test_sensors_on_rows_of_their_own_cross_the_autumn_change():
    hours = pd.date_range("2021-10-31", periods=25, freq="h", tz="Europe/Vienna")
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(25, 2)), columns=["temp", "rh"])
    long = values.assign(id="A", time=hours.tz_localize(None)).melt(["id", "time"])
    x = ts.grain_matrix(long, "id", sensors_in="variable", written_in="Europe/Vienna")
    assert_allclose(x.values.ravel(), values.mean())
