"""Checks of a metric."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from timesift_core.contracts.metric import Metric, merit, suits
from timesift_core.data.arrays import Array, finite_mean
from timesift_core.registry.resolving import all_heads
from timesift_core.testing.failures import Check, ConformanceError, require
from timesift_core.testing.samples import planted


def checks(metric: Metric) -> Iterator[Check]:
    if metric.higher_is_better is not None:
        yield check_direction
    yield from (check_bounds, check_ties, check_one_class, check_forms_agree)


def _loss_for(metric: Metric) -> str:
    """The loss whose planted responses the metric can score."""
    suited = [head for head in all_heads() if suits(metric, head)]
    if not suited:
        return "squared_error"
    head = min(suited, key=lambda each: each.loss)
    return head.loss if head.valid(planted(head.loss).y[:, 0]).all() else "poisson"


def _cells(metric: Metric, count: int = 12, units: int = 60) -> tuple[Array, Array, Array]:
    """[cell, unit] responses that the metric suits, with good and with useless predictions."""
    _, y, mean = planted(_loss_for(metric), count * units)
    useless = np.random.default_rng(1).permutation(mean[:, 0])
    return y[:, 0].reshape(count, -1), mean[:, 0].reshape(count, -1), useless.reshape(count, -1)


def _same(a: ArrayLike, b: ArrayLike) -> bool:
    return np.allclose(a, b, rtol=1e-8, atol=1e-10, equal_nan=True)


def check_direction(metric: Metric) -> None:
    y, good, useless = _cells(metric)
    better = float(finite_mean(metric.batch(y, good)))
    worse = float(finite_mean(metric.batch(y, useless)))
    require(
        merit(metric, better) > merit(metric, worse),
        metric,
        f"good predictions score {better:.3g} and useless ones {worse:.3g}, yet it declares "
        f"higher_is_better={metric.higher_is_better}. Turn that round, or declare None.",
    )


def check_bounds(metric: Metric) -> None:
    y, good, useless = _cells(metric)
    scores = np.r_[metric.batch(y, good), metric.batch(y, useless)]
    low, high = metric.bounds
    outside = scores[(scores < low - 1e-9) | (scores > high + 1e-9)]
    require(len(outside) == 0, metric, f"it scores {outside[:1]} outside `bounds`. Widen them.")


def check_ties(metric: Metric) -> None:
    y, p, _ = (each[0] for each in _cells(metric))
    tied = np.where(p > np.median(p), p.max(), p.min())
    rising = np.argsort(y)
    falling = rising[::-1]
    require(
        _same(metric.score(y[rising], tied[rising]), metric.score(y[falling], tied[falling])),
        metric,
        "its score depends on the order of units with tied predictions. Let ties enter together.",
    )


def check_one_class(metric: Metric) -> None:
    y, p, _ = (each[0] for each in _cells(metric))
    advice = "Return NaN where a cell of one class has no score."
    for value in (y.min(), y.max()):
        try:
            with np.errstate(all="ignore"):
                score = metric.score(np.full(len(y), value), p)
        except Exception as error:
            raise ConformanceError(f"{metric.name}: it raised {error!r}. {advice}") from error
        require(not np.isinf(score), metric, f"it gave {score}. {advice}")


def check_forms_agree(metric: Metric) -> None:
    y, p, _ = _cells(metric, 3, 20)
    singly = [metric.score(*cell) for cell in zip(y, p)]
    require(_same(metric.batch(y, p), singly), metric, "`batch` must give each row's `score`.")
    deleted = [metric.score(np.delete(y[0], at), np.delete(p[0], at)) for at in range(y.shape[1])]
    advice = "`leave_one_out` must give the `score` with each unit deleted."
    require(_same(metric.leave_one_out(y, p)[0], deleted), metric, advice)
