"""The verdict on grouped studies with covariates. One draw each: the rates are a benchmark's."""

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score
from sklearn.model_selection import LeaveOneGroupOut

import timesift_core as ts
from support import command, shared

pytestmark = pytest.mark.filterwarnings("ignore:.*outside the training range")
NET = ts.elasticnet(n_lambda=20, tol=1e-5)


def study(n, mechanism="none", variables=1, **design):
    usual = {"days": 28, "step_hours": 24, "from_": "2021-02-01", "response": "continuous"}
    return ts.simulate_records(n, mechanism, variables, 0.4, 0.9, **{**usual, **design})


def run_on(sim, targets=None, readings=None, **options):
    usual = {
        "y": "v*",
        "id": "unit",
        "target_time": "date" if sim.span else None,
        "sift": ts.grains("week", "month", recurring=sim.span or False),
        "response": sim.design["response"],
        "learners": NET,
        "resampling": ts.cv(5),
        "n_inner": 3,
    }
    targets = sim.targets if targets is None else targets
    readings = sim.readings if readings is None else readings
    return ts.timesift(targets, readings, **{**usual, **options})


@pytest.mark.parametrize("response", ["presence_absence", "continuous", "count"])
def test_a_year_effect_is_not_taken_for_weather(response):
    run = run_on(study(20, years=8, year_effect=3, regional=0.9, r_squared=0, response=response))
    assert (run.record_matters, run.beats_chance) == (False, False)
    assert run.verdict.startswith("No grain beat chance")
    assert "best" not in run.verdict
    assert "new units in new years" in run.verdict


def test_weather_is_found_beside_site_and_year_effects():
    sim = study(15, "lag", years=14, year_effect=1, site_effect=1, r_squared=0.8, offset_sd=0.2)
    run = run_on(sim)
    assert run.record_matters
    assert run.verdict.index("The record") < run.verdict.index("The best grain is week")
    assert (run.baseline, run.gain["diff"]) == pytest.approx((0, run.headline()["score"]))
    assert run.gain["lower"] < 0.8 < run.gain["upper"]


@pytest.mark.parametrize("shape", ["straight", "curved"])
@pytest.mark.parametrize("learners", [NET, ts.window(data="week")], ids=["net", "window"])
def test_a_covariate_earns_no_grain(shape, learners):
    sim = study(150, covariate=shape, covariate_effect=2, r_squared=0)
    run = run_on(sim, static="covariate", learners=learners, sift="week")
    covariate = sim.targets["covariate"]
    planted = 2 * covariate if shape == "straight" else np.sqrt(2) * (1 - covariate**2)
    assert run.baseline == pytest.approx(r2_score(sim.y, planted), abs=0.02)
    assert not run.record_matters
    assert run.verdict.startswith("The record adds nothing measurable beyond covariate.")


def test_a_learner_that_needs_a_record_is_left_out_of_the_baseline():
    def fit(x, y):
        return np.polyfit(x.values[:, 0, 0], y[:, 0], 1)

    first_week = ts.learner("first", fit, lambda line, x: np.polyval(line, x.values[:, 0, 0]))
    sim = study(100, covariate="straight", covariate_effect=2, r_squared=0)
    assert run_on(sim, static="covariate", learners=first_week).baseline > 0.7


def test_a_metric_that_flatters_noise_shows_no_gain():
    sim = study(100, variables=6, response="presence_absence")
    run = run_on(sim, metric="tss", learners="tree")
    assert run.headline()["score"] > 0.1
    assert run.baseline == run.chance > 0.1
    assert not run.record_matters


def test_one_site_at_a_time_keeps_a_signal_between_sites():
    design = {"sites": 20, "site_share": 1, "offset_sd": 3, "offset_effect": 1}
    sim = study(80, "lag", r_squared=0.95, **design)
    run = run_on(sim, resampling=ts.grouped_cv("site", v="all"))
    assert run.headline()["score"] == pytest.approx(r2_score(sim.y, run.oof[run.choice]), abs=0.02)
    assert run.headline()["score"] > 0.9
    sim = study(160, "lag", response="presence_absence", **design)
    assert run_on(sim, resampling=ts.grouped_cv("site", v="all")).headline()["score"] > 0.8


