"""The window learner."""

import math
from typing import Any

import attrs
import numpy as np

import timesift_core as ts
from timesift_linear.candidates import CLIP, Candidates
from timesift_linear.dependence import random_effects
from timesift_linear.evidence import Search
from timesift_linear.findings import Finding, find_windows
from timesift_linear.grid import LINEAR, Grid, grid_for
from timesift_linear.stored_windows import with_findings

MOST_BINS = 1500
"""A longer record is first averaged over runs of adjacent bins."""
_MOST_CURVES = 12


def _pool_size(x: ts.TimesiftMatrix) -> int:
    return math.ceil(len(x.bins) / MOST_BINS)


def _pooled(x: ts.TimesiftMatrix) -> ts.TimesiftMatrix:
    """The matrix, its bins pooled if there are too many."""
    pool = _pool_size(x)
    if pool == 1:
        return x
    starts = np.arange(0, len(x.bins), pool)
    sizes = np.diff([*starts, len(x.bins)])
    means = np.add.reduceat(x.values, starts, axis=1) / sizes[:, None]
    return attrs.evolve(x, values=means, bins=x.bins[::pool])


@attrs.frozen(eq=False)
class WindowModel:
    """The posterior mean predictor, and a summary of where each response's windows lie.

    Attributes:
        linear: [column, response] weights on the centred flat matrix.
        curves: [column, term] weights of the terms that are squared, and `curved` their
            [term, response] coefficients.
        findings: Each response's windows; None in a fold, whose model only has to predict.
        pool: How many bins were averaged into each one that was searched.
        covariates: The names of the static predictors, and `groupings` of the random effects.
    """

    activation: str
    centre: ts.Array
    intercept: ts.Array
    linear: ts.Array
    curves: ts.Array
    curved: ts.Array
    bin_days: float
    findings: list[Finding] | None = None
    pool: int = 1
    bin_lags: ts.Array | None = None
    sensors: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    groupings: tuple[str, ...] = ()

    def linear_predictor(self, x: ts.TimesiftMatrix) -> ts.Array:
        centred = _pooled(x).flat() - self.centre
        squares = np.minimum((centred @ self.curves) ** 2, CLIP**2)
        offset = np.reshape(x.roles.get("offset", 0.0), (-1, 1))
        return np.asarray(self.intercept + offset + centred @ self.linear + squares @ self.curved)

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        return ts.activate(self.activation, self.linear_predictor(x))


@attrs.frozen(kw_only=True)
class window(ts.BaseLearner):
    """Averages over time windows of every position, length and shape, each by its evidence.

    Give it a fine grain. `window_profile` reads the windows off its fit on all units.

    Args:
        windows: The most windows that one response may have.
        curved: Also consider responses that peak or dip at a middling value.
    """

    name = "window"
    kinds = ("binary", "proportion", "count", "number")
    reads = "sequence"
    multi = "joint"
    roles = ("offset",)
    weighted = True
    masks_missing = True
    releases_gil = True
    model = WindowModel

    windows: int = ts.setting(6, 1, 20)
    curved: bool = ts.setting(True, among=(True, False))

    def fit(self, task: ts.Training) -> WindowModel:
        pooled = _pooled(task.x)
        table = pooled.flat()
        centre = table.mean(axis=0)
        _, bins, channels = pooled.shape
        model = self._predictor(task, table - centre, centre, grid_for(bins, channels, self.curved))
        if not task.final:
            return model
        x = task.x
        grid = grid_for(bins, channels, self.curved, plain=True)
        record = (table - centre)[:, : grid.width]
        return attrs.evolve(
            model,
            findings=find_windows(task, Candidates.of(record, grid), pooled.values, self.windows),
            pool=_pool_size(x),
            bin_lags=x.bin_lags,
            sensors=x.sensors,
            covariates=tuple(dict.fromkeys(name.partition("=")[0] for name in x.static_names)),
            groupings=tuple(random_effects(task)),
        )

    def _predictor(
        self, task: ts.Training, centred: ts.Array, centre: ts.Array, grid: Grid
    ) -> WindowModel:
        x = task.x
        candidates = Candidates.of(centred, grid)
        search = Search(candidates, task, self.windows)
        amounts = search.amounts.sum(axis=0)
        linear = np.array([candidates.direction(each * ~grid.curved) for each in amounts])
        curves, curved = _curved_terms(candidates, amounts)
        model = WindowModel(
            activation=search.activation,
            centre=centre,
            intercept=np.zeros(len(amounts)),
            linear=(linear + search.slopes @ candidates.loadings).T,
            curves=curves,
            curved=curved,
            bin_days=np.nan if x.bin_days is None else float(np.median(x.bin_days)),
        )
        return attrs.evolve(model, intercept=search.intercepts(model.linear_predictor(x).T).ravel())

    def load(self, state: dict[str, Any]) -> WindowModel:
        return WindowModel(**with_findings(state))


def _curved_terms(candidates: Candidates, amounts: ts.Array) -> tuple[ts.Array, ts.Array]:
    """`curves` and `curved` of the model: the squared windows that weigh most with any response."""
    form = candidates.grid.form
    sizes = np.where(form == LINEAR, 0, np.abs(amounts))
    sizes[sizes <= 0.002 * np.abs(amounts).sum(axis=1, keepdims=True)] = 0
    kept: set[int] = set()
    for size in sizes:
        present = np.flatnonzero(size)
        kept.update(present[np.argsort(-size[present], kind="stable")][:_MOST_CURVES])
    terms = sorted(kept)
    curves = np.empty((len(terms), candidates.loadings.shape[1]))
    for curve, term in zip(curves, terms):
        curve[:] = candidates.direction(np.arange(len(form)) == term)
    return curves.T, (amounts[:, terms] / candidates.square_sd[terms]).T
