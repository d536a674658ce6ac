import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import timesift_core as ts

ROWS = [
    "0;2021.03.13 23:30;4;1.5;-2.25;3;1551;202;0",
    "1;2021.03.13 23:45;4;1.125;-2;3.5;987;202;0",
    "2;2021.03.14 00:00;4;10;0;4;2004;202;0",
]
TEXT = "\n".join(ROWS) + "\n"
WRITTEN = pd.DataFrame(
    {
        "time": pd.date_range("2021-03-13 23:30", periods=3, freq="15min", tz="UTC"),
        "T1": [1.5, 1.125, 10],
        "T2": [-2.25, -2, 0],
        "T3": [3, 3.5, 4],
        "moisture": [1551, 987, 2004],
    }
)


@pytest.fixture
def read(tmp_path):
    def read(text, name="data_94000011_0.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return ts.read_loggers(tmp_path / name, **options)

    return read


def assert_as_written(table):
    pd.testing.assert_frame_equal(table.drop(columns="id"), WRITTEN, check_dtype=False)


SAVED_AS = {
    "carriage returns": TEXT.replace("\n", "\r"),
    "carriage returns under a title": f"Ridge\n\n{TEXT}".replace("\n", "\r"),
    "doubled carriage returns": TEXT.replace("\n", "\r\r\n"),
    "mixed line ends": f"{ROWS[0]}\r{ROWS[1]}\r\n{ROWS[2]}",
    "a byte-order mark": "\ufeff" + TEXT,
    "a title in another encoding": f"Höhe\n{TEXT}".encode("cp1252"),
    "a title with an open quote": f'"Ridge\n{TEXT}',
    "tabs": TEXT.replace(";", "\t"),
    "spaces around fields": TEXT.replace(";", " ; "),
    "quotes after spaces": "\n".join('"' + row.replace(";", '", "') + '"' for row in ROWS),
    "empty rows": TEXT.replace("\n", "\n;;;;;;;;\n \n\n"),
    "trailing separators": TEXT.replace("\n", ";;\n"),
    "one trailing separator": TEXT.replace("\n", ";\n", 1),
    "a tenth number": TEXT.replace("\n", ";0\n"),
    "a tenth number in one row": TEXT.replace("\n", ";17\n", 1),
    "Ctrl-Z at the end": TEXT + "\x1a",
    "a line of Ctrl-Z": TEXT + "\x1a\r\n",
    "NULs at the end": TEXT + "\0" * 20,
    "a line of NULs": TEXT + "\0" * 20 + "\n",
    "a remark": f"{ROWS[0]};\n{ROWS[1]};dug up by a boar\n{ROWS[2]};\n",
    "a quote left open": TEXT.replace("\n1;", '\n"1";').replace("202;0\n", '202;0;"wet\n', 1),
    "exponents": TEXT.replace("1.125", "1.125E+00").replace("1551", "1,551e3"),
    "index and zone with decimals": TEXT.replace(";2021", ".0;2021").replace(":30;4;", ":30;4.0;"),
    "a zone with an exponent": TEXT.replace(":30;4;", ":30;4,00E+00;"),
    "an index with thousands": "".join(f"12.85{row}\n" for row in ROWS),
    "no first index": TEXT[1:],
    "a title with a date": f"Downloaded;2021.03.14 10:00;;;;;;;\n{TEXT}",
    "numbered columns": f"0;1;2;3;4;5;6;7;8\n{TEXT}",
    "both decimal marks": TEXT.replace("1.125", "1,125"),
    "signs": TEXT.replace(";1.5", ";+1.5").replace("-", "\u2212"),
    "counts with decimals": TEXT.replace("1551", "1551.000").replace("987", "987,0"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(read, way):
    assert_as_written(read(SAVED_AS[way]))


@pytest.mark.parametrize("mark", [",", ".", " ", "'", "\u00a0", "\u202f"])
def test_moisture_with_a_thousands_separator(read, mark):
    assert_as_written(read(TEXT.replace("1551", f"1{mark}551").replace("2004", f"2{mark}004")))


def test_a_point_may_not_group_thousands_beside_fractions(read):
    with pytest.raises(ts.TimesiftError, match="line 2"):
        read(TEXT.replace("1551", "1.551").replace("987", "0.98"))


@pytest.mark.parametrize(
    "times",
    [
        ("13.03.2021 23:30:00", "13.03.2021 23:45:00", "14.03.2021"),
        ("3/13/21 11:30 PM", "3/13/21 11:45 PM", "3/14/21 12:00 AM"),
        ("13.3.2021 23:30", "13.03.2021 23:45", "14.3.2021 0:00"),
        ("2021-03-13T23:30Z", "2021-03-13T23:45Z", "2021-03-14T00:00Z"),
        ("2021-03-14 00:30+01:00", "2021-03-14 00:45+01:00", "2021-03-14 01:00+01:00"),
        ("2021.03.13 23:30", "2021.03.13 23:45", "2021.03.13 24:00"),
    ],
)
def test_spellings_of_the_time(read, times):
    rows = [row.replace(row.split(";")[1], time) for row, time in zip(ROWS, times)]
    assert_as_written(read("\n".join(rows)))


@pytest.mark.parametrize("blank", ["", " ", "NA", "NaN"])
def test_a_blank_reading_is_missing(read, blank):
    assert_array_equal(read(TEXT.replace("1.125", blank))["T1"], [1.5, np.nan, 10])


DAMAGED = {
    "a lost field": "1;2021.03.13 23:45;4;-2;3.5;987;202;0",
    "a lost field, padded": "1;2021.03.13 23:45;4;-2;3.5;987;202;0;",
    "a lost field before a remark": "1;2021.03.13 23:45;4;-2;3.5;987;202;0;dug up",
    "a gained field": "1;2021.03.13 23:45;4;1;125;-2;3.5;987;202;0",
    "two rows in one": ROWS[1] + ROWS[2],
    "cut short": "1;2021.03.13 23:4",
    "a word": ROWS[1].replace("3.5", "warm"),
    "a number turned into a date": ROWS[1].replace("3.5", "03.Mai"),
    "an impossible clock": ROWS[1].replace("23:45", "23:75"),
    "a word for the time": ROWS[1].replace("2021.03.13 23:45", "########"),
    "no time": ROWS[1].replace("2021.03.13 23:45", ""),
    "an open quote": ROWS[1].replace(";4;", ';"4;'),
}


@pytest.mark.parametrize("damage", DAMAGED)
@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize("end", ["\n", ";\r"])
def test_a_damaged_row_is_refused_by_its_line(read, damage, position, end):
    rows = [*ROWS[:position], DAMAGED[damage], *ROWS[position + 1 :]]
    with pytest.raises(ts.TimesiftError, match=rf"data_94000011_0\.csv, line {position + 3}:"):
        read(end.join(["Ridge", "", *rows, ""]))


def test_commas_between_fields_and_in_every_number_are_refused(read):
    row = "0,2021.03.13 23:30,4,1,5,2,25,3,5,1551,202,0\n"
    with pytest.raises(ts.TimesiftError, match="line 1:"):
        read(row * 3)


def test_a_file_that_lacks_a_column_is_refused(read):
    with pytest.raises(ts.TimesiftError, match="line 1:"):
        read('0,2021.03.13 23:30,4,"1,5","2,25",1551,202,0\n' * 3)


@pytest.mark.parametrize("name", ["20240716_data_94000011_0.csv", "data_20240716_94000011.csv"])
def test_a_date_in_the_name_is_not_the_serial(read, name):
    assert set(read(f"Ridge\n{TEXT}", name)["id"]) == {"94000011"}


@pytest.mark.parametrize(
    "clock", ["%Y.%m.%d %H:%M", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M"]
)
@pytest.mark.parametrize(
    "style", [{"sep": ";"}, {"sep": ";", "decimal": ","}, {"decimal": ",", "quoting": 1}]
)
def test_tomst_rows_read_as_they_were_written(tmp_path, clock, style):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"time": pd.date_range("2021-01-30", periods=300, freq="15min", tz="UTC"), "zone": 4}
    )
    rows[["T1", "T2", "T3"]] = rng.normal(0, 9, (300, 3)).round(4)
    rows = rows.assign(moisture=rng.integers(0, 4000, 300), code=202, flag=0)
    path = tmp_path / "data_90000002_0.csv"
    text = rows.to_csv(header=False, date_format=clock, **style)
    path.write_text(
        f"Ridge, north side\n\n{text}\n;;;\n".replace(";", style.get("sep", ",")), newline="\r\n"
    )
    table = ts.read_loggers(path).drop(columns="id")
    pd.testing.assert_frame_equal(table, rows[table.columns], check_dtype=False)
    path.write_text(text[:-20])
    with pytest.raises(ts.TimesiftError, match="line 300"):
        ts.read_loggers(path)


def test_a_plain_table_named_by_its_date_is_no_tomst_file(read):
    with pytest.raises(ts.TimesiftError, match="plain table"):
        read(f"plot;time;depth;a;b;c;d;e;f\n{TEXT}", "data_20240115.csv")


def rows_on(dates):
    return "".join(f"{at};{date} 12:00;4;1.5;2;3;1551;202;0\n" for at, date in enumerate(dates))


def days_of(table):
    return table["time"].dt.strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize(
    ("dates", "line"),
    [
        (["06/11/2021", "06/12/2021", "13.06.2021"], 3),
        (["30.06.2021", "07/01/2021", "07/02/2021"], 4),
        (["6/11/21", "6/12/21", "13/06/2021"], 3),
    ],
)
def test_dates_that_a_spreadsheet_half_converted_are_refused(read, dates, line):
    with pytest.raises(ts.TimesiftError, match=rf"_0\.csv, line {line}: .*original file"):
        read("Ridge\n\n" + rows_on(dates))


def test_mixed_spellings_are_read_if_their_order_is_given_or_shown(read):
    given = read(rows_on(["12/06/2021", "13.06.2021"]), date_order="dmy")
    assert days_of(given) == ["2021-06-12", "2021-06-13"]
    shown = read(rows_on(["12/06/2021", "13/06/2021", "14.06.2021"]))
    assert days_of(shown) == ["2021-06-12", "2021-06-13", "2021-06-14"]


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y"])
@pytest.mark.parametrize(
    "days",
    [
        ["2021-01-01", "2021-12-01", "2021-12-02"],
        ["2020-07-01", "2021-01-07", "2021-01-08"],
        ["2021-03-01", "2021-03-05"],
    ],
)
def test_the_date_order_is_that_of_most_one_day_steps_then_of_the_shorter_span(
    read, days, spelling
):
    assert days_of(read(rows_on(pd.to_datetime(days).strftime(spelling)))) == days


def test_dates_that_run_as_well_in_either_order_are_refused(read):
    with pytest.raises(ts.TimesiftError, match=r"line 1: .*date_order"):
        read(rows_on(["01/02/2021", "02/01/2021"]))


def test_a_column_gained_before_the_sensors_is_no_tenth_field(read):
    with pytest.raises(ts.TimesiftError, match="line 1:"):
        read(TEXT.replace(";4;1", ";4;7;1"))
