"""The metrics' short cuts for deleting each unit, against scoring every subset."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import rankdata

from timesift_core.registry import as_metric
from timesift_standard.ranks import midranks


@pytest.mark.parametrize(
    "name",
    ["tss", "pod", "far", "ets", "kappa", "kappa_youden", "average_precision", "boyce", "brier"],
)
@given(seed=st.integers(0, 9999), units=st.integers(2, 30), digits=st.sampled_from([0, 1, 9]))
def test_deleting_each_unit(name, seed, units, digits):
    rng = np.random.default_rng(seed)
    y = (rng.random((4, units)) < 0.3).astype(float)
    p = (0.3 * y + 0.7 * rng.random(y.shape)).round(digits)
    metric = as_metric(name)
    expected = [metric.batch(np.delete(y, at, 1), np.delete(p, at, 1)) for at in range(units)]
    assert_allclose(metric.leave_one_out(y, p).T, expected, atol=1e-12)


@given(seed=st.integers(0, 9999), units=st.integers(1, 30), digits=st.sampled_from([0, 1, 9]))
def test_midranks_are_scipys(seed, units, digits):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(units, 4)).round(digits).T
    values[rng.random(values.shape) < 0.1] = np.inf
    values[rng.random(values.shape) < 0.1] = np.nan
    assert_allclose(midranks(values), rankdata(values, axis=1, nan_policy="omit"))
