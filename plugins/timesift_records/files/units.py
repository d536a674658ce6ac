"""Units of measurement: how files spell them, and how one turns into another."""

import difflib
import re
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from timesift_core.data import TimesiftError


class Unit(NamedTuple):
    """A value in it is `scale * value + shift` in the first unit of its kind."""

    name: str
    kind: str
    scale: float = 1
    shift: float = 0


class Rescaling(NamedTuple):
    scale: float = 1
    shift: float = 0


_SPELLINGS = {
    Unit("°C", "temperature"): "c celsius",
    Unit("K", "temperature", 1, -273.15): "k kelvin",
    Unit("°F", "temperature", 5 / 9, -160 / 9): "f fahrenheit",
    Unit("mm", "length"): "mm kg/m2 kgm-2 millimeters millimetres",
    Unit("cm", "length", 10): "cm",
    Unit("m", "length", 1000): "m meters metres",
    Unit("in", "length", 25.4): "in inch inches",
    Unit("ft", "length", 304.8): "ft feet",
    Unit("µm", "length", 1e-3): "µm μm um",
    Unit("mm/day", "rate"): "mm/day mm/d mmday-1 mmd-1",
    Unit("mm/h", "rate", 24): "mm/h mm/hr mm/hour mmh-1",
    Unit("in/day", "rate", 25.4): "in/day in/d",
    Unit("in/h", "rate", 609.6): "in/h in/hr",
    Unit("kg m-2 s-1", "rate", 86_400): "kgm-2s-1 kg/m2/s mm/s mms-1",
    Unit("Pa", "pressure"): "pa",
    Unit("hPa", "pressure", 100): "hpa mbar mb",
    Unit("kPa", "pressure", 1000): "kpa",
    Unit("inHg", "pressure", 3386.389): "inhg",
    Unit("mmHg", "pressure", 133.3224): "mmhg",
    Unit("knots", "speed", 1852 / 3600): "knots kn kt kts",
    Unit("m/s", "speed"): "m/s ms-1 meters/second",
    Unit("km/h", "speed", 1 / 3.6): "km/h kmh-1 kph",
    Unit("mph", "speed", 0.44704): "mph",
    Unit("%", "share"): "% percent %rh",
    Unit("m3/m3", "share", 100): "m3/m3 m3m-3 fraction",
    Unit("lux", "light"): "lux lx",
    Unit("lum/ft2", "light", 10.7639): "lum/ft2",
    Unit("W/m2", "power"): "w/m2 wm-2",
}
_KNOWN = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_IN_A_HEADING = (
    r"(?P<name>.*?\S)\s*(?:[(\[](?P<inside>[^()\[\]]+)[)\]]|,\s*(?P<after>[^,]+)"
    r"|[ _](?P<degrees>(?i:(?:°|deg_?)[cfk])))"
)


def unit_of(text: str) -> Unit | None:
    """None for one that is not known here."""
    plain = re.sub(
        r"[\s^*_.°º]|deg(rees?)?", "", text.casefold().replace("²", "2").replace("³", "3")
    )
    return _KNOWN.get(plain)


def split_heading(heading: str) -> tuple[str, str]:
    """Such as ("temp", "°C") for "temp (°C)"; the second is "" where it ends in no brackets."""
    found = re.fullmatch(_IN_A_HEADING, heading.strip())
    if found is None:
        return heading, ""
    return found["name"], (found["inside"] or found["after"] or found["degrees"]).strip()


def without_unit(heading: Hashable) -> tuple[Hashable, str]:
    """A logger's name and its unit, from "A (°F)". In "Ridge (C)" the letter is no unit."""
    name, unit = split_heading(str(heading))
    return (name, unit) if len(unit) > 1 and unit_of(unit) else (heading, "")


def refuse_misspelt(unit: str) -> None:
    """An unknown unit is taken as it is, so a slip in a known one would go unconverted."""
    if not unit_of(unit) and (like := difflib.get_close_matches(unit.casefold(), _KNOWN, 1, 0.85)):
        raise TimesiftError(f"Unknown unit {unit!r}. Did you mean {like[0]!r}?")


def rescaling(given: str, wanted: str) -> Rescaling | None:
    """What turns values in one unit into another; None where nothing does."""
    source, goal = unit_of(given), unit_of(wanted)
    if source is None or goal is None:
        return Rescaling() if given.casefold() == wanted.casefold() else None
    if source.kind != goal.kind:
        return None
    return Rescaling(source.scale / goal.scale, (source.shift - goal.shift) / goal.scale)


def one_unit(sensor: str, files: Mapping[str, str]) -> str:
    """The unit that all files agree on, given a file that states each."""
    (first, file), *others = files.items()
    for other, other_file in others:
        if rescaling(other, first) != (1, 0):
            raise TimesiftError(
                f"{sensor!r} is in {first} in {file}, and in {other} in {other_file}. Export them "
                "in one unit."
            )
    return first
