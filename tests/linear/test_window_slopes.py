"""Windows in grouped studies: their evidence, their slopes, and what is said of them."""

import attrs
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import logsumexp
from statsmodels.tools.numdiff import approx_hess

import timesift_core as ts
from support import command, matrix_of
from timesift_linear.mixed_model import Terms, Weighted, moments
from timesift_study.explain.swaps import Swaps

RNG = np.random.default_rng(0)
NEST = np.arange(360) // 4
YEAR = np.arange(360) // 24
SITE = NEST % 5
DAYS = RNG.normal(size=(15, 40))[YEAR] + 0.7 * RNG.normal(size=(90, 40))[NEST]
BOX = DAYS[:, 10:20].mean(axis=1)
GROUPS = pd.DataFrame({"year": YEAR, "nest": NEST})


def noise(seed, year=1.0, nest=0.5):
    rng = np.random.default_rng(seed)
    return rng.normal(0, year, 15)[YEAR] + rng.normal(0, nest, 90)[NEST] + rng.normal(size=360)


def profile_of(values, y, response="continuous", static=None, **more):
    x = attrs.evolve(matrix_of(values, "day"), bin_days=np.ones(values.shape[1]))
    if static is not None:
        x = attrs.evolve(x, static=static[:, None], static_names=("age",))
    return ts.window_profile(ts.fit_learner("window", x, y, response, **more))


def first(*args, **more):
    return profile_of(*args, **more).windows.iloc[0]


