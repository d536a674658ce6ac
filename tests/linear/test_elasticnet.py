import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet

import timesift_core as ts
from support import conformance, matrix_of
from timesift_linear import elasticnet, penalised_path

LOSSES = {"gaussian": "squared_error", "binomial": "cross_entropy", "poisson": "poisson"}
ACTIVATIONS = {"gaussian": "identity", "binomial": "sigmoid", "poisson": "exp"}


def objective(family, x, y, w, alpha, penalty, intercept, beta):
    w = w / w.sum()
    eta = intercept + x @ beta
    scaled = beta * np.sqrt(w @ (x - w @ x) ** 2)
    ridge = scaled @ scaled / 2
    if family == "gaussian":
        loss = (y - eta) ** 2 / 2
        ridge /= np.sqrt(w @ (y - w @ y) ** 2)
    else:
        loss = (np.logaddexp(0, eta) if family == "binomial" else np.exp(eta)) - y * eta
    return w @ loss + penalty * (alpha * np.abs(scaled).sum() + (1 - alpha) * ridge)


@pytest.mark.parametrize("family", LOSSES)
def test_paths_and_chosen_penalties_match_glmnet(family):
    data = conformance("penalised_input").merge(conformance("count_response"))
    x = data.filter(like="mean@").to_numpy()
    y = data[f"y_{family}"].to_numpy(float)
    chosen = conformance("penalised_cv").set_index("case")
    for case in conformance("penalised_cases").query("family == @family").itertuples():
        w = data["w"].to_numpy() if case.weighted else np.ones(len(y))
        path = penalised_path(
            x.T, y, w, LOSSES[family], case.alpha, folds=data["fold"].to_numpy(), tol=1e-14
        )
        assert abs(len(path.lambdas) - chosen.loc[case.case, "n_point"]) <= 1
        for rule in ("min", "1se"):
            assert (
                abs(path.choose(f"lambda.{rule}") + 1 - chosen.loc[case.case, f"index_{rule}"]) <= 1
            )
        for _, row in conformance("penalised_path").query("case == @case.case").iterrows():
            at = row["point"] - 1
            problem = (family, x, y, w, case.alpha, row["lambda"])
            assert path.lambdas[at] == pytest.approx(row["lambda"], rel=1e-5)
            theirs = objective(*problem, row["a0"], row["b1":].to_numpy(float))
            assert objective(*problem, path.intercepts[at], path.coefficients(at)) < theirs + 1e-6


@pytest.mark.parametrize("family", LOSSES)
@pytest.mark.parametrize(("columns", "alpha"), [(8, 1.0), (150, 0.5), (300, 0.0)])
def test_every_point_meets_the_optimality_conditions(family, columns, alpha):
    rng = np.random.default_rng(columns)
    x = rng.normal(size=(60, columns)) + rng.normal(size=(60, 1))
    mean = ts.activate(ACTIVATIONS[family], x[:, 0] - x[:, 1])
    draw = {
        "gaussian": rng.normal,
        "binomial": lambda p: rng.binomial(1, p),
        "poisson": rng.poisson,
    }
    y = draw[family](mean)
    w = rng.dirichlet(np.full(60, 5))
    path = penalised_path(x.T, y * 1.0, w, LOSSES[family], alpha, n_lambda=25, tol=1e-12)
    sd = np.sqrt(w @ (x - w @ x) ** 2)
    ridge = (1 - alpha) / (np.sqrt(w @ (y - w @ y) ** 2) if family == "gaussian" else 1)
    assert path.converged
    for at, penalty in enumerate(path.lambdas):
        beta = path.coefficients(at)
        residual = w * (y - ts.activate(ACTIVATIONS[family], path.intercepts[at] + x @ beta))
        pull = residual @ x / sd - penalty * ridge * beta * sd
        slack = np.where(
            beta == 0,
            np.abs(pull) - penalty * alpha,
            np.abs(pull - penalty * alpha * np.sign(beta)),
        )
        assert max(slack.max(), abs(residual.sum())) < 2e-4 * max(1, y.std())


def test_the_lasso_matches_scikit_learn():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 12))
    x = (x - x.mean(0)) / x.std(0)
    y = x[:, :3].sum(1) + rng.normal(size=80)
    path = penalised_path(x.T, y, np.ones(80), "squared_error", 1, tol=1e-13)
    expected = ElasticNet(alpha=path.lambdas[25], l1_ratio=1, tol=1e-12).fit(x, y)
    assert_allclose(path.coefficients(25), expected.coef_, atol=1e-5)


def test_a_u_shape_scores_the_same_in_celsius_and_kelvin():
    rng = np.random.default_rng(1)
    celsius = matrix_of(rng.normal(5, 2, (200, 10)))
    y = rng.random(200) < ts.expit((celsius.values[:, 3, 0] - 5) ** 2 / 2 - 2)
    x = {"celsius": celsius, "kelvin": attrs.evolve(celsius, values=celsius.values + 273.15)}
    scores = ts.grain_ladder(x, y, "elasticnet", ts.cv(5)).summary()["score"]
    assert scores[0] > 0.78
    assert scores[1] == pytest.approx(scores[0], abs=1e-6)


def test_predictions_for_rare_species_are_probabilities():
    sim = ts.simulate_records(300, "lag", 6, 0.05, 0.85, step_hours=24)
    x = ts.grain_matrix(sim.readings, "unit", "time", "reading", "week")
    p = ts.grain_ladder(x, sim.y, elasticnet(), ts.cv(5)).predictions["week|elasticnet"]
    assert_allclose(p.mean(axis=0), sim.y.mean(), atol=0.03)


def test_a_response_too_rare_to_validate_predicts_its_mean(x):
    y = pd.Series(np.arange(120) < 2, x["week"].units)
    assert_allclose(ts.fit_learner("elasticnet", x["week"], y).predict(x["week"]), 2 / 120)


def test_constant_columns_and_large_counts():
    rng = np.random.default_rng(2)
    values = np.c_[rng.normal(size=(150, 3)), np.full(150, 0.1)]
    mean = np.exp(12 + values[:, 0])
    fit = ts.fit_learner("elasticnet", matrix_of(values), rng.poisson(mean), "count")
    assert 3 not in fit.model["v01"].columns
    assert np.median(np.abs(fit.predict(matrix_of(values))[:, 0] / mean - 1)) < 0.1
