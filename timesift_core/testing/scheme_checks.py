"""Checks of a fold scheme."""

import numpy as np
import pandas as pd

from timesift_core.contracts.fold_scheme import FoldScheme, Targets
from timesift_core.data.folds import Folds
from timesift_core.data.response import Response
from timesift_core.testing.failures import Check, require
from timesift_core.testing.samples import planted


def checks(_: FoldScheme) -> list[Check]:
    return [check_partition, check_groups_whole, check_same_folds]


def _split(scheme: FoldScheme, shared: bool = False) -> tuple[Folds, Targets]:
    x, y, _ = planted("cross_entropy", 120)
    rng = np.random.default_rng(0)
    logger = np.arange(120) // (2 if shared else 1)
    place = rng.uniform(0, 1000, (120, 2))[logger]
    columns = {name: rng.integers(0, 12, 120)[logger] for name in scheme.columns()}
    targets = Targets(
        Response(y, x.units, ("a", "b")),
        pd.DataFrame(columns, list(x.units)),
        logger.astype(str) if shared else None,
        pd.DataFrame(place, columns=["x", "y"]),
        x.levels()[logger],
    )
    folds = scheme.split(targets)
    require(isinstance(folds, Folds), scheme, "`split` must return a ts.Folds.")
    assert isinstance(folds, Folds)
    return folds, targets


def check_partition(scheme: FoldScheme) -> None:
    folds, targets = _split(scheme)
    once = sorted(folds.units) == sorted(targets.y.units) and len(folds.fold) == len(folds.units)
    numbered = folds.fold.dtype.kind in "iu" and folds.v > 1 and folds.fold.min() > 0
    advice = "give every unit of targets.y.units one fold, numbered from 1, and make two or more."
    require(once and numbered, scheme, advice)


def check_groups_whole(scheme: FoldScheme) -> None:
    folds, targets = _split(scheme, shared=True)
    folds = folds.align(targets.y.units)
    for name, groups in (("its own `group`", folds.group), ("targets.sources", targets.sources)):
        whole = groups is None or pd.Series(folds.fold).groupby(groups).nunique().max() == 1
        require(whole, scheme, f"it parts units that share {name}. Deal whole groups.")


def check_same_folds(scheme: FoldScheme) -> None:
    same = np.array_equal(_split(scheme)[0].fold, _split(scheme)[0].fold)
    require(same, scheme, "two calls give different folds. Seed them from a `seed` setting.")
