"""Checks of a response head."""

from collections.abc import Iterator

import numpy as np

from timesift_core.contracts.head import CANONICAL, Head, activate, link, null_of
from timesift_core.contracts.sample import Sample
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError
from timesift_core.data.roles import Roles, only, take_roles
from timesift_core.registry.resolving import as_metric
from timesift_core.testing.failures import SampleCheck, require
from timesift_core.testing.planting import roles_for


def checks(head: Head, _: Sample) -> Iterator[SampleCheck]:
    yield from (check_default_metric, check_case_weights, check_scorable, check_activation)
    yield check_null
    if head.loss not in CANONICAL or type(head).cost is not Head.cost:
        yield check_cost_slope


def _observed(head: Head, sample: Sample) -> tuple[Array, Roles]:
    """One variable's valid values, with the head's roles."""
    if sample.y is None:
        values = np.r_[np.zeros(6), np.ones(3), np.arange(2, 12), np.linspace(-1.95, 1.95, 14)]
    else:
        values = np.asarray(sample.y, float)
        values = values.reshape(len(values), -1)[:, 0]
    rows = np.flatnonzero(~np.isnan(values))
    valid = np.asarray(head.valid(values[rows]))
    usable = valid.shape == rows.shape and valid.dtype == bool and valid.any()
    require(usable, head, "`valid` must return True or False for each value, and accept some.")
    own = sample if sample.y is not None else Sample()
    roles = only(roles_for(head.roles, own, len(values)), head.roles)
    return values[rows[valid]], take_roles(roles, rows[valid])


def _accepted(head: Head, sample: Sample) -> Array:
    return _observed(head, sample)[0]


def _cost(head: Head, y: Array, p: Array, roles: Roles) -> tuple[Array, Array]:
    return head.cost(y, p, **({} if type(head).cost is Head.cost else roles))


def check_default_metric(head: Head, _: Sample) -> None:
    try:
        directed = as_metric(None, head).higher_is_better is not None
    except TimesiftError:
        directed = False
    require(directed, head, "`default_metric` must name a registered metric that has a direction.")


def check_case_weights(head: Head, sample: Sample) -> None:
    for y in (_accepted(head, sample), _accepted(head, sample)[:1]):
        with np.errstate(all="ignore"):
            weights = np.asarray(head.weights(y))
        usable = weights.shape == y.shape and np.isfinite(weights).all() and (weights > 0).all()
        require(
            usable, head, "`weights` must be finite and positive for every value, in one class too."
        )


def check_scorable(head: Head, sample: Sample) -> None:
    y = _accepted(head, sample)
    require(head.scorable(y, y), head, "`scorable` must accept a cell that varies on both sides.")
    empty = head.scorable(y, y[:0]) or head.scorable(y[:0], y)
    require(not empty, head, "`scorable` must refuse a cell with no unit on one side.")


def check_activation(head: Head, _: Sample) -> None:
    p = activate(head.activation, np.array([-9.0, 0, 9]))
    low, high = head.bounds
    require(
        head.clips or low <= p.min() <= p.max() <= high,
        head,
        f"the {head.activation} activation leaves `bounds`. Widen them, or set clips = True.",
    )


def check_null(head: Head, sample: Sample) -> None:
    y, roles = _observed(head, sample)
    null = np.full(len(y), null_of(head, y, np.ones(len(y)), roles))
    low, high = head.bounds
    inside = np.isfinite(null[0]) and (head.clips or low <= null[0] <= high)
    require(inside, head, f"`null` gives {null[0]:g}. It must be finite and inside `bounds`.")
    if head.kind == "class":  # one class's cost has no minimum without the others
        return
    step = 0.3 * (y.std() if head.activation == "identity" else 1)
    least = _cost(head, y, null, roles)[0].sum()
    for move in (-step, step):
        other = activate(head.activation, link(head.activation, null) + move).clip(low, high)
        require(
            _cost(head, y, other, roles)[0].sum() >= least - 1e-6 * abs(least),
            head,
            f"the constant {other[0]:.3g} costs less than `null`, {null[0]:.3g}. Write a `null` "
            "that gives the constant of least cost.",
        )


def check_cost_slope(head: Head, sample: Sample) -> None:
    y, roles = _observed(head, sample)
    # Well inside the values' range and off the values themselves, where a cost may have a kink.
    share = np.random.default_rng(0).uniform(0.2, 0.8, len(y))
    p = y.min() + share * np.ptp(y)
    costs, slopes = _cost(head, y, p, roles)
    usable = np.shape(costs) == np.shape(slopes) == y.shape and np.isfinite([costs, slopes]).all()
    require(usable, head, "`cost` must give a finite loss and a finite slope for each unit.")
    step = 1e-5 * np.ptp(y)
    for at in range(min(len(y), 30)):
        move = step * (np.arange(len(y)) == at)
        above, below = (_cost(head, y, each, roles)[0].sum() for each in (p + move, p - move))
        measured = (above - below) / (2 * step)
        require(
            np.isclose(slopes[at], measured, rtol=1e-3, atol=1e-4 * np.abs(slopes).max()),
            head,
            f"at y={y[at]:.3g} and p={p[at]:.3g}, `cost` gives the slope {slopes[at]:.4g} but "
            f"changes by {measured:.4g}. Give the slope in the prediction, not in its link.",
        )
