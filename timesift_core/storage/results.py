"""A result as a file: each of its objects stored once, after those that it refers to."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import attrs

from timesift_core.contracts.stored import Stored
from timesift_core.data.errors import PluginError, TimesiftError, warn
from timesift_core.registry.discovery import DISTRIBUTION, packs, unusable_packs
from timesift_core.registry.kinds import KINDS, kind_of
from timesift_core.registry.lookup import LOCAL
from timesift_core.storage import plugins
from timesift_core.storage.archive import Reader, Unstorable, Writer
from timesift_core.storage.atomic import PathLike, replacing
from timesift_core.storage.migrations import FORMAT, migrate

Classes = Sequence[tuple[str | None, Stored]]
"""Each stored class with its pack; None for the core's."""


def with_those_of_packs(own: Sequence[Stored]) -> Classes:
    found: list[tuple[str | None, Stored]] = [(None, each) for each in own]
    for pack in sorted(packs(), key=lambda each: not each.shipped):
        try:
            offers = pack.hook.timesift_stored() if pack.hook else ()
            found += [(pack.name, each) for offer in offers for each in offer]
        except Exception as error:  # it must not keep another pack's result from being saved
            warn(f"Pack {pack.name!r} failed to list its stored classes: {error}")
    return found


@attrs.frozen
class _Encoded:
    value: Any


@attrs.frozen
class _Written:
    value: object
    """Held so that no other object takes its id."""
    position: int
    whole: bool


class ResultWriter(Writer):
    """Implements `Saving`."""

    def __init__(self, classes: Classes) -> None:
        super().__init__()
        self._classes = {stored.kind: (pack, stored) for pack, stored in classes}
        self._records: list[dict[str, Any]] = []
        self._written: dict[int, _Written] = {}
        self._losses: dict[str, str] = {}
        self._gaps = 0

    @property
    def losses(self) -> str:
        return "; ".join(f"{what} ({why})" for what, why in self._losses.items())

    def lose(self, what: str, why: str) -> None:
        self._losses[what] = why
        self._gaps += 1

    def keeps(self, value: object) -> bool:
        before = self._gaps
        self.encode(value)
        return self._gaps == before

    def encoded(self, value: object) -> object:
        before = self._gaps
        ready = _Encoded(self.encode(value))
        if self._gaps != before:
            raise Unstorable("it holds a plugin or a function that is not stored")
        return ready

    def other(self, value: Any) -> Any:
        if isinstance(value, _Encoded):
            return value.value
        if id(value) not in self._written:
            before = self._gaps
            record = self._object(value) if type(value) in self._classes else self._plugin(value)
            self._written[id(value)] = _Written(value, len(self._records), self._gaps == before)
            self._records.append(record)
        written = self._written[id(value)]
        self._gaps += not written.whole
        return {"ref": written.position}

    def _object(self, value: object) -> dict[str, Any]:
        pack, stored = self._classes[type(value)]
        return {"type": stored.name, "from": pack, "fields": self.encode(stored.dump(value, self))}

    def _plugin(self, plugin: Any) -> Any:
        kind = kind_of(plugin)
        if kind is None or isinstance(plugin, type) or not hasattr(plugin, "name"):
            return super().other(plugin)
        record = {"plugin": kind.name, "traits": self.encode(plugins.traits_of(plugin, kind))}
        try:
            entry, settings = plugins.origin_of(plugin, kind)
            stored = self.encode(self.encoded(settings))
        except Exception as error:  # whatever a plugin's class does, the results are still saved
            self.lose(f"the {kind.name} {plugin.name!r}", str(error))
            return record
        return {**record, "pack": entry.pack, "name": entry.name, "settings": stored}

    def save(self, result: object, path: PathLike) -> None:
        value = self.encode(result)
        about = {"format": "timesift", "version": FORMAT, "written_by": version(DISTRIBUTION)}
        with replacing(path) as scratch:
            self.write(scratch, {**about, "value": value, "records": self._records})


class ResultReader:
    """Opens a file. Without `models`, a plugin whose pack is missing is left to a stand-in."""

    def __init__(self, path: PathLike, classes: Classes, models: bool) -> None:
        self._name = os.fspath(path)
        self._classes = classes
        self._models = models

    def read(self) -> Any:
        with self._damage_explained():
            reader = Reader(self._name)
            self._check_version(reader.manifest)
            migrate(reader.manifest)
            objects: list[Any] = []
            reader.other["ref"] = objects.__getitem__
            for record in reader.manifest["records"]:
                restore = self._plugin if "plugin" in record else self._object
                objects.append(restore(reader, record))
            return reader.decode(reader.manifest["value"])

    def _check_version(self, manifest: dict[str, Any]) -> None:
        if manifest["format"] != "timesift":
            raise ValueError("it is of another format")
        if manifest["version"] > FORMAT:
            raise TimesiftError(
                f"{self._name!r} has format version {manifest['version']}, newer than this "
                f"release's {FORMAT}. Upgrade timesift-core to {manifest.get('written_by')} or "
                "later."
            )

    def _object(self, reader: Reader, record: dict[str, Any]) -> Any:
        stored = self._class_of(record["type"], record.get("from"))
        if stored.is_model and not self._models:
            return None
        fields = reader.decode(record["fields"])
        return stored.load(fields) if stored.load else stored.kind(**fields)

    def _class_of(self, name: str, home: str | None) -> Stored:
        for pack, stored in self._classes:
            if stored.name == name and home in (None, pack):
                return stored
        if home is None and not unusable_packs():
            raise ValueError(f"it holds an unknown {name!r}")
        source = "that no usable pack stores" if home is None else f"of the pack {home!r}"
        raise PluginError(
            f"Cannot open {self._name!r}. It holds a {name!r} {source}. Install that pack, or "
            f"turn it on.{unusable_packs()}"
        )

    def _plugin(self, reader: Reader, record: dict[str, Any]) -> Any:
        kind = KINDS[record["plugin"]]
        try:
            if "pack" in record:
                settings = reader.decode(record["settings"])
                defaults = record.get("defaults", {})
                return plugins.restore(kind, record["pack"], record["name"], settings, defaults)
        except PluginError as error:
            if record["pack"] == LOCAL:
                warn(f"{self._name!r} opens without some of its models. {error} Register it first.")
            elif self._models:
                raise PluginError(
                    f"Cannot open {self._name!r}. {error} Install it, or open the results alone "
                    "with ts.load(path, models=False)."
                ) from None
        return plugins.stand_in(kind, reader.decode(record["traits"]))

    @contextmanager
    def _damage_explained(self) -> Iterator[None]:
        try:
            yield
        except TimesiftError:
            raise
        except FileNotFoundError:
            raise TimesiftError(f"There is no file {self._name!r}.") from None
        except Exception as error:  # a damaged file can fail in any step of decoding
            raise TimesiftError(
                f"{self._name!r} is truncated, damaged or no saved result ({str(error)[:200]}). "
                "Copy it again, or repeat the run."
            ) from error
