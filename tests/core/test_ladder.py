import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import timesift_core as ts
from support import (
    GRAINS,
    fit_ridge,
    incumbent,
    predict_ridge,
    ridge,
    shared,
    their_folds,
    their_response,
    their_ridge,
)


@pytest.mark.parametrize("mechanism", ["lag", "season", "event", "none"])
def test_the_ladder_peaks_at_the_planted_grain(mechanism):
    sim = ts.simulate_records(200, mechanism, 8, 0.3, 0.9, step_hours=6, seed=2)
    x = ts.grain_matrix(
        sim.readings, "unit", "time", "reading", [*GRAINS, "season"], year_start="09-01"
    )
    summary = ts.grain_ladder(x, sim.y, ts.elasticnet(n_inner=5, n_lambda=50), ts.cv(5)).summary()
    if sim.grain is None:
        assert_allclose(summary["score"], 0.5, atol=0.04)
    else:
        assert summary.query("best")["grain"].item() == sim.grain


def test_cells_agree_with_the_incumbent(sim, x, folds):
    theirs = incumbent().grain_ladder(
        incumbent().grain_matrix(sim.readings, "unit", "time", "reading", grain=GRAINS),
        their_response(sim.y),
        their_ridge(),
        their_folds(folds),
        verbose=False,
    )
    ours = ts.grain_ladder(x, sim.y.iloc[::-1], ridge, folds)
    assert_allclose(ours.predictions["ridge / week"], theirs.predictions["week|ridge"], atol=1e-9)
    assert_allclose(
        np.sort(ours.score[ours.arm("day|ridge")]), np.sort(theirs.score[theirs.arm("day|ridge")])
    )


def test_no_result_depends_on_n_jobs_or_column_order(sim, x, folds):
    one = ts.grain_ladder(x, sim.y, "elasticnet", folds, n_jobs=1).predictions
    two = ts.grain_ladder(x, sim.y.iloc[:, ::-1], "elasticnet", folds, n_jobs=2).predictions
    for arm in one:
        assert_array_equal(one[arm], two[arm][:, ::-1])


@pytest.mark.parametrize("multi", ["joint", "separate"])
def test_a_missing_response_leaves_the_unit_out_for_that_variable_alone(sim, x, multi):
    y = sim.y.astype(float)
    y.iloc[:20, 1] = np.nan
    learner, week = ts.learner("ridge", fit_ridge, predict_ridge, multi), x["week"]
    p = ts.fit_learner(learner, week, y).predict(week)
    rest = fit_ridge(week.take(np.arange(20, 120)), y.to_numpy()[20:, [1]])
    assert_allclose(p[:, [1]], predict_ridge(rest, week))
    assert_allclose(p[:, ::2], predict_ridge(fit_ridge(week, y.to_numpy()[:, ::2]), week))


def test_a_fit_gets_what_it_declares(sim, x):
    def fit(x, y, head, control, weights, depth):
        return head.loss, control.epochs, weights, depth

    def predict(model, x):
        return np.full((len(x.units), 3), 0.5)

    fitted = ts.fit_learner(
        ts.learner("l", fit, predict, params={"depth": 1}),
        x["week"],
        sim.y,
        control=ts.TrainControl(epochs=3),
        depth=4,
    )
    loss, epochs, weights, depth = fitted.model
    y = sim.y.to_numpy()
    assert (loss, epochs, depth) == ("cross_entropy", 3, 4)
    assert_allclose(weights, np.where(y == 1, (1 - y).sum(0) / y.sum(0), 1))
    assert_allclose(fitted.predict(x["week"])[0], y.mean(0))
    with pytest.raises(ts.PluginError, match="Did you mean 'weights'"):
        ts.learner("l", lambda x, y, weight: None, predict)


def test_another_period_is_refused_by_its_first_differing_bin(sim, x):
    later = sim.readings.assign(time=sim.readings["time"] + pd.Timedelta(days=364))
    with pytest.raises(ts.TimesiftError, match=r"bin 1 is 2022-08-29.*2021-08-30"):
        ts.fit_learner(ridge, x["week"], sim.y).predict(
            ts.grain_matrix(later, "unit", "time", "reading", "week")
        )


