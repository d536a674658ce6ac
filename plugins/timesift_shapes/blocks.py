"""The blocks of columns that `kernel` weighs against each other."""

import attrs
import numpy as np

import timesift_core as ts
from timesift_shapes.features import (
    STRETCHES,
    has_shape,
    quantiles,
    series_of,
    spread_of,
    stretch_means,
)

_MOST_BLOCKS = 64
"""Beyond this, the channels share their blocks, as each costs a matrix of units by units."""
_MOST_STATIC_BLOCKS = 16
_MOST_BINS = 1500
RECORD, SPACE = 0, 1


def _of_series(series: ts.Array) -> list[ts.Array]:
    bins = series.shape[1]
    twelfths = stretch_means(series, 12)
    return [
        *(stretch_means(series, count) for count in STRETCHES if bins >= 1.5 * count),
        stretch_means(series, _MOST_BINS),
        np.diff(twelfths),
        quantiles(series),
        *(np.array_split(twelfths, 4, axis=1) if bins >= 6 else ()),
    ]


def _pieces(x: ts.TimesiftMatrix) -> list[tuple[int, ts.Array]]:
    """Tables of columns in one unit of measurement, each with the number of its block."""
    by_channel = [_of_series(each) if has_shape(x) else [each] for each in series_of(x)]
    apart = sum(map(len, by_channel)) <= _MOST_BLOCKS
    pieces = [
        (at + apart * channel * len(own), table)
        for channel, own in enumerate(by_channel)
        for at, table in enumerate(own)
    ]
    if x.static is not None:
        names = [name.partition("=")[0] for name in x.static_names]
        distinct = list(dict.fromkeys(names))
        for at, name in enumerate(distinct):
            block = _MOST_BLOCKS + at % _MOST_STATIC_BLOCKS
            pieces.append((block, x.static[:, np.array(names) == name]))
    if "coords" in x.roles:
        axes = x.roles["coords"].T
        pieces += [(-1 - at, axis[:, None]) for at, axis in enumerate(axes)]
    return sorted(pieces, key=lambda piece: piece[0])


def _joined(x: ts.TimesiftMatrix, pieces: list[tuple[int, ts.Array]]) -> ts.Array:
    return np.hstack([np.empty((len(x.units), 0)), *(table for _, table in pieces)])


@attrs.frozen(eq=False)
class Blocks:
    """The varying `columns`, scaled so that every block has a variance of about 1 in all.

    Attributes:
        block: Each column's, counted from 0; a block's columns are adjacent.
        field: Each block's: `RECORD`, or `SPACE` for a coordinate.
    """

    columns: ts.Array
    centre: ts.Array
    scale: ts.Array
    block: ts.Array
    field: ts.Array

    @classmethod
    def of(cls, x: ts.TimesiftMatrix) -> tuple[Blocks, ts.Array]:
        """The blocks of the training units, and their table."""
        pieces = _pieces(x)
        table = _joined(x, pieces)
        widths = [own.shape[1] for _, own in pieces]
        variance = spread_of(table) ** 2
        columns = np.flatnonzero(variance)
        piece = np.repeat(np.arange(len(pieces)), widths)[columns]
        numbers, block = np.unique([pieces[at][0] for at in piece], return_inverse=True)
        variance = variance[columns]
        # Halfway to a common scale, so that a column that hardly varies is not blown up.
        usual = np.bincount(piece, variance)[piece] / np.bincount(piece)[piece]
        scale = np.sqrt(np.bincount(block)[block] * (variance + usual) / 2)
        field = np.where(numbers < 0, SPACE, RECORD)
        blocks = cls(columns, table.mean(axis=0)[columns], scale, block, field)
        return blocks, blocks._scaled(table)

    def table(self, x: ts.TimesiftMatrix) -> ts.Array:
        return self._scaled(_joined(x, _pieces(x)))

    def _scaled(self, table: ts.Array) -> ts.Array:
        return np.asarray((table.take(self.columns, axis=1) - self.centre) / self.scale)

    def grams(self, table: ts.Array) -> ts.Array:
        """[block, unit × unit] inner products."""
        grams = np.empty((len(self.field), len(table), len(table)))
        for gram, own in zip(grams, np.split(table, np.bincount(self.block).cumsum(), axis=1)):
            np.matmul(own, own.T.copy(), out=gram)
        return grams.reshape(len(grams), len(table) ** 2)
