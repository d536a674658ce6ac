"""A HOBO export's times, in the words of its language, and the clock that they are on."""

import re
from pathlib import Path

import pandas as pd

import timesift_core as ts
from timesift_loggers.export_tables import fault
from timesift_loggers.hobo_headings import Header
from timesift_loggers.midnights import first_lost_clock

_HALVES = {
    "AM": r"a\.\s?m\.|dop\.|vorm\.|fm|ap\.|de\.|π\.?μ\.?|ÖÖ|上午|午前|오전",
    "PM": r"p\.\s?m\.|odp\.|nachm\.|em|ip\.|du\.|μ\.?μ\.?|ÖS|下午|午後|오후",
}
_ENGLISH = r"[-\d./: ]*(?:[AP]M)?"
_SPELT_OUT = r"(\d+) ?[h时時시] ?(\d+) ?(?:min|分|분) ?(\d+) ?[s秒초]"
_OFFSET = re.compile(r"(?:GMT|UTC)? ?([+-]\d\d?(?::?\d\d)?)|GMT|UTC", re.I)


def times_of(
    path: Path, header: Header, cells: pd.DataFrame, date_order: str | None
) -> pd.DatetimeIndex:
    written = cells[header.date]
    if header.clock != header.date:
        written = written + " " + cells[header.clock]
    written = _in_english(written.str.strip()).rename(header.headings[header.date])
    written.attrs["file"] = path.name
    # A workbook's fractions of a day can fall a millisecond short of the hour.
    times = ts.as_times(written, date_order, unbroken=True).round("10ms")
    is_bare = ~written.str.contains(r"\d:\d\d").to_numpy(bool) & (times == times.normalize())
    if (lost := first_lost_clock(times.to_numpy("M8[us]"), is_bare)) is not None:
        what = f"{written.iloc[lost]!r} has no time of day. Mend or delete that line."
        raise fault(path, int(written.index[lost]) + 1, what)
    return times


def _in_english(written: pd.Series[str]) -> pd.Series[str]:
    if written.str.fullmatch(_ENGLISH).all():
        return written
    written = written.str.replace("[\u00a0\u202f]", " ", regex=True)
    written = written.str.replace(_SPELT_OUT, r"\1:\2:\3", regex=True)
    for half, words in _HALVES.items():
        if not written.str.contains(f"(?i)(?:{words})").any():
            continue
        # The word follows the clock in most languages, and leads it in some.
        written = written.str.replace(rf"(?i)(\d) ?(?:{words})$", rf"\1 {half}", regex=True)
        written = written.str.replace(rf"(?i) ?(?:{words}) ?([\d:.]+)$", rf" \1 {half}", regex=True)
    return written


def on_its_clock(
    times: pd.DatetimeIndex, header: Header, details: str
) -> tuple[pd.DatetimeIndex, str]:
    """Times zoned in the file's offset, or else as written and with its words for their clock."""
    if times.tz is not None:
        return times, ""
    offsets = dict.fromkeys(re.findall(r"GMT ?[+-]\d\d?:\d\d", details))
    words = header.clock_words or "/".join(offsets)
    if offset := _OFFSET.fullmatch(words.replace("\N{MINUS SIGN}", "-")):
        return times.tz_localize(ts.as_zone(offset[1] or "+0")), ""
    return times, words
