"""Deals units, or whole groups of them, into balanced folds."""

from collections.abc import Callable, Sequence
from itertools import count, pairwise

import attrs
import numpy as np

from timesift_core.data.alignment import PerUnit, per_unit
from timesift_core.data.arrays import Array, finite_mean
from timesift_core.data.errors import PluginError, TimesiftError, check_number, counted
from timesift_core.data.folds import Folds, Pair
from timesift_core.data.groupings import codes_of, combined
from timesift_core.data.ids import as_ids
from timesift_core.data.numeric import as_numbers
from timesift_core.data.pairs import maps_from_pairs
from timesift_core.data.response import Response, ResponseLike, as_response

_CROSSED_SPLITS = 2
"""Per ordinary fold. A crossed split loses a block of each grouping, so blocks must be small."""
_FEWEST_REUSED = 9


def fold_map(
    y: ResponseLike,
    v: int = 10,
    seed: int = 1,
    strata: int = 5,
    by: PerUnit | None = None,
    group: PerUnit | None = None,
) -> Folds:
    """Deal units into `v` folds that are balanced on richness.

    Args:
        y: The responses, indexed by unit.
        strata: How many quantile classes to balance over; 1 for none.
        by: A value per unit to balance on instead of the responses' row sum.
        group: A label per unit. Each group lands in one fold.

    Returns:
        The fold of each unit, with the groups.

    Examples:
        >>> ts.fold_map([0, 1] * 6, v=3, group=list("aabbccddeeff"))
        <timesift folds> 12 units in 3 folds of 4, 4, 4, 6 groups kept whole
    """
    response = as_response(y)
    check_number("The number of folds", v, 2, whole=True)
    check_number("seed", seed, 0, whole=True)
    check_number("strata", strata, 0, whole=True)
    groups = None if group is None else as_ids(per_unit(group, response.units, "group"))
    if by is None and response.classes and groups is None:
        classes = len(response.variables)
        return Folds(_deal(_class_of(response.values), v, seed, 2, None, classes), response.units)
    if by is None:
        value = np.nansum(response.values, axis=1)
    else:
        value = as_numbers(per_unit(by, response.units, "by"))
        if np.isnan(value).any():
            unit = response.units[int(np.isnan(value).argmax())]
            raise TimesiftError(f"`by` is missing for unit {unit!r}. Fill it in.")
    lone = by is not None or len(response.variables) == 1
    classes = 2 if lone and groups is None else 0
    return Folds(_deal(value, v, seed, strata, groups, classes), response.units, groups)


def crossed_folds(
    y: Response, deal: Callable[[int], Folds], crossed: Array | None, v: int, seed: int
) -> Folds:
    """Folds that hold out crossed groupings at once, such as new sites in new years.

    Each grouping is dealt into blocks. A split tests one block of each, and trains on the units
    that are in none of those.

    Args:
        deal: Gives that many folds of the first grouping, or fewer if it has fewer groups.
        crossed: [unit, grouping] labels of the others, as in `Targets.crossed`. Without any, the
            result is `deal(v)`.
        v: There are at least twice so many splits, as far as the groups allow.

    Returns:
        A fold map whose inner splits are crossed too.

    Examples:
        >>> y = ts.Response(np.zeros((36, 1)), range(36), ["mass"])
        >>> site, year = np.divmod(np.arange(36), 6)
        >>> ts.crossed_folds(y, lambda v: ts.fold_map(y, v, group=site), year[:, None], 2, seed=1)
        <timesift folds> 36 units in 4 folds of 9, 9, 9, 9, 6 x 6 groups kept whole
    """
    if crossed is None:
        return deal(v)
    blocks = _blocks_for(_CROSSED_SPLITS * v, 1 + crossed.shape[1])
    first = deal(blocks)
    others = [_whole_groups(y, each, blocks, seed + at) for at, each in enumerate(crossed.T, 1)]
    return _crossing(attrs.evolve(first, crossed=crossed), [first.fold, *others])


