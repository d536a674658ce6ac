"""Scores a selection at cuts that each fold learnt from its own inner predictions."""

from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.metric import BatchMetric
from timesift_core.data.arrays import Array
from timesift_core.engine.cuts import Confusion, learn_cuts
from timesift_core.procedures.estimates import level_rows
from timesift_core.procedures.fold_choices import SELECTED, FoldChoices
from timesift_core.procedures.ladder import Ladder


@attrs.frozen
class InnerCut(BatchMetric):
    """The skill of calls that were already cut to 0 and 1."""

    name = "tss_inner_cut"
    higher_is_better = True
    bounds = (-1.0, 1.0)
    by_rank = False

    def batch(self, y: Array, p: Array) -> Array:
        return Confusion.at(y, p, 0.5).tss


class AtCuts(NamedTuple):
    thresholds: pd.DataFrame
    scores: Ladder
    estimate: pd.DataFrame


def score_at_inner_cuts(chosen: FoldChoices, rule: str) -> AtCuts:
    design = chosen.design
    by_fold = [
        learn_cuts(choice.ladder.design.y.values, choice.ladder.held_out[choice.arm.name], rule)
        for choice in chosen.choices
    ]
    calls = design.held_out(
        chosen.predictions[split.repeat] >= own for split, own in zip(design.splits, by_fold)
    )
    cuts = np.column_stack(by_fold)
    uncut = np.isnan(cuts)
    if design.scope_of(InnerCut()) != "cell":
        uncut = uncut.all(axis=1, keepdims=True)
    scores = np.where(uncut, np.nan, design.score(calls, InnerCut()))
    table = design.table(threshold=cuts).sort_values("fold", kind="stable", ignore_index=True)
    return AtCuts(
        thresholds=table[["fold", "variable", "threshold"]].assign(rule=rule),
        scores=Ladder(design, InnerCut(), {SELECTED: calls}, {SELECTED: scores}),
        estimate=pd.DataFrame(level_rows(design, calls, InnerCut(), scores)),
    )
