"""Brings a sensor into the unit that a threshold, or a fitted run, expects; or refuses it."""

import attrs
import numpy as np

from timesift_core.contracts import Statistic, label_of, settings_of
from timesift_core.data import TimesiftError
from timesift_records.cleaning.record import Record
from timesift_records.cleaning.series import Series
from timesift_records.files.units import Rescaling, rescaling, unit_of
from timesift_records.reading.scratch import Scratch
from timesift_records.reading.source import Source

_KELVIN = (200, 340)
_CELSIUS = (-75, 65)
_UNCHANGED = Rescaling()


def converted(series: Series, by: Rescaling, scratch: Scratch) -> Series:
    if by == _UNCHANGED:
        return series
    return attrs.evolve(
        series,
        value=scratch.keep(series.value * by.scale + by.shift),
        extremes=series.extremes * by.scale + by.shift,
    )


def for_thresholds(record: Record, sensor: str, stat: Statistic) -> Rescaling:
    """A sensor of another kind than the thresholds, such as rain, is left as it is."""
    if stat.unit is None or not record.rules.heeds_files:
        return _UNCHANGED
    unit = record.source.units.get(sensor)
    declared = {name.casefold() for name in record.rules.units}
    is_declared = any(sensor.casefold().startswith(name) for name in declared)
    if unit is None:
        own = [each for each in settings_of(stat).values() if isinstance(each, int | float)]
        is_kelvin = stat.unit == "°C" and _within(record.source.typical[sensor], _KELVIN)
        # Light or moisture beside a thermometer may lie at such values too.
        alone = not any(_within(each, _CELSIUS) for each in record.source.typical.values())
        if is_kelvin and alone and not is_declared and max(own, default=0) < _KELVIN[0]:
            raise TimesiftError(
                f"{label_of(stat)} has thresholds in °C, and {sensor!r} lies around "
                f"{record.source.typical[sensor]:.0f}, as in kelvin. Give "
                f"units={{{sensor!r}: 'K'}}, or whichever unit it is in."
            )
        return _UNCHANGED
    by = rescaling(unit, stat.unit) or _UNCHANGED
    if by != _UNCHANGED and not is_declared and label_of(stat) != stat.name:
        raise TimesiftError(
            f"The file gives {sensor!r} in {unit}, so the thresholds of {label_of(stat)} could "
            f"be in that or in {stat.unit}. For {stat.unit}, give units={{{sensor!r}: {unit!r}}}; "
            f"for {unit}, units={{{sensor!r}: ''}}."
        )
    return by


def as_trained(record: Record, trained: Source, declared: bool, is_summed: bool) -> Record:
    """A new record, with each sensor in the unit that the run was fitted in.

    The run's own `units` spoke of its own files. So a new file that says otherwise is believed,
    unless units are `declared` anew.
    """
    source = record.source
    if not declared:
        anew = {
            own: source.in_files[own]
            for own, theirs in zip(record.sensors, trained.sensors)
            if source.in_files.get(own) not in (None, trained.in_files.get(theirs))
        }
        source = attrs.evolve(source, units=source.units | anew)
    for own, theirs in zip(record.sensors, trained.sensors):
        _refuse_other_steps(source, own, trained, theirs, is_summed)
    changes = [
        _to_trained(source, own, trained, theirs)
        for own, theirs in zip(record.sensors, trained.sensors)
    ]
    pieces = [
        attrs.evolve(
            piece,
            series=tuple(
                converted(each, by, record.scratch) for each, by in zip(piece.series, changes)
            ),
        )
        for piece in record.pieces
    ]
    return attrs.evolve(record, pieces=pieces, source=trained)


def _refuse_other_steps(
    new: Source, sensor: str, trained: Source, known_as: str, is_summed: bool
) -> None:
    """A rate adds up to the same only at the same step, and is an amount in mm only by the day."""
    units = {new.units.get(sensor, ""), trained.units.get(known_as, "")}
    kinds = {known.kind for known in map(unit_of, units) if known}
    steps = new.interval, trained.interval
    if "rate" in kinds and (
        not np.allclose(steps, 1) if "length" in kinds else is_summed and not np.isclose(*steps)
    ):
        raise TimesiftError(
            f"{sensor!r} is a rate in one record, and is read every {24 * steps[0]:.3g} hours here "
            f"but every {24 * steps[1]:.3g} in the run. Bring it to the run's step and unit."
        )


def _to_trained(new: Source, sensor: str, trained: Source, known_as: str) -> Rescaling:
    unit, wanted = new.units.get(sensor), trained.units.get(known_as)
    usual = trained.typical[known_as]
    if unit and wanted:
        by = rescaling(unit, wanted)
        if by is None and not {unit, wanted} <= {"mm", "mm/day"}:
            raise TimesiftError(
                f"The run was fitted on {known_as!r} in {wanted}, and these readings are in "
                f"{unit}. Convert them; or, if those agree, give units={{{sensor!r}: {wanted!r}}}."
            )
        by = by or _UNCHANGED
    elif unit and (known := unit_of(unit)) and known.kind == "temperature":
        by = _to_unstated(unit, new.typical[sensor], usual, known_as)
    elif unit and unit_of(unit) and not _is_usual(unit, new.typical[sensor], usual):
        raise TimesiftError(
            f"These readings of {sensor!r} are in {unit}, and the run's had no unit. If they were "
            f"in {unit} too, give units={{{sensor!r}: ''}}; if not, fit the run again with `units`."
        )
    else:
        by = _UNCHANGED
    now = new.typical[sensor] * by.scale + by.shift
    if (
        230 < abs(now - usual) < 315
        and _within(min(now, usual), _CELSIUS)
        and _may_be_temperature(unit, wanted)
    ):
        raise TimesiftError(
            f"The run was fitted on {known_as!r} around {usual:.0f}, and these readings lie around "
            f"{now:.0f}, so one is in kelvin. Give their unit, as in units={{{sensor!r}: "
            f"{'K' if now > usual else '°C'!r}}}."
        )
    return by


def _is_usual(unit: str, typical: float, usual: float) -> bool:
    """Whether a record that states no unit is likely to be in this one."""
    if min(typical, usual) > 0 and unit not in ("lux", "W/m2"):  # light varies more than tenfold
        return unit not in ("mph", "km/h", "in") and 1 / 8 < typical / usual < 8
    return unit in ("mm", "mm/day", "m/s", "%", "lux", "W/m2")


def _to_unstated(unit: str, typical: float, usual: float, sensor: str) -> Rescaling:
    """To a thermometer's unstated scale: kelvin by its values, and else Celsius."""
    if _within(usual, _KELVIN):
        return rescaling(unit, "K") or _UNCHANGED
    by = rescaling(unit, "°C") or _UNCHANGED
    if unit == "°F" and usual > 35:
        return _UNCHANGED
    as_near = unit == "°F" and abs(typical - usual) < abs(typical * by.scale + by.shift - usual)
    if as_near or usual > (45 if unit == "°C" else 35):
        raise TimesiftError(
            f"These readings of {sensor!r} are in {unit}, and the run's, around {usual:.0f}, "
            "could be in °C or in °F. Fit it again with `units`, or convert them and state no "
            "unit."
        )
    return by


def _may_be_temperature(*units: str | None) -> bool:
    known = (unit_of(each) for each in units if each)
    return all(each is not None and each.kind == "temperature" for each in known)


def _within(value: float, limits: tuple[float, float]) -> bool:
    return limits[0] < value < limits[1]
