"""A network without hidden layers is a generalised linear model, so outside fits check it."""

import attrs
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from torch import nn

import timesift_core as ts
from timesift_torch import network

N = 200
RNG = np.random.default_rng(1)
VALUES = RNG.normal(size=(N, 2))
X = ts.TimesiftMatrix.from_array(VALUES)
DESIGN = sm.add_constant(VALUES)
ETA = VALUES @ [0.8, -0.5]
OFFSET = RNG.normal(0, 0.5, N)
WEIGHTS = RNG.integers(1, 5, N).astype(float)
COUNTS = RNG.negative_binomial(1.5, 1.5 / (1.5 + np.exp(1 + ETA + OFFSET))).astype(float)
LINE = network(
    "line",
    lambda shape: nn.Sequential(nn.Flatten(), nn.Linear(2, shape.outputs)),
    epochs=200,
    batch_size=N,
    learning_rate=0.1,
    weight_decay=0,
)


@pytest.mark.parametrize(
    ("head", "y", "family"),
    [
        ("continuous", 40 * ETA + 300 + RNG.normal(size=N), sm.families.Gaussian()),
        ("count", COUNTS, sm.families.Poisson()),
        ("negative_binomial:theta=2", COUNTS, sm.families.NegativeBinomial(alpha=0.5)),
        ("cover", (RNG.random(N) / (1 + np.exp(-ETA)) - 0.2).clip(0), sm.families.Binomial()),
    ],
)
def test_offsets_weights_and_gaps_agree_with_statsmodels(head, y, family):
    known = np.arange(N) % 10 > 0
    fit = ts.fit_learner(LINE, X, np.where(known, y, np.nan), head, offset=OFFSET, weights=WEIGHTS)
    theirs = sm.GLM(y[known], DESIGN[known], family, OFFSET[known], var_weights=WEIGHTS[known])
    expected = theirs.fit().predict(DESIGN, offset=-OFFSET)
    assert_allclose(fit.predict(X, offset=-OFFSET)[:, 0], expected, rtol=2e-3)


def test_a_free_dispersion_agrees_with_statsmodels():
    fit = ts.fit_learner(LINE, X, COUNTS, "negative_binomial")
    expected = sm.NegativeBinomial(COUNTS, DESIGN).fit(disp=0).predict()
    assert_allclose(fit.predict(X)[:, 0], expected, rtol=2e-3)


def test_classes_agree_with_statsmodels():
    classes = (np.c_[ETA, VALUES[:, 1], 0 * ETA] + RNG.gumbel(size=(N, 3))).argmax(axis=1)
    fit = ts.fit_learner(LINE, X, np.array(list("abc"))[classes], "multiclass")
    assert_allclose(fit.predict(X), sm.MNLogit(classes, DESIGN).fit(disp=0).predict(), atol=2e-3)


@attrs.frozen
class Cox(ts.Head):
    name = "cox"
    kind = "time_to_event"
    loss = "partial_likelihood"
    activation = "identity"
    default_metric = "pearson"
    roles = ("event",)

    def valid(self, y):
        return y > 0

    def cost(self, y, p, event):
        at_risk = y >= y[:, None]
        sums = at_risk @ np.exp(p)
        return event * (np.log(sums) - p), np.exp(p) * ((event / sums) @ at_risk) - event


def test_a_new_kind_with_an_event_flag_agrees_with_statsmodels():
    days = 500 * RNG.exponential(np.exp(-ETA))
    event = (RNG.random(N) < 0.7).astype(float)
    risk = ts.fit_learner(LINE, X, days, Cox(), roles={"event": event}).predict(X)[:, 0]
    expected = VALUES @ sm.PHReg(days, VALUES, event).fit().params
    assert_allclose(risk - risk.mean(), expected - expected.mean(), atol=5e-3)


@pytest.mark.parametrize("name", ["mlp", "cnn", "rescnn:channels=8"])
def test_the_shipped_networks_find_a_planted_class(name):
    values = RNG.normal(size=(N, 6, 1)) + 2 * (np.arange(N) % 3)[:, None, None]
    x = ts.TimesiftMatrix.from_array(values)
    control = ts.train_control(epochs=10, learning_rate=0.01, swa=True)
    fit = ts.fit_learner(name, x, np.array(list("abc"))[np.arange(N) % 3], "multiclass", control)
    assert (fit.predict(x).argmax(axis=1) == np.arange(N) % 3).mean() > 0.9


def test_early_stopping_validates_on_the_latest_period():
    year = np.repeat(np.arange(10), N // 10)
    calls = []

    @attrs.frozen
    class Watched(ts.Head):
        name = "watched"
        loss = "squared_error"
        activation = "identity"
        default_metric = "rmse"

        def valid(self, y):
            return np.isfinite(y)

        def cost(self, y, p):
            calls.append(set(y.astype(int)))
            return ts.Head.cost(self, y, p)

    learner = LINE(epochs=1, val_frac=0.2, early_stopping=1)
    folds = ts.forward_cv(year, start=9)
    ts.grain_ladder(X, year + RNG.random(N), learner, folds, Watched(), verbose=False, n_jobs=1)
    assert calls == [set(range(8)), {8}]
