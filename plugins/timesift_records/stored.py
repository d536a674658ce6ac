"""How a recipe and its parts go into a saved run."""

import datetime
from collections.abc import Callable
from typing import Any

from timesift_core.contracts import Saving, Stored, settings_of
from timesift_core.data import Array, TimesiftError
from timesift_records.calendars.representations import Grain, Lookback, Multigrain
from timesift_records.cleaning.problems import Problem
from timesift_records.matrices.build import Period
from timesift_records.matrices.recipe import Recipe
from timesift_records.reading.rules import Rules
from timesift_records.reading.source import Source


def _dump_rules(rules: Rules, saving: Saving) -> dict[str, Any]:
    return {
        name: str(value) if isinstance(value, datetime.tzinfo) else value
        for name, value in settings_of(rules).items()
    }


def _dump_grain(grain: Grain, saving: Saving) -> dict[str, Any]:
    fields = settings_of(grain)
    if callable(grain.grain):
        saving.lose(f"the calendar {grain.label!r}", "it is a function, so it cannot predict")
        fields["grain"] = {"calendar": grain.label}
    return fields


def _load_grain(fields: dict[str, Any]) -> Grain:
    if isinstance(fields["grain"], dict):
        fields["grain"] = _lost_calendar(fields["grain"]["calendar"])
    return Grain(**fields)


def _lost_calendar(label: str) -> Callable[[Array], Array]:
    def calendar(_: Array) -> Array:
        raise TimesiftError("it is a function, and was not stored with this run")

    calendar.__name__ = label
    return calendar


CLASSES = [
    Stored("recipe", Recipe),
    Stored("rules", Rules, _dump_rules, lambda fields: Rules(**{"heeds_files": False, **fields})),
    Stored("source", Source),
    Stored("period", Period),
    Stored("problem", Problem),
    Stored("grain", Grain, _dump_grain, _load_grain),
    Stored("lookback", Lookback),
    Stored("multigrain", Multigrain),
]
