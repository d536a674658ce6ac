"""Runs the conversions, and gives the sensors their final names."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from timesift_core.contracts import Conversion, label_of
from timesift_core.data import Array, PluginError, TimesiftError
from timesift_records.cleaning.record import Piece, Record
from timesift_records.cleaning.series import Series, kept_only
from timesift_records.files.faults import is_machine_fault
from timesift_records.files.units import Rescaling, rescaling
from timesift_records.reading.sensor_names import SensorNames

PlotValues = Mapping[str, Mapping[str, str]]
"""For each column, each plot's text."""


def finished(record: Record, names: SensorNames, kept: Sequence[Any], plots: PlotValues) -> Record:
    """The `kept` columns alone, converted and under their final names."""
    if not names.final and len(kept) == len(record.sensors):
        return record
    units = dict(record.source.units)
    pieces = [list(piece.series) for piece in record.pieces]
    converted = {}
    for conversion, read in names.inputs:
        replaced = next(iter(read.values()))
        if replaced not in kept or units.get(replaced) == conversion.unit:
            continue
        deriver = _Deriver(record, conversion, read, plots)
        for series, piece in zip(pieces, record.pieces):
            series[record.sensors.index(replaced)] = deriver.series(piece)
        units[replaced] = conversion.unit
        converted[replaced] = f"{label_of(conversion)} of {' and '.join(map(str, read.values()))}"
    final = {str(name): names.final.get(name, str(name)) for name in kept}
    origins = {own: converted.get(name, name) for name, own in final.items()}
    source = attrs.evolve(
        record.source,
        units={own: units[name] for name, own in final.items() if units.get(name)},
        in_files={
            final[name]: unit
            for name, unit in record.source.in_files.items()
            if name in final and name not in converted
        },
        origins={own: origin for own, origin in origins.items() if origin != own},
    )
    # A fault in a sensor that only feeds a conversion is a fault of what that gives.
    feeds = {name: next(iter(read.values())) for _, read in names.inputs for name in read.values()}
    channels = {name: final[given] for name, given in feeds.items() if given in final} | final
    problems = tuple(
        attrs.evolve(each, channel=channels.get(each.channel, ""))
        for each in record.problems
        if each.channel in ("", *channels)
    )
    positions = [record.sensors.index(name) for name in final]
    return attrs.evolve(
        record,
        sensors=tuple(final.values()),
        pieces=[
            Piece(piece.units, tuple(series[at] for at in positions))
            for piece, series in zip(record.pieces, pieces)
        ],
        problems=problems,
        source=source,
    )


@attrs.frozen(eq=False)
class _Deriver:
    record: Record
    conversion: Conversion
    read: Mapping[str, str]
    plots: PlotValues

    def series(self, piece: Piece) -> Series:
        """At the times of the sensor that it replaces."""
        inputs = {
            name: piece.series[self.record.sensors.index(column)]
            for name, column in self.read.items()
        }
        scales = {name: self._rescaling(name) for name in inputs}
        replaced = next(iter(inputs.values()))
        values = np.full(len(replaced.value), np.nan)
        for at in np.flatnonzero(np.all([each.filled for each in inputs.values()], axis=0)):
            times = replaced.time[replaced.span(at)]
            readings = {
                name: _at_times(each, at, times) * scales[name].scale + scales[name].shift
                for name, each in inputs.items()
            }
            whole = np.isfinite(list(readings.values())).all(axis=0)
            unit = self.record.units[piece.units[at]]
            if not whole.any():
                raise TimesiftError(
                    f"Unit {unit!r} never reads {' and '.join(self.read.values())} at one time, "
                    f"which {self.conversion.name} needs. Bring them to the same times."
                )
            own = {name: each[whole] for name, each in readings.items()}
            values[replaced.span(at)][whole] = self._derived(own, unit)
        return kept_only(replaced, values, np.isfinite(values), self.record.scratch)

    def _rescaling(self, name: str) -> Rescaling:
        wanted = self.conversion.reads()[name]
        unit = self.record.source.units.get(self.read[name])
        by = rescaling(unit, wanted) if unit and wanted else Rescaling()
        if by is None:
            raise TimesiftError(
                f"{self.conversion.name} wants {self.read[name]!r} in {wanted}, and it is in "
                f"{unit}. If that is wrong, give units={{{self.read[name]!r}: {wanted!r}}}."
            )
        return by

    def _derived(self, readings: dict[str, Array], unit: str) -> Array:
        name = label_of(self.conversion)
        plot = {"id": unit}
        for column in self.conversion.columns:
            if column not in self.plots:
                raise TimesiftError(
                    f"{name}: {column!r} is none of its own choices, and no column of `plots` or "
                    f"of the targets. See help(ts.{self.conversion.name})."
                )
            plot[column] = self.plots[column].get(unit.casefold(), "")
        try:
            with np.errstate(all="ignore"):
                values = np.asarray(self.conversion.derive(readings, plot), float)
            return values.reshape(len(next(iter(readings.values()))))
        except TimesiftError as error:
            raise TimesiftError(f"{name} cannot convert unit {unit!r}: {error}") from error
        except Exception as error:
            if is_machine_fault(error):
                raise
            raise PluginError(f"Conversion {name} failed on unit {unit!r}: {error!r}") from error


def _at_times(series: Series, unit: np.integer, times: Array) -> Array:
    own, values = series.time[series.span(unit)], series.value[series.span(unit)]
    if np.array_equal(own, times):
        return values
    at = np.searchsorted(own, times).clip(max=len(own) - 1)
    return np.where(own[at] == times, values[at], np.nan)
