"""Every window that the search considers, and each one's value on the training units."""

from functools import lru_cache

import attrs
import numpy as np

import timesift_core as ts

SHAPES = ("box", "fading", "building", "bell")
_SHAPE_PRIOR = (0.4, 0.2, 0.2, 0.2)
_CURVED_PRIOR = 0.06
CLIP = 3.0
"""A curved term is flat beyond this many standard deviations, so that no outlier drives it."""
LINEAR, CURVED_RELATIVE, CURVED_ABSOLUTE = range(3)


def _taps(shape: str, length: int) -> ts.Array:
    position = (np.arange(length) + 0.5) / length
    taps = {
        "box": np.ones(length),
        "fading": np.exp(-3.5 * position),
        "building": np.exp(3.5 * position),
        "bell": np.sin(np.pi * position) ** 2,
    }[shape]
    return np.asarray(taps / taps.sum())


@attrs.frozen(eq=False)
class Grid:
    """Windows in families of one form, channel, shape and length, linear ones first.

    Attributes:
        family: Each window's family; the other arrays are per window too, except `taps`, which
            holds every family's weights end to end, and `prior`, which is per family.
        slack: How far a start may lie from its grid point.
    """

    bins: int
    channels: int
    family: ts.Array
    form: ts.Array
    channel: ts.Array
    start: ts.Array
    length: ts.Array
    slack: ts.Array
    first_tap: ts.Array
    taps: ts.Array
    prior: ts.Array

    @property
    def first_column(self) -> ts.Array:
        return np.asarray(self.channel * self.bins + self.start)

    def spread(self, amounts: ts.Array) -> ts.Array:
        """The sum of the windows' weights over the record's columns, each times its amount."""
        from timesift_linear import filters

        width = self.bins * self.channels
        return filters.spread(
            np.asarray(amounts, float),
            self.first_column,
            self.length,
            self.first_tap,
            self.taps,
            width,
        )


@lru_cache(maxsize=8)
def grid_for(bins: int, channels: int, curved: bool) -> Grid:
    """Lengths grow by √2 up to the whole record, and every length is equally likely."""
    lengths = np.unique(
        np.minimum(np.sqrt(2) ** np.arange(2 * np.log2(bins) + 1), bins).round()
    ).astype(int)
    kinds = [(LINEAR, shape, prior) for shape, prior in zip(SHAPES, _SHAPE_PRIOR)]
    kinds += [(form, "box", _CURVED_PRIOR) for form in (CURVED_RELATIVE, CURVED_ABSOLUTE) if curved]
    windows, taps, used = [], [], 0
    priors: list[float] = []
    for form, shape, prior in kinds:
        for channel in range(channels):
            # Beside the level, a box over most of the record says what its complement does.
            longest = max(1, 0.55 * bins) if shape == "box" and form != CURVED_ABSOLUTE else bins
            for length in lengths[
                (lengths >= (1 if shape == "box" else 4)) & (lengths <= longest)
            ].tolist():
                stride = max(1, length // (8 if form == LINEAR else 3))
                starts = np.unique(np.r_[np.arange(0, bins - length, stride), bins - length])
                row = (len(priors), form, channel, starts, length, stride // 2, used)
                windows.append(np.stack(np.broadcast_arrays(*row)))
                taps.append(_taps(shape, length))
                priors.append(prior)
                used += length
    family, forms, own, start, sizes, slack, first_tap = np.hstack(windows)
    all_taps, prior_mass = np.concatenate(taps).astype(np.float32), np.array(priors) / sum(priors)
    return Grid(
        bins, channels, family, forms, own, start, sizes, slack, first_tap, all_taps, prior_mass
    )


@attrs.frozen(eq=False)
class Candidates:
    """The windows on centred training units, apart from what the covariates already say.

    Attributes:
        covariates: [component, unit] uncorrelated scores of the levels and static predictors.
        loadings: [component, column] weights on the flat matrix that give those scores.
        values: [window, unit], standardised.
        overlap: [window, component] share of each covariate that was taken out of a window.
        scale: [window] of (sd before squaring, mean and sd after).
    """

    grid: Grid
    covariates: ts.Array
    loadings: ts.Array
    values: ts.Array
    overlap: ts.Array
    scale: ts.Array

    @classmethod
    def of(cls, centred: ts.Array, grid: Grid) -> "Candidates":
        """From the [unit, column] flat matrix, less its column means."""
        from timesift_linear import filters

        (units, width), record = centred.shape, grid.bins * grid.channels
        raw = np.zeros((grid.channels + width - record, width))
        raw[: grid.channels, :record] = np.repeat(np.eye(grid.channels), grid.bins, axis=1)
        raw[grid.channels :, record:] = np.eye(width - record)
        spread = (raw @ centred.T).std(axis=1, keepdims=True)
        raw /= np.where(spread > 1e-9 * np.abs(centred).max(), spread, np.inf)
        left, sizes, _ = np.linalg.svd(raw @ centred.T / np.sqrt(units), full_matrices=False)
        kept = np.flatnonzero(sizes > 1e-4)[: max(1, units // 4)]
        loadings = (left[:, kept] / sizes[kept]).T @ raw
        covariates = np.ascontiguousarray(loadings @ centred.T, np.float32)
        columns = np.ascontiguousarray(centred.T[:record], np.float32)
        values, overlap, scale = filters.windows(
            columns,
            covariates,
            grid.first_column,
            grid.length,
            grid.first_tap,
            grid.taps,
            grid.form != CURVED_ABSOLUTE,
            grid.form != LINEAR,
            CLIP,
        )
        return cls(grid, covariates, loadings, values, overlap, scale)

    def direction(self, amounts: ts.Array) -> ts.Array:
        """Weights on the flat matrix that give this sum of the windows, before any squaring."""
        amounts = amounts / self.scale[:, 0]
        weights = -(amounts @ self.overlap) @ self.loadings
        weights[: self.grid.bins * self.grid.channels] += self.grid.spread(amounts)
        return np.asarray(weights)
