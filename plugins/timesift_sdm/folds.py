"""Folds that hold out whole regions of space, or of the environment."""

import warnings
from typing import Any

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_sdm.geometry import east_then_north, numbers_of, points_of, sites_of, straight

_BLOCKS_PER_FOLD = 2
_DEALS = 1000
_MOST_PAIRS = 20_000_000


def _as_columns(by: Any) -> Any:
    names = isinstance(by, list | tuple) and all(isinstance(each, str) for each in by)
    return (by,) if isinstance(by, str) else tuple(by) if names else by


@attrs.frozen(eq=False)
class _Blocked(ts.FoldScheme):
    """Groups nearby plots into sites and sites into blocks, then deals the blocks.

    Of many deals, it keeps the one that leaves the fewest folds without a species.

    Args:
        by: Column names, or a table with a row per target; the run's `coords` by default.
        v: The number of folds; by default five, or as many as there are blocks.
        blocks: How many blocks to make; by default two per fold, or more where a rare species
            needs them. Fewer are larger, and so keep training plots further from test plots.
        buffer: Leave out the training plots within this distance of a test plot: in kilometres
            for longitude and latitude, else in the coordinates' own unit.
        lonlat: Whether the coordinates are degrees; by default, if they are named so.
    """

    by: Any = attrs.field(default=None, converter=_as_columns)
    v: int | None = ts.setting(None, 2, whole=True)
    blocks: int | None = ts.setting(None, 2, whole=True)
    buffer: float = ts.setting(0.0, 0)
    lonlat: bool | None = ts.setting(None, among=(True, False))
    seed: int = ts.setting(1, 0)
    repeats: int = ts.setting(1, 1)

    def columns(self) -> tuple[str, ...]:
        return self.by if isinstance(self.by, tuple) else ()

    def _own_table(self, targets: ts.Targets) -> pd.DataFrame | None:
        if self.by is None or self.columns():
            return targets.table if self.columns() else None
        table = pd.DataFrame(self.by)
        if set(map(str, table.index)) >= set(targets.y.units):
            return table.rename(index=str).loc[list(targets.y.units)]
        if len(table) != len(targets.y.units):
            raise ts.TimesiftError(
                f"`by` has {len(table)} rows for {len(targets.y.units)} targets."
            )
        return table

    def _coordinates(self, targets: ts.Targets) -> pd.DataFrame | None:
        own = self._own_table(targets)
        if own is None and targets.coords is None:
            raise ts.TimesiftError(
                f"{self.name} needs coordinates. Give it `by`, or the run `coords`."
            )
        return targets.coords if own is None else own

    def _space(self, targets: ts.Targets, points: ts.Array | None) -> ts.Array:
        assert points is not None
        return points

    def _divide(
        self, centres: ts.Array, sizes: ts.Array, count: int, rng: np.random.Generator
    ) -> ts.Array:
        """A block for each site, by k-means."""
        from scipy.cluster.vq import kmeans2

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # an empty cluster is only one block fewer
            return np.asarray(kmeans2(centres, count, 30, minit="++", rng=rng)[1])

    def split(self, targets: ts.Targets) -> ts.Folds:
        y, table = targets.y, self._coordinates(targets)
        points, on_globe = (None, False) if table is None else points_of(table, self.lonlat)
        sites = sites_of(points, targets.sources, len(y.units), self.v or 5)
        sizes, space = np.bincount(sites), self._space(targets, points)
        centres = np.column_stack([np.bincount(sites, column) / sizes for column in space.T])
        v, rng, deals = (
            self.v or min(5, len(sizes)),
            np.random.default_rng(self.seed + targets.repeat),
            [],
        )
        for count in [self.blocks] if self.blocks else v * _BLOCKS_PER_FOLD * np.array([1, 2]):
            block = (
                sites if count >= len(sizes) else self._divide(centres, sizes, count, rng)[sites]
            )
            block = np.unique(block, return_inverse=True)[1]
            if block.max() + 1 < max(v, 2):
                raise ts.TimesiftError(
                    f"{block.max() + 1} blocks are too few for {max(v, 2)} folds. Ask for fewer."
                )
            deals.append((*_best_deal(block, y.values, v, rng), block))
        # Smaller blocks let more skill leak across their edges, so they must earn their place.
        _, fold, block = deals[-1] if deals[0][0] - deals[-1][0] > 0.1 else deals[0]
        places = None if table is None or table.shape[1] != 2 else east_then_north(table)
        coords = (
            None
            if places is None
            else pd.DataFrame(numbers_of(places), columns=list(map(str, places.columns)))
        )
        return ts.Folds(fold[block] + 1, y.units, block + 1, self._near(points, on_globe), coords)

    def _near(self, points: ts.Array | None, on_globe: bool) -> ts.Array | None:
        from scipy.spatial import KDTree

        if not self.buffer:
            return None
        if points is None:
            raise ts.TimesiftError("A buffer needs coordinates. Give the run `coords`.")
        tree, reach = KDTree(points), straight(self.buffer, on_globe)
        pairs = tree.count_neighbors(tree, reach)
        if pairs > min(2 * _MOST_PAIRS, 0.8 * len(points) ** 2):
            raise ts.TimesiftError(
                f"buffer={self.buffer:g} leaves too few plots to train on. Make it smaller."
            )
        return tree.query_pairs(reach, output_type="ndarray")


