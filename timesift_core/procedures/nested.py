"""Nested cross-validation (Bates, Hastie and Tibshirani 2024), with a corrected centre's width."""

from functools import cached_property
from itertools import combinations
from typing import Any

import attrs
import numpy as np

from timesift_core.contracts.metric import Metric
from timesift_core.data.arrays import Array, finite_mean, ratio
from timesift_core.data.errors import TimesiftError, check_number
from timesift_core.data.folds import Folds
from timesift_core.engine.dealing import redeal
from timesift_core.engine.jackknife import deletion_shifts
from timesift_core.engine.scoring import Design, Split
from timesift_core.procedures.intervals import Interval


@attrs.frozen(eq=False)
class Omission:
    """One fit of the whole procedure: without the folds at these positions of one map."""

    repeat: int
    omitted: tuple[int, ...]
    train: Array
    seed: int

    @property
    def place(self) -> str:
        folds = ", ".join(str(at + 1) for at in self.omitted)
        return f"without folds {folds} of nested map {self.repeat + 1}"


@attrs.frozen(eq=False)
class Terms:
    """Everything a nested interval is made of, so that two arms' can be subtracted.

    Attributes:
        scores: [repeat, k, j, variable, l] for fold l, predicted without folds k, j and l.
        shifts: [repeat, k, variable, unit] change in the unit's own cell on deleting it,
            predicted without its fold and fold k.
        fold: [repeat, unit] position of each unit's fold.
    """

    scores: Array
    shifts: Array
    fold: Array

    def __sub__(self, other: "Terms") -> "Terms":
        return Terms(self.scores - other.scores, self.shifts - other.shifts, self.fold)


@attrs.frozen(eq=False, slots=False)
class Nesting:
    """The fits that a nested interval needs, and the cells that they are scored on."""

    design: Design
    maps: tuple[Folds, ...]
    seed: int

    @classmethod
    def of(cls, design: Design, repeats: int, seed: int) -> "Nesting":
        check_number("repeats", repeats, 1, whole=True)
        first = design.maps[0]
        if first.v < 4 or len(design.maps) > 1:
            raise TimesiftError(
                "interval='nested_cv' needs one fold map of at least 4 folds. It draws further "
                "maps itself; set `repeats` for those."
            )
        more = (redeal(design.y, first, first.v, seed + 7919 * r) for r in range(2, repeats + 1))
        return cls(design, (first, *more), seed)

    @cached_property
    def omissions(self) -> list[Omission]:
        found = []
        for repeat, folds in enumerate(self.maps):
            for size in (1, 2, 3):
                for omitted in combinations(range(folds.v), size):
                    a, b, c = (*(at + 1 for at in omitted), 0, 0)[:3]
                    ordinary = repeat == 0 and size == 1
                    offset = a if ordinary else 10007 * (repeat + 1) + 101 * a + b + 3001 * c
                    train = folds.train(*(folds.labels[at] for at in omitted))
                    found.append(Omission(repeat, omitted, train, self.seed + offset))
        return found

    @cached_property
    def cells(self) -> Design:
        """A split for each omitted fold of each omission, labelled by the fold's position."""
        splits = [
            Split(
                index,
                at,
                each.train,
                self.maps[each.repeat].test(self.maps[each.repeat].labels[at]),
            )
            for index, each in enumerate(self.omissions)
            for at in each.omitted
        ]
        return attrs.evolve(self.design, own_splits=splits)

    def terms(self, predictions: Array, metric: Metric) -> Terms:
        """From the [omission, unit, variable] predictions of a procedure."""
        cells, folds, (units, variables) = self.cells, self.maps[0].v, self.design.y.values.shape
        scores = np.full((len(self.maps), folds, folds, variables, folds), np.nan)
        shifts = np.zeros((len(self.maps), folds, variables, units))
        for split, column in zip(cells.splits, cells.score(predictions, metric).T):
            omission, own = self.omissions[split.repeat], split.label
            others = [at for at in omission.omitted if at != own] or [own]
            k, j = others[0], others[-1]
            scores[omission.repeat, k, j, :, own] = scores[omission.repeat, j, k, :, own] = column
        for block in cells.blocks:
            omission, own = self.omissions[block.repeat], cells.splits[block.split].label
            if len(omission.omitted) < 3:
                k = next((at for at in omission.omitted if at != own), own)
                found = deletion_shifts(
                    cells, block, predictions, metric, np.arange(len(block.rows))
                )
                shifts[omission.repeat, k, block.variables[:, None], block.rows] = found
        fold = np.array([np.searchsorted(each.labels, each.fold) for each in self.maps])
        return Terms(scores, shifts, fold)


def _level(scores: Array, shifts: Array, fold: Array) -> tuple[float, Array]:
    """The level of [variable, fold] scores, and its change on deleting each unit."""
    scored = np.isfinite(scores)
    moved = finite_mean(ratio(shifts * scored[:, fold], scored.sum(axis=1, keepdims=True)), axis=0)
    return float(finite_mean(finite_mean(scores, axis=1))), moved


def _jackknife_variance(moved: Array) -> float:
    return float((len(moved) - 1) * moved.var())


def nested_interval(terms: Terms) -> tuple[Interval, dict[str, Any]]:
    """The interval around the bias-corrected centre, and the figures behind it."""
    repeats, folds, _, _, _ = terms.scores.shape
    each, a = np.arange(folds), (folds - 2) / folds
    rows, inner_moved = [], []
    for scores, shifts, fold in zip(terms.scores, terms.shifts, terms.fold):
        for k in each:
            only = np.where(each == k, 0, np.nan)
            outer, outer_moved = _level(scores[k, k] + only, shifts[k], fold)
            inner, moved = _level(np.where(each == k, np.nan, scores[k, k]), shifts[k], fold)
            deeper = finite_mean(finite_mean(finite_mean(scores[k, each != k], axis=2), axis=1))
            if np.isfinite(outer + inner):
                corrected = deeper - (1 + (folds - 3) / (folds - 1)) * (deeper - inner)
                rows.append((outer, inner, corrected, _jackknife_variance(outer_moved[fold == k])))
                inner_moved.append(moved)
    first, fold = terms.scores[0, each, each, :, each].T, terms.fold[0]
    plain, plain_moved = _level(first, terms.shifts[0, fold, :, np.arange(len(fold))].T, fold)
    outer_k, inner_k, corrected_k, noise = np.array(rows).T if rows else np.full((4, 1), np.nan)
    center_moved = (1 + a) * plain_moved - a * (np.mean(inner_moved, axis=0) if rows else np.nan)
    bias = (1 + a) * (inner_k.mean() - plain)
    mse_ncv = ((inner_k - outer_k) ** 2).mean() - noise.mean()
    mse_center = finite_mean((corrected_k - outer_k) ** 2) - noise.mean()
    naive, naive_center = (np.sqrt(_jackknife_variance(m)) for m in (plain_moved, center_moved))

    def width(mse: Any, floor: float) -> float:
        se = np.sqrt(np.maximum(0, mse * (folds - 1) / folds))
        return float(np.clip(se, floor, np.sqrt(folds) * floor) if np.isfinite(floor) else se)

    count = int(np.isfinite(first).any(axis=1).sum())
    return Interval(inner_k.mean() - bias, width(mse_center, naive_center), np.inf, count), {
        "score": plain,
        "bias": bias,
        "err_ncv": inner_k.mean(),
        "mse_ncv": mse_ncv,
        "mse_center": float(mse_center),
        "se_bates": width(mse_ncv, naive),
        "se_naive": naive,
        "se_naive_center": naive_center,
        "repeats": repeats,
        "folds": folds,
    }
