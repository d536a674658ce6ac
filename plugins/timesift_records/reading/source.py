"""How a source of readings was read: every choice that was made, in one value."""

import attrs

from timesift_core.data import counted, listed


@attrs.frozen(eq=False)
class Source:
    """What `check` and `run` print, and the report and the saved run keep.

    Attributes:
        shape: "long", "wide", "one series", "a file per plot" or "exports".
        where: The file, or how many there were.
        id: The column of ids, for a long table.
        time: The column or the columns of the time.
        units: The unit of each sensor, where the file or the user gave one.
        in_files: The units that the files themselves state.
        clock: The clock that the times were read on, and `bins` the one that bins follow.
        unknown_clock: The files' words for a clock that could be several.
        interval: The usual days between readings.
        stamps: "end" if a time closes the interval that its value belongs to, "mixed" if only some
            do, and else "start".
        passed_over: Why each other column is no sensor.
        codes: The values that were taken as missing.
        origins: What each converted or renamed sensor was made from.
        limits: In words, what the user left out.
        typical: Each sensor's median, by which a record in another unit gives itself away.
    """

    shape: str
    where: str
    header_row: int | None = None
    id: str | None = None
    time: tuple[str, ...] = ()
    sensors: tuple[str, ...] = ()
    units: dict[str, str] = attrs.Factory(dict)
    in_files: dict[str, str] = attrs.Factory(dict)
    clock: str = "as written"
    bins: str = "as written"
    unknown_clock: str = ""
    interval: float = 0
    stamps: str = "start"
    passed_over: dict[str, str] = attrs.Factory(dict)
    codes: tuple[float, ...] = ()
    typical: dict[str, float] = attrs.Factory(dict)
    origins: dict[str, str] = attrs.Factory(dict)
    limits: tuple[str, ...] = ()

    def __str__(self) -> str:
        shapes = {
            "long": f"a long table with its id in {self.id!r}",
            "wide": "a column per logger",
            "exports": "logger exports",
        }
        header = f", header in row {self.header_row}" if (self.header_row or 1) > 1 else ""
        time = f"in {listed(self.time)}, " if self.time else ""
        bins = f", binned in {self.bins}" if self.bins != self.clock else ""
        bins += f" ({self.unknown_clock})" if self.unknown_clock else ""
        stamps = {
            "end": ", at the end of each interval",
            "mixed": ", totals and averages at the end of their interval",
        }.get(self.stamps, "")
        sensors = [
            f"{name} ({self.units[name]})" if self.units.get(name, "") not in name else name
            for name in self.sensors
        ]
        lines = [
            f"read {self.where} as {shapes.get(self.shape, self.shape)}{header}",
            f"  time: {time}{self.clock}{bins}{stamps}",
            f"  {counted(len(sensors), 'sensor')}: {listed(sensors, 12)}",
        ]
        if self.origins:
            lines.append(f"  made: {'; '.join(f'{a} is {b}' for a, b in self.origins.items())}")
        if self.limits:
            lines.append(f"  kept to: {'; '.join(self.limits)}")
        for reason in dict.fromkeys(self.passed_over.values()):
            names = (name for name, own in self.passed_over.items() if own == reason)
            lines.append(f"  not read, as {reason}: {listed(names)}")
        if self.codes:
            lines.append(f"  missing: {', '.join(f'{code:g}' for code in self.codes)}")
        return "\n".join(lines)
