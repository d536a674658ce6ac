import functools
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import roc_auc_score

import timesift_core as ts
from support import conformance, incumbent, ridge, shared, their_folds, their_response
from timesift_core.procedures.contrasts import signed_rank


def ladder_with(tables):
    """A ladder that holds the given cell scores, from each arm's (variable, fold, score) rows."""
    scores = {
        name: table.pivot(index="variable", columns="fold", values="score").to_numpy()
        for name, table in tables.items()
    }
    design = SimpleNamespace(view=lambda metric: SimpleNamespace(scope="cell"))
    return ts.Ladder(design, ts.roc_auc, {}, scores)


@pytest.fixture(scope="module")
def ladder(sim, x, folds):
    return ts.grain_ladder(x, sim.y, ridge, folds)


def test_the_paired_contrast_matches_r():
    cells = conformance("contrast_cells")
    ladder = ladder_with({f"{arm}|l": cells.assign(score=cells[arm]) for arm in "ab"})
    found = ts.paired_contrast(ladder, "a|l", "b|l", "variables").iloc[0]
    for name, value in conformance("contrast").itertuples(index=False):
        assert found[name] == (
            value if name == "p_method" else pytest.approx(float(value), abs=1e-10)
        )


def test_the_mixed_model_matches_lme4():
    cells = conformance("grain_contrast_cells")
    found = ts.grain_contrasts(
        ladder_with({f"{g}|cnn": t for g, t in cells.groupby("grain")}), method="mixed"
    )
    expected = conformance("grain_contrast")
    assert found[["grain", "reference"]].equals(expected[["grain", "reference"]])
    for columns, tolerance in ((["diff"], 1e-6), (["lower", "upper"], 2e-4), (["p_value"], 2e-3)):
        assert_allclose(found[columns], expected[columns], atol=tolerance, rtol=0)


def test_the_mixed_model_matches_the_incumbent(sim, ladder):
    from support import GRAINS, their_ridge

    x = incumbent().grain_matrix(sim.readings, "unit", "time", "reading", grain=GRAINS)
    theirs = incumbent().grain_ladder(
        x, their_response(sim.y), their_ridge(), their_folds(ladder.folds), verbose=False
    )
    columns = ["diff", "lower", "upper", "p_value"]
    expected = pd.DataFrame(incumbent().grain_contrasts(theirs))[columns]
    assert_allclose(ts.grain_contrasts(ladder, method="mixed")[columns], expected, atol=2e-3)


@given(seed=st.integers(0, 999), size=st.integers(3, 60), digits=st.sampled_from([1, 9]))
def test_the_signed_rank_test_is_exact_only_for_few_differences_without_ties(seed, size, digits):
    differences = np.random.default_rng(seed).normal(0.3, 1, size).round(digits)
    kept = differences[differences != 0]
    ranks = stats.rankdata(np.abs(kept))
    excess = abs(ranks[kept > 0].sum() - ranks.sum() / 2)
    if len(set(ranks)) == size < 50:
        ways = functools.reduce(
            np.convolve, (np.r_[1, np.zeros(rank - 1), 1] for rank in range(1, size + 1))
        )
        expected = (
            ways[np.abs(np.arange(len(ways)) - ranks.sum() / 2) >= excess].sum() / 2**size,
            "exact",
        )
    else:
        z = max(excess - 0.5, 0) / np.sqrt((ranks**2).sum() / 4)
        expected = 2 * stats.norm.sf(z), "normal"
    assert signed_rank(differences) == pytest.approx(expected)


def test_the_shared_units_interval_follows_its_formula(sim, x, folds):
    rng = np.random.default_rng(0)
    y = pd.DataFrame(sim.y[["v01"]].to_numpy() ^ (rng.random((120, 4)) < 0.1), sim.y.index)
    selection = ts.select_grain(x["week"], y, ridge, folds, n_inner=2)
    p, values = selection.scores.predictions["selected"], y.to_numpy()
    covariance = np.zeros((4, 4))
    for _, test in folds.splits():
        kept = [np.delete(test, at) for at in range(len(test))]
        deleted = [[roc_auc_score(values[rows, j], p[rows, j]) for rows in kept] for j in range(4)]
        covariance += np.cov(deleted, bias=True) * (len(test) - 1)
    rho = (covariance.sum() - covariance.trace()) / 3 / covariance.trace()
    se = selection.estimate.query("metric == 'roc_auc'").set_index("interval")["se"]
    assert rho > 0.2
    assert se["shared_units"] == pytest.approx(se["variables"] * np.sqrt(1 + 4 * rho / (1 - rho)))


def test_a_chosen_reference_widens_the_intervals(ladder):
    chosen = ts.grain_contrasts(ladder)
    named = ts.grain_contrasts(ladder, reference=chosen["reference"][0])
    single = ts.grain_contrasts(ladder, adjust="none")
    assert (chosen["lower"] < named["lower"]).all()
    assert (named["lower"] < single["lower"]).all()


def test_refusals(ladder):
    with pytest.raises(ts.TimesiftError, match="without its grain"):
        ts.paired_contrast(ladder, "ridge", "day|ridge")
    with pytest.raises(ts.TimesiftError, match="built with interval='nested_cv'"):
        ts.paired_contrast(ladder, "week|ridge", "ridge / day", "nested_cv")


def test_inflation_matches_r():
    y, expected = conformance("response").set_index("id"), conformance("inflation")
    found = ts.tss_inflation(y, ts.read_folds(shared("conformance/folds.csv")), expected["skill"])
    assert_allclose(found["reported"], expected["reported"], atol=0.02)


def test_inflation_matches_the_incumbent_and_implied_skill_inverts_it(sim, folds):
    ours = ts.tss_inflation(sim.y, folds, [0.12, 0.63], 2000)
    theirs = incumbent().tss_inflation(their_response(sim.y), their_folds(folds), [0.12, 0.63])
    assert_allclose(ours["reported"], pd.DataFrame(theirs)["reported"], atol=0.01)
    implied = ts.implied_skill(sim.y, folds, [*ours["reported"], 0.01])
    assert_allclose(implied["skill"], [0.12, 0.63, 0], atol=0.02)
    assert implied["within_grid"].tolist() == [True, True, False]
