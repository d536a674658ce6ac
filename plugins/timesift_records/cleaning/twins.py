"""Loggers whose records are copies of one another, as plots in one weather cell have."""

import hashlib
from collections.abc import Callable

import numpy as np
import pandas as pd

from timesift_core.data import Array
from timesift_records.cleaning.record import Record, picked
from timesift_records.cleaning.series import Series

_PROBES = (0.25, 0.5, 0.75)


def first_twins(record: Record) -> Array | None:
    """For each unit, the first with the same readings at the same times; None if all differ."""
    probes = [record.by_unit(_reading_at(share), float) for share in _PROBES]
    sketch = pd.DataFrame(np.vstack([record.extents.count, *probes]).T)
    suspect = sketch.duplicated(keep=False).to_numpy()
    if not suspect.any():
        return None
    first = np.arange(len(record.units))
    seen: dict[bytes, int] = {}
    for piece in record.pieces:
        for local in np.flatnonzero(suspect[piece.units]):
            digest = hashlib.sha256()
            for series in piece.series:
                digest.update(np.ascontiguousarray(series.time[series.span(local)]).data)
                digest.update(np.ascontiguousarray(series.value[series.span(local)]).data)
            first[piece.units[local]] = seen.setdefault(digest.digest(), piece.units[local])
    return first if len(seen) < suspect.sum() else None


def _reading_at(share: float) -> Callable[[Series], Array]:
    def read(series: Series) -> Array:
        positions = series.start + (share * (series.stop - series.start)).astype(int)
        return picked(series, series.value, positions)

    return read
