"""A HOBO export's numbers, in which a comma or a point may mark decimals or thousands."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_loggers.export_tables import Rows, fault
from timesift_loggers.hobo_headings import Channel, Header
from timesift_loggers.units import temperature_scale

_ERROR_CODES = (-888.88, -888.8, -888.9, -889)
_WHOLE = re.compile(r"-?\d+")
_EITHER_WAY = r"-?[1-9]\d{0,2}[.,]\d{3}"
_SEVERAL_GROUPS = r"-?[1-9]\d{0,2}(?:(?:,\d{3}){2,}|(?:\.\d{3}){2,})"
_SPACED = "-?[1-9]\\d{0,2}(?:[ '\u00a0\u202f\u2019]\\d{3})+(?:[.,]\\d+)?"


def with_decimals_rejoined(path: Path, header: Header, rows: Rows) -> Rows:
    """Mend a file in which commas both separate the fields and mark the decimals."""
    if not _has_split_numbers(header, rows):
        return rows
    mended = {}
    for line, row in rows.items():
        if (joined := _rejoined(header, row)) is None:
            raise fault(
                path,
                line,
                "commas stand both between fields and inside numbers, and this row could be "
                "read in more than one way. Export the file with semicolons.",
            )
        mended[line] = joined
    return mended


def _has_split_numbers(header: Header, rows: Rows) -> bool:
    """Whether rows outgrow the header while no value has a mark, or digits land among events."""
    width = len(header.headings)
    sensors = [each.at for each in header.sensors]
    events = [each.at for each in header.channels if each.is_event]
    if any(re.search(r"[.,]", row[at]) for row in rows.values() for at in sensors if at < len(row)):
        return False
    return any(
        len(row) > width or any(row[at].isdigit() for at in events if at < len(row))
        for row in rows.values()
    )


def _rejoined(header: Header, row: list[str]) -> list[str] | None:
    """The row with two fields to each value, or None if that is not its only reading."""
    joined = list(row)
    pairs = 0
    for sensor in header.sensors:
        whole, fraction, *_ = [*joined[sensor.at : sensor.at + 2], "", ""]
        if whole:
            if not (_WHOLE.fullmatch(whole) and re.fullmatch(r"\d+-?", fraction)):
                return None
            joined[sensor.at : sensor.at + 2] = [f"{whole}.{fraction}"]
            pairs += 1
    is_plain = pairs in (0, len(header.sensors)) or len(joined) == len(header.headings)
    return joined if is_plain else None


def numbers_of(path: Path, columns: Mapping[Channel, pd.Series[str]]) -> dict[Channel, ts.Array]:
    """Each column's values, with NaN for error codes."""
    shown = {channel: _decimal_marks(channel, texts) for channel, texts in columns.items()}
    in_file = set[str]().union(*shown.values())
    numbers = {}
    for channel, texts in columns.items():
        # Each spelling once, at its first line.
        codes, _ = pd.factorize(texts)
        plain = _ungrouped(path, channel, texts.drop_duplicates(), shown[channel], in_file)
        values = ts.as_numbers(plain, decimal_comma=True)[codes]
        numbers[channel] = np.where(np.isin(values.round(3), _ERROR_CODES), np.nan, values)
    return numbers


def _is_under_a_thousand(channel: Channel) -> bool:
    return bool(temperature_scale(channel.unit)) or channel.unit == "%"


def _decimal_marks(channel: Channel, texts: pd.Series[str]) -> set[str]:
    """The marks that some of a column's numbers show to be decimal."""
    telling = texts.drop_duplicates()
    if not _is_under_a_thousand(channel):
        telling = telling[~telling.str.fullmatch(f"(?:{_EITHER_WAY}|{_SEVERAL_GROUPS})")]
    return {mark for mark in ".," if telling.str.contains(rf"\d[{mark}]\d[^.,]*$").any()}


def _ungrouped(
    path: Path, channel: Channel, texts: pd.Series[str], own: set[str], in_file: set[str]
) -> pd.Series[str]:
    texts = texts.mask(texts.str.fullmatch(_SPACED), texts.str.replace(r"[^-\d.,]", "", regex=True))
    is_grouped = texts.str.fullmatch(_SEVERAL_GROUPS)
    for mark in "" if _is_under_a_thousand(channel) else ".,":
        doubtful = texts.str.fullmatch(_EITHER_WAY) & texts.str.contains(mark, regex=False)
        if not doubtful.any():
            continue
        groups = _groups_thousands(mark, channel, own, in_file)
        if groups is None:
            raise fault(
                path,
                int(texts.index[doubtful][0]) + 1,
                f"in {texts[doubtful].iloc[0]!r} under {channel.heading!r}, the {mark!r} may mark "
                "decimals or thousands. Export the file without a thousands separator.",
            )
        is_grouped |= doubtful & groups
    texts = texts.mask(is_grouped, texts.str.replace("[.,]", "", regex=True))
    # Of two kinds of mark in one number, the first groups thousands.
    for mark, decimal in (",.", ".,"):
        both = texts.str.fullmatch(rf"-?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+[{decimal}]\d+")
        texts = texts.mask(both, texts.str.replace(mark, "", regex=False))
    return texts.str.replace(r"^(-?\d+),(\d+)", r"\1.\2", regex=True)


def _groups_thousands(mark: str, channel: Channel, own: set[str], in_file: set[str]) -> bool | None:
    """Whether 1,260 or 1.260 is over a thousand, or None if nothing tells."""
    if not own and channel.unit == "lux":  # no program writes lux to three decimals
        return None if mark in in_file else True
    decimal = own or in_file
    if len(decimal) == 1:
        return mark not in decimal
    return None
