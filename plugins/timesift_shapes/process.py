"""`kernel`: a Gaussian process over the level and the shape of a record."""

from typing import Any

import attrs
import numpy as np

import timesift_core as ts
from timesift_shapes.blocks import Blocks
from timesift_shapes.calibration import calibrate, standardised
from timesift_shapes.covariance import Covariance, likeliest
from timesift_shapes.posterior import Pairs, Spectrum
from timesift_shapes.responses import KINDS, Responses, as_predictions, offset_of

_ROWS_AT_ONCE = 1024


@attrs.frozen(eq=False)
class Process:
    """A prediction on the link is `intercept + slope ×` the weighted covariances with the anchors.

    Attributes:
        anchors: [anchor, column] rows of the blocks' table, and `weights` [anchor, response].
        limits: [lowest / highest, response] of that sum; finite where the link could explode.
    """

    blocks: Blocks
    covariance: Covariance
    anchors: ts.Array
    weights: ts.Array
    limits: ts.Array
    intercept: ts.Array
    slope: ts.Array
    activation: str
    classes: bool
    bounds: ts.Array

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        anchors = self.anchors.astype(float)
        sums = [
            self.covariance.between(self.blocks, rows, anchors) @ self.weights
            for rows in _in_batches(self.blocks.table(x))
        ]
        eta = self.intercept + self.slope * np.vstack(sums).clip(*self.limits) + offset_of(x)
        if self.classes:
            eta = eta.clip(-500, 500)
        return as_predictions(ts.activate(self.activation, eta), self.classes, self.bounds)


def _in_batches(table: ts.Array) -> list[ts.Array]:
    return np.split(table, range(_ROWS_AT_ONCE, len(table), _ROWS_AT_ONCE))


@attrs.frozen(kw_only=True)
class kernel(ts.BaseLearner):
    """A Gaussian process whose covariance all responses share.

    It weighs blocks of columns by their evidence: each channel's level, its means at several
    resolutions and in each quarter, its differences and its quantiles, and each static predictor.

    Args:
        spatial: Add a smooth field over the run's `coords`, with its own range along each axis.
        anchors: With more units than this, so many random ones stand for all.
        steps: The most steps in the search for the blocks' weights.
    """

    name = "kernel"
    kinds = KINDS
    losses = ts.ANY_LOSS
    multi = "joint"
    weighted = True
    balances = False
    masks_missing = True
    releases_gil = True
    gives_way = True
    model = Process

    spatial: bool = ts.setting(False, among=(True, False))
    anchors: int = ts.setting(1000, 10, 10_000)
    steps: int = ts.setting(15, 0, 1000)

    @property
    def roles(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("offset", "coords") if self.spatial else ("offset",)

    def fit(self, task: ts.Training) -> Process:
        rng = np.random.default_rng(task.seed)
        responses = Responses.of(task)
        blocks, table = Blocks.of(task.x)
        table = table.astype(np.float32).astype(float)  # as the anchors are kept
        z, unit = standardised(responses)
        covariance = likeliest(blocks, table, z[:, unit > 0], responses.weights, self.steps, rng)

        chosen = np.sort(rng.permutation(len(table))[: self.anchors])
        batches = (covariance.between(blocks, rows, table[chosen]) for rows in _in_batches(table))
        to_units = np.vstack(list(batches))
        pairs = task.splits(10) if task.groups is not None or task.outer else []
        weights = np.zeros((len(chosen), z.shape[1]))
        held_out = np.full(z.shape, np.nan)
        for rows, columns in _observed_together(responses.observed):
            own_weights = responses.weights[rows]
            if len(chosen) == len(table):
                anchors = rows
                spectrum = Spectrum.exact(to_units[np.ix_(rows, rows)], own_weights)
            else:
                anchors = np.arange(len(chosen))
                spectrum = Spectrum.through(to_units[rows], to_units[chosen], own_weights)
            cells = np.ix_(rows, columns)
            fitted = spectrum.fit(z[cells], covariance.noise, _among(pairs, rows))
            weights[np.ix_(anchors, columns)], held_out[cells] = fitted

        reach = 1.5 if responses.activation == "exp" else np.inf
        limits = reach * np.array([z.min(axis=0) - 1e-9, z.max(axis=0) + 1e-9])
        shift, slope = calibrate(responses, held_out.clip(*limits), unit)
        return Process(
            blocks=blocks,
            covariance=covariance,
            anchors=table[chosen].astype(np.float32),
            weights=weights,
            limits=limits,
            intercept=responses.intercept + shift,
            slope=slope,
            activation=responses.activation,
            classes=task.head.kind == "class",
            bounds=np.array(task.head.bounds),
        )

    def dump(self, model: Process) -> dict[str, Any]:
        return attrs.asdict(model)

    def load(self, state: dict[str, Any]) -> Process:
        parts: dict[str, Any] = {
            "blocks": Blocks(**state["blocks"]),
            "covariance": Covariance(**state["covariance"]),
        }
        return Process(**state | parts)


def _observed_together(observed: ts.Array) -> list[tuple[ts.Array, ts.Array]]:
    """The rows and the responses of each pattern of missing values."""
    patterns: dict[bytes, list[int]] = {}
    for at in np.flatnonzero(observed.any(axis=0)).tolist():
        patterns.setdefault(observed[:, at].tobytes(), []).append(at)
    return [(np.flatnonzero(observed[:, own[0]]), np.array(own)) for own in patterns.values()]


def _among(pairs: Pairs, rows: ts.Array) -> Pairs:
    """The pairs as positions in `rows`."""
    return [
        (np.flatnonzero(np.isin(rows, train)), np.flatnonzero(np.isin(rows, test)))
        for train, test in pairs
    ]
