"""Checks of a fold scheme."""

import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.fold_scheme import FoldScheme
from timesift_core.contracts.sample import Sample
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftWarning
from timesift_core.data.folds import Folds, Pair
from timesift_core.data.response import Response
from timesift_core.data.roles import COORDS
from timesift_core.data.splits import inner_maps
from timesift_core.engine.resampling import fold_maps
from timesift_core.testing.failures import SampleCheck, blamed, require
from timesift_core.testing.planting import heads_for, matrix, planted


def checks(*_: object) -> list[SampleCheck]:
    return [check_pairs, check_groups_whole, check_inner_splits, check_same_folds]


class _Dealt(NamedTuple):
    maps: Sequence[Folds]
    y: Response
    sources: Array | None


def _split(scheme: FoldScheme, sample: Sample, shared: bool = False) -> _Dealt:
    """With `shared`, two planted targets in a row read one logger."""
    x = matrix(sample, 120)
    units = len(x.units)
    logger = np.arange(units)
    if shared and sample.x is None and not sample.roles:
        logger //= 2
        x = attrs.evolve(x, values=x.values[logger], sources=logger.astype(str))
    data = planted(heads_for(sample)[0], sample, x)
    names = [f"v{at}" for at in range(data.y.shape[1])]
    y = Response(data.y, x.units, names, data.roles, data.head.kind == "class")
    rng = np.random.default_rng(0)
    place = data.roles.get(COORDS, rng.uniform(0, 1000, (units, 2))[logger])
    columns = {
        name: data.roles.get(name, rng.integers(0, 12, units)[logger]) for name in scheme.columns()
    }
    advice = "If it needs settings or columns of its own, give them in a ts.Sample."
    with blamed(scheme, "it gives no usable splits", advice), warnings.catch_warnings():
        warnings.simplefilter("ignore", TimesiftWarning)
        maps = fold_maps(scheme, y, x, pd.DataFrame(columns), pd.DataFrame(place, columns=[*"xy"]))
    return _Dealt(maps, y, x.sources)


def _pairs(maps: Iterable[Folds]) -> list[Pair]:
    return [pair for folds in maps for pair in folds.splits()]


def _keeps_loggers(scheme: FoldScheme, maps: Iterable[Folds], sources: Array | None) -> bool:
    if sources is None or scheme.same_places:
        return True
    return not any(np.isin(sources[test], sources[train]).any() for train, test in _pairs(maps))


def check_pairs(scheme: FoldScheme, sample: Sample) -> None:
    """The engine itself refuses a unit on both sides of a pair."""
    maps = _split(scheme, sample).maps
    numbered = all(each.fold.dtype.kind in "iu" and min(each.labels) > 0 for each in maps)
    require(numbered, scheme, "number the folds with whole numbers from 1.")
    trained = all(len(train) for train, _ in _pairs(maps))
    require(trained, scheme, "one of its splits has no unit to train on. Leave that split out.")


def check_groups_whole(scheme: FoldScheme, sample: Sample) -> None:
    dealt = _split(scheme, sample, shared=True)
    advice = "it parts units that share targets.sources. Deal whole groups, or set same_places."
    require(_keeps_loggers(scheme, dealt.maps, dealt.sources), scheme, advice)


def check_inner_splits(scheme: FoldScheme, sample: Sample) -> None:
    maps, y, sources = _split(scheme, sample, shared=True)
    advice = "`inner` must split the targets that it is given, and no others."
    for train, _ in _pairs(maps[:1])[-3:]:
        with blamed(scheme, "it cannot split a training set again", advice):
            inner = inner_maps(y.take(train), maps[0].take(train), 3, seed=1)
        whole = _keeps_loggers(scheme, inner, None if sources is None else sources[train])
        require(whole, scheme, "its inner splits part units that share targets.sources.")


def check_same_folds(scheme: FoldScheme, sample: Sample) -> None:
    first, second = (
        [side.tolist() for pair in _pairs(_split(scheme, sample).maps) for side in pair]
        for _ in range(2)
    )
    require(first == second, scheme, "two calls give different folds. Seed them by targets.seed.")
