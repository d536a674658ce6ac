"""Temperature units, as exports spell them."""

import numpy as np

import timesift_core as ts


def celsius(values: ts.Array, unit: str) -> ts.Array:
    """Temperatures in °C; values in any other unit are left as they are."""
    letters = "".join(filter(str.isascii, unit)).upper()
    scale = letters.replace("DEG", "").strip(" *_.?")
    if scale in ("F", "FAHRENHEIT"):
        return np.asarray((values - 32) / 1.8)
    if scale in ("K", "KELVIN"):
        return values - 273.15
    return values
