"""Stretches of sorted readings between instants, and their summaries."""

from collections.abc import Callable

import attrs
import numpy as np

from timesift_core.contracts import Summary
from timesift_core.data import Array, in_parts
from timesift_records.reading.scratch import read_only
lazy from timesift_records.cleaning import stretch_kernels


@attrs.frozen(eq=False)
class Stretches:
    """Stretch `i` is `start[i]:stop[i]`. Implements `Segments`."""

    start: Array
    stop: Array

    @classmethod
    def between(cls, time: Array, start: Array, stop: Array, edges: Array) -> Stretches:
        found = np.empty(edges.shape, np.int64)
        stretch_kernels.locate(read_only(time), start, stop, edges, found)
        return cls(found[:, :-1].ravel(), found[:, 1:].ravel())

    def summarise(self, values: Array, weights: Array | None = None) -> Summary:
        values = read_only(np.asarray(values, float))
        weights = values if weights is None else read_only(weights)
        if len(self.stop) and min(len(values), len(weights)) < self.stop.max():
            raise ValueError("reduce readings with `bins.readings`, and days with `bins.days`")
        counts = self.stop - self.start
        rows = np.empty((5, len(counts)))

        def summarise(share: slice) -> None:
            stretches = self.start, self.stop, share.start, share.stop
            stretch_kernels.summarise(values, weights, *stretches, rows)

        in_parts(summarise, len(counts), int(counts.sum()))
        return Summary(counts, *read_only(rows))

    def sum(self, values: Array) -> Array:
        return self.summarise(values).sum

    def mean(self, values: Array, weights: Array | None = None) -> Array:
        return self.summarise(values, np.ones(len(values)) if weights is None else weights).mean

    def min(self, values: Array) -> Array:
        return self.summarise(values).min

    def max(self, values: Array) -> Array:
        return self.summarise(values).max

    def each(self, function: Callable[[Array], float], values: Array) -> Array:
        spans = zip(self.start.tolist(), self.stop.tolist())
        return np.array(
            [function(values[start:stop]) if stop > start else np.nan for start, stop in spans],
            float,
        )


def runs_of(flags: Array) -> list[tuple[int, int]]:
    """The start and the stop of each run of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2]))
