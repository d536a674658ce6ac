"""Shapes, times and values as people bring them. Each file is written from a planted truth."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts

HOURS = pd.date_range("2023-03-13", periods=72, freq="h")
TEMPS = np.random.default_rng(0).normal(8, 3, 72).round(2)
DEGREE_DAYS = "growing_degree_days"
DAILY = TEMPS.reshape(3, 24).mean(axis=1)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(header, row, name="r.csv", times=HOURS, values=TEMPS):
    rows = (row.format(at=at, t=t, v=v) for at, (t, v) in enumerate(zip(times, values), 1))
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join([header, *rows]), "utf-8")
    return name


def binned(source, id=None, time=None, value=None, grain="day", **more):
    return ts.grain_matrix(source, id, time, value, grain, **more)


def table(values=TEMPS, times=HOURS, name="temp"):
    return pd.DataFrame({"id": "a", "time": times, name: values})


@pytest.mark.parametrize(
    ("header", "row", "rules"),
    [
        ("Station 7\nlat: 47.1, lon: 11.2\n\ntime,temp", "{t},{v}", {}),
        ("time,temp\n,degC", "{t},{v}", {}),
        ('"time","temp"', '"{at}","{t}",{v}', {}),
        ("record,time,temp,temp_qc,lat", "{at},{t},{v},{t.day},4{t.day}", {}),
        ("Date;Time;Temp", "{t:%d.%m.%Y;%H:%M};{v}", {}),
        ("YEAR,DOY,HR,T2M", "{t.year},{t.day_of_year},{t.hour},{v}", {}),
        ("year,month,day,hour,temp", "{t.year},{t.month},{t.day},{t.hour},{v}", {}),
        ("TIMESTAMP_START,TA_F", "{t:%Y%m%d%H%M},{v}", {}),
        ("time,temp", "{t.value},{v}", None),
    ],
)
def test_every_spelling_gives_the_planted_means(header, row, rules):
    if rules is None:
        file = written(header, "{t},{v}", times=HOURS.as_unit("s").asi8)
        with pytest.raises(ts.TimesiftError, match="epoch"):
            binned(file)
        x = binned(file, epoch="s")
    else:
        x = binned(written(header, row), **rules)
    assert x.bins[0].startswith("2023-03-13")
    assert_allclose(x.values[0], DAILY[:, None])


def test_a_sheet_whose_days_a_spreadsheet_turned_round_is_refused():
    days = pd.date_range("2023-01-01", periods=120)
    cells = [t.replace(month=t.day, day=t.month) if t.day < 13 else f"{t:%d/%m/%Y}" for t in days]
    table(np.arange(120.0), pd.Series(cells, dtype=object)).to_excel("r.xlsx", index=False)
    with pytest.raises(ts.TimesiftError, match="swapped day and month"):
        binned("r.xlsx", "id")


def test_a_named_sheet_is_read():
    with pd.ExcelWriter("r.xlsx") as book:
        table(TEMPS + 9).to_excel(book, sheet_name="raw", index=False)
        table().to_excel(book, sheet_name="clean", index=False)
    assert_allclose(binned("r.xlsx", "id", sheet="clean").values.ravel(), DAILY)


def test_files_and_columns_are_matched_to_plots_in_any_letter_case():
    targets = pd.DataFrame({"plot": ["North", "South"], "at": "2023-03-16"})
    written("time,temp", "{t},{v}", "plots/NORTH.csv")
    written("time,temp", "{t},{v}", "plots/south.csv", values=TEMPS + 1)
    wide = pd.DataFrame({"time": HOURS, "north": TEMPS, "SOUTH": TEMPS + 1})
    for source in ("plots", wide):
        assert ts.check_records(source, "plot", targets=targets).ok
    assert_allclose(binned("plots").values[..., 0], [DAILY, DAILY + 1])


def test_sensors_in_a_column_are_never_averaged():
    file = written("id,time,what,value", "a,{t},temp,{v}\na,{t},rh,8{t.day}")
    x = binned(file, "id", sensors_in="what")
    assert_allclose(x.values[0, :, x.sensors.index("temp")], DAILY)
    with pytest.raises(ts.TimesiftError, match="sensors_in"):
        binned(file, "id")


@pytest.mark.parametrize(
    ("header", "hours"),
    [("time (UTC+02:00),temp", 2), ("time (PST),temp", -8), ("Time zone: JST\ntime,temp", 9)],
)
def test_a_named_clock_is_used(header, hours):
    file = written(header, "{t},{v}", times=HOURS + pd.Timedelta(hours=hours))
    assert_allclose(binned(file, tz="UTC").values.ravel(), DAILY)


def test_a_clock_with_several_meanings_is_not_converted():
    with pytest.raises(ts.TimesiftError, match="written_in"):
        binned(written("time (CST),temp", "{t},{v}"), tz="UTC")


@pytest.mark.parametrize("tz", ["America/Denver", "Pacific/Auckland"])
def test_a_bare_date_never_shifts(tz):
    x = binned(written("date,temp", "{t:%Y-%m-%d},{v}", times=HOURS[::24]), tz=tz)
    assert [each[:10] for each in x.bins] == ["2023-03-13", "2023-03-14", "2023-03-15"]
    assert_allclose(x.values.ravel(), TEMPS[:3])


def test_a_value_stamped_at_its_end_stays_in_its_day():
    ends = HOURS + pd.Timedelta(hours=1)
    assert_allclose(binned(table(times=ends), "id", stamps="end").values.ravel(), DAILY)
    named = written("TIMESTAMP_END,TA_F", "{t:%Y%m%d%H%M},{v}", times=ends)
    assert_allclose(binned(named).values.ravel(), DAILY)


def test_a_lookback_in_months_follows_the_calendar():
    days = pd.date_range("2024-01-01", "2024-04-30")
    at = pd.DataFrame({"id": "a", "at": ["2024-03-01", "2024-04-01"]})
    record = table(days.day.to_numpy(float), days)
    x = ts.lookback_matrix(record, "id", "time", "temp", at, "1 month")
    assert_allclose(x.values.ravel(), [15, 16])


def test_tips_of_a_bucket_are_summed_only_as_events():
    minutes = np.sort(np.random.default_rng(1).choice(90, 30, replace=False)) + 2880 * (
        np.arange(30) >= 20
    )
    tips = table(0.2, HOURS[5] + pd.to_timedelta(minutes, "min"), "rain")
    with pytest.raises(ts.RecordError, match="events"):
        binned(tips, "id", stats="sum")
    assert_allclose(binned(tips, "id", stats="sum", events="rain").values.ravel(), [4, 0, 2], 1e-6)


@pytest.mark.parametrize("code", [-999.9, -127, 6553.5, np.float32(9.96921e36)])
def test_a_code_is_never_averaged_in(code):
    values = np.where(np.arange(72) == 30, code, TEMPS)
    try:
        x = binned(table(values), "id")
    except ts.RecordError:
        x = binned(table(values), "id", missing=float(code))
    assert x.values[0, 1, 0] == pytest.approx(np.delete(TEMPS[24:48], 6).mean(), abs=0.2)


@pytest.mark.parametrize("seed", range(5))
def test_real_extremes_of_rain_pass(seed):
    rng = np.random.default_rng(seed)
    rain = (rng.random(72) < 0.3) * rng.gamma(0.5, 2, 72).round(1)
    rain[rng.integers(72)] = 180
    x = binned(table(rain, name="rain"), "id", stats="sum")
    assert_allclose(x.values.ravel(), rain.reshape(3, 24).sum(axis=1), 1e-6)


@pytest.mark.parametrize(("unit", "values"), [("K", TEMPS + 273.15), ("°F", TEMPS * 1.8 + 32)])
def test_thresholds_are_in_celsius(unit, values):
    right = binned(table(), "id", stats=DEGREE_DAYS).values
    assert_allclose(
        binned(table(values, name=f"temp ({unit})"), "id", stats=DEGREE_DAYS).values, right
    )
    assert_allclose(
        binned(table(values), "id", stats=DEGREE_DAYS, units={"temp": unit}).values, right
    )


def test_a_run_converts_or_refuses_another_unit_and_keeps_how_it_read():
    sim = ts.simulate_records(40, "lag", 1, prevalence=0.5, days=42, step_hours=24)
    targets = sim.y.reset_index().assign(soil=[1, 2, 7, 2] * 10)
    readings = sim.readings.merge(targets[["unit", "v01"]])
    run = ts.timesift(
        targets,
        readings,
        y="v01",
        id="unit",
        static="soil",
        categorical="soil",
        sift="week",
        n_inner=None,
        units={"reading": "°C"},
    )
    assert run.recipe.sensors == ("reading",)
    assert len(run.chosen_arm.x.static_names) >= 2
    ts.save(run, "run.timesift")
    assert str(ts.load("run.timesift").recipe.source) == str(run.recipe.source)
    kelvin = sim.readings.assign(reading=sim.readings["reading"] + 273.15)
    right = run.predict(targets, sim.readings)
    assert_allclose(run.predict(targets, kelvin, units={"reading": "K"}), right, atol=1e-6)
    with pytest.raises(ts.TimesiftError, match="kelvin"):
        run.predict(targets, kelvin)
    with pytest.raises(ts.TimesiftError, match="are in mm"):
        run.predict(targets, sim.readings, units={"reading": "mm"})


@pytest.mark.parametrize("serial", ["94000001", "94000001.0", "94,000,001", "9.4000001E+07"])
def test_a_serial_is_matched_however_a_spreadsheet_shows_it(serial):
    rows = (
        f"{at};{t:%Y.%m.%d %H:%M};4;{v};1;1;900;204;0"
        for at, (t, v) in enumerate(zip(HOURS, TEMPS))
    )
    Path("data_94000001_0.csv").write_text("\n".join(rows))
    plots = pd.DataFrame({"Logger no.": [serial], "plot": ["north"]})
    assert binned("data_94000001_0.csv", "id", value="T1", plots=plots).units == ("north",)
    with pytest.raises(ts.TimesiftError, match="rounded"):
        binned("data_94000001_0.csv", "id", plots=plots.replace(serial, "9.40E+07"))


def test_plots_that_log_at_other_minutes_or_times_are_not_pooled():
    written("time,temp", "{t},{v}", "d/north.csv")
    written("time,temp", "{t},{v}", "d/south.csv", HOURS + pd.Timedelta(minutes=30), TEMPS + 6)
    assert_allclose(binned("d").values[..., 0], [DAILY, DAILY + 6])
    written("time,temp", "{t},{v}", "e/station_2023-03-13.csv", HOURS[:24])
    written("time,temp", "{t},{v}", "e/station_2023-03-14.csv", HOURS[24:], TEMPS[24:])
    assert_allclose(binned("e").values[..., 0], [DAILY])


def test_two_stations_are_never_one_series():
    file = written("STATION,DATE,TMAX,PRCP", "US{t.day},{t},{v},{at}.5")
    with pytest.raises(ts.TimesiftError, match="several loggers"):
        binned(file)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time,temp °F", "{t},{v}"),
        ("time,temp_degF", "{t},{v}"),
        ("time,A,B\n,°F,°F", "{t},{v},{v}"),
    ],
)
def test_a_unit_is_heeded_wherever_it_stands(header, row):
    x = binned(written(header, row, values=TEMPS * 1.8 + 32), stats=DEGREE_DAYS)
    assert_allclose(x.values[0], binned(table(), "id", stats=DEGREE_DAYS).values[0])


@pytest.mark.parametrize(
    ("header", "hours"),
    [
        ("# UTC offset: -7\ntime,temp", -7),
        ("# Time zone: Etc/GMT+7\ntime,temp", -7),
        ("time_pst,temp", -8),
        ("time (UTC+5.5),temp", 5.5),
        ("latitude,longitude,utc_offset_seconds\n47.1,11.2,3600\n\ntime,temp", 1),
    ],
)
def test_a_clock_is_found_in_its_many_spellings(header, hours):
    file = written(header, "{t:%Y-%m-%dT%H:%M},{v}", times=HOURS + pd.Timedelta(hours=hours))
    assert_allclose(binned(file, tz="UTC").values.ravel(), DAILY)


@pytest.mark.parametrize("stamps", [None, "end"])
def test_a_months_last_day_stays_in_its_month(stamps):
    ends = pd.date_range("2020-01-31", periods=12, freq="ME")
    file = written("id,period_end,rain", "a,{t:%Y-%m-%d},{v}", times=ends)
    x = binned(file, "id", grain="month", stamps=stamps)
    assert x.bins[0].startswith("2020-01")
    assert_allclose(x.values.ravel(), TEMPS[:12])


def test_minutes_and_hours_to_24_are_parts_of_the_time():
    halves = pd.date_range("2023-03-13", periods=72, freq="30min")
    file = written("date,hour,minute,rain", "{t:%Y-%m-%d},{t.hour},{t.minute},1.5", times=halves)
    assert binned(file, stats="sum").values[0, 0, 0] == 72
    late = table().assign(time=HOURS.normalize(), hour=HOURS.hour + 1)
    assert_allclose(binned(late, "id").values.ravel(), DAILY)


def test_another_time_of_day_or_a_humidity_is_not_joined_to_the_date():
    file = written(
        "id,date,temp,time_of_max,HR", "a,{t:%Y-%m-%d},{v},15:00,6{at}", times=HOURS[::24]
    )
    x = binned(file, "id", "date", "temp", tz="Pacific/Auckland")
    assert x.bins[0].startswith("2023-03-13")


@pytest.mark.parametrize(("usual", "code"), [(0, 3276.7), (0, 999999.9), (0, -9.9), (1005, 0)])
def test_codes_among_amounts_and_dropouts_are_refused(usual, code):
    values = usual + (TEMPS - 8).clip(0)
    values[30] = code
    with pytest.raises(ts.RecordError, match="absurd"):
        binned(table(values), "id")


def rain_run(time="time", **rules):
    sim = ts.simulate_records(30, "lag", 1, prevalence=0.5, days=42, step_hours=6)
    readings = sim.readings.assign(time=sim.readings["time"].dt.tz_localize(None))
    targets = sim.y.reset_index()
    sift = ts.grain("week", stats="sum")
    renamed = readings.rename(columns={"time": time})
    run = ts.timesift(targets, renamed, y="v01", id="unit", sift=sift, n_inner=None, **rules)
    return run, targets, readings


def test_a_rate_is_not_summed_at_another_step():
    run, targets, readings = rain_run(units={"reading": "mm/h"})
    with pytest.raises(ts.TimesiftError, match="every 12 hours here but every 6"):
        run.predict(targets, readings[readings["time"].dt.hour % 12 == 0])


def test_a_grid_is_not_put_on_a_clock_with_several_meanings():
    run, _, readings = rain_run("time (CST)")
    with pytest.raises(ts.TimesiftError, match="'CST', which could be more than one clock"):
        ts.project(run, readings.set_index(["unit", "time"]).to_xarray())