def test_copies_of_one_record_are_found_whatever_their_targets_dates():
    sim = study(12, days=90)
    copies = [sim.readings.assign(unit=sim.readings["unit"] + copy) for copy in "abc"]
    days = {"a": "2021-03-01", "b": "2021-03-20", "c": "2021-04-10"}
    targets = pd.concat(
        sim.targets.assign(unit=sim.targets["unit"] + copy, day=day) for copy, day in days.items()
    )
    run = run_on(sim, targets, pd.concat(copies), target_time="day", sift=ts.lookback("9 days"))
    cells = pd.Series(run.folds.fold).groupby([unit[:-1] for unit in run.folds.units])
    assert cells.nunique().max() == 1
    assert len(set(run.folds.group)) == 12


@pytest.fixture(scope="module")
def three_years():
    sim = study(40, years=3, year_effect=4, r_squared=0)
    return sim, run_on(sim)


def test_three_years_become_a_predictor_of_the_baseline(three_years):
    sim, run = three_years
    means = sim.targets.groupby("year")["v01"].transform("mean")
    assert run.baseline == pytest.approx(r2_score(sim.y, means), abs=0.03)
    assert run.verdict.startswith("No grain beat chance, beside year.")
    assert "but not on new years" in run.verdict
    assert ts.permutation_test(run, 9).null.mean() == pytest.approx(run.baseline, abs=0.05)


def test_a_known_year_is_predicted_as_itself_and_a_new_one_as_the_average(three_years, tmp_path):
    sim, run = three_years
    ts.save(run, tmp_path / "run")
    run = ts.load(tmp_path / "run")
    by_year = run.predict(sim.targets, sim.readings)["v01"].groupby(sim.targets["year"]).mean()
    assert_allclose(by_year, sim.targets.groupby("year")["v01"].mean(), atol=0.5)
    later = study(40, years=2, from_="2031-02-01", regional=0, draw=2)
    predicted = run.predict(later.targets, later.readings)["v01"]
    assert predicted.mean() == pytest.approx(sim.y["v01"].mean(), abs=0.5)


