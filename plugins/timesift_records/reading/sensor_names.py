"""Sensors as the files have them, and as a study knows them: converted, and under plain names."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs
import pandas as pd

from timesift_core.contracts import Conversion, label_of
from timesift_core.data import TimesiftError, as_list, listed
from timesift_records.files.units import split_heading

TMS = ("T1", "T2", "moisture")
"""The sensors that tell whether a TOMST logger is in the soil."""
OF_A_TMS = (*TMS, "T3", "vwc")


def find_sensor(name: str, sensors: Iterable[Any]) -> Any:
    """The one that answers to this name, with or without its unit; None if there is none."""
    sensors = list(sensors)
    wanted = name.casefold()
    exact = [each for each in sensors if str(each).casefold() == wanted]
    bare = [each for each in sensors if split_heading(str(each))[0].casefold() == wanted]
    return next(iter(exact or bare[: len(bare) == 1]), None)


def find_of_tms(name: str, sensors: Sequence[Any]) -> Any:
    """Under TOMST's name, or under myClim's."""
    found = (find_sensor(each, sensors) for each in (name, f"TMS_{name.removesuffix('ure')}"))
    return next((each for each in found if each is not None), None)


def witnesses_of_soil(kept: Sequence[Any], columns: Sequence[Any]) -> list[Any]:
    """The columns that must be read to check the kept ones, if those are of a TMS."""
    found = [find_of_tms(name, columns) for name in TMS]
    is_of_one = any(find_of_tms(name, kept) is not None for name in OF_A_TMS)
    return found if is_of_one and None not in found else []


@attrs.frozen(eq=False)
class SensorNames:
    """How the columns of one source become the study's sensors.

    Attributes:
        inputs: Each conversion that applies, with the column of each sensor that it reads.
        final: What each column is called in the end, where that differs.
        aliases: The column behind every other name that it has had, in lower case.
    """

    inputs: list[tuple[Conversion, dict[str, Any]]] = attrs.Factory(list)
    final: dict[Any, str] = attrs.Factory(dict)
    aliases: dict[str, Any] = attrs.Factory(dict)

    @classmethod
    def of(
        cls,
        columns: Sequence[Any],
        conversions: Sequence[Conversion],
        names: Mapping[str, str],
        strict: bool,
    ) -> SensorNames:
        """If not `strict`, as in predicting, a table may hold the finished sensors already."""
        own = cls()
        former = {new.casefold(): old for old, new in names.items()}

        def column_of(name: str) -> Any:
            earlier = former.get(name.casefold(), name)
            found = (find_sensor(each, columns) for each in (name, earlier))
            return next((each for each in found if each is not None), None)

        for conversion in conversions:
            read = {name: column_of(name) for name in conversion.reads()}
            if lacking := [name for name, column in read.items() if column is None]:
                if strict:
                    raise _lacks(conversion, lacking, columns)
                continue
            own.inputs.append((conversion, read))
            own._call(next(iter(read.values())), conversion.gives)
        converted = dict(own.aliases)
        for old, new in names.items():
            column = converted.get(old.casefold(), find_sensor(old, columns))
            if column is not None:
                own._call(column, new)
            elif strict:
                raise TimesiftError(f"`names` has no sensor {old!r} among {listed(columns, 12)}.")
        return own

    def _call(self, column: Any, name: str) -> None:
        self.final[column] = name
        self.aliases[name.casefold()] = column

    def refuse_namesakes(self, columns: Sequence[Any]) -> None:
        names = Counter(self.final.get(each, each) for each in columns)
        if shared := [name for name, count in names.items() if count > 1]:
            raise TimesiftError(f"Two sensors would be called {shared[0]!r}. Change `names`.")

    def header(self, table: pd.DataFrame) -> pd.DataFrame:
        """An empty table of the final names, for patterns to match."""
        names = dict.fromkeys(self.final.get(name, name) for name in table.columns)
        return pd.DataFrame(columns=list(names))

    def columns_of(self, names: Iterable[Any]) -> list[Any]:
        return [self.aliases.get(str(name).casefold(), name) for name in names]

    def finished(self, names: object) -> list[Any]:
        """Names at any stage, as the final ones. Patterns and unknown names pass."""
        columns = self.columns_of(as_list(names))
        return [self.final.get(find_sensor(str(each), self.final), each) for each in columns]

    def superseded(self, columns: Iterable[Any]) -> list[Any]:
        """The file's own columns whose names a conversion takes, as a joined file's `vwc`."""
        found = (find_sensor(each.gives, columns) for each, _ in self.inputs)
        return [each for each in found if each is not None and each not in self.final]

    def helpers(self, columns: Sequence[Any]) -> list[Any]:
        """What the conversions of these columns read."""
        reads = (list(read.values()) for _, read in self.inputs)
        return [column for own in reads if own[0] in columns for column in own]


def _lacks(conversion: Conversion, lacking: list[str], columns: Sequence[Any]) -> TimesiftError:
    return TimesiftError(
        f"The conversion {label_of(conversion)} reads {listed(lacking)}, and the readings have "
        f"{listed(columns, 12)}. Name its sensors in its settings, as in "
        f"'{conversion.name}:temperature=air'."
    )
