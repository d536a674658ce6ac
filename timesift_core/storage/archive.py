"""Plain values as a zip of JSON and raw arrays. Reading one runs no code.

`manifest.json` holds the format's name and version, and the value. Whatever JSON has no form for
is an object with one tag, such as `{"tuple": [...]}`. An array's tag points into `arrays.bin`.
"""

import io
import json
import math
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from timesift_core.data.errors import TimesiftError

MAX_MANIFEST_BYTES = 1 << 28
_ARRAY_KINDS = "biufMmU"


class Unstorable(TimesiftError):
    """A value that is not made of arrays, numbers, text, bytes, lists and dicts."""


class Writer:
    """Encodes values, collecting their arrays. Subclasses add their own types in `other`."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._size = 0

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else {"float": str(value)}
        if isinstance(value, list | tuple):
            items = [each if type(each) is str else self.encode(each) for each in value]
            return items if isinstance(value, list) else {"tuple": items}
        if isinstance(value, Mapping):
            return {"dict": [[self.encode(key), self.encode(each)] for key, each in value.items()]}
        if isinstance(value, bytes):
            return {"bytes": self._append(value)}
        if isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS:
            return {"array": [value.dtype.str, value.shape, *self._append(value.tobytes())]}
        if isinstance(value, np.ndarray) and value.ndim == 1:
            return {"objects": self.encode(value.tolist())}
        if isinstance(value, pd.DataFrame):
            columns = {name: value[name].to_numpy() for name in value.columns}
            return {
                "table": self.encode(
                    [columns, value.index.to_numpy(), value.index.name, value.attrs]
                )
            }
        return self.other(value)

    def other(self, value: Any) -> Any:
        raise Unstorable(f"a {type(value).__name__} is not made of arrays, numbers and text")

    def _append(self, block: bytes) -> list[int]:
        place = [self._size, len(block)]
        self._blocks.append(block + bytes(-len(block) % 16))
        self._size += len(self._blocks[-1])
        return place

    def write(self, file: Any, manifest: dict[str, Any]) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("manifest.json", json.dumps(manifest), zipfile.ZIP_DEFLATED, 1)
            with archive.open("arrays.bin", "w", force_zip64=True) as arrays:
                for block in self._blocks:
                    arrays.write(block)


class Reader:
    """Decodes what a `Writer` wrote. `other` maps further tags to their decoders."""

    def __init__(self, file: Any) -> None:
        with zipfile.ZipFile(file) as archive:
            arrays, manifest = map(archive.getinfo, ("arrays.bin", "manifest.json"))
            bloated = arrays.file_size > max(MAX_MANIFEST_BYTES, 20 * arrays.compress_size)
            if bloated or manifest.file_size > MAX_MANIFEST_BYTES:
                raise ValueError("it unpacks to more than a saved result does")
            self.manifest: dict[str, Any] = json.loads(archive.read("manifest.json"))
            self._arrays = bytearray(archive.read("arrays.bin"))
        self.other: dict[str, Callable[[Any], Any]] = {}

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [each if type(each) is str else self.decode(each) for each in value]
        if not isinstance(value, dict):
            return value
        ((tag, content),) = value.items()
        match tag:
            case "float":
                return float(content)
            case "tuple":
                return tuple(self.decode(content))
            case "dict":
                return dict(map(self.decode, content))
            case "bytes":
                return bytes(self._block(*content))
            case "array" if np.dtype(content[0]).kind in _ARRAY_KINDS:
                return np.frombuffer(self._block(*content[2:]), content[0]).reshape(content[1])
            case "objects":
                return np.fromiter(self.decode(content), object)
            case "table":
                columns, index, name, notes = self.decode(content)
                table = pd.DataFrame(columns, pd.Index(index, name=name))
                table.attrs = notes
                return table
        return self.other[tag](content)

    def _block(self, start: int, size: int) -> memoryview:
        return memoryview(self._arrays)[start : start + size]


@contextmanager
def damage_explained(name: str) -> Iterator[None]:
    try:
        yield
    except TimesiftError:
        raise
    except FileNotFoundError:
        raise TimesiftError(f"There is no file {name!r}.") from None
    except Exception as error:  # a damaged file can fail in any step of decoding
        raise TimesiftError(
            f"{name!r} is truncated, damaged or no saved result ({str(error)[:200]}). Copy it "
            "again, or repeat the run."
        ) from error


def round_trip(value: Any) -> Any:
    """The value as it would come back from a file."""
    writer, file = Writer(), io.BytesIO()
    writer.write(file, {"value": writer.encode(value)})
    reader = Reader(file)
    return reader.decode(reader.manifest["value"])
