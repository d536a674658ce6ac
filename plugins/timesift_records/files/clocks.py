"""The clock that a file names, in a heading or above its table."""

import datetime
import re
from collections.abc import Sequence

from timesift_core.data import TimesiftError
from timesift_records.files.zones import as_zone

_OFFSETS = {
    0: "UTC GMT Z WET",
    1: "CET MEZ WEST",
    2: "CEST MESZ EET SAST",
    3: "EEST",
    8: "AWST",
    9: "JST",
    10: "AEST",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
    -4: "EDT",
    -5: "EST CDT",
    -6: "MDT",
    -7: "MST PDT",
    -8: "PST AKDT",
    -9: "AKST",
    -10: "HST",
}
"""CST, BST, IST and AST each stand for several clocks, and so are not here."""
_WITH_SUMMER_TIME = {
    "GMT/BST": "Europe/London",
    "WET/WEST": "Europe/Lisbon",
    "CET/CEST": "Europe/Berlin",
    "EET/EEST": "Europe/Helsinki",
    "EST/EDT": "America/New_York",
    "CST/CDT": "America/Chicago",
    "MST/MDT": "America/Denver",
    "PST/PDT": "America/Los_Angeles",
    "AKST/AKDT": "America/Anchorage",
    "AEST/AEDT": "Australia/Sydney",
    "NZST/NZDT": "Pacific/Auckland",
}
_NAMES = {name: f"{hours:+}" for hours, names in _OFFSETS.items() for name in names.split()}
_CLOCK = (
    r"\b(?:UTC|GMT) ?[+-]\d\d?(?:\.\d+|:?\d\d)?"
    r"|\b(?:Africa|America|Asia|Atlantic|Australia|Canada|Etc|Europe|Indian|Pacific|US)/[\w/+-]+"
    r"|(?<![A-Za-z])(?i:local)(?![A-Za-z])(?!.*(?:UTC|GMT) ?[+-]|.*[a-z]/[A-Z])"
    r"|\b(?:[A-Z][a-z]+ )+(?:Standard|Daylight|Summer) Time"
    r"|(?<![A-Za-z])(?:(?:GMT|[A-Z]{1,3}[SDE]T)/[A-Z]{2,3}T|(?i:utc|gmt)|[A-Z]{1,3}[SD]T|[CEW]ET|MES?Z)"
    r"(?![A-Za-z])"
)


def clock_in(text: str) -> str:
    """The words in a heading that name a clock; "" if none do."""
    found = re.search(_CLOCK, text.replace("\u2212", "-"))
    return found[0] if found else ""


def clock_in_heading(text: str) -> str:
    """Beside a time, an offset or an abbreviation names a clock in any letter case."""
    found = re.search(
        r"[ _.(\[]([+-]\d\d?(:?\d\d)?|[A-Z]{2,4}T|[a-z]{1,3}[sd]t|[cew]et)[)\]]?$", text
    )
    is_a_word = found and found[1].casefold() in ("start", "first", "last", "east", "west", "post")
    return clock_in(text) or (found[1].upper() if found and not is_a_word else "")


def clock_above(rows: Sequence[Sequence[str]]) -> str:
    """The clock that a preamble names. A stated offset in seconds is exact, and so goes first."""
    for at, names in enumerate(rows):
        if "utc_offset_seconds" in names:
            own = names.index("utc_offset_seconds")
            offsets = {row[own] for row in rows[at + 1 :] if len(row) == len(names)}
            if len(offsets) != 1:
                return "each place's own"
            return _offset_text(float(offsets.pop()) / 3600)
    lines = [" ".join(row).replace("\u2212", "-") for row in rows]
    for line in lines:
        if found := re.search(r"(?i)(time.?zone|utc.?offset)\s*[:=]\s*(\S.*?)\s*$", line):
            # Windows lists zones that have summer time by their winter offset.
            return found[2] if found[2][0] == "(" else clock_in(found[2]) or found[2]
    about_time = (each for each in lines if re.search(r"(?i)zone|clock|dates|\btimes?\b", each))
    # The time of an export says nothing of the readings' clock.
    return next(
        filter(None, (clock_in(each) for each in about_time if not re.search(r"\d:\d\d\s", each))),
        "",
    )


def _offset_text(hours: float) -> str:
    whole, minutes = divmod(round(abs(hours) * 60), 60)
    return f"UTC{'-' if hours < 0 else '+'}{whole:02}:{minutes:02}"


def zone_named(words: str) -> datetime.tzinfo | None:
    """None where the words could stand for several clocks, or for none that is known."""
    upper = words.upper().replace(" ", "")
    if found := re.fullmatch(r"(?:UTC|GMT)?([+-]?\d\d?(\.\d|\.75)?)", upper):
        words = _offset_text(float(found[1]))
    if upper == "LOCALTIME":  # to zoneinfo, that is this computer's zone
        return None
    try:
        zone = as_zone(_WITH_SUMMER_TIME.get(upper) or _NAMES.get(upper) or words.replace(" ", ""))
    except TimesiftError:
        return None
    return datetime.UTC if zone and zone.utcoffset(None) == datetime.timedelta(0) else zone


def unknown_clock(words: str, file: str) -> TimesiftError:
    return TimesiftError(
        f"{file} gives its times in {words!r}, which could be more than one clock. Name it, such "
        "as written_in='America/Chicago', or written_in='-06:00' for one without summer time."
    )
