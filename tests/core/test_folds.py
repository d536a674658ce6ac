import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.metrics import r2_score, roc_auc_score

import timesift_core as ts
from support import conformance, incumbent, shared, their_response


@given(
    seed=st.integers(0, 999), v=st.integers(2, 9), strata=st.integers(1, 6), grouped=st.booleans()
)
def test_fold_maps_equal_the_incumbents(sim, seed, v, strata, grouped):
    group = [f"g{at % 23}" for at in range(len(sim.y))] if grouped else None
    theirs = incumbent().fold_map(their_response(sim.y), v, seed, strata, group=group)
    assert_array_equal(ts.fold_map(sim.y, v, seed, strata, group=group).fold, theirs.fold)


@given(seed=st.integers(0, 999))
def test_a_lone_binary_response_is_stratified(seed):
    y = pd.DataFrame({"sp": np.arange(60) < 5})
    assert ts.scorable_cells(y, ts.fold_map(y, 5, seed)).scorable.all()


def test_a_fold_file_keeps_ids_groups_and_buffer(tmp_path):
    folds = ts.Folds([1, 2, 2], ["007", "=b", "c"], ["01", "x", "x"], np.array([[0, 1]]))
    ts.write_folds(folds, tmp_path / "folds.csv")
    read = ts.read_folds(tmp_path / "folds.csv", ["c", "=b", "007"])
    assert (read.fold.tolist(), read.group.tolist()) == ([2, 2, 1], ["x", "x", "01"])
    assert read.train(1).tolist() == [0]


def test_cells_match_r():
    y = conformance("response").set_index("id")
    cells = ts.scorable_cells(y, ts.read_folds(shared("conformance/folds.csv"))).table
    ordered = cells.sort_values(["variable", "fold"], ignore_index=True)
    pd.testing.assert_frame_equal(ordered, conformance("cells"), check_dtype=False)


def test_predictions_align_by_name_and_a_missing_response_drops_one_unit(sim, folds):
    y = sim.y.astype(float)
    y.iloc[:7, 0] = np.nan
    p = pd.DataFrame(sim.driver, y.index, y.columns)
    scores = ts.score_predictions(y, p.iloc[::-1, ::-1], folds)
    for variable, fold, score, _ in scores.itertuples(index=False):
        rows = (folds.fold == fold) & y[variable].notna()
        assert score == pytest.approx(roc_auc_score(y[variable][rows], p[variable][rows]))


def test_a_numeric_metric_finds_its_head(sim, folds):
    y = pd.DataFrame(sim.driver, sim.y.index)
    scores = ts.score_predictions(y, sim.driver / 2, folds, metric="r_squared:scope=cell")
    first = sim.driver[folds.fold == 1, 0]
    assert scores["score"][0] == pytest.approx(r2_score(first, first / 2))


def test_too_many_folds_are_refused(sim):
    with pytest.raises(ts.TimesiftError, match="from 2 groups"):
        ts.fold_map(sim.y, 5, group=np.arange(120) % 2)
