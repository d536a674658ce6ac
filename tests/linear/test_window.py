import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts
from support import matrix_of, ridge, run_on

RNG = np.random.default_rng(0)
DAYS = RNG.normal(size=(900, 80)) + RNG.normal(size=(900, 1))
TRAIN = np.arange(250)
TEST = np.arange(250, 900)


def daily(values):
    return attrs.evolve(matrix_of(values, "day"), bin_days=np.ones(values.shape[1]))


def standard(values):
    return (values - values.mean()) / values.std()


PLANTED = standard(DAYS[:, 30:40].mean(axis=1) - DAYS.mean(axis=1))
SIGNALS = {
    "window": PLANTED,
    "level": standard(DAYS.mean(axis=1)),
    "two windows": standard(DAYS[:, 5:11].mean(axis=1) - DAYS[:, 60:66].mean(axis=1)),
    "curved": standard(PLANTED**2).clip(max=3),
}


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize("response", ["presence_absence", "continuous", "count"])
def test_it_comes_near_the_true_mean_for_every_head(signal, response):
    rng = np.random.default_rng(1)
    z = SIGNALS[signal]
    x = daily(DAYS)
    mean, draw = {
        "presence_absence": (ts.expit(2.5 * z - 1), lambda p: rng.binomial(1, p)),
        "continuous": (100 + 2 * z, rng.normal),
        "count": (np.exp(1 + 0.7 * z), rng.poisson),
    }[response]
    p = ts.fit_learner("window", x.take(TRAIN), draw(mean)[TRAIN], response).predict(x.take(TEST))
    assert ts.r_squared(mean[TEST], p) > (0.45 if signal == "curved" else 0.8)


def test_the_profile_brackets_the_planted_window_in_the_right_channel():
    rng = np.random.default_rng(2)
    x = ts.bind_channels(
        daily(rng.normal(size=DAYS.shape)), attrs.evolve(daily(DAYS + 273), channels=["warm"])
    )
    y = pd.DataFrame({"cold lover": rng.normal(-PLANTED), "noise": rng.normal(size=900)}, x.units)
    profile = ts.window_profile(
        ts.fit_learner("window", x, y.mask(rng.random(y.shape) < 0.2), "continuous")
    )
    found, noise = profile.windows.to_dict("records")
    assert (found["channel"], found["direction"], noise["found"]) == ("warm", "falls", False)
    assert (
        found["start_lower"]
        <= "b30"
        <= found["start_upper"]
        < found["end_lower"]
        <= "b39"
        <= found["end_upper"]
    )
    assert found["length_lower"] <= 10 <= found["length_upper"]
    assert profile.weights.iloc[0, 29:41].sum() > 0.9
    assert "no window" in repr(profile)
    assert ts.plot(profile).images


def test_static_predictors_are_covariates():
    slope = np.random.default_rng(3).normal(size=900)
    x = attrs.evolve(daily(DAYS), static=slope[:, None], static_names=("slope",))
    y = 3 * slope + PLANTED
    assert (
        ts.r_squared(
            y[TEST],
            ts.fit_learner("window", x.take(TRAIN), y[TRAIN], "continuous").predict(x.take(TEST)),
        )
        > 0.97
    )


def test_a_very_long_record_is_pooled():
    x = daily(np.repeat(DAYS[TRAIN], 40, axis=1))
    fit = ts.fit_learner("window", x, PLANTED[TRAIN], "continuous")
    assert abs(x.bins.index(ts.window_profile(fit).windows["start"][0]) - 1200) < 60


def test_it_beats_the_net_at_the_true_grain_and_shows_in_the_report(sim, tmp_path):
    run = run_on(sim, learners=["elasticnet:n_inner=3", "window:data=finest"])
    assert run.choice == "window / day"
    assert ". The best fixed grain is week" in run.verdict
    assert_allclose(run.oof["day|window"].mean(), sim.y.mean(), atol=0.03)
    ts.report(run, tmp_path / "report.html", ts.permutation_test(run, 2))
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "The window that each response reads" in page
    assert "p = 0.333" in page


@pytest.mark.parametrize("options", [{}, {"metric": "brier", "n_inner": None}])
def test_a_planted_signal_beats_every_permutation(sim, options):
    test = ts.permutation_test(run_on(sim, **options), 19)
    assert (test.p_value, len(set(test.null))) == (0.05, 19)


def test_noise_passes_for_noise():
    null = ts.simulate_records(100, "none", 3, 0.3, days=60, step_hours=24)
    test = ts.permutation_test(run_on(null, learners=ridge), 19)
    assert test.p_value > 0.1
    assert test.null.mean() == pytest.approx(0.5, abs=0.03)


def test_it_finds_the_window_of_a_low_cover():
    mean = ts.expit(0.7 * PLANTED - 3)
    y = np.random.default_rng(5).beta(20 * mean, 20 * (1 - mean))
    fit = ts.fit_learner("window", daily(DAYS[TRAIN]), y[TRAIN], "cover")
    p = fit.predict(daily(DAYS[TEST]))[:, 0]
    assert np.mean((p - mean[TEST]) ** 2) < 0.15 * mean.var()


def test_a_ladders_profile_is_measured_beside_its_offset():
    offset = 3 * standard(DAYS[:, 60:70].mean(axis=1) - DAYS.mean(axis=1))[TRAIN]
    y = PLANTED[TRAIN] + np.random.default_rng(6).normal(size=250)
    options = {"learners": "window", "folds": ts.cv(2), "response": "continuous"}
    beside = ts.grain_ladder(daily(DAYS[TRAIN]), y + offset, offset=offset, **options)
    without = ts.grain_ladder(daily(DAYS[TRAIN]), y, **options)
    assert_allclose(
        ts.window_profile(beside).weights, ts.window_profile(without).weights, atol=1e-5
    )
