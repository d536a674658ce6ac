"""A procedure's held-out predictions, read under every metric that suits its head."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from timesift_core.contracts.metric import Metric
from timesift_core.data.arrays import Array
from timesift_core.data.errors import listed
from timesift_core.engine.design import Design
from timesift_core.engine.roles import wanted_roles
from timesift_core.procedures.influence import influence
from timesift_core.procedures.intervals import Interval, across_variables, shared_units
from timesift_core.registry.resolving import in_each_fold, metrics_for

Rows = list[dict[str, Any]]


def estimate_row(
    metric: str,
    kind: str,
    score: float,
    found: Interval,
    bounds: tuple[float, float] = (-np.inf, np.inf),
) -> dict[str, Any]:
    return {
        "metric": metric,
        "score": score,
        "center": found.center,
        "se": found.se,
        **found.limits(bounds),
        "n_variable": found.n_variable,
        "interval": kind,
        "note": "",
    }


def level_rows(
    design: Design, predictions: Array, metric: Metric, scores: Array | None = None
) -> Rows:
    """The level under both of the intervals that need no further fits."""
    scores = design.score(predictions, metric) if scores is None else scores
    shared = shared_units(scores, influence(design, predictions, metric, scores))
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
    if "nested_cv" in kinds:
        metrics = {name: in_each_fold(each) for name, each in metrics.items()}
    rows: Rows = []
    for name, metric in sorted(metrics.items()):
        if reason := _why_not(design, metric, probabilities, nested="nested_cv" in kinds):
            rows += _blank_rows(name, kinds, f"not read: {reason}")
            continue
        try:
            rows += read(metric)
        except Exception as error:
            if metric is main:
                raise
            rows += _blank_rows(name, kinds, f"failed: {error}")
    return pd.DataFrame(sorted(rows, key=lambda row: kinds.index(row["interval"])))


def _why_not(design: Design, metric: Metric, probabilities: bool, nested: bool) -> str | None:
    if metric.needs_probability and not probabilities:
        return "the predictions are suitabilities"
    if lacking := wanted_roles(design.head, metric, ()).keys() - design.y.roles.keys():
        return f"it needs the column {listed(lacking)}"
    if nested and metric.scope != "cell":
        return "it gives no score in each fold"
    return None


def _blank_rows(metric: str, kinds: tuple[str, ...], note: str) -> Rows:
    blank = dict.fromkeys(("score", "center", "se", "lower", "upper"), np.nan)
    return [
        {"metric": metric, **blank, "n_variable": 0, "interval": kind, "note": note}
        for kind in kinds
    ]


def estimate_table(
    design: Design, predictions: Array, main: Metric, probabilities: bool
) -> pd.DataFrame:
    """The level of [repeat, unit, variable] predictions under every metric that suits them."""
    kinds = ("shared_units", "variables")
    return under_every_metric(
        design, main, probabilities, kinds, lambda metric: level_rows(design, predictions, metric)
    )


def failure_lines(estimate: pd.DataFrame) -> list[str]:
    """A line for each side metric of an estimate that failed."""
    failed = estimate[estimate["note"].str.startswith("failed")].drop_duplicates("metric")
    return [f"side metric {name} {note}" for name, note in zip(failed["metric"], failed["note"])]
