"""A task that a learner or a transform accepts, with new units to try its fit on."""

import copy
from typing import Any

import attrs
import numpy as np

from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import Learner, Training, can_fit
from timesift_core.contracts.sample import Sample
from timesift_core.contracts.transform import Transform
from timesift_core.data.arrays import Array
from timesift_core.data.errors import listed
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.engine.parts import fits_apart
from timesift_core.engine.pipelines import Step
from timesift_core.registry.kinds import TRANSFORM, declared_kind
from timesift_core.testing.failures import ConformanceError, require
from timesift_core.testing.planting import Data, heads_for, matrix, one_of_each, plantable, planted

_SHAPES = ((6, 1), (6, 3), (52, 1), (52, 3), (1, 1), (1, 3))
"""The bins and channels to offer, in turn, to a learner that objects."""


@attrs.frozen(eq=False)
class Trial:
    """`task` is as the plugin gets it."""

    plugin: Any
    task: Training
    new: TimesiftMatrix

    def output(self, model: Any, rows: Array | None = None) -> Array:
        """What a fit gives for the new units, or for some of them."""
        x = self.new if rows is None else self.new.take(rows)
        if declared_kind(self.plugin) is TRANSFORM:
            return Step(self.plugin, model).apply(x).flat()
        return np.asarray(model.predict(x), float)

    def run(self, **changes: Any) -> Array:
        """The output of a fit to a copy of the task, with these changes."""
        own = Trial(self.plugin, *copy.deepcopy((attrs.evolve(self.task, **changes), self.new)))
        return own.output(self.plugin.fit(own.task))


def fitted_heads(learner: Learner, sample: Sample) -> list[Head]:
    """A head for each kind and loss that the learner declares. A sample's `y` has one alone."""
    heads = one_of_each(
        head
        for head in heads_for(sample)
        if can_fit(learner, head)
        # Another pack's new kind is no reason to ask this learner for a sample.
        if plantable(head) or head.kind in learner.kinds or sample.y is not None
    )
    require(
        heads,
        learner,
        f"no response of the kinds {listed(learner.kinds)} has a loss that it declares. Register "
        "one, give it as a sample's `response`, or mend `kinds` and `losses`.",
    )
    return heads if sample.y is None else heads[:1]


def _accepted_matrix(learner: Learner, sample: Sample) -> TimesiftMatrix:
    offers = [matrix(sample, bins=bins, channels=channels) for bins, channels in _SHAPES]
    for x in offers:
        if not learner.objection(x):
            return x
    raise ConformanceError(
        f"{learner.name}: it objects to every matrix on offer ({learner.objection(offers[0])}). "
        "Give one that it accepts, as ts.Sample(x=...)."
    )


def data_for(learner: Learner, sample: Sample, head: Head) -> Data:
    """With as many responses as one call of `fit` gets."""
    data = planted(head, sample, _accepted_matrix(learner, sample), learner.roles)
    if fits_apart(learner, head):
        good = None if data.good is None else data.good[:, :1]
        data = attrs.evolve(data, y=data.y[:, :1], good=good)
    return data if learner.masks_missing else data.take(np.flatnonzero(~np.isnan(data.y).any(1)))


def trial_for(plugin: Learner | Transform, sample: Sample) -> Trial:
    own: Any = plugin
    if declared_kind(plugin) is TRANSFORM:
        train, new = planted(heads_for(sample)[0], sample, matrix(sample), own.roles).halves()
        return Trial(own, train.task(own.roles), new.shown(own.roles))
    train, new = data_for(own, sample, fitted_heads(own, sample)[0]).halves()
    task = train.task(own.roles)
    if fits_apart(own, task.head):
        task = attrs.evolve(task, y=task.y[:, 0], weights=task.weights[:, 0])
    return Trial(own, task, new.shown(own.roles))
