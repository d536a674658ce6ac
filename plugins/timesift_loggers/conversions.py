"""Conversions of raw sensors: soil water, vapour pressure deficit and stem growth."""

import re
from collections.abc import Mapping

import attrs
import numpy as np

import timesift_core as ts

# Wild and others (2019); "universal" is from Kopecký and others (2021).
SOILS = {
    "universal": (-1.34e-8, 0.000249622, -0.157888813),
    "sand": (-3e-9, 0.000161192, -0.109956505),
    "loamy sand A": (-1.9e-8, 0.00026561, -0.154089291),
    "loamy sand B": (-2.3e-8, 0.000282473, -0.167211156),
    "sandy loam A": (-3.8e-8, 0.000339449, -0.214921782),
    "sandy loam B": (-9e-10, 0.000261847, -0.158618303),
    "loam": (-5.1e-8, 0.000397984, -0.291046437),
    "silt loam": (1.7e-8, 0.000118119, -0.101168511),
    "peat": (1.23e-7, -0.000144644, 0.202927906),
}
_REFERENCE_CELSIUS = 24
_DRIFT_IN_AIR = 1.911327
_DRIFT_IN_WATER = 0.64108
"""Counts per degree."""
_DENDROMETER_COUNTS = (1279, 34_000)
_DENDROMETER_MICROMETRES = 8890


def _curve_of(soil: str) -> tuple[float, float, float] | None:
    def plain(name: str) -> str:
        return re.sub(r"[\s_-]", "", name).casefold()

    return next((curve for name, curve in SOILS.items() if plain(name) == plain(soil)), None)


@attrs.frozen(kw_only=True)
class vwc(ts.Conversion):
    """Volumetric water content from a TOMST TMS's counts; missing while the soil is frozen.

    Args:
        soil: One of `SOILS`; or a column of the plots or the targets that holds each plot's.
        moisture: The sensor of counts, and `temperature` that of the soil.
    """

    name = "vwc"
    gives = "vwc"
    unit = "m3/m3"
    gives_way = True

    soil: str = "universal"
    moisture: str = "moisture"
    temperature: str = "T1"

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.soil, str):
            raise ts.TimesiftError(
                "vwc: soil is a soil's name, or a column that holds each plot's."
            )

    @property
    def columns(self) -> tuple[str, ...]:  # type: ignore[override]
        return () if _curve_of(self.soil) else (self.soil,)

    def reads(self) -> dict[str, str]:
        return {self.moisture: "counts", self.temperature: "°C"}

    def derive(self, readings: Mapping[str, ts.Array], plot: Mapping[str, str]) -> ts.Array:
        soil = plot[self.soil] if self.columns else self.soil
        if (curve := _curve_of(soil)) is None:
            raise ts.TimesiftError(f"its soil is {soil!r}. Choose from {', '.join(SOILS)}.")
        counts = readings[self.moisture]
        celsius = readings[self.temperature]
        if counts.max() <= 100:
            raise ts.TimesiftError(
                f"{self.moisture!r} never passes 100, so it holds no raw counts."
            )
        drift = _DRIFT_IN_AIR + (_DRIFT_IN_WATER - _DRIFT_IN_AIR) * np.polyval(curve, counts)
        water = np.polyval(curve, counts + (_REFERENCE_CELSIUS - celsius) * drift)
        return np.where(celsius < 0, np.nan, water.clip(0, 1))


@attrs.frozen(kw_only=True)
class vpd(ts.Conversion):
    """Vapour pressure deficit, by Tetens's formula for the saturation pressure over water.

    Args:
        humidity: The sensor of relative humidity, and `temperature` that of the air.
    """

    name = "vpd"
    gives = "vpd"
    unit = "kPa"
    gives_way = True

    humidity: str = "humidity"
    temperature: str = "temperature"

    def reads(self) -> dict[str, str]:
        return {self.humidity: "%", self.temperature: "°C"}

    def derive(self, readings: Mapping[str, ts.Array], plot: Mapping[str, str]) -> ts.Array:
        percent = readings[self.humidity]
        celsius = readings[self.temperature]
        if percent.max() <= 1.5:
            raise ts.TimesiftError(
                f"{self.humidity!r} never passes {percent.max():g}, so it is not in percent. Give "
                f"units={{{self.humidity!r}: 'fraction'}}."
            )
        if np.median(celsius) > 50:
            raise ts.TimesiftError(
                f"{self.temperature!r} lies around {np.median(celsius):.0f}, so it is not in °C. "
                "Give its unit in `units`."
            )
        saturated = 0.6108 * np.exp(17.27 * celsius / (celsius + 237.3))
        return np.asarray(saturated * (1 - percent.clip(0, 100) / 100))


@attrs.frozen(kw_only=True)
class dendrometer(ts.Conversion):
    """How far a TOMST dendrometer's pin is pushed in, in micrometres.

    Args:
        counts: The sensor of counts.
    """

    name = "dendrometer"
    gives = "dendrometer"
    unit = "µm"
    gives_way = True

    counts: str = "dendrometer"

    def reads(self) -> dict[str, str]:
        return {self.counts: "counts"}

    def derive(self, readings: Mapping[str, ts.Array], plot: Mapping[str, str]) -> ts.Array:
        low, high = _DENDROMETER_COUNTS
        return np.asarray((readings[self.counts] - low) * _DENDROMETER_MICROMETRES / (high - low))
