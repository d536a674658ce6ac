"""The scikit-learn, LightGBM and torch learners, and tuning."""

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import timesift_core as ts
from support import matrix_of, numeric_ridge, ridge
from timesift_torch.networks import Layers

QUICK = ts.train_control(epochs=4, device="cpu")


@pytest.mark.parametrize("name", ["forest", "tree", "boosting", "mlp"])
def test_a_planted_signal_is_found_and_predictions_are_probabilities(name):
    sim = ts.simulate_records(200, "event", 4, 0.15, 0.95, days=14, step_hours=24, offset_sd=0)
    x = ts.grain_matrix(sim.readings, "unit", "time", "reading")
    ladder = ts.grain_ladder(x, sim.y, name, ts.cv(3), n_jobs=1)
    assert ladder.summary()["score"][0] > 0.72
    assert ladder.predictions[f"day|{name}"].mean() == pytest.approx(sim.y.mean().mean(), abs=0.05)


def test_forest_and_tree_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    train, new = rng.normal(size=(2, 150, 6))
    y = np.sin(2 * train[:, 0]) + train[:, 1] + rng.normal(0, 0.2, 150)
    pairs = [
        (
            ts.forest(trees=4000, min_node=1),
            RandomForestRegressor(800, max_features=2, random_state=0),
            0.045,
        ),
        (ts.tree(cp=0), DecisionTreeRegressor(min_samples_split=20, min_samples_leaf=7), 1e-9),
    ]
    for ours, theirs, tolerance in pairs:
        p = ts.fit_learner(ours, matrix_of(train), y, "continuous").predict(matrix_of(new))[:, 0]
        assert np.abs(p - theirs.fit(train, y).predict(new)).mean() < tolerance


def test_estimators_give_the_presence_column_and_take_weights(sim, x):
    week, y = x["week"], sim.y["v01"]
    p = ts.fit_learner(KNeighborsClassifier(), week, y).predict(week)[:, 0]
    assert_allclose(p, KNeighborsClassifier().fit(week.flat(), y).predict_proba(week.flat())[:, 1])
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    p = ts.fit_learner(pipeline, week, y).predict(week)[:, 0]
    pipeline.fit(
        week.flat(), y, logisticregression__sample_weight=np.where(y, (1 - y.mean()) / y.mean(), 1)
    )
    assert np.ptp(np.log(p / (1 - p)) - pipeline.decision_function(week.flat())) < 1e-6
    assert p.mean() == pytest.approx(y.mean())


@pytest.mark.parametrize(("length", "dilation"), [(20, 1), (6, 4), (6, 8)])
def test_trimmed_convolutions_equal_torchs_own(length, dilation):
    layers = Layers([], torch.Generator().manual_seed(0))
    record = torch.randn(5, 3, 1, length, generator=layers.generator)
    ours, kept = layers.convolve(record, 4, 7, dilation), layers.tensors[0][:, :, 0]
    whole = torch.nn.functional.pad(kept, [(7 - kept.shape[-1]) // 2] * 2, value=9.0)
    theirs = torch.nn.functional.conv1d(record[:, :, 0], whole, padding="same", dilation=dilation)
    assert torch.allclose(ours[:, :, 0], theirs, atol=1e-4)


def test_networks_depend_on_neither_workers_nor_the_global_generator(sim, x):
    state = torch.get_rng_state()
    one, two = (
        ts.grain_ladder(x["week"], sim.y, ["cnn", "mlp"], ts.cv(2), control=QUICK, n_jobs=jobs)
        for jobs in (1, 2)
    )
    assert torch.equal(state, torch.get_rng_state())
    assert_array_equal(one.score, two.score)


def test_a_learners_own_settings_override_the_control(sim, x):
    def predictions(learner, **control):
        fit = ts.fit_learner(learner, x["month"], sim.y, control=ts.train_control(**control))
        return fit.predict(x["month"])

    plain = predictions(ts.cnn(), epochs=5)
    assert_array_equal(predictions(ts.cnn(epochs=5), epochs=50), plain)
    for change in ({"swa": True}, {"val_frac": 0.3, "early_stopping": 1}, {"seed": 9}):
        assert not np.allclose(predictions(ts.cnn(), epochs=5, **change), plain)


def test_calendar_channels_place_each_bin_in_the_year(x):
    bound = ts.bind_channels(x["day"], ts.calendar_channels(x["day"]))
    angle = 2 * np.pi * (pd.to_datetime(bound.bins).day_of_year - 0.5) / 365
    assert bound.channels == ("mean", "year_sin", "year_cos")
    assert_allclose(bound.values[7, :, 1:], np.c_[np.sin(angle), np.cos(angle)], atol=1e-9)
    with pytest.raises(ts.TimesiftError, match="different bins"):
        ts.bind_channels(x["day"], x["week"])


@pytest.mark.parametrize("metric", ["r_squared", "rmse"])
def test_tuning_picks_the_better_setting_either_way_round(sim, x, metric):
    tuned = ts.tune(numeric_ridge, {"penalty": [1e6, 1.0]}, metric)
    assert ts.fit_learner(tuned, x["week"], sim.driver, "continuous").model.settings == {
        "penalty": 1
    }


def test_tuning_never_sees_the_test_fold(sim, x, folds):
    flipped = sim.y.mask(pd.Series(folds.fold == 1, sim.y.index), 1 - sim.y, axis=0)
    tuned = ts.tune(ridge, {"penalty": [1, 30, 900]})
    one, other = (
        ts.grain_ladder(x["week"], y, tuned, folds, keep_fits=True) for y in (sim.y, flipped)
    )
    assert_array_equal(*(each.fits["week|tuned_ridge"][1].model.levels for each in (one, other)))


@pytest.mark.parametrize("response", ["abundance", "ordinal"])
def test_abundance_and_ordinal_responses(sim, x, response):
    y = np.clip(sim.driver + 1, 0, 3).round()
    ladder = ts.grain_ladder(x["week"], y, "elasticnet", ts.cv(3), response)
    assert ladder.summary()["score"][0] > 0.5
    assert response == "ordinal" or ladder.predictions["week|elasticnet"].min() == 0


@pytest.mark.parametrize("name", ts.learners())
def test_every_learner_copes_with_degenerate_training_sets(name):
    rng, learner = np.random.default_rng(0), getattr(ts, name)()
    tables = [
        np.full((12, 3), 0.1),
        rng.normal(size=(4, 1)),
        rng.normal(size=(9, 40)),
        np.eye(2)[np.arange(30) % 2],
    ]
    heads = {"cross_entropy": "presence_absence", "poisson": "count", "squared_error": "continuous"}
    for table in tables:
        for y in (np.arange(len(table)) % 2, np.arange(len(table)) == 0):
            for loss in learner.losses:
                fit = ts.fit_learner(
                    learner, matrix_of(table), y, heads[loss], ts.train_control(epochs=1), n_jobs=1
                )
                assert np.isfinite(fit.predict(matrix_of(table + 1))).all()


def test_a_forest_splits_between_neighbouring_floats():
    low = np.nextafter(np.float32(1), np.float32(2))
    values = np.repeat(np.array([low, np.nextafter(low, np.float32(2))], float), 10)
    x, y = matrix_of(np.r_[values, -values][:, None]), np.repeat([0, 1, 0, 0], 10)
    assert_allclose(
        ts.fit_learner("forest:trees=20,min_node=1", x, y, "continuous").predict(x)[:, 0],
        y,
        atol=0.1,
    )
