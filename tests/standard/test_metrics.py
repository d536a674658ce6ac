import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics as reference

import timesift_core as ts
from support import conformance, incumbent


def cell(seed, size=30):
    rng = np.random.default_rng(seed)
    y = np.r_[0, 0, 1, 1, rng.random(size - 4) < 0.4]
    return y, (0.01 + 0.3 * y + 0.6 * rng.random(size)).round(rng.integers(2, 6))


def value_of(name, y, p):
    if name.startswith("threshold_"):
        return ts.decision_threshold(y, p, name.split("_")[1], 0.5 if "half" in name else 0.9)
    if name == "or_kappa":
        counts = ts.Confusion.at(y, p, ts.decision_threshold(y, p, "kappa"))
        return ts.ratio(counts.tp * counts.tn, counts.fp * counts.fn)
    return getattr(ts, name)(y, p)


@pytest.mark.parametrize("kind", ["metric", "numeric_metric"])
def test_every_metric_matches_r(kind):
    cases = dict(list(conformance(f"{kind}_cases").groupby("case")))
    for case, name, expected in conformance(f"{kind}s").itertuples(index=False):
        y, p = (cases[case][side].to_numpy(float) for side in "yp")
        assert_allclose(value_of(name, y, p), expected, atol=1e-10, err_msg=f"{name} on {case}")


@given(seed=st.integers(0, 9999))
def test_metrics_match_scikit_learn(seed):
    y, p = cell(seed)
    false_rate, true_rate, _ = reference.roc_curve(y, p)
    expected = {
        "roc_auc": reference.roc_auc_score(y, p),
        "average_precision": reference.average_precision_score(y, p),
        "brier": reference.brier_score_loss(y, p),
        "tss": (true_rate - false_rate).max(),
        "kappa": reference.cohen_kappa_score(y, p >= np.quantile(p, 1 - y.mean())),
        "r_squared": reference.r2_score(y, p),
        "rmse": reference.root_mean_squared_error(y, p),
        "poisson_deviance": reference.mean_poisson_deviance(y, p),
    }
    assert {name: getattr(ts, name)(y, p) for name in expected} == pytest.approx(expected)


def test_boyce_and_cuts_match_the_incumbent():
    for seed in range(100):
        y, p = cell(seed)
        p = p + np.random.default_rng(seed).random(len(p)) / 50
        assert ts.boyce(y, p) == pytest.approx(incumbent().boyce_index(y, p), abs=1e-10)
        for rule in ("youden", "kappa", "prevalence", "mpa"):
            theirs = incumbent().decision_threshold(y, p, rule)
            assert ts.decision_threshold(y, p, rule) == pytest.approx(theirs), (seed, rule)


@given(seed=st.integers(0, 9999))
def test_the_closed_form_jackknife_of_auc_equals_deleting(seed):
    y, p = cell(seed, 15)
    deleted = [reference.roc_auc_score(np.delete(y, at), np.delete(p, at)) for at in range(15)]
    assert_allclose(ts.roc_auc.leave_one_out(y[None], p[None])[0], deleted)


def test_tss_at_a_given_cut_may_be_negative():
    assert ts.tss([1, 1, 0, 0], [0.1, 0.2, 0.8, 0.9], threshold=0.5) == -1
    assert ts.tss([1, 1, 0, 0], [0.1, 0.2, 0.8, 0.9]) == 0
