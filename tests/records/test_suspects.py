"""Loggers out of the soil, spikes, loggers that part from the others, and the field period."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts

HOURS = pd.date_range("2021-06-01", periods=24 * 60, freq="h")
SUN = np.sin(HOURS.hour.to_numpy() * np.pi / 12)
DAY = np.arange(len(HOURS)) // 24


def tms(id="A", out=False, seed=0, **own):
    noise = np.random.default_rng(seed).normal(0, 0.1, (3, len(HOURS)))
    air = 15 + 5 * SUN + noise[0]
    sensors = {
        "T1": np.where(out, air, 10 + SUN + noise[1]),
        "T2": air + noise[2],
        "T3": air,
        "moisture": np.where(out, 350, 2000) + 10 * noise[1],
    }
    return pd.DataFrame({"id": id, "time": HOURS, **sensors | own})


def spells(table, **rules):
    found = ts.check_records(table, **rules).problems
    return found[found["problem"].str.startswith("out of")][["start", "end"]].to_numpy().tolist()


@pytest.mark.parametrize("days", [1, 2, 12])
def test_a_logger_on_the_ground_is_found_to_the_day(days):
    table = tms(out=(DAY >= 10) & (10 + days > DAY))
    assert spells(table) == [["2021-06-11", f"2021-06-{10 + days}"]]
    assert spells(table, out_of_soil="keep") == []


def test_it_stops_a_run_whichever_sensor_is_read_and_is_missing_otherwise():
    table = pd.concat([tms("A", DAY < 5), tms("B", DAY < 5, 1)])
    with pytest.raises(ts.RecordError, match="out of the soil"):
        ts.grain_matrix(table, value="T3")
    with pytest.warns(ts.TimesiftWarning, match="out of the soil"):
        x = ts.grain_matrix(table, value="T1", gaps="drop")
    assert_allclose(x.values, np.full((2, 55, 1), 10), atol=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_frozen_soil_is_not_flagged(seed):
    """Under snow both thermometers are still, so their ratio says nothing."""
    noise = np.random.default_rng(seed).normal(0, 0.05, (2, len(HOURS)))
    own = tms()
    frozen = (DAY >= 10) & (DAY < 50)
    own.loc[frozen, ["T1", "T2"]] = (noise.T - 0.3)[frozen]
    own.loc[frozen, "moisture"] = 450
    assert spells(own) == []


@pytest.mark.parametrize("seed", range(5))
def test_dry_soil_is_not_flagged_even_on_dull_days(seed):
    dull = (np.random.default_rng(seed).random(60) < 0.2)[DAY]
    dry = np.where(DAY > 15, 520.0, 1500) + SUN
    assert spells(tms(T1=18 + 2 * SUN, T2=20 + np.where(dull, 2, 7) * SUN, moisture=dry)) == []


def test_a_logger_dug_up_in_a_drought_is_found():
    out = (DAY >= 40) & (DAY < 52)
    assert spells(tms(out=out, moisture=600 + SUN)) == [["2021-07-11", "2021-07-22"]]


def test_the_period_is_that_of_all_but_a_logger_that_died():
    loggers = [tms(f"p{at}", (5 + at % 3 > DAY) | (DAY >= 55), at) for at in range(10)]
    found = ts.check_records(pd.concat([loggers[0][: 24 * 45], *loggers[1:]]))
    assert found.period == ("2021-06-08", "2021-07-25")
    assert found.exclusions.empty


def test_a_spike_and_a_parting_are_proposed_and_a_warm_plot_is_not():
    rng = np.random.default_rng(0)
    offsets = [3, *rng.normal(size=11)]
    loggers = [tms(f"p{at:02}", seed=at)[["id", "time", "T3"]] for at in range(12)]
    for own, offset in zip(loggers, offsets):
        own["T3"] += offset + 0.3 * rng.normal(size=60)[DAY]
    clean = ts.check_records(pd.concat(loggers))
    assert (clean.period, len(clean.exclusions), clean.ok) == (None, 0, True)
    loggers[1].loc[100, "T3"] += 25
    loggers[2]["T3"] += 9 * (DAY >= 40)
    table = pd.concat(loggers)
    found = ts.check_records(table, tz="Europe/Vienna")
    assert found.ok
    assert found.exclusions[["plot", "from", "reason"]].to_numpy().tolist() == [
        ["p02", "2021-07-11", "parts from the others"],
        ["p01", "2021-06-05T06:00:00+02:00", "spike"],
    ]
    again = ts.check_records(table, exclude=found.exclusions, gaps="fill")
    assert "spike" not in set(again.problems["problem"])