def test_groups_go_together_with_coordinates():
    sim = study(30, sites=15, years=6)
    site = sim.targets["site"].str[1:].astype(int)
    targets = sim.targets.assign(east=site % 5 + 0.01 * (sim.targets.index % 2), north=site // 5)
    run = run_on(sim, targets, coords=("east", "north"), group="site", resampling=None)
    table = targets.loc[list(map(int, run.folds.units))]
    for train, test in run.folds.splits():
        for name in ("site", "year"):
            assert not table[name].iloc[test].isin(table[name].iloc[train]).any()
    assert "new areas in new years" in run.verdict


def test_own_folds_that_leak_are_named_in_a_warning_and_in_the_verdict():
    sim = study(10, years=6)
    with pytest.warns(ts.TimesiftWarning, match="10 loggers of 'unit'"):
        run = run_on(sim, resampling=ts.grouped_cv("year"))
    assert "tested on new years, but not on new units" in run.verdict


def test_each_response_has_its_own_gain():
    sim = study(150, "lag", 2, r_squared=0.7, offset_sd=0.2)
    noise = np.random.default_rng(0).normal(size=(150, 8))
    targets = sim.targets.join(pd.DataFrame(noise).add_prefix("v9")).assign(v999=1.0)
    run = run_on(sim, targets)
    table = run.by_response
    assert list(table.index[table["record_matters"]]) == ["v01", "v02"]
    assert table["gain"].mean() == pytest.approx(run.gain["diff"])
    assert table.loc["v999"].drop("record_matters").isna().all()
    assert "does help with 2 of 11 responses: 'v01', 'v02'" in run.verdict


def test_constant_fits_name_no_grain():
    sim = study(100, "lag", r_squared=0.8)
    run = run_on(sim, learners=ts.elasticnet(s=1e6))
    assert "best" not in run.verdict
    assert "Most fits were constant" in run.verdict
    found = run_on(sim)
    assert "best" not in attrs.evolve(found, flat=tuple(found.ladder.arms)).verdict


def test_the_verdict_counts_the_targets_that_were_left_out():
    sim = study(60)
    dead = sim.readings["unit"].isin(sim.y.index[:2]) & (sim.readings["time"] > "2021-02-03")
    run = run_on(sim, readings=sim.readings[~dead], gaps="drop")
    assert run.verdict.endswith("Of 60 targets, 2 were left out.")


def test_r_squared_is_read_in_each_fold_where_a_method_needs_that():
    sim = study(60, "lag", 3)
    x = ts.grain_matrix(sim.readings, "unit", "time", "reading", ["week", "month"])
    options = {"learners": NET, "folds": ts.cv(4), "response": "continuous"}
    by_fold = ts.grain_ladder(x, sim.y, metric="r_squared:scope=cell", **options)
    assert_allclose(ts.grain_ladder(x, sim.y, interval="nested_cv", **options).score, by_fold.score)
    pooled = ts.grain_ladder(x, sim.y, **options)
    assert len(pooled.score) == 2 * 3
    assert ts.grain_contrasts(pooled, method="mixed").equals(
        ts.grain_contrasts(by_fold, method="mixed")
    )


def test_the_command_takes_several_groups(tmp_path):
    sim = study(24, sites=12)
    targets = sim.targets.assign(observer=np.arange(24) % 5)
    targets.to_csv(tmp_path / "plots.csv", index=False)
    sim.readings.to_csv(tmp_path / "readings.csv", index=False)
    words = "run plots.csv readings.csv --id unit --y v01 --response continuous --grains week"
    done = command(*words.split(), "--group", "site,observer", "--out", "out", cwd=tmp_path)
    assert "tested on new sites in new observers." in done.stdout, done.stderr


def test_fairy_wren_size_shows_nothing_in_new_cohorts():
    folder = shared("data/fairywren_size")
    run = ts.timesift(
        folder / "targets.csv",
        folder / "series.csv.gz",
        y="size",
        id="id",
        target_time="anchor",
        group=["cohort", "nest"],
        static="helpers",
        response="continuous",
        learners=NET,
        sift=ts.lookbacks("30 days", "90 days", bins=3),
    )
    assert not run.record_matters
    assert "new cohorts" in run.verdict


def test_own_folds_may_train_on_a_single_year():
    sim = study(40, "lag", years=2, r_squared=0.8, offset_sd=0.2)
    with pytest.warns(ts.TimesiftWarning, match="40 loggers"):
        run = run_on(sim, resampling=sim.targets["year"].to_numpy())
    assert run.headline()["score"] > 0.5


def test_a_known_logger_in_a_known_year_is_predicted_as_itself():
    sim = study(2, years=2)
    targets = pd.concat([sim.targets.assign(v01=[0, 10, 10, 0])] * 25, ignore_index=True)
    targets["v01"] += np.random.default_rng(0).normal(size=100)
    run = run_on(sim, targets, learners=ts.forest(trees=20))
    assert_allclose(run.predict(targets[:4], sim.readings)["v01"], [0, 10, 10, 0], atol=1)


def test_groups_without_a_response_lend_no_certainty():
    sim = study(80, "lag", sites=20)
    targets = sim.targets.assign(v01=sim.targets["v01"].where(sim.targets["site"] < "s007"))
    run = run_on(sim, targets, group="site")
    assert run.procedure.interval("selected").df == 5
    assert "56 had no response" in run.verdict


def test_a_splitter_reads_the_declared_group():
    with pytest.warns(ts.TimesiftWarning, match="12 loggers"):
        run = run_on(study(12, years=6), group="year", resampling=LeaveOneGroupOut())
    assert run.folds.v == 6
