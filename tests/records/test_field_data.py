import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts
from support import binned, readings, run_on

pytestmark = pytest.mark.filterwarnings("ignore::timesift_core.TimesiftWarning")


def between(table, unit, start, end):
    return (table["id"] == unit) & table["time"].between(start, end, inclusive="left")


def test_every_problem_is_listed_at_once_on_the_right_unit():
    table = readings(list("abcdefghx"))
    table.loc[between(table, "c", "2021-01-05", "2021-01-05 02:00"), "temp"] = -9999
    table.loc[between(table, "e", "2021-02-01", "2021-02-20"), "temp"] = 3.5
    holes = between(table, "a", "2021-01-10", "2021-01-13") | between(
        table, "g", "2021-01-20", "2021-01-20 12:00"
    )
    slow = (table["id"] == "f") & (table["time"].dt.hour % 6 > 0)
    extra = pd.DataFrame(
        {"id": ["b", "d"], "time": pd.to_datetime(["2021-01-02", "1970-01-01"]), "temp": 20.0}
    )
    table = pd.concat([table[~holes & ~slow], extra, table.query("id == 'h'")])
    found = ts.check_records(table, "id", "time", targets=pd.DataFrame({"id": list("abcdefghz")}))
    assert set(zip(found.problems["unit"], found.problems["problem"])) == {
        ("a", "gap"),
        ("b", "conflicting duplicates"),
        ("c", "sentinel"),
        ("d", "stray dates"),
        ("e", "flat line"),
        ("f", "slow logger"),
        ("g", "thin bin"),
        ("h", "repeated rows"),
        ("x", "no plot"),
        ("z", "no logger"),
    }
    assert found.coverage.loc["g", "2021-01-20T00:00:00Z"] == 0.5
    with pytest.raises(ts.RecordError, match="gaps='fill'") as refusal:
        binned(table)
    assert len(refusal.value.problems) == 8


def test_repeats_blanks_and_sentinels_never_enter_a_mean():
    table = readings()
    spoilt = table.assign(
        temp=table["temp"]
        .mask(table.index == 3, -9999)
        .mask(table.index == 30)
        .mask(table.index == 60, 77)
    )
    with pytest.warns(ts.TimesiftWarning, match="-9999"):
        x = binned(pd.concat([spoilt, spoilt.iloc[:500]]), missing=77)
    assert_allclose(x.values, binned(table.drop([3, 30, 60])).values)


def test_a_pressure_of_999_is_a_reading():
    table = readings().assign(
        temp=lambda frame: (frame["temp"] + 980).round().mask(frame.index == 4, 999)
    )
    assert binned(table, stats="max").values[0, 0, 0] == 999


def test_a_changed_interval_does_not_bias_the_mean():
    fast, slow = (
        readings("a", periods=6 * 48, freq="10min"),
        readings("a", "2021-01-03", periods=48),
    )
    assert binned(
        pd.concat([fast.assign(temp=0), slow.assign(temp=10)]), "month"
    ).values.item() == pytest.approx(5)


def test_sensors_at_different_intervals_bin_apart_and_join():
    fast, slow = readings(), readings(periods=240, freq="6h").rename(columns={"temp": "wet"})
    x = binned(pd.concat([fast, slow]), value=None)
    assert_allclose(x.values, np.dstack([binned(fast).values, binned(slow, value="wet").values]))


def test_wide_tables_equal_long_ones(sim):
    wide = sim.readings.pivot(index="time", columns="unit", values="reading").reset_index()
    assert run_on(attrs.evolve(sim, readings=wide)).candidates.equals(run_on(sim).candidates)


def test_fill_recovers_the_common_course_plus_the_units_offset():
    table = readings(list("abcd"))
    table["temp"] = np.tile(table["temp"][:1440], 4) + np.repeat([0, 1, -2, 0.5], 1440)
    holes = between(table, "b", "2021-01-20", "2021-01-26") | between(
        table, "c", "2021-01-01", "2021-01-04"
    )
    holes |= between(table, "d", "2021-02-25", "2021-04-01")
    options = {"stats": ["mean", "max"]}
    assert_allclose(
        binned(table[~holes], gaps="fill", **options).values,
        binned(table, **options).values,
        atol=1e-5,
    )


