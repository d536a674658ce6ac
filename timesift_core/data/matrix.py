"""A record binned at one grain."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError


def as_names(names: Sequence[Any]) -> tuple[str, ...]:
    return names if type(names) is tuple else tuple(map(str, names))


@attrs.frozen(eq=False, repr=False)
class TimesiftMatrix:
    """What a learner reads: `values[unit, bin, channel]`, with names for all three axes.

    Attributes:
        grain: The name of the representation.
        bin_n: How many readings each [unit, bin] holds.
        bin_partial: Whether each bin reaches outside the record.
        bin_days: The length of each bin in days.
        bin_start: When each bin opens on the local clock; None for lookbacks.
        static: [unit, column] predictors that do not vary in time, named by `static_names`.
        sources: The logger behind each row, where several rows read one logger.
        fixed_channels: Channels that describe the calendar and are the same for every unit.
        sequential: Whether the bins follow one another in time.
    """

    values: Array
    units: tuple[str, ...] = attrs.field(converter=as_names)
    bins: tuple[str, ...] = attrs.field(converter=as_names)
    channels: tuple[str, ...] = attrs.field(converter=as_names)
    grain: str = "features"
    bin_n: Array | None = None
    bin_partial: Array | None = None
    bin_days: Array | None = None
    bin_start: Array | None = None
    static: Array | None = None
    static_names: tuple[str, ...] = ()
    sources: Array | None = None
    fixed_channels: tuple[str, ...] = ()
    sequential: bool = True

    def __attrs_post_init__(self) -> None:
        named = (len(self.units), len(self.bins), len(self.channels))
        if self.values.shape != named:
            raise TimesiftError(
                f"The values have shape {self.values.shape}, but the units, bins and channels "
                f"name {named}."
            )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def n_columns(self) -> int:
        return len(self.bins) * len(self.channels) + len(self.static_names)

    def flat(self) -> Array:
        """A [unit, column] table: bin varies fastest within channel, then static predictors."""
        width = len(self.bins) * len(self.channels)
        table = self.values.transpose(0, 2, 1).reshape(len(self.units), width)
        return table if self.static is None else np.hstack([table, self.static])

    def levels(self) -> Array:
        """A [unit, column] table of each channel's mean over the bins, then static predictors."""
        means = self.values.sum(axis=1) / max(len(self.bins), 1)
        return np.asarray(means if self.static is None else np.hstack([means, self.static]))

    def take(self, rows: Array) -> "TimesiftMatrix":
        """A copy that holds the units at the given positions."""
        return attrs.evolve(
            self,
            values=self.values[rows],
            units=tuple(map(self.units.__getitem__, rows.tolist())),
            **self._sliced(rows, "bin_n", "static", "sources"),
        )

    def take_bins(self, columns: Array) -> "TimesiftMatrix":
        """A copy that holds the bins at the given positions."""
        return attrs.evolve(
            self,
            values=self.values[:, columns],
            bins=tuple(self.bins[column] for column in columns),
            bin_n=None if self.bin_n is None else self.bin_n[:, columns],
            **self._sliced(columns, "bin_partial", "bin_days", "bin_start"),
        )

    def _sliced(self, index: Array, *fields: str) -> dict[str, Any]:
        arrays = {name: getattr(self, name) for name in fields}
        return {name: array[index] for name, array in arrays.items() if array is not None}

    def __repr__(self) -> str:
        units, bins, _ = self.shape
        span = f" from {self.bins[0]} to {self.bins[-1]}" if self.bins else ""
        static = f"\nstatic: {', '.join(self.static_names)}" if self.static_names else ""
        return (
            f"<timesift matrix> {self.grain}: {units} units x {bins} bins{span}\n"
            f"channels: {', '.join(self.channels)}{static}"
        )


def check_bins(fitted: tuple[str, ...], given: tuple[str, ...]) -> None:
    """Refuse a record whose bins are not those of the fit, by the first that differs."""
    if fitted == given:
        return
    at = next(
        at for at, pair in enumerate(zip((*fitted, None), (*given, ""))) if pair[0] != pair[1]
    )
    was, now = (bins[at] if at < len(bins) else "absent" for bins in (fitted, given))
    advice = (
        "Give the same period, grain and time zone; other years need grains(..., recurring=True)."
    )
    if set(fitted) < set(given):
        advice = f"Cut the record to the bins from {fitted[0]} to {fitted[-1]}. {advice}"
    raise TimesiftError(
        f"This record is not from the period that the model was fitted on: bin {at + 1} is {now} "
        f"here, and {was} in the fit. {advice}"
    )
