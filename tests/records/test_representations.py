"""What tells statistics and representations apart, and which matrices each describes."""

import dataclasses

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts
from support import binned, readings
from timesift_records.api import Recipe, Rules


class Above(ts.Statistic):
    name = "above"

    def reduce(self, bins):
        return bins.readings.mean(self.above(bins.value))

    def above(self, values):
        return values > self.limit


@attrs.frozen
class Attrs(Above):
    limit: float = 0


@attrs.frozen
class Hidden(Above):
    limit: float = attrs.field(default=0, repr=False, eq=False)


@dataclasses.dataclass(frozen=True)
class Frozen(Above):
    limit: float = 0


@dataclasses.dataclass
class Unhashable(Above):
    limit: float = 0


class Plain(Above):
    def __init__(self, threshold=0):
        self.limit = threshold


class Closure(Above):
    def __init__(self, limit=0):
        self.above = lambda values: values > limit


KINDS = [Attrs, Hidden, Frozen, Unhashable, Plain]
TABLE = readings(periods=24 * 70)
TARGETS = pd.DataFrame({"id": list("abc"), "at": pd.Timestamp("2021-03-12")})


def built(sift, table=TABLE):
    recipe = Recipe.of(TARGETS, "id", "time", "at", (), Rules())
    return recipe.build(TARGETS, table, None, sift, {})[1]


def share_above(limit):
    return (TABLE["temp"] > limit).groupby(TABLE["id"]).mean()


def days(length):
    return lambda times: times.astype(f"M8[{length}D]").astype("M8[us]")


@pytest.mark.parametrize("kind", [*KINDS, Closure])
def test_statistics_that_differ_get_a_channel_each(kind):
    x = binned(TABLE, "year", stats=[kind(3), kind(7)])
    assert len(set(x.channels)) == 2
    assert_allclose(x.flat(), np.column_stack([share_above(3), share_above(7)]))


@pytest.mark.parametrize("kind", [*KINDS, Closure])
def test_grains_whose_statistics_differ_get_a_matrix_each(kind):
    matrices = built([ts.grain("year", kind(3)), ts.grain("year", kind(7))])
    assert_allclose([x.values.ravel() for x in matrices.values()], [share_above(3), share_above(7)])


@pytest.mark.parametrize("kind", KINDS)
def test_true_repeats_are_dropped(kind):
    assert len(binned(TABLE, stats=[kind(3), "mean", kind(3), ts.mean]).channels) == 2
    assert list(built([ts.grain("week", kind(3)), ts.grain("week", kind(3))])) == ["week"]


def test_two_nameless_calendars_stay_apart():
    calendars = [days(5), days(10)]
    matrices = binned(TABLE, calendars)
    assert [x.bin_days[1] for x in matrices.values()] == [5, 10]
    (both,) = built(ts.multigrain(calendars)).values()
    assert len(set(both.bins)) == sum(len(x.bins) for x in matrices.values())


SIFT = [
    ts.grain("week"),
    ts.grain("week", ["min", "max"]),
    ts.grain("week", "min"),
    ts.grain("week", "mean_daily_min"),
    ts.grain("week", ts.percentile(10)),
    ts.grain("week", [Plain(3), Plain(7)]),
    ts.grain("month", ["min", "max"]),
    ts.grain("season"),
    ts.grain("season", year_start="02-01"),
    ts.grain("month"),
    ts.grain("month", recurring=("01-01", "02-28")),
    ts.grain("10 days"),
    ts.grain(days(5)),
    ts.grain(days(10)),
    ts.lookback("30 days"),
    ts.lookback("30 days", stats="max"),
    ts.lookback("30 days", lag="5 days"),
    ts.lookback("30 days", bins=3),
    ts.multigrain("week", "month"),
    ts.multigrain("week", "month", stats="max"),
    ts.multigrain("day", "month"),
]


@pytest.mark.parametrize("table", [TABLE, TABLE.assign(soil_temp=TABLE["temp"] / 2)])
def test_a_representation_describes_its_own_matrix_and_no_other(table):
    matrices = [
        x if x.bin_start is None else ts.bind_channels(x, ts.calendar_channels(x))
        for x in built(SIFT, table).values()
    ]
    described = [[each.describes(x) for x in matrices] for each in SIFT]
    assert described == np.eye(len(SIFT), dtype=bool).tolist()


def test_auto_describes_any_calendar_grain_with_its_statistics():
    matrices = built(SIFT)
    auto = ts.grain("auto", ["min", "max"])
    assert [name for name, x in matrices.items() if auto.describes(x)] == [
        "week min+max",
        "month min+max",
    ]
    assert not ts.grain("auto").describes(matrices["last 30 days"])
    assert ts.multigrain().describes(built(ts.multigrain())["multigrain"])
