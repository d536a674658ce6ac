"""The statistics of a representation, and the names of the channels that they give."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

import timesift_core as ts
from timesift_core.contracts import Statistic, StatisticLike, label_of, same_state
from timesift_core.data import TimesiftError, TimesiftMatrix, as_list
from timesift_core.registry import as_statistic

type StatsLike = StatisticLike | Sequence[StatisticLike]
"""A statistic or its name, or a list of them."""
type SensorStatsLike = StatsLike | Mapping[str, StatsLike]
"""Those for all sensors, or each sensor's own. The rest get those under "*", or else the mean."""
type Shares = tuple[tuple[str, tuple[int, ...]], ...]
"""Each named sensor, with the positions of its statistics."""
REST = "*"


def as_statistics(stats: StatsLike) -> tuple[Statistic, ...]:
    """The statistics in their order, with true repeats left out."""
    distinct: list[Statistic] = []
    for each in map(as_statistic, as_list(stats)):
        if not any(_same(each, earlier) for earlier in distinct):
            distinct.append(each)
    if not distinct:
        raise TimesiftError("Name at least one statistic, such as stats='mean'.")
    return tuple(distinct)


def by_sensor(stats: SensorStatsLike) -> tuple[tuple[Statistic, ...], Shares]:
    """All the statistics, and which of them each sensor gets; no shares if all get all."""
    if not isinstance(stats, Mapping):
        return as_statistics(stats), ()
    own = {str(name): as_statistics(each) for name, each in {REST: "mean", **stats}.items()}
    every = as_statistics([stat for each in own.values() for stat in each])

    def position(stat: Statistic) -> int:
        return next(at for at, other in enumerate(every) if _same(stat, other))

    return every, tuple((name, tuple(map(position, each))) for name, each in own.items())


def same_statistics(some: Sequence[Statistic], others: Sequence[Statistic]) -> bool:
    return len(some) == len(others) and all(map(_same, some, others))


def _same(one: Statistic, other: Statistic) -> bool:
    """Goes by all that they hold, as a class's own `==` and its label may each overlook some."""
    if type(one) is not type(other) or not same_state(one, other):
        return False
    return _equal(object.__getstate__(one), object.__getstate__(other))


def _equal(one: object, other: object) -> bool:
    if one is other:
        return True
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_equal(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_equal, one, other))
    return np.array_equal(np.asarray(one), np.asarray(other))


def numbered(labels: Iterable[str]) -> list[str]:
    """The labels, where the second of a kind gets " #2", and so on."""
    seen = Counter[str]()
    names = []
    for label in labels:
        seen[label] += 1
        names.append(label if seen[label] == 1 else f"{label} #{seen[label]}")
    return names


def statistic_names(stats: Sequence[Statistic]) -> list[str]:
    return numbered(map(label_of, stats))


def channel_names(stats: Sequence[Sequence[Statistic]], sensors: Sequence[str]) -> list[str]:
    """From each sensor's statistics."""
    if len(sensors) == 1:
        return statistic_names(stats[0])
    return [
        f"{sensor}_{name}" for sensor, own in zip(sensors, stats) for name in statistic_names(own)
    ]


def has_statistics(x: TimesiftMatrix, stats: Sequence[Statistic]) -> bool:
    """Whether the channels, less the calendar's, are these statistics of some sensors."""
    channels = [name for name in x.channels if name not in x.fixed_channels]
    names = statistic_names(stats)
    sensors = [channel.removesuffix(f"_{names[0]}") for channel in channels[:: len(names)]]
    if not channels or channels != channel_names([stats] * len(sensors), sensors):
        return False
    # "soil_mean_daily_min" is not the "min" of a sensor "soil_mean_daily".
    longer = [each for each in ts.statistics() if each.endswith(f"_{names[0]}")]
    firsts = [f"_{channel}" for channel in channels[:: len(names)]]
    return not any(channel.endswith(f"_{each}") for channel in firsts for each in longer)
