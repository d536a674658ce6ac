"""Fits each transform once in each training set, however many learners follow it."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs

from timesift_core.contracts.settings import held_by, same_value
from timesift_core.contracts.transform import Transform
from timesift_core.data.errors import FitError
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.engine.jobs import Job, Work, one_thread
from timesift_core.engine.pipelines import Step, stages_of

_WAVE_BYTES = 1 << 29
"""Transformed matrices are made, fitted on and let go in waves of about this size."""


class Transformed(NamedTuple):
    """All units' values after some `steps`, which saw the training units alone."""

    x: TimesiftMatrix
    steps: tuple[Step, ...] = ()
    seconds: float = 0.0


def transformed_in_waves(work: Sequence[Work]) -> Iterator[list[tuple[int, Transformed]]]:
    """(position, matrix) for the pipeline of each job."""
    sharing: dict[tuple[TimesiftMatrix, bytes], list[int]] = {}
    for at, (x, job) in enumerate(work):
        sharing.setdefault((x, job.train.tobytes()), []).append(at)
    wave: list[tuple[int, Transformed]] = []
    size = 0
    for positions in sharing.values():
        made: list[Transformed] = []
        with one_thread():
            wave += [(at, _transformed(work[at], made)) for at in positions]
        size += sum(each.x.values.nbytes for each in made)
        if size > _WAVE_BYTES:
            yield wave
            wave = []
            size = 0
    if wave:
        yield wave


def _transformed(work: Work, made: list[Transformed]) -> Transformed:
    """`made` holds what was already worked out for this matrix and training set, and grows."""
    transforms, learner = stages_of(work.job.learner)
    current = Transformed(work.x)
    for count in range(1, len(transforms) + 1):
        known = next((each for each in made if _same(each.steps, transforms[:count])), None)
        current = known or _with_step(current, transforms[count - 1], work.job)
        if known is None:
            made.append(current)
    if reason := learner.objection(current.x):
        raise FitError(f"Arm {work.job.arm!r} cannot be fitted: after its transforms, {reason}.")
    return current


def _same(steps: Sequence[Step], transforms: Sequence[Transform]) -> bool:
    fitted = (step.transform for step in steps)
    return len(steps) == len(transforms) and all(map(_same_transform, fitted, transforms))


def _same_transform(one: Transform, other: Transform) -> bool:
    if type(one) is not type(other):
        return False
    own = held_by(one)
    theirs = held_by(other)
    return own.keys() == theirs.keys() and all(same_value(own[key], theirs[key]) for key in own)


def _with_step(before: Transformed, transform: Transform, job: Job) -> Transformed:
    began = time.perf_counter()
    x = attrs.evolve(before.x, roles=job.shown)
    try:
        step = Step.fit(transform, job.task(x))
        after = attrs.evolve(step.apply(x), roles={})
    except (Exception, SystemExit) as error:
        raise FitError(
            f"Arm {job.arm!r} failed {job.place}, in {transform.name}: "
            f"{type(error).__name__}: {error}"
        ) from error
    return Transformed(after, (*before.steps, step), before.seconds + time.perf_counter() - began)
