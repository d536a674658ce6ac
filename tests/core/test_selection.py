import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts
from support import (
    GRAINS,
    fit_ridge,
    incumbent,
    predict_ridge,
    ridge,
    their_folds,
    their_response,
    their_ridge,
)


@pytest.fixture(scope="module")
def their_x(sim):
    return incumbent().grain_matrix(sim.readings, "unit", "time", "reading", grain=GRAINS)


def assert_same(ours, theirs, columns):
    theirs = pd.DataFrame(theirs)
    assert len(ours) == len(theirs)
    assert_allclose(ours[columns.split()], theirs[columns.split()].astype(float), atol=1e-8)


@pytest.mark.parametrize("choose", ["argmax", "coarsest_adequate"])
@pytest.mark.parametrize("grouped", [False, True])
def test_selections_and_cuts_agree_with_the_incumbent(sim, x, their_x, choose, grouped):
    folds = ts.fold_map(sim.y, 4, group=np.arange(120) // 4 if grouped else None)
    options = {"n_inner": 3, "choose": choose, "cut_rule": "youden", "seed": 7, "verbose": False}
    ours = ts.select_grain(x, sim.y, ridge, folds, **options)
    theirs = incumbent().select_grain(
        their_x, their_response(sim.y), their_ridge(), their_folds(folds), **options
    )
    assert ours.selected["grain"].tolist() == [row["grain"] for row in theirs.selected]
    assert_same(ours.selected, theirs.selected, "inner_score inner_best inner_se n_train n_test")
    assert_same(ours.inner, theirs.inner, "fold score se n_variable")
    assert_same(ours.thresholds, theirs.thresholds, "fold threshold")
    both = ours.estimate.merge(pd.DataFrame(theirs.estimate), on=["metric", "interval"]).dropna(
        subset="se_x"
    )
    assert {"roc_auc", "tss", "boyce", "tss_inner_cut"} <= set(both["metric"])
    assert_allclose(
        both[["score_x", "lower_x", "upper_x"]], both[["score_y", "lower_y", "upper_y"]], atol=1e-8
    )


def test_nested_intervals_agree_with_the_incumbent(sim, x, their_x):
    y = sim.y.iloc[:, :2]
    folds = ts.fold_map(y, 4)
    results = []
    for library, matrices, *inputs in (
        (ts, x, y, ridge, folds),
        (incumbent(), their_x, their_response(y), their_ridge(), their_folds(folds)),
    ):
        options = {"interval": "nested_cv", "repeats": 2, "verbose": False}
        ladder = library.grain_ladder(
            {"day": matrices["day"], "month": matrices["month"]}, *inputs, **options
        )
        selection = library.select_grain(matrices, *inputs, n_inner=2, compare=ladder, **options)
        results.append(
            (selection, library.paired_contrast(ladder, "day|ridge", "month|ridge", "nested_cv"))
        )
    (ours, our_pair), (theirs, their_pair) = results
    main = "metric in ('roc_auc', 'tss', 'average_precision')"
    figures = "score center se lower upper bias err_ncv mse_ncv mse_center se_bates se_naive_center"
    assert_same(ours.nested_cv.query(main), pd.DataFrame(theirs.nested_cv).query(main), figures)
    contrast = "diff center lower upper n_cell n_favour p_value"
    assert_same(our_pair, [their_pair], contrast)
    keys = ["interval", "b"]
    mine = ours.contrast.query("interval != 'shared_units'").sort_values(keys)
    assert_same(mine, pd.DataFrame(theirs.contrast).sort_values(keys), contrast)
    grain = theirs.final["grain"]
    assert_allclose(
        ours.final["fit"].predict(x[grain]), theirs.final["fit"].predict(their_x[grain])
    )


def test_a_lower_is_better_metric_chooses_the_lowest(sim, x, folds):
    chosen = ts.select_grain(x, sim.y, ridge, folds, n_inner=3, metric="brier")
    assert_allclose(chosen.selected["inner_score"], chosen.inner.groupby("fold")["score"].min())
    ladder = ts.grain_ladder(x, sim.y, "elasticnet", folds, metric="brier")
    assert ladder.summary().query("best")["grain"].item() == "week"
    contrast = ts.paired_contrast(ladder, "week|elasticnet", "month|elasticnet").iloc[0]
    assert (contrast["diff"] < 0, contrast["n_favour"]) == (True, 3)
    assert set(ts.grain_contrasts(ladder)["reference"]) == {"week"}


def test_no_fit_runs_twice_and_groups_stay_whole(sim, x):
    seen, group = [], pd.Series(np.arange(120) // 6, sim.y.index)

    def fit(x, y, groups):
        seen.append((x.grain, x.units))
        assert set(pd.Series(groups).value_counts()) == {6}
        return fit_ridge(x, y)

    learner = ts.learner("spy", fit, predict_ridge)
    ts.select_grain(
        x, sim.y, learner, ts.grouped_cv(group, 5), n_inner=2, interval="nested_cv", n_jobs=1
    )
    assert len(seen) == len(set(seen)) > 100


def test_the_nets_own_folds_keep_groups_whole():
    groups = np.arange(60) % 4
    folds = ts.inner_folds(np.arange(60) % 2, 10, 1, groups)
    assert pd.Series(folds).groupby(groups).nunique().tolist() == [1, 1, 1, 1]


def test_a_test_folds_responses_change_nothing_chosen_or_cut_for_it(sim, x, folds):
    flipped = sim.y.mask(pd.Series(folds.fold == 2, sim.y.index), 1 - sim.y, axis=0)
    one, other = (
        ts.select_grain(x, y, ts.elasticnet(n_inner=3), folds, n_inner=2, cut_rule="youden")
        for y in (sim.y, flipped)
    )
    for table in ("selected", "inner", "thresholds"):
        pd.testing.assert_frame_equal(
            *(getattr(each, table).query("fold == 2") for each in (one, other)), check_exact=True
        )
    held_out = (each.scores.predictions["selected"][folds.fold == 2] for each in (one, other))
    assert np.array_equal(*held_out)
    assert not one.inner.equals(other.inner)
