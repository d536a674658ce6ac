"""A learner's label may hold the separators that arms are spelt with."""

import pandas as pd
import pytest

import timesift_core as ts
from support import run_on

LABEL = "a|b / c"


def run_labelled(sim, label):
    learners = {label: "elasticnet:n_inner=3,n_lambda=10", "other": "tree"}
    return run_on(sim, learners=learners, sift=["week", "month"], keep_fits=True)


@pytest.fixture(scope="module")
def plain(sim):
    return run_labelled(sim, "plainly")


@pytest.fixture(scope="module", params=["fresh", "loaded"])
def run(request, sim, tmp_path_factory):
    run = run_labelled(sim, LABEL)
    if request.param == "fresh":
        return run
    path = tmp_path_factory.mktemp("labels") / "run.timesift"
    ts.save(run, path)
    return ts.load(path)


def test_the_words_differ_in_the_label_alone(run, plain, tmp_path):
    assert run.choice == f"{LABEL} / week"
    assert repr(run) == repr(plain).replace("plainly", LABEL)
    assert run.verdict == plain.verdict.replace("plainly", LABEL)
    titles = [f"{label} / {grain}" for label in (LABEL, "other") for grain in ("week", "month")]
    assert list(run.oof) == list(run.weights) == list(run.fold_weights) == titles
    ts.report(run, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert f"The models of {LABEL} / week" in page
    assert "A section is left out" not in page


@pytest.mark.parametrize("arm", [f"week|{LABEL}", f"{LABEL} / week"])
def test_either_spelling_finds_the_arm(run, plain, sim, arm):
    for read in (
        lambda run, arm: run.predict(sim.y.reset_index(), sim.readings, arm),
        lambda run, arm: run.oof[arm],
        lambda run, arm: ts.occlusion(run, arm, permutations=1),
        lambda run, arm: ts.response_curve(run, arm, "mean", n=3),
        lambda run, arm: ts.paired_contrast(run, arm, "month|other").drop(columns="a"),
    ):
        pd.testing.assert_frame_equal(read(run, arm), read(plain, "week|plainly"))


def test_plots_show_the_label_whole(run, sim, x):
    def texts(artists):
        return [artist.get_text() for artist in artists]

    assert LABEL in texts(ts.plot(run).get_legend().texts)
    paired = ts.plot(ts.paired_contrast(run, f"{LABEL} / week", "ensemble"))
    assert texts(paired.get_yticklabels()) == [f"{LABEL} / week \N{MINUS SIGN} ensemble"]
    selection = ts.select_grain(x["week"], sim.y, {LABEL: "tree", "other": "tree"}, ts.cv(2), 2)
    assert texts(ts.plot(selection).get_xticklabels()) == [f"{LABEL} / week", "other / week"]


def test_a_grains_name_may_hold_them_too(sim, x):
    ladder = ts.grain_ladder({"w|k": x["week"], LABEL: x["month"]}, sim.y, "tree", ts.cv(3))
    assert [tick.get_text() for tick in ts.plot(ladder).get_xticklabels()] == ["w|k", LABEL]
    (tick,) = ts.plot(ts.grain_contrasts(ladder, reference="w|k")).get_yticklabels()
    assert tick.get_text() == f"{LABEL} \N{MINUS SIGN} w|k"
