"""The sentences of a run's methods that tell what was done to the record."""

import math
from collections.abc import Iterator

import pandas as pd

from timesift_core.contracts import label_of
from timesift_core.data import TimesiftMatrix, counted
from timesift_records.api import Grain, parts_of
from timesift_study.run.held_out import spoken
from timesift_study.run.result import Run


def record_methods(run: Run) -> Iterator[str]:
    if run.recipe.representations:
        yield from _reading(run)
        yield from _binning(run)
        yield from _gaps(run)


def _of_kind(run: Run, kind: str) -> pd.DataFrame:
    return run.repairs[run.repairs["problem"] == kind]


def _reading(run: Run) -> Iterator[str]:
    source = run.recipe.source
    rules = run.recipe.rules
    if rules.period:
        yield f"We used only the readings {rules.period}."
    if dated := {each.serial for each in rules.stays if each.dates.first or each.dates.last}:
        yield f"Of {counted(len(dated), 'logger')}, we read only the dates in their plots."
    if made := len(rules.exclude) - len(_of_kind(run, "exclusion without effect")):
        reasons = spoken([each for each in dict.fromkeys(e.reason for e in rules.exclude) if each])
        why = f" ({reasons})" if reasons else ""
        yield f"We made {counted(made, 'exclusion')} of readings{why}."
    if len(out := _of_kind(run, "out of the soil, left out")):
        yield (
            f"We took as missing {counted(out['n'].sum(), 'day')} on which "
            f"{counted(out['unit'].nunique(), 'logger')} lay out of the soil."
        )
    for cut in _of_kind(run, "period cut").itertuples():
        yield f"The record was cut to the period that most loggers share, {cut.start} to {cut.end}."
    if source and source.codes:
        codes = [f"{code:g}" for code in source.codes]
        yield f"Readings of {spoken(codes, 12)} were taken as missing."
    if len(averaged := _of_kind(run, "averaged duplicates")):
        yield f"Differing readings at {counted(averaged['n'].sum(), 'time')} were averaged."
    for each in rules.derive:
        if (name := rules.final_name(next(iter(each.reads())))) in run.recipe.sensors:
            yield f"We derived {name} from {spoken(list(each.reads()))} by {label_of(each)}."


def _binning(run: Run) -> Iterator[str]:
    recipe = run.recipe
    matrices = {arm.grain: arm.x for arm in run.ladder.arms.values()}
    grains = [f"{name} ({counted(len(x.bins), 'bin')})" for name, x in matrices.items()]
    summaries = dict.fromkeys(map(_summary, matrices.values()))
    parts = (part for each in recipe.representations.values() for part in parts_of(each))
    notes = {_calendar(part) for part in parts if isinstance(part, Grain)} - {""}
    zone = recipe.source.bins if recipe.source else recipe.rules.tz or recipe.rules.written_in
    if zone not in (None, "as written"):
        notes.add(f"days followed the clock of {zone}")
    binned = f"The records were summarised by {' or by '.join(summaries)}, per {spoken(grains, 12)}"
    yield f"{'; '.join([binned, *sorted(notes)])}."
    if len(stubs := _of_kind(run, "stub left out")):
        yield f"We left out {counted(len(stubs), 'bin')} that the record's ends barely reached."
    partial = [
        name for name, x in matrices.items() if x.bin_partial is not None and x.bin_partial.any()
    ]
    if partial:
        yield (
            f"The first or last bin per {spoken(partial, 12)} reaches outside the record, and "
            "holds only its part inside."
        )


def _summary(x: TimesiftMatrix) -> str:
    """Such as "mean", or "mean for air, and sum for rain"."""
    by_sensor: dict[str, list[str]] = {}
    for channel, sensor in zip(x.channels, x.sensors or [""] * len(x.channels)):
        by_sensor.setdefault(sensor, []).append(channel.removeprefix(f"{sensor}_"))
    alike: dict[str, list[str]] = {}
    for sensor, names in by_sensor.items():
        alike.setdefault(spoken(names, 12), []).append(sensor)
    if len(alike) == 1:
        return next(iter(alike))
    return ", and ".join(f"{names} for {spoken(sensors, 12)}" for names, sensors in alike.items())


def _calendar(grain: Grain) -> str:
    if isinstance(grain.recurring, tuple):
        return f"bins were matched across years, from {' to '.join(grain.recurring)}"
    if grain.recurring:
        return f"bins were matched across years, which began on {grain.year_start}"
    return f"years began on {grain.year_start}" if grain.grain in ("season", "year") else ""


def _gaps(run: Run) -> Iterator[str]:
    if len(filled := _of_kind(run, "filled")):
        yield (
            f"We estimated {counted(filled['n'].sum(), 'missing reading')} of "
            f"{counted(filled['unit'].nunique(), 'logger')} from the other loggers at that time, "
            "plus the logger's own offset."
        )
    if run.n_targets is not None and (lost := run.n_targets - len(run.folds.units)):
        is_excluded = (run.repairs["detail"] == "it is excluded").any()
        why = "that were excluded or lacked readings" if is_excluded else "for want of readings"
        yield f"We left out {counted(lost, 'target')} {why}."
    for sensor, own in _of_kind(run, "bins left out").groupby("channel"):
        whose = f" of {sensor!s}" if sensor else ""
        yield f"We left out {counted(own['n'].sum(), 'bin')}{whose} with gaps, for all targets."
    least = run.recipe.least_coverage
    if least is not None and least < 0.999:
        estimates = ", estimates included" if len(filled) else ""
        yield (
            f"Every bin that was read had at least {math.floor(100 * least)}% of the readings due "
            f"while the record ran{estimates}."
        )
