import attrs
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.linear_model import ElasticNet, LogisticRegression

import timesift_core as ts
from support import matrix_of
from timesift_linear import elastic_net, elasticnet, penalised_path

RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=(240, 4))
X = matrix_of(VALUES)
DESIGN = sm.add_constant(VALUES)
OFFSET = RNG.normal(0.5, 0.6, 240)
WEIGHTS = RNG.integers(1, 5, 240).astype(float)
ETA = VALUES[:, 0] - 0.6 * VALUES[:, 1] + OFFSET - 0.5
COVER = RNG.beta(6 * ts.expit(ETA - 1), 6 * ts.expit(1 - ETA))
OUTCOMES = {
    "continuous": ETA + RNG.normal(size=240),
    "count": RNG.poisson(np.exp(ETA)),
    "cover": np.where(COVER < 0.05, 0, COVER),
    "negative_binomial": RNG.poisson(np.exp(ETA + 1) * RNG.gamma(1.5, 1 / 1.5, 240)),
    "presence_absence": RNG.binomial(1, ts.expit(ETA)),
}
CLASSES = (1.5 * VALUES + RNG.gumbel(size=(240, 4))).argmax(axis=1)
LABELS = np.array(list("abcd"))[CLASSES]
UNPENALISED = elasticnet(s=0, squares=False, tol=1e-13)


@pytest.mark.parametrize("offset", [None, OFFSET], ids=["", "offset"])
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["", "weights"])
@pytest.mark.parametrize("head", ["continuous", "count", "cover", "negative_binomial"])
def test_without_a_penalty_it_agrees_with_statsmodels(head, weights, offset):
    y = OUTCOMES[head]
    fit = ts.fit_learner(UNPENALISED, X, y, head, offset=offset, weights=weights)
    rows = np.arange(240).repeat(1 if weights is None else weights.astype(int))
    given = {
        "endog": y[rows],
        "exog": DESIGN[rows],
        "offset": None if offset is None else offset[rows],
    }
    if head == "negative_binomial":
        theirs = sm.NegativeBinomial(**given).fit(disp=0, maxiter=500, gtol=1e-8)
        assert fit.model["v01"].theta == pytest.approx(1 / theirs.params[-1], rel=1e-3)
    else:
        families = {"continuous": "Gaussian", "count": "Poisson", "cover": "Binomial"}
        theirs = sm.GLM(**given, family=getattr(sm.families, families[head])()).fit()
    expected = theirs.predict(DESIGN, offset=offset)
    assert_allclose(fit.predict(X, offset=offset)[:, 0], expected, rtol=2e-4, atol=1e-4)


def test_presence_with_an_offset_and_weights_agrees_with_statsmodels():
    y = OUTCOMES["presence_absence"]
    fit = ts.fit_learner(UNPENALISED, X, y, offset=OFFSET, weights=WEIGHTS)
    weights = WEIGHTS * fit.head.weights(y)
    theirs = sm.GLM(y, DESIGN, sm.families.Binomial(), OFFSET, var_weights=weights).fit()
    assert_allclose(fit.model["v01"].linear, theirs.params[1:], atol=1e-4)
    p = fit.predict(X, offset=OFFSET)[:, 0]
    assert WEIGHTS @ p == pytest.approx(WEIGHTS @ y)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["", "weights"])
def test_classes_without_a_penalty_agree_with_scikit_learn(weights):
    p = ts.fit_learner(UNPENALISED, X, LABELS, "multiclass", weights=weights).predict(X)
    theirs = LogisticRegression(alpha=1e-12, tol=1e-10, max_iter=1000).fit(VALUES, LABELS, weights)
    assert_allclose(p, theirs.predict_proba(VALUES), atol=1e-4)


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_the_multinomial_path_meets_the_optimality_conditions(alpha):
    wide = np.c_[VALUES, np.random.default_rng(1).normal(size=(240, 60)) + VALUES[:, :1]]
    y = np.eye(4)[CLASSES]
    w = WEIGHTS / WEIGHTS.sum()
    sd = np.sqrt(w @ (wide - w @ wide) ** 2)
    path = penalised_path(wide.T, y, w, "multinomial", alpha, n_lambda=15, tol=1e-11)
    assert path.converged
    for at, penalty in enumerate(path.lambdas):
        beta = path.coefficients(at)
        residual = w * (y - ts.activate("softmax", path.intercepts[at] + wide @ beta.T)).T
        pull = residual @ wide / sd - penalty * (1 - alpha) * beta * sd
        slack = np.abs(pull - penalty * alpha * np.sign(beta)) - penalty * alpha * (beta == 0)
        assert max(slack.max(), np.abs(residual.sum(axis=1)).max()) < 1e-4


