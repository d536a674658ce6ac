"""Finding groupings, and holding them out."""

import warnings

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import timesift_core as ts
from support import matrix_of, numeric_ridge
from timesift_core.data.permutations import permuted_rows
from timesift_core.data.splits import inner_maps
from timesift_core.data.years import year_cut, year_labels
from timesift_core.procedures import prepare

pytestmark = pytest.mark.filterwarnings("error::timesift_core.TimesiftWarning")
SITE, YEAR = np.divmod(np.arange(120), 12)
RNG = np.random.default_rng(0)
X = matrix_of(RNG.normal(size=(120, 6)))
Y = RNG.normal(size=120)
CROSSED = pd.DataFrame({"site": SITE, "year": YEAR})


def design_of(x=X, folds=None, **more):
    return prepare(x, Y[: len(x.units)], numeric_ridge, folds, "continuous", **more).design


def share_a_group(pairs, labels):
    return any(np.isin(labels[test], labels[train]).any() for train, test in pairs)


@settings(max_examples=25)
@given(seed=st.integers(0, 999), kept=st.integers(40, 120), v=st.sampled_from([2, 5, 10]))
def test_no_split_at_any_depth_shares_a_site_or_a_year(seed, kept, v):
    rows = np.sort(np.random.default_rng(seed).permutation(120)[:kept])
    groups = CROSSED.iloc[rows].reset_index(drop=True)
    design = design_of(X.take(rows), ts.cv(v), seed=seed, group=groups)
    y, (folds,) = design.y, design.maps
    assert folds.tested.mean() > 0.9
    for _ in range(2):
        assert not any(share_a_group(folds.splits(), groups[name].to_numpy()) for name in groups)
        train = max((train for train, _ in folds.splits()), key=len)
        y, groups = y.take(train), groups.iloc[train]
        (folds,) = inner_maps(y, folds.take(train), 5, seed)
    assert not any(share_a_group(folds.splits(), groups[name].to_numpy()) for name in groups)


def test_a_crossed_split_trains_on_all_that_is_in_neither_block():
    folds = design_of(group=CROSSED).maps[0]
    assert folds.v == 25
    for train, test in folds.splits():
        others = ~np.isin(SITE, SITE[test]) & ~np.isin(YEAR, YEAR[test])
        assert_array_equal(train, np.flatnonzero(others))


def test_a_learners_own_splits_are_crossed_too():
    seen = []

    def fit(x, y, splits):
        rows = np.array([int(unit[1:]) for unit in x.units])
        seen.extend((rows[train], rows[test]) for train, test in splits(5))
        return 0.0

    spy = ts.learner("spy", fit, lambda model, x: np.zeros(x.shape[0]), releases_gil=True)
    ts.select_grain(X, Y, spy, response="continuous", group=CROSSED, n_jobs=1)
    ts.fit_learner(spy, X, Y, "continuous", group=CROSSED)
    assert len(seen) > 1000
    assert not share_a_group(seen, SITE)
    assert not share_a_group(seen, YEAR)


def test_nested_groupings_are_held_out_by_the_outermost():
    folds = design_of(group={"nest": np.arange(120) // 3, "site": SITE}).maps[0]
    assert (folds.crossed, folds.v) == (None, 10)
    assert not share_a_group(folds.splits(), SITE)


def test_one_stray_nest_does_not_make_nests_cross_sites():
    nest = np.arange(120) // 3
    nest[12] = 0
    folds = design_of(group={"nest": nest, "site": SITE}).maps[0]
    assert folds.crossed is None
    assert not share_a_group(folds.splits(), SITE)
    assert not share_a_group(folds.splits(), nest)


def test_identical_rows_stay_together_but_not_those_equal_by_chance():
    copies = matrix_of(X.values[np.arange(120) % 40, :, 0])
    assert not share_a_group(design_of(copies).maps[0].splits(), np.arange(120) % 40)
    frost_days = matrix_of(RNG.integers(0, 2, (120, 3)).astype(float))
    assert design_of(frost_days).maps[0].group is None


@pytest.mark.parametrize(
    ("dates", "years"),
    [
        (["2020-05-01", "2020-11-20", "2021-06-01"], ["2020", "2020", "2021"]),
        (["2020-10-20", "2021-01-15", "2021-11-02"], ["2020/2021", "2020/2021", "2021/2022"]),
        (pd.date_range("2020-12-01", periods=13, freq="MS"), ["2020"] + ["2021"] * 12),
    ],
)
def test_a_season_over_new_year_is_one_year(dates, years):
    days = np.array(dates, "M8[D]")
    assert year_labels(days, year_cut(days)).tolist() == years


def dated():
    dates = np.array([f"{2001 + year}-06-01" for year in YEAR], "M8[D]")
    return attrs.evolve(X, sources=SITE.astype(str), dates=dates)


@pytest.mark.parametrize(("folds", "named"), [(SITE % 3, "12 years"), (YEAR % 3, "10 loggers")])
def test_folds_that_leak_are_told_which_grouping(folds, named):
    with pytest.warns(ts.TimesiftWarning, match=named) as told:
        design_of(dated(), folds)
    assert len(told) == 1


def test_folds_that_are_right_get_no_warning_in_any_form(tmp_path):
    folds = design_of(dated()).maps[0]
    ts.write_folds(folds, tmp_path / "folds.csv")
    for form in (folds, folds.splits(), ts.read_folds(tmp_path / "folds.csv")):
        with warnings.catch_warnings(action="error"):
            again = design_of(dated(), form).maps[0]
        assert len(again.ways) == 2
        for ours, theirs in zip(again.splits(), folds.splits(), strict=True):
            assert_array_equal(ours[0], theirs[0])


def test_groupings_that_cannot_be_held_out_are_refused():
    with pytest.raises(ts.TimesiftError, match="Every target has 'a' as its 'region'"):
        design_of(group={"region": ["a"] * 120})
    many = {name: RNG.integers(0, 6, 120) for name in "abcd"}
    with pytest.raises(ts.TimesiftError, match="all cross one another"):
        design_of(group=many)


@given(sizes=st.lists(st.integers(1, 5), min_size=4, max_size=20), equal=st.booleans())
def test_each_group_takes_the_rows_of_one_other(sizes, equal):
    group = np.repeat(np.arange(len(sizes)), 3 if equal else sizes)
    for rows in permuted_rows([group], group * 0, np.random.default_rng(0), 3):
        givers = pd.Series(group[rows]).groupby(group)
        assert (givers.nunique().max(), givers.first().is_unique) == (1, True)
        assert not equal or sorted(rows) == list(range(len(group)))


def test_crossed_groups_swap_each_on_their_own():
    for rows in permuted_rows([SITE, YEAR], SITE * 0, np.random.default_rng(0), 5):
        assert sorted(rows) == list(range(120))
        assert (rows != np.arange(120)).mean() > 0.8
        for way in (SITE, YEAR):
            assert pd.Series(way[rows]).groupby(way).nunique().max() == 1


def test_no_response_leaves_its_stratum():
    rng = np.random.default_rng(0)
    for ways, strata in (([], YEAR % 3), ([SITE], YEAR % 3), ([SITE], SITE % 2)):
        rows = permuted_rows(ways, strata, rng, 5)
        assert (strata[rows] == strata).all()
        assert (rows != np.arange(120)).mean() > 0.5
