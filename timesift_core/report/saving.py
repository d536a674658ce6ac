"""`ts.save` and `ts.load`.

The names in `_TYPES` and their classes' fields are the stored format. To change one, raise
`FORMAT`, add the step from the old version to `_MIGRATIONS`, and keep a file of the old one in
`tests/stored`.
"""

import datetime
import os
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from timesift_core.binning import build, problems, recipe, record, representations
from timesift_core.contracts.learner import TrainControl
from timesift_core.contracts.plugin import settings_of
from timesift_core.data import folds, matrix, response
from timesift_core.data.errors import PluginError, TimesiftError, warn
from timesift_core.engine import arms, fitting, scoring
from timesift_core.procedures import ensemble, intervals, ladder, nested, run, selection, tuning
from timesift_core.registry.lookup import LOCAL
from timesift_core.registry.validation import KINDS
from timesift_core.storage import plugins
from timesift_core.storage.archive import Reader, Unstorable, Writer, damage_explained
from timesift_core.storage.atomic import PathLike, replacing

FORMAT = 1
_MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {}
"""For each older version, the function that turns its manifest into the next version's."""

_TYPES: dict[str, Any] = {
    "run": run.Run,
    "settings": run.Settings,
    "ladder": ladder.Ladder,
    "selection": selection.Selection,
    "design": scoring.Design,
    "response": response.Response,
    "folds": folds.Folds,
    "matrix": matrix.TimesiftMatrix,
    "arm": arms.Arm,
    "fit": fitting.Fit,
    "terms": nested.Terms,
    "influence": intervals.Influence,
    "ensemble": ensemble.ensemble,
    "stack": ensemble.Stack,
    "control": TrainControl,
    "tune": tuning.tune,
    "inner cut": selection.InnerCut,
    "recipe": recipe.Recipe,
    "rules": record.Rules,
    "period": build.Period,
    "problem": problems.Problem,
    "grain": representations.Grain,
    "lookback": representations.Lookback,
    "multigrain": representations.Multigrain,
}
_NAMES = {kind: name for name, kind in _TYPES.items()}


class _ResultWriter(Writer):
    """Stores each object once, after those that it refers to."""

    def __init__(self) -> None:
        super().__init__()
        self.records: list[dict[str, Any]] = []
        self.losses: dict[str, str] = {}
        self._seen: dict[int, tuple[Any, int]] = {}

    def other(self, value: Any) -> Any:
        if isinstance(value, datetime.tzinfo):
            return str(value)
        if id(value) not in self._seen:
            self.records.append(self._record(value))
            self._seen[id(value)] = value, len(self.records) - 1
        return {"ref": self._seen[id(value)][1]}

    def _record(self, value: Any) -> dict[str, Any]:
        if type(value) not in _NAMES:
            return self._plugin(value)
        fields, worked_out = settings_of(value), dict[str, Any]()
        if isinstance(value, fitting.Fit):
            fields["parts"] = None
        elif isinstance(value, representations.Grain) and callable(value.grain):
            self.losses[f"the calendar {value.label!r}"] = "it is a function, so it cannot predict"
            fields["grain"] = {"calendar": value.label}
        elif isinstance(value, scoring.Design):
            worked_out = {"mask": value.mask}
        elif isinstance(value, ladder.Ladder):  # so that intervals need not have the metric
            worked_out = {"_influences": {arm: value.influence(arm) for arm in value.scores}}
        record = {
            "type": _NAMES[type(value)],
            "fields": self.encode(fields),
            "worked_out": self.encode(worked_out),
        }
        return {**record, "parts": self._parts(value)} if isinstance(value, fitting.Fit) else record

    def _plugin(self, plugin: Any) -> dict[str, Any]:
        if (kind := plugins.kind_of(plugin)) is None or not hasattr(plugin, "name"):
            raise Unstorable(f"a {type(plugin).__name__} is not made of arrays, numbers and text")
        record = {"plugin": kind.name, "traits": self.encode(plugins.traits_of(plugin, kind))}
        try:
            if (origin := plugins.origin_of(plugin, kind)) is None:
                raise Unstorable("it is in no pack and is not registered")
            return {
                **record,
                "pack": origin[0].pack,
                "name": origin[0].name,
                "settings": self.encode(origin[1]),
            }
        except TimesiftError as error:
            self.losses[f"the {kind.name} {plugin.name!r}"] = str(error)
            return record

    def _parts(self, fit: fitting.Fit) -> Any:
        inner = getattr(fit.learner, "learner", fit.learner)
        if f"the learner {inner.name!r}" in self.losses:
            return None
        try:
            return self.encode([part.dump(fit.learner) for part in fit.parts])
        except Exception as error:  # whatever a pack's `dump` does, the results are still saved
            self.losses[f"the models of {fit.learner.name!r}"] = str(error)
            return None


