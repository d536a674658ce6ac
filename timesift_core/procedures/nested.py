"""Nested cross-validation (Bates, Hastie and Tibshirani 2024), with a corrected centre's width."""

from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import attrs
import numpy as np

from timesift_core.contracts.metric import Metric
from timesift_core.data.arrays import Array, finite_mean, ratio
from timesift_core.data.errors import TimesiftError, check_choice, check_number
from timesift_core.data.folds import Folds, Split
from timesift_core.data.splits import redeal
from timesift_core.engine.design import Design
from timesift_core.engine.jackknife import deletion_shifts
from timesift_core.procedures.intervals import INTERVALS, Interval


@attrs.frozen(eq=False)
class Omission:
    """One fit of the whole procedure: without the folds at these positions of one map."""

    repeat: int
    omitted: tuple[int, ...]
    train: Array
    seed: int

    def besides(self, fold: int) -> list[int]:
        """The other omitted folds; the fold itself if it is the only one."""
        return [at for at in self.omitted if at != fold] or [fold]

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

    def __sub__(self, other: Terms) -> Terms:
        return Terms(self.scores - other.scores, self.shifts - other.shifts, self.fold)


def check_interval(interval: str, repeats: int) -> None:
    check_choice("interval", interval, INTERVALS)
    if repeats != 1 and interval != "nested_cv":
        raise TimesiftError(
            "`repeats` counts the fold maps of interval='nested_cv'. For repeated "
            f"cross-validation, give folds=ts.cv(repeats={repeats!r})."
        )


@attrs.frozen(eq=False, slots=False)
class Nesting:
    """The fits that a nested interval needs, and the cells that they are scored on."""

    design: Design
    maps: tuple[Folds, ...]
    seed: int

    @classmethod
    def of(cls, design: Design, metric: Metric, repeats: int, seed: int) -> Nesting:
        check_number("repeats", repeats, 1, whole=True)
        first = design.maps[0]
        if not first.is_partition or first.resplitter or design.scope_of(metric) != "cell":
            raise TimesiftError(
                "interval='nested_cv' needs a score in each fold, and folds that each train on all "
                "the others. Use the default interval for pooled scores and for other splits."
            )
        if first.v < 4 or len(design.maps) > 1:
            raise TimesiftError(
                "interval='nested_cv' needs one fold map of at least 4 folds. It draws further "
                "maps itself; set `repeats` for those."
            )
        more = (redeal(design.y, first, first.v, seed + 7919 * r) for r in range(2, repeats + 1))
        return cls(design, (first, *more), seed)

    @cached_property
    def omissions(self) -> list[Omission]:
        return [
            Omission(
                repeat,
                omitted,
                folds.train(*(folds.labels[at] for at in omitted)),
                self.seed + _seed_offset(repeat, omitted),
            )
            for repeat, folds in enumerate(self.maps)
            for size in (1, 2, 3)
            for omitted in combinations(range(folds.v), size)
        ]

    @cached_property
    def cells(self) -> Design:
        """A split for each omitted fold of each omission, labelled by the fold's position."""
        tests = [[folds.test(label) for label in folds.labels] for folds in self.maps]
        splits = [
            Split(index, at, each.train, tests[each.repeat][at])
            for index, each in enumerate(self.omissions)
            for at in each.omitted
        ]
        return attrs.evolve(self.design, own_splits=splits)

    @property
    def positions(self) -> Array:
        """[repeat, unit] position of each unit's fold."""
        return np.array([np.searchsorted(folds.labels, folds.fold) for folds in self.maps])

    def terms(self, predictions: Array, metric: Metric) -> Terms:
        """From the [omission, unit, variable] predictions of a procedure."""
        scores = self._scores(predictions, metric)
        return Terms(scores, self._shifts(predictions, metric), self.positions)

    def _scores(self, predictions: Array, metric: Metric) -> Array:
        folds = self.maps[0].v
        variables = len(self.design.y.variables)
        scores = np.full((len(self.maps), folds, folds, variables, folds), np.nan)
        for split, column in zip(self.cells.splits, self.cells.score(predictions, metric).T):
            omission = self.omissions[split.repeat]
            others = omission.besides(split.label)
            scores[omission.repeat, others[0], others[-1], :, split.label] = column
            scores[omission.repeat, others[-1], others[0], :, split.label] = column
        return scores

    def _shifts(self, predictions: Array, metric: Metric) -> Array:
        units, variables = self.design.y.values.shape
        shifts = np.zeros((len(self.maps), self.maps[0].v, variables, units))
        for batch in self.cells.view(metric).batches(predictions, metric):
            block = batch.block
            omission = self.omissions[block.repeat]
            if len(omission.omitted) < 3:
                (other,) = omission.besides(self.cells.splits[block.split].label)
                found = deletion_shifts(batch, metric, np.arange(len(block.rows)))
                shifts[omission.repeat, other, block.variables[:, None], block.rows] = found
        return shifts


