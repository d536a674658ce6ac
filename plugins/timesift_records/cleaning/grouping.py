"""Lays the rows of a long table out unit by unit."""

from typing import Any

import attrs
import numpy as np

from timesift_core.data import Array, Column, factorise_ids, in_parts
from timesift_records.reading.scratch import read_only
lazy from timesift_records.cleaning import series_kernels


@attrs.frozen(eq=False)
class Grouping:
    """The sorted ids, and where each one's rows lie once grouped.

    Attributes:
        codes: Each row's unit; None where each unit is already one run of rows.
        cursors: By the first row of each thread's share, where its rows of each unit go.
    """

    names: Array
    start: Array
    stop: Array
    codes: Array | None
    cursors: dict[int, Array] = attrs.Factory(dict)

    def grouped(self, array: Array) -> Array:
        if (codes := self.codes) is None:
            return read_only(array)
        bits = read_only(array).view(np.int64)  # so that one kernel serves times and values
        grouped = np.empty_like(bits)  # numpy asks for huge pages, which fill twice as fast

        def group(rows: slice) -> None:
            cursor = self.cursors[rows.start].copy()
            series_kernels.group_by_unit(codes[rows], cursor, bits[rows], grouped)

        in_parts(group, len(codes), len(codes))
        return grouped.view(array.dtype)

    def ungrouped(self, array: Array) -> Array:
        """The reverse of `grouped`."""
        original = np.empty_like(array)
        original[self.grouped(np.arange(len(array)))] = array
        return original


def grouping_of(ids: Column) -> Grouping:
    if ids.iloc[:256].nunique() <= 64 and (runs := _as_runs(ids)):
        return runs
    codes, names = factorise_ids(ids)

    def count(rows: slice) -> tuple[int, Array]:
        return rows.start, np.bincount(codes[rows], minlength=len(names))

    firsts, counts = zip(*in_parts(count, len(codes), len(codes)))
    sizes = np.sum(counts, axis=0)
    start = np.cumsum(sizes) - sizes
    cursors = start + np.cumsum(counts, axis=0) - counts
    return Grouping(names, start, start + sizes, codes, dict(zip(firsts, cursors)))


def _as_runs(ids: Column) -> Grouping | None:
    """Where each unit is one run of rows, only the runs' heads are hashed and nothing moves."""
    changed: Any = ids.array[1:] != ids.array[:-1]
    if not isinstance(changed, np.ndarray):
        changed = changed.to_numpy(bool, na_value=True)
    heads = np.append(0, np.flatnonzero(changed) + 1)
    if len(heads) > len(ids) // 4:
        return None
    codes, names = factorise_ids(ids.iloc[heads])
    if len(names) < len(heads):
        return None
    order = np.argsort(codes)
    return Grouping(names, heads[order], np.append(heads[1:], len(ids))[order], None)
