"""Units, as exports spell them."""

import re

import attrs
import numpy as np

import timesift_core as ts

CELSIUS = "°C"
UNDECODED = "\ufffd"
_SCALES = {"C": "C", "CELSIUS": "C", "F": "F", "FAHRENHEIT": "F", "K": "K", "KELVIN": "K"}


@attrs.frozen
class Sensor:
    """Readings and their unit, which is '' if unknown."""

    values: ts.Array
    unit: str = ""


def temperature_scale(unit: str) -> str:
    """C, F or K, or '' for a unit of anything else."""
    # Encodings turn the degree sign into all manner of things, but not into a micro sign.
    plain = unit.translate(str.maketrans({"℃": "C", "℉": "F", "µ": "u", "μ": "u"}))
    letters = "".join(filter(str.isascii, plain)).upper()
    return _SCALES.get(re.sub(r"DEG(REES?)?|^O|[ *_.?]", "", letters), "")


def measured(values: ts.Array, unit: str, is_spread: bool = False) -> Sensor:
    """Temperatures in °C, and anything else as it is. A spread has a scale but no zero point."""
    values = np.where(np.isinf(values), np.nan, values)
    match temperature_scale(unit):
        case "F":
            return Sensor((values if is_spread else values - 32) / 1.8, CELSIUS)
        case "K":
            return Sensor(values if is_spread else values - 273.15, CELSIUS)
        case "C":
            return Sensor(values, CELSIUS)
    return Sensor(values, "" if UNDECODED in unit else unit)
