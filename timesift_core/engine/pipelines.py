"""Transforms in front of a learner."""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np

from timesift_core.contracts.learner import (
    BaseLearner,
    Foreign,
    Learner,
    LearnerLike,
    Model,
    OutOfBag,
    Training,
)
from timesift_core.contracts.settings import copy_with, label_of, settings_of
from timesift_core.contracts.transform import FittedTransform, Transform, TransformLike
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError, listed
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.registry.kinds import LEARNER
from timesift_core.registry.resolving import as_learner, as_transform, with_settings

MIRRORED = LEARNER.traits.keys() - {"name", "model", "data", "seed", "cache_version", "gives_way"}
"""The traits that a learner which wraps another takes over from it."""


@attrs.frozen(eq=False)
class Step:
    """A transform with what it learnt."""

    transform: Transform
    fitted: FittedTransform

    @classmethod
    def fit(cls, transform: Transform, task: Training) -> Step:
        units = len(task.y)
        own = attrs.evolve(
            task,
            x=task.x.showing(transform.roles),
            y=task.y.reshape(units, -1).copy(),
            weights=task.weights.reshape(units, -1).copy(),
        )
        return cls(transform, transform.fit(own))

    def apply(self, x: TimesiftMatrix) -> TimesiftMatrix:
        # A copy, as other steps and learners read the same matrix.
        made = self.fitted.apply(x.showing(self.transform.roles).take(np.arange(len(x.units))))
        if not isinstance(made, TimesiftMatrix):
            made = self._as_matrix(np.asarray(made, float), x)
        if made.units != x.units or not np.isfinite(made.flat()).all():
            raise ValueError(f"{self.transform.name} must give finite values for the same units")
        return attrs.evolve(made, roles=x.roles)

    def _as_matrix(self, values: Array, x: TimesiftMatrix) -> TimesiftMatrix:
        name = self.transform.name
        if values.ndim not in (2, 3) or len(values) != len(x.units):
            raise ValueError(
                f"{name} gave shape {values.shape} for {len(x.units)} units; return "
                "[unit, column] or [unit, bin, channel]"
            )
        values = np.atleast_3d(values)
        _, bins, channels = values.shape
        sequential = self.transform.keeps_sequence and x.sequential
        if sequential and values.shape == x.shape:
            return attrs.evolve(x, values=values)
        return TimesiftMatrix(
            values,
            x.units,
            [f"{name} {at + 1}" for at in range(bins)],
            [f"{name} {at + 1}" for at in range(channels)],
            x.grain,
            static=x.static,
            static_names=x.static_names,
            sources=x.sources,
            sequential=sequential,
        )


def through(steps: Sequence[Step], x: TimesiftMatrix) -> TimesiftMatrix:
    for step in steps:
        x = step.apply(x)
    return x


def dump_steps(steps: Sequence[Step]) -> list[dict[str, Any]]:
    return [step.transform.dump(step.fitted) for step in steps]


def load_steps(transforms: Sequence[Transform], states: Sequence[Any]) -> tuple[Step, ...]:
    return tuple(Step(each, each.load(state)) for each, state in zip(transforms, states))


@attrs.frozen(eq=False)
class PipelineModel:
    steps: tuple[Step, ...]
    model: Model
    roles: tuple[str, ...]

    @property
    def held_out(self) -> Array | None:
        return self.model.held_out if isinstance(self.model, OutOfBag) else None

    def predict(self, x: TimesiftMatrix) -> Array:
        return self.model.predict(through(self.steps, x).showing(self.roles))


