"""Checks of a metric."""

from collections.abc import Iterator

import attrs
import numpy as np
from numpy.typing import ArrayLike

from timesift_core.contracts.metric import BatchMetric, Metric, merit, score_cells, suits
from timesift_core.contracts.sample import Sample
from timesift_core.data.arrays import Array, finite_mean
from timesift_core.data.roles import NULL, WEIGHTS, Roles, only, take_roles
from timesift_core.testing.failures import SampleCheck, blamed, require
from timesift_core.testing.planting import Data, heads_for, matrix, planted


def checks(metric: Metric, _: Sample) -> Iterator[SampleCheck]:
    if metric.higher_is_better is not None:
        yield check_direction
    yield from (check_bounds, check_ties, check_one_class, check_forms_agree)
    if WEIGHTS in metric.roles:
        yield check_unit_weights


@attrs.frozen(eq=False)
class _Cells:
    """[cell, unit] arrays; [cell, unit, variable] for a metric of all responses."""

    y: Array
    p: Array
    roles: Roles

    def __getitem__(self, index: slice | tuple[slice, Array]) -> _Cells:
        roles = {name: values[index] for name, values in self.roles.items()}
        return _Cells(self.y[index], self.p[index], roles)

    def scores(self, metric: Metric, **more: Array) -> Array:
        return score_cells(metric, self.y, self.p, {**self.roles, **more})

    def useless(self) -> _Cells:
        return attrs.evolve(self, p=np.random.default_rng(1).permutation(self.p, axis=1))


def _data(metric: Metric, sample: Sample) -> Data:
    heads = heads_for(sample)
    suited = [head for head in heads if suits(metric, head)]
    # The order of the losses' names puts presences first, then counts, and any number last.
    head = min(suited, key=lambda each: each.loss, default=None)
    head = head or next((each for each in heads if each.kind == "number"), heads[0])
    return planted(head, sample, matrix(sample, 720), metric.roles)


def _cells(metric: Metric, sample: Sample, count: int = 12, units: int = 60) -> _Cells:
    """Responses that the metric suits, with good predictions and the roles that always come."""
    data = _data(metric, sample)
    own = slice(None) if metric.scope == "all" else 0
    y = data.y[:, own]
    mean = np.broadcast_to(finite_mean(y, axis=0), y.shape)
    good = 0.8 * np.nan_to_num(y) + 0.2 * mean if data.good is None else data.good[:, own]
    roles = only(data.roles, metric.roles)
    if NULL in metric.roles and metric.scope != "cell":
        roles[NULL] = mean
    observed = np.flatnonzero(~np.isnan(data.y[:, 0]))
    rng = np.random.default_rng(0)
    rows = np.array([rng.permutation(observed)[:units] for _ in range(count)])
    return _Cells(y[rows], good[rows], take_roles(roles, rows))


def _same(a: ArrayLike, b: ArrayLike) -> bool:
    return np.allclose(a, b, rtol=1e-8, atol=1e-10, equal_nan=True)


def check_direction(metric: Metric, sample: Sample) -> None:
    cells = _cells(metric, sample)
    good = cells.scores(metric)
    useless = cells.useless().scores(metric)
    gains = merit(metric, good) - merit(metric, useless)
    gains = gains[np.isfinite(gains)]
    better, worse = (float(finite_mean(each)) for each in (good, useless))
    # A rate at the best cut, such as sensitivity, barely tells the two apart.
    require(
        gains.any() and gains.mean() > -2 * gains.std() / np.sqrt(len(gains)),
        metric,
        f"good predictions score {better:.3g} and useless ones {worse:.3g}, yet it declares "
        f"higher_is_better={metric.higher_is_better}. Turn that round, or declare None.",
    )


def check_bounds(metric: Metric, sample: Sample) -> None:
    cells = _cells(metric, sample)
    scores = np.r_[cells.scores(metric), cells.useless().scores(metric)]
    low, high = metric.bounds
    outside = scores[(scores < low - 1e-9) | (scores > high + 1e-9)]
    require(len(outside) == 0, metric, f"it scores {outside[:1]} outside `bounds`. Widen them.")


def check_ties(metric: Metric, sample: Sample) -> None:
    cell = _cells(metric, sample, count=1)
    y, p = (each[0].reshape(each.shape[1], -1)[:, 0] for each in (cell.y, cell.p))
    tied = attrs.evolve(cell, p=cell.p[:, np.where(p > np.median(p), p.argmax(), p.argmin())])
    rising = np.argsort(y)
    require(
        _same(tied[:, rising].scores(metric), tied[:, rising[::-1]].scores(metric)),
        metric,
        "its score depends on the order of units with tied predictions. Let ties enter together.",
    )


def check_one_class(metric: Metric, sample: Sample) -> None:
    cell = _cells(metric, sample, count=1)
    units = cell.y.shape[1]
    first = cell.y[0].reshape(units, -1)[:, 0]
    advice = "Return NaN where a cell of one class has no score."
    for unit in (first.argmin(), first.argmax()):
        with blamed(metric, "it raised an error", advice), np.errstate(all="ignore"):
            (score,) = attrs.evolve(cell, y=cell.y[:, [unit] * units]).scores(metric)
        require(not np.isinf(score), metric, f"it gave {score}. {advice}")


def check_forms_agree(metric: Metric, sample: Sample) -> None:
    cells = _cells(metric, sample, 3, 20)
    rows = range(len(cells.y))
    if BatchMetric in type(metric).__mro__ and cells.roles:
        singly = [cells[at : at + 1].scores(metric)[0] for at in rows]
    else:
        roles = [{name: values[at] for name, values in cells.roles.items()} for at in rows]
        singly = [metric.score(y, p, **own) for y, p, own in zip(cells.y, cells.p, roles)]
    require(_same(cells.scores(metric), singly), metric, "`batch` must give each row's `score`.")
    if cells.roles:  # the closed form is not asked then
        return
    units = np.arange(cells.y.shape[1])
    deleted = [cells[:1, units != at].scores(metric)[0] for at in units]
    advice = "`leave_one_out` must give the `score` with each unit deleted."
    require(_same(metric.leave_one_out(cells.y, cells.p)[0], deleted), metric, advice)


def check_unit_weights(metric: Metric, sample: Sample) -> None:
    cells = _cells(metric, sample, count=3).useless()
    cells.roles.pop(WEIGHTS, None)
    even = np.ones(cells.y.shape[:2])
    uneven = np.random.default_rng(0).uniform(0.2, 5, even.shape)
    with blamed(metric, "it fails without weights", "Give `weights` the default None."):
        plain = cells.scores(metric)
    advice = "weights of 1 change its score. They must equal no weights."
    require(_same(plain, cells.scores(metric, weights=even)), metric, advice)
    advice = "it declares the role 'weights' but ignores them. Use them, or remove the role."
    require(not _same(plain, cells.scores(metric, weights=uneven)), metric, advice)
