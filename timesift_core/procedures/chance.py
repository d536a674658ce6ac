"""What predictions would score without any skill."""

import numpy as np

from timesift_core.contracts.metric import Metric, merit, score_cells
from timesift_core.data.arrays import Array, finite_mean
from timesift_core.data.folds import Folds
from timesift_core.data.groupings import codes_of, combined
from timesift_core.data.permutations import permuted_rows
from timesift_core.data.roles import OFFSET, WEIGHTS
from timesift_core.engine.design import Design

_DRAWS = 100
_ROUNDING = 1e-9
_CLEARLY = 3.0
"""Standard errors of the permutations' mean by which it must be ahead, to count as flattery."""


def chance_scores(design: Design, predictions: Array, metric: Metric, seed: int) -> Array:
    """Each cell's score without predictors, unless the metric flatters predictions that vary.

    TSS does, as it picks its cut. Chance is then their mean score against permuted responses.
    """
    null = design.null.predictions
    blind = design.score(null, metric)

    def against_permuted(by_groups: bool) -> tuple[Array, Array]:
        """The predictions' scores, and their lead over the null's."""
        own = _against_permuted(design, predictions, metric, seed, by_groups)
        is_plain = design.scope_of(metric) == "cell" and OFFSET not in design.y.roles
        if is_plain and not by_groups:  # one prediction a cell, and the same responses
            return own, own - blind
        return own, own - _against_permuted(design, null, metric, seed, by_groups)

    # Among few groups, many a one swaps with itself, and real skill would pass for flattery.
    own, lead = against_permuted(by_groups=False)
    by_draw = np.nan_to_num(finite_mean(finite_mean(merit(metric, lead), axis=2), axis=1))
    flatters = by_draw.mean() > _CLEARLY * by_draw.std() / np.sqrt(_DRAWS) + _ROUNDING
    if design.maps[0].ways and (flatters or np.isnan(blind[design.view(metric).mask]).any()):
        own, lead = against_permuted(by_groups=True)
    if flatters:
        blind = blind + np.nan_to_num(finite_mean(lead, axis=0))
    return np.where(np.isnan(blind), finite_mean(own, axis=0), blind)


def _against_permuted(
    design: Design, predictions: Array, metric: Metric, seed: int, by_groups: bool
) -> Array:
    """[draw, variable, split] scores, with whole response rows permuted within each cell."""
    view = design.view(metric)
    rng = np.random.default_rng(seed)
    outcomes = (*design.head.roles, WEIGHTS)
    scores = np.full((_DRAWS, *view.mask.shape), np.nan)
    keys = rng.random((_DRAWS, len(design.y.units)))
    for block, y, p, roles in view.batches(predictions, metric):
        folds = design.maps[block.repeat]
        if by_groups:
            moved = permuted_within(folds.take(block.rows), rng, _DRAWS)
        else:
            moved = keys[:, block.rows].argsort(axis=1)
        fixed = np.broadcast_to(np.arange(len(block.rows)), moved.shape)
        for at, variable in enumerate(block.variables):
            own = {
                name: each[at][moved if name in outcomes else fixed] for name, each in roles.items()
            }
            with np.errstate(all="ignore"):
                found = score_cells(metric, y[at][moved], p[at][fixed], own)
            scores[:, variable, block.split] = found
    return scores


def permuted_within(
    folds: Folds, rng: np.random.Generator, draws: int, by_fold: bool = False
) -> Array:
    """[draw, unit] position of the unit whose responses each takes, in keeping with the groupings.

    No response leaves its group of a grouping that the models read.

    Args:
        by_fold: Without groups, keep each response in its fold, and so keep the folds' balance.
    """
    strata = [each.codes for each in folds.groupings if each.is_predictor]
    strata.append(codes_of(folds.fold * (by_fold and not folds.ways)))
    return permuted_rows([way.codes for way in folds.ways], combined(*strata), rng, draws)
