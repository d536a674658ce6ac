"""Records larger than memory: sorted by unit into pieces on disk, and cleaned piece by piece."""

import datetime
import pickle
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import Array, factorise_ids
from timesift_records.cleaning.record import Piece, Record
from timesift_records.cleaning.series import Held

_PIECES = 64


class Spill:
    """A scratch folder that lasts as long as any array in it is in use."""

    def __init__(self) -> None:
        self._folder, self._arrays = Path(tempfile.mkdtemp(prefix="timesift-")), 0
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def add(self, table: pd.DataFrame, id: Any) -> None:
        """Deal a batch's rows to the pieces, so that each unit ends up whole in one."""
        codes, names = factorise_ids(table[id])
        piece = np.array([zlib.crc32(name.encode()) % _PIECES for name in names], np.uint8)[codes]
        order, counts = piece.argsort(kind="stable"), np.bincount(piece)
        for number in np.flatnonzero(counts):
            stop = counts[: number + 1].sum()
            with (self._folder / f"rows{number}").open("ab") as file:
                pickle.dump(table.take(order[stop - counts[number] : stop]), file, protocol=5)

    def tables(self) -> Iterator[pd.DataFrame]:
        for path in sorted(self._folder.glob("rows*")):
            parts = []
            with path.open("rb") as file:
                while file.peek(1):
                    parts.append(pickle.load(file))
            path.unlink()
            yield pd.concat(parts)

    def keep(self, array: Array) -> Held:
        """Move an array to disk. It is mapped anew at each use, so it never stays resident."""
        self._arrays += 1
        name = f"{self._arrays}.npy"
        np.save(self._folder / name, array)
        return lambda: np.asarray(np.load(self._folder / name, mmap_mode="r"))


def record_in_pieces(spill: Spill, clean: Callable[[pd.DataFrame], Record]) -> Record:
    records = []
    for table in spill.tables():
        record = clean(table)
        (piece,) = record.pieces
        kept = tuple(series.moved(spill.keep) for series in piece.series)
        records.append(attrs.evolve(record, pieces=[attrs.evolve(piece, series=kept)]))
    units = sorted(unit for record in records for unit in record.units)
    position = pd.Index(units)
    pieces: Sequence[Piece] = [
        attrs.evolve(record.pieces[0], units=position.get_indexer(pd.Index(record.units)))
        for record in records
        if record.units
    ]
    problems = sorted(
        (each for record in records for each in record.problems), key=lambda each: each.unit
    )
    # Offsets that differ between pieces would have made the whole column UTC.
    zone = records[0].zone if len({record.zone for record in records}) == 1 else datetime.UTC
    return attrs.evolve(
        records[0],
        units=tuple(units),
        zone=zone,
        pieces=pieces,
        problems=tuple(problems),
        keep=spill.keep,
    )
