"""A digest of everything that a fit can depend on, or the reason why there can be none.

One rule decides. Installed code counts by what is installed. Any other code could import or read
anything, so it has no digest unless its plugin declares a `cache_version`. Settings count by value,
and text that names a file or a registered plugin counts by that too.
"""

import hashlib
import inspect
import os
import pickle
import sys
from types import FunctionType, SimpleNamespace
from typing import Any

import attrs
import numpy as np

from timesift_core.contracts.settings import held_by, settings_of
from timesift_core.engine.installation import Untrusted, installation, is_installed
from timesift_core.registry.kinds import Kind, kind_of
from timesift_core.registry.lookup import local_entries
from timesift_core.registry.named_files import paths_named_by, texts_in
from timesift_core.registry.resolving import parse_plugin
from timesift_core.storage.plugins import traits_of


class _Digest(pickle.Pickler):
    """Pickles into a hash. Nothing is ever unpickled."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        super().__init__(SimpleNamespace(write=self._hash.update), protocol=5)
        self.fast = True  # no memo, so that equal values are written alike

    def of(self, value: object) -> bytes:
        self.dump(value)
        return self._hash.digest()

    def reducer_override(self, value: Any) -> Any:
        if type(value) is not np.ndarray or value.dtype.hasobject:
            return NotImplemented
        content = np.ascontiguousarray(value).ravel().view(np.uint8)
        return _standing_for(value.dtype.str, value.shape, hashlib.sha256(content.data).digest())


def _standing_for(*parts: object) -> Any:
    """A pickle reduction that writes these parts in a value's place."""
    return tuple, (parts,)


def data_digest(*values: object) -> bytes:
    """For arrays, numbers, text, and the values that hold those."""
    return _Digest().of(values)


def code_digest(*plugins: object) -> bytes:
    """For plugins, with their settings and all that is installed. Raises `Untrusted`."""
    met = _Met()
    try:
        return data_digest(_CodeDigest(met, vouched=False).of(plugins), installation(met.modules))
    except Untrusted:
        raise
    except Exception as error:  # a setting may hold any object at all
        raise Untrusted(f"its settings cannot be compared ({error})") from error


@attrs.frozen
class _Met:
    """The modules whose code, and the local plugins whose names, a digest has come across."""

    modules: set[str] = attrs.Factory(set)
    names: set[str] = attrs.Factory(set)


class _CodeDigest(_Digest):
    def __init__(self, met: _Met, vouched: bool) -> None:
        super().__init__()
        self._met = met
        self._vouched = vouched

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) or inspect.isfunction(value):
            return self._code(value)
        if (kind := kind_of(value)) and hasattr(value, "cache_version"):
            return _standing_for(self._plugin(value, kind))
        return super().reducer_override(value)

    def _code(self, code: Any) -> Any:
        module = sys.modules.get(code.__module__)
        installed = module is not None and is_installed(module)
        if installed:
            self._met.modules.add(code.__module__)
            if getattr(module, code.__qualname__, None) is code:
                return NotImplemented
        if inspect.isfunction(code) and (installed or self._vouched):
            return self._function(code)
        if self._vouched:
            return _standing_for(code.__qualname__)
        raise Untrusted(
            f"{code.__qualname__} is in no installed pack, so changes to what it imports or reads "
            "would go unnoticed. Put it in a pack, or give its plugin a `cache_version` that you "
            "change whenever those do"
        )

    def _function(self, function: FunctionType) -> Any:
        """Functions of one name differ by their body, their defaults and what they enclose."""
        body = function.__code__
        constants = [each for each in body.co_consts if isinstance(each, str | int | float)]
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        return _standing_for(
            (function.__module__, function.__qualname__),
            (body.co_code, body.co_names, constants),
            (function.__defaults__, function.__kwdefaults__),
            [each for each in enclosed if each is not function],
        )

    def _plugin(self, plugin: Any, kind: Kind) -> bytes:
        settings = settings_of(plugin)
        state = {**held_by(plugin), **settings}
        for held in (settings, state):
            held.pop("data", None)  # the matrix itself is in the digest
        named = [self._named_by(text) for text in texts_in(settings.values())]
        inner = _CodeDigest(self._met, vouched=plugin.cache_version is not None)
        return inner.of((type(plugin), state, traits_of(plugin, kind), named))

    def _named_by(self, text: str) -> list[object]:
        """The files and the local plugins that a setting's text could stand for."""
        name, settings = parse_plugin(text)
        name = name.rpartition(":")[2]
        named: list[object] = [self._named_by(each) for each in texts_in(settings.values())]
        if name not in self._met.names:
            self._met.names.add(name)
            named += [entry.plugin for entry in local_entries.values() if entry.name == name]
        return named + [_file_digest(path) for path in paths_named_by(text)]


def _file_digest(path: str) -> bytes | None:
    if os.path.isdir(path):
        raise Untrusted(f"a setting names the folder {path!r}, whose files could change unnoticed")
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