def test_drop_takes_the_cheapest_units_and_bins_and_predicts_with_the_same(sim):
    table = sim.readings
    dead = (table["unit"] == "d001u00003") & (table["time"] > "2021-10-01")
    outage = table["time"].between("2021-11-10", "2021-11-10 23:00") & (
        table["unit"] < "d001u00060"
    )
    run = run_on(attrs.evolve(sim, readings=table[~dead & ~outage]), gaps="drop")
    assert run.candidates["bins"].tolist() == [119, 18, 4]
    assert set(sim.y.index) - set(run.folds.units) == {"d001u00003"}
    assert "d001u00003" in repr(run)
    p = run.predict(sim.y.reset_index(), table[~dead], "day|ridge")
    assert p.index[p["v01"].isna()].tolist() == ["d001u00003"]


def test_a_messy_record_scores_as_the_clean_one():
    sim = ts.simulate_records(200, "lag", 8, 0.3, 0.9, step_hours=6, seed=2)
    rng, table = np.random.default_rng(0), sim.readings
    day, unit = np.arange(len(table)) // 800, np.arange(len(table)) % 200
    lost = (unit == 17) & (day > 30)
    for start, length in zip(rng.integers(0, 360, (3, 200)), rng.integers(2, 7, (3, 200))):
        lost |= (day >= start[unit]) & (day < (start + length)[unit])
    messy = attrs.evolve(
        sim,
        readings=pd.concat([table[~lost], table[~lost & (day < 40)]]),
        y=sim.y.mask(rng.random((200, 8)) < 0.05),
    )
    options = {
        "learners": "elasticnet:n_inner=5,n_lambda=50",
        "sift": ["week", "month"],
        "gaps": "fill",
    }
    clean, filled = run_on(sim, **options), run_on(messy, **options)
    assert len(filled.folds.units) == 199
    assert filled.headline()["score"] == pytest.approx(clean.headline()["score"], abs=0.03)


def test_a_plot_without_a_logger_stops_a_run_and_a_spare_logger_does_not(sim):
    targets = sim.y.reset_index()
    assert run_on(sim, targets[5:]).repairs["problem"].tolist() == ["no plot"] * 5
    junk = pd.DataFrame({"unit": ["spare"], "time": sim.readings["time"][0], "reading": "n.d."})
    assert run_on(
        attrs.evolve(sim, readings=pd.concat([sim.readings, junk])), x="reading"
    ).beats_chance
    with pytest.raises(ts.RecordError, match="looks like 'd001u00001'"):
        run_on(sim, targets.replace("d001u00001", "0d001u00001"))


def test_a_record_in_fahrenheit_does_not_pass_unseen(sim):
    run, fresh = run_on(sim), ts.simulate_records(50, "lag", 3, days=120, step_hours=12, draw=2)
    assert run.predict(fresh.y.reset_index(), fresh.readings).attrs["outside_range"] == []
    with pytest.warns(ts.TimesiftWarning, match="50 of 50 targets lie outside"):
        run.predict(
            fresh.y.reset_index(),
            fresh.readings.assign(reading=fresh.readings["reading"] * 1.8 + 32),
        )


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(ts.TimesiftError, match="limits are"):
        binned(readings(periods=500, freq="D"), "1 minute")
    table = readings(range(600), periods=1000)
    with pytest.raises(ts.TimesiftError, match="do not line up"):
        binned(table.assign(time=table["time"] + pd.to_timedelta(table["id"], "s")), "native")


def test_statistics_with_parameters_match_pandas():
    table = readings().assign(
        temp=lambda frame: (frame["temp"] - 5) * (frame["time"].dt.day % 5) / 4
    )
    by_month = table.groupby(["id", table["time"].dt.month])["temp"]
    daily = table.groupby(["id", table["time"].dt.month, table["time"].dt.day])["temp"].agg(
        ["mean", "min", "max"]
    )

    def total(values):
        return values.groupby(level=[0, 1]).sum()

    expected = {
        "sum": by_month.sum(),
        "sd": by_month.std(),
        "percentile:q=90": by_month.quantile(0.9),
        "daily_range": (daily["max"] - daily["min"]).groupby(level=[0, 1]).mean(),
        "growing_degree_days:base=0.1": total((daily["mean"] - 0.1).clip(0)),
        "freezing_degree_days": total((-daily["mean"]).clip(0)),
        "frost_days": total(daily["min"] < 0),
        "snow_cover_days": total((daily["max"] <= 1.25) & (daily["max"] - daily["min"] <= 1)),
    }
    x = binned(table, "month", stats=list(expected))
    assert x.channels[2] == "percentile(q=90)"
    assert_allclose(x.values.reshape(9, -1), np.column_stack(list(expected.values())), atol=1e-9)