def save(result: Any, path: PathLike) -> None:
    """Write a run, ladder, selection or fit to one file, with its models and its recipe.

    A model that cannot be stored is left out, with a warning; the results are always stored.
    """
    if not isinstance(result, run.Run | ladder.Ladder | selection.Selection | fitting.Fit):
        raise TimesiftError(
            f"save takes a run, ladder, selection or fit, not {type(result).__name__}."
        )
    writer = _ResultWriter()
    value = writer.encode(result)
    lost = "; ".join(f"{what} ({why})" for what, why in writer.losses.items())
    if isinstance(result, fitting.Fit) and writer.records[-1]["parts"] is None:
        raise TimesiftError(f"This fit cannot be stored: {lost}.")
    about = {"format": "timesift", "version": FORMAT, "written_by": version("timesift-core")}
    with replacing(path) as scratch:
        writer.write(scratch, {**about, "value": value, "records": writer.records})
    if lost:
        warn(f"The results are saved, but these could not be stored with them: {lost}.")


def load(path: PathLike, models: bool = True) -> Any:
    """Open what `save` wrote. No code from the file is run.

    Args:
        models: False opens the results alone, which needs none of the packs behind them.
    """
    name = os.fspath(path)
    with damage_explained(name):
        reader = Reader(path)
        manifest = reader.manifest
        if manifest["format"] != "timesift":
            raise ValueError("it is of another format")
        if manifest["version"] > FORMAT:
            raise TimesiftError(
                f"{name!r} has format version {manifest['version']}, newer than this release's "
                f"{FORMAT}. Upgrade timesift-core to {manifest.get('written_by')} or later."
            )
        for older in range(manifest["version"], FORMAT):
            manifest = _MIGRATIONS[older](manifest)
        objects: list[Any] = []
        reader.other["ref"] = objects.__getitem__
        for each in manifest["records"]:
            objects.append(
                _plugin(reader, each, name, models)
                if "plugin" in each
                else _object(reader, each, models)
            )
        result = reader.decode(manifest["value"])
    if result is None:
        raise TimesiftError(f"{name!r} holds one fit, and its learner is not available.")
    return result


def _plugin(reader: Reader, record: dict[str, Any], file: str, needed: bool) -> Any:
    kind = KINDS[record["plugin"]]
    if "pack" in record:
        try:
            return plugins.restore(
                kind, record["pack"], record["name"], reader.decode(record["settings"])
            )
        except PluginError as error:
            if record["pack"] == LOCAL:
                warn(f"{file!r} opens without some of its models. {error} Register it first.")
            elif needed:
                raise PluginError(
                    f"Cannot open {file!r}. {error} Install it, or open the results alone with "
                    "ts.load(path, models=False)."
                ) from None
    return plugins.stand_in(kind, reader.decode(record["traits"]))


def _object(reader: Reader, record: dict[str, Any], models: bool) -> Any:
    kind, fields = _TYPES[record["type"]], reader.decode(record["fields"])
    if kind is fitting.Fit:
        learner = fields["learner"]
        if not models or record["parts"] is None or hasattr(learner, "absent"):
            return None
        fields["parts"] = tuple(
            fitting.Part.load(learner, each) for each in reader.decode(record["parts"])
        )
    elif kind is tuning.tune and hasattr(fields["learner"], "absent"):
        return fields["learner"]
    elif kind is representations.Grain and isinstance(fields["grain"], dict):
        fields["grain"] = _lost_calendar(fields["grain"]["calendar"])
    elif kind is run.Run:
        fields["models"] = {arm: fit for arm, fit in fields["models"].items() if fit}
    elif kind is ladder.Ladder:
        fields["fits"] = {arm: fits for arm, fits in fields["fits"].items() if all(fits.values())}
    made = kind(**fields)
    for name, value in reader.decode(record["worked_out"]).items():
        if name in ("mask", "_influences"):
            vars(made)[name] = value
    return made


def _lost_calendar(label: str) -> Callable[[Any], Any]:
    def calendar(_: Any) -> Any:
        raise TimesiftError("it is a function, and was not stored with this run")

    calendar.__name__ = label
    return calendar
