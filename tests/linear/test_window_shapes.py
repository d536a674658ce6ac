"""The window that is reported is the planted one, whatever its length or the response's shape."""

import numpy as np
import pandas as pd
import pytest

import timesift_core as ts


def planted(seed, start=10, stop=18, units=150, bins=40):
    rng = np.random.default_rng(seed)
    values = rng.normal(10, 3, (units, bins))
    driver = values[:, start:stop].mean(axis=1)
    return rng, values, (driver - driver.mean()) / driver.std()


def profile_of(values, y, head="continuous"):
    values = np.atleast_3d(values)
    units, bins, channels = values.shape
    x = ts.TimesiftMatrix.from_array(
        values,
        [f"u{at:03}" for at in range(units)],
        [str(at) for at in range(bins)],
        [f"c{at}" for at in range(channels)],
    )
    return ts.window_profile(ts.fit_learner("window", x, y * 1.0, head))


@pytest.mark.parametrize("seed", range(3))
def test_a_long_window_is_not_told_as_its_complement(seed):
    rng, values, z = planted(seed, 0, 20, bins=30)
    row = profile_of(values, -z + rng.normal(0, 0.5, len(z))).windows.iloc[0]
    assert (row["found"], row["direction"]) == (True, "falls")
    assert int(row["start"]) <= 1
    assert abs(int(row["end"]) - 19) <= 1
    assert row["slope_upper"] < 0


@pytest.mark.parametrize("seed", range(3))
def test_a_threshold_species_gets_its_own_window(seed):
    _, values, z = planted(seed)
    windows = profile_of(values, z > 0, "presence_absence").windows
    assert len(windows) == 1
    assert np.abs(windows.loc[0, ["start", "end"]].astype(int) - [10, 17]).max() <= 1


@pytest.mark.parametrize(
    ("shape", "direction"),
    [
        (lambda z: np.exp(0.8 * z), "rises"),
        (lambda z: np.maximum(z, 0), "rises"),
        (lambda z: np.exp(-0.7 * z), "falls"),
        (lambda z: -((z - 0.7) ** 2), "curved"),
    ],
)
def test_only_a_real_reversal_is_an_optimum(shape, direction):
    rng, values, z = planted(0)
    windows = profile_of(values, shape(z) + rng.normal(0, 0.3, len(z))).windows
    assert windows.loc[0, "direction"] == direction


def test_a_single_presence_gets_no_window():
    _, values, z = planted(0)
    assert not profile_of(values, z == z.max(), "presence_absence").windows["found"].any()


def test_a_sensor_that_follows_the_true_one_adds_no_window():
    for seed in range(6):
        rng, values, z = planted(seed, 16, 42, bins=60)
        both = np.dstack([values, values + rng.normal(5, 1, values.shape)])
        windows = profile_of(both, -z + rng.normal(0, 0.2, len(z))).windows
        assert windows["channel"].tolist() == ["c0"]


def test_the_band_of_a_count_holds_zero_on_a_sensor_of_noise():
    shares = []
    for seed in range(6):
        rng, values, z = planted(seed, bins=60)
        both = np.dstack([values, rng.normal(10, 3, values.shape)])
        found = profile_of(both, rng.poisson(np.exp(2 + 0.6 * z)), "count").findings[0]
        _, lower, upper = found["effects"][1]
        shares.append(np.mean((lower > 0) | (upper < 0)))
    assert np.mean(shares) < 0.15


def test_a_run_searches_a_lookback_of_one_bin_and_refuses_a_swap_that_changes_nothing():
    rng = np.random.default_rng(0)
    weather = pd.DataFrame({"time": pd.date_range("2001-01-01", "2012-12-31")})
    weather["temp"] = rng.normal(10, 3, len(weather))
    days = np.repeat(np.add.outer(365 * np.arange(12), [150, 170, 190]).ravel(), 5)
    targets = pd.DataFrame({"date": weather["time"][days].to_numpy(), "site": list("abcde") * 36})
    targets["mass"] = [weather["temp"][day - 20 : day - 10].mean() for day in days]
    targets["mass"] += rng.normal(0, 0.1, len(days))
    run = ts.timesift(
        targets,
        weather,
        y="mass",
        response="continuous",
        target_time="date",
        group="site",
        sift=ts.lookback("30 days"),
        learners="window",
        n_inner=None,
    )
    assert ts.window_profile(run).windows.loc[0, ["start_lag", "end_lag"]].tolist() == [20, 10]
    curve = ts.response_curve(run, predictor="temp", n=2, bands=False)
    assert len(curve) == 2
    with pytest.raises(ts.TimesiftError, match="Each site has the same record"):
        ts.permutation_test(run, n=1, swap="site")