def _seed_offset(repeat: int, omitted: tuple[int, ...]) -> int:
    """The first map's single folds get the seeds of the ordinary search, and so share its fits."""
    a, b, c = (*(at + 1 for at in omitted), 0, 0)[:3]
    if repeat == 0 and len(omitted) == 1:
        return a
    return 10007 * (repeat + 1) + 101 * a + b + 3001 * c


def _level(scores: Array, shifts: Array, fold: Array) -> tuple[float, Array]:
    """The level of [variable, fold] scores, and its change on deleting each unit."""
    scored = np.isfinite(scores)
    moved = finite_mean(ratio(shifts * scored[:, fold], scored.sum(axis=1, keepdims=True)), axis=0)
    return float(finite_mean(finite_mean(scores, axis=1))), moved


def _jackknife_variance(moved: Array) -> float:
    return float((len(moved) - 1) * moved.var())


class _FoldTerms(NamedTuple):
    """What one fold of one map adds.

    Attributes:
        outer: The fold's own level, and `noise` its jackknife variance.
        inner: The level of the other folds without it, and `moved` its change for each unit.
        corrected: `inner` less its bias, which is read one level of nesting deeper.
    """

    outer: float
    inner: float
    corrected: float
    noise: float
    moved: Array


def _fold_terms(scores: Array, shifts: Array, fold: Array, k: int) -> _FoldTerms:
    folds = len(scores)
    own = np.arange(folds) == k
    outer, outer_moved = _level(np.where(own, scores[k, k], np.nan), shifts[k], fold)
    inner, moved = _level(np.where(own, np.nan, scores[k, k]), shifts[k], fold)
    deeper = float(finite_mean(finite_mean(finite_mean(scores[k, ~own], axis=2), axis=1)))
    corrected = deeper - (1 + (folds - 3) / (folds - 1)) * (deeper - inner)
    return _FoldTerms(outer, inner, corrected, _jackknife_variance(outer_moved[fold == k]), moved)


def _width(mse: float, floor: float, folds: int) -> float:
    se = np.sqrt(np.maximum(0, mse * (folds - 1) / folds))
    return float(np.clip(se, floor, np.sqrt(folds) * floor) if np.isfinite(floor) else se)


def nested_interval(terms: Terms) -> tuple[Interval, dict[str, Any]]:
    """The interval around the bias-corrected centre, and the figures behind it."""
    repeats, folds = terms.scores.shape[:2]
    maps = zip(terms.scores, terms.shifts, terms.fold)
    every = (_fold_terms(*one_map, k) for one_map in maps for k in range(folds))
    defined = [each for each in every if np.isfinite(each.outer + each.inner)]
    undefined = _FoldTerms(np.nan, np.nan, np.nan, np.nan, np.array(np.nan))
    outer, inner, corrected, noise, moved = map(np.array, zip(*defined or [undefined]))

    each = np.arange(folds)
    ordinary = terms.scores[0, each, each, :, each].T
    fold = terms.fold[0]
    plain, plain_moved = _level(ordinary, terms.shifts[0, fold, :, np.arange(len(fold))].T, fold)
    a = (folds - 2) / folds
    bias = (1 + a) * (inner.mean() - plain)
    mse_ncv = ((inner - outer) ** 2).mean() - noise.mean()
    mse_center = float(finite_mean((corrected - outer) ** 2) - noise.mean())
    naive = np.sqrt(_jackknife_variance(plain_moved))
    naive_center = np.sqrt(_jackknife_variance((1 + a) * plain_moved - a * moved.mean(axis=0)))

    found = Interval(
        center=inner.mean() - bias,
        se=_width(mse_center, naive_center, folds),
        df=np.inf,
        n_variable=int(np.isfinite(ordinary).any(axis=1).sum()),
    )
    return found, {
        "score": plain,
        "bias": bias,
        "err_ncv": inner.mean(),
        "mse_ncv": mse_ncv,
        "mse_center": mse_center,
        "se_bates": _width(mse_ncv, naive, folds),
        "se_naive": naive,
        "se_naive_center": naive_center,
        "repeats": repeats,
        "folds": folds,
    }