def _blocks_for(v: int, ways: int) -> int:
    return next(blocks for blocks in count(2) if blocks**ways >= v)


def _whole_groups(y: Response, labels: Array, v: int, seed: int) -> Array:
    """A fold for each unit, from at most `v` folds of whole groups."""
    codes = codes_of(labels)
    return _deal(np.zeros(len(y.units)), min(v, codes.max() + 1), seed, strata=1, groups=codes)


def _crossing(like: Folds, blocks: Sequence[Array]) -> Folds:
    """A split for each combination of blocks that leaves some unit to train on."""
    cell = combined(*blocks)
    firsts = np.unique(cell, return_index=True)[1]
    trains = np.all([each != each[firsts, None] for each in blocks], axis=0)
    usable = trains.any(axis=1)
    if not usable.any():
        raise TimesiftError(
            "No target differs from another in all of its groups, so none can be tested on new "
            "ones. Give fewer groupings, or folds of your own."
        )
    fold = (usable.cumsum() * usable)[codes_of(cell)]
    untested = None if usable.all() else fold == 0
    return attrs.evolve(like, fold=fold, untested=untested, trains=trains[usable], resplitter=None)


def _crossed_again(y: Response, outer: Folds, v: int, seed: int) -> Folds:
    """The other outer blocks, as the searches then share their fits; or, if few, a new deal."""
    labels, fold = np.unique(outer.fold, return_inverse=True)
    if outer.trains is not None and labels[0] > 0 and len(labels) >= _FEWEST_REUSED:
        trains = outer.trains[labels - 1]
        if trains.any(axis=1).all():
            return attrs.evolve(outer, fold=fold + 1, trains=trains, untested=None)
    ways = [each for each in outer.held_out_labels if (each != each[0]).any()]
    if not ways:
        raise _one_group_only()
    blocks = _blocks_for(v, len(ways))
    return _crossing(
        outer, [_whole_groups(y, each, blocks, seed + at) for at, each in enumerate(ways)]
    )


def inner_folds(y: Array, v: int, seed: int, groups: Array | None = None) -> Array:
    """Folds for a learner's own search on one response.

    They are stratified on it, keep groups whole, and shrink to the groups there are.

    Returns:
        Each unit's fold, from 1.

    Examples:
        >>> y = np.array([0, 0, 0, 0, 1, 1])
        >>> sorted(ts.inner_folds(y, v=2, seed=1)[y == 1].tolist())
        [1, 2]
    """
    items = len(y) if groups is None else len(np.unique(groups))
    return _deal(y, min(v, items), seed, strata=5, groups=groups, classes=5)


def _class_of(values: Array) -> Array:
    return np.asarray(np.nan_to_num(values).argmax(axis=1))


def inner_maps(y: Response, outer: Folds, v: int, seed: int) -> Sequence[Folds]:
    """Splits of a training set that are made as the `outer` ones were: about `v` of them.

    `outer` holds the units of `y` alone.
    """
    if (own := _by_own_rule(y, outer, v, seed)) is not None:
        return own
    return [redeal(y, _to_be_dealt(outer), v, seed)]


def shared_map(outer: Folds, label: int, blocks: int) -> Folds:
    """Inner splits of one fold's training units, made of the other folds of a partition.

    The folds are dealt into blocks. An inner split trains on all but two of them, its own and that
    of `label`, so the searches of both blocks can use one fit.
    """
    labels = np.array(outer.labels)
    block = np.arange(len(labels)) % blocks
    own = block[labels == label]
    train = outer.train(label)
    trains = None
    if len(labels) > blocks:
        pairs = (labels[(block == each) | (block == own)] for each in range(blocks))
        trains = np.array([np.isin(train, outer.train(*pair)) for pair in pairs])
    fold = 1 + block[np.searchsorted(labels, outer.fold[train])]
    return attrs.evolve(outer.take(train), fold=fold, trains=trains, resplitter=None)


