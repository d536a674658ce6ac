"""Grids as they come: files, clocks, calendars, units and fill values."""

import functools
import warnings

import dask.array
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import timesift_core as ts
from timesift_sdm.fill_values import real_values

DAYS = pd.date_range("2020-02-24", periods=14)
HOURS = pd.date_range("2020-02-24", periods=14 * 24, freq="h")
PLOTS = [f"p{at:02}" for at in range(40)]
SLOPE = np.linspace(0, 30, 40)


def readings(steps):
    return np.random.default_rng(0).normal(10, 3, (len(PLOTS), steps))


def as_grid(values, times):
    layers = {"air": (("cell", "time"), values), "slope": ("cell", SLOPE.copy())}
    return xr.Dataset(layers, {"cell": range(len(PLOTS)), "time": times})


def trained(times, sift="day", **rules):
    """A run, and what it predicts from its loggers' own table."""
    values = readings(len(times))
    columns = {"plot": np.repeat(PLOTS, len(times)), "time": np.tile(times, len(PLOTS))}
    series = pd.DataFrame({**columns, "air": values.ravel()})
    growth = values[:, : len(times) // 2].mean(axis=1) + SLOPE / 30
    plots = pd.DataFrame({"plot": PLOTS, "slope": SLOPE, "growth": growth})
    options = {"learners": "elasticnet", "sift": sift, "n_inner": None, "response": "continuous"}
    run = ts.timesift(plots, series, y="growth", id="plot", static="slope", **options, **rules)
    return run, run.predict(plots, series)["growth"].to_numpy()


@functools.cache
def daily():
    return trained(DAYS)


def mapped(run, grid, **options):
    """The predictions, and the warnings' texts."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = ts.project(run, grid, **options)["prediction"].to_numpy().ravel()
    return found, [str(each.message) for each in caught if each.category is ts.TimesiftWarning]


@pytest.fixture
def calls(monkeypatch):
    """The readings and the rules that reach the run, which is spared the `units`."""
    seen = []
    real = ts.Run.predict_each

    def spy(run, targets, series, *others, **rules):
        seen.append((series, dict(rules)))
        rules.pop("units", None)
        return real(run, targets, series, *others, **rules)

    daily()
    monkeypatch.setattr(ts.Run, "predict_each", spy)
    return seen


@pytest.mark.parametrize(
    ("rules", "ahead"),
    [
        ({"written_in": "-07:00"}, -7),
        ({"written_in": "+01:00", "tz": "Asia/Tokyo"}, 1),
        ({"tz": "America/Denver"}, 0),
    ],
)
def test_a_grids_times_are_utc_whatever_the_loggers_clock(rules, ahead):
    run, right = trained(HOURS, **rules)
    grid = as_grid(readings(len(HOURS)), HOURS - pd.Timedelta(hours=ahead))
    assert_allclose(mapped(run, grid)[0], right)


@pytest.mark.parametrize("zone", ["America/Denver", "Pacific/Auckland"])
def test_bare_dates_stay_on_their_day(zone):
    run, right = trained(DAYS, written_in=zone)
    for hour in (0, 12):
        grid = as_grid(readings(14), DAYS + pd.Timedelta(hours=hour))
        assert_allclose(mapped(run, grid)[0], right)


def test_loggers_that_read_at_noon_match_a_grid_stamped_at_noon():
    noons = DAYS + pd.Timedelta(hours=12)
    run, right = trained(noons)
    assert_allclose(mapped(run, as_grid(readings(14), noons))[0], right)


def test_a_daily_grid_covers_the_days_on_which_loggers_began_and_ended():
    run, _ = trained(HOURS[14:-15], written_in="+01:00")
    level = np.linspace(9, 11, 40)[:, None]
    right, _ = mapped(run, as_grid(level * np.ones(len(HOURS)), HOURS - pd.Timedelta(hours=1)))
    assert np.isfinite(right).all()
    assert_allclose(mapped(run, as_grid(level * np.ones(14), DAYS))[0], right)


def test_netcdf4_files(tmp_path):
    run, right = daily()
    grid = as_grid(readings(14), DAYS)
    grid[["air"]].to_netcdf(tmp_path / "air.nc", format="NETCDF4", encoding={"air": {"zlib": True}})
    grid[["slope"]].to_netcdf(tmp_path / "slope.nc", format="NETCDF4")
    found, said = mapped(run, str(tmp_path / "air.nc"), static=tmp_path / "slope.nc", chunk=7)
    assert_allclose(found, right)
    assert not said
    (tmp_path / "text.nc").write_text("no grid")
    for name, cause in (("text.nc", "cannot be opened as NetCDF"), ("none.nc", "no file")):
        with pytest.raises(ts.TimesiftError, match=cause):
            ts.project(run, tmp_path / name)


def test_the_leap_day_that_a_model_lacks_repeats_the_day_before(tmp_path):
    run, _ = daily()
    values = readings(14)
    values[:, 5] = values[:, 4]
    times = xr.date_range("2020-02-24 12:00", periods=13, calendar="noleap")
    model = as_grid(np.delete(values, 5, axis=1), times)
    model.to_netcdf(tmp_path / "model.nc")
    right, _ = mapped(run, as_grid(values, DAYS))
    assert_allclose(mapped(run, tmp_path / "model.nc")[0], right)
    with pytest.raises(ts.TimesiftError, match=r"No cell has a whole record.*2020-03-03"):
        ts.project(run, model.drop_isel(time=7))


@pytest.mark.parametrize("calendar", ["360_day", "noleap", "all_leap", "standard"])
@pytest.mark.parametrize("step", ["D", "6h", "MS"])
def test_a_models_years_become_whole_real_years(calendar, step, calls):
    options = {"freq": step, "inclusive": "left"}
    times = xr.date_range("2019", "2021", calendar=calendar, use_cftime=True, **options)
    with pytest.raises(ts.TimesiftError):  # the run is of another period
        ts.project(daily()[0], as_grid(np.tile(np.arange(len(times)), (40, 1)), times), chunk=1)
    series, _ = calls[0]
    assert_array_equal(series["time"], pd.date_range("2019", "2021", **options))
    assert series["air"].iloc[[0, -1]].tolist() == [0, len(times) - 1]


def test_units_reach_the_run_only_where_a_layer_states_them(calls):
    grid = as_grid(readings(14), DAYS)
    grid["slope"].attrs["units"] = "degrees"
    ts.project(daily()[0], grid)
    grid["air"].attrs["units"] = "K"
    ts.project(daily()[0], grid)
    ts.project(daily()[0], grid["air"], {"slope": 3})
    assert "units" not in calls[0][1]
    assert [rules["units"] for _, rules in calls[1:]] == [{"air": "K"}] * 2


@pytest.mark.parametrize("error", [ts.TimesiftError, ts.RecordError])
@pytest.mark.parametrize("last", [10, np.nan])
def test_a_refusal_of_units_reaches_the_user(error, last, monkeypatch):
    def refuse(*_, **__):
        raise error("mm is no unit of temperature")

    run, _ = daily()
    monkeypatch.setattr(ts.Run, "predict_each", refuse)
    values = readings(14)
    values[:, -1] = last
    with pytest.raises(ts.TimesiftError, match="mm is no unit"):
        ts.project(run, as_grid(values, DAYS), chunk=9)


@pytest.mark.parametrize("code", [-3.4028235e38, 3.4e38, 9.96921e36, 1e20, -9999, -32768, -999.9])
@pytest.mark.parametrize(("dtype", "sea"), [("f4", 2), ("f8", 34)])
def test_fill_values_are_missing_and_counted(code, dtype, sea):
    run, right = daily()
    grid = as_grid(readings(14), DAYS).astype(dtype)
    grid["air"][:sea] = code
    grid["slope"][: sea + 1] = code
    for chunk in (3, None):
        found, said = mapped(run, grid, chunk=chunk)
        assert np.isnan(found[: sea + 1]).all()
        assert_allclose(found[sea + 1 :], right[sea + 1 :], rtol=1e-5)
        assert len(said) == 1
        assert f"{14 * sea} in 'air', {sea + 1} in 'slope'" in said[0]


def test_one_code_among_millions_is_found_and_real_extremes_pass():
    rng = np.random.default_rng(1)
    rain = rng.gamma(0.3, 6, 4_000_000) * (rng.random(4_000_000) < 0.3)
    rain[7] = 900
    light = np.r_[np.zeros(500), rng.lognormal(4, 1, 500), 120_000]
    for values in (rain, light, rng.normal(280, 8, 1000)):
        values = np.append(values, -9999).astype("f4")
        codes = real_values(xr.DataArray(values), None).codes_in(values)
        assert np.flatnonzero(codes).tolist() == [len(values) - 1]


def test_a_known_category_is_no_fill_value():
    cover = np.array([11, 12, 13, 14] * 5 + [999, -9999])
    codes = real_values(xr.DataArray(cover), ["11", "12", "13", "14", "999"]).codes_in(cover)
    assert cover[codes].tolist() == [-9999]


def test_a_lazy_grid_is_read_a_part_at_a_time(monkeypatch):
    sizes = []
    compute = dask.array.Array.__dask_postcompute__
    monkeypatch.setattr(
        dask.array.Array, "__dask_postcompute__", lambda a: sizes.append(a.size) or compute(a)
    )
    monkeypatch.setattr("timesift_sdm.fill_values.VALUES_AT_ONCE", 70)
    run, right = daily()
    grid = as_grid(dask.array.from_array(readings(14), (5, 14)), DAYS)
    assert_allclose(mapped(run, grid, chunk=5)[0], right)
    assert max(sizes) == 70


@pytest.mark.parametrize("chunk", [1, 7, None])
def test_each_cause_is_one_warning_over_all_chunks(chunk):
    run, right = daily()
    values = readings(14)
    values[0] = np.nan
    values[[1, 20], 4:7] = np.nan
    values[30, -3:] = np.nan
    values[[2, 10, 21, 39]] += 25
    found, said = mapped(run, as_grid(values, DAYS), chunk=chunk)
    assert np.flatnonzero(np.isnan(found)).tolist() == [0, 1, 20, 30]
    assert_allclose(found[3:10], right[3:10])
    assert len(said) == 2
    assert said[0].startswith("3 of 39 cells have gaps")
    assert said[1].startswith("4 of 36 cells lie outside the training range")


def test_what_the_run_finds_in_the_cells_is_passed_on_once():
    run, _ = trained(DAYS, "week", missing=[12.5])
    values = readings(14)
    values[[3, 25], 4] = 12.5
    _, said = mapped(run, as_grid(values, DAYS), chunk=10)
    assert len(said) == 1
    assert said[0].endswith("(2).")


def test_a_grid_that_is_all_masked_is_an_empty_map():
    found, said = mapped(daily()[0], as_grid(np.full((40, 14), np.nan), DAYS))
    assert np.isnan(found).all()
    assert said == ["Every cell is masked in some layer, so the whole map is NaN."]
