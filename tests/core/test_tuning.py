"""Choosing a learner's settings on inner folds."""

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import timesift_core as ts
from support import numeric_ridge, ridge


@pytest.mark.parametrize("metric", ["r_squared", "rmse"])
def test_tuning_picks_the_better_setting_either_way_round(sim, x, metric):
    tuned = ts.tune(numeric_ridge, {"penalty": [1e6, 1.0]}, metric)
    assert ts.fit_learner(tuned, x["week"], sim.driver, "continuous").model.settings == {
        "penalty": 1
    }


def test_tuning_never_sees_the_test_fold(sim, x, folds):
    flipped = sim.y.mask(pd.Series(folds.fold == 1, sim.y.index), 1 - sim.y, axis=0)
    tuned = ts.tune(ridge, {"penalty": [1, 30, 900]})
    one, other = (
        ts.grain_ladder(x["week"], y, tuned, folds, keep_fits=True) for y in (sim.y, flipped)
    )
    assert_array_equal(*(each.fits["week|tuned_ridge"][1].model.levels for each in (one, other)))
