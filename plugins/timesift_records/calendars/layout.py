"""Which stretch of which logger each cell of a matrix reads."""

import attrs
import numpy as np

from timesift_core.data import Array, TimesiftError

MAX_BINS = 500_000
MAX_VALUES = 250_000_000


@attrs.frozen(eq=False)
class Rows:
    """The rows of a matrix: each one's name, its unit's position in the record, and its time."""

    names: tuple[str, ...]
    unit: Array
    at: Array | None = None

    @classmethod
    def per_unit(cls, units: tuple[str, ...]) -> Rows:
        return cls(units, np.arange(len(units)))

    def take(self, rows: Array) -> Rows:
        at = None if self.at is None else self.at[rows]
        return Rows(tuple(self.names[row] for row in rows), self.unit[rows], at)


@attrs.frozen(eq=False)
class Layout:
    """Bin `b` of row `r` holds the instants from `edges[r, b]` up to `edges[r, b + 1]`.

    Attributes:
        edges: One row serves all where they share a calendar.
        whole_days: Whether every edge is a local midnight.
        within: The part of time that the bins must cover; None for all of it.
        instants: Whether each bin is one instant, which any reading covers.
        lags: [bin, opening / closing] days before each row's own time, if bins count back from it.
        stubs: The bins at the record's ends that hold too little of it to be predictors.
    """

    edges: Array
    labels: list[str]
    bin_days: Array
    whole_days: bool
    bin_start: Array | None = None
    partial: Array | None = None
    within: tuple[int, int] | None = None
    instants: bool = False
    lags: Array | None = None
    stubs: Array | None = None

    def row_edges(self, rows: Array) -> Array:
        return np.ascontiguousarray(self.edges[self._edge_rows(rows)])

    def spans(self, rows: Array) -> Array:
        """Each row's [opening, closing] instant of the time that it must cover."""
        ends = self.edges[:, [0, -1]][self._edge_rows(rows)]
        return ends if self.within is None else np.asarray(ends.clip(*self.within))

    def _edge_rows(self, rows: Array) -> Array:
        return rows if len(self.edges) > 1 else np.zeros_like(rows)


def check_size(grain: str, bins: int, rows: int = 1, channels: int = 1) -> None:
    if bins > MAX_BINS or bins * rows * channels > MAX_VALUES:
        raise TimesiftError(
            f"Grain {grain!r} needs at least {bins:,} bins and {bins * rows * channels:,} values; "
            f"the limits are {MAX_BINS:,} and {MAX_VALUES:,}. Use a coarser grain, and look for "
            "stray dates or loggers whose clocks do not line up with check_records."
        )
