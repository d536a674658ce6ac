"""The files that plugins' settings name, which those plugins may read."""

import glob
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from timesift_core.contracts import settings_of
from timesift_core.registry import parse_plugin


def files_named_by(*plugins: object) -> list[Path]:
    """The existing files named in these plugins, each an instance or `name:key=value` text."""
    files = []
    for text in _texts_in(plugins):
        pattern = os.path.expanduser(text)
        files += [Path(name) for name in (pattern, *glob.glob(pattern)) if os.path.isfile(name)]
    return files


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, os.PathLike):
        yield os.fspath(value)
    elif isinstance(value, str):
        yield value
        _, settings = parse_plugin(value)  # a setting may itself spell out a plugin
        yield from _texts_in(settings)
    elif isinstance(value, Mapping):
        yield from _texts_in(list(value.values()))
    elif isinstance(value, list | tuple | set):
        for each in value:
            yield from _texts_in(each)
    elif hasattr(value, "cache_version"):  # every plugin has this trait
        yield from _texts_in(settings_of(value))
