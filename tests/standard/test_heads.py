"""The heads for cover, classes and overdispersed counts, and the metrics that go with them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import braycurtis
from sklearn import metrics

import timesift_core as ts
from timesift_core.registry import as_head


def read(response, **columns):
    return as_head(response).read(pd.DataFrame(columns))


@pytest.mark.parametrize(
    "written",
    [
        [0, 0.005, 0.15, 0.875],
        [0, 0.5, 15, 87.5],
        ["0", "0,5", "15", "87,5"],
        ["0%", "0.5 %", "15%", "87.5%"],
        [".", "+", 2, "5"],
        ["0", "'+", "2.0", " 5 "],
    ],
)
def test_cover_reads_the_same_however_it_is_written(written):
    assert_allclose(read("cover", fern=written)["fern"], [0, 0.005, 0.15, 0.875])


def test_a_rare_species_takes_the_scale_of_the_whole_table():
    assert_allclose(read("cover", rare=[0, 0.5], common=[20, 80])["rare"], [0, 0.005])
    assert_allclose(read("cover", a=[0, 1], b=["R", "2B"]).to_numpy(), [[0, 0.001], [0.03, 0.1875]])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([0, 1, 2, 5], "percent, shares or class codes"),
        ([0, 1, 0, 1], "percent, shares or class codes"),
        ([0, 50, 120], "'fern' is 120 at unit '2'"),
        ([0, 50, -9999], "'fern' is -9999"),
        (["+", "7", "0"], "'7' at unit '1', which is no Braun-Blanquet code"),
        (["+", None, "3"], "blank cells and no 0"),
    ],
)
def test_cover_that_could_be_misread_is_refused(values, message):
    with pytest.raises(ts.TimesiftError, match=message):
        read("cover", fern=values)


def test_a_stated_scale_settles_small_numbers():
    assert_allclose(read("cover:scale=percent", a=[0, 5])["a"], [0, 0.05])
    assert_allclose(read("cover:scale=braun_blanquet", a=[0, 5])["a"], [0, 0.875])


def test_cover_is_not_scored_as_presence():
    with pytest.raises(ts.TimesiftError, match="does not suit"):
        ts.score_predictions([0.2, 0.4], [0.2, 0.4], [1, 2], metric="accuracy", response="cover")


def test_the_stack_takes_the_true_cover():
    rng = np.random.default_rng(0)
    x = ts.TimesiftMatrix.from_array(rng.normal(size=(60, 2)))
    table = pd.DataFrame({"fern": rng.beta(90, 10, 60), "height": x.values[:, 0, 0]})
    learners = {
        str(level): ts.learner(
            "level",
            lambda x, y: None,
            lambda _, x, level=level: np.full(len(x.units), level),
            kinds=("proportion",),
        )
        for level in (0.1, 0.9)
    }
    run = ts.timesift(table, y="fern", static="height", response="cover", learners=learners)
    assert list(run.weights.values()) == pytest.approx([0, 1], abs=0.01)


def test_labels_become_a_column_per_class():
    with pytest.warns(ts.TimesiftWarning, match="1 labels 'NA'"):
        found = read("multiclass", habitat=["Bog", "bog ", "Bog", None, "fen", "fen", "NA"])
    with pytest.raises(ts.TimesiftError, match="code for a missing value"):
        read("multiclass", habitat=[1, 1, 2, 2, -9999, -9999])
    assert list(found) == ["Bog", "fen"]
    assert_allclose(found["Bog"], [1, 1, 1, np.nan, 0, 0, np.nan])
    assert read("multiclass", **found).equals(found)


@pytest.mark.parametrize(
    "columns", [{"a": np.arange(20) / 3}, {"a": ["x"] * 4}, {"a": [0, 1], "b": [1, 1]}]
)
def test_what_is_no_column_of_classes_is_refused(columns):
    with pytest.raises(ts.TimesiftError, match="'multiclass' takes"):
        read("multiclass", **columns)


def test_the_negative_binomial_cost_is_its_likelihood_at_the_best_dispersion():
    rng = np.random.default_rng(0)
    mean = rng.uniform(1, 20, 4000)
    y = rng.negative_binomial(2, 2 / (2 + mean)).astype(float)
    head = ts.negative_binomial.settled(y, mean)
    assert head.theta == pytest.approx(2, rel=0.1)
    costs, slopes = ts.negative_binomial.cost(y, mean)
    assert_allclose(costs, -stats.nbinom.logpmf(y, head.theta, head.theta / (head.theta + mean)))
    assert_allclose(slopes, (head.cost(y, mean + 1e-6)[0] - costs) / 1e-6, atol=1e-4)


def test_bray_curtis_is_scipys_mean_over_the_units():
    rng = np.random.default_rng(0)
    y, p = rng.gamma(1, size=(2, 30, 5))
    assert ts.bray_curtis(y, p) == pytest.approx(np.mean(list(map(braycurtis, y, p))))
    y[:, 0] = np.nan
    assert ts.bray_curtis(y, p) == pytest.approx(ts.bray_curtis(y[:, 1:], p[:, 1:]))


@pytest.mark.parametrize("weighted", [False, True])
def test_class_metrics_match_scikit_learn(weighted):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 4, 80)
    p = rng.dirichlet(np.ones(4), 80)
    weights = rng.uniform(1, 5, 80) if weighted else None
    roles = {"weights": weights} if weighted else {}
    for ours, theirs, given in [
        (ts.class_log_loss, metrics.log_loss, p),
        (ts.class_accuracy, metrics.accuracy_score, p.argmax(1)),
        (ts.balanced_accuracy, metrics.balanced_accuracy_score, p.argmax(1)),
    ]:
        expected = theirs(labels, given, sample_weight=weights)
        assert ours(np.eye(4)[labels], p, **roles) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("roc_auc", metrics.roc_auc_score),
        ("log_loss", metrics.log_loss),
        ("brier", metrics.brier_score_loss),
        ("r_squared", metrics.r2_score),
        ("mae", metrics.mean_absolute_error),
        ("rmse", metrics.root_mean_squared_error),
        ("poisson_deviance", metrics.mean_poisson_deviance),
    ],
)
def test_weighted_metrics_match_scikit_learn(name, theirs):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 60)
    p = rng.integers(1, 9, 60) / 10
    weights = rng.uniform(0.2, 5, 60)
    expected = theirs(y, p, sample_weight=weights)
    assert getattr(ts, name)(y, p, weights=weights) == pytest.approx(expected)


def test_brier_skill_is_the_r_squared_of_the_indicators():
    rng = np.random.default_rng(0)
    y = np.eye(4)[rng.integers(0, 4, 80)]
    p = (y + rng.dirichlet(np.ones(4), 80)) / 2
    expected = metrics.r2_score(y, p, multioutput="variance_weighted")
    assert ts.brier_skill(y, p) == pytest.approx(expected)


def test_a_class_that_lies_in_one_fold_is_named_and_does_not_swamp_the_score():
    labels = np.r_[np.arange(90) % 2, np.full(10, 2)]
    x = ts.TimesiftMatrix.from_array(labels[:, None])
    with pytest.warns(ts.TimesiftWarning, match="tests the class '2'"):
        ladder = ts.grain_ladder(x, labels, "tree", np.arange(100) // 25, "multiclass")
    assert ladder.score > 0.5


def test_labels_that_look_alike_are_one_class():
    labels = ["snow bed", "snow\xa0bed", "Snow  bed", "H\xf6he", "Ho\u0308he", "H\xf6he"]
    classes = ts.multiclass.read(pd.DataFrame({"habitat": labels}))
    assert classes.sum().tolist() == [3, 3]
