"""Checks of a response head."""

import numpy as np

from timesift_core.contracts.head import Head, activate
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError
from timesift_core.registry.resolving import as_metric
from timesift_core.testing.failures import Check, require


def checks(_: Head) -> list[Check]:
    return [check_default_metric, check_case_weights, check_scorable, check_activation]


def _accepted(head: Head) -> Array:
    values = np.r_[np.zeros(6), np.ones(3), np.arange(2, 12), np.linspace(-1.95, 1.95, 14)]
    valid = np.asarray(head.valid(values))
    usable = valid.shape == values.shape and valid.dtype == bool and valid.any()
    require(usable, head, "`valid` must return True or False for each value, and accept some.")
    return np.asarray(values[valid])


def check_default_metric(head: Head) -> None:
    try:
        directed = as_metric(None, head).higher_is_better is not None
    except TimesiftError:
        directed = False
    require(directed, head, "`default_metric` must name a registered metric that has a direction.")


def check_case_weights(head: Head) -> None:
    for y in (_accepted(head), _accepted(head)[:1]):
        with np.errstate(all="ignore"):
            weights = np.asarray(head.weights(y))
        usable = weights.shape == y.shape and np.isfinite(weights).all() and (weights > 0).all()
        require(
            usable, head, "`weights` must be finite and positive for every value, in one class too."
        )


def check_scorable(head: Head) -> None:
    y = _accepted(head)
    require(head.scorable(y, y), head, "`scorable` must accept a cell that varies on both sides.")
    empty = head.scorable(y, y[:0]) or head.scorable(y[:0], y)
    require(not empty, head, "`scorable` must refuse a cell with no unit on one side.")


def check_activation(head: Head) -> None:
    p = activate(head.activation, np.array([-9.0, 0, 9]))
    low, high = head.bounds
    require(
        head.clips or low <= p.min() <= p.max() <= high,
        head,
        f"the {head.activation} activation leaves `bounds`. Widen them, or set clips = True.",
    )
