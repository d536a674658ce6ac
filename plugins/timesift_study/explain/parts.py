"""The parts of a matrix that occlusion holds back, and what it puts in their place."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from timesift_core.data import Array, Split, TimesiftError, TimesiftMatrix, check_number

SUBSTITUTES = ("permute", "fold_mean", "unit_mean")
_STRETCHES = 12


@attrs.frozen
class Part:
    """A stretch of bins, or else the channel or static predictor called `name`.

    If it `is_channel`, the stretch is of that channel alone.
    """

    name: str
    bins: slice | None = None
    is_channel: bool = False

    def channels_in(self, x: TimesiftMatrix) -> list[int]:
        """Its channels. A stretch spares those that are the same for all units, as a date is."""
        if self.bins is None or self.is_channel:
            return [at for at, name in enumerate(x.channels) if name == self.name]
        varies = np.ptp(x.values[:, self.bins], axis=0).any(axis=0)
        return [at for at in range(len(x.channels)) if varies[at]]

    def static_in(self, x: TimesiftMatrix) -> list[int]:
        """Its static columns, of which a categorical predictor has several."""
        if self.bins is not None:
            return []
        return [at for at, name in enumerate(x.static_names) if predictor_of(name) == self.name]


def predictor_of(static_name: str) -> str:
    """The predictor behind a static column: "soil" for "soil=peat"."""
    return static_name.partition("=")[0]


def channel_parts(matrices: Sequence[TimesiftMatrix]) -> list[Part]:
    """A part for each channel and each static predictor."""
    names = (name for x in matrices for name in (*x.channels, *map(predictor_of, x.static_names)))
    return [Part(name) for name in dict.fromkeys(names)]


def bin_parts(x: TimesiftMatrix, over: str, width: int | None, step: int | None) -> list[Part]:
    """A part for each `width` bins, starting every `step`."""
    count = len(x.bins)
    if count == 0:
        raise TimesiftError("This arm has static predictors only. Use over='channel'.")
    if width is None:
        width = 1 if over == "bin" else math.ceil(count / _STRETCHES)
    if step is None:
        step = width
    check_number("width", width, 1, whole=True)
    check_number("step", step, 1, whole=True)
    last_whole = max(count - width, 0)
    parts = []
    for start in range(0, min(last_whole + step, count), step):
        span = slice(start, start + width)
        first, last = x.bins[span][0], x.bins[span][-1]
        parts.append(Part(first if first == last else f"{first} to {last}", span))
    return parts


def held_back(
    x: TimesiftMatrix, split: Split, parts: Sequence[Part], donors: Array, substitute: str
) -> TimesiftMatrix:
    """The held-out units once for each part and draw, with that part replaced.

    Args:
        donors: [part, draw, unit] the unit whose values each held-out one takes in a shuffle.
    """
    n_parts, draws, _ = donors.shape
    copies = x.take(np.tile(split.test, n_parts * draws))
    values = copies.values.reshape(*donors.shape, *x.shape[1:])

    def replacement(column: Array, at: int) -> Array:
        if substitute == "permute":
            return np.asarray(column[donors[at]])
        return np.asarray(column[split.train].mean(axis=0))

    for at, part in enumerate(parts):
        bins = part.bins or slice(None)
        for channel in part.channels_in(x):
            if substitute == "unit_mean":
                stand_in = x.values[split.test, :, channel].mean(axis=1, keepdims=True)
            else:
                stand_in = replacement(x.values[:, bins, channel], at)
            values[at, :, :, bins, channel] = stand_in
        for column in part.static_in(x):
            assert x.static is not None and copies.static is not None
            static = copies.static.reshape(*donors.shape, -1)
            static[at, ..., column] = replacement(x.static[:, column], at)
    return copies
