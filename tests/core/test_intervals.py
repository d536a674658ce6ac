"""Each branch of the default interval, against a jackknife written out in full."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import mean_squared_error
from statsmodels.stats.multitest import multipletests

import timesift_core as ts
from support import matrix_of, numeric_ridge
from timesift_core.procedures import Interval
from timesift_core.procedures.gains import q_values

RNG = np.random.default_rng(3)
SITE, YEAR = np.divmod(np.arange(96), 8)
X = matrix_of(RNG.normal(size=(96, 4)))
Y = X.values[:, :, 0] + RNG.normal(size=(96, 4)) + RNG.normal(size=(12, 4))[SITE]
ARM = "week|ridge"


def ladder_of(responses, metric, folds=None, rows=96, **more):
    x = X.take(np.arange(rows))
    y = Y[:rows, :responses]
    return ts.grain_ladder(x, y, numeric_ridge, folds, "continuous", metric, **more)


def jackknife(ladder, rows, groups):
    """The variance of the mean squared error on some rows, by deleting each of their groups."""
    y, p = ladder.design.y.values, ladder.predictions[ARM]
    without = [rows[groups[rows] != group] for group in np.unique(groups[rows])]
    scores = [mean_squared_error(y[kept], p[kept]) for kept in without]
    return (len(scores) - 1) * np.var(scores)


def within_folds(ladder, groups):
    tests = [test for _, test in ladder.folds.splits()]
    return sum(jackknife(ladder, test, groups) for test in tests) / len(tests) ** 2


def across_folds(ladder):
    return stats.sem(ladder.scores[ARM].mean(axis=0)) ** 2


def assert_interval(ladder, variance, df):
    found = ladder.interval(ARM)
    assert (found.se**2, found.df) == pytest.approx((variance, df))


@pytest.mark.parametrize("responses", [1, 2])
def test_one_or_two_responses_double_the_units_jackknife(responses):
    ladder = ladder_of(responses, "mse", ts.cv(4))
    doubled = 2 * within_folds(ladder, np.arange(96))
    assert_interval(ladder, max(doubled, across_folds(ladder)), 96 - 4)


def test_pooled_units_are_deleted_one_by_one():
    ladder = ladder_of(1, "mse:scope=pooled", rows=40)
    assert_interval(ladder, 2 * jackknife(ladder, np.arange(40), np.arange(40)), 39)


@pytest.mark.parametrize("responses", [1, 2])
def test_pooled_groups_are_deleted_whole(responses):
    ladder = ladder_of(responses, "mse:scope=pooled", group=SITE)
    assert_interval(ladder, 2 * jackknife(ladder, np.arange(96), SITE), 11)


def test_groups_in_folds_take_the_wider_of_two_intervals():
    ladder = ladder_of(1, "mse", ts.cv(3), group=SITE)
    options = [
        (max(2 * within_folds(ladder, SITE), across_folds(ladder)), 9),
        (across_folds(ladder), 2),
    ]
    assert_interval(
        ladder, *max(options, key=lambda each: stats.t.isf(0.025, each[1]) * each[0] ** 0.5)
    )


def test_one_group_a_fold_doubles_the_spread_of_the_folds():
    ladder = ladder_of(1, "mse", ts.grouped_cv(SITE, v="all"))
    assert_interval(ladder, 2 * across_folds(ladder), 11)


def test_crossed_groupings_add_their_variances_on_the_fewer_groups():
    ladder = ladder_of(1, "mse", group=pd.DataFrame({"site": SITE, "year": YEAR}))
    added = sum(jackknife(ladder, np.arange(96), groups) for groups in (SITE, YEAR))
    assert_interval(ladder, 2 * added, 7)
    found = ladder.interval(ARM)
    assert found.p_value == pytest.approx(2 * stats.t.sf(found.center / added**0.5, 7))


def test_many_responses_in_groups_get_at_least_the_jackknife():
    ladder = ladder_of(4, "mse:scope=pooled", group=SITE)
    found = ladder.interval(ARM)
    least = stats.t.isf(0.025, 11) * jackknife(ladder, np.arange(96), SITE) ** 0.5
    assert found.limits()["upper"] - found.center >= least - 1e-12


def test_groups_that_leaky_folds_part_are_still_deleted_whole():
    with pytest.warns(ts.TimesiftWarning, match="12 groups"):
        ladder = ladder_of(1, "mse", YEAR % 4, group=SITE)
    # Every site has two units in every fold, so the mean over the folds is the pooled mean.
    assert ladder.influence(ARM).se(ladder.scores[ARM]) ** 2 == pytest.approx(
        jackknife(ladder, np.arange(96), SITE)
    )


@pytest.mark.parametrize("center", [-3, -0.5, -0.2, 0, 0.1, 0.22, 0.23, 1, 1000])
def test_limits_agree_with_their_test_and_widen_away_from_zero(center):
    found = Interval(center, se=0.2, df=10, n_variable=1, se_at_zero=0.1)
    lower, upper = found.limits().values()
    assert (lower > 0 or upper < 0) == (found.p_value < 0.05)
    t = stats.t.isf(0.025, 10)
    assert all(0.1 * t - 1e-9 <= arm <= 0.2 * t + 1e-9 for arm in (center - lower, upper - center))
    assert center < 1000 or center - lower == pytest.approx(0.2 * t, rel=1e-3)


def test_q_values_are_benjamini_and_hochbergs():
    p = RNG.random(30) ** 3
    found = q_values(np.append(p, np.nan))
    assert found[:-1] == pytest.approx(multipletests(p, method="fdr_bh")[1])
    assert np.isnan(found[-1])