def _best_deal(
    block: ts.Array, y: ts.Array, v: int, rng: np.random.Generator
) -> tuple[float, ts.Array]:
    """The share of (fold, response) pairs with no presence, and each block's fold from 0."""
    count = block.max() + 1
    holds = np.zeros((count, y.shape[1] + 1))
    np.add.at(holds, block, np.c_[y > 0, np.ones(len(y))])
    deals = rng.permuted(np.tile(np.arange(count) % v, (_DEALS, 1)), axis=1)
    shares = (deals[:, None] == np.arange(v)[:, None]) @ (holds / np.maximum(holds.sum(axis=0), 1))
    empty, uneven = (shares[..., :-1] == 0).mean(axis=(1, 2)), ((v * shares - 1) ** 2).mean(axis=1)
    best = (empty + 0.02 * uneven[:, :-1].mean(axis=1) + 0.2 * uneven[:, -1]).argmin()
    return float(empty[best]), deals[best]


@attrs.frozen(eq=False)
class spatial_cv(_Blocked):
    """Folds of spatial clusters. A run with `coords` and no `resampling` uses these."""

    name = "spatial_cv"


@attrs.frozen(eq=False)
class block_cv(_Blocked):
    """Folds of rectangular blocks that hold about as many plots each, and cut through no site."""

    name = "block_cv"

    def _divide(
        self, centres: ts.Array, sizes: ts.Array, count: int, rng: np.random.Generator
    ) -> ts.Array:
        if count == 1 or len(sizes) <= count:
            return np.arange(len(sizes)) % count
        order, lower = (
            centres[:, np.ptp(centres, axis=0).argmax()].argsort(kind="stable"),
            count // 2,
        )
        cut = np.abs(sizes[order].cumsum() - sizes.sum() * lower / count).argmin() + 1
        first, second = np.split(order, [min(max(cut, lower), len(sizes) - (count - lower))])
        block = np.empty(len(sizes), int)
        block[first] = self._divide(centres[first], sizes[first], lower, rng)
        block[second] = lower + self._divide(centres[second], sizes[second], count - lower, rng)
        return block


@attrs.frozen(eq=False)
class env_cv(_Blocked):
    """Folds of clusters in the standardised columns `by`: a test of predicting new conditions.

    By default the columns are each channel's overall level and the static predictors. With
    `coords`, nearby plots stay together too.
    """

    name = "env_cv"

    def _coordinates(self, targets: ts.Targets) -> pd.DataFrame | None:
        return targets.coords

    def _space(self, targets: ts.Targets, points: ts.Array | None) -> ts.Array:
        own = self._own_table(targets)
        values = targets.predictors if own is None else numbers_of(own)
        if values is None:
            raise ts.TimesiftError("env_cv needs `by`, the columns that describe the environment.")
        return np.asarray((values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12))
