"""Folds that hold out whole regions of space, or of the environment."""

import warnings
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd
lazy from scipy.cluster.vq import kmeans2
lazy from scipy.spatial import KDTree

import timesift_core as ts
from timesift_sdm.geometry import chord, east_then_north, numbers_of, points_of
from timesift_sdm.sites import local_and_crossed, sites_of

_DEFAULT_FOLDS = 5
_BLOCKS_PER_FOLD = 2
_DEALS = 1000
_MOST_PAIRS = 20_000_000


class _Deal(NamedTuple):
    block: ts.Array  # per plot, from 0
    fold: ts.Array  # per plot, from 0
    empty: float  # the share of (fold, response) pairs with no presence


def _as_columns(by: object) -> object:
    """Column names as a tuple, and a table as it is."""
    if isinstance(by, str):
        return (by,)
    if isinstance(by, list | tuple) and all(isinstance(each, str) for each in by):
        return tuple(by)
    return by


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
        seed: The run's, unless given.
    """

    by: Any = attrs.field(default=None, converter=_as_columns)
    v: int | None = ts.setting(None, 2, whole=True)
    blocks: int | None = ts.setting(None, 2, whole=True)
    buffer: float = ts.setting(0.0, 0)
    lonlat: bool | None = ts.setting(None, among=(True, False))
    seed: int | None = ts.setting(None, 0, whole=True)
    repeats: int = ts.setting(1, 1)

    def columns(self) -> tuple[str, ...]:
        return self.by if isinstance(self.by, tuple) else ()

    def _own_table(self, targets: ts.Targets) -> pd.DataFrame | None:
        """What `by` names or holds, in the order of the targets."""
        if self.by is None:
            return None
        if self.columns():
            return targets.table
        table = pd.DataFrame(self.by)
        units = list(targets.y.units)
        if set(map(str, table.index)) >= set(units):
            return table.rename(index=str).loc[units]
        if len(table) != len(units):
            raise ts.TimesiftError(f"`by` has {len(table)} rows for {len(units)} targets.")
        return table

    def _coordinates(self, targets: ts.Targets) -> pd.DataFrame | None:
        own = self._own_table(targets)
        if own is None and targets.coords is None:
            raise ts.TimesiftError(
                f"{self.name} needs coordinates. Give it `by`, or the run `coords`."
            )
        return targets.coords if own is None else own

    def _space(self, targets: ts.Targets, points: ts.Array | None) -> ts.Array:
        """The [plot, axis] positions that blocks are cut in."""
        assert points is not None
        return points

    def _divide(
        self, centres: ts.Array, sizes: ts.Array, count: int, rng: np.random.Generator
    ) -> ts.Array:
        """A block for each site, by k-means."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # an empty cluster is only one block fewer
            _, block = kmeans2(centres, count, 30, minit="++", rng=rng)
        return np.asarray(block)

    def split(self, targets: ts.Targets) -> ts.Folds:
        units = targets.y.units
        table = self._coordinates(targets)
        points, on_globe = (None, False) if table is None else points_of(table, self.lonlat)
        local, crossed = local_and_crossed(points, targets)
        v = self.v or _DEFAULT_FOLDS
        sites = sites_of(points, local, len(units), v)
        space = self._space(targets, points)
        near = self._near(points, on_globe)

        def deal(folds: int) -> ts.Folds:
            if self.v is None or crossed is not None:
                folds = min(folds, sites.max() + 1)
            dealt = self._deal(targets, sites, space, folds)
            return ts.Folds(dealt.fold + 1, units, dealt.block + 1, near, _for_a_map(table))

        return ts.crossed_folds(targets.y, deal, crossed, v, targets.seed_for(self.seed))

    def _deal(self, targets: ts.Targets, sites: ts.Array, space: ts.Array, v: int) -> _Deal:
        sizes = np.bincount(sites)
        centres = np.column_stack([np.bincount(sites, column) / sizes for column in space.T])
        rng = np.random.default_rng(targets.seed_for(self.seed))

        def in_blocks(count: int) -> _Deal:
            labels = sites
            if count < len(sizes):
                labels = self._divide(centres, sizes, count, rng)[sites]
            made, block = np.unique(labels, return_inverse=True)
            needed = max(v, 2)
            if len(made) < needed:
                raise ts.TimesiftError(
                    f"{len(made)} blocks are too few for {needed} folds. Ask for fewer."
                )
            return _best_deal(block, targets.y.values, v, rng)

        if self.blocks:
            return in_blocks(self.blocks)
        large = in_blocks(v * _BLOCKS_PER_FOLD)
        small = in_blocks(2 * v * _BLOCKS_PER_FOLD)
        # Smaller blocks let more skill leak across their edges, so they must earn their place.
        return small if large.empty - small.empty > 0.1 else large

    def _near(self, points: ts.Array | None, on_globe: bool) -> ts.Array | None:
        """The pairs of plots within the buffer of each other."""
        if not self.buffer:
            return None
        if points is None:
            raise ts.TimesiftError("A buffer needs coordinates. Give the run `coords`.")
        tree = KDTree(points)
        reach = chord(self.buffer, on_globe)
        pairs = tree.count_neighbors(tree, reach)
        if pairs > min(2 * _MOST_PAIRS, 0.8 * len(points) ** 2):
            raise ts.TimesiftError(
                f"buffer={self.buffer:g} leaves too few plots to train on. Make it smaller."
            )
        return tree.query_pairs(reach, output_type="ndarray")


def _for_a_map(table: pd.DataFrame | None) -> pd.DataFrame | None:
    if table is None or table.shape[1] != 2:
        return None
    places = east_then_north(table)
    return pd.DataFrame(numbers_of(places), columns=list(map(str, places.columns)))


def _best_deal(block: ts.Array, y: ts.Array, v: int, rng: np.random.Generator) -> _Deal:
    """Of many random deals, the one that spreads the presences and the plots most evenly."""
    count = block.max() + 1
    presences = np.zeros((count, y.shape[1]))
    np.add.at(presences, block, y > 0)
    holds = np.column_stack([presences, np.bincount(block)])
    deals = rng.permuted(np.tile(np.arange(count) % v, (_DEALS, 1)), axis=1)
    in_fold = deals[:, None] == np.arange(v)[:, None]  # [deal, fold, block]
    shares = in_fold @ (holds / np.maximum(holds.sum(axis=0), 1))
    of_presences = shares[..., :-1]
    of_plots = shares[..., -1]
    empty = (of_presences == 0).mean(axis=(1, 2))
    uneven_presences = ((v * of_presences - 1) ** 2).mean(axis=1).mean(axis=1)
    uneven_plots = ((v * of_plots - 1) ** 2).mean(axis=1)
    best = (empty + 0.02 * uneven_presences + 0.2 * uneven_plots).argmin()
    return _Deal(block, deals[best][block], float(empty[best]))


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
        """A block for each site, by cutting the longest side in two again and again."""
        if count == 1 or len(sizes) <= count:
            return np.arange(len(sizes)) % count
        longest = np.ptp(centres, axis=0).argmax()
        order = centres[:, longest].argsort(kind="stable")
        lower = count // 2
        upper = count - lower
        even_cut = np.abs(sizes[order].cumsum() - sizes.sum() * lower / count).argmin() + 1
        cut = np.clip(even_cut, lower, len(sizes) - upper)  # every block needs a site
        first, second = np.split(order, [cut])
        block = np.empty(len(sizes), int)
        block[first] = self._divide(centres[first], sizes[first], lower, rng)
        block[second] = lower + self._divide(centres[second], sizes[second], upper, rng)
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
