"""Every window that the search considers, and its prior."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import attrs
import numpy as np

import timesift_core as ts

LINEAR, CURVED_RELATIVE, CURVED_ABSOLUTE = range(3)
"""A window's form: as it is, or squared with or without the covariates taken out first."""
_SHAPE_PRIORS = {"box": 0.4, "fading": 0.2, "building": 0.2, "bell": 0.2}
_CURVED_PRIOR = 0.06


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

    @property
    def width(self) -> int:
        """How many columns of the flat matrix belong to the record."""
        return self.bins * self.channels

    def spread(self, amounts: ts.Array) -> ts.Array:
        """The sum of the windows' weights over the record's columns, each times its amount."""
        from timesift_linear.window_kernels import spread

        amounts = np.asarray(amounts, float)
        return spread(
            amounts, self.first_column, self.length, self.first_tap, self.taps, self.width
        )


class _Family(NamedTuple):
    form: int
    channel: int
    shape: str
    length: int
    prior: float

    @property
    def stride(self) -> int:
        starts_per_length = 8 if self.form == LINEAR else 3
        return max(1, self.length // starts_per_length)

    def starts(self, bins: int) -> ts.Array:
        last = bins - self.length
        return np.append(np.arange(0, last, self.stride), last)

    def taps(self) -> ts.Array:
        position = (np.arange(self.length) + 0.5) / self.length
        taps = {
            "box": np.ones(self.length),
            "fading": np.exp(-3.5 * position),
            "building": np.exp(3.5 * position),
            "bell": np.sin(np.pi * position) ** 2,
        }[self.shape]
        return np.asarray(taps / taps.sum())


def _lengths(bins: int, form: int, shape: str) -> list[int]:
    """Lengths grow by √2 up to the whole record."""
    steps = np.sqrt(2) ** np.arange(2 * np.log2(bins) + 1)
    lengths = np.unique(np.minimum(steps, bins).round())
    if shape != "box":
        lengths = lengths[lengths >= 4]
    elif form != CURVED_ABSOLUTE:
        # Beside the level, a box over most of the record says what its complement does.
        lengths = lengths[lengths <= max(1, 0.55 * bins)]
    return [int(length) for length in lengths]


def _families(bins: int, channels: int, curved: bool) -> Iterator[_Family]:
    kinds = [(LINEAR, shape, prior) for shape, prior in _SHAPE_PRIORS.items()]
    if curved:
        kinds += [(form, "box", _CURVED_PRIOR) for form in (CURVED_RELATIVE, CURVED_ABSOLUTE)]
    for form, shape, prior in kinds:
        for channel in range(channels):
            for length in _lengths(bins, form, shape):
                yield _Family(form, channel, shape, length, prior)


@lru_cache(maxsize=8)
def grid_for(bins: int, channels: int, curved: bool) -> Grid:
    """The windows over a record of this size. Every length is equally likely."""
    families = list(_families(bins, channels, curved))
    starts = [each.starts(bins) for each in families]
    family = np.repeat(np.arange(len(families)), [len(each) for each in starts])
    lengths = np.array([each.length for each in families])
    priors = [each.prior for each in families]
    return Grid(
        bins=bins,
        channels=channels,
        family=family,
        form=np.array([each.form for each in families])[family],
        channel=np.array([each.channel for each in families])[family],
        start=np.concatenate(starts),
        length=lengths[family],
        slack=np.array([each.stride // 2 for each in families])[family],
        first_tap=(lengths.cumsum() - lengths)[family],
        taps=np.concatenate([each.taps() for each in families]).astype(np.float32),
        prior=np.array(priors) / sum(priors),
    )
