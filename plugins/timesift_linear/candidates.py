"""The value of every window on the training units."""

import attrs
import numpy as np

import timesift_core as ts
from timesift_linear.grid import Grid
lazy from timesift_linear.window_kernels import windows

CLIP = 3.0
"""A curved term is flat beyond this many standard deviations, so that no outlier drives it."""


@attrs.frozen(eq=False)
class Candidates:
    """The windows on centred training units, apart from what the covariates already say.

    Attributes:
        covariates: [component, unit] uncorrelated scores of the levels and static predictors.
        loadings: [component, column] weights on the flat matrix that give those scores.
        values: [window, unit], standardised.
        overlap: [window, component] share of each covariate that was taken out of a window.
        sd: Each window's standard deviation before any squaring, and `square_sd` after it.
    """

    grid: Grid
    covariates: ts.Array
    loadings: ts.Array
    values: ts.Array
    overlap: ts.Array
    sd: ts.Array
    square_sd: ts.Array

    @classmethod
    def of(cls, centred: ts.Array, grid: Grid) -> Candidates:
        """From the [unit, column] flat matrix, less its column means."""
        loadings = _covariate_loadings(centred, grid)
        covariates = np.ascontiguousarray(loadings @ centred.T, np.float32)
        values = np.zeros((len(grid.length), len(centred)), np.float32)
        overlap = np.zeros((len(values), len(covariates)))
        sd, square_sd = np.ones((2, len(values)))
        windows(
            columns=np.ascontiguousarray(centred.T[: grid.width], np.float32),
            covariates=covariates,
            first=grid.first_column,
            length=grid.length,
            first_tap=grid.first_tap,
            taps=grid.taps,
            relative=grid.relative,
            curved=grid.curved,
            clip=CLIP,
            out=(values, overlap, sd, square_sd),
        )
        return cls(grid, covariates, loadings, values, overlap, sd, square_sd)

    @property
    def levels(self) -> ts.Array:
        """[unit, channel] standardised mean over the record, if the grid has plain windows."""
        return np.asarray(self.values[self.grid.is_level].T, float)

    def direction(self, amounts: ts.Array) -> ts.Array:
        """Weights on the flat matrix that give this sum of the windows, before any squaring."""
        amounts = amounts / self.sd
        weights = -(amounts @ self.overlap) @ self.loadings
        weights[: self.grid.width] += self.grid.spread(amounts)
        return np.asarray(weights)


def _covariate_loadings(centred: ts.Array, grid: Grid) -> ts.Array:
    """The principal components of each channel's level and the static predictors."""
    units, columns = centred.shape
    statics = columns - grid.width
    raw = np.zeros((grid.channels + statics, columns))
    raw[: grid.channels, : grid.width] = np.repeat(np.eye(grid.channels), grid.bins, axis=1)
    raw[grid.channels :, grid.width :] = np.eye(statics)
    spread = (raw @ centred.T).std(axis=1, keepdims=True)
    raw /= np.where(spread > 1e-9 * np.abs(centred).max(), spread, np.inf)
    left, sizes, _ = np.linalg.svd(raw @ centred.T / np.sqrt(units), full_matrices=False)
    kept = np.flatnonzero(sizes > 1e-4)[: max(1, units // 4)]
    return np.asarray((left[:, kept] / sizes[kept]).T @ raw)
