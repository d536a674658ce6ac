"""Which readings are stamped at the end of their interval, and which at their instant."""

from collections.abc import Collection, Mapping

import attrs

from timesift_core.data import TimesiftError, listed


@attrs.frozen
class Stamps:
    """What the exports said, matched to a table whose ids and sensors may have new names since.

    Attributes:
        usual: Whether times close their intervals, where no export says.
        stated: The same for each sensor of each logger, all in lower case.
        columns: The table's columns now, in lower case.
    """

    usual: bool
    stated: Mapping[str, Mapping[str, bool]] = attrs.Factory(dict)
    columns: Collection[str] = ()

    def closes(self, unit: str, sensor: str) -> bool:
        if not self.stated:
            return self.usual
        own = self.stated.get(unit.casefold())
        loggers = list(self.stated.values()) if own is None else [own]
        origins = [pair for each in loggers for pair in self._origins(sensor.casefold(), each)]
        # With no column gone, a new one was worked out from those that are there.
        origins = origins or [pair for each in loggers for pair in each.items()]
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

    def _origins(self, sensor: str, logger: Mapping[str, bool]) -> list[tuple[str, bool]]:
        """The logger's sensors that this one could be: itself, or any whose column is gone."""
        if sensor in logger:
            return [(sensor, logger[sensor])]
        return [(name, closes) for name, closes in logger.items() if name not in self.columns]
