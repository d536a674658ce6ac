"""The files that plugins' settings name, which those plugins may read."""

import glob
import inspect
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from timesift_core.contracts.settings import held_by, settings_of
from timesift_core.registry.kinds import kind_of
from timesift_core.registry.resolving import parse_plugin


def texts_in(values: Iterable[object], in_plugins: bool = False) -> Iterator[str]:
    """Every text and path among some settings, however deep; `in_plugins` among them too."""
    for value in values:
        if isinstance(value, str | os.PathLike):
            yield os.fspath(value)
        elif isinstance(value, Mapping):
            yield from texts_in(value.values(), in_plugins)
        elif isinstance(value, list | tuple | set):
            yield from texts_in(value, in_plugins)
        elif kind_of(value):
            yield from texts_in(settings_of(value).values() if in_plugins else (), in_plugins)
        elif not (callable(value) or inspect.ismodule(value)):
            yield from texts_in(held_by(value).values(), in_plugins)


def paths_named_by(text: str) -> list[str]:
    """The text as a path, and whatever it matches as a pattern."""
    path = os.path.expanduser(text)
    return sorted({path, *glob.glob(path)})


def files_named_by(*plugins: object) -> list[Path]:
    """The existing files named in these plugins, each an instance or `name:key=value` text."""
    files = []
    for text in texts_in(plugins, in_plugins=True):
        files += [Path(path) for path in paths_named_by(text) if os.path.isfile(path)]
        files += files_named_by(parse_plugin(text)[1])
    return files
