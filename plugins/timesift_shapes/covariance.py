"""The covariance of `kernel`, and the search for its weights by marginal likelihood.

It is a weighted sum of the blocks' inner products, plus for each field a Matérn 3/2 function of a
weighted sum of the blocks' squared distances, plus 1.
"""

import math

import attrs
import numpy as np
lazy from scipy.optimize import minimize

import timesift_core as ts
from timesift_shapes.blocks import RECORD, SPACE, Blocks

_PART = 200
_MOST_PARTS = 4
"""The likelihood is summed over random parts of the units, as its cost is cubic in their size."""
_PRIOR = 0.5
"""Times the squared distance of the weights' logarithms from where they start."""


@attrs.frozen(eq=False)
class Covariance:
    """Weights by block of the `linear` part and of the `distance`; a `height` by field."""

    linear: ts.Array
    distance: ts.Array
    height: ts.Array
    noise: float

    @classmethod
    def at_start(cls, field: ts.Array) -> Covariance:
        count = max(1, (field == RECORD).sum())
        distance = np.where(field == SPACE, 5, 0.5 / count)
        return cls(np.full(len(field), 0.2 / count), distance, np.full(len(set(field)), 0.5), 0.4)

    @classmethod
    def from_logs(cls, logs: ts.Array, blocks: int) -> Covariance:
        weights = np.exp(logs)
        linear, distance, height = np.split(weights[:-1], [blocks, 2 * blocks])
        return cls(linear, distance, height, float(weights[-1]))

    @property
    def logs(self) -> ts.Array:
        return np.log([*self.linear, *self.distance, *self.height, self.noise])

    def between(self, blocks: Blocks, rows: ts.Array, others: ts.Array) -> ts.Array:
        """[row, other] of two tables, without the noise."""
        total = 1 + (rows * self.linear[blocks.block]) @ others.T
        for height, members in zip(self.height, _fields(blocks)):
            weights = 3 * (self.distance * members)[blocks.block]
            squares = (rows**2 @ weights)[:, None] + others**2 @ weights
            squares -= (2 * rows * weights) @ others.T
            reach = np.sqrt(squares.clip(0))
            total += height * (1 + reach) * np.exp(-reach)
        return np.asarray(total)


def _fields(blocks: Blocks) -> ts.Array:
    """[field, block] membership."""
    return np.asarray(np.unique(blocks.field)[:, None] == blocks.field)


@attrs.frozen(eq=False)
class Part:
    """Some units: their blocks' `grams`, standardised responses `z` and case `weights`."""

    grams: ts.Array
    z: ts.Array
    weights: ts.Array

    def cost(self, covariance: Covariance, fields: ts.Array) -> tuple[float, ts.Array]:
        """Minus the log likelihood, and its slope in each weight, in the order of `logs`."""
        units, responses = self.z.shape
        mixtures = np.vstack([covariance.linear, 6 * covariance.distance * fields])
        total, *inner_products = (mixtures @ self.grams).reshape(-1, units, units)
        curves = list(map(_matern, inner_products))
        for height, (curve, _) in zip(covariance.height, curves):
            total += height * curve
        total += 1
        total.flat[:: units + 1] += covariance.noise / self.weights
        root = _inverted(np.linalg.cholesky(total))
        inverse = root.T @ root
        solved = inverse @ self.z
        cost = np.vdot(solved, self.z) / 2 - responses * np.log(root.diagonal()).sum()

        # Twice the slope in each entry of the covariance, and then in each inner product.
        slopes = np.empty((len(mixtures), units, units))
        inverse *= responses
        np.subtract(inverse, solved @ solved.T, out=slopes[0])
        for own, (_, decay) in zip(slopes[1:], curves):
            np.multiply(slopes[0], decay, out=own)
            own.flat[:: units + 1] -= own.sum(axis=1)
        linear, *by_field = [self.grams @ own.ravel() for own in slopes]
        distance = 3 * covariance.height @ (np.reshape(by_field, fields.shape) * fields)
        height = [np.vdot(slopes[0], curve) for curve, _ in curves]
        noise = slopes[0].diagonal() @ (1 / self.weights)
        return float(cost), np.array([*linear, *distance, *height, noise]) / 2


def _inverted(lower: ts.Array) -> ts.Array:
    """A triangle's inverse, by halves. scipy's would hold the GIL, and so stop all other fits."""
    if len(lower) <= 48:
        return np.linalg.inv(lower)
    half = len(lower) // 2
    inverse = np.zeros_like(lower)
    top = inverse[:half, :half] = _inverted(lower[:half, :half])
    bottom = inverse[half:, half:] = _inverted(lower[half:, half:])
    inverse[half:, :half] = -bottom @ lower[half:, :half] @ top
    return inverse


def _matern(products: ts.Array) -> tuple[ts.Array, ts.Array]:
    """The curve and its exponential factor, from six times the inner products, in their place."""
    halves = products.diagonal() / 2
    reach = np.subtract(halves, products, out=products)
    reach += halves[:, None]
    np.sqrt(np.abs(reach, out=reach), out=reach)
    decay = np.exp(-reach)
    reach += 1
    reach *= decay
    return reach, decay


def likeliest(
    blocks: Blocks,
    table: ts.Array,
    z: ts.Array,
    weights: ts.Array,
    steps: int,
    rng: np.random.Generator,
) -> Covariance:
    """The weights that suit all the standardised responses `z` together."""
    first = Covariance.at_start(blocks.field)
    if not steps or not z.shape[1]:
        return first
    start = first.logs
    fields = _fields(blocks)
    sample = rng.permutation(len(table))[: _PART * _MOST_PARTS]
    parts = [
        Part(blocks.grams(table[own]), z[own], weights[own])
        for own in np.array_split(sample, math.ceil(len(sample) / _PART))
    ]

    def objective(logs: ts.Array) -> tuple[float, ts.Array]:
        covariance = Covariance.from_logs(logs, len(blocks.field))
        costs, slopes = zip(*(part.cost(covariance, fields) for part in parts))
        moved = logs - start
        slope = np.sum(slopes, axis=0) * np.exp(logs) + 2 * _PRIOR * moved
        return sum(costs) + _PRIOR * moved @ moved, slope

    # The bounds keep the covariance well clear of singular, also for a response without noise.
    found = minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=[(each - 9, each + 9) for each in start],
        options={"maxiter": steps, "ftol": 1e-5},
    )
    return Covariance.from_logs(found.x, len(blocks.field))
