"""The Gaussian process's arithmetic, against scikit-learn, differences and refits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern

from timesift_shapes.blocks import Blocks
from timesift_shapes.covariance import Covariance, Part
from timesift_shapes.posterior import Spectrum, whitening_of

RNG = np.random.default_rng(0)
TABLE = RNG.normal(size=(110, 3))
Z = np.sin(TABLE[:, :2]) + 0.3 * RNG.normal(size=(110, 2))
WEIGHTS = RNG.uniform(0.5, 2, 110)
COVARIANCE = Covariance(np.full(3, 0.3), np.array([0.2, 1, 3]), np.array([0.7]), 0.1)
THEIRS = 0.3 * DotProduct(0.3**-0.5) + 0.7 * Matern(COVARIANCE.distance**-0.5, nu=1.5)


def blocks(field):
    return Blocks(np.arange(3), np.zeros(3), np.ones(3), np.arange(3), np.array(field))


def test_the_covariance_and_the_likelihood_are_scikit_learns():
    own = blocks([0, 0, 0])
    assert_allclose(COVARIANCE.between(own, TABLE[:9], TABLE), THEIRS(TABLE[:9], TABLE))
    theirs = GaussianProcessRegressor(THEIRS, alpha=0.1 / WEIGHTS, optimizer=None).fit(TABLE, Z)
    cost, _ = Part(own.grams(TABLE), Z, WEIGHTS).cost(COVARIANCE, np.ones((1, 3)))
    assert -cost - Z.size * np.log(2 * np.pi) / 2 == pytest.approx(theirs.log_marginal_likelihood())


def test_the_slopes_are_the_costs_with_a_spatial_field_too():
    part = Part(blocks([1, 0, 0]).grams(TABLE), Z, WEIGHTS)
    fields = np.array([[0, 1, 1], [1, 0, 0]])
    logs = RNG.normal(size=9) / 2

    def cost(logs):
        return part.cost(Covariance.from_logs(logs, 3), fields)

    expected = approx_fprime(logs, lambda at: cost(at)[0], 1e-6)
    assert_allclose(cost(logs)[1] * np.exp(logs), expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("anchors", [110, 20])
@pytest.mark.parametrize("parts", [2, 110])
def test_held_out_predictions_are_those_of_refits(anchors, parts):
    full = THEIRS(TABLE)
    cross, among = full[:, :anchors], full[:anchors, :anchors]
    implied = cross @ np.linalg.solve(among, cross.T)
    white = whitening_of(among)
    spectrum = (
        Spectrum.through(cross @ white, white, WEIGHTS)
        if anchors < 110
        else Spectrum.exact(full, WEIGHTS)
    )
    tests = np.array_split(np.arange(110), parts)
    pairs = [(np.delete(np.arange(110), test), test) for test in tests]
    z = Z[:, :1]
    weights, held_out = spectrum.fit(z, 0.1, pairs if parts < 110 else [])

    def noisy(noise):
        return implied + np.diag(noise / WEIGHTS)

    def cost(noise):
        return np.vdot(z, np.linalg.solve(noisy(noise), z)) + np.linalg.slogdet(noisy(noise))[1]

    best = noisy(min(0.1 * np.logspace(-1, 1.5, 11), key=cost))
    assert_allclose(cross @ weights, implied @ np.linalg.solve(best, z), atol=1e-6)
    for train, test in pairs:
        solved = np.linalg.solve(best[np.ix_(train, train)], z[train])
        assert_allclose(held_out[test], implied[np.ix_(test, train)] @ solved, atol=1e-6)
