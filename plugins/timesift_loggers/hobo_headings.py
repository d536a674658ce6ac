"""What each column of a HOBO export holds, whichever program and language wrote its heading."""

import re

import attrs

from timesift_loggers.units import temperature_scale

_COUNTER = re.compile(r"#|Anz\.?|N[or]?\W{0,2}[º°]?\.?|[^\x00-\x7f]{1,3}", re.I)
_DATE = re.compile(r"(dat[aeo]|datum|fecha|дата)(time|\b|_)|日期|日付|日時|날짜", re.I)
_TIME = re.compile(r"(time|(uhr)?zeit|heure|h?ora|ti?empo|tijd|tid|čas|время)\b|时间|時|시간", re.I)
_OFFSET = r"GMT ?[+-]\d"
MAKERS_MARK = rf"S/N|\bCh: ?\d|#\d{{5}}|\bc:\d|{_OFFSET}"
_FULL_WIDTH_MARKS = str.maketrans("\uff08\uff09\uff0c\uff1a", "(),:")
_CHANNEL = re.compile(r"^Ch: ?\d+ *- *|\(\N{GREEK SMALL LETTER SIGMA}\)", re.I)
_SERIALS_AND_LABEL = re.compile(r"\b(LGR|SEN) S/N|\bS/N|\bLBL:|#\d|\bc:\d", re.I)
_EVENT = re.compile(r"coupler|host|stopped|started|end of file|eof|button|batt|alarm", re.I)
_QUANTITIES = {
    "temperature": r"temp.*|温度|溫度|온도",
    "humidity": r"(rh|hr|rf|ur)\b.*|(relative )?humidity|[湿濕]度|相[对對][湿濕]度",
    "dew_point": r"dew.*|tau ?p.*|.*\b(ros.e|roc.o|orvalho|rugiada)|ptros.*|露[点點]",
    "light": r"intensi.*|light",
}
_STATISTICS = {
    "sd": r"std\.? ?dev\w*|standard deviation|st(an)?d(ard)?\.?-?abw\w*|.cart[- ]type|desv\w*.*",
    "avg": r"avg|average",
    "max": r"max(imum)?",
    "min": r"min(imum)?",
}


@attrs.frozen
class Channel:
    """One column to the right of the time."""

    at: int
    heading: str
    quantity: str
    statistic: str
    unit: str

    @classmethod
    def of(cls, at: int, heading: str) -> Channel:
        described = _SERIALS_AND_LABEL.split(_CHANNEL.sub("", heading))[0]
        title, *pieces = (each.strip() for each in re.split(r"[,()]", described))
        statistic, title = _without_statistic(title.lower())
        known = (name for name, words in _QUANTITIES.items() if re.fullmatch(words, title))
        quantity = next(known, re.sub(r"\W+", "_", title))
        units = [each for each in pieces if each]
        if quantity in ("temperature", "dew_point"):
            units = [each for each in units if temperature_scale(each)] or units
        unit = units[0] if units else ""
        return cls(at, heading, quantity, statistic, "lux" if unit.lower() == "lux" else unit)

    @property
    def is_sensor(self) -> bool:
        """Whether the heading says so. Events have neither a unit nor a sensor's serial."""
        return bool(self.unit or re.search(r"SEN S/N|^Ch:", self.heading, re.I))

    @property
    def is_event(self) -> bool:
        is_marked = "S/N" in self.heading or _EVENT.search(self.heading) is not None
        return is_marked and not self.is_sensor


def _without_statistic(title: str) -> tuple[str, str]:
    """'Avg: Temp', 'Temp - Avg' and 'Temperature Avg : Avg' each name one statistic."""
    for statistic, words in _STATISTICS.items():
        parts = [re.sub(rf"\b({words})(?!\w)", "", part) for part in title.split(":")]
        if (rest := " ".join(parts)) != title.replace(":", " "):
            return statistic, rest.strip(" -.")
    return "", title


@attrs.frozen
class Header:
    """Which columns hold what. `clock` equals `date` where one column holds both."""

    headings: list[str]
    date: int
    clock: int
    channels: list[Channel]

    @classmethod
    def of(cls, row: list[str]) -> Header | None:
        """The header that this row is, if it is one: of readings, or of a table of events."""
        row = [cell.translate(_FULL_WIDTH_MARKS) for cell in row]
        date = int(bool(row) and _COUNTER.fullmatch(row[0]) is not None)
        if len(row) < date + 2 or not _is_date_heading(row[date]):
            return None
        is_hoboconnect = row[0] == "#" and re.search(r"\w\W+\w+ *\(.+\)", row[date])
        if not (is_hoboconnect or re.search(MAKERS_MARK, " ".join(row), re.I)):
            return None
        is_split = row[date].isalpha() and (
            _TIME.match(row[date + 1]) or re.search(_OFFSET, row[date + 1])
        )
        clock = date + 1 if is_split else date
        channels = [Channel.of(at, each) for at, each in enumerate(row) if at > clock and each]
        return cls(row, date, clock, channels)

    @property
    def sensors(self) -> list[Channel]:
        return [each for each in self.channels if each.is_sensor]

    @property
    def clock_words(self) -> str:
        """What the time's heading says of its clock, such as GMT+01:00 or CEST."""
        found = re.search(r"[,(](.*)|((GMT|UTC).*)", self.headings[self.clock], re.I)
        return (found[1] or found[2] or "").strip(" ()") if found else ""


def _is_date_heading(heading: str) -> bool:
    """In a language that is not listed, the offset gives it away."""
    return bool(_DATE.match(heading) or re.fullmatch(rf"[^\d,:;]+, {_OFFSET}\d:?\d\d", heading))


def sensor_name(channel: Channel, channels: list[Channel]) -> str:
    """An average goes by the plain name, unless the logger also took samples."""
    is_sampled = any(each.quantity == channel.quantity and not each.statistic for each in channels)
    if not channel.statistic or (channel.statistic == "avg" and not is_sampled):
        return channel.quantity
    return f"{channel.quantity}_{channel.statistic}".lstrip("_")
