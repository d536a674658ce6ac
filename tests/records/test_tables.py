import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import timesift_core as ts
from support import binned, readings

TABLE = readings(["007", "07", "b"], "2021-01-25", periods=40, freq="6h")


def as_csv(date_format=None, **options):
    return TABLE.to_csv(index=False, date_format=date_format, **options)


SPELLINGS = {
    "semicolons and decimal commas": as_csv(sep=";", decimal=","),
    "tabs": as_csv(sep="\t"),
    "quoted, with a byte-order mark": "\ufeff" + as_csv(quoting=1, lineterminator="\r\n"),
    "title above the header": "Soil loggers, 2021\n\n" + as_csv(),
    "padded title": "Soil loggers,,\n,,\n" + as_csv(),
    "empty rows": as_csv().replace("\nb,", "\n\n,,\n  \nb,"),
    "header case": as_csv(header=["ID", " Time", "TEMP "]),
    "day first": as_csv("%d.%m.%Y %H:%M"),
    "month first": as_csv("%m/%d/%y %I:%M:%S %p"),
    "month names": as_csv("%d %b %Y %H:%M"),
    "compact": as_csv("%Y%m%d%H%M"),
    "zulu": as_csv("%Y-%m-%dT%H:%M:%SZ"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_files_as_people_save_them_give_one_result(tmp_path, spelling):
    (tmp_path / "t.csv").write_text(SPELLINGS[spelling], encoding="utf-8", newline="")
    x, expected = binned(tmp_path / "t.csv"), binned(TABLE)
    assert (x.units, x.bins) == (("007", "07", "b"), expected.bins)
    assert_allclose(x.values, expected.values)


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "xlsx"])
def test_other_formats(tmp_path, suffix):
    path = tmp_path / f"t.{suffix}"
    {"parquet": TABLE.to_parquet, "xlsx": TABLE.to_excel}.get(suffix, TABLE.to_csv)(
        path, index=False
    )
    assert binned(path).units == ("007", "07", "b")
    assert_allclose(binned(path).values, binned(TABLE).values)


def test_day_and_month_that_cannot_be_told_apart_are_refused():
    table = pd.DataFrame({"id": "a", "time": ["01/02/2021", "02/02/2021"], "temp": [1, 2]})
    with pytest.raises(
        ts.TimesiftError, match=r"'01/02/2021'.*date_order='dmy' or date_order='mdy'"
    ):
        binned(table)
    assert binned(table, date_order="dmy").bins[0] == "2021-02-01T00:00:00Z"


def test_integers_are_dates_or_refused():
    table = pd.DataFrame({"id": "a", "time": [20210101, 20210102], "temp": [1, 2]})
    assert binned(table).bins == ("2021-01-01T00:00:00Z", "2021-01-02T00:00:00Z")
    with pytest.raises(ts.TimesiftError, match="give epoch='s'"):
        binned(table.assign(time=[1609459200, 1609545600]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,time,temp\na,2021-01-01,warm\n", r"'temp' of t.csv, data row 1: 'warm'"),
        ("id;time;temp\na;2021-01-01;1,234\n", "decimals or thousands"),
        ("id,time,temp\na,2021-01-01,1\na,2021-02-30,1\n", "row 2: '2021-02-30' is no date"),
        ("id,time,temp\na,2021-01-01,1\n,2021-01-02,1\n", "row 2 is blank"),
        ("id,time,temp\na,2021-01-01,1\na,2021-01-02\na,2021-01-03,1\n", "'a,2021-01-02' does not"),
        ("id,time,temp,temp\na,2021-01-01,1,2\n", "more than one column 'temp'"),
        ("id,time,temp\nñ,2021-01-01,1\n", "encoding="),
        ("id,time,temp\n", "no rows"),
        ("", "empty"),
    ],
)
def test_bad_files_name_the_place(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text, encoding="cp1252")
    with pytest.raises(ts.TimesiftError, match=message):
        binned(tmp_path / "t.csv")


def test_a_file_that_expands_without_end_is_refused(tmp_path):
    block = gzip.compress(b"a,2021-01-01,1\n" * 1_000_000)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"id,time,temp\n") + block * 400)
    with pytest.raises(ts.TimesiftError, match="expands more than"):
        binned(tmp_path / "t.csv.gz")


def test_responses_may_be_words():
    y = pd.DataFrame({"a": ["yes", "No", "", "YES"], "b": ["TRUE", "false", "1", "0"]})
    cells = ts.scorable_cells(y, [1, 1, 2, 2]).table
    assert cells[["pres_test", "abs_test"]].to_numpy().tolist() == [[1, 1], [1, 0], [1, 1], [1, 1]]


def test_naive_local_times_across_both_clock_changes():
    zoned = readings(start="2021-03-20", periods=2 * 24 * 230, freq="30min", tz="Europe/Vienna")
    naive = zoned.assign(time=zoned["time"].dt.tz_localize(None))
    x = binned(pd.concat([naive, naive]), written_in="Europe/Vienna")
    assert x.bins == binned(zoned).bins
    assert_allclose(x.values, binned(zoned).values)
    with pytest.raises(ts.TimesiftError, match="fixed offset"):
        binned(readings(start="2021-03-27", periods=72), written_in="Europe/Vienna")


@given(name=st.text("=+-@'a1,\"", min_size=1, max_size=5))
def test_written_text_is_no_formula_and_reads_back(tmp_path_factory, name):
    path = tmp_path_factory.mktemp("folds") / "f.csv"
    ts.write_folds(ts.Folds(np.array([1, 2]), [name, "z"]), path)
    assert pd.read_csv(path, dtype=str)["id"][0][0] not in "=+-@"
    assert ts.read_folds(path).units == (name, "z")


def test_points_group_thousands_beside_decimal_commas():
    assert_allclose(ts.as_numbers(pd.Series(["1,5", "1.200,5"])), [1.5, 1200.5])
