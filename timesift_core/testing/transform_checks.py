"""Checks of a transform."""

from collections.abc import Iterator

import numpy as np

from timesift_core.contracts.sample import Sample
from timesift_core.contracts.transform import Transform
from timesift_core.testing import fit_checks
from timesift_core.testing.failures import SampleCheck, blamed
from timesift_core.testing.tasks import trial_for


def checks(transform: Transform, _: Sample) -> Iterator[SampleCheck]:
    yield from (check_output, check_unsurveyed_units)
    yield from fit_checks.checks(transform)


def check_output(transform: Transform, sample: Sample) -> None:
    trial = trial_for(transform, sample)
    with blamed(transform, "it gives no usable matrix"):
        trial.run()


def check_unsurveyed_units(transform: Transform, sample: Sample) -> None:
    trial = trial_for(transform, sample)
    trial.task.y[::4, 0] = np.nan
    trial.task.weights[::4, 0] = 0
    with blamed(transform, "a missing response spoils it", "Mask the NaN in task.y."):
        trial.run()
