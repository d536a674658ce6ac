"""How far each cell's score moves as units, or whole groups of them, are deleted."""

from collections.abc import Sequence

import attrs
import numpy as np

from timesift_core.contracts.metric import Metric
from timesift_core.data.arrays import Array, finite_mean, ratio
from timesift_core.data.groupings import codes_of, combined
from timesift_core.engine.cell_view import Batch, CellView
from timesift_core.engine.design import Design
from timesift_core.engine.jackknife import deletion_shifts

_MOST_SETS = 50
"""A larger fold is deleted in this many sets, which keeps the cost linear in its units."""


@attrs.frozen(eq=False)
class Influence:
    """`values[variable, set]`: scaled jackknife shifts of the cell in the set's `split`.

    Attributes:
        member: Where groups reach over several cells, a code that each group's sets share.
        present: [variable, set] whether the set holds an observation; None if all do.
        further: The same for each grouping that crosses this one.
    """

    values: Array
    split: Array
    repeats: int
    grouped: bool
    member: Array | None = None
    present: Array | None = None
    further: tuple[Influence, ...] = ()

    @property
    def ways(self) -> tuple[Influence, ...]:
        return self, *self.further

    def of_means(self, scored: Array) -> Array:
        """[variable, group] shifts of each variable's mean over its `scored` cells."""
        cells = scored.sum(axis=1, keepdims=True)
        shifts = np.nan_to_num(ratio(self.values * scored[:, self.split], cells))
        if self.member is None:
            return shifts
        return np.array([np.bincount(self.member, row) for row in shifts])

    def df(self, scored: Array) -> float:
        """The groups in the `scored` cells of one repeat, less the means that were taken off."""
        read = scored[:, self.split]
        sets = np.flatnonzero((read if self.present is None else read & self.present).any(axis=0))
        if self.member is None:
            free = len(sets) - len(np.unique(self.split[sets]))
        else:
            free = len(np.unique(self.member[sets])) - self.repeats
        return float(max(1, free / self.repeats))

    def se(self, scores: Array) -> float:
        """The jackknife's own standard error of the level of pooled scores."""
        scored = np.isfinite(scores)
        count = max(1, scored.any(axis=1).sum())
        squares = sum((way.of_means(scored).sum(axis=0) ** 2).sum() for way in self.ways)
        return float(np.sqrt(squares * self.repeats) / count)

    def of_variables(self, rows: slice) -> Influence:
        further = tuple(way.of_variables(rows) for way in self.further)
        present = None if self.present is None else self.present[rows]
        return attrs.evolve(self, values=self.values[rows], present=present, further=further)

    def scaled(self, by: Array) -> Influence:
        """With each variable's shifts multiplied by a number."""
        further = tuple(way.scaled(by) for way in self.further)
        return attrs.evolve(self, values=self.values * by[:, None], further=further)

    def __sub__(self, other: Influence) -> Influence:
        further = tuple(ours - theirs for ours, theirs in zip(self.further, other.further))
        return attrs.evolve(self, values=self.values - other.values, further=further)


def influence(design: Design, predictions: Array, metric: Metric, scores: Array) -> Influence:
    """Deletes units one by one, or whole groups of each of the crossed groupings."""
    view = design.view(metric)
    batches = list(view.batches(predictions, metric))
    by_repeat = [[way.codes for way in folds.ways] for folds in design.maps]
    ways: list[Sequence[Array] | None] = [*zip(*by_repeat)]
    first, *further = (
        _deleting(groups, view, batches, metric, scores, len(design.maps))
        for groups in ways or [None]
    )
    return attrs.evolve(first, further=tuple(further))


def _deleting(
    groups: Sequence[Array] | None,
    view: CellView,
    batches: Sequence[Batch],
    metric: Metric,
    scores: Array,
    repeats: int,
) -> Influence:
    """`groups` has each unit's group in each repeat; None deletes the units themselves."""
    members = [
        split.test if groups is None else groups[split.repeat][split.test] for split in view.splits
    ]
    spanning = groups is not None and _span_cells(view, members)
    if spanning:  # a group must fall into the same set in every cell
        members = [each % _MOST_SETS for each in members]
    numbered = [codes_of(each) % _MOST_SETS for each in members]
    shifts = [np.full((len(view.variables), sets.max() + 1), np.nan) for sets in numbered]
    for batch in batches:
        block = batch.block
        sets = numbered[block.split][np.searchsorted(view.splits[block.split].test, block.rows)]
        found = deletion_shifts(batch, metric, sets, scores[block.variables, block.split])
        held = np.unique(sets)
        shifts[block.split][block.variables[:, None], held] = found[:, held]
    counts = [each.shape[1] for each in shifts]
    values = np.hstack(list(map(_scaled, shifts)))
    present = ~np.isnan(values)
    return Influence(
        values=np.nan_to_num(values),
        present=None if present.all() else present,
        split=np.repeat(np.arange(len(counts)), counts),
        repeats=repeats,
        grouped=groups is not None,
        member=_groups_by_cell(view, members) if spanning else None,
    )


def _scaled(shifts: Array) -> Array:
    """One split's shifts, such that their squares add up to the jackknife's variance."""
    count = np.maximum(np.isfinite(shifts).sum(axis=1, keepdims=True), 1)
    return np.asarray((shifts - finite_mean(shifts, axis=1)[:, None]) * np.sqrt(1 - 1 / count))


def _groups_by_cell(view: CellView, members: Sequence[Array]) -> Array:
    """The groups that each split holds, one split after another. Repeats share no code."""
    groups = [np.unique(each) for each in members]
    repeat = np.repeat([split.repeat for split in view.splits], list(map(len, groups)))
    return combined(repeat, np.concatenate(groups))


def _span_cells(view: CellView, members: Sequence[Array]) -> bool:
    return bool(np.bincount(_groups_by_cell(view, members)).max() > 1)