@attrs.frozen(eq=False, slots=False)
class Pipeline(BaseLearner):
    """What `ts.pipeline` makes. The engine runs its steps itself, to share them."""

    steps: tuple[Transform, ...] = attrs.field(repr=False)
    learner: Learner = attrs.field(repr=False)

    name = "pipeline"

    def __attrs_post_init__(self) -> None:
        parts: list[Transform | Learner] = [*self.steps, self.learner]
        traits = {trait: getattr(self.learner, trait) for trait in MIRRORED}
        traits["needs"] = tuple(dict.fromkeys(each for part in parts for each in part.needs))
        traits["roles"] = tuple(dict.fromkeys(each for part in parts for each in part.roles))
        traits["name"] = "+".join([*map(_short_label, self.steps), self.learner.name])
        traits["data"] = self.data or self.learner.data
        traits["seed"] = self.learner.seed if self.seed is None else self.seed
        vars(self).update(traits)

    def __call__(self, **settings: object) -> Self:
        """A copy under other settings of its parts: `pca__n_components`, or a name of one alone."""
        own = {name: settings.pop(name) for name in ("data", "seed") if name in settings}
        parts: list[Any] = [*self.steps, self.learner]
        for name, value in settings.items():
            at, setting = self._owner_of(name)
            parts[at] = with_settings(parts[at], {setting: value})
        return copy_with(self, steps=tuple(parts[:-1]), learner=parts[-1], **own)

    def _owner_of(self, name: str) -> tuple[int, str]:
        parts = [*self.steps, self.learner]
        names = [part.name for part in parts]
        part, _, setting = name.replace(".", "__", 1).partition("__")
        if setting and part in names:
            owners = [at for at, each in enumerate(names) if each == part]
        else:
            setting = name
            owners = [at for at, each in enumerate(parts) if name in settings_of(each)]
        if len(owners) > 1:
            raise TimesiftError(
                f"{name!r} could be a setting of {listed(names[at] for at in owners)}. Put one "
                f"part's name in front, as in '{names[owners[0]]}__{setting}'."
            )
        return owners[0] if owners else len(self.steps), setting

    def objection(self, x: TimesiftMatrix) -> str | None:
        breaking = [step.name for step in self.steps if not step.keeps_sequence]
        if self.learner.reads == "sequence" and breaking:
            return f"it reads bins that follow one another in time, and {breaking[0]} gives none"
        return None

    def fit(self, task: Training) -> PipelineModel:
        steps = []
        for transform in self.steps:
            steps.append(Step.fit(transform, task))
            task = attrs.evolve(task, x=steps[-1].apply(task.x))
        if reason := self.learner.objection(task.x):
            raise TimesiftError(f"after its transforms, {reason}")
        model = self.learner.fit(attrs.evolve(task, x=task.x.showing(self.learner.roles)))
        return PipelineModel(tuple(steps), model, self.learner.roles)

    def dump(self, model: PipelineModel) -> dict[str, Any]:
        return {"steps": dump_steps(model.steps), "model": self.learner.dump(model.model)}

    def load(self, state: dict[str, Any]) -> PipelineModel:
        steps = load_steps(self.steps, state["steps"])
        return PipelineModel(steps, self.learner.load(state["model"]), self.learner.roles)


def _short_label(step: Transform) -> str:
    label = label_of(step)
    return label if len(label) <= 40 and set(label).isdisjoint("|:/\n") else step.name


def stages_of(learner: Learner) -> tuple[tuple[Transform, ...], Learner]:
    """A learner's transforms, which may be none, and the learner that follows them."""
    if not isinstance(learner, Pipeline):
        return (), learner
    return learner.steps, learner.learner


def pipeline(*parts: TransformLike | Foreign | LearnerLike) -> Pipeline:
    """A learner that reads what one or more transforms make of the matrix.

    Each transform is fitted inside each training set, once for all the learners that share it.

    Args:
        parts: The transforms in order, and last the learner.

    Returns:
        A learner with the traits of that last one. `ts.tune` reaches a transform's settings by
        names such as `"pca__n_components"`.

    Examples:
        >>> ts.pipeline(ts.pca(3), "elasticnet").name
        'pca(n_components=3)+elasticnet'
    """
    if len(parts) < 2:
        raise TimesiftError("pipeline takes one or more transforms, and then a learner.")
    last: Any = parts[-1]
    given = as_learner(last)
    later, learner = stages_of(given)
    steps = (*map(as_transform, parts[:-1]), *later)
    return Pipeline(steps, learner, data=given.data, seed=given.seed)
