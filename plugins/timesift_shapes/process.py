"""`kernel`: a Gaussian process over the level and the shape of a record."""

from typing import Any

import attrs
import numpy as np

import timesift_core as ts
from timesift_shapes.blocks import Blocks
from timesift_shapes.calibration import calibrate, standardised
from timesift_shapes.covariance import Covariance, likeliest
from timesift_shapes.posterior import Pairs, Spectrum, whitening_of
from timesift_shapes.responses import KINDS, Responses, as_predictions, offset_of

_ROWS_AT_ONCE = 1024


@attrs.frozen(eq=False)
class Process:
    """A prediction on the link is `intercept + slope ×` the weighted covariances with the anchors.

    Attributes:
        anchors: [anchor, column] rows of the blocks' table, and `weights` [anchor, response].
        limits: [lowest / highest, response] of that sum. Counts and covers keep to the range that
            was calibrated, as their link would blow up anything beyond.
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
        pairs = task.splits(10) if task.groups is not None or task.outer else []
        to_anchors = np.vstack(list(batches))
        weights, held_out = _solved(to_anchors, chosen, covariance.noise, responses, z, pairs)

        limits = np.outer([-np.inf, np.inf], np.ones(len(unit)))
        if task.head.kind in ("count", "proportion"):
            limits = np.array([held_out.min(axis=0), held_out.max(axis=0)])
        tested = np.isin(np.arange(len(z)), [at for _, test in pairs for at in test])
        fitted = (to_anchors @ weights).clip(*limits)
        shift, slope = calibrate(responses, held_out, fitted, tested | (not pairs), unit)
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


def _solved(
    to_anchors: ts.Array,
    chosen: ts.Array,
    noise: float,
    responses: Responses,
    z: ts.Array,
    pairs: Pairs,
) -> tuple[ts.Array, ts.Array]:
    """`Spectrum.fit` for each pattern of missing values, from the [unit, anchor] covariances."""
    weights = np.zeros((len(chosen), z.shape[1]))
    held_out = np.zeros(z.shape)
    whitening = whitening_of(to_anchors[chosen]) if len(chosen) < len(z) else None
    table = to_anchors if whitening is None else to_anchors @ whitening
    for rows, columns in _observed_together(responses.observed):
        if whitening is None:
            anchors = rows
            spectrum = Spectrum.exact(table[np.ix_(rows, rows)], responses.weights[rows])
        else:
            anchors = np.arange(len(chosen))
            spectrum = Spectrum.through(table[rows], whitening, responses.weights[rows])
        cells = np.ix_(rows, columns)
        fitted = spectrum.fit(z[cells], noise, _among(pairs, rows))
        weights[np.ix_(anchors, columns)], held_out[cells] = fitted
    return weights, held_out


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
