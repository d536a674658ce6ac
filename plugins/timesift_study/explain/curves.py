"""How a prediction moves with one or two predictors."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
lazy from scipy.special import stdtrit

from timesift_core.data import (
    Array,
    TimesiftError,
    TimesiftMatrix,
    check_choice,
    check_number,
    suggest,
)
from timesift_study.explain.fold_models import with_fold_models
from timesift_study.explain.parts import predictor_of
from timesift_study.run.predictor import Predictor
from timesift_study.run.result import Run

type InputLike = str | Mapping[str, str | int] | tuple[str | int, str]
"""A channel or a static predictor by name, a mapping of `bin` and `channel`, or that pair."""

_HELD_AT: dict[str, Any] = {"mean": np.mean, "median": np.median, "min": np.min, "max": np.max}


def response_curve(
    run: Run,
    arm: str | None = None,
    predictor: InputLike | list[InputLike] | None = None,
    with_: InputLike | None = None,
    fixed: str = "mean",
    n: int = 50,
    bands: bool = True,
) -> pd.DataFrame:
    """Move a predictor over the units' range, with all others held, under the all-target fit.

    Args:
        run: A finished run.
        arm: A candidate, "selected" or "ensemble"; the ensemble if the run has one.
        predictor: A static predictor; a channel, whose level moves in all bins at once; or
            `{"bin": ..., "channel": ...}`, the bin given by its name, date or position.
        with_: A second predictor, for an `n` by `n` grid.
        fixed: Where the others are held: at their "mean", "median", "min" or "max".
        n: How many values a numeric predictor takes.
        bands: Add a 95% band, from how much the folds' models differ. If the run kept none, they
            are fitted again, once.

    Returns:
        Rows of `variable`, `value`, `prediction`, `lower` and `upper`, with `value2` for a second
        predictor.

    Examples:
        >>> plots = pd.DataFrame({"height": np.arange(40.0), "fern": np.arange(40) >= 20})
        >>> run = ts.timesift(plots, y="fern", static="height", learners="tree", n_inner=None)
        >>> ts.response_curve(run, predictor="height", n=2, bands=False)
          variable  value  prediction
        0     fern    0.0         0.0
        1     fern   39.0         1.0
    """
    if not isinstance(run, Run):
        raise TimesiftError("A response curve reads the fit on all targets, which only a run has.")
    check_choice("fixed", fixed, _HELD_AT)
    check_number("n", n, 2, 500, whole=True)
    source = run.predictor(arm)
    matrices = list(source.trained_on.values())
    sweeps = _crossed([_sweep(each, matrices, n) for each in _inputs(predictor, with_)])
    swept = {grain: _swept_matrix(x, sweeps, fixed) for grain, x in source.trained_on.items()}
    predicted = source.combine(source.members_on(run.models, swept))

    variables = run.ladder.design.y.variables
    table = pd.DataFrame({"variable": np.repeat(variables, len(predicted))})
    for name, sweep in zip(("value", "value2"), sweeps):
        table[name] = np.tile(sweep.shown, len(variables))
    table["prediction"] = predicted.T.ravel()
    if bands:
        half = _half_width(with_fold_models(run, source), swept)
        for name, side in (("lower", -1), ("upper", 1)):
            table[name] = (predicted + side * half).clip(*run.ladder.design.head.bounds).T.ravel()
    table.attrs["variables"] = list(variables)
    table.attrs["predictors"] = [str(sweep.moved) for sweep in sweeps]
    return table


def _half_width(source: Predictor, matrices: Mapping[str, TimesiftMatrix]) -> Array:
    """The jackknife of the folds' models, each of which left out some of the units."""
    design = source.ladder.design
    by_fold = np.array([source.in_fold(split.label, matrices) for split in design.splits])
    kept = np.mean([len(split.train) for split in design.splits]) / len(design.y.units)
    blocks = max(2, round(1 / (1 - kept)))
    return np.asarray(stdtrit(blocks - 1, 0.975) * by_fold.std(axis=0) * np.sqrt(kept / (1 - kept)))


