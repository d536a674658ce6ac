"""Periods, stays, exclusions, and rules and statistics by sensor."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts

HOURS = pd.date_range("2021-06-01", periods=240, freq="h")


def record(ids="AB", times=HOURS):
    """Each logger reads the day of the month, plus 10.5 for each logger before it."""
    parts = (
        pd.DataFrame({"id": id, "time": times, "temp": times.day + 10.5 * at, "rain": 0.5})
        for at, id in enumerate(ids)
    )
    return pd.concat(parts, ignore_index=True)


def temperatures(table, **rules):
    return ts.grain_matrix(table, value="temp", **rules).values[..., 0]


@pytest.mark.parametrize(
    "period",
    [
        ("2021-06-03", "2021-06-05"),
        "2021-06-03,2021-06-05",
        ["3.6.2021", "5.6.2021 23:00"],
        (HOURS[48], HOURS[96].date()),
    ],
)
def test_nothing_outside_the_period_is_judged(period):
    table = record()
    faults = table.iloc[:3].assign(temp=[7.5, 1e7, -50])
    stray = table.iloc[:1].assign(time=pd.Timestamp("2000-01-01"))
    messy = pd.concat([table.iloc[:200], table.iloc[230:], faults, stray])
    assert_allclose(
        temperatures(messy, period=period, date_order="dmy"), [[3, 4, 5], [13.5, 14.5, 15.5]]
    )


def test_a_period_follows_the_bins_clock_and_the_ends_of_intervals():
    x = ts.grain_matrix(
        record(), value="rain", stats="sum", tz="Asia/Tokyo", period=("2021-06-03", "2021-06-04")
    )
    assert_allclose(x.values, 12)
    late = record().assign(time=lambda table: table["time"] + pd.Timedelta(hours=1))
    assert_allclose(
        temperatures(late, stamps="end", period=("2021-06-03", "2021-06-04"))[0], [3, 4]
    )


def test_a_period_without_readings_or_backwards_is_refused():
    with pytest.raises(ts.TimesiftError, match="no readings in the period from 2022"):
        temperatures(record(), period=("2022-01-01", None))
    with pytest.raises(ts.TimesiftError, match="backwards"):
        temperatures(record(), period=("2021-06-05", "2021-06-03"))


SWAPPED = pd.DataFrame(
    {
        "serial": ["94000001", "94000002", "94000001", "94000002"],
        "plot": ["A", "B", "B", "A"],
        "from": ["", "", "2021-06-05", "2021-06-05"],
        "to": ["2021-06-05", "2021-06-04", "", ""],
    }
)


@pytest.mark.parametrize("as_exports", [False, True])
def test_loggers_that_change_places(tmp_path, as_exports):
    data = record(["94000001", "94000002"])
    if as_exports:
        for serial, own in data.groupby("id"):
            rows = (
                f"0;{t:%Y.%m.%d %H:%M};4;{v / 4};-200;-200;65336;204;0"
                for t, v in zip(own["time"], own["temp"])
            )
            (tmp_path / f"data_{serial}_0.csv").write_text("\n".join(rows))
    x = ts.grain_matrix(
        tmp_path if as_exports else data, value="T1" if as_exports else "temp", plots=SWAPPED
    )
    days = np.arange(1, 11)
    assert x.units == ("A", "B")
    assert_allclose(
        x.values[..., 0] * (4 if as_exports else 1), days + 10.5 * np.array([days >= 5, days < 5])
    )


def test_one_logger_in_two_plots_at_once_is_refused():
    with pytest.raises(ts.TimesiftError, match="more than one plot"):
        temperatures(record(), plots=SWAPPED.assign(to=["2021-06-07", "2021-06-04", "", ""]))


def test_an_exclusion_takes_its_plot_sensor_and_times_alone(tmp_path):
    table = record()
    table.loc[30, "temp"] = 1e6
    file = tmp_path / "out.csv"
    file.write_text("Plot;Sensor;From;To\na;TEMP;02.06.2021 06:00;02.06.2021 06:00\n")
    x = ts.grain_matrix(table, value=["temp", "rain"], exclude=file, date_order="dmy")
    assert_allclose(x.values, ts.grain_matrix(record(), value=["temp", "rain"]).values)
    assert x.bin_n[:, 1].tolist() == [23, 24]


def test_a_whole_plot_can_be_excluded():
    with pytest.warns(ts.TimesiftWarning, match="'B': it is excluded"):
        assert len(temperatures(record(), exclude={"plot": ["B"]})) == 1


@pytest.mark.parametrize(
    ("exclude", "message"),
    [
        ({"plot": ["Z"], "to": ["2021-06-01"]}, "the plot 'Z'"),
        ({"sensor": ["tmep"], "to": ["2021-06-01"]}, "the sensor 'tmep'"),
        ({"plot": ["A"], "since": ["2021-06-09"]}, "unknown columns 'since'"),
    ],
)
def test_a_slip_in_the_exclusions_is_refused(exclude, message):
    with pytest.raises(ts.TimesiftError, match=message):
        temperatures(record(), exclude=exclude)


def test_each_sensor_has_its_own_statistics():
    stats = {"temp": ["max", "growing_degree_days:base=5"], "shower": "sum"}
    x = ts.grain_matrix(
        record("A"), value=["temp", "rain"], grain="month", stats=stats, names={"rain": "shower"}
    )
    assert x.channels == ("temp_max", "temp_growing_degree_days(base=5)", "shower_sum")
    assert_allclose(x.values.ravel(), [10, 15, 120])


@pytest.fixture
def winter():
    """Two thirds of the plots lack one sensor for most of the record."""
    rng = np.random.default_rng(0)
    days = pd.date_range("2021-01-04", periods=70)
    table = record([f"p{at:02}" for at in range(30)], days).drop(columns="rain")
    table = table.assign(temp=rng.normal(size=len(table)), water=rng.uniform(size=len(table)))
    table.loc[(table["id"] < "p20") & (table["time"] < days[42]), "water"] = np.nan
    return table


@pytest.mark.filterwarnings("ignore::timesift_core.TimesiftWarning")
@pytest.mark.parametrize("gaps", ["drop", "fill", {"water": "drop"}])
def test_one_sensors_winter_costs_no_plot_and_no_other_sensor(winter, gaps):
    x = ts.grain_matrix(winter, grain="week", gaps=gaps)
    weekly = winter[["temp", "water"]].to_numpy().reshape(30, 10, 7, 2).mean(axis=2)
    assert_allclose(x.values[..., 0], weekly[..., 0])
    assert_allclose(x.values[:, 6:, 1], weekly[:, 6:, 1])
    assert np.ptp(x.values[:, :6, 1]) == 0


def test_a_sensor_that_keeps_the_rule_refuse_still_stops_the_run(winter):
    with pytest.raises(ts.RecordError, match="'p00', temp") as refusal:
        ts.grain_matrix(winter.drop(index=60), gaps={"water": "drop"})
    assert set(refusal.value.problems["channel"]) == {"temp"}


def test_a_run_leaves_out_the_same_bins_when_it_predicts(winter):
    plots = pd.DataFrame({"id": winter["id"].unique(), "y": np.arange(30.0)})
    options = {"learners": "kernel", "sift": "week", "response": "continuous", "n_inner": None}
    run = ts.timesift(plots, winter, y="y", id="id", gaps="drop", **options)
    expected = run.models["week|kernel"].predict(run.chosen_arm.x)
    assert_allclose(run.predict(plots, winter.fillna(0.5)), expected)
    assert_allclose(run.predict(plots[:2], winter), expected[:2])


def test_a_stub_of_a_bin_is_no_predictor():
    table = record([f"p{at}" for at in range(8)], HOURS[:220])
    plots = pd.DataFrame({"id": table["id"].unique(), "y": np.arange(8.0)})
    options = {
        "learners": "tree",
        "response": "continuous",
        "n_inner": None,
        "resampling": ts.cv(2),
    }
    run = ts.timesift(plots, table, y="y", id="id", x="temp", sift="day", **options)
    assert len(run.chosen_arm.x.bins) == 9
    assert run.repairs["detail"].tolist() == ["the record holds 17% of the day bin"]
    assert len(run.predict(plots, table)) == 8
    kept = ts.timesift(
        plots, table, y="y", id="id", x="temp", sift=ts.grain("day", partial="keep"), **options
    )
    assert len(kept.chosen_arm.x.bins) == 10


def test_a_spike_that_closes_its_interval_is_excluded_by_its_own_stamp():
    table = record("A").assign(temp=np.sin(np.arange(240) / 4), time=HOURS + pd.Timedelta(hours=1))
    table.loc[60, "temp"] = 30
    exclude = ts.check_records(table, value="temp", stamps="end").exclusions
    assert exclude["from"].tolist() == ["2021-06-03T13:00:00Z"]
    assert temperatures(table, stats="max", stamps="end", exclude=exclude).max() <= 1


def test_a_month_ends_on_its_last_day_and_words_outside_it_stop_nothing():
    table = record("A", pd.date_range("2021-05-20", "2021-07-10")).astype({"temp": str})
    table.loc[0, "temp"] = "ERR"
    assert_allclose(temperatures(table, period="2021-06,2021-06"), [range(1, 31)])


def test_an_exclusion_that_takes_nothing_is_named():
    with pytest.warns(ts.TimesiftWarning, match="no readings from 2012-06-02"):
        temperatures(
            record(), exclude={"plot": ["A"], "from": ["2012-06-02"], "to": ["2012-06-03"]}
        )


def test_a_swap_at_one_time_of_day():
    noon = "2021-06-05 12:00"
    plots = {
        "serial": ["A", "B"],
        "plot": ["P", "P"],
        "date_in": ["", noon],
        "date_out": [noon, ""],
    }
    assert_allclose(temperatures(record(), plots=plots)[0, 3:6], [4, 10.25, 16.5])
