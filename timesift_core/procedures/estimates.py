"""A procedure's held-out predictions, read under every metric that suits its head."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from timesift_core.contracts.metric import Metric
from timesift_core.data.arrays import Array
from timesift_core.engine.scoring import Design
from timesift_core.procedures.intervals import (
    across_variables,
    estimate_row,
    influence,
    shared_units,
)
from timesift_core.registry.lookup import metrics_for

Rows = list[dict[str, Any]]


def level_rows(
    design: Design, predictions: Array, metric: Metric, scores: Array | None = None
) -> Rows:
    """The level under both of the intervals that need no further fits."""
    scores = design.score(predictions, metric) if scores is None else scores
    shared = shared_units(scores, influence(design, predictions, metric))
    return [
        estimate_row(metric.name, "shared_units", shared.center, shared, bounds=metric.bounds),
        estimate_row(metric.name, "variables", shared.center, across_variables(scores)),
    ]


def under_every_metric(
    design: Design,
    main: Metric,
    probabilities: bool,
    kinds: tuple[str, ...],
    read: Callable[[Metric], Rows],
) -> pd.DataFrame:
    """Rows by interval kind, then metric. A side metric that fails is noted, and stops nothing."""
    metrics = {each.name: each for each in (*metrics_for(design.head), main)}
    rows: Rows = []
    for name, metric in sorted(metrics.items()):
        note = "not read: the predictions are suitabilities"
        if probabilities or not metric.needs_probability:
            try:
                rows += read(metric)
                continue
            except Exception as error:
                if metric is main:
                    raise
                note = f"failed: {error}"
        blank = dict.fromkeys(("score", "center", "se", "lower", "upper"), np.nan)
        rows += [
            {"metric": name, **blank, "n_variable": 0, "interval": kind, "note": note}
            for kind in kinds
        ]
    return pd.DataFrame(sorted(rows, key=lambda row: kinds.index(row["interval"])))


def estimate_table(
    design: Design, predictions: Array, main: Metric, probabilities: bool
) -> pd.DataFrame:
    kinds = ("shared_units", "variables")
    return under_every_metric(
        design, main, probabilities, kinds, lambda metric: level_rows(design, predictions, metric)
    )


def failure_lines(estimate: pd.DataFrame) -> list[str]:
    failed = estimate[estimate["note"].str.startswith("failed")].drop_duplicates("metric")
    return [f"side metric {name} {note}" for name, note in zip(failed["metric"], failed["note"])]