def test_a_fixed_penalty_is_scikit_learns():
    y = OUTCOMES["continuous"]
    fit = ts.fit_learner("elasticnet:s=0.2,alpha=1,squares=False", X, y, "continuous")
    standard = (VALUES - VALUES.mean(axis=0)) / VALUES.std(axis=0)
    expected = ElasticNet(alpha=0.2, l1_ratio=1).fit(standard, y).predict(standard)
    assert_allclose(fit.predict(X)[:, 0], expected, atol=1e-3)
    for wrong in (-1, np.nan, True, "lambda.max"):
        with pytest.raises(ts.TimesiftError, match="s must be"):
            elasticnet(s=wrong)


@pytest.mark.parametrize("head", ["cover", "negative_binomial", "multiclass"])
def test_the_search_finds_the_signal_and_the_fit_is_stored(head, tmp_path):
    y = LABELS if head == "multiclass" else OUTCOMES[head]
    offset = None if head == "multiclass" else OFFSET
    fit = ts.fit_learner("elasticnet", X, y, head, offset=offset)
    truth = ts.activate("softmax", 1.5 * VALUES) if head == "multiclass" else ETA
    p = fit.predict(X, offset=offset)
    found = p if head == "multiclass" else ts.link(fit.head.activation, p)
    assert np.corrcoef(found.ravel(), truth.ravel())[0, 1] > 0.93
    ts.save(fit, tmp_path / "fit")
    assert_allclose(ts.load(tmp_path / "fit").predict(X, offset=offset), p)


def test_a_class_that_training_lacks_gets_no_share(tmp_path):
    y = pd.DataFrame(np.eye(6)[np.r_[4, CLASSES[1:]]], X.units, list("abcdef"))
    ts.save(ts.fit_learner("elasticnet", X, y, "multiclass"), tmp_path / "fit")
    p = ts.load(tmp_path / "fit").predict(X)
    assert_allclose(p.mean(axis=0), y.mean(), atol=1e-3)
    assert (p.argmax(axis=1) == CLASSES).mean() > 0.55


@pytest.fixture
def inner_splits(monkeypatch):
    """The units on either side of each split that reaches the solver, known by their outcome."""
    seen = []
    position = pd.Index(OUTCOMES["continuous"]).get_indexer

    def spy(columns, y, *args, folds, **options):
        seen.extend((position(y[train]), position(y[test])) for train, test in folds)
        return penalised_path(columns, y, *args, folds=folds, **options)

    monkeypatch.setattr(elastic_net, "penalised_path", spy)
    return seen


def ladder_under(scheme, y=OUTCOMES["continuous"]):
    return ts.grain_ladder(X, y, "elasticnet", scheme, "continuous", n_jobs=1)


def test_inner_fits_never_train_on_the_future(inner_splits):
    year = np.arange(240) % 8
    ladder_under(ts.forward_cv(year, gap=1))
    assert len(inner_splits) > 3
    assert all(year[train].max() + 1 < year[test].min() for train, test in inner_splits)


@pytest.mark.parametrize("scheme", ["spatial_cv", "block_cv"])
def test_inner_fits_keep_the_buffer(inner_splits, scheme):
    places = np.random.default_rng(2).random((240, 2))
    ladder_under(getattr(ts, scheme)(pd.DataFrame(places), buffer=0.08))
    assert len(inner_splits) > 10
    assert all(cdist(places[train], places[test]).min() > 0.08 for train, test in inner_splits)


def test_a_held_out_unit_and_a_barred_one_do_not_train_the_split():
    y = OUTCOMES["continuous"]
    pairs = [(np.arange(100), np.arange(180, 240))]
    options = {"folds": pairs, "lambdas": np.zeros(1), "tol": 1e-13}
    path = penalised_path(VALUES.T, y, np.ones(240), "squared_error", **options)
    expected = sm.OLS(y[:100], DESIGN[:100]).fit().predict(DESIGN[180:])
    assert path.deviance[0] == pytest.approx(((y[180:] - expected) ** 2).mean(), rel=1e-4)


@attrs.frozen
class NoInnerSplits(ts.FoldScheme):
    name = "no_inner_splits"

    def split(self, targets):
        return [(np.arange(150), np.arange(160, 240))]

    def inner(self, targets, v):
        raise ts.TimesiftError("Too few units.")


def test_without_inner_splits_it_keeps_signal_and_drops_noise(inner_splits):
    signal = 2 * VALUES[:, 0] + np.random.default_rng(3).normal(size=240)
    noise = np.random.default_rng(4).normal(size=240)
    ladder = ladder_under(NoInnerSplits(), np.c_[signal, noise])
    (p,) = ladder.predictions.values()
    assert not inner_splits
    assert np.mean((p[160:, 0] - signal[160:]) ** 2) < 0.4 * signal.var()
    assert p[160:, 1].std() < 0.05
