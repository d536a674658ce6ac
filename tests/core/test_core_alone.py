"""The core on plain arrays: without records and the study, and on an install that is read-only."""

import os

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import timesift_core as ts
from support import python

PROCEDURES = """
import sys, numpy as np, timesift_core as ts
from timesift_core.testing import check_plugin

days = np.random.default_rng(0).normal(size=(120, 28, 1))
weeks = days.reshape(120, 4, 7, 1).mean(axis=2)
x = {"day": ts.TimesiftMatrix.from_array(days), "week": ts.TimesiftMatrix.from_array(weeks)}
y = weeks[:, :3, 0] > 0
ladder = ts.grain_ladder(x, y, "elasticnet:n_inner=3", ts.cv(v=3), cache="fits")
selection = ts.select_grain(x, y, "elasticnet:n_inner=3", ts.cv(v=3), n_inner=2, compare=ladder)
ts.save(selection, "selection")
check_plugin(ts.brier)
print(*set(ts.load("selection").selected["grain"]), *ts.grain_contrasts(ladder)["reference"])
print(ts.paired_contrast(ladder, "week|elasticnet", "day|elasticnet")["n_favour"].item())
print(sys.modules.keys() & {"timesift_records", "timesift_study"}, hasattr(ts, "timesift"))
ts.grain_matrix
"""
READ_ONLY = """
import tempfile, numpy as np, timesift_core as ts

def denied(*_, **__):
    raise PermissionError(13, "Read-only file system")

tempfile.TemporaryFile = denied  # how numba tries each folder for its cache
from timesift_standard.kernels import variances
print(variances(np.array([1.0, 3.0]), np.ones(2), np.array([0]), np.array([2])))
"""


def test_the_procedures_run_without_records_and_the_study(tmp_path):
    done = python(PROCEDURES, {**os.environ, "TIMESIFT_DISABLE": "records,study"}, tmp_path)
    assert done.stdout.splitlines() == ["week week", "3", "set() False"], done.stderr
    assert "ts.grain_matrix belongs to the pack 'records'" in done.stderr


def test_kernels_run_where_they_cannot_be_kept():
    done = python(READ_ONLY)
    assert (done.stdout, "NUMBA_CACHE_DIR" in done.stderr) == ("[1.]\n", True), done.stderr


def test_an_array_becomes_a_matrix_of_its_own():
    values = np.arange(12).reshape(2, 3, 2)
    x = ts.TimesiftMatrix.from_array(values, [7, 8.0], channels=["t", "rh"])
    values[:] = 0
    assert (x.units, x.bins, x.channels) == (("7", "8"), ("0", "1", "2"), ("t", "rh"))
    assert_array_equal(x.flat()[0], [0, 2, 4, 1, 3, 5])


def test_labelled_values_keep_their_labels():
    table = pd.DataFrame([[1, 2], [3, 4]], ["b", "a"], ["may", "june"])
    for values in (table, xr.DataArray(table)):
        x = ts.TimesiftMatrix.from_array(values)
        assert (x.units, x.bins, x.shape) == (("b", "a"), ("may", "june"), (2, 2, 1))
        with pytest.raises(ts.TimesiftError, match="another order"):
            ts.TimesiftMatrix.from_array(values, units=["a", "b"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros(3),), r"not shape \(3,\)"),
        (([["a", "b"]],), "array of numbers"),
        ((np.zeros((2, 3)), ["a"]), "1 names for 2 units"),
        ((np.zeros((2, 3)), ["a", "a"]), "unit 'a' more than once"),
    ],
)
def test_arrays_that_are_no_matrix_are_refused(arguments, message):
    with pytest.raises(ts.TimesiftError, match=message):
        ts.TimesiftMatrix.from_array(*arguments)


def test_a_masked_value_is_missing_and_named():
    x = ts.TimesiftMatrix.from_array(np.ma.masked_equal(np.arange(8).reshape(4, 2), 5))
    with pytest.raises(ts.TimesiftError, match="unit '2' in bin 1"):
        ts.fit_learner("tree", x, [0, 1, 0, 1])