@pytest.mark.parametrize(
    ("predict", "message"),
    [
        (lambda model, x: 1 / 0, "ZeroDivisionError"),
        (lambda model, x: np.zeros((len(x.units), 2)), "shape"),
        (lambda model, x: np.full(len(x.units), -1.5), "sigmoid"),
        (lambda model, x: np.full(len(x.units), np.nan), "finite"),
    ],
)
def test_a_failing_learner_is_named_with_arm_fold_and_response(sim, x, folds, predict, message):
    learner = ts.learner("bad", lambda x, y: None, predict, "separate")
    with pytest.raises(
        ts.FitError, match=rf"'week\|bad' failed in fold \d, response 'v0\d'.*{message}"
    ):
        ts.grain_ladder(x["week"], sim.y, learner, folds)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda y: {"y": y * 2}, "'v01' is 2 at unit"),
        (lambda y: {"y": y.iloc[1:]}, "in the matrix but not in the response: 'd001u00001'"),
        (lambda y: {"y": pd.concat([y, y.iloc[:1].set_axis(["z"])])}, "not in the matrix: 'z'"),
        (lambda y: {"y": y * 0}, "cell can be scored"),
        (lambda y: {"learners": "elastcnet"}, "Did you mean 'elasticnet'"),
        (lambda y: {"learners": "elasticnet:alhpa=1"}, "Did you mean 'alpha'"),
        (lambda y: {"learners": "elasticnet:alpha=2"}, "from 0 up to 1"),
        (lambda y: {"metric": "rmse"}, "does not suit"),
    ],
)
def test_bad_input_is_refused_before_any_fit(sim, x, change, message):
    never = ts.learner("never", lambda x, y: pytest.fail("fitted"), predict_ridge)
    with pytest.raises(ts.TimesiftError, match=message):
        ts.grain_ladder(**{"x": x, "y": sim.y, "learners": never, **change(sim.y)})


def test_temperature_predicts_the_altitude_of_spanish_stations():
    folder = shared("data/aemet_stations")
    x = ts.grain_matrix(folder / "series.csv.gz", "id", "time", "temperature", GRAINS)
    y = pd.read_csv(folder / "targets.csv", index_col="id")["altitude_m"]
    assert (
        ts.grain_ladder(x, y, "elasticnet", ts.cv(5), "continuous").summary()["score"].max() > 0.8
    )


def test_a_learner_reads_only_the_grain_that_it_is_pinned_to(sim, x, folds):
    pins = {"a": ridge(data="week"), "b": ridge(data=ts.grain("month")), "c": ridge(data="finest")}
    assert list(ts.grain_ladder(x, sim.y, pins, folds).predictions) == [
        "week|a",
        "month|b",
        "day|c",
    ]
    for pin in ("month", ts.grain("month"), ts.grain("day", ["min", "max"])):
        with pytest.raises(ts.TimesiftError, match="is pinned to"):
            ts.grain_ladder(x["day"], sim.y, ridge(data=pin), folds)


@pytest.mark.parametrize("scheme", [None, "cv", ts.cv(v=10), ts.grouped_cv(v=10)])
def test_the_seed_reaches_a_scheme_that_has_none(sim, x, scheme):
    dealt = ts.grain_ladder(x["month"], sim.y, ridge, scheme, seed=7).folds
    strata = 5 if dealt.group is None else 1
    assert_array_equal(dealt.fold, ts.fold_map(sim.y, 10, 7, strata, group=dealt.group).fold)
    own = ts.grain_ladder(x["month"], sim.y, ridge, ts.cv(seed=3), seed=7).folds
    assert_array_equal(own.fold, ts.fold_map(sim.y, seed=3).fold)


def test_grains_and_labels_may_hold_any_character(sim, x, folds, tmp_path):
    ladder = ts.grain_ladder({"a|b": x["week"], "c / d": x["month"]}, sim.y, {"e|f": "tree"}, folds)
    ts.save(ladder, tmp_path / "ladder")
    for each in (ladder, ts.load(tmp_path / "ladder")):
        assert each.summary()[["grain", "learner"]].to_numpy().tolist() == [
            ["a|b", "e|f"],
            ["c / d", "e|f"],
        ]
        assert_array_equal(each.predictions["e|f / a|b"], each.predictions["a|b|e|f"])
        assert ts.grain_contrasts(each, reference="a|b")["grain"].item() == "c / d"


def test_a_metric_cannot_end_the_program_quietly():
    ts.register_metric("quits", lambda y, p: sys.exit(0), higher_is_better=True)
    with pytest.raises(ts.PluginError, match="'quits' failed in fold 1: SystemExit"):
        ts.score_predictions([0, 1, 0, 1], [0.2, 0.9, 0.6, 0.4], [1, 1, 2, 2], metric="quits")
