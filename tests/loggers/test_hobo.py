import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts

SN = "(LGR S/N: 555, SEN S/N: 777"
WARE = f'"#","Date Time, GMT+01:00","Temp, °C {SN})","Stopped (LGR S/N: 555)"\n'
CONNECT = "#,Date-Time (CEST),Ch:1 - Temperature (°C),Ch:2 - RH (%),Host Connected\n"
NOON = "2021-03-21 12:00"


def sensors(table):
    return table.iloc[0, 2:].to_dict()


@pytest.mark.parametrize(
    ("headings", "values", "expected"),
    [
        ('"Anz.","Datum Zeit, GMT+01:00","Temp., °C","TauPkt, °F"', "9.5,41", {"dew_point": 5}),
        ('"N.º","Fecha Tiempo, GMT-05:00","Temp, °C","HR, %"', "9.5,80", {"humidity": 80}),
        ('"#","Date Heure, GMT+01:00","Temp., °C","Intensité, Lux"', "9.5,7", {"light": 7}),
        (f'"#","Date Time, GMT+01:00","Temp, °C {SN}, LBL: Ghost; bank, F)"', "9.5", {}),
        ('#,Date-Time (EST/EDT),"Temperature , °F","Light , lux"', "49.1,7", {"light": 7}),
        ('#,Date-Time (CDT),"Temperature , deg F",Remarks', "49.1,wet", {}),
        ("#,Date-Time (PDT),Ch: 1 - Temperature Avg : Avg (°C )", "9.5", {}),
        ('#,Date Time (GMT-7),"Temp, (*C)","Max: Temp, (*F)"', "9.5,50", {"temperature_max": 10}),
        (
            "#,Date-Time (PDT),Temperature (°F),Ch: 1 - Temperature Std Dev : Std Dev (°F)",
            "49.1,0.9",
            {"temperature_sd": 0.5},
        ),
        (f'"#","Date Time","Temp, °C {SN})","Temp, °C {SN})"', "9.5,3", {"temperature_2": 3}),
        (f'"#","Date Time","Temp, °C {SN})","Event, mm {SN})"', "9.5,0.2", {"event": 0.2}),
    ],
)  # fmt: skip
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_headings_of_each_program_and_language(export, headings, values, expected, encoding):
    table = export(f"Plot: a\n{headings}\n1,{NOON},{values}\n".encode(encoding))
    assert sensors(table) == pytest.approx({"temperature": 9.5, **expected})
    assert table.attrs["units"]["temperature"] == "°C"


@pytest.mark.parametrize(
    "clocks",
    [
        ("12:30:00 dop.", "01:30:00 odp."),
        ("12:30:00 vorm.", "01:30:00 nachm."),
        ("12:30:00 a.\u00a0m.", "01:30:00 p.\u00a0m."),
        ("12:30:00 fm", "01:30:00 em"),
        ("12:30:00 πμ", "01:30:00 μμ"),
        ("de. 12:30:00", "du. 01:30:00"),
        ("上午12时30分00秒", "下午01时30分00秒"),
        ("00h30min00s", "13h30min00s"),
    ],
)
def test_each_languages_am_and_pm(export, clocks):
    table = export(WARE + "".join(f"1,03/21/2021 {clock},4.5,\n" for clock in clocks))
    assert table["time"].dt.strftime("%d %H:%M").tolist() == ["21 00:30", "21 13:30"]


@pytest.mark.parametrize(
    ("heading", "hours"),
    [("Date Time, GMT+05:30", 5.5), ("Date Time, GMT -0700", -7), ("Date-Time (GMT+2)", 2)],
)
def test_an_offset_is_kept(export, heading, hours):
    table = export(f'#,"{heading}",Temp (°C)\n1,{NOON},4.5\n')
    time = table["time"][0]
    assert (time.hour, time.utcoffset()) == (12, datetime.timedelta(hours=hours))
    assert "clock" not in table.attrs


@pytest.mark.parametrize("clock", ["CEST", "EST/EDT", "Pacific Standard Time", "GMT+1/GMT+2"])
def test_a_named_clock_is_passed_on(export, clock):
    table = export(f"#,Date-Time ({clock}),Temp (°C)\n1,{NOON},4.5\n")
    assert (table["time"][0], table.attrs["clock"]) == (pd.Timestamp(NOON), clock)


def lights(temperature, values):
    rows = "".join(f'2021-03-21 1{at}:00,"{temperature}","{v}"\n' for at, v in enumerate(values))
    return f'Serial Number:555\n\n"Date Time, GMT -0700","Temp, (*C)","Intensity, ( lux)"\n{rows}'


@pytest.mark.parametrize(
    ("temperature", "values"),
    [
        ("9.125", ["1,260", "987"]),
        ("9,125", ["1.260", "987"]),
        ("9", ["1,260", "987"]),
        ("9.5", ["1,260.0", "987.0"]),
        ("9,5", ["1.260,0", "987,0"]),
        ("9,5", ["1\u202f260,0", "987,0"]),
        ("9.5", ["1'260", "987"]),
    ],
)
def test_thousands_of_lux(export, temperature, values):
    table = export(lights(temperature, values), "north_20240716.csv")
    assert (table["id"][0], table["light"].tolist()) == ("555", [1260, 987])
    assert table["temperature"][0] == float(temperature.replace(",", "."))
    assert table.attrs["units"] == {"temperature": "°C", "light": "lux"}


