import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts
from support import command, shared

TOMST = """0;2021.03.01 23:30;4;1,5;-200;-200;65336;204;0;
1;2021.03.01 23:45;4;-100;-200;-200;65336;204;20;
2;2021.03.02 00:00;4;2,125;-200;-200;65336;204;0;
"""
HOBO = """"Plot Title: ridge"
"#","Date Time, GMT-05:00","Temp, °F (LGR S/N: 555, SEN S/N: 555)","Stopped (LGR S/N: 555)"
1,03/01/21 11:00:00 PM,32.000,
2,03/02/21 12:00:00 AM,50.000,
3,03/02/21 12:07:10 AM,,Logged
"""
IBUTTON = """1-Wire/iButton Part Number: DS1922L
1-Wire/iButton Registration Number: AB01

Date/Time,Unit,Value
01/03/21 23:00:00,C,4,5
02/03/21 01:00:00,C,5
"""
TOA5 = """"TOA5","hill","CR300","77","os","prog","1","Hourly"
"TIMESTAMP","RECORD","Air","Note"
"TS","RN","Deg F",""
"","","Avg","Smp"
"2021-03-01 23:00:00",0,212,"ok"
"2021-03-01 24:00:00",1,"NAN","ok"
"""


@pytest.fixture
def folder(tmp_path):
    files = {"data_90000001_0.csv": TOMST, "ridge.csv": HOBO, "b.csv": IBUTTON, "hill.dat": TOA5}
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


@pytest.mark.parametrize(
    ("name", "serial", "last", "sensors"),
    [
        ("data_90000001_0.csv", "90000001", "2021-03-02 00:00Z", {"T1": [1.5, np.nan, 2.125]}),
        ("ridge.csv", "555", "2021-03-02 05:00Z", {"temperature": [0, 10]}),
        ("b.csv", "AB01", "2021-03-02 01:00", {"temperature": [4.5, 5]}),
        ("hill.dat", "77", "2021-03-02 00:00", {"Air": [100, np.nan]}),
    ],
)
def test_each_makers_export(folder, name, serial, last, sensors):
    table = ts.read_loggers(folder / name)
    assert (set(table["id"]), table["time"].iloc[-1]) == ({serial}, pd.Timestamp(last))
    pd.testing.assert_frame_equal(table.iloc[:, 2:], pd.DataFrame(sensors, dtype=float))


def test_a_folder_needs_one_clock_and_maps_serials_to_plots(folder):
    with pytest.raises(ts.TimesiftError, match="written_in"):
        ts.read_loggers(folder)
    (folder / "notes.txt").write_text("Downloaded in the rain.")
    plots = pd.DataFrame({"serial": [555, 90000001], "plot": ["007", "008"]})
    with pytest.warns(ts.TimesiftWarning, match="notes.txt"):
        table = ts.read_loggers(folder, plots, written_in="Europe/Vienna")
    assert set(table["id"]) == {"007", "008", "AB01", "77"}
    assert table.query("id == 'AB01'")["time"].min() == pd.Timestamp("2021-03-01 22:00Z")


def test_a_single_day_cannot_show_its_date_order(folder):
    (folder / "b.csv").write_text(IBUTTON.replace("02/03/21 01", "01/03/21 22"))
    with pytest.raises(ts.TimesiftError, match="date_order"):
        ts.read_loggers(folder / "b.csv")
    assert ts.read_loggers(folder / "b.csv", date_order="mdy")["time"][0].month == 1


def test_real_exports():
    folder = shared("data/loggers")
    for file in pd.read_csv(folder / "expected.csv", dtype={"serial": str}).itertuples():
        if file.rows_with_value == 0 or file.file.startswith("wide"):
            with pytest.raises(ts.TimesiftError, match=r"no readings|plain table"):
                ts.read_loggers(folder / file.file)
            continue
        table = ts.read_loggers(folder / file.file)
        assert (set(table["id"]), len(table)) == ({file.serial}, file.rows_with_value), file.file
        first, zoned = table["time"][0], table["time"].dt.tz is not None
        assert first == pd.Timestamp(file.first_time_utc if zoned else file.first_time_as_written)
        span = pd.Timestamp(file.last_time_as_written) - pd.Timestamp(file.first_time_as_written)
        assert table["time"].iloc[-1] - first == span, file.file
        assert zoned or pd.isna(file.first_time_utc) or file.file == "hobo/20024354.txt"
        expected = (file.first_value - 32) / 1.8 if file.unit == "F" else file.first_value
        values = table.iloc[0, 2:].to_numpy(float)
        assert np.isclose(values, expected).any() or expected < -60, file.file


def test_a_real_wide_table():
    found = ts.check_records(shared("data/loggers/wide/example_gtnp.csv"))
    assert len(found.coverage) == 16
    assert "1.6" in set(found.problems.query("problem == 'sentinel'")["unit"])


def test_from_a_folder_of_downloads_to_an_answer(tmp_path, sim):
    (tmp_path / "downloads").mkdir()
    for serial, (_, own) in enumerate(sim.readings.groupby("unit"), 94000000):
        rows = zip(own["time"].dt.strftime("%Y.%m.%d %H:%M"), own["reading"].round(4))
        lines = [
            f"{at};{time};4;{value};-200;-200;65336;204;0" for at, (time, value) in enumerate(rows)
        ]
        (tmp_path / f"downloads/data_{serial}_0.csv").write_text(
            "\n".join(lines[: 20 if serial % 100 == 7 else None])
        )
    pd.DataFrame({"serial": 94000000 + np.arange(120), "plot": sim.y.index}).to_csv(
        tmp_path / "plots.csv", index=False
    )
    sim.y.to_csv(tmp_path / "targets.csv")
    shared_options = ("downloads", "--id", "unit", "--plots", "plots.csv", "--out", "out")
    checked = command("check", *shared_options, "--targets", "targets.csv", cwd=tmp_path)
    assert (checked.returncode, "d001u00008" in checked.stdout) == (1, True)
    assert (tmp_path / "out/coverage.png").exists()
    words = (
        "run",
        "targets.csv",
        *shared_options,
        "--y",
        "v*",
        "--grains",
        "week,month",
        "--learner",
        "elasticnet:n_inner=3",
    )
    refused = command(*words, cwd=tmp_path)
    assert "--gaps fill" in refused.stderr
    assert "Traceback" not in refused.stderr
    done = command(*words, "--gaps", "fill", cwd=tmp_path)
    assert ". The best grain is week" in done.stdout.splitlines()[-1], done.stderr
    assert set(
        pd.read_csv(tmp_path / "out/repairs.csv").query("problem == 'left out'")["unit"]
    ) == {"d001u00008", "d001u00108"}
    assert_allclose(
        pd.read_csv(tmp_path / "out/scores.csv")
        .groupby("grain")["score"]
        .mean()[["week", "month"]],
        pd.read_csv(tmp_path / "out/summary.csv")["score"],
    )
