"""Totals belong to the interval that they close, and samples to their instant."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts

HOUR = pd.Timedelta(hours=1)


def station(folder, first, periods=72, freq="h", name="77"):
    """A total and a sample that read alike."""
    times = pd.date_range(first, periods=periods, freq=freq)
    head = (
        f'"TOA5","s","CR300","{name}"\n"TIMESTAMP","Rain","Snow"\n"TS","mm","cm"\n"","Tot","Smp"\n'
    )
    rows = (f'"{time}",{at % 7 / 2},{at % 7 / 2}' for at, time in enumerate(times))
    (folder / f"{name}.dat").write_text(head + "\n".join(rows))
    return pd.Series(np.arange(periods) % 7 / 2, times)


@pytest.mark.parametrize("hour", [0, 1, 2, 11, 23])
def test_each_kind_is_binned_by_its_own_rule_whenever_the_logger_starts(tmp_path, hour):
    rows = station(tmp_path, f"2021-06-01 {hour:02}:00")
    totals = rows.set_axis(rows.index - HOUR)[0 if hour == 1 else 1 :]
    x = ts.grain_matrix(tmp_path)
    assert_allclose(x.values[0, :, 0], totals.resample("D").mean())
    assert_allclose(x.values[0, :, 1], rows[:-1].resample("D").mean())
    found = ts.check_records(tmp_path)
    assert list(found.problems["problem"]) == ["edge left out"]
    assert "totals and averages at the end" in str(found.source)


@pytest.mark.parametrize("tz", [None, "UTC", "America/New_York", "Europe/Vienna"])
@pytest.mark.parametrize("value", ["Rain", "Snow"])
def test_a_daily_row_closes_its_day_on_any_clock(tmp_path, tz, value):
    station(tmp_path, "2021-06-02", 4, "D")
    x = ts.grain_matrix(tmp_path, value=value, written_in="+01:00", tz=tz)
    assert x.bins[0].startswith("2021-06-01")
    assert_allclose(x.values.ravel(), [0, 0.5, 1, 1.5])


@pytest.fixture
def mixed(tmp_path):
    """The station beside an iButton, both of which read the day of the month."""
    hours = pd.date_range("2021-06-01", periods=72, freq="h")
    head = '"TOA5","s","CR300","77"\n"TIMESTAMP","Air"\n"TS","Deg C"\n"","Avg"\n'
    (tmp_path / "a.dat").write_text(head + "\n".join(f'"{t + HOUR}",{t.day}' for t in hours))
    head = "1-Wire/iButton Registration Number: AB01\n\nDate/Time,Unit,Value\n"
    (tmp_path / "b.csv").write_text(head + "\n".join(f"{t},C,{t.day}" for t in hours))
    table = ts.read_loggers(tmp_path)
    return table.assign(temperature=table["temperature"].fillna(table["Air"])).drop(columns="Air")


def test_a_mixed_table_keeps_its_stamps_under_a_new_sensor_name(mixed):
    for table in (mixed, mixed.rename(columns={"temperature": "air"})):
        x = ts.grain_matrix(table, plots={"77": "A", "AB01": "B"})
        assert_allclose(x.values[..., 0], [[1, 2, 3]] * 2)


def test_new_ids_that_leave_the_stamps_in_doubt_are_refused(mixed):
    with pytest.raises(ts.TimesiftError, match=r"new name or id.*stamps="):
        ts.grain_matrix(mixed.assign(id="plot" + mixed["id"].astype(str)))


def test_a_new_column_could_be_of_either_kind(tmp_path):
    station(tmp_path, "2021-06-01 01:00")
    table = ts.read_loggers(tmp_path).assign(id="A")
    assert_allclose(ts.grain_matrix(table).values, ts.grain_matrix(tmp_path).values)
    with pytest.raises(ts.TimesiftError, match="new name"):
        ts.grain_matrix(table.drop(columns="Snow").assign(cm=table["Rain"] / 10))


def test_a_table_that_was_merged_or_summed_up_is_refused(tmp_path):
    station(tmp_path, "2021-06-01 01:00")
    table = ts.read_loggers(tmp_path)
    merged = table.rename(columns={"Rain": "Rain_Tot"}).merge(pd.DataFrame({"id": ["77"]}))
    with pytest.raises(ts.TimesiftError, match="no longer says so"):
        ts.grain_matrix(merged)
    daily = table.groupby(["id", table["time"].dt.floor("D")])[["Rain"]].sum().reset_index()
    with pytest.raises(ts.TimesiftError, match="fewer rows than its logger wrote"):
        ts.grain_matrix(daily)
