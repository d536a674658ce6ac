"""Plain values as a zip of JSON and raw arrays. Reading one runs no code.

Whatever JSON has no form for is an object with one tag, such as `{"tuple": [...]}`. An array's tag
points into `arrays.bin`. Types must match exactly: a named tuple would come back as a bare one,
and so is refused.
"""

import io
import json
import math
import zipfile
from collections.abc import Callable
from typing import IO, Any

import numpy as np
import pandas as pd

from timesift_core.data.errors import TimesiftError
from timesift_core.storage.atomic import PathLike

MAX_MANIFEST_BYTES = 1 << 28
_MAX_EXPANSION = 20
_ARRAY_KINDS = "biufcMmUS"
_ALIGNMENT = 16


class Unstorable(TimesiftError):
    """A value that would not come back from a file as it is."""


class Writer:
    """Encodes values, collecting their arrays. Subclasses add their own types in `other`."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._size = 0

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (str, int, bool):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if kind in (list, tuple):
            items = [each if type(each) is str else self.encode(each) for each in value]
            return items if kind is list else {"tuple": items}
        if kind is dict:
            return {"dict": [[self.encode(key), self.encode(each)] for key, each in value.items()]}
        if kind is bytes:
            return {"bytes": self._append(value)}
        if kind in (np.ndarray, np.memmap):
            return self._array(value)
        if isinstance(value, np.generic):
            return {"scalar": self._array(np.asarray(value))}
        if kind is pd.DataFrame:
            return self._table(value)
        return self.other(value)

    def other(self, value: Any) -> Any:
        raise Unstorable(f"a {type(value).__name__} would not come back from a file as it is")

    def _array(self, array: Any) -> Any:
        if array.dtype.kind in _ARRAY_KINDS:
            return {"array": [array.dtype.str, array.shape, *self._append(array.tobytes())]}
        if array.dtype == object and array.ndim == 1:
            return {"objects": self.encode(array.tolist())}
        raise Unstorable(f"an array of {array.dtype} would not come back from a file as it is")

    def _table(self, table: pd.DataFrame) -> Any:
        dtypes = (*table.dtypes, table.index.dtype)
        plain = all(isinstance(each, np.dtype | pd.StringDtype) for each in dtypes)
        flat = table.index.nlevels == table.columns.nlevels == 1 and table.columns.is_unique
        if not (plain and flat):
            raise Unstorable("a table needs single labels, and columns of plain numbers or text")
        columns = {name: table[name].to_numpy() for name in table.columns}
        index = table.index
        parts = [columns, index.to_numpy(), index.name, table.attrs, table.columns.name]
        return {"table": self.encode(parts)}

    def _append(self, block: bytes) -> list[int]:
        place = [self._size, len(block)]
        self._blocks.append(block + bytes(-len(block) % _ALIGNMENT))
        self._size += len(self._blocks[-1])
        return place

    def write(self, file: PathLike | IO[bytes], manifest: dict[str, Any]) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("manifest.json", json.dumps(manifest), zipfile.ZIP_DEFLATED, 1)
            with archive.open("arrays.bin", "w", force_zip64=True) as arrays:
                arrays.writelines(self._blocks)


class Reader:
    """Decodes what a `Writer` wrote. `other` maps further tags to their decoders."""

    def __init__(self, file: PathLike | IO[bytes]) -> None:
        with zipfile.ZipFile(file) as archive:
            arrays = archive.getinfo("arrays.bin")
            manifest = archive.getinfo("manifest.json")
            room = max(MAX_MANIFEST_BYTES, _MAX_EXPANSION * arrays.compress_size)
            if arrays.file_size > room or manifest.file_size > MAX_MANIFEST_BYTES:
                raise ValueError("it unpacks to more than a saved result does")
            self.manifest: dict[str, Any] = json.loads(archive.read(manifest))
            self._arrays = bytearray(archive.read(arrays))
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
                dtype, shape, *place = content
                return np.frombuffer(self._block(*place), dtype).reshape(shape)
            case "scalar":
                return self.decode(content)[()]
            case "objects":
                return np.fromiter(self.decode(content), object)
            case "table":
                columns, index, name, notes, *heading = self.decode(content)
                table = pd.DataFrame(columns, pd.Index(index, name=name))
                table.columns.name = heading[0] if heading else None  # format 1 has none
                table.attrs = notes
                return table
        return self.other[tag](content)

    def _block(self, start: int, size: int) -> memoryview:
        return memoryview(self._arrays)[start : start + size]


def round_trip(value: object) -> Any:
    """The value as it would come back from a file."""
    file = io.BytesIO()
    writer = Writer()
    writer.write(file, {"value": writer.encode(value)})
    reader = Reader(file)
    return reader.decode(reader.manifest["value"])
