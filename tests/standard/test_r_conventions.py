"""The settings that follow myClim and ecospat, against plain loops over their definitions."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr

import timesift_core as ts
from timesift_core.registry import as_metric


def record(levels):
    """Two readings a day, 0.2 apart, from a Monday on."""
    levels = np.atleast_2d(levels)
    times = pd.date_range("2021-01-04", periods=2 * levels.shape[1], freq="12h")
    table = pd.MultiIndex.from_product([list("abc")[: len(levels)], times], names=["id", "time"])
    return table.to_frame(index=False).assign(soil=(levels[..., None] + [0, 0.2]).ravel())


def snow_days(levels, grain="week", **settings):
    stat = ts.snow_cover_days(**settings)
    return ts.grain_matrix(record(levels), "id", "time", "soil", grain, stat).values[..., 0]


def test_snow_lies_only_in_runs_that_are_steady_as_a_whole():
    levels = [0, 0, 5, 0, 0, 0, 0, *(0, -2, -4, -6, 5, 0, 0)]
    assert snow_days(levels).tolist() == [[6, 6]]
    assert snow_days(levels, days=3).tolist() == [[4, 0]]
    assert snow_days([5] * 14, days=3).tolist() == [[0, 0]]
    with pytest.raises(ts.TimesiftError, match="coarser grain"):
        snow_days(levels, "day", days=3)


@pytest.mark.parametrize("days", [2, 3, 7])
def test_runs_of_snow_stay_inside_their_bin_and_unit(days):
    levels = np.random.default_rng(0).choice([0, 0.5, -0.6, 4], (3, 140), p=[0.6, 0.2, 0.1, 0.1])
    right = []
    for week in levels.reshape(-1, 7):
        covered = set()
        for first in range(8 - days):
            run = week[first : first + days]
            if run.max() + 0.2 < 1.25 and np.ptp(run) + 0.2 < 1:
                covered.update(range(first, first + days))
        right.append(len(covered))
    assert_allclose(snow_days(levels, days=days).ravel(), right)


@pytest.mark.parametrize("windows", [100, 101])
def test_boyce_keeps_the_last_of_successive_equal_ratios(windows):
    rng = np.random.default_rng(0)
    p = rng.random((50, 40))
    y = (rng.random(p.shape) < p).astype(float)
    right = []
    for present, predicted in zip(y, p):
        width = np.ptp(predicted) / 10
        ratios = []
        for low in np.linspace(predicted.min(), predicted.max() - width, windows):
            inside = present[(low <= predicted) & (predicted <= low + width)]
            if len(inside):
                ratios.append(Fraction(int(inside.sum()), len(inside)))
        kept = [float(each) for each, after in zip(ratios, [*ratios[1:], None]) if each != after]
        right.append(spearmanr(range(len(kept)), kept).statistic)
    assert_allclose(as_metric(f"boyce:drop_repeats=true,windows={windows}").batch(y, p), right)