def _to_be_dealt(outer: Folds) -> Folds:
    return attrs.evolve(outer, untested=None, resplitter=None)


def _by_own_rule(y: Response, outer: Folds, v: int, seed: int) -> Sequence[Folds] | None:
    if outer.resplitter is not None:
        maps = outer.resplitter.split(v, seed)
        return maps and [each.align(y.units) for each in maps]
    if outer.crossed is not None:
        return [_crossed_again(y, outer, v, seed)]
    if outer.trains is None:
        return None
    # Pairs that came without their scheme: those of the other folds still keep its rule.
    pairs = [(train, test) for train, test in outer.splits() if len(train)]
    if not pairs:
        raise TimesiftError(
            "A training set holds none of the other splits, so it cannot be split again. Give the "
            "scheme that made these folds, or skip the inner search with n_inner=None."
        )
    return maps_from_pairs(pairs[-v:], y.units, outer.group)


def learner_splits(y: Response, outer: Folds, v: int, seed: int) -> list[Pair]:
    """`inner_maps` for a learner's own search: stratified on its response, and perhaps none."""
    try:
        maps = _by_own_rule(y, outer, v, seed)
    except PluginError:
        raise
    except TimesiftError:  # too few units are left for this scheme
        return []
    if maps is None:
        maps = [attrs.evolve(_to_be_dealt(outer), fold=_stratified(y, outer, v, seed))]
    return [(train, test) for each in maps for train, test in each.splits() if len(train)]


def _stratified(y: Response, outer: Folds, v: int, seed: int) -> Array:
    if not y.classes:
        return inner_folds(np.nansum(y.values, axis=1), v, seed, outer.group)
    items = len(y.units if outer.group is None else set(outer.group))
    return _deal(_class_of(y.values), min(v, items), seed, 5, outer.group, len(y.variables))


def redeal(y: Response, like: Folds, v: int, seed: int) -> Folds:
    """A new map of the units of `like`, with its groups and buffer and at most `v` folds."""
    if like.group is None:
        return attrs.evolve(like, fold=fold_map(y, min(v, len(y.units)), seed).fold)
    groups = len(np.unique(like.group))
    if groups < 2:
        raise _one_group_only()
    richness = finite_mean(y.values, axis=1)
    fold = _deal(richness, min(v, groups), seed, strata=1, groups=like.group)
    return attrs.evolve(like, fold=fold)


def _one_group_only() -> TimesiftError:
    return TimesiftError(
        "A training set holds one group only, so it cannot be split again. Use more groups or "
        "more folds, or skip the inner search with n_inner=None."
    )


def _deal(
    value: Array, v: int, seed: int, strata: int, groups: Array | None, classes: int = 0
) -> Array:
    """A fold for each value. A group is dealt as one item, at its members' mean."""
    members = None
    if groups is not None:
        members = np.unique(groups, return_inverse=True)[1]
        value = np.bincount(members, value) / np.bincount(members)
    if v > len(value):
        items = counted(len(value), "unit" if groups is None else "group")
        raise TimesiftError(f"{v} folds cannot be dealt from {items}. Ask for fewer folds.")
    stratum = _strata_of(value, strata, classes)
    rng = np.random.default_rng(seed)
    labels = rng.permutation(v) + 1
    order = stratum.argsort(kind="stable")
    for start, stop in pairwise([0, *np.bincount(stratum).cumsum().tolist()]):
        rng.shuffle(order[start:stop])
    fold = np.empty(len(value), int)
    fold[order] = labels[np.arange(len(value)) % v]
    return fold if members is None else fold[members]


def _strata_of(value: Array, strata: int, classes: int) -> Array:
    """Quantile classes; but with at most `classes` distinct values, each is its own."""
    if strata <= 1:
        return np.zeros(len(value), int)
    distinct = np.unique(value)
    if len(distinct) <= classes:
        return np.searchsorted(distinct, value)
    edges = np.unique(np.quantile(value, np.linspace(0, 1, strata + 1)))
    return np.searchsorted(edges[1:-1], value)
