"""scikit-learn estimators as learners."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor, kernels
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import timesift_core as ts


def test_estimators_give_the_presence_column_and_take_weights(sim, x):
    week = x["week"]
    y = sim.y["v01"]
    p = ts.fit_learner(KNeighborsClassifier(), week, y).predict(week)[:, 0]
    assert_allclose(p, KNeighborsClassifier().fit(week.flat(), y).predict_proba(week.flat())[:, 1])
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    p = ts.fit_learner(pipeline, week, y).predict(week)[:, 0]
    pipeline.fit(
        week.flat(), y, logisticregression__sample_weight=np.where(y, (1 - y.mean()) / y.mean(), 1)
    )
    assert np.ptp(np.log(p / (1 - p)) - pipeline.decision_function(week.flat())) < 1e-6
    assert p.mean() == pytest.approx(y.mean())


RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=(90, 3))
X = ts.TimesiftMatrix.from_array(VALUES)
LABELS = (2 * VALUES + RNG.gumbel(size=(90, 3))).argmax(axis=1)
SEARCH = GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=3)


def test_a_classifier_fits_all_classes_at_once():
    p = ts.fit_learner(LogisticRegression(), X, LABELS, "multiclass").predict(X)
    assert_allclose(p, LogisticRegression().fit(VALUES, LABELS).predict_proba(VALUES))
    scores = ts.fit_learner(SVC(decision_function_shape="ovo"), X, LABELS, "multiclass").predict(X)
    assert_allclose(scores.argmax(axis=1), SVC(break_ties=True).fit(VALUES, LABELS).predict(VALUES))


@pytest.mark.parametrize(("wrapped", "head"), [(RidgeCV(), "multiclass"), (SVC(), "cover")])
def test_an_estimator_of_the_wrong_sort_is_refused(wrapped, head):
    with pytest.raises(ts.TimesiftError, match="cannot fit"):
        ts.fit_learner(wrapped, X, LABELS / 2, head)


def test_an_estimators_own_cv_keeps_groups_whole_and_is_left_alone_without_any():
    groups = np.arange(90) % 9
    pipeline = make_pipeline(StandardScaler(), SEARCH)
    pairs = ts.fit_learner(pipeline, X, LABELS, "multiclass", group=groups).model.fitted[-1].cv
    assert [set(groups[train]) & set(groups[test]) for train, test in pairs] == [set()] * 3
    assert ts.fit_learner(pipeline, X, LABELS, "multiclass").model.fitted[-1].cv == 3


def test_an_estimators_own_cv_runs_forward_where_it_can():
    learners = {
        "search": SEARCH,
        "stack": StackingClassifier([("one", LogisticRegression())], cv=2),
    }
    ladder = ts.grain_ladder(X, LABELS == 0, learners, TimeSeriesSplit(2), keep_fits=True, n_jobs=1)
    fits = ladder.fits["features|search"].values()
    pairs = [pair for fit in fits for pair in fit.model["v01"].fitted.cv]
    assert {train.max() < test.min() for train, test in pairs} == {True}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "wrapped",
    [
        KNeighborsClassifier(),
        KNeighborsClassifier(algorithm="ball_tree", metric="manhattan"),
        SEARCH,
        GridSearchCV(SVC(), {"C": [0.1, 1]}, cv=KFold(2), scoring="roc_auc"),
        GaussianProcessClassifier(),
        GaussianProcessRegressor(kernels.Matern() + kernels.WhiteKernel()),
        CalibratedClassifierCV(SVC(), cv=2),
        HistGradientBoostingClassifier(max_iter=3),
        MLPClassifier((4,), max_iter=5),
        SVC(),
    ],
    ids=lambda each: type(each).__name__,
)
def test_ordinary_estimators_are_saved(wrapped, tmp_path):
    fit = ts.fit_learner(wrapped, X, LABELS == 0, group=np.arange(90) % 9)
    ts.save(fit, tmp_path / "fit")
    assert_allclose(ts.load(tmp_path / "fit").predict(X), fit.predict(X), rtol=0)


def test_a_function_that_is_not_listed_is_neither_saved_nor_loaded():
    from skops import io

    wrapped = make_pipeline(FunctionTransformer(np.copy), LogisticRegression())
    with pytest.raises(ts.TimesiftError, match=r"would run numpy\.copy"):
        ts.estimator(wrapped).stored_settings()
    with pytest.raises(TypeError, match="Untrusted"):
        ts.estimator(io.dumps(wrapped))
