"""Splits are pairs, their rules hold inside every search, and noise reads chance on them."""

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts
from support import numeric_ridge, ridge

YEARS = np.repeat(np.arange(2001, 2009), 15)


def noise(seed, units=120):
    rng = np.random.default_rng(seed)
    return ts.TimesiftMatrix.from_array(rng.normal(size=(units, 4))), rng


def one_at_a_time(units):
    return [(np.delete(np.arange(units), at), [at]) for at in range(units)]


def spy(seen):
    """A learner that notes the years that it trains on, and those that it will be tested on."""

    def fit(x, y, task, penalty=1):
        years = YEARS[list(map(int, x.units))]
        seen.extend((years[train].max(), years[test].min()) for train, test in task.splits(3))
        return years.max()

    return ts.learner("spy", fit, lambda last, x: np.full(len(x.units), last), "separate")


@pytest.mark.parametrize("gap", [0, 1])
def test_forward_folds_train_on_the_past_alone(gap):
    x, rng = noise(0)
    seen = []
    folds = ts.forward_cv(YEARS, gap=gap)
    ladder = ts.grain_ladder(x, rng.normal(size=120), spy(seen), folds, "continuous", n_jobs=1)
    last_trained = ladder.predictions["features|spy"][:, 0]
    assert np.isnan(last_trained[YEARS < 2005]).all()
    assert_allclose(last_trained[YEARS >= 2005], YEARS[YEARS >= 2005] - 1 - gap)
    assert len(seen) > 4
    assert all(trained + gap < tested for trained, tested in seen)


def test_the_arrow_of_time_holds_in_a_selection_and_inside_tune():
    x, rng = noise(0)
    scored = []

    def record(y, p):
        scored.append((p.max(), y.min()))
        return -np.abs(y - p).mean()

    ts.register_metric("ahead", record, higher_is_better=True)
    ts.register_response(
        "year", np.isfinite, loss="squared_error", activation="identity", default_metric="ahead"
    )
    tuned = ts.tune(spy([]), {"penalty": [1, 2]}, n_inner=2)
    y = YEARS + rng.uniform(0, 0.5, 120)
    folds = ts.forward_cv("year", start=5)
    learners = {"tuned": tuned, "plain": spy([])}
    ts.select_grain(x, y, learners, folds, 2, response="year", roles={"year": YEARS}, n_jobs=1)
    assert len(scored) > 20
    assert all(trained < np.floor(tested) for trained, tested in scored)


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda year: f"{year}/{year % 100 + 1}",
        "{}-6-1".format,
        lambda year: f"{2020 + (year - 2001) / 8:.7g}",
    ],
)
def test_periods_may_be_text(spell):
    x, rng = noise(0)
    order = rng.permutation(120)
    folds = ts.forward_cv([spell(year) for year in YEARS[order]], v=2)
    ladder = ts.grain_ladder(x, rng.normal(size=120), numeric_ridge, folds, "continuous")
    assert_allclose(ladder.folds.fold, np.digitize(YEARS[order], [2005, 2007]))


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        (ts.forward_cv(["spring", "autumn"] * 60), "where the period 'spring' lies"),
        (ts.forward_cv([2001] * 120), "needs 2 periods or more"),
        (ts.forward_cv(["2020.9", "2020.11"] * 60), "may be decimal years"),
        (ts.forward_cv(), "needs a period"),
        ([([0, 1, 2], [2, 3])], "both trains and tests on unit '2'"),
        ([([0, 1], [120])], "positions from 0 to 119"),
    ],
)
def test_splits_that_make_no_sense_are_refused(folds, message):
    with pytest.raises(ts.TimesiftError, match=message):
        ts.grain_ladder(noise(0)[0], YEARS % 2, ridge, folds)


def test_a_scheme_of_pairs_splits_its_training_sets_in_the_same_way():
    @attrs.frozen
    class Chain(ts.FoldScheme):
        name = "chain"

        def columns(self):
            return ("year",)

        def split(self, targets):
            year = targets.table["year"].to_numpy()
            return [(year < each, year == each) for each in np.unique(year)[1:]][-3:]

    x, rng = noise(0)
    seen = []
    y = rng.normal(size=120)
    ts.grain_ladder(x, y, spy(seen), Chain, "continuous", roles={"year": YEARS}, n_jobs=1)
    assert len(seen) == 9
    assert all(trained < tested for trained, tested in seen)


def test_pooled_r_squared_is_read_against_each_training_mean():
    x, rng = noise(0)
    y = x.values[:, 0, 0] + YEARS % 3 + rng.normal(size=120)
    folds = ts.grouped_cv(YEARS, v="all")
    ladder = ts.grain_ladder(x, y, numeric_ridge, folds, "continuous", "r_squared:scope=pooled")
    p = ladder.predictions["features|ridge"][:, 0]
    b = np.array([y[year != YEARS].mean() for year in YEARS])
    assert ladder.folds.v == 8
    assert ladder.score == pytest.approx([1 - ((y - p) ** 2).sum() / ((y - b) ** 2).sum()])


SCHEMES = {
    "random": ts.cv(5),
    "one group": ts.grouped_cv(np.arange(48) // 6, v="all"),
    "forward": ts.forward_cv(np.arange(48) // 8),
    "one unit": one_at_a_time(48),
}
average = ts.learner("average", lambda x, y: y.mean(0), lambda m, x: np.tile(m, (len(x.units), 1)))


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("scope", ["cell", "pooled"])
def test_noise_reads_chance(scheme, scope):
    levels = []
    for seed in range(4):
        x, rng = noise(seed, 48)
        y = rng.random((48, 25)) < 0.4
        metric = f"roc_auc:scope={scope}"
        ladder = ts.grain_ladder(x, y, [ridge, average], SCHEMES[scheme], metric=metric, n_jobs=1)
        levels.append(list(ladder.levels.values()))
    assert_allclose(np.mean(levels, axis=0), 0.5, atol=0.04)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_no_skill_is_a_pooled_r_squared_of_zero(scheme):
    x, rng = noise(0, 48)
    y = pd.Series(rng.normal(size=48))
    ladder = ts.grain_ladder(x, y, average, SCHEMES[scheme], "continuous", "r_squared:scope=pooled")
    assert ladder.score == pytest.approx([0], abs=1e-12)


def test_a_training_set_too_short_for_the_gap_still_runs_forward():
    x, rng = noise(0)
    seen = []
    folds = ts.forward_cv(YEARS, start=2, gap=1)
    ts.grain_ladder(x, rng.normal(size=120), spy(seen), folds, "continuous", n_jobs=1)
    assert (2001, 2002) in seen
    assert all(trained < tested for trained, tested in seen)


def test_a_setting_called_task_keeps_its_default():
    def fit(x, y, task="mean", splits=5):
        return splits / 10 if task == "mean" else 1.0

    own = ts.learner("own", fit, lambda model, x: np.full(x.shape[0], model))
    x, rng = noise(0)
    assert_allclose(ts.fit_learner(own, x, rng.random(120) < 0.5).predict(x), 0.5)
