"""The report names the seeds that were used."""

import re

import pytest
from numpy.testing import assert_array_equal

import timesift_core as ts
from support import run_on


def reported_seeds(run, folder):
    ts.report(run, folder / "report.html")
    return re.search(r"Seeds: (.*?)\.</p>", (folder / "report.html").read_text("utf-8"))[1]


@pytest.mark.parametrize(
    ("resampling", "folds", "dealt_by"),
    [(None, 10, 7), ("cv:v=3", 3, 7), (ts.cv(3), 3, 7), (ts.cv(3, seed=0), 3, 0)],
)
def test_a_scheme_takes_the_runs_seed_unless_it_has_one(sim, tmp_path, resampling, folds, dealt_by):
    run = run_on(sim, resampling=resampling, seed=7, sift="year", n_inner=None)
    assert_array_equal(run.folds.fold, ts.fold_map(sim.y, folds, seed=dealt_by).fold)
    assert reported_seeds(run, tmp_path) == f"run 7, folds {dealt_by}"


def test_a_fold_map_has_no_seed_and_no_label_hides_one(sim, folds, tmp_path):
    learners = {"run": "tree", "other": "tree:seed=5"}
    run = run_on(sim, resampling=folds, seed=7, learners=learners, sift="year", n_inner=None)
    assert reported_seeds(run, tmp_path) == "run 7, other 5"


def test_a_negative_seed_is_refused_by_name(sim):
    with pytest.raises(ts.TimesiftError, match="seed must be a whole number from 0"):
        run_on(sim, seed=-1)
