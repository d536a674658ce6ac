"""What the readers tell of their devices: which sensors, in which units and on which clock."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import timesift_core as ts
from timesift_loggers.tomst import Tomst


def tomst(rest, day=13):
    return "".join(f"{at};2021.03.{day} 0{at}:00;4;1.5;{rest};202;0\n" for at in range(4))


TMS = tomst("2;3;1551")
THERMOLOGGER = tomst("-200;-200;65336")
DENDROMETER = tomst("-200;-200;8524")


@pytest.mark.parametrize(
    ("text", "sensors"),
    [
        (TMS, {"T2": 2, "T3": 3, "moisture": 1551}),
        (tomst("-100;-100;1551"), {"T2": np.nan, "T3": np.nan, "moisture": 1551}),
        (THERMOLOGGER, {}),
        (tomst("-200;-200;-200"), {}),
        (DENDROMETER, {"dendrometer": 8524}),
        (tomst("-200;-200;2201"), {"dendrometer": 2201}),
    ],
)
def test_each_tomst_device_has_its_own_sensors(export, text, sensors):
    table = export(text)
    assert table.iloc[0, 2:].to_dict() == pytest.approx({"T1": 1.5, **sensors}, nan_ok=True)
    assert table.attrs["units"] == {
        name: "°C" if name[0] == "T" else "counts" for name in table.columns[2:]
    }


def test_t1_is_renamed_only_beside_another_kind_of_device():
    heads = {Path("a"): TMS, Path("b"): THERMOLOGGER, Path("c"): DENDROMETER}
    assert Tomst().renames(heads) == {
        Path("b"): {"T1": "T1_thermologger"},
        Path("c"): {"T1": "T1_dendrometer"},
    }
    assert Tomst().renames(dict.fromkeys(heads, THERMOLOGGER)) == {}


@pytest.mark.parametrize("kinds", [(TMS, THERMOLOGGER), (TMS, DENDROMETER), (DENDROMETER, TMS)])
def test_two_devices_in_one_file_are_refused(export, kinds):
    with pytest.raises(ts.TimesiftError, match=r"line 13: .*another kind of device"):
        export(3 * kinds[0] + kinds[1])


JOINED = (
    "1;OAK_TMS.csv;202104_94000001;13.03.2021 23:45:00;1.5;2;3;2417;0.36;0\n"
    "2;OAK_TMS.csv;202110_94000002;14.03.2021 00:00:00;2.5;;3;2421;0.37;0\n"
)


def test_a_joined_file_is_one_series(export):
    table = export(JOINED)
    assert table["id"].tolist() == ["OAK_TMS"] * 2
    assert table["time"][1] == pd.Timestamp("2021-03-14 00:00Z")
    assert_array_equal(table.iloc[:, 2:], [[1.5, 2, 3, 2417, 0.36], [2.5, np.nan, 3, 2421, 0.37]])
    air = export("1;OAK_TS.csv;202104_91000001;13.03.2021 23:45:00;1.5;;;65336;0;0\n")
    assert air.iloc[0, 2:].to_dict() == {"T1": 1.5}
    with pytest.raises(ts.TimesiftError, match="line 2:"):
        export(JOINED[:-9])


@pytest.mark.parametrize("name", ["data_94000011_0.csv", "ridge.csv"])
def test_content_decides_what_is_a_tomst_file(export, name):
    assert export(f"id;time;z;temp;a;b;c;d;e\n{TMS}", name) is None
    assert export(f"serial;time;zone;T1;T2;T3;a;b;c\n{THERMOLOGGER}", name) is None
    assert len(export(f"Ridge, north side\n{TMS}", name)) == 4
    assert len(export(f"index;time;zone;T1;T2;T3;moisture;shake;flag\n{TMS}", name)) == 4


@pytest.mark.parametrize("lost", [4, 8, 14, 19, 25, 30])
def test_a_cut_first_row_is_refused(export, lost):
    with pytest.raises(ts.TimesiftError, match="line 1:"):
        export(TMS[lost:])


@pytest.mark.parametrize("hour", [1, 2, 3])
def test_only_midnight_may_lack_its_clock(export, hour):
    assert export(TMS.replace(" 00:00", ""))["time"].dt.hour.tolist() == [0, 1, 2, 3]
    with pytest.raises(ts.TimesiftError, match=rf"line {hour + 1}: .*no time of day"):
        export(TMS.replace(f" 0{hour}:00", ""))


def test_a_date_alone_in_the_name_is_no_serial(export):
    assert export(TMS, "north_20240716.csv")["id"][0] == "north_20240716"


TOA5 = """"TOA5","hill","CR300","77","os","prog","1","Hourly"
"TIMESTAMP","RECORD","Air_Avg","Air_Std","Rain_Tot","Count"
"TS","RN","Deg F","Deg F","mm",""
"","","Avg","Std","Tot","Smp"
"2021-03-01 23:00:00",0,50,0.9,0.2,-2147483648
"""


def test_campbells_units_stamps_and_missing_whole_number(export):
    table = export(TOA5)
    assert table["time"][0] == pd.Timestamp("2021-03-01 23:00")
    assert_allclose(table.iloc[:, 2:], [[10, 0.5, 0.2, np.nan]])
    assert table.attrs == {
        "units": {"Air_Avg": "°C", "Air_Std": "°C", "Rain_Tot": "mm"},
        "ends": ["Air_Avg", "Air_Std", "Rain_Tot"],
    }


@pytest.mark.parametrize("values", ["5", "50,0,9,0.2,3"])
def test_a_campbell_row_with_fields_out_of_place_is_refused(export, values):
    with pytest.raises(ts.TimesiftError, match="line 6:"):
        export(f'{TOA5}"2021-03-02 00:00:00",1,{values}\n')


def test_a_file_that_ends_inside_its_header(export):
    with pytest.raises(ts.TimesiftError, match=r"ridge\.csv ends inside its header"):
        export(TOA5.splitlines()[0])


IBUTTON = """1-Wire/iButton Registration Number: AB01
Mission Start:  Sun Mar 21 23:00:00 CDT 2021

Date/Time,Unit,Value
2021-03-21 23:00:00,F,50
"""


def test_an_ibutton_names_its_clock_and_refuses_a_cut_row(export):
    table = export(IBUTTON)
    assert (table["time"].dt.tz, table["temperature"][0]) == (None, 10)
    assert table.attrs["clock"] == "local time"
    with pytest.raises(ts.TimesiftError, match="line 6:"):
        export(f"{IBUTTON}2021-03-22 0")
