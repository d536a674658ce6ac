"""scikit-learn splitters as fold schemes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import model_selection as ms
from sklearn.linear_model import Ridge

import timesift_core as ts

RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=(48, 2))
X = ts.TimesiftMatrix.from_array(VALUES)
Y = (VALUES[:, 0] + RNG.normal(size=48) > 0).astype(int)
GROUPS = np.tile(list("abcdef"), 8)


def ladder(folds, learner="tree", **more):
    return ts.grain_ladder(X, Y, learner, folds, verbose=False, n_jobs=1, **more)


def listed(pairs):
    return [(sorted(train), sorted(test)) for train, test in pairs]


def splits_of(result):
    return listed((each.train, each.test) for each in result.design.splits)


def inner_splits(folds, **more):
    """Every inner split that a learner is offered, as positions among all units."""
    seen = []

    def fit(x, y, splits):
        units = np.array(x.units, int)
        seen.extend((units[train], units[test]) for train, test in splits(3))

    ladder(folds, ts.learner("spy", fit, lambda _, x: np.full(len(x.units), 0.5)), **more)
    assert seen
    return seen


@pytest.mark.parametrize(
    "splitter",
    [
        ms.KFold(3),
        ms.StratifiedKFold(3, shuffle=True, random_state=4),
        ms.ShuffleSplit(3, test_size=0.3, train_size=0.5, random_state=4),
        ms.RepeatedKFold(n_splits=2, n_repeats=2, random_state=4),
        ms.TimeSeriesSplit(3, gap=2),
        ms.PredefinedSplit(np.arange(48) % 3 - 1),
        ms.LeaveOneOut(),
        ms.GroupKFold(3),
        ms.LeaveOneGroupOut(),
        ms.LeavePGroupsOut(2),
        ms.StratifiedGroupKFold(3),
    ],
    ids=lambda each: type(each).__name__,
)
def test_the_splits_are_the_splitters_own_and_are_saved(splitter, tmp_path):
    groups = GROUPS if "Group" in type(splitter).__name__ else None
    result = ladder(splitter, roles={"group": groups})
    ts.save(result, tmp_path / "ladder")
    expected = listed(splitter.split(VALUES, Y, groups))
    assert splits_of(result) == splits_of(ts.load(tmp_path / "ladder")) == expected


def test_an_unseeded_splitter_takes_the_runs_seed_and_stays_unseeded():
    splitter = ms.KFold(3, shuffle=True)
    expected = listed(ms.KFold(3, shuffle=True, random_state=7).split(VALUES))
    assert splits_of(ladder(splitter, seed=7)) == expected
    assert splitter.random_state is None


def test_inner_splits_keep_groups_whole():
    for train, test in inner_splits(ms.GroupKFold(3), roles={"group": GROUPS}):
        assert set(GROUPS[train]).isdisjoint(GROUPS[test])


def test_inner_splits_run_forward_with_the_gap():
    for train, test in inner_splits(ms.TimeSeriesSplit(3, test_size=12, gap=2)):
        assert test.min() - train.max() == 3


@pytest.mark.parametrize(
    ("splitter", "message"),
    [
        (ms.GroupKFold(3), "needs groups"),
        (ms.PredefinedSplit([0, 1, 0, 1]), "folds for 4 units"),
        (ms.KFold(60), "cannot split 48 units"),
    ],
)
def test_what_cannot_be_split_is_refused(splitter, message):
    with pytest.raises(ts.TimesiftError, match=message):
        ladder(splitter)


@pytest.mark.parametrize("splitter", [ms.GroupKFold(3), ms.TimeSeriesSplit(2)], ids=repr)
def test_a_run_takes_its_groups_from_a_column_and_is_saved(splitter, tmp_path):
    sim = ts.simulate_records(60, "lag", 1, prevalence=0.4, auc=0.9, days=70)
    targets = sim.y.rename_axis("unit").reset_index().assign(site=np.arange(60) % 6)
    run = ts.timesift(
        targets,
        sim.readings,
        y="v01",
        id="unit",
        time="time",
        sift=ts.grains("week", "month"),
        learners=Ridge(),
        resampling=splitter,
        roles={"group": "site"},
        n_inner=2,
        n_jobs=1,
        verbose=False,
    )
    ts.save(run, tmp_path / "run")
    loaded = ts.load(tmp_path / "run")
    assert type(splitter).__name__ in str(loaded)
    assert str(loaded) == str(run)
    if isinstance(splitter, ms.GroupKFold):
        site = pd.Series(targets["site"].astype(str).to_numpy(), targets["unit"])
        assert_array_equal(loaded.folds.group, site[list(loaded.folds.units)])