@attrs.frozen
class _Input:
    """A channel in one bin or in all, or a static predictor."""

    name: str | None
    bin: str | int | None = None

    @classmethod
    def of(cls, given: Any) -> _Input:
        if isinstance(given, Mapping):
            return cls(given.get("channel"), given.get("bin"))
        if isinstance(given, tuple):
            return cls(name=given[1], bin=given[0])
        return cls(str(given))

    def columns(self, x: TimesiftMatrix) -> Array:
        """Its positions in the flat matrix; none if the matrix lacks it."""
        name = self.name
        if not name and len(x.channels) == 1:
            name = x.channels[0]
        if name not in (*x.channels, *x.static_names) and x.sensors.count(str(name)) == 1:
            name = x.channels[x.sensors.index(str(name))]
        if name in x.channels:
            return self._bins(x) + len(x.bins) * x.channels.index(name)
        own = [name in (each, predictor_of(each)) for each in x.static_names]
        return np.flatnonzero(own) + len(x.bins) * len(x.channels)

    def _bins(self, x: TimesiftMatrix) -> Array:
        if self.bin is None:
            return np.arange(len(x.bins))
        named = [at for at, label in enumerate(x.bins) if self.bin in (at, label, label[:10])]
        return np.array(named[:1], int)

    def not_found_in(self, x: TimesiftMatrix) -> TimesiftError:
        wrong_bin = self.bin is not None and self.name in (None, *x.channels)
        options = x.bins if wrong_bin else (*x.channels, *x.static_names)
        advice = suggest(self.bin or self.name, options)
        return TimesiftError(f"There is no predictor {str(self)!r}. {advice}")

    def __str__(self) -> str:
        where = f"bin {self.bin}" if isinstance(self.bin, int) else self.bin
        return " in ".join(str(each) for each in (self.name, where) if each is not None)


@attrs.frozen(eq=False)
class _Sweep:
    """The values `shown` for an input, and the [value, column] `numbers` that stand for them."""

    moved: _Input
    shown: Array
    numbers: Array

    def take(self, rows: Array) -> _Sweep:
        return _Sweep(self.moved, self.shown[rows], self.numbers[rows])


def _inputs(predictor: InputLike | list[InputLike] | None, with_: InputLike | None) -> list[_Input]:
    given: Sequence[InputLike | None]
    if isinstance(predictor, list):
        given = predictor
    else:
        given = [predictor] if with_ is None else [predictor, with_]
    if len(given) not in (1, 2) or given[0] is None:
        raise TimesiftError("Name one or two predictors: channels, static columns, or bins.")
    return [_Input.of(each) for each in given]


def _sweep(moved: _Input, matrices: Sequence[TimesiftMatrix], n: int) -> _Sweep:
    """A categorical predictor's levels, or `n` values across the units' means of its columns."""
    own = [x.flat()[:, columns] for x in matrices if len(columns := moved.columns(x))]
    if not own:
        raise moved.not_found_in(matrices[0])
    observed = max(own, key=np.size).mean(axis=1)
    prefix = f"{moved.name}="
    levels = [
        name.removeprefix(prefix) for name in matrices[0].static_names if name.startswith(prefix)
    ]
    if levels:
        return _Sweep(moved, np.array(levels), np.eye(len(levels)))
    values = np.linspace(observed.min(), observed.max(), n)
    return _Sweep(moved, values, values[:, None])


def _crossed(sweeps: list[_Sweep]) -> list[_Sweep]:
    """The sweeps with a row for each combination of their values; the first moves fastest."""
    grids = np.meshgrid(*(np.arange(len(sweep.shown)) for sweep in sweeps))
    return [sweep.take(grid.ravel()) for sweep, grid in zip(sweeps, grids)]


def _swept_matrix(x: TimesiftMatrix, sweeps: list[_Sweep], fixed: str) -> TimesiftMatrix:
    """A made-up unit for each row of the sweeps, with every other column held."""
    count = len(sweeps[0].shown)
    table = np.tile(_HELD_AT[fixed](x.flat(), axis=0), (count, 1))
    for sweep in sweeps:
        columns = sweep.moved.columns(x)
        # A channel keeps its course through the bins: no unit has a flat year.
        is_level = sweep.numbers.shape[1] == 1 and len(columns) > 1
        course = table[0, columns] - table[0, columns].mean() if is_level else 0
        table[:, columns] = sweep.numbers + course
    _, n_bins, n_channels = x.shape
    record, static = np.split(table, [n_bins * n_channels], axis=1)
    return attrs.evolve(
        x.take(np.zeros(count, int)),
        values=record.reshape(count, n_channels, n_bins).transpose(0, 2, 1),
        static=static if x.static_names else None,
        roles={role: _held(values, count, fixed) for role, values in x.roles.items()},
    )


def _held(values: Array, count: int, fixed: str) -> Array:
    """A role such as the offset, held as the other columns are; a label at the commonest."""
    if values.dtype.kind == "f":
        typical = _HELD_AT[fixed](values, axis=0)
    else:
        labels, counts = np.unique(values, return_counts=True)
        typical = labels[counts.argmax()]
    return np.repeat([typical], count, axis=0)
