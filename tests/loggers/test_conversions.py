"""Conversions, against their published formulas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts

DAYS = pd.date_range("2021-06-01", periods=40)
RNG = np.random.default_rng(0)
TMS = pd.DataFrame({"id": np.repeat(["A", "B"], 40), "time": np.tile(DAYS, 2)})
TMS = TMS.assign(T1=RNG.uniform(0, 30, 80), moisture=RNG.uniform(300, 3900, 80))
CURVES = {
    "universal": (-1.34e-8, 0.000249622, -0.157888813),
    "Sandy loam A": (-3.8e-8, 0.000339449, -0.214921782),
    "peat": (1.23e-7, -0.000144644, 0.202927906),
}


def water(table, soil):
    a, b, c = CURVES[soil]
    raw = table["moisture"].to_numpy()
    first = a * raw**2 + b * raw + c
    raw = raw + (24 - table["T1"].to_numpy()) * (1.911327 + (0.64108 - 1.911327) * first)
    return np.clip(a * raw**2 + b * raw + c, 0, 1)


@pytest.mark.parametrize("soil", CURVES)
def test_water_content_replaces_the_counts(soil):
    x = ts.grain_matrix(TMS, derive=f"vwc:soil={soil}")
    assert x.sensors == ("T1", "vwc")
    assert_allclose(x.values[..., 1].ravel(), water(TMS, soil), atol=1e-9, rtol=0)


def test_each_plot_has_its_soil_and_frozen_soil_has_no_water_content():
    plots = pd.DataFrame({"serial": ["A", "B"], "plot": ["A", "B"], "Soil": ["peat", "universal"]})
    rules = {"value": "wet", "derive": "vwc:soil=soil", "names": {"vwc": "wet"}, "plots": plots}
    expected = [water(TMS[:40], "peat"), water(TMS[40:], "universal")]
    assert_allclose(ts.grain_matrix(TMS, **rules).values[..., 0], expected, atol=1e-9)
    with pytest.raises(ts.RecordError, match="'A', wet: no readings in 1 day"):
        ts.grain_matrix(TMS.assign(T1=TMS["T1"].mask(TMS.index == 5, -1)), **rules)


def test_an_unknown_soil_is_refused():
    with pytest.raises(ts.TimesiftError, match="'paet' is none of its own choices"):
        ts.grain_matrix(TMS, derive="vwc:soil=paet")


def test_the_deficit_is_that_of_the_fao_tables_in_any_unit():
    """Saturation is at 1.228 kPa at 10 °C, and at 4.243 at 30."""
    table = pd.DataFrame({"id": "A", "time": DAYS[:2], "air (°F)": [50, 86.0], "rh": [75, 40.0]})
    x = ts.grain_matrix(table, value="vpd", derive="vpd:humidity=rh,temperature=air")
    assert_allclose(x.values.ravel(), [0.25 * 1.228, 0.6 * 4.243], rtol=1e-3)


def test_a_dendrometers_whole_range_is_8890_micrometres():
    table = pd.DataFrame({"id": "A", "time": DAYS[:2], "dendrometer": [1279, 34_000]})
    assert_allclose(ts.grain_matrix(table, derive="dendrometer").values.ravel(), [0, 8890])


def test_a_saved_run_converts_raw_readings_and_takes_finished_ones(tmp_path):
    table = pd.concat(
        TMS.assign(id=TMS["id"] + str(at), moisture=TMS["moisture"] + at) for at in range(5)
    )
    plots = pd.DataFrame({"id": table["id"].unique(), "y": np.arange(10.0), "soil": "peat"})
    run = ts.timesift(
        plots, table, y="y", id="id", derive="vwc:soil=soil", names={"T1": "ground"}, sift="week",
        learners="kernel", response="continuous", n_inner=None, resampling=ts.cv(2),
    )  # fmt: skip
    ts.save(run, tmp_path / "run")
    finished = table.assign(ground=table["T1"], vwc=water(table, "peat")).drop(
        columns=["T1", "moisture"]
    )
    assert_allclose(ts.load(tmp_path / "run").predict(plots, table), run.predict(plots, finished))
