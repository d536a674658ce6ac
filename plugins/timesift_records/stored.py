"""How a recipe and its parts go into a saved run."""

import datetime
from collections.abc import Callable
from typing import Any

from timesift_core.contracts import Saving, Stored, settings_of
from timesift_core.data import Array, TimesiftError
from timesift_records.calendars.representations import Grain, Lookback, Multigrain
from timesift_records.cleaning.problems import Problem
from timesift_records.files.date_ranges import Dates
from timesift_records.files.exclusions import Exclusion
from timesift_records.files.stays import Stay
from timesift_records.matrices.build import Period
from timesift_records.matrices.recipe import Recipe
from timesift_records.reading.rules import Rules
from timesift_records.reading.source import Source


def _dump_rules(rules: Rules, saving: Saving) -> dict[str, Any]:
    return {
        name: str(value) if isinstance(value, datetime.tzinfo) else value
        for name, value in settings_of(rules).items()
    }


def _load_rules(fields: dict[str, Any]) -> Rules:
    """Earlier formats had plots without dates, and read what was out of the soil."""
    stays = tuple(Stay(*pair) for pair in fields.pop("plots", {}).items())
    return Rules(**{"heeds_files": False, "out_of_soil": "keep", "stays": stays, **fields})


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
    Stored("rules", Rules, _dump_rules, _load_rules),
    Stored("dates", Dates),
    Stored("stay", Stay),
    Stored("exclusion", Exclusion),
    Stored("source", Source),
    Stored("period", Period),
    Stored("problem", Problem),
    Stored("grain", Grain, _dump_grain, _load_grain),
    Stored("lookback", Lookback),
    Stored("multigrain", Multigrain),
]
