"""Which readings are stamped at the end of their interval, and which at their instant."""

from collections.abc import Collection, Mapping

import attrs
import pandas as pd

from timesift_core.data import TimesiftError, listed


@attrs.frozen
class Stamps:
    """What the exports said, matched to a table whose ids and sensors may have new names since.

    Attributes:
        usual: Whether times close their intervals, where no export says.
        stated: The same for each sensor of each logger, all in lower case.
        columns: The table's columns now, in lower case.
        interval: The longest days between rows that an export had; 0 if they are read here.
    """

    usual: bool
    stated: Mapping[str, Mapping[str, bool]] = attrs.Factory(dict)
    columns: Collection[str] = ()
    interval: float = 0

    def closes(self, unit: str, sensor: str) -> bool:
        if not self.stated:
            return self.usual
        own = self.stated.get(unit.casefold())
        name = sensor.casefold()
        if own is not None:
            origins = [(name, own[name])] if name in own else list(own.items())
        else:
            origins = self._origins_in_any(name)
        ends = sorted({name for name, closes in origins if closes})
        instants = sorted({name for name, closes in origins if not closes})
        if ends and instants:
            raise TimesiftError(
                f"{sensor!r} of {unit!r} has a new name or id since it was read, so it could be "
                f"stamped at the end of its interval, as {listed(ends, 3)}, or at its instant, as "
                f"{listed(instants, 3)}. Keep the sensors' names, and name the plots with `plots`; "
                "or give stamps='end' or 'start' for all."
            )
        return bool(ends)

    def may_close(self, sensor: str) -> bool:
        return self.usual or any(each.get(sensor.casefold()) for each in self.stated.values())

    def _origins_in_any(self, sensor: str) -> list[tuple[str, bool]]:
        """Itself in each logger that had it, and the sensors of those that have lost a column."""
        origins: list[tuple[str, bool]] = []
        for logger in self.stated.values():
            if sensor in logger:
                origins.append((sensor, logger[sensor]))
            elif any(name not in self.columns for name in logger):
                origins += logger.items()
        return origins or [pair for logger in self.stated.values() for pair in logger.items()]

    def refuse_summed_up(self, unit: str, sensor: str, interval: float) -> None:
        """The user's own daily totals keep the table's `attrs`, and may be dated either way."""
        if self.interval and interval > 1.5 * self.interval:
            raise TimesiftError(
                f"{sensor!r} of {unit!r} has fewer rows than its logger wrote, so its times may no "
                "longer close their intervals. Give the table as it was read, or stamps='start' "
                "or 'end'."
            )


def refuse_unmarked_fields(table: pd.DataFrame) -> None:
    """Merging or joining a table of exports drops its `attrs`, and with them Campbell's stamps."""
    fields = [name for name in table.columns if str(name).endswith(("_Avg", "_Tot"))]
    if fields and list(table.columns[:2]) == ["id", "time"] and "zone" not in table.attrs:
        raise TimesiftError(
            f"{listed(fields, 3)} are named as in Campbell's tables, whose times close their "
            "intervals, but this table no longer says so. Give the files themselves, with `plots` "
            "to name them; or give stamps='end' or 'start'."
        )