def test_a_mark_that_could_be_either_is_refused(export):
    with pytest.raises(ts.TimesiftError, match=r"ridge\.csv, line 5: .*thousands"):
        export(lights("9,5", ["987", "1,260"]))


@pytest.mark.parametrize("end", ["", ",", ",,", ",Logged,,"])
def test_decimal_commas_in_a_comma_file(export, end):
    table = export(f"{CONNECT}1,{NOON},-0,62,48,05{end}\n2,2021-03-21 12:05,,,Logged,,\n")
    assert sensors(table) == {"temperature": -0.62, "humidity": 48.05}


@pytest.mark.parametrize("values", ["15,48,35,", "15,62,"])
def test_decimal_commas_that_could_be_read_two_ways_are_refused(export, values):
    with pytest.raises(ts.TimesiftError, match=r"line 3: .*semicolons"):
        export(f"{CONNECT}1,{NOON},15,62,48,35,\n2,2021-03-21 13:00,{values}\n")


@pytest.mark.parametrize(
    "row",
    [
        "3,2021-03-21 14:00,warm,",
        "3,2021-03-21 14:00,4,5,",
        "3,2021-03-21,4.5,",
        "3,,4.5,",
        "3,2021-03-21 1",
        "3,2021-03-21 14:00,4.",
        "3,2021-03-21 02:00 xx.,4.5,",
        WARE,
    ],
)
def test_a_damaged_row_is_refused_by_its_line(export, row):
    with pytest.raises(ts.TimesiftError, match=r"ridge\.csv, line 6:"):
        export(f"Plot: a\n\n{WARE}1,{NOON},4.5,\n2,2021-03-21 13:00,4.5,\n{row}")


def test_full_width_brackets_and_an_infinite_value(export):
    header = "#,日期 时间\uff0c GMT+08:00,温度\uff08°F\uff09"
    table = export(f"{header}\n1,{NOON},50\n2,2021-03-21 13:00,inf\n")
    assert table["time"][0] == pd.Timestamp("2021-03-21 04:00Z")
    assert_allclose(table["temperature"], [10, np.nan])


def test_two_loggers_side_by_side_are_refused(export):
    header = '"#","Date Time","Temp, °C (LGR S/N: 555)","Temp, °C (LGR S/N: 556)"'
    with pytest.raises(ts.TimesiftError, match="555, 556"):
        export(f"{header}\n1,{NOON},4.5,5.5\n")


def test_events_and_details_under_the_readings(export):
    below = f"#,Date-Time (CEST),Host Connected\n1,{NOON},Logged\nDetails\n,,Serial Number,555\n"
    table = export(f"{CONNECT}1,{NOON},4.5,80.0,\n{below}", "31000001.csv")
    assert (table["id"].tolist(), table["humidity"].tolist()) == (["555"], [80])


@pytest.mark.parametrize(
    ("name", "serial"),
    [
        ("20110523 2022-10-18 14_54_30 PDT", "20110523"),
        ("20240716_31000001", "31000001"),
        ("north_20240716", "north_20240716"),
    ],
)
def test_a_serial_in_the_name(export, name, serial):
    assert export(f"{CONNECT}1,{NOON},4.5,80.0,\n", f"{name}.csv")["id"][0] == serial


def save_workbook(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


def test_a_workbook(export, tmp_path):
    times = pd.date_range("2021-03-01 23:00", periods=3, freq="h")
    data = [
        ["#", "Date-Time (CET)", "Temperature   (°F)", "Light   (lux)"],
        *zip([1, 2, 3], times, [50, -888.88, 33.8], [1.261, 1260, 0]),
    ]
    sheets = {
        "Data": data,
        "Events": [["#", "Date-Time (CET)", "Host Connected"], [1, times[0], "Logged"]],
        "Details": [["Details"], [None, None, "Serial Number", 31000009]],
    }
    save_workbook(tmp_path / "a.xlsx", sheets)
    table = export(None, "a.xlsx")
    assert (set(table["id"]), table.attrs["clock"]) == ({"31000009"}, "CET")
    assert table["time"].tolist() == list(times)
    assert_allclose(table[["temperature", "light"]], [[10, 1.261], [np.nan, 1260], [1, 0]])
    save_workbook(tmp_path / "a.xlsx", {"North": data, "South": data})
    with pytest.raises(ts.TimesiftError, match="'North', 'South'"):
        export(None, "a.xlsx")


def test_plain_tables_are_left_alone(export, tmp_path):
    save_workbook(tmp_path / "a.xlsx", {"a": [["#", "time", "temp"], [1, NOON, 4.5]]})
    assert export(None, "a.xlsx") is None
    assert export(b"PK\x03\x04 cut short", "b.xlsx") is None
    assert export(f"Date Time (GMT+1),plot,Temp\n{NOON},a,4.5\n") is None
    assert export(f"Date,Time,Temp (°C)\n{NOON.replace(' ', ',')},4.5\n") is None