@pytest.mark.parametrize(
    "groups", [[], [NEST], [NEST, YEAR, SITE], [np.arange(360) // 2, np.arange(360) % 130]]
)
def test_the_factorised_model_is_generalised_least_squares(groups):
    rng = np.random.default_rng(1)
    weights, columns = (
        rng.uniform(0.5, 2, 360),
        np.column_stack([np.ones(360), rng.normal(size=360)]),
    )
    ratios, spread = rng.uniform(0.1, 2, len(groups)), np.array([100.0, 0.3])
    model = Weighted(Terms(columns, spread, groups), noise(1), weights).under(ratios)
    covariance = np.diag(1 / weights) + (columns * spread) @ columns.T
    covariance += sum(ratio * (codes[:, None] == codes) for ratio, codes in zip(ratios, groups))
    solved = np.linalg.solve(covariance, DAYS)
    scores, norms = moments(DAYS.T.astype(np.float32), [model])
    assert_allclose(scores[0], noise(1) @ solved, atol=2e-3)
    assert_allclose(norms[0], (DAYS * solved).sum(axis=0), rtol=1e-3)
    assert model.log_det == pytest.approx(np.linalg.slogdet(covariance)[1] + np.log(weights).sum())


@pytest.mark.parametrize("second", ["nest", "site"], ids=["nested", "crossed"])
def test_a_fixed_windows_slope_is_that_of_statsmodels(second):
    age = RNG.normal(size=360) + BOX
    table = GROUPS.assign(site=SITE, box=BOX, age=age, y=2 * BOX + age + noise(2) + 0.4 * SITE)
    parts = {name: f"0 + C({name})" for name in ("year", second)}
    theirs = smf.mixedlm("y ~ box + age", table, groups=np.ones(360), vc_formula=parts).fit()
    ours = first(BOX[:, None], table["y"].to_numpy(), static=age, group=table[["year", second]])
    assert ours["slope"] == pytest.approx(theirs.params["box"], rel=0.005)
    assert ours["slope_se"] == pytest.approx(theirs.bse["box"], rel=0.03)


@pytest.mark.parametrize("response", ["presence_absence", "count", "continuous"])
def test_without_groups_a_slope_is_that_of_a_glm_with_its_offset_and_weights(response):
    rng = np.random.default_rng(3)
    box, offset, weights = rng.normal(size=500), rng.normal(size=500), rng.uniform(1, 4, 500)
    eta = 0.5 * box + offset
    y, family, more = {
        "presence_absence": (rng.binomial(1, ts.expit(eta)), sm.families.Binomial(), {}),
        "count": (rng.poisson(np.exp(eta)), sm.families.Poisson(), {}),
        "continuous": (
            rng.normal(eta, weights**-0.5),
            sm.families.Gaussian(),
            {"weights": weights},
        ),
    }[response]
    theirs = sm.GLM(y, sm.add_constant(box), family, offset, var_weights=more.get("weights")).fit()
    ours = first(box[:, None], y, response, offset=offset, **more)
    assert (ours["slope"], ours["slope_se"]) == pytest.approx(
        (theirs.params[1], theirs.bse[1]), rel=0.03
    )


def test_year_effects_get_windows_only_if_the_years_are_ignored():
    y = np.column_stack([noise(seed) for seed in range(20)])
    jitter = 1e-6 * RNG.normal(size=DAYS.shape)  # so that the nests are not found
    assert profile_of(DAYS + jitter, y).windows["found"].sum() > 10
    assert profile_of(DAYS, y, group=GROUPS).windows["found"].sum() <= 1


@pytest.mark.parametrize("response", ["presence_absence", "count", "continuous"])
def test_a_planted_window_has_its_place_and_its_slope(response):
    rng = np.random.default_rng(4)
    effects = rng.normal(0, 0.4, 15)[YEAR]
    y, slope = {
        "presence_absence": (rng.binomial(1, ts.expit(-5 * BOX + effects)), -5),
        "count": (rng.poisson(np.exp(2 - BOX + effects)), -1),
        "continuous": (-6 * BOX + noise(4), -6),
    }[response]
    row = first(DAYS + 273, y, response, group=GROUPS)
    assert (row["found"], row["direction"], row["caveat"]) == (True, "falls", "")
    assert (int(row["start"][1:]), int(row["end"][1:])) == pytest.approx((10, 19), abs=1)
    assert row["slope"] == pytest.approx(slope, abs=2.5 * row["slope_se"])
    assert row["slope_lower"] < row["slope"] - 1.9 * row["slope_se"] < row["slope_upper"] < 0


def test_a_window_between_years_alone_is_found():
    weather = RNG.normal(size=(15, 40))[YEAR]
    row = first(weather, 10 * weather[:, 10:20].mean(axis=1) + noise(5, year=0.3), group=GROUPS)
    assert row["found"]
    assert row["slope_lower"] < 10 < row["slope_upper"]


def test_predictions_for_new_years_are_not_misled_by_year_effects():
    y = np.column_stack([3 * BOX + noise(seed, year=2) for seed in range(6)])
    x, old = matrix_of(DAYS), np.flatnonzero(YEAR < 10)
    fit = ts.fit_learner("window", x.take(old), y[old], "continuous", group=YEAR[old])
    errors = (fit.predict(x) - 3 * BOX[:, None])[YEAR >= 10]
    assert errors.var(axis=0).mean() < 0.4 * (3 * BOX).var()


def plots(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(150, 1)) + 0.5 * rng.normal(size=(150, 40)), rng.normal(size=150)


@pytest.mark.parametrize("seed", range(4))
def test_one_uprooted_logger_does_not_turn_the_direction(seed):
    values, own = plots(seed)
    y = own - 1.5 * values[:, 25:].mean(axis=1)
    values[0, :20] += 25
    assert first(values, y)["direction"] == "falls"


def test_it_says_when_a_window_is_the_level_or_one_unit():
    values, own = plots(0)
    level = first(values, own + 2 * values.mean(axis=1))
    assert (level["found"], level["caveat"]) == (False, "cannot be told from the overall level")
    values[7, 5:9] += 30
    assert first(values, own + 15 * (np.arange(150) == 7))["caveat"] == "rests on unit 'u0007'"


def test_a_curved_effect_has_its_optimum():
    values = 10 + 3 * RNG.normal(size=(300, 40))
    y = -((values[:, 10:18].mean(axis=1) - 10.5) ** 2) + 0.5 * RNG.normal(size=300)
    row = first(values, y)
    assert (row["found"], row["direction"], row["turn"]) == (True, "curved", "peak")
    assert row["optimum"] == pytest.approx(10.5, abs=0.2)


def test_two_windows_get_a_row_each_and_a_constant_response_none():
    values = RNG.normal(size=(200, 40))
    y = 3 * values[:, 2:8].mean(axis=1) - 2 * values[:, 30:35].mean(axis=1) + RNG.normal(size=200)
    profile = profile_of(values, np.column_stack([y, np.ones(200)]))
    assert profile.windows[["start", "direction"]].fillna("").to_numpy().tolist() == [
        ["b2", "rises"], ["b30", "falls"], ["", ""],
    ]  # fmt: skip
    assert profile.sentences[2] == "No window was found for v02."


@pytest.fixture(scope="module")
def chicks():
    rng = np.random.default_rng(6)
    weather = pd.DataFrame({"time": pd.date_range("2001-01-01", "2008-12-31")})
    weather["temp"] = rng.normal(12, 4, len(weather))
    day = 365 * (np.arange(160) // 20) + rng.integers(130, 190, 160)
    warmth = np.array([weather["temp"][each - 30 : each - 18].mean() for each in day])
    table = pd.DataFrame({"date": weather["time"][day].to_numpy(), "age": rng.normal(size=160)})
    return table.assign(mass=3 * table["age"] - warmth + rng.normal(0, 0.3, 160)), weather


def test_one_command_gives_the_sentence_from_tables_without_ids(chicks, tmp_path):
    for name, table in zip(("chicks", "weather"), chicks):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    words = "run chicks.csv weather.csv --y mass --response continuous --target-time date --out out"
    more = ["--lookbacks", "50 days", "--lag", "5 days", "--static", "age"]
    done = command(*words.split(), *more, cwd=tmp_path)
    assert "per unit of mean temp from 30 to 18 days before" in done.stdout, done.stderr
    assert "given age, with random effects of year" in (tmp_path / "out/report.html").read_text(
        "utf-8"
    )
    run = ts.load(tmp_path / "out/run.timesift")
    profile = ts.window_profile(run)
    row = profile.windows.iloc[0]
    assert (row["sensor"], row["start"], row["length"]) == ("temp", "30 to 29 days before", 12)
    assert row["start_lag_lower"] <= row["start_lag"] == 30 <= row["start_lag_upper"]
    assert ts.r_squared(chicks[0]["mass"], run.predict(*chicks)["mass"]) > 0.95
    through_time, *_, data = ts.plot(profile).figure.axes
    assert through_time.lines[1].get_ydata().min() == pytest.approx(row["slope"], rel=1e-3)
    assert len(data.collections[0].get_offsets()) == 160


def test_swapping_records_leaves_the_covariates_effect_in_place(chicks):
    options = {"y": "mass", "response": "continuous", "target_time": "date", "static": "age"}
    run = ts.timesift(*chicks, sift=ts.lookback("12 days", "18 days"), n_inner=None, **options)
    test = ts.permutation_test(run, 9, swap="year")
    assert test.p_value == 0.1
    assert test.null.mean() == pytest.approx(run.baseline, abs=0.03)
    assert ts.permutation_test(run, 9).null.mean() < 0.1
    dates = pd.DatetimeIndex(run.chosen_arm.x.dates)
    given = dates[Swaps.of(run, "year").rows(np.random.default_rng(0))]
    assert pd.Series(given.year).groupby(dates.year).nunique().max() == 1
    assert np.abs(given.day_of_year - dates.day_of_year).to_numpy().mean() < 3
    with pytest.raises(ts.TimesiftError, match="Unknown grouping 'site'"):
        ts.permutation_test(run, 9, swap="site")


def test_several_loggers_are_never_taken_for_one_series(chicks):
    table, weather = chicks
    two = weather.assign(id=np.where(weather.index < 1000, "old", "new"))
    with pytest.raises(ts.TimesiftError, match="several loggers"):
        ts.timesift(
            table,
            two,
            y="mass",
            response="continuous",
            target_time="date",
            sift=ts.lookback("9 days"),
        )


def test_a_curve_keeps_to_the_units_range_and_has_a_band_and_its_colour():
    sim = ts.simulate_records(
        120, "season", 3, days=200, step_hours=24, offset_effect=1, response="continuous"
    )
    run = ts.timesift(
        sim.targets,
        sim.readings,
        y="v*",
        id="unit",
        sift="month",
        response="continuous",
        n_inner=None,
    )
    curve = ts.response_curve(run, predictor="mean")
    levels = run.chosen_arm.x.levels()
    assert (curve["value"].min(), curve["value"].max()) == pytest.approx(
        (levels.min(), levels.max())
    )
    own = curve[curve["variable"] == "v01"]
    truth = (
        sim.design["b1"] / sim.design["sigma"][0] * (own["value"] - levels.mean())
        + sim.y["v01"].mean()
    )
    assert truth.between(own["lower"], own["upper"]).mean() > 0.8
    assert (own["upper"] - own["lower"]).mean() < 1.5
    every, alone = (ts.plot(each).lines for each in (curve, curve[curve["variable"] == "v03"]))
    assert alone[0].get_color() == every[2].get_color() != every[0].get_color()


def by_quadrature(x, y, groups):
    """The slope and its standard error under a logistic model with a random intercept."""
    nodes, masses = np.polynomial.hermite_e.hermegauss(80)
    members = groups == np.unique(groups)[:, None]

    def misfit(own):
        eta = (own[0] + own[1] * x)[:, None] + own[2] * nodes
        by_node = members @ -np.logaddexp(0, (1 - 2 * y)[:, None] * eta)
        return -logsumexp(by_node, b=masses, axis=1).sum()

    best = minimize(misfit, [0, 0, 1]).x
    return best[1], np.sqrt(np.linalg.inv(approx_hess(best, misfit))[1, 1])


@pytest.mark.parametrize("seed", range(6))
def test_rare_presence_in_small_and_very_different_groups_has_a_sane_slope(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 160, 260)
    x = rng.normal(size=160)[groups] + 0.3 * rng.normal(size=260)
    y = 1.0 * (rng.random(260) < ts.expit(-2.5 + 1.5 * x + rng.normal(0, 2.5, 160)[groups]))
    slope, se = by_quadrature(x, y, groups)
    row = first(x[:, None], y, "presence_absence", group=groups)
    assert row["slope"] == pytest.approx(slope, abs=1.5 * se)
    assert 0.5 < row["slope_se"] / se < 2.5


def test_a_grouping_of_nearly_lone_units_is_no_random_effect():
    groups = GROUPS.assign(pair=np.minimum(np.arange(360), 356))
    assert profile_of(DAYS, BOX + noise(0), group=groups).model.groupings == ("year", "nest")


def test_one_large_group_among_lone_units_is_a_random_effect():
    rng = np.random.default_rng(8)
    groups = np.r_[np.zeros(19, int), np.arange(1, 382)]
    days = rng.normal(size=(382, 20))[groups]
    unrelated = rng.normal(size=382)[groups] + 0.3 * rng.normal(size=400)
    assert first(days, unrelated, "continuous", group=groups)["probability"] < 0.5


def presence_in_pairs(seed, pairs):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(pairs), 2)
    x = rng.normal(size=pairs)[groups] + 0.7 * rng.normal(size=2 * pairs)
    odds = 1.5 * x + rng.normal(size=pairs)[groups]
    return x, 1.0 * (rng.random(2 * pairs) < ts.expit(odds)), groups


@pytest.mark.parametrize("seed", [9, 15])
def test_a_few_pairs_do_not_inflate_the_slope_of_presence(seed):
    x, y, groups = presence_in_pairs(seed, 30)
    slope, se = by_quadrature(x, y, groups)
    row = first(x[:, None], y, "presence_absence", group=groups)
    assert row["slope"] == pytest.approx(slope, abs=se / 2)


def test_the_interval_of_presence_in_pairs_holds_the_planted_slope():
    drawn = (presence_in_pairs(seed, 100) for seed in range(60))
    rows = [first(x[:, None], y, "presence_absence", group=groups) for x, y, groups in drawn]
    assert np.mean([row["slope_lower"] < 1.5 < row["slope_upper"] for row in rows]) >= 0.9


PATCHY = {
    "presence_absence": lambda rng, eta: 1.0 * (rng.random(len(eta)) < ts.expit(2 * eta)),
    "cover": lambda rng, eta: rng.beta(4 * ts.expit(eta - 1), 4 * ts.expit(1 - eta)),
    "count": lambda rng, eta: rng.poisson(np.exp(1 + 0.6 * eta)),
}


@pytest.mark.parametrize("response", PATCHY)
@pytest.mark.parametrize("planted", [False, True])
def test_a_species_that_most_sites_lack_gets_a_window_only_if_it_has_one(response, planted):
    sites = np.arange(320) // 8
    found = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        days = rng.normal(size=(320, 40))
        eta = planted * days[:, 10:18].sum(axis=1) / np.sqrt(8)
        y = (sites % 3 == 0) * PATCHY[response](rng, eta)
        found.append(first(days, y, response, group=sites)["found"])
    assert found == [planted] * 5


def test_a_grouping_that_tells_nothing_of_its_variance_leaves_the_interval_alone():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(240, 1))
    y = 1.0 * (rng.random(240) < ts.expit(2 * x[:, 0]))
    plain = first(x, y, "presence_absence")
    grouped = first(x, y, "presence_absence", group=np.arange(240).clip(5))
    assert grouped["slope_lower"] > 0 and grouped["slope_se"] < 2 * plain["slope_se"]


def test_a_strong_window_is_found_in_the_few_sites_that_hold_the_species():
    sites = np.arange(320) // 8
    found = []
    for rng in map(np.random.default_rng, range(10)):
        days = rng.normal(size=(320, 40))
        counts = rng.poisson(np.exp(2 + 0.6 * days[:, 10:18].sum(axis=1) / np.sqrt(8)))
        found.append(first(days, (sites % 10 == 0) * counts, "count", group=sites)["found"])
    assert sum(found) >= 8


def test_unequal_weights_leave_an_exact_window_exact():
    rng = np.random.default_rng(0)
    days = rng.normal(size=(320, 40))
    y = days[:, 10:18].mean(axis=1) + rng.normal(0, 1e-3, 320)
    row = first(days, y, "continuous", weights=rng.lognormal(0, 2, 320))
    assert row["found"] and 0.99 < row["slope_lower"] < row["slope_upper"] < 1.01
