"""A record larger than memory gives what it would give in memory."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import timesift_core as ts
from support import binned, readings
from timesift_records.api import Recipe, Rules
from timesift_records.reading import pieces

pytestmark = pytest.mark.filterwarnings("ignore::timesift_core.TimesiftWarning")

DAYS = 40


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_record_binned_in_pieces_equals_one_binned_whole(tmp_path, monkeypatch, suffix):
    table = (
        readings(range(20), periods=24 * 20).drop(range(700, 790)).sample(frac=1, random_state=0)
    )
    table = pd.concat([table, table[:50]])
    for part, rows in enumerate(np.array_split(np.arange(len(table)), 5)):
        getattr(table.iloc[rows], f"to_{suffix}")(tmp_path / f"{part}.{suffix}", index=False)
    options = {"grain": ["day", "week"], "stats": ["mean", "warm_day", "sd"], "gaps": "fill"}
    whole = binned(table, **options)
    monkeypatch.setattr(pieces, "IN_MEMORY_CELLS", 100)
    for grain, x in binned(tmp_path, **options).items():
        assert x.units == whole[grain].units
        assert_allclose(x.values, whole[grain].values, atol=1e-12)
    with pytest.raises(ts.RecordError, match="unit '1'"):
        binned(tmp_path)


def field_logger(rng, name):
    """Forty days of one logger, with at most one of the faults that field data have."""
    table = readings([name], periods=8 * DAYS, freq="3h", seed=rng.integers(1000))
    table["temp"] += rng.normal(0, 3)
    table["wet"] = rng.uniform(10, 40, len(table)).round(2)
    start = rng.integers(8 * (DAYS - 20))
    match rng.choice(
        ["none", "gap", "gap", "flat", "lone", "short", "slow", "code", "twice", "stray"]
    ):
        case "gap":
            return table.drop(range(start, start + rng.integers(2, 60)))
        case "flat":
            table.loc[start : start + rng.integers(60, 160), "temp"] = 0.5
        case "lone":
            return table.iloc[[start]]
        case "short":
            return table.iloc[:40]
        case "slow":
            return table.iloc[::4]
        case "code":
            table.loc[start, rng.choice(["temp", "wet"])] = -9999
        case "twice":
            return pd.concat([table, table.iloc[:5], table.iloc[[9]].assign(temp=1.0)])
        case "stray":
            table.loc[start, "time"] = pd.Timestamp("2019-03-25")
    return table


def spelt(rng, table):
    """The times as they are, day first, or with an offset that one logger does not share."""
    match rng.choice(["times", "iso", "day first", "offsets"]):
        case "iso":
            return table["time"].dt.strftime("%Y-%m-%d %H:%M")
        case "day first":
            return table["time"].dt.strftime("%d/%m/%Y %H:%M")
        case "offsets":
            offset = np.where(table["id"] == f"u{rng.integers(14)}", "+02:00", "+01:00")
            return table["time"].dt.strftime("%Y-%m-%dT%H:%M") + offset
    return table["time"]


def write_field_record(rng, folder):
    """Fourteen loggers in five files, of which the first two may lack the later columns."""
    table = pd.concat([field_logger(rng, f"u{at}") for at in range(14)], ignore_index=True)
    table = table.assign(time=spelt(rng, table), remark="fine")
    if rng.random() < 0.5:
        table = table.sample(frac=1, random_state=rng)
    late = ["wet", "remark"] if rng.random() < 0.5 else []
    suffix = rng.choice(["csv", "parquet"])
    for number, rows in enumerate(np.array_split(np.arange(len(table)), 5)):
        part = table.iloc[rows].drop(columns=late if number < 2 else [])
        getattr(part, f"to_{suffix}")(folder / f"{number}.{suffix}", index=False)


def outcome(folder, targets, value, rules):
    """The problems, and the matrices unless the record is refused."""
    recipe = Recipe.of(targets, "id", "time", None, (), rules)
    sift = ts.grains("day", "week", stats=["mean", "max", "sum"])
    try:
        recipe, matrices, _ = recipe.build(targets, folder, value, sift, {})
    except ts.RecordError as refusal:
        return str(refusal), {}
    return recipe.repairs, matrices


def assert_same_matrices(found, expected):
    assert list(found) == list(expected)
    for name, x in expected.items():
        for field in ("units", "bins", "channels", "values", "bin_n"):
            assert_array_equal(getattr(found[name], field), getattr(x, field))


@pytest.mark.parametrize("seed", range(24))
def test_any_record_read_in_pieces_equals_the_one_read_whole(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    write_field_record(rng, tmp_path)
    targets = pd.DataFrame({"id": [f"u{at}" for at in rng.permutation(15)[:10]]})
    value = [None, "temp", ["wet", "temp"]][rng.integers(3)]
    rules = Rules(gaps=["fill", "fill", "drop", "refuse"][seed % 4], duplicates="mean")

    def read():
        check = ts.check_records(tmp_path, "id", "time", value, targets)
        return check, *outcome(tmp_path, targets, value, rules)

    whole_check, whole_problems, whole_matrices = read()
    monkeypatch.setattr(pieces, "IN_MEMORY_CELLS", 100)
    check, problems, matrices = read()
    assert check.found == whole_check.found
    pd.testing.assert_frame_equal(check.coverage, whole_check.coverage, check_exact=True)
    assert problems == whole_problems
    assert_same_matrices(matrices, whole_matrices)


@pytest.mark.parametrize("cells", [100, 10**6])
def test_a_spare_logger_fills_a_gap_that_all_targets_share(tmp_path, monkeypatch, cells):
    course = readings(["spare"], periods=24 * 20)
    course["temp"] = course["temp"].clip(0, 10)  # no estimate goes beyond the readings' range
    plots = pd.concat([course.assign(id=name, temp=course["temp"] + 2) for name in "ab"])
    plots[plots["time"].dt.day != 10].to_parquet(tmp_path / "plots.parquet")
    course.to_parquet(tmp_path / "spare.parquet")
    monkeypatch.setattr(pieces, "IN_MEMORY_CELLS", cells)
    _, matrices = outcome(tmp_path, pd.DataFrame({"id": ["a", "b"]}), None, Rules(gaps="fill"))
    truth = course["temp"].to_numpy().reshape(20, 24).mean(axis=1) + 2
    assert_allclose(matrices["day"].values[..., 0], [truth, truth], atol=0.01)


def test_a_wide_table_in_pieces_takes_its_date_order_from_all_its_files(tmp_path, monkeypatch):
    table = readings(periods=24 * 36)
    wide = table.pivot(index="time", columns="id", values="temp").reset_index()
    wide["time"] = wide["time"].dt.strftime("%d/%m/%Y %H:%M")
    for number in range(6):
        wide.iloc[144 * number :][:144].to_csv(tmp_path / f"{number}.csv", index=False)
    monkeypatch.setattr(pieces, "IN_MEMORY_CELLS", 100)
    truth = table["temp"].to_numpy().reshape(3, 36, 24).mean(axis=2)
    assert_allclose(ts.grain_matrix(tmp_path).values[..., 0], truth)


def write_days(folder, values_by_logger):
    """A file for each logger, with one reading on each of two days."""
    for name, values in values_by_logger.items():
        table = pd.DataFrame({"id": name, "time": ["2021-03-01", "2021-03-02"], "temp": values})
        table.to_csv(folder / f"{name}.csv", sep=";", index=False)


@pytest.fixture(params=[0, 10**6], ids=["in pieces", "whole"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(pieces, "IN_MEMORY_CELLS", request.param)


@pytest.mark.usefixtures("either_way")
def test_one_logger_settles_the_decimal_comma_for_all(tmp_path):
    write_days(tmp_path, {"a": ["8,126", "7,250"], "b": ["0,125", "1.200,5"], "c": ["3", "4"]})
    x = ts.grain_matrix(tmp_path, "id", "time", "temp", "day", extremes="keep")
    assert_allclose(x.values[..., 0], [[8.126, 7.25], [0.125, 1200.5], [3, 4]])


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    ("other", "message"),
    [(["1.5", "2.5"], "'8,126' is not a number"), (["1,500", "2"], "decimals or thousands")],
)
def test_decimal_marks_that_are_in_doubt_across_files_are_refused(tmp_path, other, message):
    write_days(tmp_path, {"a": ["8,126", "7"], "b": other, "c": ["3", "4"]})
    with pytest.raises(ts.TimesiftError, match=message):
        ts.grain_matrix(tmp_path, "id", "time", "temp", "day")


@pytest.mark.usefixtures("either_way")
def test_the_decimal_marks_of_spare_loggers_stop_nothing(tmp_path):
    write_days(tmp_path, {"a": ["8,5", "7"], "b": ["1.5", "2"], "c": ["3,5", "4"]})
    _, matrices = outcome(tmp_path, pd.DataFrame({"id": ["a"]}), "temp", Rules(gaps="fill"))
    assert_allclose(matrices["day"].values[..., 0], [[8.5, 7]])


@pytest.mark.usefixtures("either_way")
def test_files_may_differ_in_the_letter_case_of_their_columns(tmp_path):
    write_days(tmp_path, {"a": [1, 2], "b": [3, 4]})
    (tmp_path / "c.csv").write_text("ID;Time;Temp\nc;2021-03-01;5\nc;2021-03-02;6\n")
    x = ts.grain_matrix(tmp_path, "id", "time", "temp", "day")
    assert_allclose(x.values[..., 0], [[1, 2], [3, 4], [5, 6]])
