"""How a prediction moves with one or two predictors."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import (
    Array,
    TimesiftError,
    TimesiftMatrix,
    check_choice,
    check_number,
    suggest,
)
from timesift_study.run.result import Run


@attrs.frozen
class _Predictor:
    """A channel in one bin or in all, or a static predictor."""

    name: str | None
    bin: Any = None

    @classmethod
    def of(cls, given: Any) -> "_Predictor":
        if isinstance(given, Mapping):
            return cls(given.get("channel"), given.get("bin"))
        return cls(given[1], given[0]) if isinstance(given, tuple) else cls(str(given))

    def columns(self, x: TimesiftMatrix) -> Array:
        """Its positions in the flat matrix; none if the matrix lacks it."""
        width, name = len(x.bins), self.name or (x.channels[0] if len(x.channels) == 1 else "")
        if name not in x.channels:
            own = [name in (each, each.partition("=")[0]) for each in x.static_names]
            return np.flatnonzero(own) + width * len(x.channels)
        bins = np.arange(width)
        if self.bin is not None:
            named = [at for at, label in enumerate(x.bins) if self.bin in (at, label, label[:10])]
            bins = np.array(named[:1], int)
        return bins + width * x.channels.index(name)

    def __str__(self) -> str:
        where = f"bin {self.bin}" if isinstance(self.bin, int) else self.bin
        return " in ".join(str(each) for each in (self.name, where) if each is not None)


def _sweep(
    predictor: _Predictor, matrices: Sequence[TimesiftMatrix], n: int
) -> tuple[Array, Array]:
    """The values to show, and the [value, column] numbers that stand for them."""
    observed = [x.flat()[:, predictor.columns(x)] for x in matrices]
    if not any(each.size for each in observed):
        x = matrices[0]
        names = (
            x.bins
            if predictor.bin is not None and predictor.name in (None, *x.channels)
            else (*x.channels, *x.static_names)
        )
        advice = suggest(predictor.bin or predictor.name, names)
        raise TimesiftError(f"There is no predictor {str(predictor)!r}. {advice}")
    if levels := [
        name.partition("=")[2]
        for name in matrices[0].static_names
        if name.startswith(f"{predictor.name}=")
    ]:
        return np.array(levels), np.eye(len(levels))
    pooled = np.concatenate([each.ravel() for each in observed])
    values = np.linspace(pooled.min(), pooled.max(), n)
    return values, values[:, None]


def response_curve(
    run: Run,
    arm: str | None = None,
    predictor: Any = None,
    with_: Any = None,
    fixed: str = "mean",
    n: int = 50,
) -> pd.DataFrame:
    """Move a predictor over its observed range, with all others held, under the all-target fit.

    Gives `variable`, `value` and `prediction`, and `value2` for a second predictor.

    Args:
        arm: A candidate, "selected" or "ensemble"; the ensemble if the run has one.
        predictor: A static predictor; a channel, which moves in every bin at once; or
            `{"bin": ..., "channel": ...}`, the bin given by its name, date or position.
        with_: A second predictor, for an `n` by `n` grid.
        fixed: Where the others are held: at their "mean", "median", "min" or "max".
    """
    if not isinstance(run, Run):
        raise TimesiftError("A response curve reads the fit on all targets, which only a run has.")
    check_choice("fixed", fixed, ("mean", "median", "min", "max"))
    check_number("n", n, 2, 500, whole=True)
    source = run.predictor(arm)
    matrices = {run.ladder.arms[name].grain: run.ladder.arms[name].x for name in source.members}
    given = (
        predictor if isinstance(predictor, list) else [predictor, with_][: 1 + (with_ is not None)]
    )
    if not 1 <= len(given) <= 2 or given[0] is None:
        raise TimesiftError("Name one or two predictors: channels, static columns, or bins.")
    moved = [_Predictor.of(each) for each in given]
    sweeps = [_sweep(each, list(matrices.values()), n) for each in moved]
    grid = np.indices([len(shown) for shown, _ in sweeps][::-1]).reshape(len(sweeps), -1)[::-1]

    def reference(x: TimesiftMatrix) -> TimesiftMatrix:
        table = np.tile(getattr(np, fixed)(x.flat(), axis=0), (grid.shape[1], 1))
        for each, (_, numbers), index in zip(moved, sweeps, grid):
            table[:, each.columns(x)] = numbers[index]
        record, static = np.split(table, [x.shape[1] * x.shape[2]], axis=1)
        values = record.reshape(len(table), x.shape[2], x.shape[1]).transpose(0, 2, 1)
        return attrs.evolve(
            x.take(0 * grid[0]), values=values, static=static if x.static_names else None
        )

    predicted = source.combine(
        source.members_on(run.models, {name: reference(x) for name, x in matrices.items()})
    )
    variables = run.ladder.design.y.variables
    swept = {
        name: np.tile(shown[index], len(variables))
        for name, (shown, _), index in zip(("value", "value2"), sweeps, grid)
    }
    table = pd.DataFrame(
        {
            "variable": np.repeat(variables, len(predicted)),
            **swept,
            "prediction": predicted.T.ravel(),
        }
    )
    table.attrs["predictors"] = [str(each) for each in moved]
    return table
