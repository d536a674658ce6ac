"""Fits and held-out predictions at any noise level, all from one eigendecomposition."""

from collections.abc import Sequence

import attrs
import numpy as np

import timesift_core as ts

_NOISE_FACTORS = 10 ** np.linspace(-1, 1.5, 11)
Pairs = Sequence[tuple[ts.Array, ts.Array]]


@attrs.frozen(eq=False)
class Spectrum:
    """Of the units' covariance, each row and column times the `root` of its case weight.

    Attributes:
        vectors: [unit, component], with their eigen`values`.
        to_anchors: [anchor, component], which turns a solution into weights on the anchors.
    """

    vectors: ts.Array
    values: ts.Array
    to_anchors: ts.Array
    root: ts.Array

    @classmethod
    def exact(cls, covariance: ts.Array, weights: ts.Array) -> Spectrum:
        """With every unit as an anchor."""
        root = np.sqrt(weights)[:, None]
        values, vectors = np.linalg.eigh(covariance * root * root.T)
        return cls(vectors, values.clip(0), vectors * root, root)

    @classmethod
    def through(cls, features: ts.Array, whitening: ts.Array, weights: ts.Array) -> Spectrum:
        """Nyström's approximation, from the covariances with the anchors times `whitening`."""
        root = np.sqrt(weights)[:, None]
        features = features * root
        values, vectors = _leading(features.T @ features)
        size = np.sqrt(values)
        return cls(features @ (vectors / size), values, whitening @ vectors * size, root)

    def fit(self, z: ts.Array, noise: float, pairs: Pairs) -> tuple[ts.Array, ts.Array]:
        """[anchor, response] weights, and [unit, response] held-out predictions.

        Each response takes the likeliest multiple of `noise`.

        Args:
            pairs: Training and test units. A unit that none tests is left out alone.
        """
        weighted = z * self.root
        projected = self.vectors.T @ weighted
        levels = noise * _NOISE_FACTORS
        spreads = self.values + levels[:, None]
        outside = (weighted**2).sum(axis=0) - (projected**2).sum(axis=0)
        determinants = np.log(spreads).sum(axis=1) + (len(z) - len(self.values)) * np.log(levels)
        costs = (1 / spreads) @ projected**2 + outside / levels[:, None] + determinants[:, None]
        chosen = costs.argmin(axis=0)
        solution = projected / spreads[chosen].T
        residual = weighted - self.vectors @ (solution * self.values[:, None])
        for level in np.unique(chosen):
            own = chosen == level
            factor = self.vectors * np.sqrt(self.values / spreads[level])
            residual[:, own] = _held_out(factor, residual[:, own], pairs)
        return self.to_anchors @ solution, z - residual / self.root


def whitening_of(among_anchors: ts.Array) -> ts.Array:
    values, vectors = _leading(among_anchors)
    return np.asarray(vectors / np.sqrt(values))


def _leading(matrix: ts.Array) -> tuple[ts.Array, ts.Array]:
    values, vectors = np.linalg.eigh(matrix)
    kept = values > 1e-10 * values[-1]
    return values[kept], vectors[:, kept]


def _held_out(factor: ts.Array, residual: ts.Array, pairs: Pairs) -> ts.Array:
    """The residuals as if each pair's model had been fitted. The hat matrix is factor × factor'."""
    held_out: ts.Array = residual / (1 - (factor**2).sum(axis=1, keepdims=True))
    for train, test in pairs:
        gone = np.delete(np.arange(len(factor)), train)
        own = factor[gone]
        if len(gone) <= factor.shape[1]:
            solved = np.linalg.solve(np.eye(len(gone)) - own @ own.T, residual[gone])
        else:
            inner = np.eye(factor.shape[1]) - own.T @ own
            solved = residual[gone] + own @ np.linalg.solve(inner, own.T @ residual[gone])
        held_out[test] = solved[np.searchsorted(gone, test)]
    return held_out
