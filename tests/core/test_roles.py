"""Offsets, weights and other columns reach those who ask, and nobody else."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.model_selection import TimeSeriesSplit

import timesift_core as ts
from support import numeric_ridge

rng = np.random.default_rng(0)
X = ts.TimesiftMatrix.from_array(rng.normal(size=(80, 2)))
EFFORT = rng.normal(size=80)
AREA = rng.uniform(1, 9, 80)
COUNTS = rng.poisson(np.exp(EFFORT + X.values[:, 0, 0] / 2))

weighted_mean = ts.learner(
    "weighted_mean",
    lambda x, y, weights: np.average(y, weights=weights),
    lambda level, x: np.full(len(x.units), level),
    "separate",
)


@pytest.mark.parametrize(
    ("response", "family"), [("count", sm.families.Poisson), ("continuous", sm.families.Gaussian)]
)
def test_a_learner_that_knows_no_offset_gets_the_glms_answer(response, family):
    fit = ts.fit_learner(weighted_mean, X, COUNTS, response, offset=EFFORT, weights=AREA)
    theirs = sm.GLM(COUNTS, np.ones(80), family(), offset=EFFORT, var_weights=AREA).fit()
    expected = theirs.predict(np.ones(80), offset=EFFORT[::-1])
    assert_allclose(fit.predict(X, offset=EFFORT[::-1])[:, 0], expected)
    with pytest.raises(ts.TimesiftError, match="fitted with 'offset'"):
        fit.predict(X)


def test_an_offset_alone_earns_no_skill():
    ladder = ts.grain_ladder(
        X, COUNTS, weighted_mean, ts.cv(4), "count", "r_squared:scope=pooled", offset=EFFORT
    )
    assert ladder.score == pytest.approx([0], abs=1e-12)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"roles": {"ofset": EFFORT}}, "Did you mean 'offset'"),
        ({"weights": AREA}, "takes no case weights"),
        ({"offset": EFFORT}, "takes no offset"),
        ({"weights": AREA - 2}, "Give it a number above 0"),
        ({"offset": np.where(EFFORT > 1, np.nan, 0)}, "Give it a finite number"),
    ],
)
def test_a_role_is_never_ignored(given, message):
    with pytest.raises(ts.TimesiftError, match=message):
        ts.grain_ladder(X, COUNTS, numeric_ridge, response="count", **given)


def test_only_a_learner_that_asks_sees_a_role():
    seen = {}

    def noting(name, **traits):
        def fit(x, y):
            seen[name] = set(x.roles)

        def predict(_, x):
            return x.roles.get("depth", np.zeros(len(x.units)))

        return ts.learner(name, fit, predict, "separate", **traits)

    learners = [noting("asks", roles=("depth",)), noting("blind")]
    roles = {"depth": AREA, "coords": X.flat()}
    ladder = ts.grain_ladder(X, COUNTS, learners, ts.cv(3), "continuous", roles=roles, n_jobs=1)
    assert seen == {"asks": {"depth"}, "blind": set()}
    assert_allclose(ladder.predictions["features|asks"][:, 0], AREA)
    with pytest.raises(ts.TimesiftError, match="'asks' reads the column 'depth'"):
        ts.grain_ladder(X, COUNTS, learners, response="continuous")


def test_the_cache_tells_offsets_and_weights_apart(tmp_path):
    def fitted(cache, **roles):
        fit = ts.fit_learner("tree", X, COUNTS, "count", cache=cache, **roles)
        return fit.predict(X, roles.get("offset"))

    for roles in ({}, {"offset": EFFORT}, {"offset": -EFFORT}, {"weights": AREA}):
        assert_allclose(fitted(tmp_path, **roles), fitted(None, **roles))


@pytest.mark.parametrize(
    "given",
    [
        {"offset": pd.Series(EFFORT)},
        {"folds": [(np.arange(40), np.arange(40, 80))]},
        {"folds": ts.forward_cv(np.arange(80) // 20)},
        {"folds": TimeSeriesSplit()},
    ],
)
def test_positions_are_refused_where_the_response_has_another_order(given):
    y = pd.Series(COUNTS, X.units)
    assert np.isfinite(ts.grain_ladder(X, y, weighted_mean, response="count", **given).score).any()
    with pytest.raises(ts.TimesiftError, match="either could be meant"):
        ts.grain_ladder(X, y[::-1], weighted_mean, response="count", **given)


def test_the_default_folds_keep_a_declared_group_whole():
    roles = {"group": np.arange(80) % 8}
    ladder = ts.grain_ladder(X, COUNTS, weighted_mean, response="count", roles=roles)
    assert (pd.Series(ladder.folds.fold).groupby(roles["group"]).nunique() == 1).all()
    with pytest.warns(ts.TimesiftWarning, match="part the targets of 8 groups"):
        ts.grain_ladder(X, COUNTS, weighted_mean, np.arange(80) // 20, "count", roles=roles)
