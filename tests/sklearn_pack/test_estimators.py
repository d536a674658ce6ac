"""scikit-learn estimators as learners."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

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
