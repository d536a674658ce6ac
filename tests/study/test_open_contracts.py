"""Runs with the newer heads, roles and folds, from their tables to their reports and files."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts
from support import command, run_on

pytestmark = pytest.mark.filterwarnings("ignore:.*outside the training range")


@pytest.fixture(scope="module")
def table(sim):
    rng = np.random.default_rng(0)
    level = sim.readings.groupby("unit")["reading"].mean().reindex(sim.y.index).to_numpy()
    level = (level - level.mean()) / level.std()
    effort = rng.normal(size=120)
    return sim.y.reset_index().assign(
        habitat=np.array(["bog", "=fen", "wood"])[np.digitize(level, [-0.4, 0.4])],
        fern=(100 * ts.expit(level - 1) * (rng.random(120) < 0.8)).round(),
        moss=(100 * ts.expit(-level)).round(),
        beetles=rng.negative_binomial(3, 3 / (3 + np.exp(1 + level + effort))),
        effort=effort,
        area=rng.uniform(1, 4, 120),
        year=2001 + np.arange(120) % 6,
    )


LEARNERS = {"learners": ["tree", ts.pipeline(ts.pca(2), "elasticnet")], "sift": ["week", "month"]}
RUNS = {
    "classes": {"y": "habitat", "response": "multiclass"},
    "cover": {"y": ["fern", "moss"], "response": "cover", "weights": "area"},
    "community": {"y": ["fern", "moss"], "response": "cover", "metric": "bray_curtis"},
    "effort": {"y": "beetles", "response": "negative_binomial", "offset": "effort"},
    "forward": {"resampling": ts.forward_cv("year"), "ensemble": "committee"},
    "one year out": {"resampling": ts.grouped_cv("year", v="all"), "metric": "tss:scope=pooled"},
}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_reports_saves_and_predicts(sim, table, tmp_path, name):
    options = {"resampling": ts.cv(3), "n_inner": 2, **LEARNERS, **RUNS[name]}
    run = run_on(sim, table, **options)
    assert run.beats_chance or name in ("forward", "one year out")
    assert not run.estimate["note"].str.startswith("failed").any()
    ts.report(run, tmp_path / "report.html")
    assert "left out</h2>" not in (tmp_path / "report.html").read_text("utf-8").replace(
        "or left", ""
    )
    ts.save(run, tmp_path / "run")
    loaded = ts.load(tmp_path / "run")
    assert str(loaded) == str(run)
    assert ts.load(tmp_path / "run", models=False).verdict == run.verdict
    assert_allclose(
        loaded.predict(table[::-1], sim.readings)[::-1], run.predict(table, sim.readings)
    )
    assert np.isfinite(ts.permutation_test(loaded, n=1, verbose=False).null).all()
    assert np.isfinite(ts.response_curve(run, predictor="mean")["prediction"]).all()


def test_classes_sum_to_one_and_have_a_likeliest(sim, table):
    run = run_on(sim, table, **LEARNERS, **RUNS["classes"], ensemble="median", n_inner=None)
    assert_allclose(run.predict(table, sim.readings).sum(axis=1), 1)
    called = run.predict(table, sim.readings, type="class")["class"].to_numpy()
    assert (called == table["habitat"]).mean() > 0.8


def test_an_offset_scales_new_predictions_and_is_asked_for(sim, table):
    run = run_on(sim, table, y="beetles", response="count", offset="effort", learners="tree")
    doubled = table.assign(effort=table["effort"] + np.log(2))
    assert_allclose(run.predict(doubled, sim.readings), 2 * run.predict(table, sim.readings))
    with pytest.raises(ts.TimesiftError, match="'effort' as its `offset`"):
        run.predict(table.drop(columns="effort"), sim.readings)


def test_occlusion_finds_the_signal_with_one_unit_held_out():
    days = np.random.default_rng(0).normal(size=(40, 3))
    pairs = [(np.delete(np.arange(40), at), [at]) for at in range(40)]
    x = ts.TimesiftMatrix.from_array(days)
    ladder = ts.grain_ladder(x, days[:, 1] > 0, "tree", pairs, keep_fits=True)
    assert_allclose(ts.occlusion(ladder)["weight"], [0, 0.5, 0], atol=0.1)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, lambda t: pl.from_pandas(t).lazy()])
def test_polars_and_arrow_tables_give_the_same_run(sim, convert):
    expected = run_on(sim, n_inner=None)
    options = {"y": "v*", "id": "unit", "time": "time", "n_inner": None, "resampling": ts.cv(5)}
    targets, readings = convert(sim.y.reset_index()), convert(sim.readings)
    arm = expected.chosen_arm
    run = ts.timesift(targets, readings, learners=arm.learner, sift=arm.grain, **options)
    assert_allclose(run.predict(targets, readings), expected.predict(targets, readings, arm.title))


def test_an_xarray_record_is_binned_like_its_table(sim):
    cube = sim.readings.set_index(["unit", "time"])["reading"].to_xarray()
    cube = cube.assign_coords(height=("unit", np.linspace(0, 1, 120)))
    expected = ts.grain_matrix(sim.readings, "unit", "time", "reading", "week")
    for record in (cube, cube.T.to_dataset()):
        assert_allclose(
            ts.grain_matrix(record, "unit", "time", None, "week").values, expected.values
        )


def test_the_command_reaches_every_kind(sim, table, tmp_path):
    table.to_csv(tmp_path / "plots.csv", index=False)
    sim.readings.to_csv(tmp_path / "readings.csv", index=False)
    line = """run plots.csv readings.csv --id unit --y beetles --response count --out out --inner 2
        --grains week,month --learner tree --transform pca:n_components=2 --offset effort
        --weights area --resampling forward_cv:period=year --folds 2 --choose coarsest_adequate
        --ensemble weighted:decay=2"""
    words = line.split()
    done = command(*words, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    expected = run_on(
        sim,
        table,
        y="beetles",
        response="count",
        learners=ts.pipeline(ts.pca(2), "tree"),
        sift=["week", "month"],
        offset="effort",
        weights="area",
        resampling=ts.forward_cv("year", v=2),
        n_inner=2,
        choose="coarsest_adequate",
        ensemble=ts.ensemble("weighted", decay=2),
    )
    printed = str(expected).replace("read the table", "read 'readings.csv'")
    assert printed in done.stdout
    assert_allclose(pd.read_csv(tmp_path / "out/scores.csv")["score"], expected.ladder.score)
    refused = command(*words, "--coords=area,effort", "--buffer=1", cwd=tmp_path)
    assert "--buffer does not apply to forward_cv" in refused.stderr


def test_a_scheme_gets_a_files_numbers_as_numbers_and_its_codes_as_text(table, tmp_path):
    seen = {}

    def scheme(targets):
        seen.update(targets.table.items())
        return targets.table["visit"] % 3

    ts.register_fold_scheme("by_visit", scheme, columns=["visit", "depth", "code", "plot"])
    row = np.arange(120)
    columns = {"visit": row % 12 + 1, "depth": row / 8, "code": [f"{at:03}" for at in row]}
    table = table.assign(**columns, plot=[f"1.{at}" for at in row])
    table.to_csv(tmp_path / "plots.csv", index=False)
    ts.timesift(tmp_path / "plots.csv", y="v01", static="area", resampling="by_visit", n_inner=None)
    for name, values in seen.items():
        assert values.tolist() == table[name].tolist()
