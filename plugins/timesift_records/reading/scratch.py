"""Where a record is held while it is worked on: in memory, or in the temporary folder."""

import itertools
import pickle
import shutil
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from timesift_core.data import Array

Held = Callable[[], Array]
"""Gives an array of readings, from memory or from disk."""


class Scratch(Protocol):
    """Holds piles of tables until they are taken, and arrays for as long as they are in use."""

    def put(self, pile: str, table: pd.DataFrame) -> None: ...
    def take(self, pile: str) -> Iterator[pd.DataFrame]: ...
    def keep(self, array: Array) -> Held: ...


def read_only(array: Array) -> Array:
    """One array type for the kernels, which would compile again for writable ones."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


class InMemory:
    def __init__(self) -> None:
        self._piles: dict[str, list[pd.DataFrame]] = defaultdict(list)

    def put(self, pile: str, table: pd.DataFrame) -> None:
        self._piles[pile].append(table)

    def take(self, pile: str) -> Iterator[pd.DataFrame]:
        yield from self._piles.pop(pile)

    def keep(self, array: Array) -> Held:
        view = read_only(array)
        return lambda: view


class OnDisk:
    """A folder that lasts as long as any array in it is in use."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="timesift-"))
        self._numbers = itertools.count()
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def put(self, pile: str, table: pd.DataFrame) -> None:
        with (self._folder / pile).open("ab") as file:
            pickle.dump(table, file, protocol=5)

    def take(self, pile: str) -> Iterator[pd.DataFrame]:
        with (self._folder / pile).open("rb") as file:
            while file.peek(1):
                yield pickle.load(file)
        (self._folder / pile).unlink()

    def keep(self, array: Array) -> Held:
        """The array is mapped anew at each use, so it never stays resident."""
        name = f"{next(self._numbers)}.npy"
        np.save(self._folder / name, array)
        return lambda: np.asarray(np.load(self._folder / name, mmap_mode="r"))
