"""A record binned at one grain."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from timesift_core.data.alignment import (
    as_pandas,
    indexed_by_labels,
    is_unindexed,
    is_xarray,
    refuse_repeats,
)
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError
from timesift_core.data.ids import id_text
from timesift_core.data.roles import Roles, only, take_roles

type Names = Iterable[object]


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
        twins: For each row, the first logger with the same readings, where some are copies.
        dates: Each row's day on the local clock, where rows are dated.
        bin_lags: For lookbacks, [bin, opening / closing] days before each row's own time.
        sensors: The sensor behind each channel, where that is known.
        fixed_channels: Channels that describe the calendar and are the same for every unit.
        sequential: Whether the bins follow one another in time.
        roles: Columns that are no predictors, by role. A plugin sees those that it asked for.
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
    roles: Roles = attrs.Factory(dict)
    twins: Array | None = None
    dates: Array | None = None
    bin_lags: Array | None = None
    sensors: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        named = (len(self.units), len(self.bins), len(self.channels))
        if self.values.shape != named:
            raise TimesiftError(
                f"The values have shape {self.values.shape}, but the units, bins and channels "
                f"name {named}."
            )

    @classmethod
    def from_array(
        cls,
        values: ArrayLike | pd.DataFrame,
        units: Names | None = None,
        bins: Names | None = None,
        channels: Names | None = None,
        grain: str = "features",
    ) -> TimesiftMatrix:
        """A matrix of values that were binned elsewhere.

        Args:
            values: [unit, bin, channel], or [unit, bin] for one channel. A DataFrame or an xarray
                brings its own labels.
            units: A name for each row; by default its position, as in a table's default index.
            bins: Their names, in time order; by default their positions.
            channels: Their names; by default their positions.
            grain: What ladders call this matrix.

        Returns:
            A matrix that holds its own copy of the values.

        Examples:
            >>> x = ts.TimesiftMatrix.from_array(np.zeros((2, 52)), ["a", "b"], grain="week")
            >>> x.shape, x.units
            ((2, 52, 1), ('a', 'b'))
        """
        if is_unindexed(values):
            values = np.asarray(as_pandas(values))
        try:
            array: Array = np.ma.array(values, dtype=float, order="C", copy=True).filled(np.nan)
        except (TypeError, ValueError) as error:
            raise TimesiftError(f"from_array takes an array of numbers: {error}") from error
        if array.ndim not in (2, 3) or array.size == 0:
            raise TimesiftError(
                f"from_array takes [unit, bin, channel] or [unit, bin], not shape {array.shape}."
            )
        array = np.atleast_3d(np.asarray(array))
        axes = zip_longest(("unit", "bin", "channel"), (units, bins, channels), _labels_of(values))
        names = [_axis_names(*axis, size) for axis, size in zip(axes, array.shape)]
        return cls(array, names[0], names[1], names[2], grain)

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

    def take(self, rows: Array) -> TimesiftMatrix:
        """A copy that holds the units at the given positions."""
        return attrs.evolve(
            self,
            values=self.values[rows],
            units=tuple(map(self.units.__getitem__, rows.tolist())),
            roles=take_roles(self.roles, rows),
            **self._sliced(rows, "bin_n", "static", "sources", "twins", "dates"),
        )

    def showing(self, roles: Sequence[str]) -> TimesiftMatrix:
        """The matrix with no roles but these."""
        shown = only(self.roles, roles)
        return self if len(shown) == len(self.roles) else attrs.evolve(self, roles=shown)

    def take_bins(self, columns: Array) -> TimesiftMatrix:
        """A copy that holds the bins at the given positions."""
        return attrs.evolve(
            self,
            values=self.values[:, columns],
            bins=tuple(self.bins[column] for column in columns),
            bin_n=None if self.bin_n is None else self.bin_n[:, columns],
            **self._sliced(columns, "bin_partial", "bin_days", "bin_start", "bin_lags"),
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


type MatrixLike = TimesiftMatrix | Mapping[str, TimesiftMatrix] | Sequence[TimesiftMatrix]
"""One matrix, or several: by name, or in a list, where each goes by its `grain`."""


def _labels_of(values: Any) -> list[Names | None]:
    """The labels that each axis of a DataFrame or an xarray carries."""
    if is_xarray(values):
        labelled = indexed_by_labels(values)
        return [labelled.indexes.get(dimension) for dimension in labelled.dims]
    return list(values.axes) if isinstance(values, pd.DataFrame) else []


def _axis_names(noun: str, given: Names | None, own: Names | None, size: int) -> tuple[str, ...]:
    if given is None:
        given = range(size) if own is None else own
    names = tuple(map(id_text, [given] if isinstance(given, str) else given))
    if len(names) != size:
        raise TimesiftError(f"There are {len(names)} names for {size} {noun}s. Give one for each.")
    refuse_repeats(names, "the matrix", noun)
    labels = names if own is None else tuple(map(id_text, own))
    if labels != names and set(labels) == set(names):
        raise TimesiftError(
            f"The values label their {noun}s in another order than `{noun}s` does. Leave "
            f"`{noun}s` out, or reorder the values first."
        )
    return names


def check_bins(fitted: tuple[str, ...], given: tuple[str, ...]) -> None:
    """Refuse a record whose bins are not those of the fit, by the first that differs."""
    if fitted == given:
        return
    pairs = enumerate(zip_longest(fitted, given), 1)
    number, (was, now) = next((at, pair) for at, pair in pairs if pair[0] != pair[1])
    advice = (
        "Give the same period, grain and time zone; other years need grains(..., recurring=True)."
    )
    if set(fitted) < set(given):
        advice = f"Cut the record to the bins from {fitted[0]} to {fitted[-1]}. {advice}"
    raise TimesiftError(
        f"This record is not from the period that the model was fitted on: bin {number} is "
        f"{now or 'absent'} here, and {was or 'absent'} in the fit. {advice}"
    )
