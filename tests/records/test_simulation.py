import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import timesift_core as ts
from support import conformance


@pytest.mark.parametrize("mechanism", ["event", "season", "lag"])
def test_design_matches_r(mechanism):
    expected = conformance("simulate_design").query("mechanism == @mechanism")
    sim = ts.simulate_records(5, mechanism, 6, prevalence=0.2, auc=0.8, days=400)
    assert (sim.grain, sim.design["bins"]) == tuple(expected[["grain", "bins"]].iloc[0])
    assert_allclose(sim.design["anchor"] + 1, expected["anchor"])
    assert_allclose((sim.weights**2).sum(axis=0), expected["weight_ss"], atol=1e-7, rtol=0)
    for name in ("sigma", "b0", "b1"):
        assert_allclose(sim.design[name], expected[name], atol=1e-7, rtol=0)


@pytest.mark.parametrize("mechanism", ["none", "event", "lag"])
def test_the_population_has_the_asked_prevalence_and_auc(mechanism):
    sim = ts.simulate_records(20_000, mechanism, 2, 0.2, 0.8, days=42, step_hours=24)
    assert sim.y.mean().tolist() == pytest.approx([0.2, 0.2], abs=0.01)
    assert sim.driver.std(axis=0) == pytest.approx(1, abs=0.02)
    assert roc_auc_score(sim.y["v02"], sim.driver[:, 1]) == pytest.approx(0.8, abs=0.012)


def test_the_driver_is_read_from_the_record():
    sim = ts.simulate_records(30, "lag", 2, days=70, offset_sd=0, sensor_sd=0, seasonal=0)
    record = sim.readings["reading"].to_numpy().reshape(-1, 30)
    assert_allclose(record.T @ sim.weights / sim.design["sigma"] * [1, -1], sim.driver)


def test_seed_and_draw_fix_the_sample():
    one, same, other = (ts.simulate_records(20, days=9, draw=draw) for draw in (1, 1, 2))
    assert one.readings.equals(same.readings)
    assert not np.array_equal(one.driver, other.driver)


def grouped(**design):
    usual = {"days": 28, "step_hours": 24, "response": "continuous", "seasonal": 0, "sensor_sd": 0}
    return ts.simulate_records(**{**usual, **design})


def test_each_effect_has_the_share_of_the_variance_that_it_was_given():
    sim = grouped(
        n=200, mechanism="lag", variables=20, sites=100, years=40, site_effect=2, year_effect=1,
        covariate="curved", covariate_effect=1.5, r_squared=0.4, regional=0,
    )  # fmt: skip
    rest = sim.y - sim.design["b1"] * sim.driver
    assert 1 - rest.var().mean() / sim.y.var().mean() == pytest.approx(0.4, abs=0.03)
    rest = rest.sub(1.5 * (1 - sim.targets["covariate"] ** 2) / np.sqrt(2), axis=0)
    for column, variance in (("site", 4), ("year", 1)):
        means = rest.groupby(sim.targets[column]).mean()
        assert means.var().mean() == pytest.approx(variance, rel=0.12)


def test_the_driver_is_in_the_recurring_weeks_of_leap_years_too():
    sim = grouped(n=3, mechanism="lag", variables=1, years=5, from_="2019-02-08", offset_sd=0)
    weeks = ts.grain("week", recurring=sim.span)
    options = {"y": "v01", "id": "unit", "target_time": "date", "response": "continuous"}
    run = ts.timesift(sim.targets, sim.readings, sift=weeks, n_inner=None, **options)
    x = run.chosen_arm.x
    driver = x.values[:, :, 0] @ np.exp(-np.arange(4.0))
    assert np.corrcoef(driver, sim.driver[list(map(int, x.units)), 0])[0, 1] > 0.9995


def test_a_station_is_one_record_and_surveys_can_be_missed():
    sim = grouped(n=10, years=4, station=True, surveyed=0.5, response="count")
    assert (sim.readings["unit"].nunique(), len(sim.readings), len(sim.targets)) == (1, 112, 20)
    assert (sim.y % 1 == 0).all().all()
