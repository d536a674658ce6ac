"""Checks of a conversion, on the sample's `readings` or else on numbers from 1 to 100."""

from collections.abc import Iterator

import numpy as np

from timesift_core.contracts.conversion import Conversion
from timesift_core.contracts.sample import Sample
from timesift_core.data.arrays import Array
from timesift_core.testing.failures import SampleCheck, close, require

_READINGS = 50


def checks(conversion: Conversion, _: Sample) -> Iterator[SampleCheck]:
    yield from (check_a_value_per_reading, check_readings_independent)


def _inputs(conversion: Conversion, sample: Sample) -> tuple[dict[str, Array], dict[str, str]]:
    rng = np.random.default_rng(0)
    given = sample.readings
    require(conversion.reads(), conversion, "`reads` must name at least one sensor.")
    readings = {
        name: np.array(given[name], float) if name in given else rng.uniform(1, 100, _READINGS)
        for name in conversion.reads()
    }
    return readings, {"id": "A", **{name: str(given.get(name, 1)) for name in conversion.columns}}


def check_a_value_per_reading(conversion: Conversion, sample: Sample) -> None:
    readings, plot = _inputs(conversion, sample)
    before = {name: values.copy() for name, values in readings.items()}
    values = np.asarray(conversion.derive(readings, plot), float)
    count = len(next(iter(before.values())))
    usable = values.shape == (count,) and np.isfinite(values).any() and not np.isinf(values).any()
    require(usable, conversion, "`derive` must give each reading a finite number, or NaN.")
    same = all(np.array_equal(readings[name], before[name]) for name in before)
    require(same, conversion, "it changed its readings in place. Work on a copy.")


def check_readings_independent(conversion: Conversion, sample: Sample) -> None:
    """A value that drew on later readings would carry them into a lookback."""
    readings, plot = _inputs(conversion, sample)
    whole = np.asarray(conversion.derive(readings, plot), float)
    half = len(whole) // 2
    start = conversion.derive({name: own[:half] for name, own in readings.items()}, plot)
    require(
        close(np.nan_to_num(start), np.nan_to_num(whole[:half])),
        conversion,
        "a value depends on later readings. Work it out from those up to its own time.",
    )
