"""Checks of a combiner."""

from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from timesift_core.contracts.combiner import Combiner, Members
from timesift_core.contracts.head import Head
from timesift_core.contracts.metric import score_cells
from timesift_core.contracts.sample import Sample
from timesift_core.data.arm_key import ArmKey
from timesift_core.data.arrays import Array, finite_mean
from timesift_core.data.errors import listed
from timesift_core.data.roles import only, take_roles
from timesift_core.procedures.ensembles import checked_blend
from timesift_core.procedures.stack import Stack
from timesift_core.registry.resolving import as_metric
from timesift_core.storage.archive import round_trip
from timesift_core.testing.failures import SampleCheck, blamed, close, require
from timesift_core.testing.planting import Data, heads_for, matrix, one_of_each, plantable, planted


def checks(*_: object) -> list[SampleCheck]:
    return [check_blend, check_same_blend, check_combines_each_row, check_state_storage]


class _Combined(NamedTuple):
    head: Head
    stack: Stack
    predictions: dict[ArmKey, Array]

    def output(self, rows: slice = slice(None)) -> Array:
        return self.stack.combine({name: p[rows] for name, p in self.predictions.items()})


def _members(data: Data, count: int) -> Members:
    """The truth mixed with ever more noise. Some responses are missing, unless they are classes."""
    rng = np.random.default_rng(0)
    y = data.y.copy()
    good = data.good
    if good is None:
        good = 0.8 * np.nan_to_num(y) + 0.2 * finite_mean(y, axis=0)
    shares = (0.2, 0.4, 0.9)[:count]
    layers = np.stack([(1 - each) * good + each * rng.permutation(good) for each in shares], -1)
    if y.shape[1] > 1 and data.head.kind != "class":
        y[::7, -1] = np.nan
    rows, columns = np.nonzero(~np.isnan(y))
    own = () if type(data.head).cost is Head.cost else data.head.roles
    roles = take_roles(only(data.roles, own), rows)

    def loss(weights: Array) -> tuple[float, Array]:
        costs, slopes = data.head.cost(y[rows, columns], layers[rows, columns] @ weights, **roles)
        return float(costs.mean()), slopes @ layers[rows, columns] / len(rows)

    def lead(weights: Array, other: Array) -> float:
        ours, theirs = (
            data.head.cost(y[rows, columns], layers[rows, columns] @ own, **roles)[0]
            for own in (weights, other)
        )
        saved = theirs - ours
        return float(saved.mean() * np.sqrt(len(saved)) / max(saved.std(), 1e-300))

    metric = as_metric(None, data.head)
    read = slice(None) if metric.scope == "all" else 0
    cell = np.flatnonzero(~np.isnan(y[:, 0]))[None]
    scored = take_roles(only(data.roles, metric.roles), cell)
    levels = [
        score_cells(metric, y[cell, read], layers[cell, read, at], scored)[0] for at in range(count)
    ]
    return Members(
        y=y,
        predictions=layers,
        levels=np.array(levels),
        metric=metric,
        head=data.head,
        loss=loss,
        even_loss=loss,
        lead=lead,
    )


def _each_kind(combiner: Combiner, sample: Sample, count: int = 3) -> Iterator[_Combined]:
    heads = one_of_each(
        head
        for head in heads_for(sample)
        if head.kind in combiner.kinds or not combiner.kinds
        if plantable(head) or sample.y is not None
    )
    require(heads, combiner, f"give a ts.Sample of one of its kinds, {listed(combiner.kinds)}.")
    for head in heads if sample.y is None else heads[:1]:
        members = _members(planted(head, sample, matrix(sample)), count)
        names = [ArmKey("week", f"member {at}") for at in range(count)]
        predictions = dict(zip(names, np.moveaxis(members.predictions.copy(), -1, 0)))
        with blamed(combiner, f"it fails on a {head.kind} response", "Mend that, or set `kinds`."):
            blend = checked_blend(combiner, members)
        weights = dict(zip(names, blend.weights.tolist()))
        stack = Stack(combiner, weights, blend.state, {}, head.kind == "class")
        yield _Combined(head, stack, predictions)


def check_blend(combiner: Combiner, sample: Sample) -> None:
    for combined in (*_each_kind(combiner, sample), *_each_kind(combiner, sample, count=1)):
        p = combined.output()
        low, high = combined.head.bounds
        advice = f"it leaves the range of a {combined.head.kind} prediction. Clip, or set `kinds`."
        require(low - 1e-9 <= p.min() and p.max() <= high + 1e-9, combiner, advice)


def check_same_blend(combiner: Combiner, sample: Sample) -> None:
    first, second = (next(_each_kind(combiner, sample)).output() for _ in range(2))
    require(np.array_equal(first, second), combiner, "two calls differ. Draw nothing at random.")


def check_combines_each_row(combiner: Combiner, sample: Sample) -> None:
    combined = next(_each_kind(combiner, sample))
    require(
        close(combined.output(slice(3, 6)), combined.output()[3:6]),
        combiner,
        "a unit's prediction depends on the units that come with it. Learn ranks and scales in "
        "`weigh`, and keep them in the blend's `state`.",
    )


def check_state_storage(combiner: Combiner, sample: Sample) -> None:
    combined = next(_each_kind(combiner, sample))
    advice = "Keep only arrays, numbers, text, bytes, lists and dicts in the blend's `state`."
    with blamed(combiner, "what it learnt cannot be saved and loaded", advice):
        stack = attrs.evolve(combined.stack, state=round_trip(combined.stack.state))
        same = np.array_equal(combined._replace(stack=stack).output(), combined.output())
    require(same, combiner, f"it combines differently once loaded. {advice}")
