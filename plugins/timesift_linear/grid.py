"""Every window that the search considers, and its prior."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import attrs
import numpy as np

import timesift_core as ts
lazy from timesift_linear.window_kernels import spread

LINEAR, CURVED_RELATIVE, CURVED_ABSOLUTE, PLAIN = range(4)
"""A window's form. The first two have the covariates taken out, and the middle two are squared."""
LONG = 0.55
"""Beside the level, a box over more of the record than this says what its complement does."""
_SHAPE_PRIORS = {"box": 0.4, "fading": 0.2, "building": 0.2, "bell": 0.2}
_CURVED_PRIOR = 0.06


@attrs.frozen(eq=False)
class Grid:
    """Windows in families of one form, channel, shape and length.

    Attributes:
        family: Each window's family; the other arrays are per window too, except `taps`, which
            holds every family's weights end to end, and `prior`, which is per family.
        is_box: Whether all its bins weigh the same.
        slack: How far a start may lie from its grid point.
    """

    bins: int
    channels: int
    family: ts.Array
    form: ts.Array
    channel: ts.Array
    start: ts.Array
    length: ts.Array
    is_box: ts.Array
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

    @property
    def curved(self) -> ts.Array:
        return np.asarray((self.form == CURVED_RELATIVE) | (self.form == CURVED_ABSOLUTE))

    @property
    def relative(self) -> ts.Array:
        return np.asarray(self.form <= CURVED_RELATIVE)

    @property
    def is_long(self) -> ts.Array:
        return np.asarray(self.is_box & ~self.curved & (self.length > max(1, LONG * self.bins)))

    @property
    def is_level(self) -> ts.Array:
        """Whether it is a channel's plain mean over the whole record."""
        return np.asarray(self.is_box & (self.form == PLAIN) & (self.length == self.bins))

    @property
    def window_prior(self) -> ts.Array:
        return np.asarray((self.prior / np.bincount(self.family))[self.family])

    def bin_weights(self, amounts: ts.Array) -> ts.Array:
        """`spread`, summed over the channels."""
        return np.asarray(self.spread(amounts).reshape(self.channels, -1).sum(axis=0))

    def spread(self, amounts: ts.Array) -> ts.Array:
        """The sum of the windows' weights over the record's columns, each times its amount."""
        amounts = np.asarray(amounts, float)
        total = np.zeros(self.width)
        spread(amounts, self.first_column, self.length, self.first_tap, self.taps, total)
        return total


class _Family(NamedTuple):
    form: int
    channel: int
    shape: str
    length: int
    prior: float

    @property
    def stride(self) -> int:
        starts_per_length = 8 if self.form in (LINEAR, PLAIN) else 3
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
    elif form in (LINEAR, CURVED_RELATIVE):
        lengths = lengths[lengths <= max(1, LONG * bins)]
    return [int(length) for length in lengths]


def _families(bins: int, channels: int, curved: bool, plain: bool) -> Iterator[_Family]:
    forms = (LINEAR, PLAIN) if plain else (LINEAR,)
    kinds = [(form, shape, prior) for form in forms for shape, prior in _SHAPE_PRIORS.items()]
    if curved:
        kinds += [(form, "box", _CURVED_PRIOR) for form in (CURVED_RELATIVE, CURVED_ABSOLUTE)]
    for form, shape, prior in kinds:
        for channel in range(channels):
            for length in _lengths(bins, form, shape):
                yield _Family(form, channel, shape, length, prior)


@lru_cache(maxsize=8)
def grid_for(bins: int, channels: int, curved: bool, plain: bool = False) -> Grid:
    """The windows over a record of this size. Every length is equally likely."""
    families = list(_families(bins, channels, curved, plain))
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
        is_box=np.array([each.shape == "box" for each in families])[family],
        slack=np.array([each.stride // 2 for each in families])[family],
        first_tap=(lengths.cumsum() - lengths)[family],
        taps=np.concatenate([each.taps() for each in families]).astype(np.float32),
        prior=np.array(priors) / sum(priors),
    )
