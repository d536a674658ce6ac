"""An ensemble that its limits leave with one member."""

import warnings

import pytest
from numpy.testing import assert_allclose

import timesift_core as ts
from support import fit_ridge, predict_ridge, run_on


@pytest.mark.parametrize("method", ["stack", "mean", "median", "weighted", "committee"])
def test_the_best_stands_alone_and_the_run_says_so_once(sim, tmp_path, method):
    tables = sim.y.reset_index(), sim.readings
    with pytest.warns(ts.TimesiftWarning) as caught:
        run = run_on(sim, ensemble=ts.ensemble(method, min_score=0.999))
        ts.report(run, tmp_path / "report.html")
    (warning,) = caught
    assert "min_score=0.999" in str(warning.message)
    assert f"final ensemble ({run.choice}) and in 5 of 5 folds" in str(warning.message)
    assert f"weights on every target  {run.choice} 1.00" in repr(run)
    assert (run.predict(*tables, type="spread") == 0).all(axis=None)
    if method != "committee":
        assert_allclose(run.predict(*tables), run.predict(*tables, "selected"))
        assert run.headline("ensemble")["score"] == run.headline("selected")["score"]


def test_the_warning_counts_the_folds_that_admit_one_member(sim):
    plain = run_on(sim)
    runners_up = plain.inner.groupby("fold")["score"].agg(lambda scores: sorted(scores)[-2])
    between_two_and_three = runners_up.sort_values().iloc[1:3].mean()
    with pytest.warns(ts.TimesiftWarning, match="in 2 of 5 folds"):
        run_on(sim, ensemble=ts.ensemble(min_score=between_two_and_three))


def test_a_scope_can_leave_the_best_alone(sim):
    learners = {
        "sharp": ts.learner("sharp", fit_ridge, predict_ridge, data="week"),
        "blind": ts.learner("blind", lambda x, y: y.mean(0), lambda m, x: m + 0 * x.values[:, 0]),
    }
    with pytest.warns(ts.TimesiftWarning, match=r"scope='representations'.*\(sharp / week\)\."):
        run_on(sim, learners=learners, n_inner=None, ensemble=ts.ensemble(scope="representations"))


def test_a_member_that_wins_all_the_weight_is_no_cause_for_a_warning(sim):
    with warnings.catch_warnings(action="error", category=ts.TimesiftWarning):
        run = run_on(sim, sift=["week", "year"])
    assert run.weights == pytest.approx({"ridge / week": 1, "ridge / year": 0})


def test_a_scope_with_nothing_to_combine_is_refused_before_any_fit(sim):
    fits = []
    spy = ts.learner("spy", lambda x, y: fits.append(x) or fit_ridge(x, y), predict_ridge)
    with pytest.raises(ts.TimesiftError, match="scope='learners'"):
        run_on(sim, learners=spy, ensemble=ts.ensemble(scope="learners"), n_jobs=1)
    assert fits == []
