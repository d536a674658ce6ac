"""Serials in file names, where a date looks much like one."""

import re
from pathlib import Path

_DATE = re.compile(
    r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?"
    r"|([0-3]\d[01]\d|[01]\d[0-3]\d)20[0-3]\d"
)


def serial_in_name(path: Path, maker_writes: str, digits: str) -> str:
    """What stands where the maker writes it, or else the first number that is no date.

    Failing both it is the whole name, so that two loggers read on one day stay apart.
    """
    if found := re.search(maker_writes, path.stem):
        return found[0]
    numbers: list[str] = re.findall(rf"(?<!\d){digits}(?!\d)", path.stem)
    return next((each for each in numbers if not _DATE.fullmatch(each)), path.stem)
